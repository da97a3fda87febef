// The compact unwind rules for x86-64: how to get from a frame to its caller, in 32 bits.
// Shared by the compiler, the user-space walker and BPF code (build that with -ffreestanding).
// Plain values only: nothing is owned and any thread may use them.
#ifndef CULPRIT_UNWIND_RULE_X86_64_H
#define CULPRIT_UNWIND_RULE_X86_64_H

#include <stdbool.h>
#include <stdint.h>

#define UNWIND_INLINE static inline __attribute__((always_inline, unused))

// A rule holds from its file offset up to the next row's. Rows are sorted, and the last is UNWIND_NONE.
struct unwind_row {
    uint32_t offset;
    uint32_t rule;
};

// DWARF's register numbers.
enum unwind_register {
    UNWIND_RAX,
    UNWIND_RDX,
    UNWIND_RCX,
    UNWIND_RBX,
    UNWIND_RSI,
    UNWIND_RDI,
    UNWIND_RBP,
    UNWIND_RSP,
    UNWIND_R8,
    UNWIND_R9,
    UNWIND_R10,
    UNWIND_R11,
    UNWIND_R12,
    UNWIND_R13,
    UNWIND_R14,
    UNWIND_R15,
    UNWIND_REGISTER_COUNT,
};

// How to find the CFA, the caller's stack pointer. The return address is just below it unless said.
enum unwind_kind {
    UNWIND_NONE,        // the code has no rule: follow the frame pointer. The whole rule is 0.
    UNWIND_OUTERMOST,   // there is no caller
    UNWIND_FROM_SP,     // rsp + 8 * operand
    UNWIND_FROM_BP,     // rbp + 8 * operand
    UNWIND_FROM_OTHER,  // register + 8 * words: ld.so's resolver, prologues that realign the stack
    UNWIND_LOAD,        // *(register + 8 * words): realigned stacks
    UNWIND_LOAD_PLUS_8, // *(register + 8 * words) + 8: OpenSSL
    UNWIND_LOAD_PLUS,   // *(register + 8 * high words) + 8 * low words: codecs
    UNWIND_LOAD_SCALED, // *(rsp + 8 * register + 8 * words) + 8: OpenSSL's big numbers
    UNWIND_PLT,         // rsp + 8, and 8 more once (pc & 15) >= operand
    UNWIND_SIGNAL,      // a ucontext_t lies at rsp
    UNWIND_PC_HELD,     // rsp + 8 * words, with the return address in the register: vfork
    UNWIND_OTHER_STACK, // by the frame pointer, which may lead to another stack: Go's runtime
    UNWIND_CLONED,      // rsp + 8 * operand, unless rax is 0: then this is a new thread
    UNWIND_UNSUPPORTED, // the code has a rule that does not fit here
};

// Where the caller's rbp or rbx is. Any other value N means "at CFA - 8 * N".
enum unwind_slot {
    UNWIND_SLOT_UNCHANGED = 0,
    UNWIND_SLOT_LOST = 1,
    UNWIND_SLOT_AT_BP = 15, // at the address in rbp
};

// From the low end: kind, rbp's slot, rbx's slot, operand. The operand is one unsigned number, or a
// register followed by a signed count of words, whose low field UNWIND_LOAD_PLUS takes apart.
enum {
    UNWIND_WORD = 8,
    UNWIND_FIELD_BITS = 4,
    UNWIND_FIELD_MASK = 15,
    UNWIND_BP_SHIFT = 4,
    UNWIND_BX_SHIFT = 8,
    UNWIND_OPERAND_SHIFT = 12,
    UNWIND_WORDS_SHIFT = 16,
    UNWIND_OPERAND_MAX = (1 << 20) - 1,
};

UNWIND_INLINE uint32_t unwind_rule_make(uint32_t kind, uint32_t bp_slot, uint32_t bx_slot, uint32_t operand)
{
    return kind | bp_slot << UNWIND_BP_SHIFT | bx_slot << UNWIND_BX_SHIFT | operand << UNWIND_OPERAND_SHIFT;
}

UNWIND_INLINE uint32_t unwind_rule_kind(uint32_t rule)
{
    return rule & UNWIND_FIELD_MASK;
}

UNWIND_INLINE uint32_t unwind_rule_bp_slot(uint32_t rule)
{
    return rule >> UNWIND_BP_SHIFT & UNWIND_FIELD_MASK;
}

UNWIND_INLINE uint32_t unwind_rule_bx_slot(uint32_t rule)
{
    return rule >> UNWIND_BX_SHIFT & UNWIND_FIELD_MASK;
}

UNWIND_INLINE uint32_t unwind_rule_operand(uint32_t rule)
{
    return rule >> UNWIND_OPERAND_SHIFT;
}

UNWIND_INLINE uint32_t unwind_rule_register(uint32_t rule)
{
    return rule >> UNWIND_OPERAND_SHIFT & UNWIND_FIELD_MASK;
}

UNWIND_INLINE int64_t unwind_rule_words(uint32_t rule)
{
    return (int16_t)(rule >> UNWIND_WORDS_SHIFT);
}

// One frame's registers. All are known in the innermost frame; in its callers, at most rsp, rbp and rbx.
struct unwind_registers {
    uint64_t value[UNWIND_REGISTER_COUNT];
    uint64_t pc;
    uint32_t known;           // a bit for each entry of `value`
    uint8_t pc_is_return;     // 0 for the innermost frame and for one that a signal interrupted
    uint8_t by_frame_pointer; // this frame was reached through the frame pointer
};

enum {
    UNWIND_ALL_KNOWN = (1 << UNWIND_REGISTER_COUNT) - 1,
};

// The address whose rule and name apply. A return address may already belong to the next function.
UNWIND_INLINE uint64_t unwind_lookup_pc(const struct unwind_registers *registers)
{
    return registers->pc - registers->pc_is_return;
}

// How a step or a walk ended. Everything after UNWIND_WHOLE means that outer frames were lost.
enum unwind_end {
    UNWIND_CONTINUE, // the step found a caller
    UNWIND_WHOLE,
    UNWIND_END_TOO_DEEP,
    UNWIND_END_STACK_UNREADABLE,
    UNWIND_END_COPY_TOO_SHORT,
    UNWIND_END_NO_RULE, // and no usable frame pointer
    UNWIND_END_UNSUPPORTED_RULE,
    UNWIND_END_REGISTER_LOST,
    UNWIND_END_NO_PROGRESS,
    UNWIND_END_NOT_CODE,
    UNWIND_END_COUNT,
};

#endif
