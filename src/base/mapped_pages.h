// Keeps a pass over a large mapped file from filling the process's memory. Any thread may call this.
#ifndef CULPRIT_BASE_MAPPED_PAGES_H
#define CULPRIT_BASE_MAPPED_PAGES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Lets go of the pages that hold these bytes; they come back if touched. The bytes must lie in a
// `struct mapped_file`: other memory would lose its content.
void mapped_pages_release(const uint8_t *bytes, size_t size);

// For a pass that is at `position`: true once in every few megabytes. `*last` starts at 0.
static inline bool mapped_pages_are_due(uint64_t *last, uint64_t position)
{
    const uint64_t bytes_per_release = 8 << 20;
    bool is_due = position - *last > bytes_per_release;
    if (is_due)
        *last = position;
    return is_due;
}

#endif
