// The rows that a stack view adds up, read as samples a batch at a time. It borrows the trace.
#ifndef CULPRIT_ANALYSIS_STACK_SOURCE_H
#define CULPRIT_ANALYSIS_STACK_SOURCE_H

#include <stdatomic.h>

#include "analysis/row_filter.h"
#include "analysis/spans.h"
#include "analysis/stack_settings.h"

// What the weights mean. It outlives the trace.
struct measure {
    char *table, *weight, *unit;
    bool is_time;            // weights are nanoseconds, and a sample lasts that long
    bool is_held;            // a sample counts until it is freed
    bool may_not_be_cpu;     // though its table is `cpu`
    bool rows_are_totals;    // of many samples each
    bool owners_are_threads; // otherwise processes
};

struct source_table {
    const struct table *table;
    const struct column *weight; // NULL counts rows
    const struct column *freed;  // NULL unless the measure is of what is held
    struct row_filter *filter;   // NULL keeps every row
    bool is_count;               // of samples; a `weight` then says how many each row stands for
};

struct stack_source {
    struct measure measure;
    struct source_table tables[2];
    size_t table_count;
    const struct span_set *spans; // or NULL
    struct span_set own_spans;
    int64_t latest; // the end of the last row that has been read
};

// Fills a zeroed source, which needs closing whether or not this fails. The measure is the caller's to free.
bool stack_source_open(struct stack_source *source, const struct trace *trace,
                       const struct stack_settings *settings, struct error *err);
void stack_source_close(struct stack_source *source);
struct measure measure_copy(const struct measure *measure);
void measure_free(struct measure *measure);

struct sample {
    int64_t time;
    double weight;
};

// Both ends are inside it.
struct time_range {
    int64_t low, high;
};

static inline bool time_range_holds(struct time_range outer, struct time_range inner)
{
    return inner.low >= outer.low && inner.high <= outer.high;
}

enum {
    SOURCE_BATCH_ROWS = 512 // small enough to stay in the nearest cache
};

struct source_row {
    stack_id stack;
    uint32_t owner; // a thread or a process, as the measure says
    struct sample sample;
    int64_t freed; // INT64_MAX while it is held
};

typedef void row_consumer(void *context, const struct source_row *rows, size_t count);

// Passes on every row that touches the range, a batch at a time. It fails if it is cancelled.
bool stack_source_read(struct stack_source *source, struct time_range range, const atomic_bool *cancelled,
                       row_consumer *consume, void *context, struct error *err);

static inline int64_t sample_end(struct sample sample, bool is_time)
{
    return is_time ? sample.time + (int64_t)(sample.weight < 0 ? -sample.weight : sample.weight)
                   : sample.time;
}

#endif
