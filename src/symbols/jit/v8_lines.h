// What is peculiar to the line tables in V8's jitdump files. No state is kept.
#ifndef CULPRIT_SYMBOLS_JIT_V8_LINES_H
#define CULPRIT_SYMBOLS_JIT_V8_LINES_H

#include "symbols/jit/code.h"

// Node 20 writes a file's name after freeing it, so the first bytes are the allocator's, with NULs among
// them. Moves past such a name, and returns what is left of it. NULL if the name is sound.
const char *v8_take_spoilt_name(struct cursor *in, uint64_t code_address, bool is_last, bool follows_spoilt);

// Gives a line its true address, and its file's path as the function's name has it.
void v8_mend_line(struct jit_code *code, const struct jit_function *function, struct jit_line *line);

#endif
