// What an instruction does that can matter to a stack frame. Internal to src/unwind.
#ifndef CULPRIT_UNWIND_EFFECT_X86_64_H
#define CULPRIT_UNWIND_EFFECT_X86_64_H

#include "symbols/encoding_x86_64.h"
#include "unwind/rule_x86_64.h"

// The processor's register numbers.
enum {
    RBX = 3,
    RSP,
    RBP,
    R12 = 12,
    NO_REGISTER = NO_BASE
};

enum {
    CALL_ALIGNMENT = 16,
    FRAME_SIZE_MAX = UNWIND_OPERAND_MAX * UNWIND_WORD,
    EFFECT_STEPS_MAX = 3,
};

enum effect_kind {
    EFFECT_NONE,
    EFFECT_SET,   // reg = base + offset
    EFFECT_LOAD,  // reg = *(base + offset)
    EFFECT_STORE, // *(base + offset) = reg
    EFFECT_PUSH,
    EFFECT_POP,
    EFFECT_LEAVE,
    EFFECT_SPOIL, // reg gets a value that is not followed
    EFFECT_CLEAR_BP,
    EFFECT_CALL,
    EFFECT_STOP, // a trap, or bytes that are no instruction
};

struct effect {
    uint8_t kind, reg, base;
    int32_t offset;
};

struct effect effect_of(const struct encoding *encoding);
// Whether compiled functions often begin with it, and other code after a jump seldom does.
bool effect_begins_frame(struct effect effect);
// Breaks it into sets, loads, stores and spoils. Returns how many.
size_t effect_steps(struct effect effect, struct effect *steps);

#endif
