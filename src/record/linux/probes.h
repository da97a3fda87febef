// The BPF side of a recording: the core programs, the maps that sources share, and the ring of events.
// Nothing is pinned, so it all goes when the process does. One thread at a time.
#ifndef CULPRIT_RECORD_LINUX_PROBES_H
#define CULPRIT_RECORD_LINUX_PROBES_H

#include <stddef.h>

#include "base/error.h"
#include "record/linux/bpf/events.h"

struct bpf_object_open_opts;
struct bpf_object_skeleton;
struct probes;

// The event lasts for the call.
// Returns whether to go on with the next event.
typedef bool event_handler(void *context, const struct event_header *event);

// Whether this user and kernel can run the programs. The message completes "... needs".
bool probes_are_possible(struct error *err);

// `ring_size` is a power of two. No task is a target at first.
struct probes *probes_open(size_t ring_size, event_handler *handle, void *context, struct error *err);
// Accepts NULL.
void probes_close(struct probes *probes);

// Shared with the running programs.
struct settings *probes_settings(struct probes *probes);
void probes_add_target(struct probes *probes, uint32_t pid);
// Starts following the lives of tasks.
bool probes_attach(struct probes *probes, struct error *err);

// An object that is opened with these loads sooner.
const struct bpf_object_open_opts *probes_open_options(const struct probes *probes);
bool probes_load(struct probes *probes, struct bpf_object_skeleton *skeleton, uint32_t source_number,
                 struct error *err);

// Becomes readable when the programs ask for the ring to be emptied. It is only edge-triggered.
int probes_wake_fd(const struct probes *probes);
// Handles the events that are in the ring and returns true, or stops when other work has waited long enough.
bool probes_drain(struct probes *probes);

// The key by which BPF will know the file when another process maps it.
bool probes_identify_file(struct probes *probes, int fd, struct file_key *out);
bool probes_name_kernel_address(struct probes *probes, uint64_t address, struct kernel_name *out);
// With NULL, each of these three removes the entry, as does a `chunk_fd` of -1.
bool probes_set_file(struct probes *probes, const struct file_key *key, const struct file_rules *rules);
void probes_set_interpreter(struct probes *probes, uint32_t pid, const struct interpreter_state *state);
bool probes_set_chunk(struct probes *probes, uint32_t index, int chunk_fd);

#endif
