#include "symbols/instruction_x86_64.h"

#include <string.h>

#include "base/array.h"

enum {
    ADD_TO = 0x01,
    ADD_FROM = 0x03,
    PUSH_FIRST = 0x50,
    PUSH_LAST = 0x57,
    SHORT_BRANCHES = 0x70,
    LOAD_CONSTANT_FIRST = 0xb8,
    LOAD_CONSTANT_LAST = 0xbf,
    RETURN_AND_POP = 0xc2,
    LOOP_FIRST = 0xe0,
    LOOP_LAST = 0xe3,
    JUMP = 0xe9,
    INDIRECT_JUMP = 4, // within OPCODE_INDIRECT_GROUP
    STACK_POINTER = 4,
};

static bool only_compares(const struct encoding *encoding)
{
    static const uint8_t compares_and_tests[] = {0x38, 0x39, 0x3a, 0x3b, 0x3c, 0x3d, 0x84, 0x85, 0xa8, 0xa9};
    static const uint8_t with_constants[] = {0x80, 0x81, 0x83};
    const uint8_t compare_extension = 7;
    return memchr(compares_and_tests, encoding->opcode, sizeof compares_and_tests) ||
           (memchr(with_constants, encoding->opcode, sizeof with_constants) &&
            encoding->extension == compare_extension);
}

// A move, an address, or arithmetic that cannot fault.
static bool only_sets_register(const struct encoding *encoding)
{
    static const uint8_t between_registers[] = {0x01, 0x03, 0x09, 0x0b, 0x21, 0x23, 0x29,
                                                0x2b, 0x31, 0x33, 0x63, 0x89, 0x8b};
    static const uint8_t with_constants[] = {0x81, 0x83, 0xc1};
    uint8_t opcode = encoding->opcode;
    if (opcode == OPCODE_LOAD_ADDRESS)
        return encoding->reg != STACK_POINTER;
    if (opcode >= LOAD_CONSTANT_FIRST && opcode <= LOAD_CONSTANT_LAST)
        return encoding->base != STACK_POINTER;
    return encoding->mode == MODE_REGISTER && encoding->base != STACK_POINTER &&
           (memchr(with_constants, opcode, sizeof with_constants) ||
            (memchr(between_registers, opcode, sizeof between_registers) && encoding->reg != STACK_POINTER));
}

static void classify_plain(const struct encoding *encoding, struct instruction *out)
{
    uint8_t opcode = encoding->opcode;
    if (opcode == OPCODE_RETURN || opcode == RETURN_AND_POP)
        out->flow = FLOW_RETURN;
    else if (opcode == OPCODE_CALL)
        out->flow = FLOW_CALL;
    else if (opcode == JUMP || opcode == OPCODE_SHORT_JUMP || (opcode >= LOOP_FIRST && opcode <= LOOP_LAST))
        out->flow = FLOW_JUMP;
    else if (opcode == OPCODE_INDIRECT_GROUP && encoding->extension == INDIRECT_JUMP)
        out->flow = FLOW_INDIRECT_JUMP;
    out->is_emulated = opcode == OPCODE_NOP || (opcode >= PUSH_FIRST && opcode <= PUSH_LAST);
    out->is_trivial = only_compares(encoding) || only_sets_register(encoding);
    out->adds_registers = (opcode == ADD_TO || opcode == ADD_FROM) && encoding->mode == MODE_REGISTER;
}

static void classify(const struct encoding *encoding, struct instruction *out)
{
    bool is_escaped = encoding->map == MAP_0F && !encoding->is_vector;
    if (encoding->map == MAP_PLAIN)
        classify_plain(encoding, out);
    if ((encoding->map == MAP_PLAIN && (encoding->opcode & OPCODE_ROW) == SHORT_BRANCHES) ||
        (is_escaped && (encoding->opcode & OPCODE_ROW) == OPCODE_NEAR_BRANCHES)) {
        out->flow = FLOW_JUMP;
        out->condition = encoding->opcode & ~OPCODE_ROW;
    }
    if (out->flow == FLOW_JUMP || out->flow == FLOW_CALL) {
        out->target = out->address + out->size + (uint64_t)encoding->immediate;
        out->is_emulated = true;
    }
    out->takes_no_probe = encoding->has_refused_prefix || encoding->is_vector ||
                          (is_escaped && encoding->opcode == OPCODE_BRANCH_TARGET);
}

struct instruction instruction_of(const struct encoding *encoding, uint64_t address)
{
    struct instruction instruction = {address, .size = encoding->size, .condition = CONDITION_ALWAYS};
    classify(encoding, &instruction);
    return instruction;
}

bool instruction_decode(struct cursor *code, uint64_t address, struct instruction *out)
{
    struct encoding encoding;
    bool ok = encoding_read(code, &encoding);
    if (ok)
        *out = instruction_of(&encoding, address);
    return ok;
}

uint64_t instructions_end(struct cursor code, uint64_t start, uint64_t limit)
{
    uint64_t address = start, furthest = start;
    struct instruction instruction;
    while (address < limit && instruction_decode(&code, address, &instruction)) {
        address += instruction.size;
        if (instruction.flow == FLOW_JUMP && instruction.target < limit)
            furthest = MAX(furthest, instruction.target);
        if (!instruction_falls_through(&instruction) && address > furthest)
            break;
    }
    return address;
}

// Conditions come in pairs, of which the odd one is the opposite.
bool condition_holds(uint8_t condition, uint64_t flags)
{
    enum {
        CARRY = 1,
        PARITY = 4,
        ZERO = 0x40,
        SIGN = 0x80,
        OVERFLOWED = 0x800
    };
    bool is_less = !(flags & SIGN) != !(flags & OVERFLOWED);
    const bool holds[] = {flags & OVERFLOWED, flags & CARRY,  flags & ZERO, flags & (CARRY | ZERO),
                          flags & SIGN,       flags & PARITY, is_less,      is_less || (flags & ZERO)};
    return condition >= CONDITION_ALWAYS || holds[condition / 2] != condition % 2;
}
