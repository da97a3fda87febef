#include "analysis/when_sums.h"

#include <math.h>

#include "base/workers.h"

enum {
    GROUPS_WORTH_SHARING = 32768,
    LANES = 4, // a few classes take most samples, and an addition waits for the last one to the same sum
};

struct when_axis when_axis_over(struct time_range range, struct time_range shown)
{
    struct when_axis axis = {range, .bucket_width = (double)(shown.high - shown.low) / WHEN_BUCKETS};
    for (size_t i = 0; i <= WHEN_BUCKETS; i++)
        axis.edges[i] = shown.low + llround(axis.bucket_width * (double)i);
    return axis;
}

static inline size_t bucket_at(const struct when_axis *axis, int64_t time)
{
    double place = (double)(time - axis->edges[0]) / axis->bucket_width;
    return (size_t)(int)MIN(place, WHEN_BUCKETS - 1);
}

// One worker's share of one input.
struct part {
    const struct when_axis *axis;
    const struct kept_samples *kept;
    double scale;
    const uint32_t *column_of_group;
    struct when_sums when;
    size_t lane_stride; // from one lane's copy of the sums to the next; 0 if they share one
    size_t next_block, end_block;
};

// Edges are whole nanoseconds, so that the same samples in a baseline cancel exactly.
static void spread(const struct part *part, struct amount amount, double scale, uint32_t column)
{
    const struct when_axis *axis = part->axis;
    size_t bucket = bucket_at(axis, amount.first);
    int64_t from = amount.first;
    for (; bucket < WHEN_BUCKETS - 1 && amount.last > axis->edges[bucket + 1]; bucket++) {
        int64_t to = MAX(from, axis->edges[bucket + 1]);
        *when_cell(part->when, bucket, column) += (double)(to - from) * scale;
        from = to;
    }
    *when_cell(part->when, bucket, column) += (double)(amount.last - from) * scale;
}

static void add_each_by_time(const struct part *part, const struct sample_block *block)
{
    const struct when_axis *axis = part->axis;
    const struct time_range range = axis->range;
    const bool is_time = part->kept->is_time;
    const double scale = part->scale;
    struct unpacked_samples unpacked;
    kept_samples_unpack(part->kept, block, range, &unpacked);
    for (size_t i = 0; i < unpacked.count; i++) {
        struct sample sample = unpacked.samples[i];
        uint32_t column = part->column_of_group[unpacked.groups[i]];
        int64_t last = sample_end(sample, is_time);
        size_t bucket = bucket_at(axis, MAX(sample.time, range.low));
        if (!is_time || (sample.time >= range.low && last <= axis->edges[bucket + 1]))
            *when_cell(part->when, bucket, column) += sample.weight * scale;
        else if (column >= UNREAD_COLUMNS)
            spread(part, sample_amount(sample, last, range), sample.weight < 0 ? -scale : scale, column);
    }
}

// Most blocks lie within one bucket, and their times need not be read.
static void add_block(const struct part *part, const struct sample_block *block)
{
    const struct when_axis *axis = part->axis;
    size_t bucket = bucket_at(axis, MAX(block->extent.low, axis->range.low));
    if (part->kept->is_held || !time_range_holds(axis->range, block->extent) ||
        bucket_at(axis, block->extent.high) != bucket || block->extent.high > axis->edges[bucket + 1]) {
        add_each_by_time(part, block);
        return;
    }
    int64_t weights[BLOCK_SAMPLES];
    chunk_column_read(&block->weights, COLUMN_REAL, weights, block->count);
    double *sums = when_cell(part->when, bucket, 0);
    const double scale = part->scale;
    const uint32_t *columns = part->column_of_group, *groups = block->groups;
    size_t i = 0, count = block->count, lane_stride = part->lane_stride, stride = part->when.column_stride;
    for (; i + LANES <= count; i += LANES)
        for (size_t lane = 0; lane < LANES; lane++)
            sums[lane * lane_stride + columns[groups[i + lane]] * stride] +=
                value_to_real(weights[i + lane]) * scale;
    for (; i < count; i++)
        sums[columns[groups[i]] * stride] += value_to_real(weights[i]) * scale;
}

static void sum_part(void *parts, size_t index, size_t worker)
{
    (void)worker;
    struct part part = ((struct part *)parts)[index];
    const struct sample_block *block;
    while ((block = kept_samples_next(part.kept, part.axis->range, &part.next_block, part.end_block)))
        add_block(&part, block);
}

// Each worker, and each lane, has its own copy of the sums, so there are several only if they are small.
static struct when_sums sum_samples(const struct when_axis *axis, const struct when_input *inputs,
                                    size_t input_count, size_t class_count)
{
    size_t groups = 0, columns = UNREAD_COLUMNS + class_count, size = columns * WHEN_BUCKETS;
    for (size_t i = 0; i < input_count; i++)
        groups += inputs[i].samples->group_count;
    size_t count = groups > size + GROUPS_WORTH_SHARING ? workers_available() : 1;
    size_t lanes = groups > size * LANES ? LANES : 1;
    double *sums = xcalloc_dense(size * lanes * count, sizeof *sums);
    struct part *parts = xcalloc(count, sizeof *parts);
    for (const struct when_input *input = inputs; input < inputs + input_count; input++) {
        uint32_t *column_of_group = input->class_of_group;
        for (uint32_t group = 0; group < input->samples->group_count; group++)
            column_of_group[group] = input->class_of_group[group] ? when_column(input->class_of_group[group])
                                                                  : group % UNREAD_COLUMNS;
        const struct kept_samples *kept = &input->samples->kept;
        for (size_t i = 0; i < count; i++)
            parts[i] = (struct part){axis,
                                     kept,
                                     input->scale,
                                     column_of_group,
                                     .when = {&sums[size * lanes * i], columns, 1},
                                     .lane_stride = lanes > 1 ? size : 0,
                                     .next_block = kept->blocks.count * i / count,
                                     .end_block = kept->blocks.count * (i + 1) / count};
        workers_run(count, count, sum_part, parts);
    }
    for (size_t copy = 1; copy < lanes * count; copy++)
        for (size_t i = 0; i < size; i++)
            sums[i] += sums[copy * size + i];
    free(parts);
    return (struct when_sums){sums, columns, 1};
}

// Each stack's weight over the whole trace. Most classes are sets of stacks, and then no sample need be read.
struct stack_sums {
    struct shared shared;
    struct when_axis axis;
    u32_array ends;        // by stack: the group after its last
    struct when_sums when; // a class for each stack
};

static struct when_sums sums_by_class(size_t class_count)
{
    return (struct when_sums){xcalloc_dense(UNREAD_COLUMNS + class_count, sizeof(struct buckets)), 1,
                              WHEN_BUCKETS};
}

static void destroy_stack_sums(void *object)
{
    struct stack_sums *stacks = object;
    array_free(&stacks->ends);
    free(stacks->when.sums);
    free(stacks);
}

// Bands have no stack in common, so their workers share the sums.
static struct stack_sums *sum_stacks(const struct when_axis *axis, const struct stack_samples *samples)
{
    struct stack_sums *stacks = xcalloc(1, sizeof *stacks);
    *stacks = (struct stack_sums){.shared.destroy = destroy_stack_sums, .axis = *axis};
    uint32_t *columns = xreallocarray(NULL, samples->group_count, sizeof *columns);
    for (uint32_t i = 0; i < samples->group_count; i++) {
        columns[i] = when_column(stacks->ends.count + 1);
        if (i + 1 == samples->group_count || samples->groups[i + 1].stack != samples->groups[i].stack)
            array_push(&stacks->ends, i + 1);
    }
    stacks->when = sums_by_class(stacks->ends.count);
    const struct kept_samples *kept = &samples->kept;
    ARRAY(struct part) parts = {0};
    for (size_t i = 0; i < kept->blocks.count; i++) {
        if (i == 0 || kept->blocks.items[i].band != kept->blocks.items[i - 1].band)
            array_push(&parts, (struct part){axis, kept, 1, columns, stacks->when, .next_block = i});
        array_last(&parts)->end_block = i + 1;
    }
    workers_run(workers_available(), parts.count, sum_part, parts.items);
    array_free(&parts);
    free(columns);
    return stacks;
}

// NULL if they are not kept for that axis.
static const struct stack_sums *stack_sums_of(struct stack_samples *samples, const struct when_axis *axis)
{
    if (!samples->keeps_stack_sums || !time_range_holds(axis->range, samples->range))
        return NULL;
    pthread_mutex_lock(&samples->stack_sums.lock);
    if (!samples->stack_sums.object)
        samples->stack_sums.object = &sum_stacks(axis, samples)->shared;
    const struct stack_sums *stacks = (const struct stack_sums *)samples->stack_sums.object;
    pthread_mutex_unlock(&samples->stack_sums.lock);
    return memcmp(stacks->axis.edges, axis->edges, sizeof axis->edges) == 0 ? stacks : NULL;
}

static bool splits_a_stack(const struct stack_sums *stacks, const uint32_t *class_of_group)
{
    uint32_t group = 0;
    ARRAY_EACH (end, &stacks->ends)
        for (uint32_t class = class_of_group[group]; group < *end; group++)
            if (class_of_group[group] != class)
                return true;
    return false;
}

static void add_stacks(struct when_sums when, const struct stack_sums *stacks, const struct when_input *input)
{
    const double scale = input->scale;
    for (size_t i = 0; i < stacks->ends.count; i++) {
        uint32_t class = input->class_of_group[stacks->ends.items[i] - 1];
        if (!class)
            continue;
        double *restrict sum = when_cell(when, 0, when_column(class));
        const double *restrict more = when_cell(stacks->when, 0, when_column(i + 1));
        for (size_t bucket = 0; bucket < WHEN_BUCKETS; bucket++)
            sum[bucket] += more[bucket] * scale;
    }
}

struct when_sums when_sum(const struct when_axis *axis, const struct when_input *inputs, size_t input_count,
                          size_t class_count)
{
    for (size_t i = 0; i < input_count; i++) {
        const struct stack_sums *stacks = stack_sums_of(inputs[i].samples, axis);
        if (!stacks || splits_a_stack(stacks, inputs[i].class_of_group))
            return sum_samples(axis, inputs, input_count, class_count);
    }
    struct when_sums when = sums_by_class(class_count);
    for (size_t i = 0; i < input_count; i++)
        add_stacks(when, stack_sums_of(inputs[i].samples, axis), &inputs[i]);
    return when;
}
