// What the rules of diagnosis share while one trace is examined. One thread at a time.
//
// A rule is a file that defines a `const struct diagnosis_rule`, reads what it needs, and makes findings
// with the functions of verdict.h.
#ifndef CULPRIT_ANALYSIS_DIAGNOSIS_INQUIRY_H
#define CULPRIT_ANALYSIS_DIAGNOSIS_INQUIRY_H

#include "analysis/diagnosis/blame.h"
#include "analysis/diagnosis/diagnosis.h"
#include "analysis/diagnosis/series.h"
#include "base/registry.h"
#include "trace/scan.h"

// Busy for less than this as it starts, a program is only getting ready.
#define LONGEST_START_UP_MS 1500.0
// The CPU time below which nothing is said of a program.
#define LEAST_CPU_MS 200.0

// A function that ran at other times than the rest of its program.
struct uneven_function {
    frame_id frame;
    struct series cpu;
};

// The processes of one name, which are judged together: a server's workers, or the many runs of a tool.
struct program {
    const char *name; // "" where rows have no process
    process_id first_process;
    size_t process_count;
    struct period life;
    struct period working; // its life without start-up and shutdown, where samples show those
    bool starts_in_trace;

    struct costs cpu;
    double ready_ms; // that its threads waited for a CPU
    double demand;   // the CPUs that it would have used, had none of them waited

    // Only for the few programs that used the most CPU.
    bool is_examined;

    struct series cpu_series;
    struct series
        wanted_series; // the same with the waits for a CPU, so that other programs' load does not show
    struct call_paths cpu_paths;
    ARRAY(struct uneven_function) uneven;
};

struct inquiry {
    const struct trace *trace;
    const struct diagnosis_request *request;
    struct diagnosis *out;
    struct period period;
    struct code_roles roles;
    ARRAY(struct program) programs;
    uint32_t *process_programs; // as `thread_programs`
    uint32_t *thread_programs; // by thread, an index into `programs`, or NO_PROGRAM if it was not asked about
    double *ready_ms;          // by thread
    bool has_waits;            // which give that exactly; otherwise it comes with the CPU samples, if at all
    bool cpu_is_time;          // otherwise its samples are only shares, with no times
    ARRAY(struct verdict *) verdicts;
};

#define NO_PROGRAM UINT32_MAX

// What a program's samples add up to, in a sentence.
static inline const char *inquiry_cost_name(const struct inquiry *inquiry)
{
    return trace_measures_cpu(inquiry->trace) ? "CPU time" : "cost";
}

struct diagnosis_rule {
    void (*apply)(struct inquiry *inquiry);
};
REGISTRY(diagnosis_rule, diagnosis_rules);

// The inquiry needs inquiry_free whether or not this fails.
bool inquiry_begin(struct inquiry *inquiry, struct error *err);
void inquiry_free(struct inquiry *inquiry);
// Fills in each program's CPU and ready time.
void inquiry_read_cpu(struct inquiry *inquiry);
// Adds the warnings and advice. It comes after the rules.
void inquiry_add_caveats(struct inquiry *inquiry);

// NULL unless the trace has rows of that table, with stacks.
const struct table *inquiry_table(const struct inquiry *inquiry, const char *name);
// NULL for a thread that was not asked about.
struct program *inquiry_program_of(const struct inquiry *inquiry, thread_id thread);

// The one that used the most CPU; NULL if none used any.
struct program *inquiry_busiest_program(const struct inquiry *inquiry);

// An empty `struct costs` for each program.
struct costs *inquiry_costs_create(const struct inquiry *inquiry);
void inquiry_costs_free(const struct inquiry *inquiry, struct costs *costs);

// The rows of a table that begin in a period and belong to a program that was asked about.
//
//     struct event_rows rows = event_rows_begin(inquiry, table, inquiry->period);
//     const int64_t *bytes = scan_named(&rows.scan, "bytes");
//     while (event_rows_next(&rows))
//         use(rows.program, rows.stack, bytes[rows.index]);
//
// Read them to the end, which frees them.
struct event_rows {
    size_t index; // into the columns of `scan`
    uint32_t program;
    thread_id thread;
    stack_id stack;
    int64_t time;
    double weight; // in ms if it is a time, and never negative

    struct scan scan;
    const uint32_t *thread_programs;
    const int64_t *times, *threads, *stacks, *weights;
    size_t next;
};

struct event_rows event_rows_begin(const struct inquiry *inquiry, const struct table *table,
                                   struct period period);

// NULL, which reads as zeros, unless the table has that column with that type: a file may declare any.
const struct column *event_column(const struct table *table, const char *name, enum column_type type);

static inline bool event_rows_next(struct event_rows *rows)
{
    for (;;) {
        while (rows->next >= rows->scan.count) {
            rows->next = 0;
            if (!scan_next(&rows->scan)) {
                scan_end(&rows->scan);
                return false;
            }
        }
        size_t i = rows->index = rows->next++;
        rows->time = rows->times[i] == NO_VALUE ? rows->scan.start : rows->times[i];
        rows->thread = (thread_id)rows->threads[i];
        rows->program = rows->thread_programs[rows->thread];
        if (rows->program == NO_PROGRAM || rows->time < rows->scan.start || rows->time >= rows->scan.end)
            continue;
        const struct column *column = rows->scan.table->weight;
        double weight = column ? column_number(column, rows->weights[i]) : 1;
        rows->weight = weight > 0 && weight < (double)INT64_MAX ? weight : 0;
        rows->stack = (stack_id)rows->stacks[i];
        return true;
    }
}

static inline struct stack_cost *costs_add_row(struct costs *costs, const struct event_rows *rows)
{
    return costs_add(costs, rows->thread, rows->stack, usage_of_row(rows->time, rows->weight));
}

// The rows of a table by program, for inquiry_costs_free.
struct costs *inquiry_read(const struct inquiry *inquiry, const struct table *table);
// A program's CPU samples in `window`, each stack with what its rate in `reference` would have cost there.
// A reference that is the whole of its life stands for the rest of it.
struct costs inquiry_cpu_change(const struct inquiry *inquiry, const struct program *program,
                                struct period window, struct period reference);
// Whether a program kept a CPU busy, or wanted to, for most of its life.
bool program_is_busy(const struct inquiry *inquiry, const struct program *program);
// How many times more CPU it would have had in each moment, had it not waited for one. At least 1.
double program_slowdown(const struct program *program);
// The share of a period that a thread would have been on a CPU, had it not waited for one.
double thread_demand(const struct inquiry *inquiry, thread_id thread, double used_ms, struct period period);
// Its CPU time in stacks of that concern. Free it with costs_free.
struct costs program_cpu_in(const struct inquiry *inquiry, const struct program *program,
                            enum concern concern);

#endif
