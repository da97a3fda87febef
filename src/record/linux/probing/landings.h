// Where a file's jumps may land. They do not keep to one function: a cold part jumps back, and glibc's
// mempcpy jumps to memmove's second instruction. The file is untrusted, and borrowed. One thread at a time.
#ifndef CULPRIT_RECORD_LINUX_PROBING_LANDINGS_H
#define CULPRIT_RECORD_LINUX_PROBING_LANDINGS_H

#include "record/linux/probing/piece.h"
#include "symbols/linux/elf_symbols.h"

enum {
    SHORT_JUMP_SIZE = 2,
    SHORT_JUMP_REACH = SHORT_JUMP_SIZE - INT8_MIN, // from its first byte, either way
};

struct landings {
    struct elf_symbols *symbols;
    const struct elf_image *image;
    uint8_t *far_targets; // a bit for each byte of the file
};

typedef ARRAY(struct piece) piece_array;

struct landings landings_find(struct elf_symbols *symbols, const struct elf_image *image);
void landings_free(struct landings *landings);

// The functions from which a short jump could reach the range. Free them with pieces_free.
piece_array landings_neighbours(const struct landings *landings, uint64_t start, uint64_t end);
void pieces_free(piece_array *pieces);

// Whether a jump may land in a range, given its neighbours. It errs towards yes.
bool landings_within(const struct landings *landings, const piece_array *neighbours, uint64_t start,
                     uint64_t end);

#endif
