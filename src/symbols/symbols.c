#include "symbols/symbols.h"

#include "base/workers.h"
#include "symbols/naming.h"
#include "symbols/sorted.h"
#include "trace/scan.h"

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

enum {
    LOOKAHEAD = 32
};

// All that a walk of the stacks' tree needs of a node, so that a step is one cache miss.
struct counted_node {
    uint64_t samples; // of the node and all below it
    stack_id parent, first_child, next_sibling;
    module_id module;
};

struct use_counter {
    struct scan scan;
    const int64_t *stacks;
    uint64_t *uses; // by stack
};

static void count_chunk(void *counters, size_t chunk, size_t worker)
{
    struct use_counter *counter = &((struct use_counter *)counters)[worker];
    scan_load(&counter->scan, chunk);
    for (size_t i = 0, count = counter->scan.count; i < count; i++) {
        __builtin_prefetch(&counter->uses[counter->stacks[MIN(i + LOOKAHEAD, count - 1)]]);
        counter->uses[counter->stacks[i]]++;
    }
}

static void count_stack_uses(const struct table *table, struct counted_node *nodes, size_t node_count)
{
    size_t workers = MAX(MIN(workers_available(), table->row_count / node_count), 1);
    struct use_counter *counters = xcalloc(workers, sizeof *counters);
    for (struct use_counter *counter = counters; counter < counters + workers; counter++) {
        counter->scan = scan_all(table);
        counter->stacks = scan_column(&counter->scan, table->stack);
        counter->uses = xcalloc_dense(node_count, sizeof *counter->uses);
    }
    workers_run(workers, table->chunks.count, count_chunk, counters);
    for (struct use_counter *counter = counters; counter < counters + workers; counter++) {
        for (size_t id = 0; id < node_count; id++)
            nodes[id].samples += counter->uses[id];
        scan_end(&counter->scan);
        free(counter->uses);
    }
    free(counters);
}

// For free().
static struct counted_node *count_nodes(const struct trace *trace)
{
    struct counted_node *nodes = xcalloc_dense(trace->stacks.nodes.count, sizeof *nodes);
    ARRAY_EACH (table, &trace->tables)
        if ((*table)->stack)
            count_stack_uses(*table, nodes, trace->stacks.nodes.count);
    for (stack_id id = (stack_id)trace->stacks.nodes.count - 1; id > 0; id--) {
        struct counted_node *node = &nodes[id];
        node->parent = trace_node(trace, id)->parent;
        node->module = trace_location(trace, trace_node(trace, id)->location)->module;
        node->next_sibling = nodes[node->parent].first_child;
        nodes[node->parent].first_child = id;
        nodes[node->parent].samples += node->samples;
    }
    return nodes;
}

// A stack counts once for a module, at the outermost node that is in it.
uint64_t *symbols_count_samples(const struct trace *trace)
{
    struct counted_node *nodes = count_nodes(trace);
    uint64_t *samples = xcalloc(trace->stacks.modules.count, sizeof *samples);
    uint32_t *open_frames = xcalloc(trace->stacks.modules.count, sizeof *open_frames);
    for (stack_id id = nodes[0].first_child; id;) {
        __builtin_prefetch(&nodes[nodes[id].next_sibling]);
        if (open_frames[nodes[id].module]++ == 0)
            samples[nodes[id].module] += nodes[id].samples;
        stack_id next = nodes[id].first_child;
        for (; id && !next; id = nodes[id].parent) {
            open_frames[nodes[id].module]--;
            next = nodes[id].next_sibling;
        }
        id = next;
    }
    free(open_frames);
    free(nodes);
    return samples;
}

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
    return trace->stacks.naming_order.count - named_before;
}
