#include "analysis/kept_samples.h"

enum {
    BANDS = 64,
    GROUPS_PER_CACHE_LINE = 16
};

struct open_block {
    uint32_t count;
    uint32_t numbers[BLOCK_SAMPLES];
    int64_t times[BLOCK_SAMPLES], weights[BLOCK_SAMPLES], freed[BLOCK_SAMPLES];
};

struct kept_samples kept_samples_begin(const struct measure *measure, size_t stack_count)
{
    struct kept_samples kept = {measure->is_time, measure->is_held,
                                .open_blocks = xcalloc(BANDS, sizeof *kept.open_blocks)};
    while (stack_count >> kept.band_shift >= BANDS)
        kept.band_shift++;
    return kept;
}

static void close_block(struct kept_samples *kept, uint32_t band)
{
    struct open_block *open = &kept->open_blocks[band];
    size_t count = open->count, size = count * sizeof *open->numbers;
    struct sample_block block = {open->count, band, {INT64_MAX, INT64_MIN}};
    for (size_t i = 0; i < count; i++) {
        struct sample sample = {open->times[i], value_to_real(open->weights[i])};
        block.extent.low = MIN(block.extent.low, sample.time);
        block.extent.high = MAX(block.extent.high, sample_end(sample, kept->is_time));
    }
    block.groups = memcpy(xmalloc(size), open->numbers, size);
    block.times = chunk_column_pack(open->times, count);
    block.weights = chunk_column_pack(open->weights, count);
    if (kept->is_held)
        block.freed = chunk_column_pack(open->freed, count);
    array_push(&kept->blocks, block);
    open->count = 0;
}

void kept_samples_add(struct kept_samples *kept, const struct source_row *rows, const uint32_t *numbers,
                      size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t band = rows[i].stack >> kept->band_shift;
        struct open_block *open = &kept->open_blocks[band];
        uint32_t at = open->count++;
        open->numbers[at] = numbers[i];
        open->times[at] = rows[i].sample.time;
        open->weights[at] = real_to_value(rows[i].sample.weight);
        if (kept->is_held)
            open->freed[at] = rows[i].freed;
        if (open->count == BLOCK_SAMPLES)
            close_block(kept, band);
    }
}

static int compare_bands(const void *left, const void *right)
{
    return COMPARE(((const struct sample_block *)left)->band, ((const struct sample_block *)right)->band);
}

void kept_samples_finish(struct kept_samples *kept, const uint32_t *number_of_group, size_t group_count)
{
    for (uint32_t band = 0; band < BANDS; band++)
        if (kept->open_blocks[band].count)
            close_block(kept, band);
    free(kept->open_blocks);
    kept->open_blocks = NULL;
    array_sort(&kept->blocks, compare_bands);
    uint32_t *group_of_number = xreallocarray(NULL, group_count, sizeof *group_of_number);
    for (uint32_t group = 0; group < group_count; group++)
        group_of_number[number_of_group[group]] = group;
    ARRAY_EACH (block, &kept->blocks)
        for (size_t i = 0, count = block->count; i < count; i++)
            block->groups[i] = group_of_number[block->groups[i]];
    free(group_of_number);
}

void kept_samples_free(struct kept_samples *kept)
{
    ARRAY_EACH (block, &kept->blocks) {
        free(block->groups);
        chunk_column_free(&block->times);
        chunk_column_free(&block->weights);
        chunk_column_free(&block->freed);
    }
    array_free(&kept->blocks);
}

const struct sample_block *kept_samples_next(const struct kept_samples *kept, struct time_range range,
                                             size_t *next, size_t end)
{
    while (*next < end) {
        const struct sample_block *block = &kept->blocks.items[(*next)++];
        if (block->extent.low > range.high || block->extent.high < range.low)
            continue;
        for (size_t i = 0; *next < end && i < block[1].count; i += GROUPS_PER_CACHE_LINE)
            __builtin_prefetch(&block[1].groups[i]);
        return block;
    }
    return NULL;
}

void kept_samples_unpack(const struct kept_samples *kept, const struct sample_block *block,
                         struct time_range range, struct unpacked_samples *out)
{
    int64_t times[BLOCK_SAMPLES], weights[BLOCK_SAMPLES], freed[BLOCK_SAMPLES];
    const bool is_time = kept->is_time, is_held = kept->is_held;
    chunk_column_read(&block->times, COLUMN_TIME, times, block->count);
    chunk_column_read(&block->weights, COLUMN_REAL, weights, block->count);
    if (is_held)
        chunk_column_read(&block->freed, COLUMN_TIME, freed, block->count);
    size_t count = 0;
    for (size_t i = 0, end = block->count; i < end; i++) {
        struct sample sample = out->samples[count] = (struct sample){times[i], value_to_real(weights[i])};
        out->groups[count] = block->groups[i];
        if (sample.time <= range.high && sample_end(sample, is_time) >= range.low &&
            (!is_held || freed[i] > range.high))
            count++;
    }
    out->count = count;
}
