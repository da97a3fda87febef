// The decoder that places probes, against Capstone, on all the code of some real files.
#include <capstone.h>

#include "base/mapped_file.h"
#include "symbols/call_frames.h"
#include "symbols/instruction_x86_64.h"
#include "unit.h"

static enum flow flow_of(csh capstone, const cs_insn *known)
{
    bool is_direct = known->detail->x86.operands[0].type == X86_OP_IMM;
    bool is_loop = known->id == X86_INS_LOOP || known->id == X86_INS_LOOPE || known->id == X86_INS_LOOPNE;
    if (known->id == X86_INS_RET)
        return FLOW_RETURN;
    if (known->id == X86_INS_CALL)
        return is_direct ? FLOW_CALL : FLOW_NEXT;
    if (is_loop || (cs_insn_group(capstone, known, CS_GRP_JUMP) && known->id != X86_INS_XBEGIN))
        return is_direct ? FLOW_JUMP : FLOW_INDIRECT_JUMP;
    return FLOW_NEXT;
}

static void check_trivial(const cs_insn *known)
{
    const cs_x86_op *changed = &known->detail->x86.operands[0];
    if (known->id == X86_INS_CMP || known->id == X86_INS_TEST)
        return;
    assert_int_equal(changed->type, X86_OP_REG);
    assert_true(changed->reg != X86_REG_RSP && changed->reg != X86_REG_ESP);
    assert_true(known->id == X86_INS_LEA || changed[1].type != X86_OP_MEM);
}

// Capstone lacks some vector instructions; those are checked by where the function ends.
static size_t compare_function(csh capstone, struct cursor code, const struct call_frame *function)
{
    cs_insn *known = cs_malloc(capstone);
    size_t compared = 0;
    uint64_t address = function->start;
    while (address < function->start + function->size) {
        const uint8_t *bytes = code.data + code.pos;
        size_t left = cursor_left(&code);
        uint64_t next = address;
        struct instruction ours;
        assert_true(instruction_decode(&code, address, &ours));
        address += ours.size;
        if (!cs_disasm_iter(capstone, &bytes, &left, &next, known))
            continue;
        assert_int_equal(address, next);
        assert_int_equal(ours.flow, flow_of(capstone, known));
        if (ours.flow == FLOW_CALL || ours.flow == FLOW_JUMP)
            assert_int_equal(ours.target, known->detail->x86.operands[0].imm);
        if (ours.is_trivial)
            check_trivial(known);
        compared++;
    }
    assert_int_equal(address, function->start + function->size);
    cs_free(known, 1);
    return compared;
}

static void compare_file(const char *path)
{
    struct error err;
    struct mapped_file file;
    struct elf_image image;
    assert_true(mapped_file_open(path, &file, &err));
    assert_true(elf_image_parse(file.data, file.size, &image, &err));
    struct call_frames frames = {0};
    call_frames_read_eh(&image, &frames);
    csh capstone;
    assert_int_equal(cs_open(CS_ARCH_X86, CS_MODE_64, &capstone), CS_ERR_OK);
    cs_option(capstone, CS_OPT_DETAIL, CS_OPT_ON);
    size_t compared = 0;
    ARRAY_EACH (function, &frames.functions)
        if (!frames.commons.items[function->common].is_signal) // that one starts a byte early
            compared += compare_function(capstone, elf_image_bytes_at(&image, function->start), function);
    assert_true(compared > 50000);
    cs_close(&capstone);
    call_frames_free(&frames);
    mapped_file_close(&file);
}

static void agrees_with_capstone(void **state)
{
    compare_file("/usr/lib/x86_64-linux-gnu/libc.so.6");
    compare_file("/usr/lib/x86_64-linux-gnu/libstdc++.so.6");
}

static void an_instruction_cut_at_any_byte_is_refused(void **state)
{
    const uint8_t whole[] = {0x48, 0xc7, 0x84, 0x24, 1, 2, 3, 4, 5, 6, 7, 8}; // movq $n, n(%rsp)
    for (size_t size = 1; size <= sizeof whole; size++) {
        struct cursor code = {.data = whole, .size = size};
        struct instruction instruction;
        assert_int_equal(instruction_decode(&code, 0, &instruction), size == sizeof whole);
    }
}

static void conditions_follow_the_flags(void **state)
{
    enum {
        BELOW = 2,
        EQUAL = 4,
        ABOVE = 7,
        LESS = 12,
        GREATER = 15
    };
    const uint64_t one_minus_two = 0x95, two_minus_two = 0x44, lowest_minus_one = 0x814;
    assert_true(condition_holds(BELOW, one_minus_two) && condition_holds(LESS, one_minus_two));
    assert_true(condition_holds(EQUAL, two_minus_two) && !condition_holds(GREATER, two_minus_two));
    assert_true(condition_holds(LESS, lowest_minus_one) && condition_holds(ABOVE, lowest_minus_one));
    assert_true(condition_holds(CONDITION_ALWAYS, 0));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_with_capstone),
        cmocka_unit_test(an_instruction_cut_at_any_byte_is_refused),
        cmocka_unit_test(conditions_follow_the_flags),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
