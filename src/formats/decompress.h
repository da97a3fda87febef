// Expands gzip, zstd and xz with their own libraries: libarchive ignores gzip's checksum, and drops the last
// 64 KB or more before a fault, which is all of a small file. It keeps no state.
#ifndef CULPRIT_FORMATS_DECOMPRESS_H
#define CULPRIT_FORMATS_DECOMPRESS_H

#include "base/cursor.h"
#include "formats/expansion.h"

bool decompress_detect(struct cursor packed);

// For what decompress_detect accepts. Appends all that precedes any fault, which `*damage` then describes,
// for free(). Fails only as expansion_append does.
bool decompress(struct cursor packed, struct expansion *out, char **damage, uint64_t *allowance,
                struct error *err);

#endif
