// Expands gzip with zlib: libarchive ignores its checksum, and drops the last 64 KB before a fault, which is
// all of a small file. It keeps no state.
#ifndef CULPRIT_FORMATS_GUNZIP_H
#define CULPRIT_FORMATS_GUNZIP_H

#include "base/cursor.h"
#include "formats/expansion.h"

bool gunzip_detect(struct cursor packed);

// Appends all that precedes any fault, which `*damage` then describes, for free(). Fails only as
// expansion_append does.
bool gunzip(struct cursor packed, struct expansion *out, char **damage, uint64_t *allowance,
            struct error *err);

#endif
