// Takes apart the samples of a perf.data file, and the identity that ends its other records.
// A sample borrows its record's bytes. No state is kept.
#ifndef CULPRIT_FORMATS_PERF_SAMPLE_H
#define CULPRIT_FORMATS_PERF_SAMPLE_H

#include "formats/perf/header.h"
#include "formats/perf/tasks.h"

// Who made a record, and when.
struct perf_origin {
    struct perf_attr *attr;
    bool has_ids;
    struct task_ids ids;
    uint64_t time; // 0 if it has none
    int64_t cpu;   // or NO_VALUE
    uint64_t ip;   // of a sample
};

struct perf_sample {
    struct perf_origin origin;
    uint16_t mode;
    uint64_t period;
    struct cursor counters; // of a group that its leader samples: a value and an id for each member
    size_t counter_size;
    struct cursor chain, payload, branches;
    uint64_t register_kind; // 0 if the thread had no user registers
    struct cursor registers, stack;
};

// Both are false if the record is too short or damaged, or of an event that the file does not describe.
bool perf_origin_parse(const struct perf_header *header, const struct perf_record *record,
                       struct perf_origin *out);
bool perf_sample_parse(const struct perf_header *header, const struct perf_record *record,
                       struct perf_sample *out);

#endif
