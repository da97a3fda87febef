// compare_inferred_rules FILE: infers rules for all of the file's code as if it had no call-frame
// information, and prints at how many instructions they agree with that information, differ from it, or are
// missing.
#include <inttypes.h>
#include <stdio.h>

#include "base/mapped_file.h"
#include "symbols/call_frames.h"
#include "symbols/instruction_x86_64.h"
#include "unwind/table.h"

struct tally {
    uint64_t agree, differ, missing;
    uint64_t incomparable; // they start from different registers
};

// After an epilogue has restored a register, compilers still say that it is saved.
static bool slots_agree(uint32_t inferred, uint32_t known, bool is_at_call)
{
    return inferred == known || inferred == UNWIND_SLOT_LOST || !is_at_call;
}

static void compare(uint32_t inferred, uint32_t known, const struct instruction *at, struct tally *tally)
{
    bool is_at_call = at->flow == FLOW_CALL;
    if (inferred == UNWIND_NONE) {
        tally->missing++;
    } else if (unwind_rule_kind(inferred) != unwind_rule_kind(known)) {
        tally->incomparable++;
    } else if (unwind_rule_operand(inferred) == unwind_rule_operand(known) &&
               slots_agree(unwind_rule_bp_slot(inferred), unwind_rule_bp_slot(known), is_at_call) &&
               slots_agree(unwind_rule_bx_slot(inferred), unwind_rule_bx_slot(known), is_at_call)) {
        tally->agree++;
    } else {
        tally->differ++;
        (void)fprintf(stderr, "0x%" PRIx64 ": inferred 0x%x, not 0x%x\n", at->address, inferred, known);
    }
}

// Padding never runs.
static bool is_padding(struct cursor code)
{
    struct encoding encoding;
    return encoding_read(&code, &encoding) && encoding_is_padding(&encoding);
}

static struct tally compare_functions(const struct elf_image *image, const struct unwind_table *inferred,
                                      const struct unwind_table *known)
{
    struct tally tally = {0};
    struct call_frames frames;
    call_frames_read_eh(image, &frames);
    ARRAY_EACH (function, &frames.functions) {
        struct cursor code = elf_image_bytes_at(image, function->start), before = code;
        struct instruction instruction;
        for (uint64_t at = function->start, offset = 0;
             at < function->start + function->size && instruction_decode(&code, at, &instruction);
             at += instruction.size, before = code)
            if (elf_image_address_to_offset(image, at, &offset) && !is_padding(before))
                compare(unwind_table_find(inferred, offset), unwind_table_find(known, offset), &instruction,
                        &tally);
    }
    call_frames_free(&frames);
    return tally;
}

int main(int argc, char **argv)
{
    struct error err = {.message = "usage: compare_inferred_rules FILE"};
    struct mapped_file file;
    struct elf_image image;
    struct unwind_table known, inferred = {0};
    if (argc != 2 || !mapped_file_open(argv[1], &file, &err) ||
        !elf_image_parse(file.data, file.size, &image, &err) || !unwind_table_compile(&image, &known, &err)) {
        (void)fprintf(stderr, "%s\n", err.message);
        return 1;
    }
    unwind_table_infer(&inferred, &image);
    struct tally tally = compare_functions(&image, &inferred, &known);
    printf("{\"agree\": %" PRIu64 ", \"differ\": %" PRIu64 ", \"missing\": %" PRIu64
           ", \"incomparable\": %" PRIu64 "}\n",
           tally.agree, tally.differ, tally.missing, tally.incomparable);
    unwind_table_free(&inferred);
    unwind_table_free(&known);
    mapped_file_close(&file);
    return 0;
}
