// Reading tables, a chunk of rows at a time. Any number of threads may read a finished trace.
//
//     struct scan scan = scan_begin(table, start, end);
//     const int64_t *stacks = scan_column(&scan, table->stack);
//     while (scan_next(&scan))
//         for (size_t i = 0; i < scan.count; i++)
//             use(stacks[i]);
//     scan_end(&scan);
#ifndef CULPRIT_TRACE_SCAN_H
#define CULPRIT_TRACE_SCAN_H

#include "base/buffer.h"
#include "trace/table.h"

// Decodes one column of one chunk. Every id that it yields is valid in the trace.
void table_read(const struct table *table, size_t chunk, const struct column *column, int64_t *values);
// The same for just the rows at `places`, which ascend: a derived column is then worked out only for those.
// `values` has room for the whole chunk.
void table_read_places(const struct table *table, size_t chunk, const struct column *column,
                       const uint32_t *places, size_t count, int64_t *values);
// Turns values of the stored column that `column` derives from into its own.
void table_derive(const struct table *table, const struct column *column, int64_t *values, size_t count);
// How many ids the column, or the one that it derives from, can have. 0 if it holds numbers or payloads.
size_t table_count_ids(const struct table *table, const struct column *column);

// Lists the places at which `keep`, which holds 0 or 1 for each of `count` rows, has a 1. Returns how many.
size_t list_kept_places(const uint8_t *keep, size_t count, uint32_t *places);

struct scanned_column {
    const struct column *column;
    int64_t *values;
};

struct scan {
    const struct table *table;
    int64_t start, end;
    size_t next_chunk;
    size_t first_row, count; // of the rows now loaded
    ARRAY(struct scanned_column) columns;
};

// Skips chunks that lie wholly outside [start, end]; the caller still tests each row. A NULL table has no
// rows.
struct scan scan_begin(const struct table *table, int64_t start, int64_t end);
struct scan scan_all(const struct table *table);
// Where each scan_next puts that column's values. A NULL column reads as zeros.
const int64_t *scan_column(struct scan *scan, const struct column *column);
const int64_t *scan_named(struct scan *scan, const char *name);
bool scan_next(struct scan *scan);
// Loads one chunk, for threads that share out a table. False if it lies outside the range.
bool scan_load(struct scan *scan, size_t chunk);
void scan_end(struct scan *scan);

// The end of the table's last row; 0 if it has none.
int64_t table_end_time(const struct table *table);
// False for a profile that has only totals, such as folded stacks: all its rows are at time 0.
bool table_has_times(const struct table *table);

// A number as it is shown: times in ms. Missing gives 0.
static inline double column_number(const struct column *column, int64_t value)
{
    const double ns_per_ms = 1e6;
    if (value == NO_VALUE)
        return 0;
    if (column->type == COLUMN_REAL)
        return value_to_real(value);
    return column->type == COLUMN_TIME || column->type == COLUMN_DURATION ? (double)value / ns_per_ms
                                                                          : (double)value;
}

// Appends any value as it is shown; nothing if it is missing.
void column_append_text(const struct trace *trace, const struct column *column, int64_t value,
                        struct buffer *out);

#endif
