// Counts the events that have each module on their stack.
#include <limits.h>

#include "base/workers.h"
#include "symbols/symbols.h"
#include "trace/scan.h"

enum {
    LOOKAHEAD = 32,
    MASK_BITS = sizeof(uint64_t) * CHAR_BIT
};

// Where a stack first comes into a module. Arrival 0 stands before the outermost frame.
struct arrival {
    uint64_t mask; // a bit for each module so far; several may share one
    uint32_t previous;
    module_id module;
};
typedef ARRAY(struct arrival) arrival_array;

static bool has_arrived(const struct trace *trace, const struct arrival *arrivals, uint32_t last,
                        module_id module)
{
    if (!(arrivals[last].mask >> module % MASK_BITS & 1))
        return false;
    if (trace->stacks.modules.count <= MASK_BITS)
        return true;
    while (last && arrivals[last].module != module)
        last = arrivals[last].previous;
    return last != 0;
}

// By stack, for free(): its last arrival.
static uint32_t *find_arrivals(const struct trace *trace, arrival_array *arrivals)
{
    uint32_t *last = xcalloc_dense(trace->stacks.nodes.count, sizeof *last);
    array_resize(arrivals, 1);
    for (stack_id id = 1; id < trace->stacks.nodes.count; id++) {
        module_id module = trace_location(trace, trace_node(trace, id)->location)->module;
        uint32_t previous = last[id] = last[trace_node(trace, id)->parent];
        if (has_arrived(trace, arrivals->items, previous, module))
            continue;
        uint64_t mask = arrivals->items[previous].mask | UINT64_C(1) << module % MASK_BITS;
        last[id] = (uint32_t)arrivals->count;
        array_push(arrivals, (struct arrival){mask, previous, module});
    }
    return last;
}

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

static void count_stack_uses(const struct table *table, const uint32_t *last_arrivals, uint64_t *by_arrival)
{
    size_t node_count = table->trace->stacks.nodes.count;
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
            by_arrival[last_arrivals[id]] += counter->uses[id];
        scan_end(&counter->scan);
        free(counter->uses);
    }
    free(counters);
}

uint64_t *symbols_count_samples(const struct trace *trace)
{
    arrival_array arrivals = {0};
    uint32_t *last_arrivals = find_arrivals(trace, &arrivals);
    uint64_t *by_arrival = xcalloc_dense(arrivals.count, sizeof *by_arrival);
    ARRAY_EACH (table, &trace->tables)
        if ((*table)->stack)
            count_stack_uses(*table, last_arrivals, by_arrival);
    uint64_t *samples = xcalloc(trace->stacks.modules.count, sizeof *samples);
    for (size_t i = arrivals.count - 1; i > 0; i--) {
        samples[arrivals.items[i].module] += by_arrival[i];
        by_arrival[arrivals.items[i].previous] += by_arrival[i];
    }
    free(by_arrival);
    free(last_arrivals);
    array_free(&arrivals);
    return samples;
}
