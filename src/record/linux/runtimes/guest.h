// A recorded process that runs a managed runtime or generates code, and the ways to reach into it: its
// memory, and its files as it sees them. All that is read from it is untrusted. Recorder's thread only.
#ifndef CULPRIT_RECORD_LINUX_RUNTIMES_GUEST_H
#define CULPRIT_RECORD_LINUX_RUNTIMES_GUEST_H

#include <sys/types.h>

#include "record/linux/source.h"

struct guest {
    struct recorded_process *process;
    uint32_t inner_pid; // in its own namespace, as its files are named
    uid_t uid;
    uint64_t start_ticks;  // since boot; 0 if it was gone when first seen
    int64_t start_unix_ns; // or a time before that
    int root;              // its root folder, which stays reachable after it has ended
    char root_path[sizeof "/proc/self/fd/2147483647"];
    bool has_interpreter;

    // Each is NULL until the process is seen to need it.
    struct python_state *python;
    struct jit_files *jit;
    struct node *node;
    struct jvm *jvm;
    struct dotnet *dotnet;
};

void guest_open(struct guest *guest, const struct source *source, struct recorded_process *process);
void guest_close(struct guest *guest, struct source *source);

// A thread's id as the process itself sees it.
uint32_t guest_inner_tid(const struct guest *guest, uint32_t tid);

// Has BPF read the process's own frames, by one of the states of bpf/interpreter_layouts.h.
void guest_set_interpreter(struct source *source, struct guest *guest, const void *state, size_t size);

// False once it has ended, or if we may not trace it.
bool guest_read(const struct guest *guest, uint64_t address, void *out, size_t size);
// An unsigned number of 1 to 8 bytes; 0 if it cannot be read.
uint64_t guest_read_number(const struct guest *guest, uint64_t address, size_t size);

// Opens a regular file that the process can have written: one of its user's, changed since it began.
// -1 if there is none.
int guest_open_own_file(const struct guest *guest, const char *path);
// Removes such a file.
void guest_remove_own_file(const struct guest *guest, int folder, const char *name);

// Its value when the process began, for free(); NULL if it is not set or cannot be read.
char *guest_getenv(const struct guest *guest, const char *name);

// A time in the trace, on CLOCK_MONOTONIC.
int64_t monotonic_moment(const struct source *source, int64_t time);

// Puts words before those that a variable of the command has, so that the user's own settings win.
void launch_add_words(struct launch *launch, const char *name, const char *words);

// What to add to an address in a mapped ELF file to get its place in the process.
bool mapping_bias(const struct mapping *mapping, uint64_t *out);

// Whether it has exited, or is a command that --kill is about to end.
bool guest_is_ending(const struct guest *guest, const struct source *source);

#endif
