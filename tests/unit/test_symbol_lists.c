#include "unit.h"

#include "symbols/jit/files.h"
#include "symbols/kernel_symbols.h"
#include "symbols/symbols.h"

static struct trace *trace;

static int create_trace(void **state)
{
    (void)state;
    trace = trace_create();
    return 0;
}

static int destroy_trace(void **state)
{
    (void)state;
    trace_destroy(trace);
    return 0;
}

// "module!function file:line"
static const char *describe(const struct jit_code *code, uint64_t address, int64_t time)
{
    const struct jit_function *function = jit_code_find(code, address, time);
    if (!function)
        return "";
    struct source_line line = jit_code_line(code, function, address, trace);
    return arena_format(&trace->arena, "%s %s:%u", trace_frame_name(trace, line.frame),
                        trace_text(trace, line.file), line.line);
}

static size_t read_map(struct jit_code *code, const char *text, int64_t since, bool is_final)
{
    return perf_map_read(code, text, strlen(text), since, is_final);
}

TEST(each_runtimes_names_are_tidied)
{
    static const char *const cases[][2] = {
        {"JS:*parse /app/a.js:3:9", "a.js!parse /app/a.js:3"},
        {"LazyCompile:~get size file:///my app/b.mjs:4", "b.mjs!get size /my app/b.mjs:4"},
        {"JS:*f file:///my%20app/gr%C3%B6%3a%z.mjs:4:1", "grö:%z.mjs!f /my app/grö:%z.mjs:4"},
        {"JS:*f /100%20.js:4:1", "100%20.js!f /100%20.js:4"},
        {"JS:^ node:internal/timers:12:1", "node.js!(anonymous:12) node:internal/timers:12"},
        {"JS:o*'open /a.js:1:1", "a.js!open /a.js:1"},
        {"Builtin:ArrayPush", "jit!Builtin:ArrayPush :0"},
        {"py::Cart.total:/app/shop.py", "shop.py!Cart.total /app/shop.py:0"},
        {"instance class [Lib]A.B [App] Shop.Cart::Total(int32[])[OptimizedTier1]",
         "App!Shop.Cart.Total(int32[]) :0"},
        {"long shop.Cart.total(int, java.lang.String)", "java!shop.Cart.total(int, java.lang.String) :0"},
        {"函数 with spaces", "jit!函数 with spaces :0"},
    };
    struct jit_code code = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_non_null(jit_code_add(&code, 0x1000, 1, 0, cursor_over(cases[i][0], strlen(cases[i][0]))));
        assert_string_equal(describe(&code, 0x1000, 0), cases[i][1]);
    }
    jit_code_free(&code);
}

TEST(a_perf_map_may_be_written_in_many_ways)
{
    struct jit_code code = {0};
    read_map(&code,
             "\xef\xbb\xbf"
             "1000 10 a\r\n\r\nnonsense\n 0X20A0\t0x10  b \n3000 ffffffffffff huge\n4000 10 c",
             0, true);
    assert_string_equal(describe(&code, 0x100f, 0), "jit!a :0");
    assert_string_equal(describe(&code, 0x1010, 0), "");
    assert_string_equal(describe(&code, 0x20a0, 0), "jit!b :0");
    assert_string_equal(describe(&code, 0x3000, 0), "");
    assert_string_equal(describe(&code, 0x4000, 0), "jit!c :0");
    assert_int_equal(read_map(&code, "5000 10 d\n6000 10 half_a_na", 0, false), strlen("5000 10 d\n"));
    assert_string_equal(describe(&code, 0x6000, 0), "");
    jit_code_free(&code);
}

TEST(lookup_agrees_with_a_plain_search_of_churned_code)
{
    struct jit_code code = {0};
    uint64_t seed = 1;
    for (int64_t time = 0; time < 2000; time++) {
        uint64_t size = 1 + next_random(&seed) % (time % 50 ? 3000 : 200000);
        (void)jit_code_add_function(&code, (struct jit_function){next_random(&seed) % 1000000, size, time});
    }
    for (size_t turn = 0; turn < 5000; turn++) {
        uint64_t address = next_random(&seed) % 1300000;
        int64_t time = (int64_t)(next_random(&seed) % 2000);
        const struct jit_function *expected = NULL;
        ARRAY_EACH (function, &code.functions) {
            if (address - function->start < function->size && (!expected || function->since <= time))
                expected = function;
        }
        assert_ptr_equal(jit_code_find(&code, address, time), expected);
    }
    jit_code_free(&code);
}

TEST(old_code_can_be_dropped)
{
    struct jit_code code = {0};
    read_map(&code, "1000 10 old\n2000 10 new\n", 0, true);
    jit_code_keep_newest(&code, 1);
    assert_string_equal(describe(&code, 0x1000, 0), "");
    assert_string_equal(describe(&code, 0x2000, 0), "jit!new :0");
    jit_code_free(&code);
}

static void add_record(struct buffer *dump, uint32_t kind, uint64_t time, const uint64_t *words, size_t size,
                       const char *text)
{
    buffer_u32(dump, kind);
    buffer_u32(dump, (uint32_t)(16 + size + strlen(text) + 1));
    buffer_u64(dump, time);
    buffer_append(dump, words, size);
    buffer_append(dump, text, strlen(text) + 1);
}

#define RECORD(dump, kind, time, text, ...)                                                                  \
    add_record(dump, kind, time, (uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}), text)

TEST(jitdump_follows_moved_and_replaced_code_however_it_arrives)
{
    struct buffer dump = {0};
    const uint32_t header[10] = {0x4A695444, 1, sizeof header};
    buffer_append(&dump, header, sizeof header);
    RECORD(&dump, 2, 10, "f.lua", /* code */ 0x1000, /* lines */ 1, /* at */ 0x1008, /* line */ 42);
    RECORD(&dump, 0, 10, "first", 0, 0, /* start */ 0x1000, /* size */ 0x20, 1);
    RECORD(&dump, 1, 20, "", 0, 0, /* from */ 0x1000, /* to */ 0x5000, 0x20, 1);
    RECORD(&dump, 0, 30, "second", 0, 0, 0x1000, 0x10, 2);
    for (size_t cut = 0; cut <= dump.size; cut++) {
        struct jit_code code = {0};
        struct jitdump_reader reader = {0};
        size_t used = jitdump_read(&reader, &code, dump.data, cut);
        assert_int_equal(used + jitdump_read(&reader, &code, dump.data + used, dump.size - used), dump.size);
        assert_string_equal(describe(&code, 0x1008, 15), "jit!first f.lua:42");
        assert_string_equal(describe(&code, 0x5008, 25), "jit!first f.lua:42");
        assert_string_equal(describe(&code, 0x1008, 35), "jit!second :0");
        jit_code_free(&code);
    }
    buffer_free(&dump);
}

#define V8_CODE UINT64_C(0x7f6d83803940)

// Lines 11, 12 and 13 of a function in `own_file`, the second of them inlined from `other_file`.
static void read_spoilt_lines(struct jit_code *code, const char *own_file, const char *other_file)
{
    const uint64_t freed[] = {0x7c75912f1, 0x7fd2ffbb482f};
    struct buffer lines = {0}, dump = {0};
    buffer_append(&lines, (uint64_t[]){V8_CODE, 3}, 2 * sizeof(uint64_t));
    for (uint64_t i = 0; i < 3; i++) {
        const char *file = i == 1 ? other_file : own_file;
        buffer_append(&lines, (uint64_t[]){V8_CODE + 0x40 + i * 8, 11 + i}, 2 * sizeof(uint64_t));
        memcpy(memcpy(buffer_extend(&lines, strlen(file) + 1), file, strlen(file) + 1), freed,
               MIN(sizeof freed, strlen(file)));
    }
    buffer_append(&dump, (uint32_t[10]){0x4A695444, 1, 40}, 40);
    add_record(&dump, 2, 10, (const uint64_t *)lines.data, lines.size, "");
    RECORD(&dump, 0, 10, arena_format(&trace->arena, "JS:*f %s:10:1", own_file), 0, 0, V8_CODE, 0x20, 1);
    assert_int_equal(jitdump_read(&(struct jitdump_reader){0}, code, dump.data, dump.size), dump.size);
    buffer_free(&lines);
    buffer_free(&dump);
}

TEST(file_names_that_node_20_overwrote_are_restored)
{
    for (int folder_size = 2; folder_size < 30; folder_size++) {
        const char *file = arena_format(&trace->arena, "/%0*d/a.js", folder_size, 0);
        struct jit_code code = {0};
        read_spoilt_lines(&code, file, "/somewhere/far/away/b.js");
        for (int i = 0; i < 3; i++)
            assert_string_equal(describe(&code, V8_CODE + (uint64_t)i * 8, 10),
                                arena_format(&trace->arena, "a.js!f %s:%d", file, i == 1 ? 10 : 11 + i));
        jit_code_free(&code);
    }
}

static const char *kernel_name(const struct kernel_symbols *symbols, uint64_t address)
{
    struct kernel_symbol symbol;
    if (!kernel_symbols_lookup(symbols, address, &symbol))
        return "";
    return arena_format(&trace->arena, "%s!%s", symbol.module, symbol.function);
}

TEST(kallsyms_names_the_kernel_and_its_modules)
{
    static const char text[] = "ffffffff81000000 T _stext\n"
                               "ffffffff81000100 t do_read.isra.0\n"
                               "ffffffff81000100 T __do_read\n"
                               "ffffffff810001f0 T __pfx_schedule\n"
                               "ffffffff81000200 T schedule\n"
                               "ffffffff81000300 T _etext\n"
                               "ffffffff81000400 D jiffies\n"
                               "ffffffffc0002000 t ext4_readdir\t[ext4]\n"
                               "ffffffffc0001000 t ext4_open\t[ext4]\n";
    struct error err;
    struct kernel_symbols *symbols = kernel_symbols_parse(text, strlen(text), &err);
    assert_string_equal(kernel_name(symbols, 0xffffffff81000110), "vmlinux!do_read");
    assert_string_equal(kernel_name(symbols, 0xffffffff810001ff), "vmlinux!schedule");
    assert_string_equal(kernel_name(symbols, 0xffffffff81000200), "vmlinux!schedule");
    assert_string_equal(kernel_name(symbols, 0xffffffff81000400), "");
    assert_string_equal(kernel_name(symbols, 0xffffffffc0001010), "ext4!ext4_open");
    assert_string_equal(kernel_name(symbols, 0xffffffffc1000000), "");
    assert_int_equal(kernel_symbols_module_start(symbols, "ext4"), 0xffffffffc0001000);
    kernel_symbols_free(symbols);

    static const char hidden[] = "0000000000000000 T _stext\n";
    assert_null(kernel_symbols_parse(hidden, strlen(hidden), &err));
    assert_non_null(strstr(err.message, "kptr_restrict"));
}

TEST(a_stack_counts_once_for_each_module_on_it)
{
    static const struct column_schema columns[] = {{"stack", COLUMN_STACK, NULL, ""}};
    struct table *table =
        trace_table(trace, &(struct table_schema){"rows", "", "", .columns = columns, .column_count = 1});
    location_id a = trace_text_location(trace, "a!f", 3);
    location_id b = trace_text_location(trace, "b!f", 3);
    TABLE_APPEND(table, trace_push_frames(trace, 0, (location_id[]){a, b, a}, 3));
    TABLE_APPEND(table, trace_push_frames(trace, 0, (location_id[]){a, a}, 2));
    TABLE_APPEND(table, trace_push_frames(trace, 0, (location_id[]){a, b}, 2));
    trace_finish(trace);
    uint64_t *samples = symbols_count_samples(trace);
    assert_int_equal(samples[trace_location(trace, a)->module], 3);
    assert_int_equal(samples[trace_location(trace, b)->module], 2);
    free(samples);
}

TEST(more_modules_than_a_mask_has_bits_are_told_apart)
{
    enum {
        MODULES = 150
    };
    static const struct column_schema columns[] = {{"stack", COLUMN_STACK, NULL, ""}};
    struct trace *many = trace_create();
    struct table *table =
        trace_table(many, &(struct table_schema){"rows", "", "", .columns = columns, .column_count = 1});
    location_id places[MODULES];
    stack_id stack = 0;
    for (size_t i = 0; i < (size_t)MODULES * 2; i++) {
        const char *name = arena_format(&many->arena, "m%zu!f", i % MODULES);
        places[i % MODULES] = trace_text_location(many, name, strlen(name));
        stack = trace_push_stack(many, stack, places[i % MODULES]);
        TABLE_APPEND(table, stack);
    }
    trace_finish(many);
    uint64_t *samples = symbols_count_samples(many);
    for (size_t i = 0; i < MODULES; i++)
        assert_int_equal(samples[trace_location(many, places[i])->module], (size_t)MODULES * 2 - i);
    free(samples);
    trace_destroy(many);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_runtimes_names_are_tidied),
        cmocka_unit_test(a_perf_map_may_be_written_in_many_ways),
        cmocka_unit_test(lookup_agrees_with_a_plain_search_of_churned_code),
        cmocka_unit_test(old_code_can_be_dropped),
        cmocka_unit_test(jitdump_follows_moved_and_replaced_code_however_it_arrives),
        cmocka_unit_test(file_names_that_node_20_overwrote_are_restored),
        cmocka_unit_test(kallsyms_names_the_kernel_and_its_modules),
        cmocka_unit_test(a_stack_counts_once_for_each_module_on_it),
        cmocka_unit_test(more_modules_than_a_mask_has_bits_are_told_apart),
    };
    return cmocka_run_group_tests(tests, create_trace, destroy_trace);
}
