#include "unwind/program_x86_64.h"

#include "unwind/expression_x86_64.h"

enum instruction {
    CFA_NOP,
    CFA_SET_LOC,
    CFA_ADVANCE_LOC1,
    CFA_ADVANCE_LOC2,
    CFA_ADVANCE_LOC4,
    CFA_OFFSET_EXTENDED,
    CFA_RESTORE_EXTENDED,
    CFA_UNDEFINED,
    CFA_SAME_VALUE,
    CFA_REGISTER,
    CFA_REMEMBER_STATE,
    CFA_RESTORE_STATE,
    CFA_DEF_CFA,
    CFA_DEF_CFA_REGISTER,
    CFA_DEF_CFA_OFFSET,
    CFA_DEF_CFA_EXPRESSION,
    CFA_EXPRESSION,
    CFA_OFFSET_EXTENDED_SF,
    CFA_DEF_CFA_SF,
    CFA_DEF_CFA_OFFSET_SF,
    CFA_VAL_OFFSET,
    CFA_VAL_OFFSET_SF,
    CFA_VAL_EXPRESSION,
    CFA_GNU_ARGS_SIZE = 0x2e,
    // These three hold an operand in their low bits.
    CFA_ADVANCE_LOC = 0x40,
    CFA_OFFSET = 0x80,
    CFA_RESTORE = 0xc0,
    CFA_OPERAND_MASK = 0x3f,
};

enum place_kind {
    PLACE_UNCHANGED,
    PLACE_UNDEFINED,
    PLACE_STACK,
    PLACE_REGISTER,
    PLACE_AT_BP,
    PLACE_OTHER
};

// Where the caller's value of a register is.
struct place {
    enum place_kind kind;
    int64_t value; // an offset from the CFA, or a register
};

enum tracked {
    TRACKED_PC,
    TRACKED_SP,
    TRACKED_BP,
    TRACKED_BX,
    UNTRACKED,
    TRACKED_COUNT
};

struct state {
    struct cfa cfa;
    int64_t plain_offset; // outlives an expression: assembly code returns to it by naming only a register
    struct place places[TRACKED_COUNT];
};

enum {
    REMEMBERED_MAX = 16
};

struct machine {
    const struct call_frames *frames;
    const struct call_frame_common *common;
    struct rows *rows;
    struct cursor in;
    uint64_t address;
    struct state state, initial;
    struct state *remembered;
    size_t remembered_count;
};

static uint32_t slot_for(struct place place)
{
    if (place.kind == PLACE_UNCHANGED)
        return UNWIND_SLOT_UNCHANGED;
    if (place.kind == PLACE_AT_BP)
        return UNWIND_SLOT_AT_BP;
    return place.kind == PLACE_STACK ? cfa_slot(place.value) : UNWIND_SLOT_LOST;
}

static uint32_t rule_for(const struct state *state)
{
    struct place pc = state->places[TRACKED_PC];
    struct cfa cfa = state->cfa;
    if (pc.kind == PLACE_UNDEFINED)
        return UNWIND_OUTERMOST;
    if (state->places[TRACKED_SP].kind != PLACE_UNCHANGED) // longjmp
        return UNWIND_UNSUPPORTED;
    if (pc.kind == PLACE_REGISTER && cfa.kind == UNWIND_FROM_OTHER && cfa.number == UNWIND_RSP)
        cfa = (struct cfa){UNWIND_PC_HELD, (uint64_t)pc.value, cfa.offset};
    else if (pc.kind != PLACE_STACK || pc.value != -UNWIND_WORD)
        return UNWIND_UNSUPPORTED;
    return cfa_rule(cfa, slot_for(state->places[TRACKED_BP]), slot_for(state->places[TRACKED_BX]));
}

static enum tracked tracked_as(const struct machine *machine, uint64_t number)
{
    if (number == machine->common->return_register)
        return TRACKED_PC;
    if (number == UNWIND_RSP)
        return TRACKED_SP;
    if (number == UNWIND_RBP)
        return TRACKED_BP;
    return number == UNWIND_RBX ? TRACKED_BX : UNTRACKED;
}

static int64_t scaled(const struct machine *machine, uint64_t value)
{
    return (int64_t)(value * (uint64_t)machine->common->data_factor);
}

static void move_to(struct machine *machine, uint64_t address)
{
    if (address < machine->address)
        machine->in.failed = true;
    if (machine->in.failed)
        return;
    rows_add(machine->rows, machine->address, rule_for(&machine->state));
    machine->address = address;
}

static void advance(struct machine *machine, uint64_t units)
{
    move_to(machine, machine->address + units * machine->common->code_factor);
}

static struct cursor take_expression(struct cursor *in)
{
    return cursor_sub(in, cursor_uleb(in));
}

static struct place read_place(struct machine *machine, uint8_t instruction, uint64_t number)
{
    struct cursor *in = &machine->in;
    switch (instruction) {
    case CFA_OFFSET_EXTENDED:
        return (struct place){PLACE_STACK, scaled(machine, cursor_uleb(in))};
    case CFA_OFFSET_EXTENDED_SF:
        return (struct place){PLACE_STACK, scaled(machine, (uint64_t)cursor_sleb(in))};
    case CFA_RESTORE_EXTENDED:
        return machine->initial.places[tracked_as(machine, number)];
    case CFA_UNDEFINED:
        return (struct place){.kind = PLACE_UNDEFINED};
    case CFA_SAME_VALUE:
        return (struct place){.kind = PLACE_UNCHANGED};
    case CFA_REGISTER:
        return (struct place){PLACE_REGISTER, (int64_t)cursor_uleb(in)};
    case CFA_EXPRESSION:
        return (struct place){.kind = expression_is_bp(take_expression(in)) ? PLACE_AT_BP : PLACE_OTHER};
    case CFA_VAL_EXPRESSION:
        (void)take_expression(in);
        return (struct place){.kind = PLACE_OTHER};
    case CFA_VAL_OFFSET:
    case CFA_VAL_OFFSET_SF: {
        bool is_cfa = cursor_uleb(in) == 0; // which is what rsp holds by default
        return (struct place){.kind = is_cfa && number == UNWIND_RSP ? PLACE_UNCHANGED : PLACE_OTHER};
    }
    default:
        in->failed = true;
        return (struct place){.kind = PLACE_OTHER};
    }
}

static void set_place(struct machine *machine, uint8_t instruction, uint64_t number)
{
    machine->state.places[tracked_as(machine, number)] = read_place(machine, instruction, number);
}

static void set_cfa(struct machine *machine, uint8_t instruction)
{
    struct cursor *in = &machine->in;
    struct cfa *cfa = &machine->state.cfa;
    if (instruction == CFA_DEF_CFA || instruction == CFA_DEF_CFA_SF || instruction == CFA_DEF_CFA_REGISTER) {
        cfa->kind = UNWIND_FROM_OTHER;
        cfa->number = cursor_uleb(in);
    } else if (cfa->kind != UNWIND_FROM_OTHER) {
        cfa->kind = UNWIND_UNSUPPORTED; // an expression has no offset to change
    }
    if (instruction == CFA_DEF_CFA || instruction == CFA_DEF_CFA_OFFSET)
        machine->state.plain_offset = (int64_t)cursor_uleb(in);
    else if (instruction != CFA_DEF_CFA_REGISTER)
        machine->state.plain_offset = scaled(machine, (uint64_t)cursor_sleb(in));
    cfa->offset = machine->state.plain_offset;
}

static void remember_or_restore(struct machine *machine, uint8_t instruction)
{
    if (instruction == CFA_REMEMBER_STATE && machine->remembered_count < REMEMBERED_MAX)
        machine->remembered[machine->remembered_count++] = machine->state;
    else if (instruction == CFA_RESTORE_STATE && machine->remembered_count > 0)
        machine->state = machine->remembered[--machine->remembered_count];
    else
        machine->in.failed = true;
}

static void execute_extended(struct machine *machine, uint8_t instruction)
{
    struct cursor *in = &machine->in;
    switch (instruction) {
    case CFA_NOP:
        break;
    case CFA_SET_LOC:
        move_to(machine, call_frames_pointer(machine->frames, in, machine->common->address_encoding));
        break;
    case CFA_ADVANCE_LOC1:
    case CFA_ADVANCE_LOC2:
    case CFA_ADVANCE_LOC4:
        advance(machine, cursor_uint(in, (size_t)1 << (instruction - CFA_ADVANCE_LOC1)));
        break;
    case CFA_REMEMBER_STATE:
    case CFA_RESTORE_STATE:
        remember_or_restore(machine, instruction);
        break;
    case CFA_DEF_CFA:
    case CFA_DEF_CFA_SF:
    case CFA_DEF_CFA_REGISTER:
    case CFA_DEF_CFA_OFFSET:
    case CFA_DEF_CFA_OFFSET_SF:
        set_cfa(machine, instruction);
        break;
    case CFA_DEF_CFA_EXPRESSION:
        machine->state.cfa = expression_cfa(take_expression(in));
        break;
    case CFA_GNU_ARGS_SIZE:
        (void)cursor_uleb(in);
        break;
    default:
        set_place(machine, instruction, cursor_uleb(in));
    }
}

static bool run(struct machine *machine, struct cursor program)
{
    machine->in = program;
    while (cursor_left(&machine->in)) {
        uint8_t instruction = cursor_u8(&machine->in);
        uint8_t operand = instruction & CFA_OPERAND_MASK;
        if (instruction >= CFA_RESTORE)
            set_place(machine, CFA_RESTORE_EXTENDED, operand);
        else if (instruction >= CFA_OFFSET)
            set_place(machine, CFA_OFFSET_EXTENDED, operand);
        else if (instruction >= CFA_ADVANCE_LOC)
            advance(machine, operand);
        else
            execute_extended(machine, instruction);
    }
    return !machine->in.failed;
}

void program_compile(const struct call_frames *frames, const struct call_frame *function, struct rows *rows)
{
    struct state remembered[REMEMBERED_MAX];
    struct machine machine = {
        .frames = frames,
        .common = &frames->commons.items[function->common],
        .rows = rows,
        .address = function->start,
        .state.cfa.kind = UNWIND_UNSUPPORTED,
        .remembered = remembered,
    };
    if (machine.common->is_signal) {
        // Other code is marked so too, such as the first frame of a coroutine; it goes the usual way.
        struct cursor program = call_frames_program(frames, function);
        if (cursor_u8(&program) == CFA_DEF_CFA_EXPRESSION) {
            rows_add(rows, function->start, UNWIND_SIGNAL);
            return;
        }
    }
    bool ok = run(&machine, machine.common->program);
    machine.initial = machine.state;
    ok = ok && run(&machine, call_frames_program(frames, function));
    rows_add(rows, machine.address, ok ? rule_for(&machine.state) : UNWIND_UNSUPPORTED);
}
