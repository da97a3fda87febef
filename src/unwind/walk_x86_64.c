#include "unwind/walk.h"

#include "base/cursor.h"
#include "base/error.h"
#include "unwind/step_x86_64.h"

// A read this far past the copy is taken for a wild pointer, not for more of the stack.
#define STACK_SIZE_MAX (UINT64_C(8) << 20)

struct unwind_memory {
    const struct unwind_input *input;
    bool ran_past_copy;
};

static bool unwind_read(struct unwind_memory *memory, uint64_t address, uint64_t *value)
{
    const struct unwind_input *input = memory->input;
    uint64_t offset = address - input->stack_address;
    if (input->stack_size < sizeof *value || offset > input->stack_size - sizeof *value) {
        memory->ran_past_copy |= offset < STACK_SIZE_MAX;
        return false;
    }
    memcpy(value, input->stack + offset, sizeof *value);
    return true;
}

static enum unwind_end step(const struct unwind_input *input, uint32_t rule, struct unwind_registers *frame)
{
    if (frame->value[UNWIND_RSP] == input->start_stack && input->start_stack != 0)
        return UNWIND_WHOLE;
    struct unwind_memory memory = {.input = input};
    enum unwind_end end = unwind_step(rule, frame, &memory);
    bool failed_to_read = end == UNWIND_END_STACK_UNREADABLE || end == UNWIND_END_NO_RULE;
    return failed_to_read && memory.ran_past_copy ? UNWIND_END_COPY_TOO_SHORT : end;
}

enum unwind_end unwind_walk(const struct unwind_input *input, struct unwind_output *output)
{
    struct unwind_registers frame = input->registers;
    enum unwind_end end = UNWIND_CONTINUE;
    for (output->count = 0; end == UNWIND_CONTINUE; output->count++) {
        uint64_t address = unwind_lookup_pc(&frame);
        uint32_t rule = UNWIND_NONE;
        // A sampled address is code, whether or not its mapping is known yet.
        if (!input->find_rule(input->context, address, &rule) && frame.pc_is_return)
            return unwind_end_outside_code(&frame);
        if (output->count == output->capacity)
            return UNWIND_END_TOO_DEEP;
        output->addresses[output->count] = address;
        if (output->stack_pointers)
            output->stack_pointers[output->count] = frame.value[UNWIND_RSP];
        end = step(input, rule, &frame);
    }
    return end;
}

const char *unwind_end_text(enum unwind_end end)
{
    static const char *const texts[UNWIND_END_COUNT] = {
        [UNWIND_CONTINUE] = "the walk was not finished",
        [UNWIND_WHOLE] = "its outermost frame was reached",
        [UNWIND_END_TOO_DEEP] = "it has more frames than are kept",
        [UNWIND_END_STACK_UNREADABLE] = "its memory could not be read",
        [UNWIND_END_COPY_TOO_SHORT] = "it is deeper than the copy that the kernel made of it",
        [UNWIND_END_NO_RULE] = "some code has neither unwind rules nor a frame pointer",
        [UNWIND_END_UNSUPPORTED_RULE] = "some code has an unusual unwind rule",
        [UNWIND_END_REGISTER_LOST] = "an unwind rule needs a register that was not saved",
        [UNWIND_END_NO_PROGRESS] = "an unwind rule does not lead up the stack",
        [UNWIND_END_NOT_CODE] = "a return address is not in any code",
    };
    return (unsigned)end < UNWIND_END_COUNT ? texts[end] : "of an unknown cause";
}

bool unwind_registers_from_perf(uint64_t mask, const uint8_t *values, size_t size,
                                struct unwind_registers *out)
{
    enum {
        PC = UNWIND_REGISTER_COUNT,
        UNUSED
    };
    static const uint8_t perf_order[] = {
        UNWIND_RAX, UNWIND_RBX, UNWIND_RCX, UNWIND_RDX, UNWIND_RSI, UNWIND_RDI, UNWIND_RBP, UNWIND_RSP,
        PC,         UNUSED,     UNUSED,     UNUSED,     UNUSED,     UNUSED,     UNUSED,     UNUSED,
        UNWIND_R8,  UNWIND_R9,  UNWIND_R10, UNWIND_R11, UNWIND_R12, UNWIND_R13, UNWIND_R14, UNWIND_R15,
    };
    struct cursor in = cursor_over(values, size);
    bool has_pc = false;
    *out = (struct unwind_registers){0};
    for (size_t bit = 0; bit < COUNT_OF(perf_order); bit++) {
        if (!(mask >> bit & 1))
            continue;
        uint64_t value = cursor_u64(&in);
        if (perf_order[bit] == PC) {
            out->pc = value;
            has_pc = true;
        } else if (perf_order[bit] != UNUSED) {
            out->value[perf_order[bit]] = value;
            out->known |= 1U << perf_order[bit];
        }
    }
    return !in.failed && has_pc && (out->known & UNWIND_KNOWN_SP);
}
