// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Notes the few words that a walk depended on: return addresses, and the frame pointers that it followed.
// While they, the mappings and the first registers stay the same, so does the stack. stack_recall.h uses
// that.
#ifndef CULPRIT_RECORD_LINUX_BPF_TRAIL_X86_64_H
#define CULPRIT_RECORD_LINUX_BPF_TRAIL_X86_64_H

#include "record/linux/bpf/maps.h"
#include "record/linux/bpf/registers_x86_64.h"

enum {
    TRAIL_LOST = TRAIL_WORDS + 1, // as a count: the walk depended on more than a trail can hold
    SAVED_BP_SLOT = 2,            // of a frame that keeps a frame pointer
};

static __always_inline uint64_t trail_mix(uint64_t proof, uint64_t place, uint64_t word)
{
    return hash_mix(proof + place, word);
}

static __always_inline void trail_begin(struct capture *capture)
{
    const struct unwind_registers *first = &capture->walk.registers;
    struct stack_trail *trail = &capture->trail;
    capture->first_sp = registers_stack_pointer(first);
    capture->first_bp = registers_frame_pointer(first);
    capture->bp_address = 0;
    trail->origin = hash_mix(hash_mix(hash_mix(0, capture->address_space), first->pc), capture->first_sp);
    trail->proof = trail->origin;
    trail->count = trail->uses_first_bp = 0;
}

static __always_inline void trail_add(struct capture *capture, uint64_t address, uint64_t word)
{
    struct stack_trail *trail = &capture->trail;
    uint64_t count = trail->count;
    uint16_t place = (address - capture->first_sp) / UNWIND_WORD;
    OPAQUE(count);
    if (count >= TRAIL_WORDS || capture->first_sp + (uint64_t)place * UNWIND_WORD != address ||
        address % UNWIND_WORD != 0) {
        trail->count = TRAIL_LOST;
        return;
    }
    trail->places[count] = place;
    trail->count = count + 1;
    trail->last_address = address;
    trail->proof = trail_mix(trail->proof, place, word);
}

// Follows a step that `rule` has just made from a frame whose frame pointer was `bp`.
static __always_inline void trail_add_step(struct capture *capture, uint32_t rule, uint64_t bp)
{
    const struct unwind_registers *caller = &capture->walk.registers;
    uint32_t kind = unwind_rule_kind(rule);
    uint64_t bp_slot = kind == UNWIND_NONE ? SAVED_BP_SLOT : unwind_rule_bp_slot(rule);
    if ((kind != UNWIND_FROM_SP && kind != UNWIND_FROM_BP && kind != UNWIND_NONE) ||
        bp_slot == UNWIND_SLOT_AT_BP) {
        capture->trail.count = TRAIL_LOST;
        return;
    }
    if (kind != UNWIND_FROM_SP && capture->bp_address)
        trail_add(capture, capture->bp_address, bp);
    else if (kind != UNWIND_FROM_SP)
        capture->trail.uses_first_bp = true;
    trail_add(capture, registers_stack_pointer(caller) - UNWIND_WORD, caller->pc);
    if (bp_slot != UNWIND_SLOT_UNCHANGED)
        capture->bp_address = registers_stack_pointer(caller) - bp_slot * UNWIND_WORD;
}

// Any other end was decided by a word that is not on the trail.
static __always_inline void trail_end(struct capture *capture, uint32_t rule)
{
    if (unwind_rule_kind(rule) != UNWIND_OUTERMOST)
        capture->trail.count = TRAIL_LOST;
}

#endif
