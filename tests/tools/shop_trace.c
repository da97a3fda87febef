// Writes ten made-up seconds of a web shop, with every kind of graph and a few planted problems:
//
//     shop_trace OUT [fixed | empty]
//
// - From 6 s to 7 s, three workers spend all their time in compile_pattern, at line 12 of search.c.
//   The `fixed` trace has no such spike, and the `empty` one has nothing at all.
// - At 3 s, worker-1 waits 500 ms for a lock that the thread `refresher` holds in reload_prices.
// - One function has a name that is markup.
#include <stdio.h>

#include "base/output_file.h"
#include "base/text.h"
#include "base/units.h"
#include "trace/file.h"
#include "trace/schemas.h"

#define MS NS_PER_MS
#define MAIN "libc.so.6!start_thread;shop!worker_main:20;shop!handle_request:16;"
#define SPIKE MAIN "shop!search_products:7;shop!compile_pattern:12"
#define REFRESH "libc.so.6!start_thread;shop!refresher_main:30;shop!reload_prices:34"

enum {
    DURATION_MS = 10000,
    SPIKE_START_MS = 6000,
    SPIKE_END_MS = 7000,
    LOCK_START_MS = 3000,
    LOCK_END_MS = 3500,
    LONGEST_HOLD_MS = 1000, // of an allocation
    WORKERS = 3,
    CPUS = 4,
    PERIOD_MS = 20,   // between a worker's requests
    READING_MS = 250, // between counter readings
    SHOP_PID = 4100,
    DATABASE_PID = 900,
};

static const char *const request_stacks[] = {
    MAIN "shop!parse_request:40;shop!parse_headers:44",
    MAIN "shop!render_page:50;shop!render_item:54;shop!escape_html:58",
    MAIN "shop!render_page:50;shop!render_item:55;libc.so.6!snprintf;libc.so.6!vfprintf",
    MAIN "shop!render_page:51;libz.so.1!deflate;libz.so.1!longest_match",
    MAIN "shop!search_products:8;shop!rank_results:62;libc.so.6!qsort",
    MAIN "shop!send_reply:70;libc.so.6!write;vmlinux!ksys_write;vmlinux!tcp_sendmsg",
    MAIN "shop!<img src=x onerror=alert(1)>:80",
};

struct shop {
    struct trace *trace;
    bool is_fixed;
    process_id server;
    thread_id workers[WORKERS], refresher, database;
    uint64_t seed;
};

static int64_t random_below(struct shop *shop, int64_t limit)
{
    return (int64_t)(hash_u64(hash_u64(++shop->seed)) % (uint64_t)limit);
}

// "module!function" or "module!function:line"; every line is in search.c.
static location_id location_of(struct trace *trace, const char *frame, struct arena *arena)
{
    const char *function = strchr(frame, '!') + 1;
    const char *line = strchr(function, ':');
    const char *name = arena_memdup(arena, frame, (size_t)(function - 1 - frame));
    bool is_kernel = strcmp(name, "vmlinux") == 0;
    const char *folder = text_starts_with(name, "lib") ? "/usr/lib" : "/opt/shop";
    module_id module = trace_add_module(
        trace, (struct module){MODULE_JIT, trace_intern(trace, name),
                               trace_intern_format(trace, "%s/%s", folder, name), .is_kernel = is_kernel});
    struct source_line source = {
        trace_add_frame(
            trace, module,
            trace_intern_bytes(trace, function, line ? (size_t)(line - function) : strlen(function))),
    };
    int64_t number;
    struct error ignored;
    if (line && parse_integer(line + 1, &number, &ignored)) {
        source.file = trace_intern(trace, "search.c");
        source.line = (uint32_t)number;
    }
    return trace_line_location(trace, source);
}

static stack_id stack_of(struct shop *shop, const char *text)
{
    struct arena arena = {0};
    text_array frames = {0};
    text_split(text, ';', &arena, &frames);
    stack_id stack = 0;
    ARRAY_EACH (frame, &frames)
        stack = trace_push_stack(shop->trace, stack, location_of(shop->trace, *frame, &arena));
    array_free(&frames);
    arena_free(&arena);
    return stack;
}

static string_id text(struct shop *shop, const char *words)
{
    return trace_intern(shop->trace, words);
}

static struct table *table(struct shop *shop, const struct table_schema *schema)
{
    return trace_table(shop->trace, schema);
}

// A NULL stack samples a request's usual work.
static void add_run(struct shop *shop, thread_id thread, int64_t start_ms, int64_t end_ms, const char *stack)
{
    int64_t cpu = MIN(thread - 1, CPUS - 1);
    TABLE_APPEND(table(shop, &runs_schema), start_ms * MS, thread, 0, (end_ms - start_ms) * MS, cpu);
    for (int64_t ms = start_ms; ms < end_ms; ms++) {
        const char *sampled = stack ? stack : request_stacks[random_below(shop, COUNT_OF(request_stacks))];
        TABLE_APPEND(table(shop, &cpu_schema), ms * MS, thread, stack_of(shop, sampled), MS, cpu,
                     text(shop, strstr(sampled, "vmlinux") ? "kernel" : "user"));
    }
}

static void add_idle(struct shop *shop, thread_id thread, int64_t start_ms, int64_t end_ms,
                     const char *reason)
{
    TABLE_APPEND(table(shop, &waits_schema), start_ms * MS, thread,
                 stack_of(shop, "libc.so.6!start_thread;libc.so.6!epoll_wait"), (end_ms - start_ms) * MS,
                 random_below(shop, MS / 2), text(shop, reason), [WAITS_OPEN] = 0);
}

static void add_span(struct shop *shop, thread_id thread, int64_t start_ms, int64_t end_ms, const char *route)
{
    struct fields_builder fields = {0};
    fields_text(&fields, "route", route, strlen(route));
    fields_int(&fields, "items", random_below(shop, PERIOD_MS));
    TABLE_APPEND(table(shop, &events_schema), start_ms * MS, thread, stack_of(shop, MAIN),
                 (end_ms - start_ms) * MS, text(shop, "Shop"), text(shop, "request"),
                 trace_add_fields(shop->trace, &fields));
    fields_builder_free(&fields);
}

static void add_request(struct shop *shop, thread_id worker, int64_t start_ms, int64_t end_ms)
{
    int64_t done_ms = MIN(start_ms + 2 + random_below(shop, PERIOD_MS / 4), end_ms - 1);
    add_run(shop, worker, start_ms, done_ms, NULL);
    add_idle(shop, worker, done_ms, end_ms, "network");
    add_span(shop, worker, start_ms, done_ms, "/products");
    TABLE_APPEND(table(shop, &network_schema), done_ms * MS, worker,
                 stack_of(shop, MAIN "shop!send_reply:70"), KIB + random_below(shop, 64 * KIB),
                 text(shop, "send"), text(shop, "tcp"), text(shop, "192.0.2.1:8080"),
                 text(shop, "192.0.2.7:51000"));
    int64_t freed_ms = start_ms + random_below(shop, LONGEST_HOLD_MS);
    TABLE_APPEND(table(shop, &heap_schema), start_ms * MS, worker, stack_of(shop, MAIN "shop!render_page:50"),
                 256 * KIB, freed_ms < DURATION_MS ? freed_ms * MS : NO_VALUE);
}

static void add_lock_wait(struct shop *shop, thread_id worker)
{
    TABLE_APPEND(table(shop, &waits_schema), LOCK_START_MS * MS, worker,
                 stack_of(shop, MAIN "shop!lookup_price:90;libc.so.6!pthread_mutex_lock"),
                 (LOCK_END_MS - LOCK_START_MS) * MS, 0, text(shop, "lock"), shop->refresher,
                 stack_of(shop, REFRESH ";libc.so.6!pthread_mutex_unlock"), 0);
    add_span(shop, worker, LOCK_START_MS, LOCK_END_MS, "/price");
}

static void add_worker(struct shop *shop, thread_id worker)
{
    for (int64_t ms = 0; ms < DURATION_MS;) {
        if (ms == SPIKE_START_MS && !shop->is_fixed) {
            add_run(shop, worker, ms, SPIKE_END_MS, SPIKE);
            add_span(shop, worker, ms, SPIKE_END_MS, "/search");
            ms = SPIKE_END_MS;
        } else if (ms == LOCK_START_MS && worker == shop->workers[0]) {
            add_lock_wait(shop, worker);
            ms = LOCK_END_MS;
        } else {
            add_request(shop, worker, ms, ms + PERIOD_MS);
            ms += PERIOD_MS;
        }
    }
}

static void add_refresher(struct shop *shop)
{
    add_idle(shop, shop->refresher, 0, LOCK_START_MS, "sleep");
    add_run(shop, shop->refresher, LOCK_START_MS, LOCK_END_MS, REFRESH);
    add_idle(shop, shop->refresher, LOCK_END_MS, DURATION_MS, "sleep");
    TABLE_APPEND(table(shop, &gc_schema), LOCK_END_MS * MS, shop->refresher, 0, PERIOD_MS * MS, 2,
                 text(shop, "AllocLarge"));
    TABLE_APPEND(table(shop, &marks_schema), LOCK_START_MS * MS, text(shop, "prices changed"));
}

static void add_database(struct shop *shop)
{
    const char *stack = "postgres!main;postgres!exec_query;postgres!scan_index";
    for (int64_t ms = 0; ms < DURATION_MS; ms += PERIOD_MS) {
        int64_t done_ms = ms + 1 + random_below(shop, PERIOD_MS / 3);
        add_run(shop, shop->database, ms, done_ms, stack);
        add_idle(shop, shop->database, done_ms, ms + PERIOD_MS, "disk");
        TABLE_APPEND(table(shop, &disk_schema), done_ms * MS, shop->database, stack_of(shop, stack),
                     MS + random_below(shop, 2 * MS), 8 * KIB * (1 + random_below(shop, 4)),
                     text(shop, "read"), text(shop, "nvme0n1"));
    }
}

// Resident memory is 100 MB, and grows by 1 MB at each reading. Each CPU runs at 2000 MHz, and then at 3000.
static void add_readings(struct shop *shop)
{
    const double first_megabytes = 100;
    const double slow_mhz = 2000;
    const double fast_mhz = 3000;
    for (int64_t reading = 0; reading * READING_MS < DURATION_MS; reading++)
        TABLE_APPEND(table(shop, &counters_schema), reading * READING_MS * MS, shop->server,
                     text(shop, "memory.resident"), 0,
                     real_to_value((first_megabytes + (double)reading) * MIB), text(shop, "bytes"));
    TABLE_APPEND(table(shop, &counters_schema), SPIKE_START_MS * MS, shop->server, text(shop, "handles"), 0,
                 real_to_value(1), text(shop, "handles"));
    for (int64_t cpu = 0; cpu < CPUS; cpu++) {
        TABLE_APPEND(table(shop, &power_schema), 0, SPIKE_START_MS * MS, text(shop, "frequency"), cpu,
                     real_to_value(slow_mhz), text(shop, "MHz"));
        TABLE_APPEND(table(shop, &power_schema), SPIKE_START_MS * MS, (DURATION_MS - SPIKE_START_MS) * MS,
                     text(shop, "frequency"), cpu, real_to_value(fast_mhz), text(shop, "MHz"));
    }
}

static thread_id add_thread(struct shop *shop, process_id process, int64_t tid, string_id name)
{
    thread_id thread = trace_add_thread(shop->trace, process, tid);
    trace_thread(shop->trace, thread)->name = name;
    return thread;
}

static void fill(struct shop *shop)
{
    struct trace *trace = shop->trace;
    trace->duration = DURATION_MS * MS;
    trace->interval = MS;
    trace->cpu_count = CPUS;
    int64_t pid = SHOP_PID + shop->is_fixed * SHOP_PID; // a new run has new ids
    shop->server = trace_add_process(trace, pid, text(shop, "shop"));
    trace_process(trace, shop->server)->command_line = text(shop, "shop --password=hunter2");
    for (int i = 0; i < WORKERS; i++)
        shop->workers[i] =
            add_thread(shop, shop->server, pid + i + 1, trace_intern_format(trace, "worker-%d", i + 1));
    shop->refresher = add_thread(shop, shop->server, pid + WORKERS + 1, text(shop, "refresher"));
    string_id database = text(shop, "postgres");
    shop->database =
        add_thread(shop, trace_add_process(trace, DATABASE_PID, database), DATABASE_PID, database);

    add_database(shop);
    add_refresher(shop);
    for (int i = 0; i < WORKERS; i++)
        add_worker(shop, shop->workers[i]);
    add_readings(shop);
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        fputs("usage: shop_trace OUT [fixed | empty]\n", stderr);
        return 2;
    }
    const char *variant = argc > 2 ? argv[2] : "";
    struct shop shop = {trace_create(), .is_fixed = strcmp(variant, "fixed") == 0};
    if (strcmp(variant, "empty") != 0)
        fill(&shop);
    trace_finish(shop.trace);
    struct error err;
    struct output_file *file = output_file_open(argv[1], 0, &err);
    bool ok = file && trace_file_write(shop.trace, file, &err);
    if (ok)
        ok = output_file_commit(file, &err);
    else
        output_file_discard(file);
    trace_destroy(shop.trace);
    if (!ok)
        fprintf(stderr, "%s\n", err.message);
    return !ok;
}
