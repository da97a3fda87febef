// Finds the inlined calls and source lines at an address, through libdw. A compilation unit is indexed
// when an address first falls in it. One thread at a time.
#ifndef CULPRIT_SYMBOLS_LINUX_DWARF_INDEX_H
#define CULPRIT_SYMBOLS_LINUX_DWARF_INDEX_H

#include "symbols/chain.h"
#include "symbols/linux/elf_file.h"
#include "symbols/linux/elf_symbols.h"

struct dwarf_index;

bool dwarf_is_in(const struct elf_file *file);

// NULL if the file has no usable DWARF. `file` must outlive the index.
struct dwarf_index *dwarf_index_open(const struct elf_file *file, const struct elf_origin *origin);

// False if no unit covers the address. The outermost frame has no function if only lines are known.
// The strings last as long as the index.
bool dwarf_index_lookup(struct dwarf_index *index, uint64_t address, struct symbol_chain *out);

// NULL unless it uses a file that dwz made.
const struct elf_image *dwarf_index_shared_image(const struct dwarf_index *index);

// Whether many of the lookups have landed in code that says it was compiled without optimisation.
bool dwarf_index_seems_unoptimised(const struct dwarf_index *index);

// Accepts NULL.
void dwarf_index_close(struct dwarf_index *index);

// Lets go of the pages that were read; they come back when touched. Accepts NULL.
void dwarf_index_release_pages(const struct dwarf_index *index);

#endif
