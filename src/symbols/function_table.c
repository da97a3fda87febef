#include "symbols/function_table.h"

#include "symbols/sorted.h"

enum {
    SECTION_SYMTAB = 2,
    SECTION_DYNSYM = 11,
    SYMBOL_UNTYPED = 0,
    SYMBOL_FUNCTION = 2,
    SYMBOL_INDIRECT_FUNCTION = 10,
    SYMBOL_TYPE_BITS = 4,
    SYMBOL_SIZE_32 = 16,
    SYMBOL_SIZE_64 = 24,
    NESTING_MAX = 8,
    ALIAS_LENGTH_MAX = 1024,
};

struct raw_symbol {
    uint64_t value, size;
    uint32_t name;
    uint16_t section;
    uint8_t info;
};

static struct raw_symbol read_symbol(struct cursor *in, size_t word_size)
{
    struct raw_symbol symbol = {.name = cursor_u32(in)};
    if (word_size == sizeof(uint32_t)) {
        symbol.value = cursor_u32(in);
        symbol.size = cursor_u32(in);
    }
    symbol.info = cursor_u8(in);
    cursor_skip(in, 1); // visibility
    symbol.section = cursor_u16(in);
    if (word_size == sizeof(uint64_t)) {
        symbol.value = cursor_u64(in);
        symbol.size = cursor_u64(in);
    }
    return symbol;
}

const char *elf_symbol_name(const struct elf_image *image, const struct elf_section *symbols, uint64_t index)
{
    struct cursor in = symbols->bytes;
    cursor_skip(&in, index * (image->word_size == sizeof(uint64_t) ? SYMBOL_SIZE_64 : SYMBOL_SIZE_32));
    struct raw_symbol symbol = read_symbol(&in, image->word_size);
    return in.failed ? "" : elf_string(elf_image_section(image, symbols->link).bytes, symbol.name);
}

// On ARM and RISC-V, labels such as "$x" and "$d.1" only mark where code of one kind, or data, begins.
static bool is_mapping_symbol(const struct elf_image *image, unsigned type, const char *name)
{
    return image->machine != ELF_MACHINE_X86_64 && type == SYMBOL_UNTYPED && *name == '$';
}

static void add_symbols(struct function_table *table, const struct elf_image *image,
                        const struct elf_section *symbols)
{
    struct cursor names = elf_image_section(image, symbols->link).bytes;
    struct elf_section home = {0};
    size_t home_index = 0;
    for (struct cursor in = symbols->bytes; cursor_left(&in);) {
        struct raw_symbol symbol = read_symbol(&in, image->word_size);
        unsigned type = symbol.info % (1U << SYMBOL_TYPE_BITS);
        if (in.failed ||
            (type != SYMBOL_FUNCTION && type != SYMBOL_INDIRECT_FUNCTION && type != SYMBOL_UNTYPED))
            continue;
        if (symbol.section != home_index) {
            home_index = symbol.section;
            home = elf_image_section(image, home_index);
        }
        if (image->machine == ELF_MACHINE_ARM)
            symbol.value &= ~UINT64_C(1); // it marks Thumb code
        const char *name = elf_string(names, symbol.name);
        uint64_t position = symbol.value - home.address;
        if (!(home.flags & ELF_SECTION_IS_CODE) || position >= home.size || symbol.name == 0 ||
            is_mapping_symbol(image, type, name))
            continue;
        uint64_t size = symbol.size ? symbol.size : home.size - position;
        array_push(&table->functions, (struct function_symbol){
                                          .start = symbol.value,
                                          .name = name,
                                          .size = (uint32_t)MIN(size, UINT32_MAX),
                                          .is_local = symbol.info >> SYMBOL_TYPE_BITS == 0,
                                          .is_label = symbol.size == 0,
                                      });
    }
}

// Empty if there is none.
static struct elf_section section_of_type(const struct elf_image *image, uint32_t type)
{
    for (size_t i = 0; i < image->section_count; i++) {
        struct elf_section section = elf_image_section(image, i);
        if (section.type == type)
            return section;
    }
    return (struct elf_section){0};
}

bool function_table_add(struct function_table *table, const struct elf_image *image)
{
    struct elf_section exported = section_of_type(image, SECTION_DYNSYM);
    struct elf_section all = section_of_type(image, SECTION_SYMTAB);
    add_symbols(table, image, &exported);
    add_symbols(table, image, &all);
    return all.bytes.size > 0;
}

static uint64_t find_address(const struct elf_image *image, uint32_t section_type, const char *name)
{
    struct elf_section symbols = section_of_type(image, section_type);
    struct cursor names = elf_image_section(image, symbols.link).bytes;
    while (cursor_left(&symbols.bytes)) {
        struct raw_symbol symbol = read_symbol(&symbols.bytes, image->word_size);
        if (symbol.section != 0 && strcmp(elf_string(names, symbol.name), name) == 0)
            return symbol.value;
    }
    return 0;
}

uint64_t elf_exported_address(const struct elf_image *image, const char *name)
{
    return find_address(image, SECTION_DYNSYM, name);
}

uint64_t elf_symbol_address(const struct elf_image *image, const char *name)
{
    return find_address(image, SECTION_SYMTAB, name);
}

static size_t leading_underscores(const char *name)
{
    size_t count = 0;
    while (count < ALIAS_LENGTH_MAX && name[count] == '_')
        count++;
    return count;
}

static size_t length_before_version(const char *name)
{
    size_t length = 0;
    while (length < ALIAS_LENGTH_MAX && name[length] && name[length] != '@')
        length++;
    return length;
}

// Among aliases: malloc before __libc_malloc, and free before cfree.
static bool is_better(const struct function_symbol *a, const struct function_symbol *b)
{
    int order = COMPARE(a->is_label, b->is_label);
    if (order == 0)
        order = COMPARE(leading_underscores(a->name), leading_underscores(b->name));
    if (order == 0)
        order = COMPARE(a->is_local, b->is_local);
    if (order == 0)
        order = COMPARE(length_before_version(a->name), length_before_version(b->name));
    return order ? order < 0 : strncmp(a->name, b->name, ALIAS_LENGTH_MAX) < 0;
}

void function_table_finish(struct function_table *table)
{
    sort_by_start(&table->functions);
    struct function_symbol *kept = table->functions.items;
    size_t count = 0;
    ARRAY_EACH (symbol, &table->functions) {
        struct function_symbol *last = count ? &kept[count - 1] : NULL;
        if (last && last->start == symbol->start) {
            if (is_better(symbol, last))
                *last = *symbol;
            continue;
        }
        bool is_inside_last = last && symbol->start - last->start < last->size;
        if (is_inside_last && last->is_label)
            last->size = (uint32_t)(symbol->start - last->start);
        else if (is_inside_last && symbol->is_label)
            continue;
        kept[count++] = *symbol;
    }
    table->functions.count = table->functions.capacity = count; // about half were aliases
    table->functions.items = xreallocarray(kept, count, sizeof *kept);
}

const struct function_symbol *function_table_find(const struct function_table *table, uint64_t address)
{
    const struct function_symbol *last = last_starting_by(&table->functions, address);
    size_t count = last ? (size_t)(last - table->functions.items) + 1 : 0;
    // Assembly code can put one function inside another.
    for (size_t back = 0; back < MIN(count, NESTING_MAX); back++) {
        const struct function_symbol *symbol = last - back;
        if (address - symbol->start < symbol->size)
            return symbol;
    }
    return NULL;
}

void function_table_free(struct function_table *table)
{
    array_free(&table->functions);
}
