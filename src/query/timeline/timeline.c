// `timeline`: one graph, as a row of values for each series.
#include <math.h>

#include "analysis/table_names.h"
#include "analysis/term.h"
#include "base/text.h"
#include "base/units.h"
#include "query/timeline/axis.h"

enum {
    MAX_SERIES = 256
};

struct timeline_settings {
    struct axis_options axis;
    struct row_options rows;
    const char *graph, *by;
    int64_t series;
};

static const struct option timeline_options[] = {
    {"graph", OPTION_TEXT, offsetof(struct timeline_settings, graph), "GRAPH",
     "A table, or another of its graphs, such as disk.bytes", .initial = "cpu"},
    {"by", OPTION_TEXT, offsetof(struct timeline_settings, by), "COLUMN",
     "Give each value of this column a series; `none` draws one"},
    {"series", OPTION_INTEGER, offsetof(struct timeline_settings, series), "N",
     "Draw the N largest series, and the others as one", .initial = "8"},
    {0},
};

static const struct option_group timeline_groups[] = {
    {timeline_options},
    {row_option_table, offsetof(struct timeline_settings, rows)},
    {axis_option_table, offsetof(struct timeline_settings, axis)},
    {0},
};

static bool error_unknown_graph(const struct trace *trace, const char *id, struct arena *arena,
                                struct error *err)
{
    graph_list graphs = {0};
    ARRAY_EACH (table, &trace->tables)
        graphs_of_table(*table, arena, &graphs);
    struct buffer known = {0};
    ARRAY_EACH (graph, &graphs)
        buffer_printf(&known, "%s%s", known.size ? ", " : "", graph->id);
    error_usage(err, "this trace has no graph called '%s'; it has %s", id,
                known.size ? buffer_text(&known) : "none");
    buffer_free(&known);
    array_free(&graphs);
    return false;
}

// An id begins with its table's name, which alone means the table's first graph.
static bool find_graph(const struct trace *trace, const char *id, struct arena *arena, struct graph *out,
                       struct error *err)
{
    graph_list graphs = {0};
    ARRAY_EACH (table, &trace->tables)
        if (text_find_nocase(id, (*table)->name) == id)
            graphs_of_table(*table, arena, &graphs);
    const struct graph *found = NULL;
    ARRAY_EACH (graph, &graphs)
        if (!found && (text_equal_nocase(graph->id, id) || text_equal_nocase(graph->table->name, id)))
            found = graph;
    if (found)
        *out = *found;
    array_free(&graphs);
    if (!found)
        return error_unknown_graph(trace, id, arena, err);
    return table_has_times(out->table) ||
           error_set(err, "%s has only totals, with no times to draw; `culprit top` shows them",
                     out->table->name);
}

static bool choose_series(const char *by, struct graph *graph, struct error *err)
{
    if (!by)
        return true;
    graph->by = table_find_column(graph->table, by);
    return graph->by || text_equal_nocase(by, "none") || error_unknown_term(err, graph->table, by);
}

static struct row_filter *compile_filter(const struct graph *graph, const struct row_options *rows,
                                         struct arena *arena, struct error *err)
{
    text_array expressions = {0};
    if (*graph->where)
        array_push(&expressions, graph->where);
    struct row_filter *filter = NULL;
    if (row_options_list(rows, graph->table->trace, arena, &expressions, err))
        filter = row_filter_compile(graph->table, expressions.items, expressions.count, err);
    array_free(&expressions);
    return filter;
}

static double peak_of(const struct series *series, size_t buckets)
{
    double peak = 0;
    for (size_t i = 0; i < buckets; i++)
        peak = fmax(peak, series->values[i]);
    return peak;
}

static const char *sparkline(const struct series *series, size_t buckets, double peak, struct arena *arena)
{
    static const char *const bars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    const double least_share = 1e-6;
    const size_t bar_count = COUNT_OF(bars);
    struct buffer line = {0};
    for (size_t i = 0; i < buckets; i++) {
        double share = series->values[i] / peak;
        buffer_puts(&line, share > least_share
                               ? bars[(size_t)fmin(share * (double)bar_count, (double)bar_count - 1)]
                               : " ");
    }
    const char *text = arena_strdup(arena, buffer_text(&line));
    buffer_free(&line);
    return text;
}

struct drawing {
    const struct graph *graph;
    struct graph_unit unit;
    size_t buckets;
    double peak; // of every series
};

static void add_series(const struct drawing *drawing, const struct series *series, const char *name,
                       struct value pid, struct result *result)
{
    RESULT_ROW(result, 0, TEXT_VALUE(name), pid, REAL_VALUE(series->total),
               REAL_VALUE(peak_of(series, drawing->buckets) * drawing->unit.scale),
               TEXT_VALUE(sparkline(series, drawing->buckets, drawing->peak, &result->arena)),
               axis_values(series->values, drawing->buckets, drawing->unit.scale, result));
}

static void add_columns(const struct drawing *drawing, struct result *result)
{
    enum measure measure = drawing->graph->measure;
    bool is_mean = measure == MEASURE_HELD || measure == MEASURE_LEVEL;
    const struct result_column columns[] = {
        {"name", "Series", NULL, "The value that its rows share"},
        {"pid", NULL, NULL, "For a process, its id", SHOW_NOT_IN_TEXT},
        {"total", arena_format(&result->arena, "%s %s", is_mean ? "Mean" : "Total", drawing->unit.total_name),
         drawing->unit.total_name, "Over the whole range"},
        {"peak", arena_format(&result->arena, "Peak %s", drawing->unit.name), drawing->unit.name,
         "In its highest bucket"},
        {"graph", "Over time", NULL, NULL, SHOW_ONLY_IN_TEXT | SHOW_WHOLE},
        {"values", NULL, drawing->unit.name, "One for each bucket", SHOW_NOT_IN_TEXT},
    };
    result_add_columns(result, columns, COUNT_OF(columns));
}

static void describe(const struct drawing *drawing, const struct time_axis *axis, struct result *result)
{
    const struct graph *graph = drawing->graph;
    result_add_field(result, "unit", TEXT_VALUE(drawing->unit.name));
    result_add_field(result, "total_unit", TEXT_VALUE(drawing->unit.total_name));
    result_add_field(result, "measure", TEXT_VALUE(measure_names[graph->measure]));
    result_add_field(result, "by", TEXT_VALUE(graph->by ? graph->by->name : "none"));
    result_note(result, "%s, from %s to %s", graph->title, format_duration(axis->start).text,
                format_duration(axis->end).text);
}

static void add_timeline(const struct graph *graph, const struct time_axis *axis,
                         const struct series_set *timeline, struct result *result)
{
    const struct trace *trace = graph->table->trace;
    struct drawing drawing = {graph, graph_unit_of(graph, &result->arena), axis->buckets};
    bool has_rest = timeline->rest_count && graph->measure != MEASURE_LEVEL; // a mean of unlike things
    drawing.peak = has_rest ? peak_of(&timeline->rest, axis->buckets) : 0;
    ARRAY_EACH (series, &timeline->series)
        drawing.peak = fmax(drawing.peak, peak_of(series, axis->buckets));
    describe(&drawing, axis, result);
    add_columns(&drawing, result);

    bool is_by_process = graph->by && graph->by->type == COLUMN_PROCESS;
    ARRAY_EACH (series, &timeline->series) {
        bool has_pid = is_by_process && series->key;
        add_series(&drawing, series, axis_key_name(trace, graph->by, series->key, &result->arena),
                   has_pid ? INTEGER_VALUE(trace_process(trace, (process_id)series->key)->pid) : NULL_VALUE,
                   result);
    }
    result_add_field(result, "has_others", BOOL_VALUE(has_rest));
    if (has_rest)
        add_series(&drawing, &timeline->rest,
                   arena_format(&result->arena, "%s other%s",
                                format_count((int64_t)timeline->rest_count).text,
                                timeline->rest_count == 1 ? "" : "s"),
                   NULL_VALUE, result);
    else
        result->omitted_rows = timeline->rest_count;
}

static bool run_timeline(struct query *query, struct result *result, struct error *err)
{
    const struct timeline_settings *settings = query->settings;
    if (settings->series > MAX_SERIES)
        return error_usage(err, "--series can be at most %d", MAX_SERIES);
    const struct trace *trace = query_trace(query, result, err);
    struct graph graph = {0};
    struct time_axis axis;
    if (!trace || !find_graph(trace, settings->graph, &result->arena, &graph, err) ||
        !choose_series(settings->by, &graph, err) ||
        !axis_resolve(&settings->axis, trace, &axis, result, err))
        return false;
    struct series_request request = {
        .table = graph.table,
        .measure = graph.measure,
        .value = graph.value,
        .by = graph.by,
        .filter = compile_filter(&graph, &settings->rows, &result->arena, err),
        .axis = axis,
        .limit = (size_t)settings->series,
        .cancelled = query->cancelled,
    };
    struct series_set timeline = {0};
    bool ok = request.filter && series_set_build(&request, &timeline, err);
    if (ok)
        add_timeline(&graph, &axis, &timeline, result);
    series_set_free(&timeline);
    row_filter_destroy(request.filter);
    return ok;
}

const struct query_kind timeline_query = {
    .manual = {"timeline", SECTION_EXPLORE, "[FILE...] [GRAPH]", "Draw a table over time, to find a spike",
               "These are the analyzer's graphs. Time in a table is drawn as a share of one CPU, bytes and "
               "events as a rate, allocations as what is held, and counters as their readings. JSON and CSV "
               "have every bucket's value.\n\n"
               "  culprit timeline\n"
               "  culprit timeline trace.culprit cpu --by function --start 2s --end 3s\n"
               "  culprit timeline trace.culprit disk.bytes --by operation"},
    .options = timeline_groups,
    .settings_size = sizeof(struct timeline_settings),
    .last_word = "graph",
    .is_last_word = graph_id_is_standard,
    .run = run_timeline,
};
