#include "analysis/stack_samples.h"

#include "analysis/stack_groups.h"
#include "analysis/stack_view.h"
#include "base/units.h"
#include "trace/scan.h"

static int64_t round_to_us(int64_t time)
{
    int64_t half = time < 0 ? -NS_PER_US / 2 : NS_PER_US / 2;
    return (clamp_time(time) + half) / NS_PER_US * NS_PER_US;
}

struct time_range stack_settings_range(const struct stack_settings *settings)
{
    int64_t start = round_to_us(settings->start), end = round_to_us(settings->end);
    if (!settings->has_end)
        return (struct time_range){start - RANGE_SLACK_NS, OPEN_END};
    return (struct time_range){MIN(start, end) - RANGE_SLACK_NS, MAX(start, end) + RANGE_SLACK_NS};
}

struct gatherer {
    struct stack_samples *samples;
    struct stack_groups *groups;
};

static void add_rows(void *context, const struct source_row *rows, size_t count)
{
    struct gatherer *gatherer = context;
    uint32_t numbers[SOURCE_BATCH_ROWS];
    stack_groups_add(gatherer->groups, rows, count, numbers);
    if (gatherer->samples->keeps_samples)
        kept_samples_add(&gatherer->samples->kept, rows, numbers, count);
}

static bool gather(struct stack_samples *samples, const struct trace *trace, struct stack_source *source,
                   const atomic_bool *cancelled, struct error *err)
{
    struct gatherer gatherer = {
        samples, stack_groups_create(trace->stacks.nodes.count, samples->range, samples->measure.is_time)};
    if (samples->keeps_samples)
        samples->kept = kept_samples_begin(&samples->measure, trace->stacks.nodes.count);
    bool ok = stack_source_read(source, samples->range, cancelled, add_rows, &gatherer, err);
    samples->latest = source->latest;
    if (trace_knows_duration(trace))
        samples->length = table_has_times(source->tables[0].table) ? source->latest : trace->duration;
    uint32_t *numbers = stack_groups_finish(gatherer.groups, samples);
    if (samples->keeps_samples)
        kept_samples_finish(&samples->kept, numbers, samples->group_count);
    free(numbers);
    return ok;
}

// Whether When's sums for each stack are fewer than the samples.
static bool stacks_repeat(const struct stack_samples *samples)
{
    double surplus = 0;
    for (size_t i = 0; i < samples->group_count; i++) {
        bool is_new_stack = i == 0 || samples->groups[i].stack != samples->groups[i - 1].stack;
        surplus += samples->groups[i].amount.count - (is_new_stack ? WHEN_BUCKETS : 0);
    }
    return surplus > 0;
}

static void destroy(void *object)
{
    struct stack_samples *samples = object;
    measure_free(&samples->measure);
    free(samples->groups);
    kept_samples_free(&samples->kept);
    shelf_free(&samples->stack_sums);
    free(samples);
}

struct stack_samples *stack_samples_read(const struct trace *trace, const struct stack_settings *settings,
                                         struct samples_request request, struct error *err)
{
    struct stack_source source = {0};
    bool ok = stack_source_open(&source, trace, settings, err);
    struct stack_samples *samples = xcalloc(1, sizeof *samples);
    samples->shared.destroy = destroy;
    samples->measure = source.measure;
    samples->range = request.range;
    samples->keeps_samples = request.keeps_samples;
    shelf_init(&samples->stack_sums);
    ok = ok && gather(samples, trace, &source, request.cancelled, err);
    stack_source_close(&source);
    samples->keeps_stack_sums = request.serves_many_views && stacks_repeat(samples);
    if (ok)
        return samples;
    destroy(samples);
    return NULL;
}

// For a block that lies within the range, so that no sample is cut or left out.
static void add_whole_block(const struct sample_block *block, bool is_time, const uint32_t *target_of_group,
                            struct amount *amounts)
{
    int64_t times[BLOCK_SAMPLES], weights[BLOCK_SAMPLES];
    uint32_t targets[BLOCK_SAMPLES];
    const size_t count = block->count;
    for (size_t i = 0; i < count; i++) {
        targets[i] = target_of_group[block->groups[i]];
        __builtin_prefetch(&amounts[targets[i] - (targets[i] != 0)]);
    }
    chunk_column_read(&block->times, COLUMN_TIME, times, count);
    chunk_column_read(&block->weights, COLUMN_REAL, weights, count);
    for (size_t i = 0; i < count; i++) {
        struct sample sample = {times[i], value_to_real(weights[i])};
        if (targets[i])
            amount_add(&amounts[targets[i] - 1],
                       (struct amount){sample.weight, 1, sample.time, sample_end(sample, is_time)});
    }
}

void stack_samples_add_up(const struct stack_samples *samples, struct time_range range,
                          const uint32_t *target_of_group, struct amount *amounts)
{
    const bool is_time = samples->measure.is_time;
    const struct kept_samples *kept = &samples->kept;
    const struct sample_block *block;
    struct unpacked_samples unpacked;
    for (size_t next = 0; (block = kept_samples_next(kept, range, &next, kept->blocks.count));) {
        if (!kept->is_held && time_range_holds(range, block->extent)) {
            add_whole_block(block, is_time, target_of_group, amounts);
            continue;
        }
        kept_samples_unpack(kept, block, range, &unpacked);
        for (size_t i = 0; i < unpacked.count; i++) {
            struct sample sample = unpacked.samples[i];
            uint32_t target = target_of_group[unpacked.groups[i]];
            if (target)
                amount_add(&amounts[target - 1], sample_amount(sample, sample_end(sample, is_time), range));
        }
    }
}
