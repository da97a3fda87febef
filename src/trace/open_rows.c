// Rows for what has begun and not yet ended, kept by key until they are closed or the trace ends.
#include "trace/table_private.h"

void table_open_row(struct table *table, uint64_t key, const int64_t *values, size_t count)
{
    uint64_t *row = map_slot(&table->open.rows, key);
    if (!*row)
        *row = (uintptr_t)xmalloc(table->slots.count * sizeof(int64_t)); // calloc is much slower
    table_fill_row(table, values, count, open_row_values(*row));
    map_put(&table->open.changed, key, true);
}

const int64_t *table_find_open_row(const struct table *table, uint64_t key)
{
    return open_row_values(map_get(&table->open.rows, key));
}

bool table_close_row(struct table *table, uint64_t key, int64_t *out)
{
    int64_t *values = open_row_values(map_get(&table->open.rows, key));
    if (!values)
        return false;
    if (out)
        memcpy(out, values, table->slots.count * sizeof *values);
    free(values);
    map_remove(&table->open.rows, key);
    if (map_find(&table->open.written, key))
        map_put(&table->open.changed, key, true);
    else
        map_remove(&table->open.changed, key); // the file never needs to know
    return true;
}

void table_widen_open_rows(struct table *table)
{
    struct map_entry entry;
    for (size_t position = 0; map_next(&table->open.rows, &position, &entry);) {
        int64_t *values = xreallocarray(open_row_values(entry.value), table->slots.count, sizeof *values);
        values[table->slots.count - 1] = column_missing_value((*array_last(&table->slots))->type);
        *map_find(&table->open.rows, entry.key) = (uintptr_t)values;
    }
}

struct open_row {
    int64_t start;
    uint64_t key;
    int64_t *values;
};

static int compare_starts(const void *a, const void *b)
{
    const struct open_row *first = a;
    const struct open_row *second = b;
    return first->start != second->start ? COMPARE(first->start, second->start)
                                         : COMPARE(first->key, second->key);
}

void table_settle_open_rows(struct table *table, int64_t end)
{
    ARRAY(struct open_row) rows = {0};
    struct map_entry entry;
    for (size_t position = 0; map_next(&table->open.rows, &position, &entry);) {
        int64_t *values = open_row_values(entry.value);
        array_push(&rows,
                   (struct open_row){table->time ? values[table->time->slot] : NO_VALUE, entry.key, values});
    }
    array_sort(&rows, compare_starts);

    const struct column *length =
        table->weight && table->weight->type == COLUMN_DURATION ? table->weight : NULL;
    const struct column *open = table_find_column(table, "open");
    ARRAY_EACH (row, &rows) {
        if (length && row->start != NO_VALUE && row->values[length->slot] == NO_VALUE)
            row->values[length->slot] = MAX(end - row->start, 0);
        if (open && open->type == COLUMN_INTEGER)
            row->values[open->slot] = 1;
        table_append(table, row->values, table->slots.count);
    }
    array_free(&rows);
    table_free_open_rows(table);
}

void table_free_open_rows(struct table *table)
{
    struct map_entry entry;
    for (size_t position = 0; map_next(&table->open.rows, &position, &entry);)
        free(open_row_values(entry.value));
    map_free(&table->open.rows);
    map_free(&table->open.changed);
    map_free(&table->open.written);
}
