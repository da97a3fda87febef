// Opens a file's DWARF with libdw. Left alone, that would unpack every compressed section into memory, which
// for a large program is hundreds of MB. The ELF file must outlive the result. One thread at a time.
#ifndef CULPRIT_SYMBOLS_LINUX_DWARF_SECTIONS_H
#define CULPRIT_SYMBOLS_LINUX_DWARF_SECTIONS_H

#include <elfutils/libdw.h>

#include "base/array.h"
#include "base/buffer.h"
#include "base/mapped_file.h"
#include "symbols/linux/elf_file.h"

struct dwarf_sections {
    Dwarf *dwarf; // NULL unless it is open
    Elf *elf;
    bool avoids_disk;
    ARRAY(struct buffer) in_memory; // unpacked sections, as are the next
    ARRAY(struct mapped_file) on_disk;
};

// It must be closed on failure too.
bool dwarf_sections_open(const struct elf_file *source, bool avoids_disk, struct dwarf_sections *out);
// Accepts a zeroed struct.
void dwarf_sections_close(struct dwarf_sections *sections);

// Empty if it could not be unpacked.
struct cursor dwarf_sections_bytes(const struct dwarf_sections *sections, size_t number);

// Lets go of the pages that were read; they come back when touched.
void dwarf_sections_release_pages(const struct dwarf_sections *sections);

#endif
