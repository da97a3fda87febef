// compare_unwind_rules FILE: runs our rule and libdw's for every stretch of the file's code, on the same
// made-up registers and memory, and prints how many agree, differ, or are beyond our rules.
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/map.h"
#include "base/mapped_file.h"
#include "symbols/call_frames.h"
#include "unwind/step_x86_64.h"
#include "unwind/table.h"

enum {
    DWARF_RIP = 16,
    EXPRESSION_DEPTH = 16,
    REGISTER_SPACING = 0x1000000
};

struct tally {
    uint64_t agree, differ, unsupported;
};

// Every word holds a different address, above every register.
static uint64_t word_at(uint64_t address)
{
    return (hash_u64(address) >> 24 | UINT64_C(1) << 40) * UNWIND_WORD;
}

static bool unwind_read(struct unwind_memory *memory, uint64_t address, uint64_t *value)
{
    (void)memory;
    *value = word_at(address);
    return true;
}

static uint64_t register_value(const struct unwind_registers *frame, uint64_t number)
{
    return number < UNWIND_REGISTER_COUNT ? frame->value[number] : frame->pc;
}

static uint64_t combine(uint8_t operation, uint64_t a, uint64_t b)
{
    switch (operation) {
    case DW_OP_plus:
        return a + b;
    case DW_OP_mul:
        return a * b;
    case DW_OP_and:
        return a & b;
    case DW_OP_ge:
        return a >= b;
    case DW_OP_shl:
        return a << b % 64;
    default:
        return 0;
    }
}

static uint64_t evaluate(const Dwarf_Op *ops, size_t count, const struct unwind_registers *frame,
                         uint64_t cfa)
{
    uint64_t stack[EXPRESSION_DEPTH + 2] = {0};
    uint64_t *top = stack + 1;
    for (const Dwarf_Op *op = ops; op < ops + MIN(count, EXPRESSION_DEPTH) && top > stack; op++) {
        if (op->atom == DW_OP_call_frame_cfa) {
            *++top = cfa;
        } else if (op->atom == DW_OP_bregx || op->atom == DW_OP_regx) {
            *++top = register_value(frame, op->number) + op->number2;
        } else if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31) {
            *++top = register_value(frame, op->atom - DW_OP_breg0) + op->number;
        } else if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31) {
            *++top = op->atom - DW_OP_lit0;
        } else if (op->atom == DW_OP_plus_uconst) {
            *top += op->number;
        } else if (op->atom == DW_OP_deref) {
            *top = word_at(*top);
        } else if (op->atom != DW_OP_stack_value) {
            top--;
            *top = combine(op->atom, top[0], top[1]);
        }
    }
    return *top;
}

// `if_absent` stands for a register that has no rule.
static uint64_t caller_value(Dwarf_Frame *rules, int number, const struct unwind_registers *frame,
                             uint64_t cfa, uint64_t if_absent)
{
    Dwarf_Op storage[3];
    Dwarf_Op *ops = NULL;
    size_t count = 0;
    if (dwarf_frame_register(rules, number, storage, &ops, &count) != 0 || count == 0)
        return if_absent;
    uint64_t value = evaluate(ops, count, frame, cfa);
    uint8_t last = ops[count - 1].atom;
    return last == DW_OP_stack_value || last == DW_OP_regx ? value : word_at(value);
}

static bool agrees(Dwarf_Frame *rules, uint32_t rule, uint64_t address)
{
    struct unwind_registers before = {.pc = address, .known = UNWIND_ALL_KNOWN};
    for (size_t i = 0; i < UNWIND_REGISTER_COUNT; i++)
        before.value[i] = (i == UNWIND_RSP ? 1 : i + 2) * REGISTER_SPACING;
    struct unwind_registers after = before;
    enum unwind_end end = unwind_step(rule, &after, NULL);

    Dwarf_Op *ops = NULL;
    size_t count = 0;
    uint64_t cfa = dwarf_frame_cfa(rules, &ops, &count) == 0 ? evaluate(ops, count, &before, 0) : 0;
    uint64_t pc = caller_value(rules, DWARF_RIP, &before, cfa, 0);
    if (end != UNWIND_CONTINUE)
        return end == UNWIND_WHOLE ? pc == 0
                                   : end == UNWIND_END_NO_PROGRESS && cfa <= before.value[UNWIND_RSP];
    bool same = after.pc == pc && after.value[UNWIND_RSP] == cfa;
    const int restored[] = {UNWIND_RBP, UNWIND_RBX};
    for (size_t i = 0; i < COUNT_OF(restored); i++) {
        if (after.known >> restored[i] & 1)
            same &= after.value[restored[i]] ==
                    caller_value(rules, restored[i], &before, cfa, before.value[restored[i]]);
    }
    return same;
}

// Checks the first and last byte of each of libdw's rows.
static void compare_function(Dwarf_CFI *cfi, const struct elf_image *image, const struct unwind_table *table,
                             const struct call_frame *function, struct tally *tally)
{
    Dwarf_Frame *rules = NULL;
    for (Dwarf_Addr at = function->start, end = 0;
         at < function->start + function->size && dwarf_cfi_addrframe(cfi, at, &rules) == 0; at = end) {
        (void)dwarf_frame_info(rules, NULL, &end, NULL);
        const uint64_t addresses[] = {at, end - 1};
        for (size_t i = 0; i < COUNT_OF(addresses); i++) {
            uint64_t offset = 0;
            (void)elf_image_address_to_offset(image, addresses[i], &offset);
            uint32_t rule = unwind_table_find(table, offset);
            if (unwind_rule_kind(rule) == UNWIND_UNSUPPORTED) {
                tally->unsupported++;
            } else if (agrees(rules, rule, addresses[i])) {
                tally->agree++;
            } else {
                tally->differ++;
                (void)fprintf(stderr, "0x%" PRIx64 ": rule 0x%x differs\n", addresses[i], rule);
            }
        }
        free(rules);
    }
}

static void compare_all(Dwarf_CFI *cfi, const struct elf_image *image, const struct unwind_table *table,
                        void (*read_frames)(const struct elf_image *, struct call_frames *),
                        struct tally *tally)
{
    struct call_frames frames;
    read_frames(image, &frames);
    ARRAY_EACH (function, &frames.functions)
        compare_function(cfi, image, table, function, tally);
    call_frames_free(&frames);
}

int main(int argc, char **argv)
{
    struct error err = {.message = "usage: compare_unwind_rules FILE"};
    struct mapped_file file;
    struct elf_image image;
    struct unwind_table table;
    if (argc != 2 || !mapped_file_open(argv[1], &file, &err) ||
        !elf_image_parse(file.data, file.size, &image, &err) || !unwind_table_compile(&image, &table, &err)) {
        (void)fprintf(stderr, "%s\n", err.message);
        return 1;
    }
    (void)elf_version(EV_CURRENT);
    int fd = open(argv[1], O_RDONLY | O_CLOEXEC);
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    Dwarf_CFI *cfi = dwarf_getcfi_elf(elf);
    Dwarf *dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
    struct tally tally = {0};
    compare_all(cfi, &image, &table, call_frames_read_eh, &tally);
    compare_all(dwarf_getcfi(dwarf), &image, &table, call_frames_read_debug, &tally);
    printf("{\"agree\": %" PRIu64 ", \"differ\": %" PRIu64 ", \"unsupported\": %" PRIu64 "}\n", tally.agree,
           tally.differ, tally.unsupported);
    dwarf_end(dwarf);
    dwarf_cfi_end(cfi);
    elf_end(elf);
    close(fd);
    unwind_table_free(&table);
    mapped_file_close(&file);
    return 0;
}
