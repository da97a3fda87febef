#include "analysis/stack_source.h"

#include <math.h>

#include "base/text.h"
#include "trace/scan.h"

static bool has_samples(const struct table *table)
{
    return table && table->stack && table->row_count;
}

// The profile that records a table, where it has one.
static const char *profile_of(const char *table)
{
    static const char *const same_name[] = {"cpu",     "waits",  "disk", "files",
                                            "network", "memory", "heap", "syscalls"};
    for (size_t i = 0; i < COUNT_OF(same_name); i++)
        if (text_equal_nocase(table, same_name[i]))
            return same_name[i];
    if (text_equal_nocase(table, "runs"))
        return "waits";
    return text_equal_nocase(table, WALL_TABLE) ? "cpu,waits" : NULL;
}

static bool report_missing_table(const struct trace *trace, const char *name, struct error *err)
{
    struct buffer others = {0};
    ARRAY_EACH (table, &trace->tables)
        if (has_samples(*table))
            buffer_printf(&others, "%s%s", others.size ? ", " : "; --of can be ", (*table)->name);
    if (!name)
        trace_refuse_empty(trace, "samples", err);
    else if (profile_of(name))
        error_set(err, "the trace has no %s rows; record with --profile %s%s",
                  text_equal_nocase(name, WALL_TABLE) ? "waits" : name, profile_of(name),
                  buffer_text(&others));
    else
        error_set(err, "the trace has no table '%s' with stacks%s", name, buffer_text(&others));
    err->option = "of";
    buffer_free(&others);
    return false;
}

static const struct table *choose_table(const struct trace *trace, const char *name)
{
    const struct table *cpu = trace_find_table(trace, "cpu");
    if (!name && has_samples(cpu))
        return cpu;
    ARRAY_EACH (table, &trace->tables)
        if (has_samples(*table) && (!name || text_equal_nocase(name, (*table)->name)))
            return *table;
    return NULL;
}

static bool can_be_weight(const struct column *column)
{
    return column->type == COLUMN_INTEGER || column->type == COLUMN_DURATION || column->type == COLUMN_REAL;
}

static bool choose_weight(struct source_table *source, const char *name, struct error *err)
{
    source->weight = name ? NULL : source->table->weight;
    if (source->weight && !can_be_weight(source->weight))
        source->weight = NULL;
    source->is_count = name ? text_equal_nocase(name, "count") : !source->weight;
    if (source->is_count)
        source->weight = table_sample_counts(source->table);
    if (!name || source->is_count)
        return true;
    struct buffer known = {0};
    ARRAY_EACH (column, &source->table->slots) {
        if (!can_be_weight(*column))
            continue;
        buffer_printf(&known, "%s, ", (*column)->name);
        if (text_equal_nocase(name, (*column)->name))
            source->weight = *column;
    }
    if (!source->weight) {
        error_usage(err, "--weight: %s has no numeric column '%s'; it can be %scount", source->table->name,
                    name, buffer_text(&known));
        err->option = "weight";
    }
    buffer_free(&known);
    return source->weight;
}

static bool add_table(struct stack_source *source, const struct table *table,
                      const struct stack_settings *settings, struct error *err)
{
    struct source_table *added = &source->tables[source->table_count++];
    const struct column *freed = table_find_column(table, "freed_ms");
    *added = (struct source_table){.table = table, .freed = settings->allocated ? NULL : freed};
    if (settings->where.count || settings->search) {
        added->filter = row_filter_of_options(table, &settings->where, settings->search, err);
        if (!added->filter)
            return false;
    }
    return choose_weight(added, settings->weight, err);
}

static struct measure measure_of(const struct source_table *source, bool is_wall)
{
    const struct column *weight = source->is_count ? NULL : source->weight;
    bool is_time = weight && weight->type == COLUMN_DURATION;
    const char *unit = strcmp(source->table->name, "cpu") == 0 ? "samples" : "events";
    if (weight)
        unit = is_time ? "ms" : weight->unit[0] ? weight->unit : weight->name;
    return (struct measure){
        .table = xstrdup(is_wall ? WALL_TABLE : source->table->name),
        .weight = xstrdup(weight ? weight->name : "count"),
        .unit = xstrdup(unit),
        .is_time = is_time,
        .is_held = source->freed,
        .may_not_be_cpu =
            strcmp(source->table->name, "cpu") == 0 && !trace_measures_cpu(source->table->trace),
        .rows_are_totals = table_sample_counts(source->table),
        .owners_are_threads = source->table->thread,
    };
}

static bool is_weighed_in_time(const struct source_table *source)
{
    return source->weight && source->weight->type == COLUMN_DURATION && source->table->thread;
}

static bool open_tables(struct stack_source *source, const struct trace *trace,
                        const struct stack_settings *settings, struct error *err)
{
    const char *name = settings->of && settings->of[0] ? settings->of : NULL;
    bool is_wall = name && text_equal_nocase(name, WALL_TABLE) && !choose_table(trace, name);
    const struct table *table = choose_table(trace, is_wall ? "waits" : name);
    if (!table)
        return report_missing_table(trace, name, err);
    if (is_wall && settings->weight)
        return error_usage(err, "--of wall adds up time, so it takes no --weight");
    if (!add_table(source, table, settings, err))
        return false;
    const struct table *cpu = is_wall ? choose_table(trace, "cpu") : NULL;
    if (cpu && !add_table(source, cpu, settings, err))
        return false;
    if (cpu && !(is_weighed_in_time(&source->tables[0]) && is_weighed_in_time(&source->tables[1])))
        return error_set(err, "this trace's CPU samples are not times, so they cannot be added to its waits; "
                              "use --of waits");
    source->measure = measure_of(&source->tables[0], is_wall);
    return true;
}

static bool find_spans(struct stack_source *source, const struct trace *trace, const char *name,
                       struct error *err)
{
    span_array all = {0}, chosen = {0};
    spans_read(trace, &all);
    bool ok = spans_select(trace, &all, name, &chosen, err);
    if (ok)
        source->own_spans = span_set_cover(trace, &all, &chosen);
    else
        err->option = "span";
    source->spans = &source->own_spans;
    array_free(&all);
    array_free(&chosen);
    return ok;
}

bool stack_source_open(struct stack_source *source, const struct trace *trace,
                       const struct stack_settings *settings, struct error *err)
{
    source->spans = settings->spans;
    return open_tables(source, trace, settings, err) &&
           (source->spans || !settings->span || find_spans(source, trace, settings->span, err));
}

void stack_source_close(struct stack_source *source)
{
    for (size_t i = 0; i < source->table_count; i++)
        row_filter_destroy(source->tables[i].filter);
    array_free(&source->own_spans.stretches);
}

struct measure measure_copy(const struct measure *measure)
{
    struct measure copy = *measure;
    copy.table = xstrdup(measure->table);
    copy.weight = xstrdup(measure->weight);
    copy.unit = xstrdup(measure->unit);
    return copy;
}

void measure_free(struct measure *measure)
{
    free(measure->table);
    free(measure->weight);
    free(measure->unit);
}

struct reader {
    struct stack_source *source;
    const struct source_table *from;
    struct time_range range;
    const int64_t *times, *owners, *stacks, *weights, *freed;
    ARRAY(uint8_t) passes;                     // the filter, by row of the scan
    struct source_row rows[SOURCE_BATCH_ROWS]; // the parts that lie in spans
    size_t count;
    row_consumer *consume;
    void *context;
};

static inline void emit(struct reader *reader, struct source_row row, int64_t end)
{
    if (row.sample.time > reader->range.high || end < reader->range.low)
        return;
    reader->rows[reader->count++] = row;
    if (reader->count == SOURCE_BATCH_ROWS) {
        reader->consume(reader->context, reader->rows, reader->count);
        reader->count = 0;
    }
}

// A CPU sample shows one instant, so it is in a span or not. A wait is cut to the spans that it crosses.
static void emit_within_spans(struct reader *reader, struct source_row row, thread_id thread, int64_t end)
{
    const struct span_set *spans = reader->source->spans;
    int64_t start = row.sample.time;
    bool is_instant = end == start || strcmp(reader->from->table->name, "cpu") == 0;
    for (size_t i = span_set_seek(spans, thread, start); i < spans->stretches.count; i++) {
        const struct stretch *stretch = &spans->stretches.items[i];
        if (stretch->thread != thread || stretch->start > (is_instant ? start : end - 1))
            break;
        int64_t piece_end = is_instant ? end : MIN(end, stretch->end);
        if (!is_instant) {
            row.sample.time = MAX(start, stretch->start);
            row.sample.weight = (double)(piece_end - row.sample.time);
        }
        emit(reader, row, piece_end);
    }
}

static inline double weight_of(struct source_table from, int64_t value)
{
    const struct column *column = from.weight;
    if (!column)
        return 1;
    if (value == NO_VALUE)
        return from.is_count ? 1 : 0;
    if (column->type == COLUMN_REAL)
        return isfinite(value_to_real(value)) ? value_to_real(value) : 0;
    return (double)value;
}

// Makes samples of the scan's rows from `first` on, and keeps those that touch the range. Returns how many.
static size_t make_rows(struct reader *reader, size_t first, size_t count, struct source_row *restrict rows)
{
    const struct time_range range = reader->range;
    const struct source_table from = *reader->from;
    const int64_t *times = reader->times, *owners = reader->owners, *stacks = reader->stacks;
    const int64_t *weights = reader->weights, *freed = reader->freed;
    const uint8_t *passes = from.filter ? reader->passes.items : NULL;
    bool is_time = reader->source->measure.is_time;
    // An instant from before the trace, such as an old block that a ring keeps, counts as at its start.
    const int64_t last_unplaced = is_time ? NO_VALUE : 0;
    int64_t latest = reader->source->latest;
    size_t kept = 0;
    for (size_t i = first; i < first + count; i++) {
        struct sample sample = {times[i] <= last_unplaced ? 0 : times[i], weight_of(from, weights[i])};
        int64_t end = sample_end(sample, is_time);
        latest = MAX(latest, end);
        rows[kept] =
            (struct source_row){(stack_id)stacks[i], (uint32_t)owners[i], sample,
                                from.freed && freed[i] != NO_VALUE ? clamp_time(freed[i]) : INT64_MAX};
        kept += sample.time <= range.high && end >= range.low && (!passes || passes[i]);
    }
    reader->source->latest = latest;
    return kept;
}

static void read_rows(struct reader *reader, size_t chunk, size_t count)
{
    if (reader->from->filter) {
        array_resize(&reader->passes, count);
        memset(reader->passes.items, 1, count);
        row_filter_apply(reader->from->filter, chunk, reader->passes.items);
    }
    struct source_row rows[SOURCE_BATCH_ROWS];
    for (size_t first = 0; first < count; first += SOURCE_BATCH_ROWS) {
        size_t kept = make_rows(reader, first, MIN(count - first, (size_t)SOURCE_BATCH_ROWS), rows);
        if (!reader->source->spans)
            reader->consume(reader->context, rows, kept);
        for (size_t i = 0; reader->source->spans && i < kept; i++)
            emit_within_spans(reader, rows[i], reader->from->table->thread ? rows[i].owner : 0,
                              sample_end(rows[i].sample, reader->source->measure.is_time));
    }
}

static bool read_table(struct reader *reader, const atomic_bool *cancelled, struct error *err)
{
    const struct table *table = reader->from->table;
    // The bounds of chunks allow only for the table's own weight.
    bool can_skip = reader->from->weight == table->weight || !reader->source->measure.is_time;
    int64_t low = reader->range.low > 0 ? reader->range.low : INT64_MIN; // earlier rows may count as at 0
    struct scan scan = can_skip ? scan_begin(table, low, reader->range.high) : scan_all(table);
    reader->times = scan_column(&scan, table->time);
    reader->owners = scan_column(&scan, table->thread ? table->thread : table->process);
    reader->stacks = scan_column(&scan, table->stack);
    reader->weights = scan_column(&scan, reader->from->weight);
    reader->freed = reader->from->freed ? scan_column(&scan, reader->from->freed) : reader->times;
    while (!(cancelled && *cancelled) && scan_next(&scan))
        read_rows(reader, scan.next_chunk - 1, scan.count);
    scan_end(&scan);
    array_free(&reader->passes);
    if (cancelled && *cancelled)
        return error_set(err, "cancelled");
    return !reader->from->filter || row_filter_check(reader->from->filter, err);
}

bool stack_source_read(struct stack_source *source, struct time_range range, const atomic_bool *cancelled,
                       row_consumer *consume, void *context, struct error *err)
{
    struct reader reader = {.source = source, .range = range, .consume = consume, .context = context};
    for (size_t i = 0; i < source->table_count; i++) {
        reader.from = &source->tables[i];
        if (!read_table(&reader, cancelled, err))
            return false;
    }
    consume(context, reader.rows, reader.count);
    return true;
}
