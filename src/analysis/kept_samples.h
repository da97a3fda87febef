// Every sample, in small packed blocks. A block holds samples that are near each other in time and whose
// stacks have nearby ids. Work on a narrow range then reads few blocks, and what it looks up by group stays
// in the cache.
#ifndef CULPRIT_ANALYSIS_KEPT_SAMPLES_H
#define CULPRIT_ANALYSIS_KEPT_SAMPLES_H

#include "analysis/stack_source.h"
#include "trace/chunk_column.h"

enum {
    BLOCK_SAMPLES = 512
};

struct sample_block {
    uint32_t count, band;
    struct time_range extent; // from the first start to the last end
    uint32_t *groups;
    struct chunk_column times, weights, freed;
};

struct kept_samples {
    bool is_time, is_held;
    ARRAY(struct sample_block) blocks;

    // Until it is finished. A band is a run of stack ids.
    unsigned band_shift;
    struct open_block *open_blocks; // by band
};

struct kept_samples kept_samples_begin(const struct measure *measure, size_t stack_count);
// Takes rows, and a number for the group of each.
void kept_samples_add(struct kept_samples *kept, const struct source_row *rows, const uint32_t *numbers,
                      size_t count);
void kept_samples_finish(struct kept_samples *kept, const uint32_t *number_of_group, size_t group_count);
// Accepts a zeroed struct.
void kept_samples_free(struct kept_samples *kept);

// The next block from `*next` up to `end` that touches the range, or NULL.
const struct sample_block *kept_samples_next(const struct kept_samples *kept, struct time_range range,
                                             size_t *next, size_t end);

// The samples of one block that count in a range.
struct unpacked_samples {
    size_t count;
    uint32_t groups[BLOCK_SAMPLES];
    struct sample samples[BLOCK_SAMPLES];
};

void kept_samples_unpack(const struct kept_samples *kept, const struct sample_block *block,
                         struct time_range range, struct unpacked_samples *out);

#endif
