// Chooses the functions of a file that a pattern names. One thread at a time.
#ifndef CULPRIT_RECORD_LINUX_PROBING_FUNCTIONS_H
#define CULPRIT_RECORD_LINUX_PROBING_FUNCTIONS_H

#include "base/buffer.h"
#include "symbols/function_table.h"
#include "symbols/linux/elf_symbols.h"

// Adds each one whose symbol or readable name matches the shell pattern. It is an error if none does.
// The names last as long as `symbols`.
bool functions_match(struct elf_symbols *symbols, const char *pattern, struct function_table *chosen,
                     struct error *err);

// Appends the name that `calls` gives a symbol.
void function_display_name(const char *symbol, struct buffer *out);

// Whether it is a piece that the compiler has moved away from a function, which jumps to it. A `.part` is
// called.
bool function_is_fragment(const char *symbol);

#endif
