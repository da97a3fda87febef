// SPDX-License-Identifier: MIT OR GPL-2.0-only
// What waits.bpf.c sends. Plain values, included from both sides.
#ifndef CULPRIT_RECORD_LINUX_BPF_WAITS_EVENTS_H
#define CULPRIT_RECORD_LINUX_BPF_WAITS_EVENTS_H

#include "record/linux/bpf/cached_event.h"

enum waits_event_kind {
    WAITS_BLOCKED,      // a switch_event
    WAITS_PREEMPTED,    // likewise
    WAITS_RESUMED,      // a header: the task took over from one that is not a target
    WAITS_WOKEN,        // a wake_event
    WAITS_KERNEL_STACK, // a header: the true frames of a thinned wait that turned out to be long
    WAITS_RUNNING,      // only in a task_snapshot
};

struct task_ids {
    uint32_t pid, tid;
};

// The header names the task that leaves the CPU.
struct switch_event {
    struct cached_event cached;
    struct task_ids next; // zeros unless it is a target
    uint64_t cpu_time;    // of its whole life, by the scheduler's account
};

struct wake_event {
    struct cached_event cached;
    struct task_ids woken;
    struct task_ids waker; // zeros where it is plainly an interrupt
};

// What a task was doing when the recorder looked: WAITS_BLOCKED, WAITS_PREEMPTED or WAITS_RUNNING.
struct task_snapshot {
    struct event_header header;
    uint64_t cpu_time, thread_pointer;
    struct unwind_registers registers; // its pc is 0 if there is no user stack
    uint64_t kernel[KERNEL_FRAMES_MAX];
};

#endif
