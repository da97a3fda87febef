// ELF files as a kind of symbol file. In a store they lie under .build-id, as GDB expects.
#include <elf.h>

#include "symbols/linux/elf_symbols.h"
#include "symbols/store/symbol_file.h"
#include "symbols/store/symbol_path.h"

static bool detect(const uint8_t *data, size_t size)
{
    return size >= SELFMAG && memcmp(data, ELFMAG, SELFMAG) == 0;
}

static const char *place_in_store(const struct symbol_file *file, const char *store, struct arena *arena,
                                  struct error *err)
{
    struct elf_image image;
    if (!elf_image_parse(file->data, file->size, &image, err))
        return NULL;
    char id[ELF_BUILD_ID_TEXT_SIZE];
    elf_image_build_id(&image, id);
    if (strlen(id) <= 2) {
        error_set(err, "it has no build id; link it with -Wl,--build-id");
        return NULL;
    }
    struct elf_section dwarf;
    bool is_debug = !elf_image_has_code(&image) || elf_image_find_section(&image, ".debug_info", &dwarf);
    return arena_format(arena, ".build-id/%.2s/%s%s", id, id + 2, is_debug ? ".debug" : "");
}

static void *open_file(const struct symbol_file *file, const struct symbol_settings *settings,
                       struct error *err)
{
    struct arena arena = {0};
    text_array folders = {0};
    symbol_path_folders(settings, &arena, &folders);
    array_push(&folders, NULL);
    struct elf_origin origin = {.path = file->path,
                                .debug_folders = folders.items,
                                .retries_misses = settings->retries_misses,
                                .patience_ns = settings->patience_ns};
    struct elf_symbols *symbols = elf_symbols_find(&origin, err);
    array_free(&folders);
    arena_free(&arena);
    return symbols;
}

static bool lookup(void *symbols, uint64_t address, struct symbol_chain *out)
{
    return elf_symbols_lookup_address(symbols, address, out);
}

static void close_file(void *symbols)
{
    elf_symbols_close(symbols);
}

const struct symbol_file_kind elf_file_kind = {detect, place_in_store, open_file, lookup, close_file};
