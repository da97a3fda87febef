// The length of an x86-64 instruction, where it sends control, and how it takes a probe. The input is
// untrusted. No state is kept.
#ifndef CULPRIT_SYMBOLS_INSTRUCTION_X86_64_H
#define CULPRIT_SYMBOLS_INSTRUCTION_X86_64_H

#include "symbols/encoding_x86_64.h"

enum flow {
    FLOW_NEXT,
    FLOW_RETURN,
    FLOW_CALL, // to `target`; an indirect call is FLOW_NEXT
    FLOW_JUMP, // to `target`, if `condition` holds
    FLOW_INDIRECT_JUMP,
};

enum {
    CONDITION_ALWAYS = 16, // those below it are the processor's own
};

struct instruction {
    uint64_t address, target;
    enum flow flow;
    uint8_t size, condition;
    bool is_emulated;    // the kernel need not single-step it, so a probe on it costs much less
    bool takes_no_probe; // the kernel would refuse or misread it. It leaves the stack pointer alone.
    bool is_trivial;     // it changes only the flags, or a register other than the stack pointer
    bool adds_registers; // as the last step in finding a `switch`'s case does
};

// Takes one instruction from `code`, which lies at `address`. False if it is cut short or unknown.
bool instruction_decode(struct cursor *code, uint64_t address, struct instruction *out);

struct instruction instruction_of(const struct encoding *encoding, uint64_t address);

static inline bool instruction_falls_through(const struct instruction *instruction)
{
    return instruction->flow == FLOW_NEXT || instruction->flow == FLOW_CALL ||
           instruction->condition != CONDITION_ALWAYS;
}

// Where the function that begins at `start` ends, for all that its jumps before `limit` show.
uint64_t instructions_end(struct cursor code, uint64_t start, uint64_t limit);

bool condition_holds(uint8_t condition, uint64_t flags);

#endif
