// Splits an x86-64 instruction into its fields. A full disassembler would double the size of the static
// recorder. The input is untrusted. No state is kept.
#ifndef CULPRIT_SYMBOLS_ENCODING_X86_64_H
#define CULPRIT_SYMBOLS_ENCODING_X86_64_H

#include "base/cursor.h"

enum opcode_map {
    MAP_PLAIN,
    MAP_0F,
    MAP_0F38,
    MAP_0F3A,
    MAP_HALF_FLOATS = 5,
    MAP_MORE_HALF_FLOATS,
};

enum {
    OPCODE_ROW = 0xf0,
    OPCODE_ESCAPE = 0x0f,
    OPCODE_BRANCH_TARGET = 0x1e, // endbr64, in MAP_0F
    OPCODE_NEAR_BRANCHES = 0x80, // a row of MAP_0F
    OPCODE_LOAD_ADDRESS = 0x8d,
    OPCODE_NOP = 0x90,
    OPCODE_RETURN = 0xc3,
    OPCODE_BREAKPOINT = 0xcc,
    OPCODE_CALL = 0xe8,
    OPCODE_SHORT_JUMP = 0xeb,
    OPCODE_INDIRECT_GROUP = 0xff,
    MODE_REGISTER = 3,
    NO_BASE = 0xff, // the address is not one register plus a constant
};

// Registers have the processor's numbers. Those of a vector instruction are not worked out.
struct encoding {
    enum opcode_map map;
    uint8_t size, opcode, mode;
    uint8_t extension; // ModRM's middle field, where it is part of the opcode
    uint8_t reg;       // the same field, where it is a register
    uint8_t base;      // the other operand's register, or the one in the opcode's low bits
    bool is_wide, is_narrow, has_short_address, is_vector, has_refused_prefix;
    int64_t displacement;
    int64_t immediate; // if it has 1 or 4 bytes
};

// Takes one instruction from `code`. False if it is cut short or unknown.
bool encoding_read(struct cursor *code, struct encoding *out);
// One of the many ways to do nothing, or endbr64.
bool encoding_is_padding(const struct encoding *encoding);

#endif
