#include "cli/run_query.h"

#include "base/file.h"
#include "base/output_file.h"

// A lone word that looks like a path is a trace, so that a mistyped one is reported as missing.
static bool last_word_is_option(const struct query *query, const text_array *words)
{
    if (!query->kind->last_word || words->count == 0)
        return false;
    const char *last = *array_last(words);
    bool looks_like_path = strpbrk(last, "./\\") != NULL;
    if (words->count > 1 && !looks_like_path) // even if the folder has a file named as a table is
        return true;
    struct file_info info;
    if (file_inspect(last, &info) && !info.is_folder)
        return false;
    return words->count > 1 || strchr(last, ' ') || !looks_like_path ||
           (query->kind->is_last_word && query->kind->is_last_word(last));
}

static bool choose_traces(struct query *query, struct arguments *arguments, struct error *err)
{
    text_array *words = &arguments->words;
    for (char **word = arguments->rest; word && *word; word++)
        array_push(words, *word);
    if (last_word_is_option(query, words) &&
        !options_set(&query->options, query->kind->last_word, words->items[--words->count], err))
        return false;
    ARRAY_EACH (word, words)
        session_add(query->session, *word);
    if (words->count == 0 && !query->kind->needs_no_trace && !session_add_newest(query->session, err))
        return false;
    for (size_t i = 0; i < session_count(query->session); i++)
        array_push(&query->paths, session_path(query->session, i));
    return true;
}

static bool overwrites_input(const struct query *query)
{
    char *output = path_resolve(query->report.output);
    bool is_input = false;
    ARRAY_EACH (path, &query->paths) {
        char *input = path_resolve(*path);
        is_input |= output && input && strcmp(output, input) == 0;
        free(input);
    }
    free(output);
    return is_input;
}

static bool show(const struct query *query, struct result *result, struct error *err)
{
    if (!query->report.output)
        return report_print(result, query->report.format, stdout, err);
    if (overwrites_input(query))
        return error_usage(err, "%s is the trace itself; give -o another name", query->report.output);
    struct output_file *file = output_file_open(query->report.output, OUTPUT_SHARED, err);
    if (file && report_write(result, query->report.format, file, err))
        return output_file_commit(file, err);
    output_file_discard(file);
    return false;
}

bool run_query(struct query *query, struct invocation *invocation, struct error *err)
{
    struct result result = {0};
    query->session = session_create(invocation->settings, false);
    bool ok = choose_traces(query, &invocation->arguments, err) && query_run(query, &result, err) &&
              show(query, &result, err);
    invocation->exit_status = result.exit_status;
    result_free(&result);
    session_destroy(query->session);
    return ok;
}
