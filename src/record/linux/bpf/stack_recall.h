// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Recognises a user stack that this CPU has walked before, by reading only the words on that walk's trail.
#ifndef CULPRIT_RECORD_LINUX_BPF_STACK_RECALL_H
#define CULPRIT_RECORD_LINUX_BPF_STACK_RECALL_H

#include "record/linux/bpf/interpreter.h"
#include "record/linux/bpf/user_stack.h"

enum {
    KNOWN_WALKS = 256,
    WORDS_PER_STEP = 4, // a call costs more than a word does
};

// A probe may interrupt another that is writing one. The proof covers all of it, so that is only a miss.
struct known_walk {
    uint64_t frames_hash;
    struct stack_trail trail;
};

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, KNOWN_WALKS);
    __type(key, uint32_t);
    __type(value, struct known_walk);
} known_walks SEC(".maps");

static __always_inline struct known_walk *known_walk_for(const struct capture *capture)
{
    uint32_t index = capture->trail.origin % KNOWN_WALKS;
    return bpf_map_lookup_elem(&known_walks, &index);
}

static __always_inline uint64_t sealed_proof(const struct capture *capture, const struct stack_trail *trail)
{
    return hash_mix(hash_mix(capture->trail.proof, trail->uses_first_bp ? capture->first_bp : 0),
                    capture->frames_hash);
}

// An interpreter's frames are not on the stack.
static __always_inline bool may_recall(void)
{
    return kernel_counts_mapping_changes() && !interpreter_state_find();
}

// Keeps the walk that has just been made, and its `frames_hash`.
__noinline int stack_remember(const struct capture *capture)
{
    if (!capture || capture->user_frames == 0 || capture->end != UNWIND_WHOLE ||
        capture->trail.count == TRAIL_LOST || !may_recall())
        return 0;
    struct known_walk *walk = known_walk_for(capture);
    if (!walk)
        return 0;
    bpf_probe_read_kernel(&walk->trail, sizeof walk->trail, &capture->trail);
    walk->frames_hash = capture->frames_hash;
    walk->trail.proof = sealed_proof(capture, &capture->trail);
    return 0;
}

struct retracing {
    struct capture *capture;
    const struct stack_trail *trail;
};

// Returns whether to go on. An unreadable word spoils the proof, since the walk had none.
static __always_inline bool retrace_word(struct capture *capture, const struct stack_trail *trail,
                                         uint64_t at)
{
    OPAQUE(at);
    if (at >= TRAIL_WORDS || at >= trail->count)
        return false;
    uint64_t place = trail->places[at], address = capture->first_sp + place * UNWIND_WORD, word = 0;
    uint64_t last = address > trail->last_address ? address : trail->last_address;
    if (!stack_window_read(&capture->memory, address, capture->first_sp, last + UNWIND_WORD, &word))
        return false;
    capture->trail.proof = trail_mix(capture->trail.proof, place, word);
    return true;
}

static long retrace_words(uint32_t step, struct retracing *retracing)
{
    for (uint64_t i = 0; i < WORDS_PER_STEP; i++)
        if (!retrace_word(retracing->capture, retracing->trail, (uint64_t)step * WORDS_PER_STEP + i))
            return 1;
    return 0;
}

// Sets `frames_hash` and `end` as a walk would, but gives no frames.
__noinline int stack_recall(struct capture *capture)
{
    if (!capture || !may_recall() || user_stack_begin(capture) != WALK_ALL)
        return false;
    const struct known_walk *walk = known_walk_for(capture);
    if (!walk || walk->trail.origin != capture->trail.origin)
        return false;
    struct retracing retracing = {capture, &walk->trail};
    bpf_loop(TRAIL_WORDS / WORDS_PER_STEP, retrace_words, &retracing, 0);
    capture->frames_hash = walk->frames_hash;
    capture->end = UNWIND_WHOLE;
    return sealed_proof(capture, &walk->trail) == walk->trail.proof;
}

#endif
