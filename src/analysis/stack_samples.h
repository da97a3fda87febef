// The first stage of a stack view: a table's samples, gathered by thread and stack. No pattern affects it.
// It does not refer to the trace, and only its `stack_sums` change once it is built. Release it with
// shared_release.
#ifndef CULPRIT_ANALYSIS_STACK_SAMPLES_H
#define CULPRIT_ANALYSIS_STACK_SAMPLES_H

#include "analysis/kept_samples.h"
#include "analysis/shared.h"

struct amount {
    double weight, count;
    int64_t first, last;
};

#define NO_AMOUNT ((struct amount){.first = INT64_MAX, .last = INT64_MIN})

static inline void amount_add(struct amount *sum, struct amount more)
{
    sum->weight += more.weight;
    sum->count += more.count;
    sum->first = MIN(sum->first, more.first);
    sum->last = MAX(sum->last, more.last);
}

static inline bool amount_is_empty(struct amount amount)
{
    return amount.first > amount.last;
}

struct sample_group {
    stack_id stack;
    uint32_t owner; // a thread or a process, as the measure says
    struct amount amount;
};

struct stack_samples {
    struct shared shared;
    struct measure measure;
    struct time_range range; // that it was read for
    int64_t latest;          // where the last sample ends, whatever the spans
    int64_t length;          // of the time that the samples were taken in; 0 if the file does not say

    struct sample_group *groups; // sorted by stack
    size_t group_count;

    bool keeps_samples, keeps_stack_sums;
    struct kept_samples kept; // their groups are places in `groups`
    struct shelf stack_sums;  // see when_sums.c
};

struct samples_request {
    struct time_range range;
    bool keeps_samples;           // for When, and for views of narrower ranges
    bool serves_many_views;       // so that it pays to keep more
    const atomic_bool *cancelled; // may be NULL
};

#define RANGE_SLACK_NS 600
// Where a range with no end ends: after every sample, and every free.
#define OPEN_END (MAX_TIME * 2)

// The range that the settings select. Like PerfView's, it is a little wider than what was typed.
struct time_range stack_settings_range(const struct stack_settings *settings);

// NULL on failure.
struct stack_samples *stack_samples_read(const struct trace *trace, const struct stack_settings *settings,
                                         struct samples_request request, struct error *err);

// Adds what each group has within a narrower range to `amounts[target - 1]`, unless its target is 0.
// The samples must have been kept.
void stack_samples_add_up(const struct stack_samples *samples, struct time_range range,
                          const uint32_t *target_of_group, struct amount *amounts);

// The part of a sample that lies in a range which it touches.
static inline struct amount sample_amount(struct sample sample, int64_t end, struct time_range range)
{
    struct amount amount = {sample.weight, 1, MAX(sample.time, range.low), MIN(end, range.high)};
    if (amount.first != sample.time || amount.last != end)
        amount.weight = (double)(sample.weight < 0 ? amount.first - amount.last : amount.last - amount.first);
    return amount;
}

#endif
