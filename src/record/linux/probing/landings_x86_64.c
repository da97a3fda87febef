#include <limits.h>

#include "record/linux/bpf/return_stub_x86_64.h"
#include "record/linux/probing/landings.h"

// Decoding a large program would take seconds, so all that looks like a jump or a call is taken for one.
static void mark_far_targets(struct cursor code, size_t file_offset, uint8_t *marks)
{
    const uint8_t *bytes = code.data + code.pos;
    size_t size = code.size - code.pos;
    for (size_t at = 0; at + sizeof(struct near_jump) <= size; at++) {
        if (bytes[at] != OPCODE_NEAR_JUMP && bytes[at] != OPCODE_CALL &&
            !(at > 0 && bytes[at - 1] == OPCODE_ESCAPE && (bytes[at] & OPCODE_ROW) == OPCODE_NEAR_BRANCHES))
            continue;
        const struct near_jump *jump = (const struct near_jump *)(bytes + at);
        size_t target = at + sizeof *jump + (size_t)jump->distance;
        if (target < size)
            marks[(file_offset + target) / CHAR_BIT] |= 1 << (file_offset + target) % CHAR_BIT;
    }
}

struct landings landings_find(struct elf_symbols *symbols, const struct elf_image *image)
{
    struct landings landings = {symbols, image, xcalloc(image->size / CHAR_BIT + 1, 1)};
    for (size_t i = 0; i < image->load_count; i++) {
        struct cursor code = elf_image_bytes_at(image, image->loads[i].address);
        if ((image->loads[i].flags & ELF_SEGMENT_IS_CODE) && code.pos < code.size)
            mark_far_targets(code, (size_t)(code.data + code.pos - image->data), landings.far_targets);
    }
    return landings;
}

void landings_free(struct landings *landings)
{
    free(landings->far_targets);
}

piece_array landings_neighbours(const struct landings *landings, uint64_t start, uint64_t end)
{
    piece_array pieces = {0};
    for (uint64_t at = start - MIN(start, SHORT_JUMP_REACH), first, size; at < end + SHORT_JUMP_REACH; at++) {
        struct piece piece;
        if (!elf_symbols_function_extent(landings->symbols, at, &first, &size))
            continue;
        at = MAX(at, first + size - 1);
        if (piece_decode(landings->image, first, size, &piece))
            array_push(&pieces, piece);
    }
    return pieces;
}

void pieces_free(piece_array *pieces)
{
    ARRAY_EACH (piece, pieces)
        array_free(&piece->code);
    array_free(pieces);
}

bool landings_within(const struct landings *landings, const piece_array *neighbours, uint64_t start,
                     uint64_t end)
{
    for (uint64_t address = start, offset; address < end; address++)
        if (!elf_image_address_to_offset(landings->image, address, &offset) ||
            offset >= landings->image->size ||
            landings->far_targets[offset / CHAR_BIT] >> offset % CHAR_BIT & 1)
            return true;
    ARRAY_EACH (piece, neighbours)
        ARRAY_EACH (instruction, &piece->code)
            if ((instruction->target >= start && instruction->target < end) ||
                (instruction->flow == FLOW_INDIRECT_JUMP && piece_holds(piece, start)))
                return true;
    return false;
}
