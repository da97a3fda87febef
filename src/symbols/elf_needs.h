// The names by which ELF files are linked to one another. They point into the image, which is 64-bit and
// untrusted. No state is kept.
#ifndef CULPRIT_SYMBOLS_ELF_NEEDS_H
#define CULPRIT_SYMBOLS_ELF_NEEDS_H

#include "base/array.h"
#include "symbols/elf_image.h"

// NULL if it has none.
const char *elf_soname(const struct elf_image *image);

// Appends the libraries that the file itself names.
void elf_list_needs(const struct elf_image *image, text_array *names);

#endif
