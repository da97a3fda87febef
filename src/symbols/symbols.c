#include "symbols/symbols.h"

#include "symbols/naming.h"
#include "symbols/sorted.h"
#include "trace/scripts.h"

const struct option symbol_options[] = {
    {"symbols", OPTION_LIST, offsetof(struct symbol_settings, paths), "PATH",
     "A folder or file with symbols, or a list such as srv*CACHE*URL", .is_local = true},
    {"retry-symbols", OPTION_FLAG, offsetof(struct symbol_settings, retries_misses), NULL,
     "Look again for symbols that the recorder or a server lacked", .is_local = true},
    {"symbol-timeout", OPTION_DURATION, offsetof(struct symbol_settings, patience_ns), "TIME",
     "Give up on a symbol server that is silent for this long", .initial = "30s", .is_local = true},
    {"source-root", OPTION_LIST, offsetof(struct symbol_settings, source_roots), "DIR",
     "A folder that holds the program's source files", .is_local = true},
    {0},
};

typedef ARRAY(struct symbol_need) need_array;

static bool wants_name(const struct trace *trace, location_id id, const struct symbol_settings *settings)
{
    const struct location *location = trace_location(trace, id);
    if (location->is_text || location->module == 0)
        return false;
    if (settings->names_again)
        return true;
    if (settings->paths.count || settings->retries_misses)
        return naming_quality(trace, id) < NAMED_FUNCTION;
    // The recorder has tried these, and trying again would slow every report.
    const struct module *module = trace_module(trace, location->module);
    return !location->is_named && (module->kind == MODULE_PE || module->symbol_status == 0);
}

// By module id.
static struct symbol_need *gather_needs(const struct trace *trace, const struct symbol_settings *settings)
{
    struct wanted {
        uint64_t start;
        location_id location;
    };
    ARRAY(struct wanted) all = {0};
    for (location_id id = 1; id < trace->stacks.locations.count; id++) {
        if (wants_name(trace, id, settings))
            array_push(&all, (struct wanted){trace_location(trace, id)->offset, id});
    }
    if (all.count == 0)
        return NULL;
    sort_by_start(&all);
    struct symbol_need *needs = xcalloc(trace->stacks.modules.count, sizeof *needs);
    ARRAY_EACH (wanted, &all)
        array_push(&needs[trace_location(trace, wanted->location)->module].locations, wanted->location);
    uint64_t *samples = symbols_count_samples(trace);
    for (module_id module = 0; module < trace->stacks.modules.count; module++) {
        needs[module].module = module;
        needs[module].samples = samples[module];
    }
    free(samples);
    array_free(&all);
    return needs;
}

static int busiest_first(const void *left, const void *right)
{
    const struct symbol_need *a = left;
    const struct symbol_need *b = right;
    return a->samples != b->samples ? COMPARE(b->samples, a->samples) : COMPARE(a->module, b->module);
}

size_t symbols_apply(struct trace *trace, const struct symbol_settings *settings)
{
    struct symbol_need *needs = gather_needs(trace, settings);
    if (!needs)
        return 0;
    size_t module_count = trace->stacks.modules.count;
    size_t named_before = trace->stacks.naming_order.count;
    array_sort_items(needs, module_count, sizeof *needs, busiest_first);
    for (const struct symbol_provider *const *provider = symbol_providers; *provider; provider++) {
        need_array own = {0};
        for (size_t i = 0; i < module_count; i++) {
            if (needs[i].locations.count && trace_module(trace, needs[i].module)->kind == (*provider)->kind)
                array_push(&own, needs[i]);
        }
        if (own.count)
            (*provider)->name(trace, own.items, own.count, settings);
        array_free(&own);
    }
    for (size_t i = 0; i < module_count; i++)
        array_free(&needs[i].locations);
    free(needs);
    scripts_tell_apart(trace);
    return trace->stacks.naming_order.count - named_before;
}
