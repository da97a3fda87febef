// The When column: a row's weight over time, as one character for each of 32 buckets.
#include "analysis/stack_view_parts.h"

#include <math.h>

enum {
    STEPS_PER_SCALE = 10,
    LETTERS = 25 // Z and z are never used
};

#define FAINT_SHARE 0.001
#define SMALL_SHARE 0.01

static inline size_t bucket_at(const struct stack_view *view, int64_t time)
{
    double place = (double)(time - view->edges[0]) / view->bucket_width;
    return (size_t)(int)MIN(place, WHEN_BUCKETS - 1);
}

static inline double *sum_at(struct when_sums when, size_t bucket, uint32_t class)
{
    return &when.sums[bucket * when.class_count + class - 1];
}

// Edges are whole nanoseconds, so that the same samples in a baseline cancel exactly.
static void spread(const struct stack_view *view, struct amount amount, double scale, struct when_sums when,
                   uint32_t class)
{
    size_t bucket = bucket_at(view, amount.first);
    int64_t from = amount.first;
    for (; bucket < WHEN_BUCKETS - 1 && amount.last > view->edges[bucket + 1]; bucket++) {
        int64_t to = MAX(from, view->edges[bucket + 1]);
        *sum_at(when, bucket, class) += (double)(to - from) * scale;
        from = to;
    }
    *sum_at(when, bucket, class) += (double)(amount.last - from) * scale;
}

static void add_each_by_time(const struct stack_view *view, struct sample_pass *pass, double scale,
                             struct when_sums when)
{
    const struct time_range range = view->range;
    bool is_time = view->shape->measure.is_time;
    sample_pass_read_times(pass);
    for (size_t i = 0; i < pass->count; i++) {
        struct sample sample = {pass->times[i], pass->weights[i]};
        int64_t last = sample_end(sample, is_time);
        size_t bucket = bucket_at(view, MAX(sample.time, range.low));
        if (!is_time || (sample.time >= range.low && last <= view->edges[bucket + 1]))
            *sum_at(when, bucket, pass->targets[i]) += sample.weight * scale;
        else
            spread(view, sample_amount(sample, last, range), sample.weight < 0 ? -scale : scale, when,
                   pass->targets[i]);
    }
}

// Most blocks lie within one bucket.
static void add_block(const struct stack_view *view, struct sample_pass *pass, double scale,
                      struct when_sums when)
{
    size_t bucket = bucket_at(view, MAX(pass->extent.low, view->range.low));
    if (!time_range_holds(view->range, pass->extent) || bucket_at(view, pass->extent.high) != bucket ||
        pass->extent.high > view->edges[bucket + 1]) {
        add_each_by_time(view, pass, scale, when);
        return;
    }
    for (size_t i = 0; i < pass->count; i++)
        *sum_at(when, bucket, pass->targets[i]) += pass->weights[i] * scale;
}

struct when_sums view_sum_when(const struct stack_view *view, const uint32_t *class_of_leaf,
                               size_t class_count)
{
    struct when_sums when = {xcalloc(class_count * WHEN_BUCKETS, sizeof *when.sums), class_count};
    for (size_t i = 0; class_count && i < view->shape->inputs.count; i++) {
        const struct shape_input *input = &view->shape->inputs.items[i];
        uint32_t *classes = view_targets_of_groups(view, i, class_of_leaf);
        struct sample_pass pass = {&input->samples->kept, view->range, classes};
        while (sample_pass_next(&pass))
            add_block(view, &pass, input->scale, when);
        free(classes);
    }
    return when;
}

void view_prepare_when(struct stack_view *view, struct time_range shown)
{
    double width = (double)(shown.high - shown.low) / WHEN_BUCKETS;
    view->bucket_width = width;
    for (size_t i = 0; i <= WHEN_BUCKETS; i++)
        view->edges[i] = shown.low + llround(width * (double)i);
    view->when_scale = width;
    if (view->shape->measure.is_time)
        return;

    uint32_t *one_class = xreallocarray(NULL, view->shape->leaves.count, sizeof *one_class);
    for (size_t i = 0; i < view->shape->leaves.count; i++)
        one_class[i] = 1;
    struct when_sums all = view_sum_when(view, one_class, 1);
    view->when_scale = 0;
    for (size_t i = 0; i < WHEN_BUCKETS; i++)
        view->when_scale = MAX(view->when_scale, fabs(all.sums[i]) / 2);
    free(all.sums);
    free(one_class);
}

static char draw_bucket(double weight, double scale)
{
    if (weight == 0)
        return '_';
    double share = scale > 0 ? fabs(weight) / scale : INFINITY;
    double steps = share * STEPS_PER_SCALE;
    if (weight < 0)
        return (char)(steps < LETTERS ? 'a' + (int)steps : '@');
    if (share < SMALL_SHARE)
        return share < FAINT_SHARE ? '.' : 'o';
    if (steps < STEPS_PER_SCALE)
        return (char)('0' + (int)steps);
    return (char)(steps < STEPS_PER_SCALE + LETTERS ? 'A' + (int)steps - STEPS_PER_SCALE : '*');
}

void view_draw_when(const struct stack_view *view, const struct buckets *buckets, struct stack_row *row)
{
    for (size_t i = 0; i < WHEN_BUCKETS; i++)
        row->when[i] = draw_bucket(buckets->sums[i], view->when_scale);
}
