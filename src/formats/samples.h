// A trace as weighted stacks, for the formats that hold nothing else. The choice of rows and weights is that
// of the stack views. It borrows the trace and never changes.
#ifndef CULPRIT_FORMATS_SAMPLES_H
#define CULPRIT_FORMATS_SAMPLES_H

#include "formats/format.h"

struct sample_source {
    const struct trace *trace;
    const char *name; // "cpu", "wall", "heap"
    const char *unit; // "ms", "bytes", "cycles", "count", or "" if it is not known
    bool is_time, counts_freed;
    size_t table_count;
    const struct table *tables[2];
    const struct column *weights[2]; // NULL counts samples
};

struct sample {
    int64_t time;
    double weight; // in the source's unit
    thread_id thread;
    stack_id stack;
    uint64_t count; // of the samples that it stands for
};
typedef ARRAY(struct sample) sample_array;

bool sample_source_open(const struct trace *trace, struct sample_choice choice, struct sample_source *out,
                        struct error *err);
void samples_each(const struct sample_source *source,
                  void (*visit)(void *context, const struct sample *sample), void *context);
// Every sample, by thread and then by time.
sample_array samples_by_thread(const struct sample_source *source);
// How many of `samples`, from `first` on, belong to one thread.
size_t samples_of_thread(const sample_array *samples, size_t first);

// Adds up the samples that share a thread and stack. A zeroed one is empty.
struct sample_totals {
    sample_array samples;
    struct map numbers; // private
};

// `totals` is a struct sample_totals, so that this can be given to samples_each.
void sample_totals_add(void *totals, const struct sample *sample);
void sample_totals_free(struct sample_totals *totals);

#endif
