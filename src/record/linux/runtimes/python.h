// CPython 3.11 to 3.13: tells BPF where the interpreter's frames are, and places what comes back among the
// native frames. Recorder's thread only.
#ifndef CULPRIT_RECORD_LINUX_RUNTIMES_PYTHON_H
#define CULPRIT_RECORD_LINUX_RUNTIMES_PYTHON_H

#include "record/linux/bpf/interpreter_layouts.h"
#include "record/linux/runtimes/guest.h"

// The code objects that BPF has described. A zeroed struct is empty.
struct python_codes {
    struct map current, previous; // by key; `previous` serves events that were on their way
    struct map locations;         // by word, in this segment
    struct map thread_states;     // by thread pointer; only hints, for blocked threads
    u64_array spliced;
};

// `mapping` is of the file that holds the interpreter. Warns if its frames cannot be read.
void python_found(struct source *source, struct guest *guest, const struct mapping *mapping);
void python_inherit(struct source *source, struct guest *child, const struct guest *parent);
// Has BPF describe the process's code again, under new keys.
void python_renew(struct source *source, struct guest *guest);

void python_codes_add(struct python_codes *codes, const struct event_header *event);
// The words that BPF would take if the thread ran, for array_free.
u64_array python_read_blocked(struct python_codes *codes, const struct guest *guest, uint64_t thread_pointer);
void python_splice(struct python_codes *codes, struct source *source, const uint64_t *words, size_t count,
                   struct user_frames *stack);
// For a new segment. Renew each process too, so that memory follows the code that is still in use.
void python_codes_age(struct python_codes *codes);
void python_codes_free(struct python_codes *codes);

#endif
