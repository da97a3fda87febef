#include "symbols/linux/elf_symbols.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

#include "base/arena.h"
#include "symbols/call_frames.h"
#include "symbols/go_table.h"
#include "symbols/instruction_x86_64.h"
#include "symbols/linux/debug_file.h"
#include "symbols/linux/demangle.h"
#include "symbols/linux/dwarf_index.h"
#include "symbols/plt_x86_64.h"
#include "symbols/sorted.h"

// What is read on first need, and dropped by a trim.
enum {
    LABEL_REACH_MAX = 1 << 16 // bytes; each lookup decodes them
};

struct indexes {
    bool has_functions, has_dwarf, has_frames;
    struct function_table functions;
    struct go_table go;
    struct elf_file embedded;
    struct dwarf_index *dwarf;
    struct call_frames frames;
};

struct elf_symbols {
    struct elf_origin origin;
    struct arena origin_storage;
    struct elf_file file, debug;
    bool has_searched, has_all_symbols, has_lines, is_unoptimised;
    struct indexes indexes;
    struct buffer name;
};

static const char *copy_text(struct arena *arena, const char *text)
{
    return text ? arena_strdup(arena, text) : NULL;
}

static struct elf_origin copy_origin(struct arena *arena, const struct elf_origin *origin)
{
    size_t count = 0;
    while (origin->debug_folders && origin->debug_folders[count])
        count++;
    const char **folders = arena_alloc(arena, (count + 1) * sizeof *folders);
    for (size_t i = 0; i < count; i++)
        folders[i] = arena_strdup(arena, origin->debug_folders[i]);
    return (struct elf_origin){.path = copy_text(arena, origin->path),
                               .root = copy_text(arena, origin->root),
                               .debug_folders = folders,
                               .skips_debug_information = origin->skips_debug_information,
                               .retries_misses = origin->retries_misses,
                               .avoids_disk = origin->avoids_disk,
                               .patience_ns = origin->patience_ns};
}

static struct elf_symbols *adopt(struct elf_file *file, const struct elf_origin *origin, struct error *err)
{
    if (origin->build_id && *origin->build_id && !elf_build_id_matches(file->build_id, origin->build_id)) {
        (void)error_set(err, "the file is another build than the one that was recorded");
        elf_file_close(file);
        return NULL;
    }
    struct elf_symbols *symbols = xcalloc(1, sizeof *symbols);
    symbols->file = *file;
    symbols->origin = copy_origin(&symbols->origin_storage, origin);
    return symbols;
}

struct elf_symbols *elf_symbols_open(int fd, const struct elf_origin *origin, struct error *err)
{
    int own = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (own < 0) {
        (void)error_set(err, "cannot keep the file open: %s", strerror(errno));
        return NULL;
    }
    struct elf_file file = {0};
    return elf_file_adopt(own, &file, err) ? adopt(&file, origin, err) : NULL;
}

struct elf_symbols *elf_symbols_open_memory(const uint8_t *data, size_t size, const struct elf_origin *origin,
                                            struct error *err)
{
    struct elf_file file = {0};
    return elf_file_copy(data, size, &file, err) ? adopt(&file, origin, err) : NULL;
}

struct elf_symbols *elf_symbols_find(const struct elf_origin *origin, struct error *err)
{
    struct elf_file file = {0};
    return debug_file_find_program(origin, &file, err) ? adopt(&file, origin, err) : NULL;
}

void elf_symbols_release_pages(const struct elf_symbols *symbols)
{
    elf_image_release_pages(&symbols->file.image);
    elf_image_release_pages(&symbols->debug.image);
    dwarf_index_release_pages(symbols->indexes.dwarf);
}

void elf_symbols_trim(struct elf_symbols *symbols)
{
    struct indexes *indexes = &symbols->indexes;
    function_table_free(&indexes->functions);
    elf_file_close(&indexes->embedded);
    dwarf_index_close(indexes->dwarf);
    call_frames_free(&indexes->frames);
    *indexes = (struct indexes){0};
    elf_symbols_release_pages(symbols);
}

void elf_symbols_close(struct elf_symbols *symbols)
{
    if (!symbols)
        return;
    elf_symbols_trim(symbols);
    elf_file_close(&symbols->file);
    elf_file_close(&symbols->debug);
    arena_free(&symbols->origin_storage);
    buffer_free(&symbols->name);
    free(symbols);
}

const struct elf_image *elf_symbols_image(const struct elf_symbols *symbols)
{
    return &symbols->file.image;
}

const struct elf_image *elf_symbols_debug_image(const struct elf_symbols *symbols)
{
    return elf_file_is_open(&symbols->debug) ? &symbols->debug.image : NULL;
}

const struct elf_image *elf_symbols_shared_image(const struct elf_symbols *symbols)
{
    return symbols->indexes.dwarf ? dwarf_index_shared_image(symbols->indexes.dwarf) : NULL;
}

void elf_symbols_read_debug_frames(const struct elf_symbols *symbols, struct call_frames *out)
{
    *out = (struct call_frames){0};
    struct elf_file debug = {0};
    if (!debug_file_find_frames(&symbols->file, &symbols->origin, &debug))
        return;
    call_frames_read_debug(&debug.image, out);
    call_frames_keep_bytes(out);
    elf_file_close(&debug);
}

const char *elf_symbols_status(const struct elf_symbols *symbols)
{
    if (elf_file_changed(&symbols->file))
        return "the file was overwritten while it was in use";
    if (symbols->origin.skips_debug_information)
        return "names only: its debug information was not read in time";
    if (symbols->is_unoptimised)
        return "names and lines; unoptimised";
    if (symbols->has_lines)
        return elf_file_is_open(&symbols->debug) ? "names and lines from its debug file" : "names and lines";
    if (symbols->has_all_symbols)
        return "names, but no lines: it has no debug information";
    return "exported names only: it is stripped, and its debug file was not found";
}

static void need_functions(struct elf_symbols *symbols)
{
    struct indexes *indexes = &symbols->indexes;
    if (indexes->has_functions)
        return;
    indexes->has_functions = true;
    if (!symbols->has_searched && !symbols->origin.skips_debug_information && !dwarf_is_in(&symbols->file))
        (void)debug_file_find(&symbols->file, &symbols->origin, &symbols->debug);
    symbols->has_searched = true;

    bool is_complete = function_table_add(&indexes->functions, &symbols->file.image);
    if (!is_complete && elf_file_is_open(&symbols->debug))
        is_complete = function_table_add(&indexes->functions, &symbols->debug.image);
    if (!is_complete && debug_file_unpack_embedded(&symbols->file, &indexes->embedded))
        is_complete = function_table_add(&indexes->functions, &indexes->embedded.image);
    function_table_finish(&indexes->functions);
    go_table_open(&symbols->file.image, &indexes->go);
    symbols->has_all_symbols = is_complete;
    symbols->has_lines |= indexes->go.function_count > 0;
}

static struct dwarf_index *need_dwarf(struct elf_symbols *symbols)
{
    struct indexes *indexes = &symbols->indexes;
    if (!indexes->has_dwarf && !symbols->origin.skips_debug_information) {
        const struct elf_file *file = elf_file_is_open(&symbols->debug) ? &symbols->debug : &symbols->file;
        indexes->dwarf = dwarf_index_open(file, &symbols->origin);
        symbols->has_lines |= indexes->dwarf != NULL;
    }
    indexes->has_dwarf = true;
    return indexes->dwarf;
}

static const struct call_frames *need_frames(struct elf_symbols *symbols)
{
    if (!symbols->indexes.has_frames)
        call_frames_read_eh(&symbols->file.image, &symbols->indexes.frames);
    symbols->indexes.has_frames = true;
    return &symbols->indexes.frames;
}

static const char *readable_name(struct elf_symbols *symbols, const char *symbol, const char *suffix)
{
    symbols->name.size = 0;
    demangle_append(&symbols->name, symbol);
    buffer_puts(&symbols->name, suffix);
    return buffer_text(&symbols->name);
}

// A label must not swallow the nameless functions that follow it.
static bool label_reaches(struct elf_symbols *symbols, const struct function_symbol *label, uint64_t address)
{
    const struct call_frame *frame = last_starting_by(&need_frames(symbols)->functions, address);
    if (frame && frame->start > label->start)
        return false;
    const struct elf_image *image = &symbols->file.image;
    bool is_in_frame = frame && address - frame->start < frame->size;
    if (is_in_frame || symbols->has_all_symbols || image->machine != ELF_MACHINE_X86_64)
        return true;
    return address < instructions_end(elf_image_bytes_at(image, label->start), label->start,
                                      label->start + MIN(label->size, (uint32_t)LABEL_REACH_MAX));
}

static const struct function_symbol *find_symbol(struct elf_symbols *symbols, uint64_t address)
{
    const struct function_symbol *symbol = function_table_find(&symbols->indexes.functions, address);
    return symbol && symbol->is_label && !label_reaches(symbols, symbol, address) ? NULL : symbol;
}

static const char *name_by_symbol(struct elf_symbols *symbols, uint64_t address)
{
    const struct function_symbol *symbol = find_symbol(symbols, address);
    if (symbol && *symbol->name)
        return readable_name(symbols, symbol->name, "");
    const char *target = plt_target(&symbols->file.image, &symbols->indexes.functions, address);
    return target ? readable_name(symbols, target, "@plt") : NULL;
}

static const char *name_by_start(struct elf_symbols *symbols, uint64_t address)
{
    const struct call_frame *frame = call_frames_find(need_frames(symbols), address);
    if (!frame)
        return NULL;
    symbols->name.size = 0;
    buffer_printf(&symbols->name, "+0x%" PRIx64, frame->start);
    return buffer_text(&symbols->name);
}

bool elf_symbols_lookup_address(struct elf_symbols *symbols, uint64_t address, struct symbol_chain *out)
{
    out->count = 0;
    if (elf_file_changed(&symbols->file) || elf_file_changed(&symbols->debug))
        return false;
    need_functions(symbols);
    if (go_table_lookup(&symbols->indexes.go, address, out))
        return true;
    struct dwarf_index *dwarf = need_dwarf(symbols);
    if (!dwarf || !dwarf_index_lookup(dwarf, address, out))
        out->frames[out->count++] = (struct symbol_frame){0};
    symbols->is_unoptimised = dwarf && dwarf_index_seems_unoptimised(dwarf);

    // The symbol has the public name; DWARF would call malloc __libc_malloc.
    struct symbol_frame *outermost = &out->frames[out->count - 1];
    const char *name = name_by_symbol(symbols, address);
    if (name || !outermost->function)
        outermost->function = name ? name : name_by_start(symbols, address);
    if (!outermost->function)
        out->count = 0;
    return out->count > 0;
}

bool elf_symbols_lookup(struct elf_symbols *symbols, uint64_t file_offset, struct symbol_chain *out)
{
    uint64_t address = 0;
    out->count = 0;
    return elf_image_offset_to_address(&symbols->file.image, file_offset, &address) &&
           elf_symbols_lookup_address(symbols, address, out);
}

bool elf_symbols_function_extent(struct elf_symbols *symbols, uint64_t address, uint64_t *start,
                                 uint64_t *size)
{
    need_functions(symbols);
    const struct function_symbol *symbol = find_symbol(symbols, address);
    const struct call_frame *frame = symbol ? NULL : call_frames_find(need_frames(symbols), address);
    struct go_function function;
    if (symbol || frame) {
        *start = symbol ? symbol->start : frame->start;
        *size = symbol ? symbol->size : frame->size;
        return true;
    }
    if (!go_table_find(&symbols->indexes.go, address, &function))
        return false;
    *start = function.start;
    *size = function.end - function.start;
    return true;
}

void elf_symbols_each_function(struct elf_symbols *symbols, elf_function_visitor *visit, void *context)
{
    need_functions(symbols);
    ARRAY_EACH (symbol, &symbols->indexes.functions.functions) {
        uint64_t offset = 0;
        if (elf_image_address_to_offset(&symbols->file.image, symbol->start, &offset) &&
            !visit(context, readable_name(symbols, symbol->name, ""), offset, symbol->size))
            return;
    }
}
