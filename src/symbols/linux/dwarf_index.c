#include "symbols/linux/dwarf_index.h"

#include <dwarf.h>

#include "base/file.h"
#include "base/map.h"
#include "base/mapped_pages.h"
#include "base/string_pool.h"
#include "base/text.h"
#include "symbols/linux/debug_file.h"
#include "symbols/linux/dwarf_lines.h"
#include "symbols/linux/dwarf_name.h"
#include "symbols/linux/dwarf_scopes.h"
#include "symbols/linux/dwarf_sections.h"
#include "symbols/sorted.h"

enum {
    UNIT_RANGES_MAX = 1 << 24,
    OVERLAP_MAX = 8,
    UNOPTIMISED_SHARE = 4, // this part of the lookups; an optimised program may link in a little such code
};

struct unit {
    Dwarf_Die entry;   // has the lines
    Dwarf_Die content; // has the functions; with split DWARF, it is in another file
    bool is_read, is_unoptimised;
    struct dwarf_scopes scopes;
    struct dwarf_lines lines;
};

struct unit_range {
    uint64_t start, end;
    size_t unit;
};

struct dwarf_index {
    const struct elf_file *file;
    struct elf_file shared_file;
    struct dwarf_sections own, shared;
    struct dwarf_line_sections sections;
    ARRAY(struct unit) units;
    ARRAY(struct unit_range) ranges;
    struct string_pool strings;
    struct map names; // a function's entry -> its string
    struct buffer scratch;
    size_t lookups, unoptimised_lookups;
};

bool dwarf_is_in(const struct elf_file *file)
{
    struct elf_section section;
    return elf_file_is_open(file) && file->fd >= 0 &&
           (elf_image_find_section(&file->image, ".debug_info", &section) ||
            elf_image_find_section(&file->image, ".zdebug_info", &section));
}

static void find_sections(struct dwarf_index *index)
{
    struct dwarf_line_sections *out = &index->sections;
    out->code_start = UINT64_MAX;
    for (size_t i = 0; i < index->file->image.section_count; i++) {
        struct elf_section section = elf_image_section(&index->file->image, i);
        const char *name = section.name + strspn(section.name, ".z"); // .zdebug_line is the same
        if (section.flags & ELF_SECTION_IS_CODE) {
            out->code_start = MIN(out->code_start, MAX(section.address, 1)); // 0 always means discarded
            out->code_end = MAX(out->code_end, section.address + section.size);
        } else if (strcmp(name, "debug_line") == 0) {
            out->programs = dwarf_sections_bytes(&index->own, i);
        } else if (strcmp(name, "debug_line_str") == 0) {
            out->line_strings = dwarf_sections_bytes(&index->own, i);
        } else if (strcmp(name, "debug_str") == 0) {
            out->strings = dwarf_sections_bytes(&index->own, i);
        }
    }
}

// .debug_aranges would be quicker, but clang leaves it out, and one program can mix compilers.
static void list_units(struct dwarf_index *index)
{
    Dwarf_Die entry;
    uint8_t type = 0;
    uint64_t released_at = 0;
    for (Dwarf_CU *unit = NULL;
         dwarf_get_units(index->own.dwarf, unit, &unit, NULL, &type, &entry, NULL) == 0;) {
        if (mapped_pages_are_due(&released_at, dwarf_dieoffset(&entry)))
            dwarf_index_release_pages(index);
        if (type != DW_UT_compile && type != DW_UT_skeleton)
            continue;
        struct unit_range range = {.unit = index->units.count};
        Dwarf_Addr base = 0;
        for (ptrdiff_t next = 0; index->ranges.count < UNIT_RANGES_MAX &&
                                 (next = dwarf_ranges(&entry, next, &base, &range.start, &range.end)) > 0;) {
            if (range.start >= index->sections.code_start && range.start < range.end)
                array_push(&index->ranges, range);
        }
        array_push(&index->units, (struct unit){.entry = entry, .content = entry});
    }
    sort_by_start(&index->ranges);
}

// Left alone, libdw would open whatever path .gnu_debugaltlink names, and use it unchecked.
static bool attach_shared_file(struct dwarf_index *index, const struct elf_origin *origin)
{
    if (debug_file_find_shared(index->file, origin, &index->shared_file) &&
        dwarf_sections_open(&index->shared_file, origin->avoids_disk, &index->shared))
        dwarf_setalt(index->own.dwarf, index->shared.dwarf);
    struct elf_section link;
    return index->shared.dwarf || !elf_image_find_section(&index->file->image, ".gnu_debugaltlink", &link);
}

struct dwarf_index *dwarf_index_open(const struct elf_file *file, const struct elf_origin *origin)
{
    if (!dwarf_is_in(file))
        return NULL;
    struct dwarf_index *index = xcalloc(1, sizeof *index);
    index->file = file;
    if (!dwarf_sections_open(file, origin->avoids_disk, &index->own) || !attach_shared_file(index, origin)) {
        dwarf_index_close(index);
        return NULL;
    }
    find_sections(index);
    list_units(index);
    return index;
}

void dwarf_index_release_pages(const struct dwarf_index *index)
{
    if (!index)
        return;
    dwarf_sections_release_pages(&index->own);
    dwarf_sections_release_pages(&index->shared);
}

void dwarf_index_close(struct dwarf_index *index)
{
    if (!index)
        return;
    ARRAY_EACH (unit, &index->units) {
        dwarf_scopes_free(&unit->scopes);
        dwarf_lines_free(&unit->lines);
    }
    array_free(&index->units);
    array_free(&index->ranges);
    string_pool_free(&index->strings);
    map_free(&index->names);
    buffer_free(&index->scratch);
    dwarf_sections_close(&index->own);
    dwarf_sections_close(&index->shared);
    elf_file_close(&index->shared_file);
    free(index);
}

static const char *text_attribute(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    const char *text = dwarf_formstring(dwarf_attr(entry, name, &attribute));
    return text ? text : "";
}

static uint32_t number_attribute(Dwarf_Die *entry, unsigned name, uint32_t otherwise)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value = 0;
    return dwarf_formudata(dwarf_attr(entry, name, &attribute), &value) == 0 ? (uint32_t)value : otherwise;
}

// Frees `path`.
static bool is_special_file(char *path)
{
    struct file_info info;
    bool is_special = file_inspect(path, &info) && !info.is_regular;
    free(path);
    return is_special;
}

// libdw opens a .dwo file beside the program or in the build folder, and newer versions first try the
// program's path with .dwp added. A FIFO in any of those places would hang it.
static bool split_file_is_safe(const struct dwarf_index *index, Dwarf_Die *skeleton)
{
    const char *name = text_attribute(skeleton, DW_AT_dwo_name);
    if (!*name)
        name = text_attribute(skeleton, DW_AT_GNU_dwo_name);
    char *link = xformat("/proc/self/fd/%d", index->file->fd);
    char *program = path_resolve(link);
    const char *folder = text_attribute(skeleton, DW_AT_comp_dir);
    int size = program ? (int)(text_base_name(program) - program) : 0;
    bool is_safe = !program || !is_special_file(xformat("%s.dwp", program));
    if (*name == '/')
        is_safe = is_safe && !is_special_file(xstrdup(name));
    else
        is_safe = is_safe && program && !is_special_file(xformat("%.*s%s", size, program, name)) &&
                  !is_special_file(xformat("%.*s%s/%s", *folder == '/' ? 0 : size, program, folder, name));
    free(program);
    free(link);
    return is_safe;
}

// gcc lists its switches, and the last -O counts. With link-time optimisation they are only the linker's.
static bool is_unoptimised(const char *producer)
{
    if (text_starts_with(producer, "GNU GIMPLE") || (!strstr(producer, " -g") && !strstr(producer, " -m")))
        return false;
    const char *level = " -O0";
    for (const char *next = producer; (next = strstr(next, " -O")); next++)
        level = next;
    return text_starts_with(level, " -O0");
}

const struct elf_image *dwarf_index_shared_image(const struct dwarf_index *index)
{
    return index->shared.dwarf ? &index->shared_file.image : NULL;
}

bool dwarf_index_seems_unoptimised(const struct dwarf_index *index)
{
    return index->unoptimised_lookups * UNOPTIMISED_SHARE > index->lookups;
}

static void read_unit(struct dwarf_index *index, struct unit *unit)
{
    uint8_t type = 0;
    Dwarf_Die split = {0};
    if (dwarf_cu_info(unit->entry.cu, NULL, &type, NULL, NULL, NULL, NULL, NULL) == 0 &&
        type == DW_UT_skeleton && split_file_is_safe(index, &unit->entry) &&
        dwarf_cu_info(unit->entry.cu, NULL, NULL, NULL, &split, NULL, NULL, NULL) == 0 && split.addr)
        unit->content = split;
    Dwarf_Attribute attribute;
    Dwarf_Word offset = 0;
    if (dwarf_formudata(dwarf_attr(&unit->entry, DW_AT_stmt_list, &attribute), &offset) == 0)
        dwarf_lines_read(&index->sections, offset, text_attribute(&unit->entry, DW_AT_comp_dir),
                         &unit->lines);
    dwarf_scopes_read(&unit->content, &unit->lines, &unit->scopes);
    unit->is_read = true;
    unit->is_unoptimised = is_unoptimised(text_attribute(&unit->content, DW_AT_producer));
}

static struct unit *find_unit(struct dwarf_index *index, uint64_t address)
{
    const struct unit_range *last = last_starting_by(&index->ranges, address);
    size_t count = last ? (size_t)(last - index->ranges.items) + 1 : 0;
    for (size_t back = 0; back < MIN(count, OVERLAP_MAX); back++) {
        if (address < (last - back)->end)
            return &index->units.items[(last - back)->unit];
    }
    return NULL;
}

static uint32_t intern_scratch(struct dwarf_index *index)
{
    return string_pool_intern(&index->strings, buffer_text(&index->scratch), index->scratch.size);
}

static const char *function_name(struct dwarf_index *index, struct unit *unit, Dwarf_Die *scope)
{
    Dwarf_Die function; // shared by all the places where it is inlined
    if (!dwarf_follow(scope, DW_AT_abstract_origin, &function))
        function = *scope;
    uint64_t *name = map_slot(&index->names, (uintptr_t)function.addr);
    if (*name == 0) {
        index->scratch.size = 0;
        dwarf_name_append(&index->scratch, &function, &unit->content);
        *name = intern_scratch(index);
    }
    return *name ? string_pool_text(&index->strings, (uint32_t)*name) : NULL;
}

static const char *file_path(struct dwarf_index *index, struct unit *unit, uint32_t number)
{
    struct dwarf_file *file = number < unit->lines.files.count ? &unit->lines.files.items[number] : NULL;
    if (!file || !file->name)
        return NULL;
    if (file->path)
        return file->path;
    char *path =
        file->folder && *file->folder ? xformat("%s/%s", file->folder, file->name) : xstrdup(file->name);
    const char *build_folder = text_attribute(&unit->entry, DW_AT_comp_dir);
    index->scratch.size = 0;
    if (*path != '/' && *build_folder == '/')
        buffer_printf(&index->scratch, "%s/%s", build_folder,
                      text_starts_with(path, "./") ? path + strlen("./") : path);
    else
        buffer_puts(&index->scratch, path);
    free(path);
    file->path = string_pool_text(&index->strings, intern_scratch(index));
    return file->path;
}

static struct symbol_frame line_at(struct dwarf_index *index, struct unit *unit, uint64_t address)
{
    const struct dwarf_line *row = dwarf_lines_find(&unit->lines, address);
    if (!row)
        return (struct symbol_frame){0};
    return (struct symbol_frame){.file = file_path(index, unit, row->file), .line = row->line};
}

static struct symbol_frame call_site(struct dwarf_index *index, struct unit *unit, Dwarf_Die *call)
{
    return (struct symbol_frame){
        .file = file_path(index, unit, number_attribute(call, DW_AT_call_file, UINT32_MAX)),
        .line = number_attribute(call, DW_AT_call_line, 0)};
}

bool dwarf_index_lookup(struct dwarf_index *index, uint64_t address, struct symbol_chain *out)
{
    struct unit *unit = find_unit(index, address);
    if (!unit)
        return false;
    if (!unit->is_read)
        read_unit(index, unit);
    index->lookups++;
    index->unoptimised_lookups += unit->is_unoptimised;
    out->count = 0;
    struct symbol_frame frame = line_at(index, unit, address);
    for (uint32_t next = dwarf_scopes_find(&unit->scopes, address); next;) {
        const struct dwarf_scope *scope = &unit->scopes.scopes.items[next - 1];
        Dwarf_Die entry;
        if (!dwarf_die_addr_die(dwarf_cu_getdwarf(unit->content.cu), scope->entry, &entry))
            break;
        frame.function = function_name(index, unit, &entry);
        next = scope->inlined_into;
        if (!next)
            break;
        if (frame.function && out->count + 1 < SYMBOL_CHAIN_MAX)
            out->frames[out->count++] = frame;
        frame = call_site(index, unit, &entry);
    }
    out->frames[out->count++] = frame;
    return true;
}
