#include "unwind/effect_x86_64.h"

#include <stdlib.h>
#include <string.h>

enum {
    UNDEFINED = 0x0b, // ud2, which follows an escape
    EXCLUSIVE_OR = 0x31,
    PUSH_REGISTER = 0x50,
    POP_REGISTER = 0x58,
    REGISTER_BITS = 7,
    PUSH_CONSTANT = 0x68,
    PUSH_BYTE = 0x6a,
    WITH_CONSTANT = 0x81,
    WITH_BYTE = 0x83,
    MOVE_TO = 0x89,
    MOVE_FROM = 0x8b,
    POP_MEMORY = 0x8f,
    PUSH_FLAGS = 0x9c,
    POP_FLAGS = 0x9d,
    LEAVE = 0xc9,
    HALT = 0xf4,

    // Extensions of those.
    ADD = 0,
    SUBTRACT = 5,
    COMPARE = 7,
    INDIRECT_CALL = 2,
    PUSH_MEMORY = 6,
};

static struct effect with_constant(const struct encoding *encoding)
{
    bool adds = encoding->extension == ADD || encoding->extension == SUBTRACT;
    if (encoding->mode != MODE_REGISTER || encoding->extension == COMPARE)
        return (struct effect){EFFECT_NONE};
    if (!adds || llabs(encoding->immediate) > FRAME_SIZE_MAX)
        return (struct effect){EFFECT_SPOIL, encoding->base};
    int32_t amount = (int32_t)encoding->immediate;
    return (struct effect){EFFECT_SET, encoding->base, encoding->base,
                           encoding->extension == ADD ? amount : -amount};
}

static struct effect move(const struct encoding *encoding)
{
    bool is_to_base = encoding->opcode == MOVE_TO;
    if (encoding->mode == MODE_REGISTER)
        return is_to_base ? (struct effect){EFFECT_SET, encoding->base, encoding->reg}
                          : (struct effect){EFFECT_SET, encoding->reg, encoding->base};
    if (encoding->base == NO_BASE || llabs(encoding->displacement) > FRAME_SIZE_MAX)
        return (struct effect){is_to_base ? EFFECT_NONE : EFFECT_SPOIL, encoding->reg};
    uint8_t kind = is_to_base ? EFFECT_STORE : encoding->opcode == MOVE_FROM ? EFFECT_LOAD : EFFECT_SET;
    return (struct effect){kind, encoding->reg, encoding->base, (int32_t)encoding->displacement};
}

// Only 64-bit operations can make the address of a frame.
static struct effect wide_effect(const struct encoding *encoding)
{
    static const uint8_t into_base[] = {0x01, 0x09, 0x21, 0x29, 0x31, 0x87}; // add, or, and, sub, xor, xchg
    static const uint8_t into_reg[] = {0x03, 0x0b, 0x23, 0x2b, 0x33};
    uint8_t opcode = encoding->opcode;
    if (opcode == WITH_CONSTANT || opcode == WITH_BYTE)
        return with_constant(encoding);
    if (opcode == MOVE_TO || opcode == MOVE_FROM || opcode == OPCODE_LOAD_ADDRESS)
        return move(encoding);
    if (encoding->mode == MODE_REGISTER && memchr(into_base, opcode, sizeof into_base))
        return (struct effect){EFFECT_SPOIL, encoding->base};
    return (struct effect){memchr(into_reg, opcode, sizeof into_reg) ? EFFECT_SPOIL : EFFECT_NONE,
                           encoding->reg};
}

struct effect effect_of(const struct encoding *encoding)
{
    uint8_t opcode = encoding->opcode;
    if (encoding->map != MAP_PLAIN)
        return (struct effect){encoding->map == MAP_0F && opcode == UNDEFINED ? EFFECT_STOP : EFFECT_NONE};
    if ((opcode & ~REGISTER_BITS) == PUSH_REGISTER)
        return (struct effect){EFFECT_PUSH, encoding->base};
    if ((opcode & ~REGISTER_BITS) == POP_REGISTER)
        return (struct effect){EFFECT_POP, encoding->base};
    if (opcode == PUSH_CONSTANT || opcode == PUSH_BYTE || opcode == PUSH_FLAGS ||
        (opcode == OPCODE_INDIRECT_GROUP && encoding->extension == PUSH_MEMORY))
        return (struct effect){EFFECT_PUSH, NO_REGISTER};
    if (opcode == POP_MEMORY || opcode == POP_FLAGS)
        return (struct effect){EFFECT_POP, NO_REGISTER};
    if (opcode == OPCODE_CALL || (opcode == OPCODE_INDIRECT_GROUP && encoding->extension == INDIRECT_CALL))
        return (struct effect){EFFECT_CALL};
    if (opcode == EXCLUSIVE_OR && encoding->mode == MODE_REGISTER && encoding->reg == RBP &&
        encoding->base == RBP)
        return (struct effect){EFFECT_CLEAR_BP, RBP};
    if (opcode == LEAVE)
        return (struct effect){EFFECT_LEAVE};
    if (opcode == OPCODE_BREAKPOINT || opcode == HALT)
        return (struct effect){EFFECT_STOP};
    return encoding->is_wide ? wide_effect(encoding) : (struct effect){EFFECT_NONE};
}

bool effect_begins_frame(struct effect effect)
{
    if (effect.kind == EFFECT_PUSH)
        return effect.reg == RBX || effect.reg == RBP || (effect.reg >= R12 && effect.reg != NO_REGISTER);
    return effect.kind == EFFECT_SET && effect.reg == RSP && effect.base == RSP && effect.offset < 0 &&
           effect.offset % CALL_ALIGNMENT != 0;
}

size_t effect_steps(struct effect effect, struct effect *steps)
{
    size_t count = 0;
    if (effect.kind == EFFECT_LEAVE) {
        steps[count++] = (struct effect){EFFECT_SET, RSP, RBP};
        effect = (struct effect){EFFECT_POP, RBP};
    }
    if (effect.kind == EFFECT_PUSH) {
        steps[count++] = (struct effect){EFFECT_STORE, effect.reg, RSP, -UNWIND_WORD};
        steps[count++] = (struct effect){EFFECT_SET, RSP, RSP, -UNWIND_WORD};
    } else if (effect.kind == EFFECT_POP) {
        steps[count++] = (struct effect){EFFECT_SET, RSP, RSP, UNWIND_WORD};
        steps[count++] = (struct effect){EFFECT_LOAD, effect.reg, RSP, -UNWIND_WORD};
    } else if (effect.kind == EFFECT_CLEAR_BP) {
        steps[count++] = (struct effect){EFFECT_SPOIL, RBP};
    } else if (effect.kind != EFFECT_NONE && effect.kind != EFFECT_CALL) {
        steps[count++] = effect;
    }
    return count;
}
