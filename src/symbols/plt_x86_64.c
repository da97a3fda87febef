#include "symbols/plt_x86_64.h"

#include "base/text.h"

enum {
    ENTRY_SIZE = 16,
    SHORT_ENTRY_SIZE = 8,
    JUMP_THROUGH_SLOT = 0x25ff, // jmp *slot(%rip)
    SECTION_RELA = 4,
    RELOCATION_INDIRECT = 37,
};

static bool find_entry(const struct elf_image *image, uint64_t address, struct cursor *code, uint64_t *base)
{
    for (size_t i = 0; i < image->section_count; i++) {
        struct elf_section section = elf_image_section(image, i);
        if (!(section.flags & ELF_SECTION_IS_CODE) || address - section.address >= section.bytes.size)
            continue;
        if (!text_starts_with(section.name, ".plt") && strcmp(section.name, ".iplt") != 0)
            return false;
        struct cursor first = section.bytes;
        bool is_short = section.entry_size == SHORT_ENTRY_SIZE ||
                        (strcmp(section.name, ".plt") == 0 && cursor_u16(&first) == JUMP_THROUGH_SLOT);
        uint64_t size = is_short ? SHORT_ENTRY_SIZE : ENTRY_SIZE;
        *base = address - (address - section.address) % size;
        cursor_seek(&section.bytes, *base - section.address);
        *code = cursor_sub(&section.bytes, size);
        return true;
    }
    return false;
}

// Linkers put different things before the jump: endbr64, a bnd prefix, the stub's number.
static bool find_slot(struct cursor code, uint64_t base, uint64_t *slot)
{
    for (; cursor_left(&code); cursor_skip(&code, 1)) {
        struct cursor in = code;
        if (cursor_u16(&in) != JUMP_THROUGH_SLOT)
            continue;
        int32_t distance = (int32_t)cursor_u32(&in);
        *slot = base + in.pos + (uint64_t)distance;
        return !in.failed;
    }
    return false;
}

static const char *slot_target(const struct elf_image *image, const struct function_table *functions,
                               const char *section_name, uint64_t slot)
{
    struct elf_section section;
    if (!elf_image_find_section(image, section_name, &section) || section.type != SECTION_RELA)
        return NULL;
    for (struct cursor in = section.bytes; cursor_left(&in);) {
        uint64_t place = cursor_u64(&in);
        uint32_t type = cursor_u32(&in);
        uint32_t symbol = cursor_u32(&in);
        uint64_t addend = cursor_u64(&in);
        if (place != slot)
            continue;
        if (type == RELOCATION_INDIRECT) {
            const struct function_symbol *resolver = function_table_find(functions, addend);
            return resolver ? resolver->name : NULL;
        }
        struct elf_section symbols = elf_image_section(image, section.link);
        const char *name = elf_symbol_name(image, &symbols, symbol);
        return *name ? name : NULL;
    }
    return NULL;
}

const char *plt_target(const struct elf_image *image, const struct function_table *functions,
                       uint64_t address)
{
    struct cursor code;
    uint64_t base = 0;
    uint64_t slot = 0;
    if (image->machine != ELF_MACHINE_X86_64 || !find_entry(image, address, &code, &base) ||
        !find_slot(code, base, &slot))
        return NULL;
    const char *name = slot_target(image, functions, ".rela.plt", slot);
    return name ? name : slot_target(image, functions, ".rela.dyn", slot);
}
