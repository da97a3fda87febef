// Compiles the call-frame information of an ELF file to sorted rows, keyed by file offset.
// The input is untrusted. A table owns its rows, keeps no pointer to the input, and never changes:
// any number of threads may read it.
#ifndef CULPRIT_UNWIND_TABLE_H
#define CULPRIT_UNWIND_TABLE_H

#include <stddef.h>

#include "unwind/rule_x86_64.h"

struct call_frames;
struct elf_image;
struct error;

struct unwind_table {
    struct unwind_row *rows;
    size_t count;
};

// `image` is a whole file, or the vDSO. Uses .eh_frame, and Go's table or .debug_frame for code that it
// leaves out. Entry points, the dynamic loader's too, get UNWIND_OUTERMOST. A damaged entry is skipped, and a
// file with no rules gives an empty table. Fails only for code that is not x86-64.
bool unwind_table_compile(const struct elf_image *image, struct unwind_table *out, struct error *err);

// Takes rules from `frames`, which describe `image`, wherever its table has none. Not while others read it.
void unwind_table_fill_gaps(struct unwind_table *table, const struct elf_image *image,
                            const struct call_frames *frames);

// The same from the instructions, for code that nothing describes. It is the last resort, so call it last.
void unwind_table_infer(struct unwind_table *table, const struct elf_image *image);

// UNWIND_NONE where the table has no rule.
uint32_t unwind_table_find(const struct unwind_table *table, uint64_t file_offset);

// Accepts a zeroed struct.
void unwind_table_free(struct unwind_table *table);

#endif
