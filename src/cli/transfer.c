#include "cli/transfer.h"

#include "base/file.h"
#include "base/log.h"
#include "base/units.h"

const struct option sample_choice_options[] = {
    {"of", OPTION_TEXT, offsetof(struct sample_choice, of), "TABLE",
     "The table: cpu by default; wall is CPU plus waits"},
    {"weight", OPTION_TEXT, offsetof(struct sample_choice, weight), "COLUMN",
     "Add up this column instead, or `count` the samples"},
    {"allocated", OPTION_FLAG, offsetof(struct sample_choice, counts_freed), NULL,
     "For stacks of memory and heap: include what was freed"},
    {0},
};

void warn_of_loss(const struct trace *trace)
{
    struct result result = {0};
    result_warn_of_loss(&result, trace);
    ARRAY_EACH (warning, &result.warnings)
        log_warning("%s", *warning);
    result_free(&result);
}

bool chosen_trace_open(const text_array *paths, const struct session_settings *settings,
                       const struct cut_settings *cut, struct sample_choice samples, struct chosen_trace *out,
                       struct error *err)
{
    *out = (struct chosen_trace){.session = session_create(settings, false)};
    if (paths->count > 1)
        return error_usage(err, "name one trace; `culprit merge` joins several");
    if (paths->count)
        session_add(out->session, paths->items[0]);
    else if (!session_add_newest(out->session, err))
        return false;
    out->path = session_path(out->session, 0);
    out->trace = session_open(out->session, out->path, err);
    if (out->trace && !cut_is_whole(cut))
        out->trace = out->part = cut_trace(out->trace, cut, samples, err);
    if (out->trace)
        warn_of_loss(out->trace);
    return out->trace != NULL;
}

void chosen_trace_free(struct chosen_trace *chosen)
{
    trace_destroy(chosen->part);
    session_destroy(chosen->session);
}

bool check_output(const char *output, const text_array *inputs, struct error *err)
{
    if (!output)
        return error_usage(err, "name the file to write with -o");
    char *target = path_resolve(output);
    bool is_input = false;
    for (size_t i = 0; target && i < inputs->count; i++) {
        char *input = path_resolve(inputs->items[i]);
        is_input |= input && strcmp(input, target) == 0;
        free(input);
    }
    free(target);
    return !is_input || error_usage(err, "%s is also an input; give -o another name", output);
}

bool write_trace(const struct format_writer *writer, const struct write_request *request, const char *output,
                 struct error *err)
{
    // An export can be made again, but the file in its way may be a recording.
    struct output_file *file =
        output_file_open(output, strcmp(writer->name, "culprit") == 0 ? OUTPUT_KEEP_OLD : 0, err);
    if (!file)
        return false;
    if (!writer->write(request, file, err)) {
        output_file_discard(file);
        return false;
    }
    uint64_t size = output_file_size(file);
    if (!output_file_commit(file, err))
        return false;
    if (strcmp(output, "-") != 0)
        log_note("wrote %s (%s, %s)", output, writer->name, format_size((int64_t)size).text);
    return true;
}
