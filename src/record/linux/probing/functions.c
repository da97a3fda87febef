#include "record/linux/probing/functions.h"

#include <elf.h>
#include <fnmatch.h>

#include "base/map.h"
#include "base/suggest.h"
#include "base/text.h"
#include "symbols/go_table.h"
#include "symbols/linux/demangle.h"

struct matching {
    const char *pattern;
    struct function_table *chosen;
    struct buffer name;
    struct map indirect; // addresses
    size_t count;
    bool saw_indirect;
};

static bool has_mark(const char *symbol, const char *mark)
{
    const char *found = strstr(symbol, mark);
    return found && (found[strlen(mark)] == '\0' || found[strlen(mark)] == '.');
}

// A function calls the part that the compiler split from it, so one name for both would count calls twice.
void function_display_name(const char *symbol, struct buffer *out)
{
    demangle_append(out, symbol);
    if (has_mark(symbol, ".part"))
        buffer_puts(out, ".part");
}

// Go and C++ have * and [ in their names, so the pattern is also tried as it stands.
static bool matches(const char *pattern, const char *name)
{
    return strcmp(pattern, name) == 0 || fnmatch(pattern, name, 0) == 0;
}

static const char *display_name(struct matching *matching, const char *symbol)
{
    matching->name.size = 0;
    function_display_name(symbol, &matching->name);
    return buffer_text(&matching->name);
}

bool function_is_fragment(const char *symbol)
{
    return has_mark(symbol, ".cold") || has_mark(symbol, ".__part") || has_mark(symbol, ".eh");
}

static void offer(struct matching *matching, const struct function_symbol *function)
{
    if (function->is_label || function_is_fragment(function->name) ||
        !(matches(matching->pattern, function->name) ||
          matches(matching->pattern, display_name(matching, function->name))))
        return;
    if (map_get(&matching->indirect, function->start)) {
        matching->saw_indirect = true;
        return;
    }
    array_push(&matching->chosen->functions, *function);
    matching->count++;
}

// The code under such a symbol, as under strlen, runs once to choose the real function.
static void list_indirect(const struct elf_image *image, struct map *addresses)
{
    for (size_t i = 0; i < image->section_count; i++) {
        struct elf_section section = elf_image_section(image, i);
        bool has_symbols = section.type == SHT_SYMTAB || section.type == SHT_DYNSYM;
        Elf64_Sym symbol;
        while (has_symbols && cursor_left(&section.bytes) >= sizeof symbol) {
            memcpy(&symbol, cursor_take(&section.bytes, sizeof symbol), sizeof symbol);
            if (ELF64_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC)
                map_put(addresses, symbol.st_value, true);
        }
    }
}

// Every alias is kept.
static void list_functions(struct elf_symbols *symbols, struct function_table *all)
{
    const struct elf_image *image = elf_symbols_image(symbols);
    uint64_t start, size;
    (void)elf_symbols_function_extent(symbols, image->entry, &start, &size); // looks for the debug file
    if (function_table_add(all, image) ||
        (elf_symbols_debug_image(symbols) && function_table_add(all, elf_symbols_debug_image(symbols))))
        return;
    struct go_table go;
    go_table_open(image, &go);
    struct go_function function;
    for (size_t i = 0; i < go.function_count; i++)
        if (go_table_function(&go, i, &function))
            array_push(&all->functions, (struct function_symbol){function.start, function.name,
                                                                 (uint32_t)(function.end - function.start)});
}

static bool explain_no_match(struct matching *matching, const struct function_table *all, struct error *err)
{
    const char *pattern = matching->pattern;
    if (matching->saw_indirect)
        return error_set(err, "'%s' only picks a version for the CPU at load time; probe those, as '*%s_*'",
                         pattern, pattern);
    struct arena names = {0};
    struct suggestion suggestion = {.typed = pattern};
    const char *longer = NULL;
    ARRAY_EACH (function, &all->functions) {
        const char *name = arena_strdup(&names, display_name(matching, function->name));
        suggestion_offer(&suggestion, name);
        if (!longer && strstr(name, pattern))
            longer = name;
    }
    if (suggestion.best || longer)
        error_set(err, "no function matches '%s'; did you mean '%s'?", pattern,
                  longer ? longer : suggestion.best);
    else
        error_set(err, "no function matches '%s'; it may be inlined, stripped, or in another file", pattern);
    arena_free(&names);
    return false;
}

bool functions_match(struct elf_symbols *symbols, const char *pattern, struct function_table *chosen,
                     struct error *err)
{
    struct function_table all = {0};
    list_functions(symbols, &all);
    struct matching matching = {pattern, chosen};
    list_indirect(elf_symbols_image(symbols), &matching.indirect);
    ARRAY_EACH (function, &all.functions)
        offer(&matching, function);
    bool ok = matching.count > 0 || explain_no_match(&matching, &all, err);
    buffer_free(&matching.name);
    map_free(&matching.indirect);
    function_table_free(&all);
    return ok;
}
