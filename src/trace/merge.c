#include "trace/merge.h"

#include "trace/copy.h"
#include "trace/scan.h"
#include "trace/spill.h"
#include "trace/table_private.h"

// Gathers small chunks into full ones, a column at a time.
struct gathering {
    struct table *table;
    int64_t *columns; // CHUNK_ROWS apart
    size_t count;
};

static void add_gathered(struct gathering *rows)
{
    if (rows->count == 0)
        return;
    table_add_columns(rows->table, rows->columns, CHUNK_ROWS, rows->count);
    spill_chunk(rows->table->trace, array_last(&rows->table->chunks));
    rows->count = 0;
}

static void copy_rows(struct copier *copier, const struct table *table)
{
    size_t slots[MAX_TABLE_SLOTS];
    struct gathering rows = {copy_table_slots(copier, table, slots)};
    if (!rows.table) {
        trace_count_loss(copier->to, LOSS_RECORDS, "the traces have too many kinds of table",
                         table->row_count);
        return;
    }
    table_seal(rows.table);
    rows.columns = xreallocarray(NULL, rows.table->slots.count * CHUNK_ROWS, sizeof *rows.columns);
    ARRAY_EACH (slot, &rows.table->slots) // for those that this trace lacks
        for (size_t i = 0; i < MIN(table->row_count, (size_t)CHUNK_ROWS); i++)
            rows.columns[(*slot)->slot * CHUNK_ROWS + i] = column_missing_value((*slot)->type);
    for (size_t chunk = 0; chunk < table->chunks.count; chunk++) {
        size_t count = table->chunks.items[chunk].row_count;
        if (rows.count + count > CHUNK_ROWS)
            add_gathered(&rows);
        ARRAY_EACH (slot, &table->slots) {
            int64_t *values = rows.columns + slots[(*slot)->slot] * CHUNK_ROWS + rows.count;
            table_read(table, chunk, *slot, values);
            copy_values(copier, (*slot)->type, values, count);
        }
        rows.count += count;
    }
    add_gathered(&rows);
    free(rows.columns);
}

// A fact stands only while every trace agrees on it, but one trace's doubt about `cpu` holds for all.
static void merge_facts(struct trace *to, const struct trace *from, bool is_first)
{
    bool is_cpu = trace_measures_cpu(to) && trace_measures_cpu(from);
    if (is_first) {
        ARRAY_EACH (fact, &from->facts)
            trace_set_fact(to, trace_text(from, fact->name), trace_text(from, fact->value));
    }
    size_t kept = 0;
    ARRAY_EACH (fact, &to->facts)
        if (strcmp(trace_fact(from, trace_text(to, fact->name)), trace_text(to, fact->value)) == 0)
            to->facts.items[kept++] = *fact;
    to->facts.count = kept;
    if (!is_cpu && trace_measures_cpu(to))
        trace_set_fact(to, FACT_MEASURE, UNSTATED_MEASURE);
}

void trace_merge(struct trace *to, const struct trace *from, int64_t time_shift)
{
    bool is_first = to->tables.count == 0;
    struct copier copier = copier_begin(from, to, time_shift);
    merge_facts(to, from, is_first);
    to->interval = is_first || to->interval == from->interval ? from->interval : 0;
    to->cpu_count = MAX(to->cpu_count, from->cpu_count);
    to->duration = MAX(to->duration, shift_time(from->duration, copier.time_shift));
    to->record_count =
        is_first || (to->record_count && from->record_count) ? to->record_count + from->record_count : 0;
    to->is_truncated |= from->is_truncated;
    ARRAY_EACH (loss, &from->losses)
        trace_count_loss(to, loss->kind, trace_text(from, loss->cause), loss->count);
    copy_warnings(from, to);

    for (process_id id = 1; id < from->entities.processes.count; id++)
        copy_process(&copier, id);
    for (thread_id id = 1; id < from->entities.threads.count; id++)
        copy_thread(&copier, id);
    ARRAY_EACH (table, &from->tables)
        if (!(*table)->is_generated)
            copy_rows(&copier, *table);
    copier_end(&copier);
}
