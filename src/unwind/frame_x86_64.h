// Where a function's caller can be found at one instruction, and what that implies for the instructions
// before and after it. Internal to src/unwind.
#ifndef CULPRIT_UNWIND_FRAME_X86_64_H
#define CULPRIT_UNWIND_FRAME_X86_64_H

#include "unwind/effect_x86_64.h"

enum {
    KEPT_BP,
    KEPT_BX,
    KEPT_OTHER, // which no rule restores
    KEPT_REGISTERS
};

// The caller's stack pointer, the CFA, is base + offset; or, if it is loaded, the word there plus `added`.
struct frame_state {
    int32_t offset, added;
    int32_t saved[KEPT_REGISTERS]; // from the CFA; 0 while the register has the caller's value
    uint8_t base;
    bool is_loaded;
    uint8_t loaded_into;
};

// At a function's first instruction, and at its return.
struct frame_state frame_at_entry(void);
// As the ABI has it at a call, as far as can be told.
bool frame_is_aligned(struct frame_state frame);
// Each is false if the frame cannot be followed across the instruction.
bool frame_step_back(struct frame_state *frame, struct effect effect);
bool frame_step_forward(struct frame_state *frame, struct effect effect);
// UNWIND_NONE if no rule can hold it.
uint32_t frame_rule(struct frame_state frame);

#endif
