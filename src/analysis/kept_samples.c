#include "analysis/kept_samples.h"

void kept_samples_add(struct kept_samples *kept, const struct source_row *rows, const uint32_t *groups,
                      size_t count)
{
    if (!count)
        return;
    int64_t times[SOURCE_BATCH_ROWS], weights[SOURCE_BATCH_ROWS], freed[SOURCE_BATCH_ROWS];
    struct time_range extent = {INT64_MAX, INT64_MIN};
    for (size_t i = 0; i < count; i++) {
        times[i] = rows[i].sample.time;
        weights[i] = real_to_value(rows[i].sample.weight);
        freed[i] = rows[i].freed;
        extent.low = MIN(extent.low, times[i]);
        extent.high = MAX(extent.high, sample_end(rows[i].sample, kept->is_time));
    }
    size_t size = count * sizeof *groups;
    array_push(&kept->blocks,
               (struct sample_block){count, extent, memcpy(xmalloc(size), groups, size),
                                     chunk_column_pack(times, count), chunk_column_pack(weights, count),
                                     chunk_column_pack(freed, kept->is_held ? count : 1)});
}

void kept_samples_renumber(struct kept_samples *kept, const uint32_t *new_groups)
{
    ARRAY_EACH (block, &kept->blocks)
        for (size_t i = 0; i < block->count; i++)
            block->groups[i] = new_groups[block->groups[i]];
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

static void pick_targeted(struct sample_pass *pass, const struct sample_block *block)
{
    // Two loops, so that no look-up waits for the one before.
    for (size_t i = 0; i < block->count; i++)
        pass->targets[i] = pass->target_of_group[block->groups[i]];
    size_t count = 0;
    for (uint32_t i = 0; i < block->count; i++) {
        uint32_t target = pass->targets[count] = pass->targets[i];
        pass->places[count] = i;
        count += target != 0;
    }
    pass->count = count;
}

static void drop_uncounted(struct sample_pass *pass, const struct sample_block *block)
{
    size_t count = 0;
    for (size_t i = 0; i < pass->count; i++) {
        uint32_t place = pass->places[i];
        struct sample sample = {chunk_column_get(&block->times, place),
                                value_to_real(chunk_column_get(&block->weights, place))};
        pass->targets[count] = pass->targets[i];
        pass->places[count] = place;
        count += sample.time <= pass->range.high &&
                 sample_end(sample, pass->kept->is_time) >= pass->range.low &&
                 chunk_column_get(&block->freed, place) > pass->range.high;
    }
    pass->count = count;
}

bool sample_pass_next(struct sample_pass *pass)
{
    while (pass->next_block < pass->kept->blocks.count) {
        const struct sample_block *block = &pass->kept->blocks.items[pass->next_block++];
        if (block->extent.low > pass->range.high || block->extent.high < pass->range.low)
            continue;
        pick_targeted(pass, block);
        if (pass->kept->is_held || !time_range_holds(pass->range, block->extent))
            drop_uncounted(pass, block);
        if (!pass->count)
            continue;
        int64_t weights[SOURCE_BATCH_ROWS];
        chunk_column_read(&block->weights, COLUMN_REAL, weights, block->count);
        for (size_t i = 0; i < pass->count; i++)
            pass->weights[i] = value_to_real(weights[pass->places[i]]);
        pass->extent = block->extent;
        return true;
    }
    return false;
}

void sample_pass_read_times(struct sample_pass *pass)
{
    const struct sample_block *block = &pass->kept->blocks.items[pass->next_block - 1];
    chunk_column_read(&block->times, COLUMN_TIME, pass->times, block->count);
    for (size_t i = 0; pass->count < block->count && i < pass->count; i++)
        pass->times[i] = pass->times[pass->places[i]];
}
