#include "symbols/linux/module_file.h"

#include "base/file.h"
#include "symbols/naming.h"
#include "symbols/store/symbol_path.h"

// A trace that does not know its date was over by the time that its file was written.
static bool is_after_recording(int64_t unix_ns, const struct trace *trace,
                               const struct symbol_settings *settings)
{
    if (trace->start_unix_ns > 0)
        return unix_ns > trace->start_unix_ns && unix_ns - trace->start_unix_ns > trace->duration;
    struct file_info info;
    return settings && settings->trace_path && file_inspect(settings->trace_path, &info) &&
           unix_ns > info.modified_unix_ns;
}

// With no build id to check, a file is trusted only where it was recorded, and if it is no newer.
static bool can_be_identified(const struct trace *trace, const struct elf_origin *origin,
                              const struct symbol_settings *settings, struct error *err)
{
    if (*origin->build_id)
        return true;
    if (!trace_is_local(trace))
        return error_set(err, "%s has no build id, and was recorded on another machine", origin->path);
    struct file_info info;
    if (file_inspect(origin->path, &info) && is_after_recording(info.modified_unix_ns, trace, settings))
        return error_set(err, "%s has no build id, and has changed since the recording", origin->path);
    return true;
}

struct elf_symbols *module_file_open(const struct trace *trace, module_id id,
                                     const struct symbol_settings *settings, struct error *err)
{
    const struct module *module = trace_module(trace, id);
    struct arena arena = {0};
    text_array folders = {0};
    if (settings)
        symbol_path_folders(settings, &arena, &folders);
    array_push(&folders, NULL);
    struct elf_origin origin = {.path = trace_text(trace, module->path ? module->path : module->name),
                                .build_id = trace_text(trace, module->build_id),
                                .debug_folders = folders.items,
                                .retries_misses = settings && settings->retries_misses,
                                .patience_ns = settings ? settings->patience_ns : 0};
    struct elf_symbols *symbols =
        can_be_identified(trace, &origin, settings, err) ? elf_symbols_find(&origin, err) : NULL;
    array_free(&folders);
    arena_free(&arena);
    return symbols;
}
