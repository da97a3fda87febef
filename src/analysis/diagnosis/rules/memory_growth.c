// Memory that keeps growing: what one function holds rises for as long as the program goes on allocating.
// A large table that is built once, a buffer that is reused, and a cache that has filled do not.
#include <math.h>

#include "analysis/diagnosis/verdict.h"

#define LEAST_LIFE_SHARE 0.4 // for which it must go on, unless that is longer than any start-up
#define LEAST_STEP 0.04      // of the whole rise, for a reading to be above the one before
#define DEEPEST_DIP 0.15
#define LEAST_RESIDENT_BYTES (64.0 * MIB) // more than a collector's young generation grows by
#define RESIDENT_COUNTER "memory.resident"
#define BYTES_PER_LOST_MS 2048.0 // to rank it: 2 MB a second is as bad as a thread that does nothing useful

enum {
    READINGS = 8,
    LEAST_RISES = 3,
    LATE_READINGS = 3, // one of which must be a rise
    MOST_CULPRITS = 4
};

// Runtimes map memory in large steps as they settle, so more of that is needed.
static const struct {
    const char *table;
    double least_bytes;
    bool is_in_use; // and not merely reserved
} sources[] = {{"heap", 2.0 * MIB, true}, {"memory", 16.0 * MIB, false}};

struct holding {
    double held[READINGS];
};

// One program's allocations, with what each stack held at the end of each slice of `period`.
struct ledger {
    struct period period;
    struct costs allocated;
    ARRAY(struct holding) holdings; // as `allocated.stacks`
    struct holding total;
};

static bool is_of_start_up(const struct inquiry *inquiry, stack_id stack)
{
    return inquiry->roles.stacks[stack].concern == CONCERN_START_UP;
}

static void find_periods(const struct inquiry *inquiry, const struct table *table, struct ledger *ledgers)
{
    struct event_rows rows = event_rows_begin(inquiry, table, inquiry->period);
    while (event_rows_next(&rows)) {
        struct period *period = &ledgers[rows.program].period;
        if (!is_of_start_up(inquiry, rows.stack))
            *period = (struct period){period->end ? MIN(period->start, rows.time) : rows.time,
                                      MAX(period->end, rows.time + 1)};
    }
}

// A process's end frees all that it holds.
static int64_t release_time(const struct trace *trace, thread_id thread, int64_t freed)
{
    int64_t end = thread ? trace_process(trace, trace_thread(trace, thread)->process)->end : NO_VALUE;
    if (freed != NO_VALUE)
        return freed;
    return end == NO_VALUE || end == INT64_MAX ? INT64_MAX : end + 1;
}

static void read_holdings(const struct inquiry *inquiry, const struct table *table, struct ledger *ledgers)
{
    struct event_rows rows = event_rows_begin(inquiry, table, inquiry->period);
    const int64_t *freed = scan_named(&rows.scan, "freed_ms");
    while (event_rows_next(&rows)) {
        struct ledger *ledger = &ledgers[rows.program];
        if (is_of_start_up(inquiry, rows.stack))
            continue;
        struct stack_cost *cost = costs_add_row(&ledger->allocated, &rows);
        array_resize(&ledger->holdings, ledger->allocated.stacks.count);
        struct holding *holding = &ledger->holdings.items[cost - ledger->allocated.stacks.items];
        int64_t released = release_time(inquiry->trace, rows.thread, freed[rows.index]);
        for (size_t i = 0; i < READINGS; i++) {
            int64_t time = period_slice(ledger->period, i, READINGS).end;
            if (rows.time < time && released >= time) {
                holding->held[i] += rows.weight;
                ledger->total.held[i] += rows.weight;
            }
        }
    }
}

static bool keeps_rising(const struct holding *holding, size_t last)
{
    double rise = holding->held[last] - holding->held[0];
    size_t rises = 0, last_rise = 0;
    for (size_t i = 1; i <= last; i++) {
        double step = holding->held[i] - holding->held[i - 1];
        if (step < -DEEPEST_DIP * rise)
            return false;
        if (step >= LEAST_STEP * rise) {
            rises++;
            last_rise = i;
        }
    }
    return rise > 0 && rises >= LEAST_RISES && last_rise + LATE_READINGS > last;
}

// Adds up the stacks that were blamed since the last call.
static struct holding newly_blamed(const struct ledger *ledger, const struct call_paths *paths,
                                   struct map *seen, uint64_t round)
{
    struct holding sum = {0};
    ARRAY_EACH (path, &paths->paths)
        if (path->is_blamed && !map_get(seen, path->stack))
            map_put(seen, path->stack, round);
    for (size_t i = 0; i < ledger->holdings.count; i++)
        if (map_get(seen, ledger->allocated.stacks.items[i].stack) == round)
            for (size_t reading = 0; reading < READINGS; reading++)
                sum.held[reading] += ledger->holdings.items[i].held[reading];
    return sum;
}

struct growth {
    const struct program *program;
    struct period period;
    double early, late; // bytes
};

static struct verdict *add_verdict(struct inquiry *inquiry, struct growth growth, const struct blame *blame)
{
    const double ms_per_second = 1000;
    double gained = growth.late - growth.early, length = period_ms(growth.period);
    struct verdict *verdict = verdict_add(inquiry, KIND_MEMORY_GROWTH, growth.program, blame, growth.period,
                                          fmin(gained / BYTES_PER_LOST_MS, length));
    verdict->finding.cost = gained;
    verdict->finding.unit = "bytes";
    verdict_evidence(inquiry, verdict, "It rose steadily from %s to %s, by %s a second.",
                     format_bytes(growth.early).text, format_bytes(growth.late).text,
                     format_bytes(ms_per_second * gained / length).text);
    return verdict;
}

static struct verdict *report_holder(struct inquiry *inquiry, struct growth growth, const char *table,
                                     const struct blame *blame)
{
    struct verdict *verdict = add_verdict(inquiry, growth, blame);
    verdict_summary(inquiry, verdict, "The memory of %s keeps growing: %s that %s%s allocated is still held.",
                    verdict->who, format_bytes(growth.late).text, verdict->function,
                    caller_text(inquiry, blame));
    verdict_command(inquiry, verdict, "callers", table, "--focus", focus_name(inquiry, blame), NULL);
    return verdict;
}

// `blame` is of CPU samples.
static void report_taker(struct inquiry *inquiry, struct growth growth, const struct blame *blame)
{
    struct verdict *verdict = add_verdict(inquiry, growth, blame);
    struct short_text gained = format_bytes(growth.late - growth.early);
    if (blame->culprit) {
        verdict_summary(inquiry, verdict,
                        "The memory of %s keeps growing, by %s; most new memory is taken by %s%s.",
                        verdict->who, gained.text, verdict->function, caller_text(inquiry, blame));
        verdict_evidence(inquiry, verdict, "The trace does not show what keeps it, which may be other code.");
        verdict_command(inquiry, verdict, "callees", "cpu", "--focus", focus_name(inquiry, blame), NULL);
    } else {
        verdict_summary(inquiry, verdict, "The memory of %s keeps growing, by %s.", verdict->who,
                        gained.text);
        verdict_evidence(inquiry, verdict, "To see what takes it, record with --profile cpu,heap,memory.");
        verdict_command(inquiry, verdict, "table", "counters", "--where", "name = " RESIDENT_COUNTER,
                        "--rows", NULL);
    }
}

// With no allocations to go by, the first touches of new pages are the best sign.
static void report_toucher(struct inquiry *inquiry, struct growth growth)
{
    struct costs touching = program_cpu_in(inquiry, growth.program, CONCERN_PAGE_FAULT);
    struct costs allocating = program_cpu_in(inquiry, growth.program, CONCERN_ALLOCATE);
    const struct costs *choices[] = {&touching, &allocating, &growth.program->cpu};
    struct blame blame = blame_first_of(&inquiry->roles, choices, COUNT_OF(choices));
    report_taker(inquiry, growth, &blame);
    costs_free(&touching);
    costs_free(&allocating);
}

// Where the allocations do not show the application's code, samples in the same native function do. Page
// faults do not: a leak takes the blocks that other code has freed, which sends that code to new pages.
static void report_native_holder(struct inquiry *inquiry, struct growth growth, const char *table,
                                 const struct blame *native)
{
    struct costs alike = costs_alike(&inquiry->roles, &growth.program->cpu, native->stack);
    struct blame blame = blame_costs(&inquiry->roles, &alike);
    if (blame.culprit)
        report_taker(inquiry, growth, &blame);
    else
        verdict_evidence(inquiry, report_holder(inquiry, growth, table, native),
                         "No sample shows which of the program's own functions asked for it: record for "
                         "longer, or if it is Python, with --pid.");
    costs_free(&alike);
}

static bool has_own_code(const struct inquiry *inquiry, const struct program *program)
{
    ARRAY_EACH (cost, &program->cpu.stacks)
        if (inquiry->roles.stacks[cost->stack].nearest == CODE_OWN)
            return true;
    return false;
}

// A runtime reserves far more addresses than it uses, so its mappings alone prove nothing.
static void report(struct inquiry *inquiry, struct growth growth, size_t source, const struct blame *blame)
{
    if (inquiry->roles.frames[blame->culprit].role == CODE_OWN ||
        (sources[source].is_in_use && !has_own_code(inquiry, growth.program)))
        report_holder(inquiry, growth, sources[source].table, blame);
    else if (sources[source].is_in_use)
        report_native_holder(inquiry, growth, sources[source].table, blame);
}

static void examine(struct inquiry *inquiry, size_t source, const struct program *program,
                    struct ledger *ledger)
{
    // A program that frees everything as it ends still grew until then.
    size_t last = READINGS - 1;
    if (ledger->total.held[last] < ledger->total.held[last - 1])
        last--;
    // All that was freed again was to be expected, which leaves the growth to be blamed.
    for (size_t i = 0; i < ledger->holdings.count; i++) {
        struct stack_cost *cost = &ledger->allocated.stacks.items[i];
        cost->expected = cost->usage.weight - ledger->holdings.items[i].held[last];
    }
    struct call_paths paths = call_paths_create(&inquiry->roles, &ledger->allocated);
    struct period period = {ledger->period.start, period_slice(ledger->period, last, READINGS).end};
    struct map seen = {0};
    for (uint64_t round = 1; round <= MOST_CULPRITS; round++) {
        struct blame blame = blame_next(&paths);
        struct holding holding = newly_blamed(ledger, &paths, &seen, round);
        if (holding.held[last] - holding.held[0] >= sources[source].least_bytes &&
            keeps_rising(&holding, last))
            report(inquiry, (struct growth){program, period, 0, holding.held[last]}, source, &blame);
    }
    map_free(&seen);
    call_paths_free(&paths);
}

static bool lasts_long_enough(const struct program *program, struct period period)
{
    return period_ms(period) >= fmin(LONGEST_START_UP_MS, LEAST_LIFE_SHARE * period_ms(program->life));
}

static void examine_allocations(struct inquiry *inquiry, size_t source)
{
    const struct table *table = inquiry_table(inquiry, sources[source].table);
    struct ledger *ledgers = xcalloc(inquiry->programs.count, sizeof *ledgers);
    find_periods(inquiry, table, ledgers);
    read_holdings(inquiry, table, ledgers);
    for (size_t i = 0; i < inquiry->programs.count; i++) {
        if (lasts_long_enough(&inquiry->programs.items[i], ledgers[i].period))
            examine(inquiry, source, &inquiry->programs.items[i], &ledgers[i]);
        costs_free(&ledgers[i].allocated);
        array_free(&ledgers[i].holdings);
    }
    free(ledgers);
}

static bool has_finding(const struct inquiry *inquiry, const struct program *program)
{
    ARRAY_EACH (verdict, &inquiry->verdicts)
        if ((*verdict)->kind == KIND_MEMORY_GROWTH && (*verdict)->program == program)
            return true;
    return false;
}

// The greatest reading in each slice of a program's work, by process.
static struct holding *read_resident_sizes(const struct inquiry *inquiry, const struct table *counters)
{
    struct holding *sizes = xcalloc(inquiry->trace->entities.processes.count, sizeof *sizes);
    string_id resident = trace_find_text(inquiry->trace, RESIDENT_COUNTER);
    const struct column *value = table_find_column(counters, "value");
    struct scan scan = scan_all(resident && value ? counters : NULL);
    const int64_t *times = scan_column(&scan, counters->time),
                  *processes = scan_column(&scan, counters->process);
    const int64_t *names = scan_named(&scan, "name"), *values = scan_column(&scan, value);
    while (scan_next(&scan)) {
        for (size_t row = 0; row < scan.count; row++) {
            uint32_t index = inquiry->process_programs[processes[row]];
            if (names[row] != resident || !processes[row] || index == NO_PROGRAM)
                continue;
            double *held = sizes[processes[row]].held;
            for (size_t i = 0; i < READINGS; i++)
                if (times[row] < period_slice(inquiry->programs.items[index].working, i, READINGS).end)
                    held[i] = fmax(held[i], column_number(value, values[row]));
        }
    }
    scan_end(&scan);
    return sizes;
}

static void examine_resident_sizes(struct inquiry *inquiry, const struct table *counters)
{
    struct holding *sizes = read_resident_sizes(inquiry, counters);
    for (process_id id = 1; id < inquiry->trace->entities.processes.count; id++) {
        if (sizes[id].held[0] == 0)
            continue;
        const struct program *program = &inquiry->programs.items[inquiry->process_programs[id]];
        struct growth growth = {program, program->working, sizes[id].held[0], sizes[id].held[READINGS - 1]};
        if (growth.late - growth.early >= LEAST_RESIDENT_BYTES && keeps_rising(&sizes[id], READINGS - 1) &&
            lasts_long_enough(program, growth.period) && !has_finding(inquiry, program))
            report_toucher(inquiry, growth);
    }
    free(sizes);
}

static void find_growth(struct inquiry *inquiry)
{
    for (size_t source = 0; source < COUNT_OF(sources); source++)
        examine_allocations(inquiry, source);
    const struct table *counters = trace_find_table(inquiry->trace, "counters");
    if (counters)
        examine_resident_sizes(inquiry, counters);
}

const struct diagnosis_rule memory_growth_rule = {find_growth};
