// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The maps that every BPF object of one recording shares. The core object creates them; the recorder
// hands them to each source's object by name, which is why all the names begin with "shared_".
#ifndef CULPRIT_RECORD_LINUX_BPF_MAPS_H
#define CULPRIT_RECORD_LINUX_BPF_MAPS_H

#include "record/linux/bpf/events.h"
#include "record/linux/bpf/hash.h"
#include "record/linux/bpf/kernel_types.h"

enum {
    STACK_WINDOW_WORDS = 128,
    STACK_WINDOWS = 2, // a frame often straddles the edge of one
    KNOWN_MAPPINGS = 8,
    TRAIL_WORDS = 112,
    MAPLE_NODE_WORDS = 32,
    RULE_CACHE_BITS = 14,
    PROBE_HIT_BITS = 11,
    INTERPRETED_PROCESSES_MAX = 4096,
};

// Reading the stack a kilobyte at a time is several times cheaper than a word at a time.
struct unwind_memory {
    uint64_t address[STACK_WINDOWS];
    uint64_t size[STACK_WINDOWS]; // 0 for one that holds nothing
    uint64_t words[STACK_WINDOWS][STACK_WINDOW_WORDS];
};

struct code_mapping {
    uint64_t address_space; // the capture's, when this was looked up
    uint64_t start;
    uint64_t end;
    uint64_t file_offset;
    struct file_rules rules;
};

// The words of a stack that a walk depended on: see trail_x86_64.h.
struct stack_trail {
    uint64_t origin; // a hash of the address space, and of where the walk began
    uint64_t proof;  // a hash of that and the words
    uint32_t count;
    uint32_t uses_first_bp;
    uint64_t last_address;
    uint16_t places[TRAIL_WORDS]; // in words above the first stack pointer
};

// Working memory for taking one stack.
struct capture {
    uint32_t busy;
    uint32_t slot;
    uint32_t kernel_frames;
    uint32_t user_frames;
    uint32_t interpreter_words;
    uint32_t end;             // enum unwind_end; UNWIND_CONTINUE if the recorder must finish
    uint32_t current_mapping; // indexes `mappings`, as does the next
    uint32_t oldest_mapping;
    uint32_t registers_are_exact; // the kernel is not part of the way through a uprobe
    uint64_t mm;
    uint64_t address_space; // changes whenever the process's mappings may have
    uint64_t trampoline;    // of return probes, or 0
    uint64_t frames_hash;
    uint64_t first_sp, first_bp;
    uint64_t bp_address; // where the walk's frame pointer was read, or 0 while it is the first
    struct stack_trail trail;
    struct unfinished_stack walk;
    struct code_mapping mappings[KNOWN_MAPPINGS];
    uint64_t node[MAPLE_NODE_WORDS];
    struct unwind_memory memory;
    uint64_t sent_pieces[STACK_PIECES]; // the hash of what the recorder holds in each place
    uint64_t kernel[KERNEL_FRAMES_MAX];
    uint64_t user[USER_FRAMES_MAX];
    uint32_t stack_pointers[USER_FRAMES_MAX];
    uint64_t interpreter[INTERPRETER_WORDS_MAX];
};

// All CPUs use an entry without a lock: `check` covers the rule, so a torn entry is only a miss.
struct cached_rule {
    uint64_t check;
    uint64_t rule;
};

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, 1);
    __type(key, uint32_t);
    __type(value, struct settings);
} shared_settings SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, PID_LIMIT / PIDS_PER_WORD);
    __type(key, uint32_t);
    __type(value, uint64_t);
} shared_pids SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, STACK_PAGE_SIZE); // the recorder sets the real size
} shared_ring SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, CAPTURE_SLOTS);
    __type(key, uint32_t);
    __type(value, struct capture);
} shared_captures SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, CODE_FILES_MAX);
    __type(key, struct file_key);
    __type(value, struct file_rules);
} shared_files SEC(".maps");

struct rule_chunk {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE | BPF_F_INNER_MAP);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(uint32_t));
    __uint(value_size, sizeof(struct unwind_row));
};

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
    __uint(max_entries, RULE_CHUNKS);
    __type(key, uint32_t);
    __array(values, struct rule_chunk);
} shared_chunks SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1 << RULE_CACHE_BITS);
    __type(key, uint32_t);
    __type(value, struct cached_rule);
} shared_rules SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, INTERPRETED_PROCESSES_MAX);
    __type(key, uint32_t); // pid
    __type(value, struct interpreter_state);
} shared_runtimes SEC(".maps");

// See probe_trap_x86_64.h.
struct probe_hit {
    uint64_t place;
    uint64_t value;
};

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1 << PROBE_HIT_BITS);
    __type(key, uint32_t);
    __type(value, struct probe_hit);
} shared_hits SEC(".maps");

// Never NULL, but the verifier wants it checked.
static __always_inline struct settings *settings_get(void)
{
    uint32_t zero = 0;
    return bpf_map_lookup_elem(&shared_settings, &zero);
}

// Hides a value's history from the compiler, so that the bounds check after it reaches the verifier.
#define OPAQUE(value) asm volatile("" : "+r"(value))

#endif
