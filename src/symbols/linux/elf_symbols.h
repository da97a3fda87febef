// Names the code of one ELF file: symbol tables, PLT stubs, DWARF inline frames and lines, from the file
// itself or from its separate debug file. Opening only maps the file; the rest is read on first need.
// One thread at a time may use an object; different objects are independent.
#ifndef CULPRIT_SYMBOLS_LINUX_ELF_SYMBOLS_H
#define CULPRIT_SYMBOLS_LINUX_ELF_SYMBOLS_H

#include "symbols/chain.h"
#include "symbols/elf_image.h"

struct call_frames;
struct elf_symbols;

// Everything is copied.
struct elf_origin {
    const char *path;     // as the process saw it; leads to debug files beside it. May be NULL.
    const char *root;     // the process's root, such as "/proc/12/root", searched before ours. May be NULL.
    const char *build_id; // hex; if neither NULL nor empty, a file with another id is refused
    const char *const *debug_folders; // more places to look for debug files; NULL-terminated, or NULL
    bool skips_debug_information;     // only the file's own symbol tables are read, which never takes long
    bool retries_misses;              // debuginfod is asked again for what it lacked
    bool avoids_disk;                 // no scratch file is written, whatever memory that takes
    int64_t patience_ns;              // with a silent debuginfod server; 0 leaves it to the client
};

// Keeps its own duplicate of `fd`, so the file may be deleted or its container gone by the first lookup.
struct elf_symbols *elf_symbols_open(int fd, const struct elf_origin *origin, struct error *err);

// For the vDSO. Copies the bytes.
struct elf_symbols *elf_symbols_open_memory(const uint8_t *data, size_t size, const struct elf_origin *origin,
                                            struct error *err);

// Finds the file at its path or, given a build id, in the debug folders or through debuginfod.
struct elf_symbols *elf_symbols_find(const struct elf_origin *origin, struct error *err);

// Accepts NULL.
void elf_symbols_close(struct elf_symbols *symbols);

// The file's bytes, for unwind_table_compile and elf_image_build_id. Valid until the close.
const struct elf_image *elf_symbols_image(const struct elf_symbols *symbols);

// NULL unless a lookup has found a separate debug file.
const struct elf_image *elf_symbols_debug_image(const struct elf_symbols *symbols);

// Likewise the file in which dwz put what that shares with others. Valid until a trim.
const struct elf_image *elf_symbols_shared_image(const struct elf_symbols *symbols);

// The .debug_frame of its separate debug file, or no entries. It may be called while another thread looks up.
void elf_symbols_read_debug_frames(const struct elf_symbols *symbols, struct call_frames *out);

// Where the names come from, for a module's symbol_status. Static text; ask after a lookup.
const char *elf_symbols_status(const struct elf_symbols *symbols);

// For a return address, pass the offset of the byte before it. False if nothing is known: `module!?`.
bool elf_symbols_lookup(struct elf_symbols *symbols, uint64_t file_offset, struct symbol_chain *out);
// The same, by the address that the file was linked at.
bool elf_symbols_lookup_address(struct elf_symbols *symbols, uint64_t address, struct symbol_chain *out);

// Where the function that holds a link address begins, and its size.
bool elf_symbols_function_extent(struct elf_symbols *symbols, uint64_t address, uint64_t *start,
                                 uint64_t *size);

// Lets go of the mapped pages of the file and its debug information; they come back when touched.
void elf_symbols_release_pages(const struct elf_symbols *symbols);

// Gives back the memory of indexes and debug information; a later lookup reads them again.
void elf_symbols_trim(struct elf_symbols *symbols);

// Visits each function symbol, under its demangled name, until `visit` returns false.
typedef bool elf_function_visitor(void *context, const char *name, uint64_t file_offset, uint64_t size);
void elf_symbols_each_function(struct elf_symbols *symbols, elf_function_visitor *visit, void *context);

#endif
