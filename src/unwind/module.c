#include "unwind/module.h"

#include "symbols/call_frames.h"

static bool misses_most_code(const struct unwind_table *table, const struct elf_image *image)
{
    uint64_t covered = 0;
    for (size_t i = 1; i < table->count; i++)
        if (table->rows[i - 1].rule != UNWIND_NONE)
            covered += table->rows[i].offset - table->rows[i - 1].offset;
    struct elf_section text;
    return elf_image_find_section(image, ".text", &text) && covered < text.size / 2;
}

bool unwind_table_for_program(const struct program *program, struct unwind_table *out)
{
    struct error ignored;
    if (!unwind_table_compile(program->image, out, &ignored))
        return false;
    // musl, for one, is built with no .eh_frame, and stripping moves its .debug_frame to the debug file.
    if (misses_most_code(out, program->image)) {
        struct call_frames frames;
        program_read_debug_frames(program, &frames);
        unwind_table_fill_gaps(out, program->image, &frames);
        call_frames_free(&frames);
    }
    unwind_table_infer(out, program->image);
    return true;
}

bool unwind_table_for_module(const struct trace *trace, module_id module,
                             const struct symbol_settings *settings, struct unwind_table *out)
{
    struct program program = {0};
    struct error ignored;
    bool ok =
        program_open(trace, module, settings, &program, &ignored) && unwind_table_for_program(&program, out);
    program_close(&program);
    return ok;
}
