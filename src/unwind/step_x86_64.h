// Runs one unwind rule. The BPF program and the user-space walker both include this, so they cannot
// disagree. The includer defines `struct unwind_memory` and `unwind_read`. Keeps no state of its own.
#ifndef CULPRIT_UNWIND_STEP_X86_64_H
#define CULPRIT_UNWIND_STEP_X86_64_H

#include "unwind/rule_x86_64.h"

struct unwind_memory;

// Reads the eight bytes at `address` of the sampled thread's stack.
static bool unwind_read(struct unwind_memory *memory, uint64_t address, uint64_t *value);

enum {
    UNWIND_PLT_ENTRY_MASK = 15,
    // Offsets in the kernel's ucontext_t.
    UNWIND_SIGNAL_RBP = 120,
    UNWIND_SIGNAL_RBX = 128,
    UNWIND_SIGNAL_RSP = 160,
    UNWIND_SIGNAL_RIP = 168,
    UNWIND_KNOWN_SP = 1 << UNWIND_RSP,
    UNWIND_KNOWN_BP = 1 << UNWIND_RBP,
    UNWIND_KNOWN_BX = 1 << UNWIND_RBX,
};

UNWIND_INLINE enum unwind_end unwind_step_signal(struct unwind_registers *frame, struct unwind_memory *memory)
{
    uint64_t context = frame->value[UNWIND_RSP];
    uint64_t bp = 0, bx = 0, sp = 0, pc = 0;
    if (!unwind_read(memory, context + UNWIND_SIGNAL_RBP, &bp) ||
        !unwind_read(memory, context + UNWIND_SIGNAL_RBX, &bx) ||
        !unwind_read(memory, context + UNWIND_SIGNAL_RSP, &sp) ||
        !unwind_read(memory, context + UNWIND_SIGNAL_RIP, &pc))
        return UNWIND_END_STACK_UNREADABLE;
    frame->value[UNWIND_RBP] = bp;
    frame->value[UNWIND_RBX] = bx;
    frame->value[UNWIND_RSP] = sp; // may be lower: the handler can run on a stack of its own
    frame->pc = pc;
    frame->known = UNWIND_KNOWN_SP | UNWIND_KNOWN_BP | UNWIND_KNOWN_BX;
    frame->pc_is_return = 0;
    frame->by_frame_pointer = 0;
    return UNWIND_CONTINUE;
}

UNWIND_INLINE enum unwind_end unwind_step_frame_pointer(uint32_t kind, struct unwind_registers *frame,
                                                        struct unwind_memory *memory)
{
    uint64_t bp = frame->value[UNWIND_RBP];
    if (!(frame->known & UNWIND_KNOWN_BP))
        return UNWIND_END_NO_RULE;
    if (bp == 0) // ends a chain of frame pointers; anywhere else it is just a register that holds 0
        return frame->by_frame_pointer ? UNWIND_WHOLE : UNWIND_END_NO_RULE;
    if ((kind == UNWIND_NONE && bp < frame->value[UNWIND_RSP]) || bp % UNWIND_WORD != 0)
        return UNWIND_END_NO_RULE;
    uint64_t caller_bp = 0, pc = 0;
    if (!unwind_read(memory, bp, &caller_bp) || !unwind_read(memory, bp + UNWIND_WORD, &pc) || pc == 0)
        return UNWIND_END_NO_RULE;
    frame->value[UNWIND_RBP] = caller_bp;
    frame->value[UNWIND_RSP] = bp + UNWIND_WORD + UNWIND_WORD;
    frame->pc = pc;
    frame->known = UNWIND_KNOWN_SP | UNWIND_KNOWN_BP;
    frame->pc_is_return = 1;
    frame->by_frame_pointer = 1;
    return UNWIND_CONTINUE;
}

// The kinds whose operand names a register.
UNWIND_INLINE enum unwind_end unwind_uncommon_cfa(uint32_t rule, const struct unwind_registers *frame,
                                                  struct unwind_memory *memory, uint64_t *cfa)
{
    uint32_t kind = unwind_rule_kind(rule);
    uint32_t number = unwind_rule_register(rule);
    if (!(frame->known >> number & 1))
        return UNWIND_END_REGISTER_LOST;
    uint64_t base = frame->value[number];
    if (kind == UNWIND_LOAD_SCALED)
        base = frame->value[UNWIND_RSP] + base * UNWIND_WORD;
    else if (kind == UNWIND_PC_HELD)
        base = frame->value[UNWIND_RSP];
    int64_t words = unwind_rule_words(rule), added = kind != UNWIND_LOAD;
    if (kind == UNWIND_LOAD_PLUS) {
        added = words & UNWIND_FIELD_MASK;
        words >>= UNWIND_FIELD_BITS;
    }
    *cfa = base + (uint64_t)(words * UNWIND_WORD);
    if (kind == UNWIND_FROM_OTHER || kind == UNWIND_PC_HELD)
        return UNWIND_CONTINUE;
    if (!unwind_read(memory, *cfa, cfa))
        return UNWIND_END_STACK_UNREADABLE;
    *cfa += (uint64_t)added * UNWIND_WORD;
    return UNWIND_CONTINUE;
}

UNWIND_INLINE enum unwind_end unwind_cfa(uint32_t rule, const struct unwind_registers *frame,
                                         struct unwind_memory *memory, uint64_t *cfa)
{
    uint64_t operand = unwind_rule_operand(rule);
    uint32_t kind = unwind_rule_kind(rule);
    if (kind == UNWIND_FROM_SP || kind == UNWIND_CLONED) {
        *cfa = frame->value[UNWIND_RSP] + operand * UNWIND_WORD;
        return UNWIND_CONTINUE;
    }
    if (kind == UNWIND_FROM_BP) {
        *cfa = frame->value[UNWIND_RBP] + operand * UNWIND_WORD;
        return frame->known & UNWIND_KNOWN_BP ? UNWIND_CONTINUE : UNWIND_END_REGISTER_LOST;
    }
    if (kind == UNWIND_PLT) {
        *cfa = frame->value[UNWIND_RSP] + UNWIND_WORD;
        if ((frame->pc & UNWIND_PLT_ENTRY_MASK) >= operand)
            *cfa += UNWIND_WORD;
        return UNWIND_CONTINUE;
    }
    if (kind >= UNWIND_UNSUPPORTED)
        return UNWIND_END_UNSUPPORTED_RULE;
    return unwind_uncommon_cfa(rule, frame, memory, cfa);
}

UNWIND_INLINE void unwind_restore(struct unwind_registers *frame, enum unwind_register number, uint32_t slot,
                                  uint64_t cfa, struct unwind_memory *memory)
{
    if (slot == UNWIND_SLOT_UNCHANGED)
        return;
    uint64_t address = cfa - (uint64_t)slot * UNWIND_WORD;
    if (slot == UNWIND_SLOT_AT_BP)
        address = frame->value[UNWIND_RBP];
    uint64_t saved = 0;
    if (slot != UNWIND_SLOT_LOST && unwind_read(memory, address, &saved)) {
        frame->value[number] = saved;
        frame->known |= 1U << number;
    } else if (slot == UNWIND_SLOT_LOST || address >= frame->value[UNWIND_RSP]) {
        // A slot below rsp is missing from a stack copy, but an epilogue has popped it already.
        frame->known &= ~(1U << number);
    }
}

// Why a walk ends at a frame that is in no code. A frame pointer was only a guess.
UNWIND_INLINE enum unwind_end unwind_end_outside_code(const struct unwind_registers *frame)
{
    return frame->by_frame_pointer ? UNWIND_END_NO_RULE : UNWIND_END_NOT_CODE;
}

// Turns `frame` into its caller's and returns UNWIND_CONTINUE, or leaves it as it was and says why.
// `rule` is the one for unwind_lookup_pc(frame), or UNWIND_NONE. In BPF, keep `frame` in a map value:
// it is indexed by a variable.
UNWIND_INLINE enum unwind_end unwind_step(uint32_t rule, struct unwind_registers *frame,
                                          struct unwind_memory *memory)
{
    uint32_t kind = unwind_rule_kind(rule);
    if (kind == UNWIND_NONE || kind == UNWIND_OTHER_STACK)
        return unwind_step_frame_pointer(kind, frame, memory);
    if (kind == UNWIND_OUTERMOST || (kind == UNWIND_CLONED && frame->value[UNWIND_RAX] == 0))
        return UNWIND_WHOLE;
    if (kind == UNWIND_SIGNAL)
        return unwind_step_signal(frame, memory);

    uint64_t cfa = 0, pc = 0;
    enum unwind_end end = unwind_cfa(rule, frame, memory, &cfa);
    if (end != UNWIND_CONTINUE)
        return end;
    if (kind == UNWIND_PC_HELD)
        pc = frame->value[unwind_rule_register(rule)];
    else if (cfa <= frame->value[UNWIND_RSP])
        return UNWIND_END_NO_PROGRESS;
    else if (!unwind_read(memory, cfa - UNWIND_WORD, &pc))
        return UNWIND_END_STACK_UNREADABLE;
    if (pc == 0) // how coroutine libraries and some thread libraries end a stack
        return UNWIND_WHOLE;

    frame->known &= UNWIND_KNOWN_SP | UNWIND_KNOWN_BP | UNWIND_KNOWN_BX;
    unwind_restore(frame, UNWIND_RBX, unwind_rule_bx_slot(rule), cfa, memory);
    unwind_restore(frame, UNWIND_RBP, unwind_rule_bp_slot(rule), cfa, memory);
    frame->value[UNWIND_RSP] = cfa;
    frame->pc = pc;
    frame->pc_is_return = 1;
    frame->by_frame_pointer = 0;
    return UNWIND_CONTINUE;
}

#endif
