// SPDX-License-Identifier: MIT OR GPL-2.0-only
// What the BPF programs and the recorder exchange: the settings, the keys of shared maps, and the
// events in the ring buffer. Plain values only, included from both sides.
#ifndef CULPRIT_RECORD_LINUX_BPF_EVENTS_H
#define CULPRIT_RECORD_LINUX_BPF_EVENTS_H

#include "unwind/rule_x86_64.h"

enum {
    TASK_NAME_SIZE = 16,
    KERNEL_NAME_SIZE = 640, // of a function and its module
    ARGUMENTS_MAX = 4096,
    PID_LIMIT = 1 << 22,
    PIDS_PER_WORD = 64,
    SOURCES_MAX = 64,
    CORE_SOURCE = 0,
    KERNEL_FRAMES_MAX = 127,
    USER_FRAMES_MAX = 1024,
    INTERPRETER_WORDS_MAX = 1024,
    INTERPRETER_STATE_WORDS = 32,
    CAPTURE_SLOTS = 4, // a task, a soft interrupt, a hard one and an NMI can each be taking a stack
    STACK_PAGE_SIZE = 4096,
    STACK_COPY_PAGES = 64,
    STACK_PIECE_SIZE = 1024,
    STACK_PIECES = STACK_COPY_PAGES * STACK_PAGE_SIZE / STACK_PIECE_SIZE,
    RULE_CHUNKS = 16,
    CODE_FILES_MAX = 16384,
    BPF_RECORD_MAX = 1 << 17, // an event and its stacks
};

// A CPU's clock ticks this many times, and skips one, in one interval fewer. The mean rate is exact, but the
// ticks drift across the interval, so they cannot keep step with the scheduler or a program's own timer.
enum {
    CLOCK_TICKS_PER_SKIP = 68
};

// A frame is one word: a kernel address, a file's id and an offset in it, a text frame's id, or else an
// address in anonymous memory. A caller's frame points into its call instruction.
#define FRAME_KERNEL (1ULL << 63)
#define FRAME_IN_FILE (1ULL << 62)
#define FRAME_TEXT (1ULL << 61)
#define FRAME_OFFSET_BITS 36
#define FRAME_OFFSET_MASK ((1ULL << FRAME_OFFSET_BITS) - 1)
#define FRAME_FILE_MASK ((1U << 24) - 1)

UNWIND_INLINE uint64_t frame_in_file(uint32_t file_id, uint64_t offset)
{
    return FRAME_IN_FILE | (uint64_t)file_id << FRAME_OFFSET_BITS | (offset & FRAME_OFFSET_MASK);
}

enum target_filter {
    FILTER_PIDS, // the processes in the `target_pids` bitmap
    FILTER_CGROUP,
    FILTER_NONE,
};

// Tells one version of a file from another, also when an inode's number is reused.
struct file_key {
    uint64_t inode;
    uint64_t size;
    uint64_t modified;
    uint32_t device;
    uint32_t generation;
};

// Where a file's unwind rows are. With an id of 0 the file holds JIT code, and counts as anonymous.
struct file_rules {
    uint32_t id;
    uint32_t chunk;
    uint32_t first_row;
    uint32_t row_count;
};

struct kernel_name {
    char text[KERNEL_NAME_SIZE];
};

// What a runtime tells the BPF side about one process that runs an interpreter.
struct interpreter_state {
    uint64_t words[INTERPRETER_STATE_WORDS];
};

struct settings {
    uint32_t filter;       // enum target_filter
    uint32_t launched_pid; // becomes a target when it calls exec
    uint32_t recorder_pid;
    uint32_t pid_level; // of the recorder's pid namespace, in which all ids are given
    uint64_t pid_namespace;
    uint64_t cgroup_id;
    char process_name[TASK_NAME_SIZE]; // a process that takes this name becomes a target
    uint32_t walk_mappings;            // 0 where this kernel's tree of mappings failed the self-test
    uint32_t rules_epoch;              // changes when rows are evicted
    uint32_t any_interpreter;
    uint32_t ring_size;
    uint32_t is_stopped; // from then on no task is a target
    struct file_rules vdso;
    uint64_t sampling_time;     // spent taking CPU samples, in ns
    uint64_t lost[SOURCES_MAX]; // events that did not fit in the ring
};

// Flags of event_send, and of a header.
enum {
    EVENT_USER_STACK = 1,
    EVENT_KERNEL_STACK = 2,
    EVENT_SAMPLED = 4,     // the kernel stack is that of interrupted code, with no probe's frames on top
    EVENT_ESSENTIAL = 8,   // may use the end of the ring, which other events leave free
    EVENT_URGENT = 16,     // wakes the recorder at once
    EVENT_UNFINISHED = 32, // set by event_send: the recorder must finish the user stack
};

// Every event begins with this. After its `size` bytes, rounded up to 8, come the kernel frames and the
// user frames, innermost first; then, if there are interpreter words, those and the low 32 bits of each
// user frame's stack pointer, rounded up likewise; then a struct unfinished_stack, if flagged.
struct event_header {
    uint64_t time; // CLOCK_MONOTONIC
    uint32_t pid;
    uint32_t tid;
    uint8_t source;
    uint8_t kind; // the source's own numbering
    uint16_t size;
    uint16_t cpu;
    uint8_t slot;
    uint8_t flags;
    uint16_t kernel_frames;
    uint16_t user_frames;
    uint16_t interpreter_words;
    uint16_t stack_end; // enum unwind_end
};

struct unfinished_stack {
    struct unwind_registers registers;
    struct file_key file; // the one that had no rules yet
    uint64_t start_stack;
    uint64_t pieces; // how many the recorder now holds under this cpu and slot, from the stack pointer's on
};

enum core_event_kind {
    CORE_FORK,
    CORE_EXEC,
    CORE_RENAME,
    CORE_EXIT,
    CORE_STACK_PIECE,
};

// The header names the task that it happened to.
struct task_event {
    struct event_header header;
    char name[TASK_NAME_SIZE];
    uint32_t parent_pid;
    uint32_t exit_status; // as wait() gives it
};

struct exec_event {
    struct task_event task;
    char arguments[ARGUMENTS_MAX]; // each ends in a zero; the header's size says where they stop
};

// The recorder keeps the last piece that came for each place, and BPF sends only those that differ from it.
// Successive stacks share all but their top, so even deep ones cannot fill the ring while rules are compiled.
struct stack_piece_event {
    struct event_header header;
    uint64_t place;
    uint8_t bytes[STACK_PIECE_SIZE];
};

UNWIND_INLINE uint64_t stack_piece_place(uint64_t address)
{
    return address / STACK_PIECE_SIZE % STACK_PIECES;
}

#endif
