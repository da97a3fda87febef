// One column of one chunk: packed in memory at the narrowest width that holds it, or still in a file.
#ifndef CULPRIT_TRACE_CHUNK_COLUMN_H
#define CULPRIT_TRACE_CHUNK_COLUMN_H

#include <stdio.h>

#include "base/cursor.h"
#include "trace/id_map.h"

struct chunk_column {
    // In memory: value = base + code, except that code 0 is NO_VALUE if `has_missing`.
    void *codes;
    uint64_t base;
    uint8_t width; // 0, 1, 2, 4 or 8 bytes
    bool has_missing;

    // The codes are in a scratch file instead, if this is set. It is borrowed.
    FILE *scratch;
    uint64_t scratch_offset;

    // In a file, if `ids` is set. Both are borrowed.
    const struct segment_ids *ids;
    const uint8_t *stored;
    size_t stored_size;
};

struct chunk_column chunk_column_pack(const int64_t *values, size_t count);
struct chunk_column chunk_column_of_missing(enum column_type type);
void chunk_column_read(const struct chunk_column *column, enum column_type type, int64_t *values,
                       size_t count);
// Brings it into memory, at its narrowest.
void chunk_column_repack(struct chunk_column *column, enum column_type type, size_t count);

static inline bool chunk_column_is_in_memory(const struct chunk_column *column)
{
    return !column->ids && !column->scratch;
}

// These need a column in memory.
void chunk_column_gather(const struct chunk_column *column, const uint32_t *rows, size_t count,
                         int64_t *values);
int64_t chunk_column_get(const struct chunk_column *column, size_t row);
void chunk_column_set(struct chunk_column *column, size_t count, size_t row, int64_t value);

void chunk_column_free(struct chunk_column *column);

#endif
