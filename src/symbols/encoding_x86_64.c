#include "symbols/encoding_x86_64.h"

#include <string.h>

// What follows each opcode, sixteen to a row:
//   .  nothing      m  ModRM              b  1 byte    z  2 or 4 bytes, by operand size    a  an address
//   x  invalid      B  ModRM, then b      w  2 bytes   v  2, 4 or 8 bytes, likewise        d  4 bytes
//   p  a prefix     Z  ModRM, then z      e  3 bytes   t  ModRM, then b or z if it is `test`
static const char plain_forms[] = "mmmmbzxxmmmmbzxx"
                                  "mmmmbzxxmmmmbzxx"
                                  "mmmmbzpxmmmmbzpx"
                                  "mmmmbzpxmmmmbzpx"
                                  "pppppppppppppppp"
                                  "................"
                                  "xxxmppppzZbB...."
                                  "bbbbbbbbbbbbbbbb"
                                  "BZxBmmmmmmmmmmmm"
                                  "..........x....."
                                  "aaaa....bz......"
                                  "bbbbbbbbvvvvvvvv"
                                  "BBw.xxBZe.w..bx."
                                  "mmmmxxx.mmmmmmmm"
                                  "bbbbbbbbddxb...."
                                  "p.pp..tt......mm";
static const char escaped_forms[] = "mmmmx.....x.xm.B"
                                    "mmmmmmmmmmmmmmmm"
                                    "mmmmxxxxmmmmmmmm"
                                    "......x.xxxxxxxx"
                                    "mmmmmmmmmmmmmmmm"
                                    "mmmmmmmmmmmmmmmm"
                                    "mmmmmmmmmmmmmmmm"
                                    "BBBBmmm.mmmmmmmm"
                                    "dddddddddddddddd"
                                    "mmmmmmmmmmmmmmmm"
                                    "...mBmmm...mBmmm"
                                    "mmmmmmmmmmBmmmmm"
                                    "mmBmBBBm........"
                                    "mmmmmmmmmmmmmmmm"
                                    "mmmmmmmmmmmmmmmm"
                                    "mmmmmmmmmmmmmmmm";

enum {
    LONGEST_INSTRUCTION = 15,

    PREFIX_REX = 0x40,
    REX_BASE = 1,
    REX_INDEX = 2,
    REX_REG = 4,
    REX_WIDE = 8,
    PREFIX_OPERAND_SIZE = 0x66,
    PREFIX_ADDRESS_SIZE = 0x67,
    ESCAPE_38 = 0x38,
    ESCAPE_3A = 0x3a,
    VEX_SHORT = 0xc5,
    VEX_LONG = 0xc4,
    VEX_MAP_MASK = 0x1f,
    EVEX = 0x62,
    EVEX_MAP_MASK = 7,
    LONG_NOP = 0x1f, // in MAP_0F
    POP_OR_XOP = 0x8f,
    TEST_BYTE = 0xf6,

    FIELD_BITS = 3,
    FIELD_MASK = 7,
    MODE_BYTE_OFFSET = 1,
    MODE_LONG_OFFSET = 2,
    BASE_IN_NEXT_BYTE = 4,
    BASE_ABSENT = 5,
    INDEX_ABSENT = 4,
};

static uint8_t read_prefixes(struct cursor *in, struct encoding *encoding, uint8_t *rex)
{
    static const uint8_t refused[] = {0x26, 0x2e, 0x36, 0x3e, 0xf0}; // four segments, and lock
    uint8_t byte = cursor_u8(in);
    for (int count = 0; plain_forms[byte] == 'p' && count < LONGEST_INSTRUCTION; count++) {
        *rex = (byte & OPCODE_ROW) == PREFIX_REX ? byte : 0;
        encoding->is_narrow |= byte == PREFIX_OPERAND_SIZE;
        encoding->has_short_address |= byte == PREFIX_ADDRESS_SIZE;
        encoding->has_refused_prefix |= memchr(refused, byte, sizeof refused) != NULL;
        byte = cursor_u8(in);
    }
    return byte;
}

static void read_opcode(struct cursor *in, uint8_t byte, struct encoding *encoding)
{
    encoding->is_vector = byte == VEX_SHORT || byte == VEX_LONG || byte == EVEX;
    if (encoding->is_vector) {
        uint8_t map = cursor_u8(in) & (byte == EVEX ? EVEX_MAP_MASK : VEX_MAP_MASK);
        encoding->map = byte == VEX_SHORT ? MAP_0F : map;
        cursor_skip(in, byte == EVEX ? 2 : byte == VEX_LONG);
        byte = cursor_u8(in);
    } else if (byte == OPCODE_ESCAPE) {
        encoding->map = MAP_0F;
        byte = cursor_u8(in);
        if (byte == ESCAPE_38 || byte == ESCAPE_3A) {
            encoding->map = byte == ESCAPE_38 ? MAP_0F38 : MAP_0F3A;
            byte = cursor_u8(in);
        }
    }
    encoding->opcode = byte;
}

static int form_of(const struct encoding *encoding)
{
    switch (encoding->map) {
    case MAP_PLAIN:
        return encoding->is_vector ? 'x' : plain_forms[encoding->opcode];
    case MAP_0F:
        return escaped_forms[encoding->opcode];
    case MAP_0F3A:
        return 'B';
    case MAP_0F38:
    case MAP_HALF_FLOATS:
    case MAP_MORE_HALF_FLOATS:
        return 'm';
    default:
        return 'x';
    }
}

static int64_t read_signed(struct cursor *in, size_t size)
{
    if (size == sizeof(int8_t))
        return (int64_t)(cursor_u8(in) ^ (INT8_MAX + 1)) + INT8_MIN;
    if (size == sizeof(int32_t))
        return (int32_t)cursor_u32(in);
    cursor_skip(in, size);
    return 0;
}

static uint8_t register_in(unsigned field, bool is_extended)
{
    return (uint8_t)((field & FIELD_MASK) | (unsigned)is_extended << FIELD_BITS);
}

// ModRM has fields of 2, 3 and 3 bits, and so has the byte that may follow it.
static void read_operand(struct cursor *in, uint8_t rex, struct encoding *encoding)
{
    uint8_t byte = cursor_u8(in);
    encoding->mode = byte >> 2 * FIELD_BITS;
    encoding->extension = byte >> FIELD_BITS & FIELD_MASK;
    encoding->reg = register_in(encoding->extension, rex & REX_REG);
    bool has_index = false;
    if (encoding->mode != MODE_REGISTER && (byte & FIELD_MASK) == BASE_IN_NEXT_BYTE) {
        byte = cursor_u8(in);
        has_index = register_in(byte >> FIELD_BITS, rex & REX_INDEX) != INDEX_ABSENT;
    }
    bool lacks_base = encoding->mode == 0 && (byte & FIELD_MASK) == BASE_ABSENT;
    encoding->base = has_index || lacks_base ? NO_BASE : register_in(byte, rex & REX_BASE);
    if (encoding->mode == MODE_BYTE_OFFSET)
        encoding->displacement = read_signed(in, sizeof(int8_t));
    else if (encoding->mode == MODE_LONG_OFFSET || lacks_base)
        encoding->displacement = read_signed(in, sizeof(int32_t));
}

static size_t immediate_size(int form, const struct encoding *encoding)
{
    size_t operand = encoding->is_narrow && !encoding->is_wide ? sizeof(int16_t) : sizeof(int32_t);
    switch (form) {
    case 'b':
    case 'B':
        return sizeof(int8_t);
    case 'w':
        return sizeof(int16_t);
    case 'e':
        return sizeof(int16_t) + sizeof(int8_t);
    case 'd':
        return sizeof(int32_t);
    case 'z':
    case 'Z':
        return operand;
    case 'v':
        return encoding->is_wide ? sizeof(int64_t) : operand;
    case 'a':
        return encoding->has_short_address ? sizeof(int32_t) : sizeof(int64_t);
    case 't':
        if (encoding->extension > 1)
            return 0;
        return encoding->opcode == TEST_BYTE ? sizeof(int8_t) : operand;
    default:
        return 0;
    }
}

bool encoding_read(struct cursor *code, struct encoding *out)
{
    size_t start = code->pos;
    uint8_t rex = 0;
    *out = (struct encoding){0};
    read_opcode(code, read_prefixes(code, out, &rex), out);
    out->is_wide = rex & REX_WIDE;
    out->base = register_in(out->opcode, rex & REX_BASE);
    int form = form_of(out);
    if (form == 'm' || form == 'B' || form == 'Z' || form == 't')
        read_operand(code, rex, out);
    out->immediate = read_signed(code, immediate_size(form, out));
    out->size = (uint8_t)(code->pos - start);
    bool is_xop = out->map == MAP_PLAIN && out->opcode == POP_OR_XOP && out->extension != 0;
    return !code->failed && form != 'x' && !is_xop && code->pos - start <= LONGEST_INSTRUCTION;
}

bool encoding_is_padding(const struct encoding *encoding)
{
    if (encoding->map == MAP_PLAIN)
        return encoding->opcode == OPCODE_NOP;
    return encoding->map == MAP_0F &&
           (encoding->opcode == LONG_NOP || encoding->opcode == OPCODE_BRANCH_TARGET);
}
