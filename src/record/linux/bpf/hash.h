// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The hash of the BPF programs, and of the code that they share with the recorder.
#ifndef CULPRIT_RECORD_LINUX_BPF_HASH_H
#define CULPRIT_RECORD_LINUX_BPF_HASH_H

#include <stdint.h>

#define HASH_SCATTER 0x9e3779b97f4a7c15UL

static inline __attribute__((always_inline)) uint64_t hash_mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * HASH_SCATTER;
    return hash ^ hash >> 29;
}

#endif
