// Turns the frames that the kernel sends into the trace's stacks, finishing the walk where it must, and
// has each new location named. Part of struct recorder; the entry points are in source.h.
#ifndef CULPRIT_RECORD_LINUX_STACKS_H
#define CULPRIT_RECORD_LINUX_STACKS_H

#include "record/linux/source.h"

enum {
    RECENT_STACKS = 4096,
    LAST_STACKS = 64,
};

// A stack on its way into the trace.
struct raw_stack {
    struct recorded_process *process;
    uint32_t tid;
    int64_t time;
    u64_array kernel; // innermost first
    struct user_frames user;
    enum unwind_end end;
};

// A thread's next stack mostly shares the outer frames of its last.
struct last_stack {
    u64_array frames; // outermost first
    u32_array nodes;
};

// JIT code that no runtime could name yet.
struct unnamed_code {
    struct recorded_process *process;
    uint64_t address;
    int64_t time;
    location_id location;
    location_id named_like; // the provisional answer, or 0
};

struct stacks {
    struct raw_stack raw;
    u64_array joined;
    struct map pieces;  // by cpu and slot, to the STACK_PIECES pieces of stack memory that were last sent
    struct buffer copy; // those of one stack, joined
    uint64_t broken[UNWIND_END_COUNT]; // since the last tick

    // These hold ids, and so last for a segment.
    struct map locations; // by frame
    struct map jit_locations;
    ARRAY(struct unnamed_code) unnamed;
    struct last_stack last[LAST_STACKS];
    struct {
        uint64_t hash;
        stack_id stack;
    } recent[RECENT_STACKS];
};

// Empties and returns recorder->stacks.raw.
struct raw_stack *stacks_begin(struct recorder *recorder, struct task_moment task);
stack_id stacks_intern(struct recorder *recorder, struct raw_stack *raw);

// Counts the broken stacks, and asks the runtimes again about unnamed code.
void stacks_tick(struct recorder *recorder);
// Asks a last time about one process's code.
void stacks_forget_process(struct recorder *recorder, const struct recorded_process *process);
void stacks_forget_segment(struct stacks *stacks);
void stacks_free(struct stacks *stacks);

// walk.c
void stacks_take_piece(struct stacks *stacks, const struct stack_piece_event *piece);
// Gives BPF the rules that it lacked for this event, whether or not a source wants the stack.
// False if the event's process is not known.
bool stacks_answer(struct recorder *recorder, const struct event_header *event);

#endif
