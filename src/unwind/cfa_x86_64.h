// Packs a way of finding the caller's frame into a rule. Internal to src/unwind.
#ifndef CULPRIT_UNWIND_CFA_X86_64_H
#define CULPRIT_UNWIND_CFA_X86_64_H

#include "unwind/rule_x86_64.h"

struct cfa {
    enum unwind_kind kind; // UNWIND_FROM_OTHER for every plain register plus offset
    uint64_t number;
    int64_t offset; // for UNWIND_PLT, the rule's operand
    int64_t added;  // for UNWIND_LOAD_PLUS
};

// For a register that is saved at this offset from the CFA.
uint32_t cfa_slot(int64_t offset);
// UNWIND_UNSUPPORTED if it does not fit.
uint32_t cfa_rule(struct cfa cfa, uint32_t bp, uint32_t bx);

#endif
