#include "record/linux/bpf/return_stub_x86_64.h"
#include "record/linux/probing/padding.h"
#include "record/linux/probing/piece.h"

enum {
    FUNCTION_ALIGNMENT = 16,
    PADDING_MAX = 64,
};

static bool take_filler(struct cursor *code, struct encoding *out)
{
    return encoding_read(code, out) && ((out->map == MAP_PLAIN && out->opcode == OPCODE_BREAKPOINT) ||
                                        (encoding_is_padding(out) && out->opcode != OPCODE_BRANCH_TARGET));
}

// A function may begin with nops of its own, so filler is not followed past a place where one may begin.
static struct padding filler_at(const struct elf_image *image, uint64_t start)
{
    struct cursor code = elf_image_bytes_at(image, start);
    struct padding filler = {start, start};
    struct encoding encoding;
    while (filler.end % FUNCTION_ALIGNMENT != 0 && filler.end - start < PADDING_MAX &&
           take_filler(&code, &encoding))
        filler.end += encoding.size;
    return filler;
}

// Within a function, filler must lead up to a jump's target, and the targets of all jumps must be known.
static bool never_runs(struct elf_symbols *symbols, const struct piece *piece, struct padding filler)
{
    bool leads_to_target = false, has_unknown_targets = false;
    ARRAY_EACH (instruction, &piece->code) {
        if (instruction->target >= filler.start && instruction->target < filler.end)
            return false;
        leads_to_target |= instruction->target == filler.end;
        has_unknown_targets |= instruction->flow == FLOW_INDIRECT_JUMP;
    }
    if (piece_holds(piece, filler.start))
        return leads_to_target && !has_unknown_targets;
    uint64_t start, size;
    return !elf_symbols_function_extent(symbols, filler.start, &start, &size) &&
           !elf_symbols_function_extent(symbols, filler.end - 1, &start, &size);
}

void padding_find(struct elf_symbols *symbols, const struct elf_image *code, uint64_t start, uint64_t end,
                  padding_array *out)
{
    for (uint64_t address = start, first, size; address < end; address++) {
        struct piece piece;
        if (!elf_symbols_function_extent(symbols, address, &first, &size))
            continue;
        address = MAX(address, first + size - 1);
        if (!piece_decode(code, first, size, &piece))
            continue;
        ARRAY_EACH (instruction, &piece.code) {
            uint64_t after = instruction->address + instruction->size;
            bool never_returns = instruction->flow == FLOW_CALL && !piece_holds(&piece, after);
            if ((instruction_falls_through(instruction) && !never_returns) || after < start || after >= end)
                continue;
            struct padding filler = filler_at(code, after);
            if (filler.end > after && filler.end % PADDING_ALIGNMENT == 0 &&
                never_runs(symbols, &piece, filler))
                array_push(out, filler);
        }
        array_free(&piece.code);
    }
}
