// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Reads the current thread's CPython frames. They are read as the stack is taken, since they change at
// once, and each code object's names are sent while it is running, since it may be freed soon after.
#ifndef CULPRIT_RECORD_LINUX_BPF_PYTHON_H
#define CULPRIT_RECORD_LINUX_BPF_PYTHON_H

#include "record/linux/bpf/interpreter_words.h"

#define python_output capture
#define PYTHON_STEP __noinline
#include "record/linux/bpf/python_walk.h"

enum {
    PYTHON_CACHE_ENTRIES = 1 << 15
};

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, CAPTURE_SLOTS);
    __type(key, uint32_t);
    __type(value, struct python_walk);
} shared_py_walks SEC(".maps");

// A clash in either cache only costs time: keys that have been described, and thread states by thread.
struct python_cache_entry {
    uint64_t described, thread;
};

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, PYTHON_CACHE_ENTRIES);
    __type(key, uint32_t);
    __type(value, struct python_cache_entry);
} shared_py_cache SEC(".maps");

static __always_inline bool event_write(struct event_header *event, uint64_t size, struct capture *capture,
                                        uint64_t stack_size);

static __always_inline struct python_cache_entry *python_cache_entry(uint64_t key)
{
    uint32_t index = key % PYTHON_CACHE_ENTRIES;
    return bpf_map_lookup_elem(&shared_py_cache, &index);
}

static __always_inline bool python_read(const struct python_walk *walk, void *out, uint64_t size,
                                        uint64_t address)
{
    return bpf_probe_read_user(out, size, (const void *)address) == 0;
}

static __always_inline bool python_add_word(struct capture *output, uint64_t word)
{
    return interpreter_add_word(output, word);
}

static __always_inline bool python_send_code(struct python_walk *walk, const struct python_state *python,
                                             uint64_t key)
{
    if (!python_describe(walk, python, key))
        return false;
    struct event_header *header = &walk->event.header;
    uint64_t size = walk->event.line_table_size;
    OPAQUE(size);
    if (size > PYTHON_LINE_TABLE_MAX)
        return false;
    size += __builtin_offsetof(struct python_code_event, line_table);
    header->time = bpf_ktime_get_ns();
    header->source = python->source;
    header->size = size;
    return event_write(header, size, NULL, 0);
}

static __always_inline void python_note_code(struct python_walk *walk, const struct python_state *python,
                                             uint64_t key)
{
    struct python_cache_entry *cached = python_cache_entry(key);
    if (cached && cached->described != key && python_send_code(walk, python, key))
        cached->described = key;
}

struct python_loop {
    struct capture *capture;
    struct python_walk *walk;
    const struct python_state *python;
};

static long python_search_turn(uint32_t turn, struct python_loop *loop)
{
    return !python_search(loop->walk, loop->python);
}

static long python_step_turn(uint32_t turn, struct python_loop *loop)
{
    return !python_step(loop->capture, loop->walk, loop->python);
}

static __always_inline void python_stack_take(struct capture *capture, const struct python_state *python)
{
    uint32_t slot = capture->slot;
    struct python_loop loop = {capture, bpf_map_lookup_elem(&shared_py_walks, &slot), python};
    struct python_walk *walk = loop.walk;
    struct python_cache_entry *cached = python_cache_entry((uint32_t)bpf_get_current_pid_tgid());
    if (!walk || !cached)
        return;
    walk->thread_pointer = task_thread_pointer((void *)bpf_get_current_task());
    walk->thread = cached->thread;
    walk->frame = 0;
    if (!python_try_thread(walk, python)) {
        walk->thread = 0;
        walk->interpreter = user_word(python->interpreters);
        bpf_loop(PYTHON_THREADS_MAX, python_search_turn, &loop, 0);
        cached->thread = walk->thread;
    }
    if (walk->frame && interpreter_add_word(capture, INTERPRETER_PYTHON))
        bpf_loop(INTERPRETER_WORDS_MAX, python_step_turn, &loop, 0);
}

#endif
