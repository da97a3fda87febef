// The `source` query by instruction.
#include <capstone.h>
#include <inttypes.h>

#include "base/text.h"
#include "query/source_listing.h"
#include "symbols/program.h"
#include "symbols/sorted.h"

enum {
    FUNCTION_SIZE_MAX = 1 << 22,
    INSTRUCTION_SIZE_MAX = 15,
    CALL_RELATIVE = 0xe8,
    JUMP_RELATIVE = 0xe9,
    RELATIVE_SIZE = 5,
};

struct spot {
    uint64_t start; // a file offset; for a call, that of its last byte
    location_id location;
    struct cost cost;
};
typedef ARRAY(struct spot) spots;

struct instruction {
    uint64_t offset;
    uint16_t size;
    bool is_shown;
    location_id location; // 0 if it has no cost
    struct cost cost;
};
typedef ARRAY(struct instruction) instructions;

struct disassembly {
    struct listing *listing;
    struct program program;
    csh capstone;
    cs_insn *decoded;
    struct source_line last_line;
};

static bool decode(struct disassembly *work, uint64_t offset)
{
    const struct elf_image *image = work->program.image;
    uint64_t address = 0;
    if (offset >= image->size || !elf_image_offset_to_address(image, offset, &address))
        return false;
    const uint8_t *bytes = image->data + offset;
    size_t size = MIN(image->size - offset, INSTRUCTION_SIZE_MAX);
    return cs_disasm_iter(work->capstone, &bytes, &size, &address, work->decoded);
}

// A sample marks the start of an instruction, which puts the decoder back in step after one that it
// does not know.
static uint16_t instruction_size(struct disassembly *work, uint64_t offset, const struct spot *next,
                                 const struct spot *end)
{
    uint16_t size = decode(work, offset) ? work->decoded->size : 1;
    for (; next < end && next->start < offset + size; next++) {
        if (next->start > offset && next->cost.exc != 0)
            return (uint16_t)(next->start - offset);
    }
    return size;
}

// Cuts the function around `*next` into instructions, and moves past the spots that are in it.
static void split_function(struct disassembly *work, const struct spot **next, const struct spot *end,
                           instructions *out)
{
    uint64_t offset = 0;
    uint64_t stop = 0;
    if (!program_function_extent(&work->program, (*next)->start, &offset, &stop) ||
        stop - offset > FUNCTION_SIZE_MAX || (*next)->start < offset || (*next)->start >= stop) {
        offset = (*next)->start;
        stop = offset + 1;
    }
    do {
        struct instruction instruction = {.offset = offset,
                                          .size = instruction_size(work, offset, *next, end)};
        for (; *next < end && (*next)->start - offset < instruction.size; ++*next) {
            instruction.location = (*next)->location;
            instruction.cost.exc += (*next)->cost.exc;
            instruction.cost.inc += (*next)->cost.inc;
        }
        array_push(out, instruction);
        offset += instruction.size;
    } while (offset < stop);
}

static void mark_context(instructions *code, size_t context)
{
    size_t after = 0;
    size_t before = 0;
    for (size_t i = 0; i < code->count; i++) {
        struct instruction *forward = &code->items[i];
        struct instruction *backward = &code->items[code->count - 1 - i];
        after = forward->location ? context + 1 : after - (after > 0);
        before = backward->location ? context + 1 : before - (before > 0);
        forward->is_shown |= after > 0;
        backward->is_shown |= before > 0;
    }
}

static const char *instruction_text(struct disassembly *work, const struct instruction *instruction)
{
    const cs_insn *decoded = work->decoded;
    if (!decode(work, instruction->offset) || decoded->size != instruction->size)
        return "(unknown)";
    struct arena *arena = &work->listing->result->arena;
    const char *text = *decoded->op_str ? arena_format(arena, "%s %s", decoded->mnemonic, decoded->op_str)
                                        : arena_strdup(arena, decoded->mnemonic);
    struct cursor bytes = cursor_over(decoded->bytes, decoded->size);
    uint8_t opcode = cursor_u8(&bytes);
    uint64_t target = decoded->address + RELATIVE_SIZE + (uint64_t)(int32_t)cursor_u32(&bytes);
    struct symbol_chain chain;
    if ((opcode != CALL_RELATIVE && opcode != JUMP_RELATIVE) ||
        !program_lookup(&work->program, target, &chain))
        return text;
    struct buffer named = {0};
    const char *name = chain.frames[chain.count - 1].function;
    buffer_printf(&named, "%s <", text);
    text_append_clean(&named, name, strlen(name));
    text = arena_format(arena, "%s>", buffer_text(&named));
    buffer_free(&named);
    return text;
}

// The line of the listed function, or else the innermost one. The trace has every file that had a cost.
static struct source_line line_at(struct disassembly *work, uint64_t address)
{
    struct symbol_chain chain;
    if (!program_lookup(&work->program, address, &chain))
        return (struct source_line){0};
    const char *function = strchr(work->listing->function, '!');
    const struct symbol_frame *frame = &chain.frames[0];
    for (size_t i = chain.count; function && i > 0; i--) {
        if (strcmp(chain.frames[i - 1].function, function + 1) == 0)
            frame = &chain.frames[i - 1];
    }
    string_id file = frame->file ? trace_find_text(work->listing->trace, frame->file) : 0;
    return (struct source_line){.file = file, .line = frame->line};
}

// The same from the trace, which keeps its lines when the debug file is no longer at hand.
static struct source_line recorded_line(const struct listing *listing, location_id location)
{
    const struct source_line *lines = trace_location_lines(listing->trace, location);
    size_t i = 0;
    while (strcmp(trace_frame_name(listing->trace, lines[i].frame), listing->function) != 0)
        i++;
    return lines[i];
}

static void add_instruction(struct disassembly *work, const struct instruction *instruction)
{
    struct listing *listing = work->listing;
    uint64_t address = instruction->offset;
    (void)elf_image_offset_to_address(work->program.image, instruction->offset, &address);
    struct source_line line = line_at(work, address);
    if (!line.line && instruction->location)
        line = recorded_line(listing, instruction->location);
    bool is_new_line = line.file != work->last_line.file || line.line != work->last_line.line;
    if (line.line)
        work->last_line = line;
    struct value *cells = listing_add_row(listing, instruction->location ? &instruction->cost : NULL);
    *cells++ = TEXT_VALUE(arena_format(&listing->result->arena, "0x%" PRIx64, address));
    *cells++ = TEXT_VALUE(instruction_text(work, instruction));
    *cells++ = line.file ? TEXT_VALUE(trace_text(listing->trace, line.file)) : NULL_VALUE;
    *cells++ = line.line ? INTEGER_VALUE(line.line) : NULL_VALUE;
    *cells = is_new_line ? source_files_line(&listing->files, line.file, line.line) : NULL_VALUE;
}

static void add_functions(struct disassembly *work, const spots *costs)
{
    instructions code = {0};
    for (const struct spot *next = costs->items, *end = next + costs->count; next < end;) {
        code.count = 0;
        split_function(work, &next, end, &code);
        mark_context(&code, work->listing->context);
        ARRAY_EACH (instruction, &code) {
            if (instruction->is_shown)
                add_instruction(work, instruction);
        }
    }
    array_free(&code);
}

// Two builds of a module can share a name; the one that cost most is listed.
static module_id costliest_module(const struct listing *listing)
{
    double *totals = xcalloc(listing->trace->stacks.modules.count, sizeof *totals);
    module_id best = 0;
    for (size_t i = 0; i < listing->costs.locations.count; i++) {
        const struct location_cost *cost = &listing->costs.locations.items[i];
        const struct location *location = trace_location(listing->trace, cost->location);
        if (location->is_text)
            continue;
        totals[location->module] += cost->cost.inc;
        if (!best || totals[location->module] > totals[best])
            best = location->module;
    }
    free(totals);
    return best;
}

static spots spots_in(const struct listing *listing, module_id module)
{
    spots found = {0};
    for (size_t i = 0; i < listing->costs.locations.count; i++) {
        const struct location_cost *cost = &listing->costs.locations.items[i];
        const struct location *location = trace_location(listing->trace, cost->location);
        if (location->module == module && !location->is_text)
            array_push(&found, (struct spot){location->offset, cost->location, cost->cost});
        else
            result_warn(listing->result, "%s ran from several files; only the costliest is listed",
                        listing->function);
    }
    sort_by_start(&found);
    return found;
}

static bool start_decoder(struct disassembly *work, struct error *err)
{
    if (work->program.image->machine != ELF_MACHINE_X86_64)
        return error_set(err, "only x86-64 code can be disassembled");
    if (cs_open(CS_ARCH_X86, CS_MODE_64, &work->capstone) != CS_ERR_OK)
        return error_set(err, "cannot start the disassembler");
    (void)cs_option(work->capstone, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
    work->decoded = cs_malloc(work->capstone);
    return true;
}

bool listing_by_instruction(struct listing *listing, const struct symbol_settings *settings,
                            struct error *err)
{
    static const struct result_column columns[] = {
        {"address", "Address"},
        {"instruction", "Instruction"},
        {"file", "File", .flags = SHOW_NOT_IN_TEXT},
        {"line", "Line"},
        {"source", "Source", .help = "given where the line changes"},
    };
    module_id module = costliest_module(listing);
    if (!module)
        return error_set(err, "the trace has no addresses for %s; leave out --asm", listing->function);
    struct disassembly work = {.listing = listing};
    if (!program_open(listing->trace, module, settings, &work.program, err))
        return error_context(err, "cannot disassemble %s", listing->function);
    bool ok = start_decoder(&work, err);
    if (ok) {
        listing_add_cost_columns(listing);
        result_add_columns(listing->result, columns, COUNT_OF(columns));
        spots costs = spots_in(listing, module);
        add_functions(&work, &costs);
        array_free(&costs);
        cs_free(work.decoded, 1);
        (void)cs_close(&work.capstone);
    }
    program_close(&work.program);
    return ok;
}
