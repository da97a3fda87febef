// How to add to what is recorded. A source is a profile, an option such as --event, or support for a
// runtime. It lives in its own files and joins by defining `const struct source_type NAME_source`.
// Its kernel side, if it has one, is bpf/NAME.bpf.c: see bpf/source.h.
//
// Every hook may be NULL. All of them, and all the functions here, run on the recorder's one thread,
// which also empties the kernel's buffers, so none may block for long.
#ifndef CULPRIT_RECORD_LINUX_SOURCE_H
#define CULPRIT_RECORD_LINUX_SOURCE_H

#include "base/registry.h"
#include "record/linux/bpf/events.h"
#include "record/linux/launch.h"
#include "record/linux/perf_rings.h"
#include "record/linux/tasks.h"
#include "record/options.h"
#include "trace/copy.h"
#include "trace/schemas.h"

struct bpf_object_open_opts;
struct bpf_object_skeleton;
struct recorder;

struct source {
    const struct source_type *type;
    struct recorder *recorder;
    const struct record_options *options;
    const void *settings; // filled from the type's options
    void *state;          // the source's own; `state_size` zeroed bytes
    struct trace *trace;  // the current segment. Its ids and tables last until `segment_changed`.
    uint8_t number;
};

// The user frames of one stack, innermost first, as bpf/events.h encodes them. To add an interpreted
// function, put in FRAME_TEXT | its location_id.
struct user_frames {
    u64_array frames;
    u32_array stack_pointers; // the low half of each native frame's
};

struct jit_answer {
    location_id location; // 0 if the code is not known, or not yet
    bool is_provisional;  // a better one, with lines, may come
};

struct source_type {
    // For `--profile` and `culprit profiles`. Sources may share a profile; one of them describes it.
    const char *profile;
    const char *description;
    const char *cost;
    const char *includes; // other profiles that this one turns on: "cpu,waits"

    const struct option *options;
    size_t settings_size;
    size_t state_size;
    // Turns the source on though no profile names it: for its options, or always.
    bool (*is_wanted)(const void *settings);

    bool needs_bpf; // and so root; the recorder refuses it otherwise, and says why
    // Whether it can run on this machine. Quick, and changes nothing.
    bool (*probe)(bool has_bpf, struct error *err);

    // Before the command is forked: load BPF, set the command's environment, ask for perf events.
    bool (*prepare)(struct source *source, struct error *err);
    // At time 0: attach. The target's present tasks are known, and unless --delay was given, a command has
    // not yet called exec.
    bool (*start)(struct source *source, struct error *err);

    // An event that this source's BPF program sent.
    void (*handle)(struct source *source, const struct event_header *event);
    // A record of an event that it asked for with source_watch.
    void (*handle_perf)(struct source *source, const struct perf_record *record);
    // After each emptying of the buffers: 40 times a second, and when source_wake_on says so.
    void (*poll)(struct source *source);
    // Before each write to the file, at least twice a second. `now` is a time in the trace.
    void (*tick)(struct source *source, int64_t now);
    // source->trace is now copier->to. Look up tables again, and copy or forget every id that is held.
    // Open rows, and the ids in recorded_process and recorded_thread, have been carried over.
    void (*segment_changed)(struct source *source, struct copier *copier);

    // Detach. Events that are still in the buffers follow, then `finish`, to add the last rows.
    void (*stop)(struct source *source);
    void (*finish)(struct source *source, int64_t end);
    // Runs whatever else did or did not. The recorder frees `state` itself.
    void (*destroy)(struct source *source);

    // These follow the target from the end of `prepare`, for tasks that were already running too.
    void (*task_changed)(struct source *source, const struct task_change *change);
    // Names JIT code, at an address outside every ELF file. Asked for each such frame; without a final
    // answer, asked again at each tick, until the process is forgotten or the segment ends.
    struct jit_answer (*locate)(struct source *source, struct recorded_process *process, uint64_t address,
                                int64_t time);
    // Places the words that bpf/interpreter.h took among the native frames. False if they are another's.
    bool (*splice)(struct source *source, struct recorded_process *process, const uint64_t *words,
                   size_t count, struct user_frames *stack);
    // Does the same for a blocked thread, whose words it takes itself.
    void (*splice_blocked)(struct source *source, struct recorded_process *process, uint64_t thread_pointer,
                           struct user_frames *stack);
};
REGISTRY(source_type, source_types);

// Whether a source can run here, and if not why, without starting anything.
bool source_type_can_run(const struct source_type *type, struct error *err);

// Setting up

bool source_has_bpf(const struct source *source);
bool source_has_profile(const struct source *source, const char *profile);
// NULL unless a command is being recorded. Its environment may be changed during `prepare`.
struct launch *source_launch(const struct source *source);

// Open a skeleton with NAME_bpf__open_opts(source_bpf_options(source)).
const struct bpf_object_open_opts *source_bpf_options(const struct source *source);
// Loads an opened skeleton, giving it the shared maps: source_load_bpf(source, skeleton->skeleton, err).
bool source_load_bpf(struct source *source, struct bpf_object_skeleton *skeleton, struct error *err);
// Attaches each of its programs whose section names a place.
bool source_attach_bpf(struct source *source, struct bpf_object_skeleton *skeleton, struct error *err);

// During `prepare`: asks for a perf event on all the target's tasks, for `handle_perf`. It needs no
// privileges if it sets exclude_kernel. For stacks, first pass `attr` to source_watch_stacks.
void source_watch(struct source *source, const struct perf_event_attr *attr);
void source_watch_stacks(const struct source *source, struct perf_event_attr *attr);
// The sum of what this source's perf events have counted so far.
uint64_t source_watched_count(const struct source *source);

// Runs `poll` as soon as more can be read from `fd`. Closing the descriptor undoes it.
void source_wake_on(struct source *source, int fd);

// Has bpf/interpreter.h run for a process, with `state`; NULL stops that.
void source_set_interpreter(struct source *source, uint32_t pid, const struct interpreter_state *state);

// Making rows

// From CLOCK_MONOTONIC to the trace's time. It is negative during --delay.
int64_t source_time(const struct source *source, uint64_t monotonic_ns);

// The CLOCK_MONOTONIC time up to which the kernel's buffers have been emptied.
uint64_t source_drained_until(const struct source *source);
// During `poll`: whether to leave the record of this CLOCK_MONOTONIC time, and the rest, for the next one.
// `taken` is the buffer's own count, which starts each poll at 0.
bool source_should_pause(const struct source *source, uint32_t *taken, uint64_t time);

// The target's processes and threads.
struct tasks *source_tasks(const struct source *source);
// The thread that has these ids now, added if it is new, as a waker outside the target may be. 0 for tid 0.
thread_id source_thread(struct source *source, uint32_t pid, uint32_t tid);

// The event's stack; 0 if it has none. Call it during `handle`, and at most once.
stack_id source_stack(struct source *source, const struct event_header *event);
// Only its kernel frames, as if they were `task`'s. The event's own process is not looked at.
stack_id source_kernel_stack(struct source *source, const struct event_header *event,
                             struct task_moment task);
// Sets EVENT_TIME, EVENT_THREAD and EVENT_STACK from the event.
void source_begin_row(struct source *source, const struct event_header *event, int64_t *row);
// The stack of a sample whose event was set up by source_watch_stacks.
stack_id source_perf_stack(struct source *source, const struct perf_record *sample);

// A user stack that was taken some other way. During `poll`, forks and mappings are known up to
// source_drained_until; a later stack is best kept for the next one.
struct stack_origin {
    uint32_t pid;
    uint64_t monotonic_ns;
};

// Innermost first, each caller's address one less than the return address. `end` says if it is whole.
stack_id source_stack_of_addresses(struct source *source, struct stack_origin origin,
                                   const uint64_t *addresses, size_t count, enum unwind_end end);
// Unwinds a copy of the stack's memory that begins at the registers' stack pointer. The thread must be
// blocked, as an interpreter's frames are read from its process.
stack_id source_stack_of_memory(struct source *source, struct stack_origin origin,
                                const struct unwind_registers *registers, uint64_t thread_pointer,
                                const uint8_t *memory, size_t size);

// Counts loss: `cause` completes "12 events were lost: ...". What event_send drops is counted already.
void source_count_lost(struct source *source, const char *cause, uint64_t count);
// Shown beside every result, from every segment.
void source_warn(struct source *source, const char *format, ...) PRINTF_LIKE(2);
// The same, where the recording lacks something that was asked for: the file is kept, and culprit fails.
#define source_miss(source, ...) (source_warn(source, __VA_ARGS__), source_fail_at_end(source))
void source_fail_at_end(struct source *source);

#endif
