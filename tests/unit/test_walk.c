#include "unit.h"

#include <stdlib.h>
#include <string.h>

#include "base/mapped_file.h"
#include "symbols/elf_image.h"
#include "unwind/table.h"
#include "unwind/walk.h"

// Made-up code: the rule at an address is `rules[address / FUNCTION - 1]`.
enum {
    FUNCTION = 0x100,
    STACK = 0x10000,
    FRAMES_MAX = 4,
    FUNCTIONS = 4
};

struct scene {
    uint32_t rules[FUNCTIONS];
    uint64_t stack[8];
    uint64_t bp, start_stack;
    uint64_t addresses[FRAMES_MAX];
    size_t count;
};

static bool find_rule(void *context, uint64_t address, uint32_t *rule)
{
    const struct scene *scene = context;
    bool is_code = address / FUNCTION - 1 < FUNCTIONS;
    if (is_code)
        *rule = scene->rules[address / FUNCTION - 1];
    return is_code;
}

static enum unwind_end walk(struct scene *scene)
{
    struct unwind_input input = {
        .registers = {.value = {[UNWIND_RSP] = STACK, [UNWIND_RBP] = scene->bp},
                      .pc = FUNCTION,
                      .known = UNWIND_ALL_KNOWN},
        .stack = (const uint8_t *)scene->stack,
        .stack_size = sizeof scene->stack,
        .stack_address = STACK,
        .start_stack = scene->start_stack,
        .find_rule = find_rule,
        .context = scene,
    };
    struct unwind_output output = {scene->addresses, .capacity = FRAMES_MAX};
    enum unwind_end end = unwind_walk(&input, &output);
    scene->count = output.count;
    return end;
}

static uint32_t frame_of(uint32_t words)
{
    return unwind_rule_make(UNWIND_FROM_SP, 0, 0, words);
}

TEST(a_call_at_the_end_of_a_function_belongs_to_that_function)
{
    struct scene scene = {.rules = {frame_of(2), UNWIND_OUTERMOST, UNWIND_UNSUPPORTED}, .stack = {7, 0x300}};
    assert_int_equal(walk(&scene), UNWIND_WHOLE);
    assert_int_equal(scene.count, 2);
    assert_int_equal(scene.addresses[0], 0x100);
    assert_int_equal(scene.addresses[1], 0x2ff);
}

TEST(code_without_rules_is_crossed_by_frame_pointers)
{
    struct scene scene = {.stack = {7, STACK + 32, 0x210, 7, 0, 0x310}, .bp = STACK + 8};
    assert_int_equal(walk(&scene), UNWIND_WHOLE);
    assert_int_equal(scene.count, 3);
    assert_int_equal(scene.addresses[2], 0x30f);
}

TEST(a_register_that_was_popped_already_keeps_its_value)
{
    struct scene scene = {
        .rules = {unwind_rule_make(UNWIND_FROM_SP, 2, 0, 1), unwind_rule_make(UNWIND_FROM_BP, 2, 0, 2),
                  UNWIND_OUTERMOST},
        .stack = {0x210, 7, 0, 0x310},
        .bp = STACK + 16,
    };
    assert_int_equal(walk(&scene), UNWIND_WHOLE);
    assert_int_equal(scene.count, 3);
}

TEST(each_way_to_end_has_its_own_reason)
{
    const uint32_t from_rax = unwind_rule_make(UNWIND_FROM_OTHER, 0, 0, UNWIND_RAX);
    struct {
        struct scene scene;
        enum unwind_end end;
    } cases[] = {
        {{.rules = {frame_of(1)}, .stack = {0x210}, .start_stack = STACK + 8}, UNWIND_WHOLE},
        {{.rules = {frame_of(1)}, .stack = {0x110, 0x110, 0x110, 0x110, 0x110}}, UNWIND_END_TOO_DEEP},
        {{.rules = {unwind_rule_make(UNWIND_CLONED, 0, 0, 1)}, .stack = {0x9999}}, UNWIND_WHOLE}, // rax is 0
        {{.rules = {frame_of(9)}}, UNWIND_END_COPY_TOO_SHORT},
        {{.rules = {unwind_rule_make(UNWIND_FROM_BP, 0, 0, 2)}, .bp = UINT64_C(1) << 40},
         UNWIND_END_STACK_UNREADABLE},
        {{.bp = 0}, UNWIND_END_NO_RULE},
        {{.stack = {STACK, 0x110}, .bp = STACK}, UNWIND_END_NO_RULE}, // a frame pointer that loops
        {{.rules = {UNWIND_UNSUPPORTED}}, UNWIND_END_UNSUPPORTED_RULE},
        {{.rules = {frame_of(1), from_rax}, .stack = {0x210}}, UNWIND_END_REGISTER_LOST},
        {{.rules = {frame_of(0)}}, UNWIND_END_NO_PROGRESS},
        {{.rules = {frame_of(1)}, .stack = {0x9999}}, UNWIND_END_NOT_CODE},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(unwind_end_text(walk(&cases[i].scene)), unwind_end_text(cases[i].end));
}

TEST(perf_registers_are_put_in_dwarf_order)
{
    const uint64_t values[] = {/* rbx */ 1, /* rbp */ 2,   /* rsp */ 3,
                               /* rip */ 4, /* flags */ 5, /* r8 */ 6};
    const uint64_t mask = 0x103c2;
    struct unwind_registers registers;
    assert_true(unwind_registers_from_perf(mask, (const uint8_t *)values, sizeof values, &registers));
    assert_int_equal(registers.value[UNWIND_RBX], 1);
    assert_int_equal(registers.value[UNWIND_RBP], 2);
    assert_int_equal(registers.value[UNWIND_RSP], 3);
    assert_int_equal(registers.pc, 4);
    assert_int_equal(registers.value[UNWIND_R8], 6);
    assert_false(registers.known >> UNWIND_RAX & 1);
    assert_false(unwind_registers_from_perf(mask, (const uint8_t *)values, sizeof values - 1, &registers));
}

TEST(a_damaged_file_gives_sorted_rows_or_an_error)
{
    struct mapped_file file;
    struct error err;
    assert_true(mapped_file_open("/usr/bin/true", &file, &err));
    uint64_t seed = 1;
    size_t rows = 0;
    for (size_t turn = 0; turn < 2000; turn++) {
        size_t size = turn % 8 ? file.size : next_random(&seed) % file.size + 1;
        uint8_t *bytes = malloc(size);
        memcpy(bytes, file.data, size);
        for (size_t i = 0; i < 200; i++)
            bytes[next_random(&seed) % size] = i % 2 ? (uint8_t)next_random(&seed) : UINT8_MAX;
        struct unwind_table table = {0};
        struct elf_image image;
        if (elf_image_parse(bytes, size, &image, &err) && unwind_table_compile(&image, &table, &err) &&
            table.count)
            assert_int_equal(table.rows[table.count - 1].rule, UNWIND_NONE);
        for (size_t i = 1; i < table.count; i++)
            assert_true(table.rows[i - 1].offset < table.rows[i].offset);
        rows += table.count;
        unwind_table_free(&table);
        free(bytes);
    }
    assert_true(rows > 0);
    mapped_file_close(&file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_call_at_the_end_of_a_function_belongs_to_that_function),
        cmocka_unit_test(code_without_rules_is_crossed_by_frame_pointers),
        cmocka_unit_test(a_register_that_was_popped_already_keeps_its_value),
        cmocka_unit_test(each_way_to_end_has_its_own_reason),
        cmocka_unit_test(perf_registers_are_put_in_dwarf_order),
        cmocka_unit_test(a_damaged_file_gives_sorted_rows_or_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
