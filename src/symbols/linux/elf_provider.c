// Names the ELF modules of a loaded trace from files on this machine.
#include "symbols/linux/module_file.h"
#include "symbols/naming.h"

// A debug file does not say where its code lay in the program's file; a location that has a name does.
static bool find_address(const struct trace *trace, location_id id, const struct elf_image *image,
                         uint64_t *out)
{
    const struct location *location = trace_location(trace, id);
    *out = location->address;
    return elf_image_has_code(image) ? elf_image_offset_to_address(image, location->offset, out)
                                     : location->is_named;
}

static void offer_files(const struct elf_symbols *symbols, const char *name,
                        const struct symbol_settings *settings)
{
    const struct elf_image *images[] = {elf_symbols_image(symbols), elf_symbols_debug_image(symbols),
                                        elf_symbols_shared_image(symbols)};
    for (size_t i = 0; i < COUNT_OF(images); i++) {
        if (images[i] && settings->on_file)
            settings->on_file(settings->context, name, images[i]->data, images[i]->size);
    }
}

static void name_module(struct trace *trace, const struct symbol_need *need,
                        const struct symbol_settings *settings)
{
    struct module module = *trace_module(trace, need->module);
    struct error err;
    struct elf_symbols *symbols = module_file_open(trace, need->module, settings, &err);
    if (!symbols) {
        if (!module.symbol_status)
            trace_module(trace, need->module)->symbol_status = trace_intern(trace, err.message);
        return;
    }
    bool is_improved = false;
    for (size_t i = 0; i < need->locations.count; i++) {
        location_id id = need->locations.items[i];
        uint64_t address = 0;
        struct symbol_chain chain;
        if (find_address(trace, id, elf_symbols_image(symbols), &address) &&
            elf_symbols_lookup_address(symbols, address, &chain))
            is_improved |= naming_improve(trace, id, address, &chain);
    }
    if (is_improved || !module.symbol_status)
        trace_module(trace, need->module)->symbol_status = trace_intern(trace, elf_symbols_status(symbols));
    offer_files(symbols, trace_text(trace, module.name), settings);
    elf_symbols_close(symbols);
}

static void name_modules(struct trace *trace, const struct symbol_need *needs, size_t count,
                         const struct symbol_settings *settings)
{
    for (size_t i = 0; i < count; i++)
        name_module(trace, &needs[i], settings);
}

const struct symbol_provider elf_provider = {MODULE_ELF, name_modules};
