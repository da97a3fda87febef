// The code that one process generated, over time: addresses are reused as code is moved and replaced.
// It is filled from perf maps, jitdump files or a runtime's events, all of which are untrusted.
// A zeroed struct is empty, and it owns its names. One thread at a time.
#ifndef CULPRIT_SYMBOLS_JIT_CODE_H
#define CULPRIT_SYMBOLS_JIT_CODE_H

#include "base/cursor.h"
#include "trace/trace.h"

#define JIT_ALWAYS INT64_MIN // a time before every other
#define JIT_LATEST INT64_MAX

// Strings are ids in the `strings` of their jit_code.
struct jit_line {
    uint64_t start; // from the start of its function
    uint32_t file, line;
    bool has_only_file_end; // the start of the name was overwritten
};

struct jit_function {
    uint64_t start, size;
    int64_t since;
    uint32_t module, name, file, line;
    uint32_t first_line, line_count; // in `lines`
    bool is_replacement;             // .NET entered it in the middle of a loop, over the old frame
    bool is_from_dump;
    uint32_t older[2]; // private: what came before it in the one or two blocks that it touches
};

struct jit_code {
    ARRAY(struct jit_function) functions;
    ARRAY(struct jit_line) lines;
    struct string_pool strings;
    struct map newest; // private: a block of addresses -> the last function in it
};

// Tidies the runtime's own name for it, such as "JS:*parse /app/a.js:3:9". It hides older code there.
// Returns NULL if the size is absurd; otherwise the result lasts until the next is added.
struct jit_function *jit_code_add(struct jit_code *code, uint64_t start, uint64_t size, int64_t since,
                                  struct cursor name);
struct jit_function *jit_code_add_function(struct jit_code *code, struct jit_function function);

// What was at the address at that time or, if nothing was yet, what came there first. NULL if nothing.
const struct jit_function *jit_code_find(const struct jit_code *code, uint64_t address, int64_t time);

// The function's frame, with the line at `address`.
struct source_line jit_code_line(const struct jit_code *code, const struct jit_function *function,
                                 uint64_t address, struct trace *trace);

// Frees all but the newest `count` functions.
void jit_code_keep_newest(struct jit_code *code, size_t count);

void jit_code_free(struct jit_code *code);

#endif
