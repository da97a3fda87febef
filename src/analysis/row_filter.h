// A --where expression, compiled for one table. The language is in docs/tables.md.
// It borrows the table. Any number of threads may apply one filter at once.
#ifndef CULPRIT_ANALYSIS_ROW_FILTER_H
#define CULPRIT_ANALYSIS_ROW_FILTER_H

#include "trace/scan.h"

struct row_filter;

// Keeps the rows that satisfy every one of `expressions`; with none, every row.
// NULL on failure, with a message that points at the place.
struct row_filter *row_filter_compile(const struct table *table, const char *const *expressions, size_t count,
                                      struct error *err);
// The same for --where and --search, which may be NULL.
struct row_filter *row_filter_of_options(const struct table *table, const text_array *where,
                                         const char *search, struct error *err);
// Accepts NULL.
void row_filter_destroy(struct row_filter *filter);

// `keep` holds 0 or 1 for each row of the chunk. Those of the rows that fail become 0.
// After scan_next, the chunk is `scan.next_chunk - 1`.
void row_filter_apply(struct row_filter *filter, size_t chunk, uint8_t *keep);
// Call it after the last chunk. False if a pattern had to be stopped, which makes the answers unsafe.
bool row_filter_check(const struct row_filter *filter, struct error *err);

#endif
