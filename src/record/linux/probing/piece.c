#include "record/linux/probing/piece.h"

enum {
    PIECE_SIZE_MAX = 1 << 22 // bytes
};

// Some of glibc's jumps land just past a prefix.
static bool jumps_are_sound(const struct piece *piece)
{
    bool *is_start = xcalloc(piece->size + 1, sizeof *is_start);
    ARRAY_EACH (instruction, &piece->code) {
        is_start[instruction->address - piece->start] = true;
        is_start[instruction->address - piece->start + 1] |= instruction->takes_no_probe;
    }
    bool is_sound = true;
    ARRAY_EACH (instruction, &piece->code)
        if (instruction->flow == FLOW_JUMP && piece_holds(piece, instruction->target))
            is_sound &= is_start[instruction->target - piece->start];
    free(is_start);
    return is_sound;
}

bool piece_decode(const struct elf_image *image, uint64_t start, uint64_t size, struct piece *out)
{
    *out = (struct piece){start, size};
    struct cursor code = elf_image_bytes_at(image, start);
    bool ok = size > 0 && size <= PIECE_SIZE_MAX;
    uint64_t done = 0;
    struct instruction instruction;
    while (ok && done < size && (ok = instruction_decode(&code, start + done, &instruction))) {
        array_push(&out->code, instruction);
        done += instruction.size;
    }
    ok = ok && done == size && jumps_are_sound(out);
    if (!ok)
        array_free(&out->code);
    return ok;
}
