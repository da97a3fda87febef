#include "record/linux/bpf/return_stub_x86_64.h"
#include "record/linux/probing/padding.h"

enum {
    FUNCTION_ALIGNMENT = 16,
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
    while (filler.end % FUNCTION_ALIGNMENT != 0 && take_filler(&code, &encoding))
        filler.end += encoding.size;
    return filler;
}

// Filler leads up to a jump's target or to another function. Any other is there for a purpose.
static bool only_aligns(struct elf_symbols *symbols, const struct piece *piece, struct padding filler)
{
    uint64_t start, size;
    if (!filler.is_in_function)
        return !elf_symbols_function_extent(symbols, filler.start, &start, &size) &&
               !elf_symbols_function_extent(symbols, filler.end - 1, &start, &size);
    ARRAY_EACH (instruction, &piece->code)
        if (instruction->target == filler.end)
            return true;
    return false;
}

void padding_find(const struct landings *landings, uint64_t start, uint64_t end, padding_array *out)
{
    piece_array pieces = landings_neighbours(landings, start, end + FUNCTION_ALIGNMENT);
    ARRAY_EACH (piece, &pieces) {
        ARRAY_EACH (instruction, &piece->code) {
            uint64_t after = instruction->address + instruction->size;
            bool never_returns = instruction->flow == FLOW_CALL && !piece_holds(piece, after);
            if ((instruction_falls_through(instruction) && !never_returns) || after < start || after >= end)
                continue;
            struct padding filler = filler_at(landings->image, after);
            filler.is_in_function = piece_holds(piece, after);
            if (filler.end > after && filler.end % PADDING_ALIGNMENT == 0 &&
                only_aligns(landings->symbols, piece, filler) &&
                !landings_within(landings, &pieces, filler.start, filler.end))
                array_push(out, filler);
        }
    }
    pieces_free(&pieces);
}
