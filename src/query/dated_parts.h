// Finds the files that one recording was cut into. Each restates the processes, waits and allocations that
// were open at its start, so as separate traces they would count those again. Any number of threads may call
// it.
#ifndef CULPRIT_QUERY_DATED_PARTS_H
#define CULPRIT_QUERY_DATED_PARTS_H

#include "base/array.h"

// `paths` are those of one trace, earliest first.
typedef void run_visitor(void *context, const char *const *paths, size_t count);

// Visits each run of consecutive files, and each other file alone, including one that cannot be read.
void dated_parts_each_run(const text_array *paths, run_visitor *visit, void *context);

#endif
