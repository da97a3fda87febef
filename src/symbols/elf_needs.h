// Which libraries a program is linked against. The files are untrusted. No state is kept.
#ifndef CULPRIT_SYMBOLS_ELF_NEEDS_H
#define CULPRIT_SYMBOLS_ELF_NEEDS_H

#include "symbols/elf_image.h"

// Whether the program itself names the library, and not only through another. Both are 64-bit.
bool elf_needs(const struct elf_image *program, const struct elf_image *library);

#endif
