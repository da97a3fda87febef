// Delivers the kernel's records from a perf.data file in time order, expanding what `perf record -z` packed.
// perf writes each CPU's records in turn, and promises order only between rounds that are two apart.
#ifndef CULPRIT_FORMATS_PERF_STREAM_H
#define CULPRIT_FORMATS_PERF_STREAM_H

#include "formats/format.h"
#include "formats/perf/header.h"

// The record lasts only for the call.
typedef void perf_record_handler(void *context, const struct perf_record *record);

// `records` lie in `input`. perf's own go to `header`. Counts records and damage in its trace.
// Fails only if the file expands past the limit.
bool perf_stream_read(struct perf_header *header, struct cursor records, const struct input *input,
                      perf_record_handler *handle, void *context, struct error *err);

#endif
