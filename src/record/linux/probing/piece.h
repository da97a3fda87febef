// Decodes a function, or a part of one that the compiler has moved away. The file is untrusted.
// One thread at a time.
#ifndef CULPRIT_RECORD_LINUX_PROBING_PIECE_H
#define CULPRIT_RECORD_LINUX_PROBING_PIECE_H

#include "base/array.h"
#include "symbols/elf_image.h"
#include "symbols/instruction_x86_64.h"

struct piece {
    uint64_t start, size;
    ARRAY(struct instruction) code; // the caller frees it
};

static inline bool piece_holds(const struct piece *piece, uint64_t address)
{
    return address - piece->start < piece->size;
}

// A breakpoint inside an instruction or in data would corrupt the program. So this fails, leaving no code,
// unless the piece decodes to its very end and each jump within it lands on an instruction.
bool piece_decode(const struct elf_image *image, uint64_t start, uint64_t size, struct piece *out);

#endif
