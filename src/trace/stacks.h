// Stacks as a prefix tree of code locations, and the names of those locations.
//
//     stack node -> location (module and offset, or text) -> lines (inline chain) -> frame (module!function)
//
// A stack holds code only. Its process and thread are in the row that refers to it.
#ifndef CULPRIT_TRACE_STACKS_H
#define CULPRIT_TRACE_STACKS_H

#include "base/array.h"
#include "base/buffer.h"
#include "base/id_index.h"
#include "base/map.h"
#include "trace/ids.h"

#define BROKEN_FRAME "BROKEN"
#define UNKNOWN_NAME "?"

// Stored in files: add only at the end.
enum module_kind {
    MODULE_TEXT,  // known only by the names of its frames
    MODULE_ELF,   // offsets are into the file
    MODULE_LINUX, // the kernel or one of its modules
    MODULE_PE,    // offsets are RVAs
    MODULE_JIT,   // generated or interpreted code
    MODULE_KINDS,
};

// The first six fields are its identity.
struct module {
    enum module_kind kind;
    string_id name; // "libc.so.6", "vmlinux", "ntdll"
    string_id path;
    string_id build_id; // ELF: lower-case hex. PE: the PDB's key, GUID and age in upper-case hex
    // PE: the PDB's path as recorded. Linux: the symbol at offset 0, if known. ELF with no build id: any text
    // that tells the builds at one path apart.
    string_id debug_name;
    bool is_kernel;
    string_id symbol_status; // where its names came from, or why it has none
    uint32_t unnamed_line;   // private: the line that its unnamed locations share
};

struct frame {
    module_id module; // 0 for text with no "!"
    string_id function;
    string_id full_name; // "folder/module!function", which patterns see
    uint32_t folders;    // how many of those its name shows; see scripts.h
};

struct source_line {
    frame_id frame;
    string_id file;
    uint32_t line; // 0 if it is not known
};

struct location {
    uint64_t offset;  // for a caller, one less than the return address, so that it lies in the call
    uint64_t address; // as the module's own symbols count; the offset until it is named
    module_id module;
    uint32_t first_line;
    uint16_t line_count; // at least 1; an unnamed location has "module!?"
    bool is_named;
    bool is_text; // it has no offset
};

struct stack_node {
    stack_id parent; // always below the node's own id; 0 at the outermost frame
    location_id location;
};

struct stack_store {
    ARRAY(struct module) modules;
    ARRAY(struct frame) frames;
    ARRAY(struct source_line) lines;
    ARRAY(struct location) locations;
    ARRAY(struct stack_node) nodes;
    u32_array naming_order; // locations as they were named, for the writer
    struct id_index module_index, location_index, node_index;
    struct map frame_index;
};

// All of these intern: the same arguments give the same id.
module_id trace_add_module(struct trace *trace, struct module module);
frame_id trace_add_frame(struct trace *trace, module_id module, string_id function);
location_id trace_code_location(struct trace *trace, module_id module, uint64_t offset);
// For code that comes with a name and no lasting address.
location_id trace_line_location(struct trace *trace, struct source_line line);
// From a full name, which is split at its first "!" unless that is part of the function's name.
frame_id trace_text_frame(struct trace *trace, const char *text, size_t size);
location_id trace_text_location(struct trace *trace, const char *text, size_t size);
// "?!?": code in no known module.
location_id trace_unknown_location(struct trace *trace);
// The stack of `caller` with one more, inner, frame.
stack_id trace_push_stack(struct trace *trace, stack_id caller, location_id location);
// The same for several, given innermost first.
stack_id trace_push_frames(struct trace *trace, stack_id caller, const location_id *locations, size_t count);
// What a stack that lost its outer frames hangs from.
stack_id trace_broken_stack(struct trace *trace);

enum {
    MAX_INLINE_DEPTH = 256
};

// Gives a code location its inline chain, innermost first. The last naming wins.
void trace_name_location(struct trace *trace, location_id location, uint64_t address,
                         const struct source_line *lines, size_t count);

// The innermost line of a stack, inlined functions included.
const struct source_line *trace_leaf_line(const struct trace *trace, stack_id stack);
// "module!function", with no folder unless that tells it from a function of another script.
const char *trace_frame_name(const struct trace *trace, frame_id frame);
// The same, never with a folder.
const char *trace_frame_bare_name(const struct trace *trace, frame_id frame);
// Appends the stack's frames, inlined ones included, outermost first.
void trace_stack_frames(const struct trace *trace, stack_id stack, u32_array *out);
// Quicker over many stacks. `only_frames` has an entry for each location, and starts zeroed.
void trace_stack_frames_cached(const struct trace *trace, stack_id stack, frame_id *only_frames,
                               u32_array *out);
// Brings stacks into the cache by walking them side by side, so that their misses overlap. Zeroes `stacks`.
void trace_prefetch_stacks(const struct trace *trace, stack_id *stacks, size_t count);
// Appends their names, joined by ";".
void trace_stack_text(const struct trace *trace, stack_id stack, struct buffer *out);

void stack_store_init(struct stack_store *store);
void stack_store_free(struct stack_store *store);

#endif
