#include "unwind/cfa_x86_64.h"

uint32_t cfa_slot(int64_t offset)
{
    int64_t slot = -(offset / UNWIND_WORD);
    bool fits = offset % UNWIND_WORD == 0 && slot > UNWIND_SLOT_LOST && slot < UNWIND_SLOT_AT_BP;
    return fits ? (uint32_t)slot : UNWIND_SLOT_LOST;
}

uint32_t cfa_rule(struct cfa cfa, uint32_t bp, uint32_t bx)
{
    if (cfa.kind == UNWIND_PLT)
        return unwind_rule_make(UNWIND_PLT, bp, bx, (uint32_t)cfa.offset);
    if (cfa.kind == UNWIND_UNSUPPORTED || cfa.number >= UNWIND_REGISTER_COUNT || cfa.offset % UNWIND_WORD)
        return UNWIND_UNSUPPORTED;
    int64_t words = cfa.offset / UNWIND_WORD;
    if (cfa.kind == UNWIND_FROM_OTHER && words >= 0 && words <= UNWIND_OPERAND_MAX) {
        if (cfa.number == UNWIND_RSP)
            return unwind_rule_make(UNWIND_FROM_SP, bp, bx, (uint32_t)words);
        if (cfa.number == UNWIND_RBP)
            return unwind_rule_make(UNWIND_FROM_BP, bp, bx, (uint32_t)words);
    }
    if (cfa.kind == UNWIND_LOAD_PLUS) {
        if (cfa.added % UNWIND_WORD || cfa.added < 0 || cfa.added / UNWIND_WORD > UNWIND_FIELD_MASK)
            return UNWIND_UNSUPPORTED;
        words = words * (UNWIND_FIELD_MASK + 1) + cfa.added / UNWIND_WORD;
    }
    if (words < INT16_MIN || words > INT16_MAX)
        return UNWIND_UNSUPPORTED;
    uint32_t operand = (uint32_t)cfa.number | (uint32_t)(uint16_t)words << UNWIND_FIELD_BITS;
    return unwind_rule_make(cfa.kind, bp, bx, operand);
}
