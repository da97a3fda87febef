// The When column: a row's weight over time, as one character for each of 32 buckets.
#include "analysis/stack_view_parts.h"

#include <math.h>

#include "base/workers.h"

enum {
    LEAVES_WORTH_SHARING = 32768,
    LANES = 4, // a few classes take most samples, and an addition waits for the last one to the same sum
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

// One worker's share of one input.
struct part {
    const struct stack_view *view;
    const struct shape_input *input;
    const uint32_t *column_of_group;
    size_t next_block, end_block;
    struct when_sums when;
    size_t lane_stride; // from one lane's copy of the sums to the next; 0 if they share one
};

// Edges are whole nanoseconds, so that the same samples in a baseline cancel exactly.
static void spread(const struct part *part, struct amount amount, double scale, uint32_t column)
{
    const struct stack_view *view = part->view;
    size_t bucket = bucket_at(view, amount.first);
    int64_t from = amount.first;
    for (; bucket < WHEN_BUCKETS - 1 && amount.last > view->edges[bucket + 1]; bucket++) {
        int64_t to = MAX(from, view->edges[bucket + 1]);
        when_bucket(part->when, bucket)[column] += (double)(to - from) * scale;
        from = to;
    }
    when_bucket(part->when, bucket)[column] += (double)(amount.last - from) * scale;
}

static void add_each_by_time(const struct part *part, const struct sample_block *block)
{
    const struct stack_view *view = part->view;
    const struct time_range range = view->range;
    const bool is_time = view->shape->measure.is_time;
    const double scale = part->input->scale;
    struct unpacked_samples unpacked;
    kept_samples_unpack(&part->input->samples->kept, block, range, &unpacked);
    for (size_t i = 0; i < unpacked.count; i++) {
        struct sample sample = unpacked.samples[i];
        uint32_t column = part->column_of_group[unpacked.groups[i]];
        int64_t last = sample_end(sample, is_time);
        size_t bucket = bucket_at(view, MAX(sample.time, range.low));
        if (!is_time || (sample.time >= range.low && last <= view->edges[bucket + 1]))
            when_bucket(part->when, bucket)[column] += sample.weight * scale;
        else if (column >= UNREAD_COLUMNS)
            spread(part, sample_amount(sample, last, range), sample.weight < 0 ? -scale : scale, column);
    }
}

// Most blocks lie within one bucket, and their times need not be read.
static void add_block(const struct part *part, const struct sample_block *block)
{
    const struct stack_view *view = part->view;
    size_t bucket = bucket_at(view, MAX(block->extent.low, view->range.low));
    if (view->shape->measure.is_held || !time_range_holds(view->range, block->extent) ||
        bucket_at(view, block->extent.high) != bucket || block->extent.high > view->edges[bucket + 1]) {
        add_each_by_time(part, block);
        return;
    }
    int64_t weights[BLOCK_SAMPLES];
    chunk_column_read(&block->weights, COLUMN_REAL, weights, block->count);
    double *sums = when_bucket(part->when, bucket);
    const double scale = part->input->scale;
    const uint32_t *columns = part->column_of_group, *groups = block->groups;
    size_t i = 0, count = block->count, stride = part->lane_stride;
    for (; i + LANES <= count; i += LANES)
        for (size_t lane = 0; lane < LANES; lane++)
            sums[lane * stride + columns[groups[i + lane]]] += value_to_real(weights[i + lane]) * scale;
    for (; i < count; i++)
        sums[columns[groups[i]]] += value_to_real(weights[i]) * scale;
}

static void sum_part(void *parts, size_t index, size_t worker)
{
    (void)worker;
    struct part part = ((struct part *)parts)[index];
    const struct kept_samples *kept = &part.input->samples->kept;
    const struct sample_block *block;
    while ((block = kept_samples_next(kept, part.view->range, &part.next_block, part.end_block)))
        add_block(&part, block);
}

// For free().
static uint32_t *columns_of_groups(const struct shape_input *input, const uint32_t *class_of_leaf)
{
    uint32_t *columns = xreallocarray(NULL, input->samples->group_count, sizeof *columns);
    for (uint32_t group = 0; group < input->samples->group_count; group++) {
        uint32_t class = input->leaf_of_group[group] ? class_of_leaf[input->leaf_of_group[group] - 1] : 0;
        columns[group] = class ? when_column(class) : group % UNREAD_COLUMNS;
    }
    return columns;
}

struct when_sums view_sum_when(const struct stack_view *view, const uint32_t *class_of_leaf,
                               size_t class_count)
{
    const struct stack_shape *shape = view->shape;
    size_t size = (UNREAD_COLUMNS + class_count) * WHEN_BUCKETS;
    size_t count = shape->leaves.count > size + LEAVES_WORTH_SHARING ? workers_available() : 1;
    size_t lanes = shape->leaves.count > size * LANES ? LANES : 1;
    double *sums = xcalloc_dense(size * lanes * count, sizeof *sums);
    struct part *parts = xcalloc(count, sizeof *parts);
    for (size_t input = 0; class_count && input < shape->inputs.count; input++) {
        const struct shape_input *from = &shape->inputs.items[input];
        uint32_t *columns = columns_of_groups(from, class_of_leaf);
        size_t blocks = from->samples->kept.blocks.count;
        for (size_t i = 0; i < count; i++)
            parts[i] = (struct part){view,
                                     from,
                                     columns,
                                     blocks * i / count,
                                     blocks * (i + 1) / count,
                                     {&sums[size * lanes * i], class_count},
                                     lanes > 1 ? size : 0};
        workers_run(count, count, sum_part, parts);
        free(columns);
    }
    for (size_t copy = 1; copy < lanes * count; copy++)
        for (size_t i = 0; i < size; i++)
            sums[i] += sums[copy * size + i];
    free(parts);
    return (struct when_sums){sums, class_count};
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
        view->when_scale = MAX(view->when_scale, fabs(when_bucket(all, i)[when_column(1)]) / 2);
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
