#include "record/linux/kernel_frames.h"

#include <stdio.h>

#include "base/text.h"
#include "base/units.h"

enum {
    BPF_TAG_DIGITS = 16,
    LIST_HEAD_SIZE = 64 * KIB, // enough to get past the per-CPU variables that older kernels list first
};

// Only to learn where the kernel starts.
static struct kernel_symbols *read_first_symbols(struct error *err)
{
    FILE *list = fopen("/proc/kallsyms", "re");
    char *text = xmalloc(LIST_HEAD_SIZE);
    size_t size = list ? fread(text, 1, LIST_HEAD_SIZE, list) : 0;
    struct kernel_symbols *symbols = kernel_symbols_parse(text, size, err);
    free(text);
    if (list)
        fclose(list);
    return symbols;
}

void kernel_frames_read_symbols(struct kernel_frames *frames)
{
    if (!frames->has_read)
        frames->symbols =
            frames->probes ? read_first_symbols(&frames->why_not) : kernel_symbols_load(&frames->why_not);
    frames->has_read = true;
}

// "bpf_prog_TAG_NAME"
static bool is_bpf_program(const char *name)
{
    static const char prefix[] = "bpf_prog_";
    return text_starts_with(name, prefix) &&
           strspn(name + strlen(prefix), "0123456789abcdef") == BPF_TAG_DIGITS;
}

// The kernel writes "function", "function [module]", or the address if it knows nothing. `out` borrows from
// `answer`, and has a module_start of 0 where that is not known.
static bool ask_kernel(struct kernel_frames *frames, uint64_t address, struct kernel_name *answer,
                       struct kernel_symbol *out)
{
    if (!probes_name_kernel_address(frames->probes, address, answer) || text_starts_with(answer->text, "0x"))
        return false;
    *out = (struct kernel_symbol){.module = KERNEL_MODULE_NAME, .function = answer->text};
    char *module = strstr(answer->text, " [");
    if (module) {
        *module = '\0';
        module += strlen(" [");
        module[strcspn(module, "] ")] = '\0';
        out->module = module;
    } else if (is_bpf_program(answer->text)) {
        out->module = "bpf";
    } else if (frames->symbols) {
        out->module_start = kernel_symbols_module_start(frames->symbols, KERNEL_MODULE_NAME);
    }
    kernel_symbol_shorten(answer->text);
    return true;
}

static bool look_up(struct kernel_frames *frames, uint64_t address, struct kernel_name *room,
                    struct kernel_symbol *out)
{
    kernel_frames_read_symbols(frames);
    if (frames->probes)
        return ask_kernel(frames, address, room, out);
    return frames->symbols && kernel_symbols_lookup(frames->symbols, address, out);
}

static module_id kernel_module(struct trace *trace, const char *name)
{
    module_id module = trace_add_module(
        trace, (struct module){.kind = MODULE_LINUX, .name = trace_intern(trace, name), .is_kernel = true});
    trace_module(trace, module)->symbol_status =
        trace_intern(trace, "the running kernel's list, while recording");
    return module;
}

location_id kernel_frames_locate(struct kernel_frames *frames, struct trace *trace, uint64_t address)
{
    struct kernel_name room;
    struct kernel_symbol symbol;
    if (!look_up(frames, address, &room, &symbol)) {
        if (!frames->probes && !frames->symbols)
            trace_warn(trace, "kernel functions have no names: %s", frames->why_not.message);
        symbol = (struct kernel_symbol){.module = KERNEL_MODULE_NAME, .function = UNKNOWN_NAME};
    }
    module_id module = kernel_module(trace, symbol.module);
    struct source_line line = {.frame = trace_add_frame(trace, module, trace_intern(trace, symbol.function))};
    if (symbol.module_start == 0)
        return trace_line_location(trace, line);
    uint64_t offset = address - symbol.module_start;
    location_id location = trace_code_location(trace, module, offset);
    trace_name_location(trace, location, offset, &line, 1);
    return location;
}

static bool is_probe_code(struct kernel_frames *frames, uint64_t address)
{
    static const char *const prefixes[] = {"bpf_", "__bpf_", "__traceiter_", "perf_trace_", "trace_call_bpf"};
    struct kernel_name room;
    struct kernel_symbol symbol;
    if (!look_up(frames, address, &room, &symbol)) // a kernel may keep BPF programs' names to itself
        return true;
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_starts_with(symbol.function, prefixes[i]))
            return true;
    return false;
}

bool kernel_frames_is_probe(struct kernel_frames *frames, uint64_t address)
{
    const uint64_t *known = map_find(&frames->is_probe, address);
    if (known)
        return *known;
    bool is_probe = is_probe_code(frames, address);
    map_put(&frames->is_probe, address, is_probe);
    return is_probe;
}

void kernel_frames_free(struct kernel_frames *frames)
{
    kernel_symbols_free(frames->symbols);
    map_free(&frames->is_probe);
}
