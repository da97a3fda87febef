#include "unwind/table.h"

#include "unwind/go_x86_64.h"
#include "unwind/inference_x86_64.h"
#include "unwind/program_x86_64.h"
#include "unwind/stubs_x86_64.h"

static void compile_entries(const struct elf_image *image, const struct call_frames *frames,
                            struct rows *rows)
{
    ARRAY_EACH (function, &frames->functions) {
        if (rows_begin(rows, image, function->start, function->size)) {
            program_compile(frames, function, rows);
            rows_end(rows);
        }
    }
}

static void compile_frames(const struct elf_image *image,
                           void (*read)(const struct elf_image *, struct call_frames *), struct rows *rows)
{
    struct call_frames frames;
    read(image, &frames);
    compile_entries(image, &frames, rows);
    call_frames_free(&frames);
}

bool unwind_table_compile(const struct elf_image *image, struct unwind_table *out, struct error *err)
{
    if (image->machine != ELF_MACHINE_X86_64 || image->word_size != UNWIND_WORD)
        return error_set(err, "only the stacks of x86-64 code can be unwound");

    struct rows rows = {0};
    struct rows filler = {0};
    compile_frames(image, call_frames_read_eh, &rows);
    go_compile(image, &filler);
    if (filler.list.count == 0)
        compile_frames(image, call_frames_read_debug, &filler);
    rows_fill_gaps(&rows, &filler);
    stubs_compile(image, &rows);
    *out = (struct unwind_table){rows.list.items, rows.list.count};
    return true;
}

static void fill_gaps(struct unwind_table *table, struct rows *filler)
{
    struct rows rows = {.list = {.items = table->rows, .count = table->count, .capacity = table->count}};
    rows_fill_gaps(&rows, filler);
    *table = (struct unwind_table){rows.list.items, rows.list.count};
}

void unwind_table_fill_gaps(struct unwind_table *table, const struct elf_image *image,
                            const struct call_frames *frames)
{
    struct rows filler = {0};
    compile_entries(image, frames, &filler);
    fill_gaps(table, &filler);
}

void unwind_table_infer(struct unwind_table *table, const struct elf_image *image)
{
    struct rows filler = {0};
    inference_compile(image, table, &filler);
    fill_gaps(table, &filler);
}

uint32_t unwind_table_find(const struct unwind_table *table, uint64_t file_offset)
{
    size_t low = 0;
    size_t high = table->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (table->rows[middle].offset <= file_offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? table->rows[low - 1].rule : UNWIND_NONE;
}

void unwind_table_free(struct unwind_table *table)
{
    free(table->rows);
    *table = (struct unwind_table){0};
}
