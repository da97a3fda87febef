#include "query/diff_runs.h"

#include "base/file.h"
#include "base/text.h"
#include "query/baseline_file.h"
#include "query/stack_inputs.h"
#include "report/describe.h"

bool run_reader_open(struct run_reader *reader, struct query *query, const struct stack_options *options,
                     struct result *result, struct error *err)
{
    *reader = (struct run_reader){query, result, .needs_samples = true};
    bool ok = stack_options_settings(options, &reader->settings, err);
    reader->settings.omits_folders = true;
    reader->settings.presets = (text_array){0};
    ARRAY_EACH (preset, &options->settings.presets)
        array_push(&reader->settings.presets, *preset);
    array_push(&reader->settings.presets, "ignore-ids,ignore-builds,no-threads");

    struct stack_options own = *options;
    own.baselines = (text_array){0};
    struct buffer typed = {0};
    stack_options_append(&own, &typed);
    reader->typed = arena_strdup(&result->arena, buffer_text(&typed) + (typed.size > 0));
    buffer_free(&typed);
    return ok;
}

void run_reader_close(struct run_reader *reader)
{
    array_free(&reader->settings.presets);
}

static int compare_texts(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

bool run_reader_list(const struct run_reader *reader, const char *path, text_array *out, struct error *err)
{
    struct file_info info;
    if (session_is_closed(reader->query->session) || !file_inspect(path, &info) || !info.is_folder) {
        array_push(out, path);
        return true;
    }
    struct arena *arena = &reader->result->arena;
    text_array names = {0};
    size_t before = out->count;
    bool ok = folder_list(path, arena, &names, err);
    array_sort(&names, compare_texts);
    ARRAY_EACH (name, &names) {
        const char *file = arena_format(arena, "%s%s%s", path, text_ends_with(path, "/") ? "" : "/", *name);
        if (**name != '.' && !text_ends_with(*name, ".old") && file_inspect(file, &info) && info.is_regular)
            array_push(out, file);
    }
    array_free(&names);
    return ok && (out->count > before || error_set(err, "the folder %s has no recordings", path));
}

struct traced_run {
    struct run_profile run;
    struct result warnings;
    struct error *failure;
};

struct trace_reading {
    const struct run_reader *reader;
    const text_array *paths;
    struct traced_run *traced;
    run_array *out;
};

static void profile_trace(void *context, size_t index, const struct trace *trace)
{
    const struct trace_reading *reading = context;
    const struct stack_settings *settings = &reading->reader->settings;
    struct traced_run *traced = &reading->traced[index];
    struct error err;
    struct stack_view *view = stack_view_create(trace, settings, &err);
    run_profile_add_spans(&traced->run, trace, settings);
    result_warn_of_loss(&traced->warnings, trace);
    if (view) {
        run_profile_add_costs(&traced->run, trace, view);
        traced->run.measure =
            arena_strdup(&traced->run.arena, describe_measure(stack_view_summary(view), &traced->run.arena));
        stack_query_warn(view, &traced->warnings);
    } else if (reading->reader->needs_samples || err.is_usage) {
        traced->failure = memcpy(xmalloc(sizeof err), &err, sizeof err);
    }
    stack_view_release(view);
}

static bool take_run(void *context, size_t index, const struct trace *trace, struct error *err)
{
    (void)trace;
    const struct trace_reading *reading = context;
    struct traced_run *traced = &reading->traced[index];
    const char *path = reading->paths->items[index];
    if (traced->failure) {
        *err = *traced->failure;
        return !err->is_usage && error_context(err, "%s", path);
    }
    ARRAY_EACH (warning, &traced->warnings.warnings)
        warn_of_file(reading->reader->result, path, *warning);
    array_push(reading->out, traced->run);
    traced->run = (struct run_profile){0};
    return true;
}

static bool read_traces(const struct run_reader *reader, const text_array *paths, run_array *out,
                        struct error *err)
{
    struct trace_reading reading = {reader, paths, xcalloc(paths->count, sizeof *reading.traced), out};
    bool ok = session_visit(reader->query->session, paths->items, paths->count,
                            (struct trace_visitor){profile_trace, take_run, &reading}, err);
    for (size_t i = 0; i < paths->count; i++) {
        run_profile_free(&reading.traced[i].run);
        result_free(&reading.traced[i].warnings);
        free(reading.traced[i].failure);
    }
    free(reading.traced);
    return ok;
}

bool run_reader_read(const struct run_reader *reader, const text_array *paths, run_array *out,
                     struct error *err)
{
    text_array traces = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < paths->count; i++) {
        const char *path = paths->items[i];
        if (!session_is_closed(reader->query->session) && baseline_file_detect(path))
            ok = baseline_file_read(path, reader->typed, out, err);
        else
            array_push(&traces, path);
    }
    ok = ok && read_traces(reader, &traces, out, err);
    array_free(&traces);
    return ok;
}

void runs_free(run_array *runs)
{
    ARRAY_EACH (run, runs)
        run_profile_free(run);
    array_free(runs);
}
