// Finds the bytes that only align the code after them, and never run. The file is untrusted.
// One thread at a time.
#ifndef CULPRIT_RECORD_LINUX_PROBING_PADDING_H
#define CULPRIT_RECORD_LINUX_PROBING_PADDING_H

#include "base/array.h"
#include "symbols/linux/elf_symbols.h"

struct padding {
    uint64_t start, end; // the end is a multiple of PADDING_ALIGNMENT
};
typedef ARRAY(struct padding) padding_array;

// Appends each run that begins in the range.
void padding_find(struct elf_symbols *symbols, const struct elf_image *code, uint64_t start, uint64_t end,
                  padding_array *out);

#endif
