#include "analysis/timeline/graphs.h"

#include "analysis/scanner.h"
#include "base/text.h"
#include "trace/schemas.h"
#include "trace/standard_tables.h"
#include "trace/trace.h"

enum {
    MAX_READING_GRAPHS = 200
};

static const struct {
    const char *id, *title;
} titles[] = {
    {"cpu", "CPU usage"},
    {"runs", "CPU usage (precise)"},
    {"waits", "Waiting threads"},
    {"waits.ready_ms", "Threads ready to run"},
    {"disk", "Disk busy time"},
    {"disk.bytes", "Disk throughput"},
    {"files", "Time in file calls"},
    {"files.bytes", "File throughput"},
    {"network", "Network traffic"},
    {"memory", "Mapped memory"},
    {"heap", "Heap memory"},
    {"faults", "Time in hard faults"},
    {"faults.bytes", "Hard fault traffic"},
    {"calls", "Time in probed calls"},
    {"events", "Events"},
    {"syscalls", "Time in system calls"},
    {"gc", "GC pauses"},
    {"jit", "JIT compiling"},
    {"interrupts", "Interrupts"},
};

static const char *const graphed_columns[] = {"ready_ms", "bytes"}; // beside the weight

// Counters are filed by how their names begin.
static const struct {
    const char *prefix, *category;
} reading_categories[] = {
    {"cpu", CATEGORY_COMPUTATION}, {"disk", CATEGORY_STORAGE}, {"faults", CATEGORY_MEMORY},
    {"memory", CATEGORY_MEMORY},   {"swap", CATEGORY_MEMORY},  {"network", CATEGORY_NETWORK},
};

static const char *title_of(const char *id)
{
    for (size_t i = 0; i < COUNT_OF(titles); i++)
        if (strcmp(titles[i].id, id) == 0)
            return titles[i].title;
    return id;
}

static const char *category_of(const struct table *table, const char *reading)
{
    for (size_t i = 0; reading && i < COUNT_OF(reading_categories); i++)
        if (text_starts_with(reading, reading_categories[i].prefix))
            return reading_categories[i].category;
    return *table->category ? table->category : CATEGORY_SYSTEM;
}

static bool is_reading(const struct table *table, const struct column *value)
{
    return value && value->type == COLUMN_REAL && table_find_column(table, "unit");
}

static enum measure measure_of(const struct table *table, const struct column *value)
{
    if (value && value->type == COLUMN_DURATION)
        return MEASURE_BUSY;
    if (is_reading(table, value))
        return MEASURE_LEVEL;
    return table_find_column(table, FREED_COLUMN) ? MEASURE_HELD : MEASURE_RATE;
}

// The first that the table has, of a list that ends with NULL.
static const struct column *first_column(const struct table *table, const char *const *names)
{
    const struct column *column = NULL;
    for (; *names && !column; names++)
        column = table_find_column(table, *names);
    return column;
}

static const struct column *usual_series(const struct table *table)
{
    if (strcmp(table->name, waits_schema.name) == 0)
        return table_find_column(table, "reason");
    if (table_find_column(table, "provider"))
        return table_find_column(table, "name");
    if (table->process && table->trace->entities.processes.count > 1)
        return table->process;
    return first_column(table, (const char *[]){"name", "kind", NULL});
}

static void add_graph(const struct table *table, const char *id, const struct column *value, graph_list *out)
{
    array_push(out, (struct graph){id, title_of(id), category_of(table, NULL), table,
                                   measure_of(table, value), value, usual_series(table), ""});
}

static void add_column_graph(const struct table *table, const char *name, struct arena *arena,
                             graph_list *out)
{
    const struct column *column = table_find_column(table, name);
    if (column && column != table->weight && !column_type_is_id(column->type))
        add_graph(table, arena_format(arena, "%s.%s", table->name, name), column, out);
}

static struct graph reading_graph(const struct table *table, const struct column *kind, const char *name,
                                  struct arena *arena)
{
    struct buffer where = {0};
    buffer_printf(&where, "%s = ", kind->name);
    append_quoted_text(&where, name);
    struct graph graph = {
        .id = arena_format(arena, "%s.%s", table->name, name),
        .title = name,
        .category = category_of(table, name),
        .table = table,
        .measure = MEASURE_LEVEL,
        .value = table_find_column(table, "value"),
        .by = first_column(table, (const char *[]){"cpu", "process_key", NULL}),
        .where = arena_strdup(arena, buffer_text(&where)),
    };
    buffer_free(&where);
    return graph;
}

// Readings of different things cannot share a scale, so each has a graph.
static void add_reading_graphs(const struct table *table, const struct column *kind, struct arena *arena,
                               graph_list *out)
{
    const struct column *instance = table_find_column(table, "instance");
    const struct column *unit = table_find_column(table, "unit");
    struct scan scan = scan_all(table);
    const int64_t *names = scan_column(&scan, kind);
    const int64_t *instances = scan_column(&scan, instance);
    const int64_t *units = scan_column(&scan, unit->type == COLUMN_STRING ? unit : NULL);
    struct map index_by_name = {0}; // from 1
    while (scan_next(&scan)) {
        for (size_t i = 0; i < scan.count; i++) {
            uint64_t index = map_get(&index_by_name, (uint64_t)names[i]);
            if (!index && index_by_name.count < MAX_READING_GRAPHS) {
                array_push(out,
                           reading_graph(table, kind, trace_text(table->trace, (string_id)names[i]), arena));
                array_last(out)->level_unit = trace_text(table->trace, (string_id)units[i]);
                index = out->count;
                map_put(&index_by_name, (uint64_t)names[i], index);
            }
            if (index && instances[i])
                out->items[index - 1].by = instance;
        }
    }
    map_free(&index_by_name);
    scan_end(&scan);
}

void graphs_of_table(const struct table *table, struct arena *arena, graph_list *out)
{
    bool is_lifetimes = table_find_column(table, "end_ms") && !table->weight;
    if (!table->time || !table->row_count || is_lifetimes || strcmp(table->name, marks_schema.name) == 0)
        return;
    const struct column *kind = first_column(table, (const char *[]){"name", "kind", NULL});
    if (is_reading(table, table_find_column(table, "value")) && kind && kind->type == COLUMN_STRING) {
        add_reading_graphs(table, kind, arena, out);
        return;
    }
    // Most events are instants, which have no weight; spans have lanes.
    add_graph(table, table->name, table_find_column(table, "provider") ? NULL : table->weight, out);
    for (size_t i = 0; i < COUNT_OF(graphed_columns); i++)
        add_column_graph(table, graphed_columns[i], arena, out);
}

static bool may_have_graph(const struct table_schema *schema, const char *name)
{
    for (size_t i = 0; i < COUNT_OF(graphed_columns); i++)
        if (strcmp(name, graphed_columns[i]) == 0)
            return true;
    for (size_t i = 0; i < schema->column_count; i++)
        if (strcmp(schema->columns[i].name, "unit") == 0) // readings may have any name
            return true;
    return false;
}

bool graph_id_is_standard(const char *id)
{
    for (const struct table_schema *const *schema = table_schemas; *schema; schema++) {
        size_t length = strlen((*schema)->name);
        if (text_starts_with(id, (*schema)->name) && id[length] == '.')
            return may_have_graph(*schema, id + length + 1);
    }
    return false;
}
