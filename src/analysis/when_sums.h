// Sums kept samples into the time buckets of the When column. Any number of threads may do so at once.
#ifndef CULPRIT_ANALYSIS_WHEN_SUMS_H
#define CULPRIT_ANALYSIS_WHEN_SUMS_H

#include "analysis/stack_samples.h"
#include "analysis/stack_view.h"

struct buckets {
    double sums[WHEN_BUCKETS];
};

struct when_axis {
    struct time_range range; // selects samples
    int64_t edges[WHEN_BUCKETS + 1];
    double bucket_width;
};

struct when_axis when_axis_over(struct time_range range, struct time_range shown);

// The weight over time of classes of samples, which are numbered from 1.
struct when_sums {
    double *sums; // for free()
    size_t bucket_stride, column_stride;
};

// Samples of no class are summed too, in columns that nobody reads: a branch would be mispredicted. There are
// several, so that one addition need not wait for the last.
enum {
    UNREAD_COLUMNS = 8
};

static inline uint32_t when_column(size_t class)
{
    return (uint32_t) class - 1 + UNREAD_COLUMNS;
}

static inline double *when_cell(struct when_sums when, size_t bucket, uint32_t column)
{
    return &when.sums[bucket * when.bucket_stride + column * when.column_stride];
}

static inline struct buckets when_of_class(struct when_sums when, size_t class)
{
    struct buckets buckets;
    for (size_t i = 0; i < WHEN_BUCKETS; i++)
        buckets.sums[i] = *when_cell(when, i, when_column(class));
    return buckets;
}

static inline void buckets_add(struct buckets *restrict sum, const struct buckets *restrict more)
{
#pragma GCC unroll 32
    for (size_t i = 0; i < WHEN_BUCKETS; i++)
        sum->sums[i] += more->sums[i];
}

struct when_input {
    struct stack_samples *samples;
    double scale;
    uint32_t *class_of_group; // 0 leaves a group out. Summing overwrites them.
};

struct when_sums when_sum(const struct when_axis *axis, const struct when_input *inputs, size_t input_count,
                          size_t class_count);

#endif
