#include "query/query.h"

const struct option report_options[] = {
    {"format", OPTION_CHOICE, offsetof(struct report_settings, format), "FORMAT",
     "text, csv, json or markdown", .choices = report_format_names},
    {"limit", OPTION_INTEGER, offsetof(struct report_settings, limit), "N",
     "Show at most N rows; 0 shows all. Only text is cut short by default"},
    {"output", OPTION_TEXT, offsetof(struct report_settings, output), "FILE",
     "Write to FILE, not to standard output", .letter = 'o', .is_local = true},
    {0},
};

const struct query_kind *query_find_kind(const char *name)
{
    for (const struct query_kind *const *kind = query_kinds; *kind; kind++)
        if (strcmp((*kind)->manual.name, name) == 0)
            return *kind;
    return NULL;
}

struct query *query_create(const struct query_kind *kind)
{
    struct query *query = xmalloc(sizeof *query);
    *query =
        (struct query){.kind = kind, .settings = xcalloc(1, kind->settings_size), .report.limit = NO_VALUE};
    options_bind_groups(&query->options, kind->options, query->settings);
    options_bind(&query->options, report_options, &query->report);
    return query;
}

void query_destroy(struct query *query)
{
    if (!query)
        return;
    options_unbind(&query->options);
    array_free(&query->paths);
    free(query->settings);
    free(query);
}

size_t query_limit(const struct query *query)
{
    int64_t limit = query->report.limit;
    if (limit == NO_VALUE) {
        bool is_for_people = query->report.format == REPORT_TEXT || query->report.format == REPORT_MARKDOWN;
        limit = is_for_people ? query->kind->text_limit : 0;
    }
    return limit > 0 ? (size_t)limit : SIZE_MAX;
}

const struct trace *query_trace_for_rows(struct query *query, struct result *result, struct error *err)
{
    if (query->paths.count == 0) {
        error_usage(err, "no trace is open; name one");
        return NULL;
    }
    text_array names = session_join_parts(query->session, &query->paths);
    const struct trace *trace = session_open_all(query->session, names.items, names.count, err);
    array_free(&names);
    if (trace)
        result_warn_of_lost_rows(result, trace);
    return trace;
}

const struct trace *query_trace(struct query *query, struct result *result, struct error *err)
{
    const struct trace *trace = query_trace_for_rows(query, result, err);
    if (trace)
        result_warn_of_broken_stacks(result, trace);
    return trace;
}

bool query_run(struct query *query, struct result *result, struct error *err)
{
    if (!query->kind->run(query, result, err))
        return false;
    if (!result->more)
        result_limit(result, query_limit(query));
    return true;
}
