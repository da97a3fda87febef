// Every sample, in the order of its table, in small packed blocks that carry time bounds. Work on a narrow
// range then reads only the samples near it.
#ifndef CULPRIT_ANALYSIS_KEPT_SAMPLES_H
#define CULPRIT_ANALYSIS_KEPT_SAMPLES_H

#include "analysis/stack_source.h"
#include "trace/chunk_column.h"

struct sample_block {
    size_t count;
    struct time_range extent; // from the first start to the last end
    uint32_t *groups;
    struct chunk_column times, weights, freed;
};

struct kept_samples {
    bool is_time, is_held;
    ARRAY(struct sample_block) blocks;
};

// Takes at most SOURCE_BATCH_ROWS rows, and the group of each.
void kept_samples_add(struct kept_samples *kept, const struct source_row *rows, const uint32_t *groups,
                      size_t count);
void kept_samples_renumber(struct kept_samples *kept, const uint32_t *new_groups);
void kept_samples_free(struct kept_samples *kept);

// A pass over the samples that count in a range, a block at a time, leaving out groups whose target is 0.
struct sample_pass {
    const struct kept_samples *kept;
    struct time_range range;
    const uint32_t *target_of_group;

    size_t next_block, count;
    struct time_range extent; // of the block
    uint32_t targets[SOURCE_BATCH_ROWS], places[SOURCE_BATCH_ROWS];
    double weights[SOURCE_BATCH_ROWS];
    int64_t times[SOURCE_BATCH_ROWS]; // only after sample_pass_read_times
};

bool sample_pass_next(struct sample_pass *pass);
void sample_pass_read_times(struct sample_pass *pass);

#endif
