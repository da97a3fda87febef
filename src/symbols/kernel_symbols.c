#include "symbols/kernel_symbols.h"

#include <ctype.h>

#include "base/file.h"
#include "base/map.h"
#include "base/string_pool.h"
#include "base/text.h"
#include "base/units.h"
#include "symbols/function_name.h"
#include "symbols/sorted.h"
#include "symbols/text_fields.h"

// kallsyms gives no sizes. Code further than this from any symbol was loaded after the list was read.
#define FUNCTION_SIZE_MAX (128 * KIB)
#define KALLSYMS_SIZE_MAX (256 * MIB)
#define NOT_CODE UINT32_MAX

struct entry {
    uint64_t start;
    uint32_t name, module;
};

struct kernel_symbols {
    ARRAY(struct entry) entries;
    struct buffer names;
    struct string_pool modules; // id 0 is the kernel itself
    struct map module_starts;
};

static bool is_code(char type)
{
    return tolower((unsigned char)type) == 't' || tolower((unsigned char)type) == 'w';
}

static bool ends_section(const char *name)
{
    return strcmp(name, "_etext") == 0 || strcmp(name, "_einittext") == 0;
}

// Padding belongs to the function that it leads into. A retpoline puts an address in it on the stack.
void kernel_symbol_shorten(char *name)
{
    bool is_padding = text_starts_with(name, "__pfx_") || text_starts_with(name, "__cfi_");
    const char *function = is_padding ? name + strlen("__pfx_") : name;
    size_t length = function_name_length(function);
    memmove(name, function, length);
    name[length] = '\0';
}

static uint32_t add_name(struct kernel_symbols *symbols, struct cursor field)
{
    size_t at = symbols->names.size;
    buffer_append(&symbols->names, field.data, field.size);
    buffer_putc(&symbols->names, '\0');
    char *name = symbols->names.data + at;
    kernel_symbol_shorten(name);
    return ends_section(name) ? NOT_CODE : (uint32_t)at;
}

// "ffffffffc0a01000 t ext4_readdir\t[ext4]"
static void parse_line(struct kernel_symbols *symbols, struct cursor line)
{
    struct entry entry = {.name = NOT_CODE};
    if (!field_take_hex(&line, &entry.start) || entry.start == 0)
        return;
    struct cursor type = field_take(&line);
    struct cursor name = field_take(&line);
    struct cursor module = field_take(&line);
    if (type.size != 1 || name.size == 0 || !is_code((char)type.data[0]))
        return;
    if (module.size > strlen("[]"))
        entry.module = string_pool_intern(&symbols->modules, module.data + 1, module.size - strlen("[]"));
    uint64_t *module_start = map_slot(&symbols->module_starts, entry.module);
    if (*module_start == 0 || entry.start < *module_start)
        *module_start = entry.start;
    entry.name = add_name(symbols, name);
    array_push(&symbols->entries, entry);
}

// Of the names for one address, the last is kept, unless it looks more internal.
static void drop_aliases(struct kernel_symbols *symbols)
{
    struct entry *kept = symbols->entries.items;
    size_t count = 0;
    ARRAY_EACH (entry, &symbols->entries) {
        if (count == 0 || kept[count - 1].start != entry->start)
            kept[count++] = *entry;
        else if (entry->name == NOT_CODE)
            continue;
        else if (kept[count - 1].name == NOT_CODE ||
                 strspn(symbols->names.data + entry->name, "_") <=
                     strspn(symbols->names.data + kept[count - 1].name, "_"))
            kept[count - 1] = *entry;
    }
    symbols->entries.count = count;
}

struct kernel_symbols *kernel_symbols_parse(const char *text, size_t size, struct error *err)
{
    struct kernel_symbols *symbols = xcalloc(1, sizeof *symbols);
    struct cursor in = cursor_over(text, MIN(size, (size_t)KALLSYMS_SIZE_MAX));
    for (struct cursor line; text_next_line(&in, &line);)
        parse_line(symbols, line);
    if (symbols->entries.count == 0) {
        kernel_symbols_free(symbols);
        (void)error_set(err, "the kernel hides its addresses from this user; run as root, with "
                             "kernel.kptr_restrict below 2");
        return NULL;
    }
    sort_by_start(&symbols->entries);
    drop_aliases(symbols);
    return symbols;
}

struct kernel_symbols *kernel_symbols_load(struct error *err)
{
    struct buffer text = {0};
    struct kernel_symbols *symbols = NULL;
    if (file_read("/proc/kallsyms", KALLSYMS_SIZE_MAX, &text, err))
        symbols = kernel_symbols_parse(text.data, text.size, err);
    buffer_free(&text);
    return symbols;
}

bool kernel_symbols_lookup(const struct kernel_symbols *symbols, uint64_t address, struct kernel_symbol *out)
{
    const struct entry *entry = last_starting_by(&symbols->entries, address);
    if (!entry || entry->name == NOT_CODE || address - entry->start >= FUNCTION_SIZE_MAX)
        return false;
    *out = (struct kernel_symbol){
        .module = entry->module ? string_pool_text(&symbols->modules, entry->module) : KERNEL_MODULE_NAME,
        .function = symbols->names.data + entry->name,
        .start = entry->start,
        .module_start = map_get(&symbols->module_starts, entry->module),
    };
    return true;
}

uint64_t kernel_symbols_module_start(const struct kernel_symbols *symbols, const char *module)
{
    uint32_t id = string_pool_find(&symbols->modules, module, strlen(module));
    return id || strcmp(module, KERNEL_MODULE_NAME) == 0 ? map_get(&symbols->module_starts, id) : 0;
}

void kernel_symbols_free(struct kernel_symbols *symbols)
{
    if (!symbols)
        return;
    array_free(&symbols->entries);
    buffer_free(&symbols->names);
    string_pool_free(&symbols->modules);
    map_free(&symbols->module_starts);
    free(symbols);
}
