// Files that name code, or say how to unwind it.
#include "symbols/elf_compressed.h"
#include "symbols/go_table.h"
#include "symbols/jit/files.h"
#include "symbols/kernel_symbols.h"
#include "symbols/linux/dwarf_lines.h"
#include "symbols/linux/elf_symbols.h"
#include "symbols/pdb/pdb.h"
#include "symbols/pdb/undecorate.h"
#include "target.h"
#include "unwind/table.h"
#include "unwind/walk.h"

enum {
    // The seeds keep their code within this much of a PE image's first section, or of an ELF file's start.
    PE_TEXT_RVA = 0x1000,
    CODE_SIZE = 0x1000,
    CODE_STEP = 7,
    MAX_FRAMES = 16,
    MAX_WALKS = 64,
    MAX_SECTIONS = 32,
};

static void use_chain(const struct symbol_chain *chain)
{
    for (size_t i = 0; i < chain->count; i++) {
        fuzz_use_text(chain->frames[i].function);
        fuzz_use_text(chain->frames[i].file);
    }
}

static void run_pdb(const uint8_t *data, size_t size)
{
    struct error err;
    struct pdb *pdb = pdb_detect(data, size) ? pdb_open(data, size, &err) : NULL;
    struct symbol_chain chain;
    for (uint64_t rva = PE_TEXT_RVA; pdb && rva < PE_TEXT_RVA + CODE_SIZE; rva += CODE_STEP)
        if (pdb_lookup(pdb, rva, &chain))
            use_chain(&chain);
    pdb_close(pdb);
}

static void run_undecorate(const uint8_t *data, size_t size)
{
    char *name = xmemdup(data, size);
    struct arena arena = {0};
    fuzz_use_text(undecorate(name, false, &arena));
    fuzz_use_text(undecorate(name, true, &arena));
    arena_free(&arena);
    free(name);
}

static bool use_function(void *context, const char *name, uint64_t file_offset, uint64_t size)
{
    fuzz_use_text(name);
    return true;
}

static void unpack_sections(const struct elf_image *image)
{
    for (size_t i = 0; i < MIN(image->section_count, (size_t)MAX_SECTIONS); i++) {
        struct elf_section section = elf_image_section(image, i);
        struct buffer storage = {0};
        (void)elf_section_content(image, &section, &storage);
        buffer_free(&storage);
    }
}

static void run_elf(const uint8_t *data, size_t size)
{
    struct error err;
    struct elf_symbols *symbols = elf_symbols_open_memory(data, size, &(struct elf_origin){0}, &err);
    if (!symbols)
        return;
    struct symbol_chain chain;
    for (uint64_t offset = 0; offset < CODE_SIZE; offset += CODE_STEP)
        if (elf_symbols_lookup(symbols, offset, &chain))
            use_chain(&chain);
    elf_symbols_each_function(symbols, use_function, NULL);
    unpack_sections(elf_symbols_image(symbols));
    elf_symbols_close(symbols);
}

// The table stands in for the string sections too.
static void run_dwarf_lines(const uint8_t *data, size_t size)
{
    struct cursor bytes = cursor_over(data, size);
    struct dwarf_lines lines;
    dwarf_lines_read(&(struct dwarf_line_sections){bytes, bytes, bytes, 1, CODE_SIZE}, 0, "/src", &lines);
    for (uint64_t address = 0; address < CODE_SIZE; address += CODE_STEP) {
        const struct dwarf_line *row = dwarf_lines_find(&lines, address);
        if (row && row->file < lines.files.count) {
            fuzz_use_text(lines.files.items[row->file].folder);
            fuzz_use_text(lines.files.items[row->file].name);
        }
    }
    dwarf_lines_free(&lines);
}

static bool find_rule(void *table, uint64_t address, uint32_t *rule)
{
    *rule = unwind_table_find(table, address % CODE_SIZE);
    return true;
}

// The file stands in for the stack too.
static void run_unwind(const uint8_t *data, size_t size)
{
    struct error err;
    struct unwind_table table = {0};
    struct elf_image image;
    if (!elf_image_parse(data, size, &image, &err) || !unwind_table_compile(&image, &table, &err))
        return;
    unwind_table_infer(&table, &image);
    struct unwind_input input = {
        .stack = data, .stack_size = size, .find_rule = find_rule, .context = &table};
    input.registers.known = (1U << UNWIND_REGISTER_COUNT) - 1;
    for (size_t row = 0; row < MIN(table.count, MAX_WALKS); row++) {
        uint64_t addresses[MAX_FRAMES];
        input.registers.pc = table.rows[row].offset;
        unwind_walk(&input, &(struct unwind_output){addresses, .capacity = MAX_FRAMES});
    }
    unwind_table_free(&table);
}

static void run_go(const uint8_t *data, size_t size)
{
    struct error err;
    struct elf_image image;
    if (!elf_image_parse(data, size, &image, &err))
        return;
    struct go_table table;
    go_table_open(&image, &table);
    struct symbol_chain chain;
    for (uint64_t offset = 0; offset < CODE_SIZE; offset += CODE_STEP)
        if (go_table_lookup(&table, table.text_start + offset, &chain))
            use_chain(&chain);
    run_unwind(data, size);
}

static void use_and_free_code(struct jit_code *code)
{
    struct trace *trace = trace_create();
    for (int pass = 0; pass < 2; pass++) {
        ARRAY_EACH (function, &code->functions) {
            uint64_t address = function->start + function->size / 2;
            const struct jit_function *found = jit_code_find(code, address, function->since);
            if (found)
                jit_code_line(code, found, address, trace);
        }
        jit_code_keep_newest(code, code->functions.count / 2);
    }
    trace_destroy(trace);
    jit_code_free(code);
}

static void run_perf_map(const uint8_t *data, size_t size)
{
    struct jit_code code = {0};
    size_t taken = perf_map_read(&code, data, size / 2, 0, false);
    perf_map_read(&code, data + taken, size - taken, 1, true);
    use_and_free_code(&code);
}

static void run_jitdump(const uint8_t *data, size_t size)
{
    struct jit_code code = {0};
    struct jitdump_reader reader = {0};
    size_t taken = jitdump_read(&reader, &code, data, size / 2);
    jitdump_read(&reader, &code, data + taken, size - taken);
    use_and_free_code(&code);
}

static void run_kallsyms(const uint8_t *data, size_t size)
{
    static const uint64_t kernel_text = 0xffffffff81000000;
    struct error err;
    struct kernel_symbols *symbols = kernel_symbols_parse((const char *)data, size, &err);
    struct kernel_symbol symbol;
    for (uint64_t offset = 0; symbols && offset < CODE_SIZE; offset += CODE_STEP) {
        if (kernel_symbols_lookup(symbols, kernel_text + offset, &symbol)) {
            fuzz_use_text(symbol.module);
            fuzz_use_text(symbol.function);
        }
    }
    kernel_symbols_free(symbols);
}

const struct fuzz_target symbol_targets[] = {
    {"pdb", run_pdb},           {"undecorate", run_undecorate},
    {"elf", run_elf},           {"dwarf-lines", run_dwarf_lines},
    {"unwind", run_unwind},     {"go", run_go},
    {"perf-map", run_perf_map}, {"jitdump", run_jitdump},
    {"kallsyms", run_kallsyms}, {0},
};
