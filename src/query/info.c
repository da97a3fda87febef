// `info`: what a trace holds, how far to trust it, and which processes used the CPU.
#include "base/text.h"
#include "base/units.h"
#include "query/stack_query.h"
#include "report/json_object.h"
#include "trace/scan.h"

enum {
    PERCENT = 100,
    PROCESS_ROWS = 15,
    NOTE_WIDTH = 96,
    COMMAND_WIDTH = 60,
};

#define LABELLED "%-13s%s"

static uint64_t count_records(const struct trace *trace)
{
    uint64_t rows = 0;
    ARRAY_EACH (table, &trace->tables)
        rows += (*table)->row_count;
    return trace->record_count ? trace->record_count : rows;
}

static void add_fields(const struct trace *trace, struct result *result)
{
    ARRAY(struct result_field) tables = {0}, facts = {0};
    ARRAY_EACH (table, &trace->tables)
        array_push(&tables, (struct result_field){(*table)->name, INTEGER_VALUE((*table)->row_count)});
    ARRAY_EACH (fact, &trace->facts)
        array_push(&facts, (struct result_field){trace_text(trace, fact->name),
                                                 TEXT_VALUE(trace_text(trace, fact->value))});
    const char *started = arena_strdup(&result->arena, format_utc(trace->start_unix_ns).text);

    result_add_field(result, "format", TEXT_VALUE(trace->format));
    result_add_field(result, "duration_ms",
                     trace_knows_duration(trace) ? REAL_VALUE(ns_to_ms(trace->duration)) : NULL_VALUE);
    result_add_field(result, "events", INTEGER_VALUE(count_records(trace)));
    result_add_field(result, "lost_events", INTEGER_VALUE(trace_loss_total(trace, LOSS_EVENTS)));
    result_add_field(result, "broken_stacks", INTEGER_VALUE(trace_loss_total(trace, LOSS_STACKS)));
    result_add_field(result, "unreadable_records", INTEGER_VALUE(trace_loss_total(trace, LOSS_RECORDS)));
    result_add_field(result, "truncated", BOOL_VALUE(trace->is_truncated));
    result_add_field(result, "started", trace->start_unix_ns ? TEXT_VALUE(started) : NULL_VALUE);
    result_add_field(result, "cpu_count", trace->cpu_count ? INTEGER_VALUE(trace->cpu_count) : NULL_VALUE);
    result_add_field(result, "interval_ms",
                     trace->interval ? REAL_VALUE(ns_to_ms(trace->interval)) : NULL_VALUE);
    result_add_field(result, "facts", json_object_value(facts.items, facts.count, &result->arena));
    result_add_field(result, "tables", json_object_value(tables.items, tables.count, &result->arena));
    array_free(&tables);
    array_free(&facts);
}

static void note_tables(const struct trace *trace, struct result *result)
{
    struct buffer line = {0};
    const char *label = "tables";
    ARRAY_EACH (table, &trace->tables) {
        if (!(*table)->row_count)
            continue;
        buffer_puts(&line, line.size ? ", " : "");
        if (line.size + strlen((*table)->name) > NOTE_WIDTH) {
            result_note(result, LABELLED, label, buffer_text(&line));
            line.size = 0;
            label = "";
        }
        buffer_printf(&line, "%s %s", (*table)->name, format_count((int64_t)(*table)->row_count).text);
    }
    result_note(result, LABELLED, label, line.size ? buffer_text(&line) : "none");
    buffer_free(&line);
}

static void add_notes(const struct trace *trace, struct result *result)
{
    result_note(result, LABELLED, "format", trace->format ? trace->format : "several");
    if (trace->start_unix_ns)
        result_note(result, LABELLED, "started", format_utc(trace->start_unix_ns).text);
    result_note(result, LABELLED "%s", "duration",
                trace_knows_duration(trace) ? format_duration(trace->duration).text : "unknown",
                trace->is_truncated ? ", truncated" : "");
    ARRAY_EACH (fact, &trace->facts)
        if (fact->value && strcmp(trace_text(trace, fact->name), FACT_FINGERPRINT) != 0 &&
            strcmp(trace_text(trace, fact->name), FACT_DURATION) != 0)
            result_note(result, "%-12s %s", trace_text(trace, fact->name), trace_text(trace, fact->value));
    if (trace->cpu_count)
        result_note(result, LABELLED, "CPUs", format_count(trace->cpu_count).text);
    if (trace->interval)
        result_note(result, LABELLED, "interval", format_duration(trace->interval).text);
    result_note(result, LABELLED ", %s lost", "events", format_count((int64_t)count_records(trace)).text,
                format_count((int64_t)trace_loss_total(trace, LOSS_EVENTS)).text);
    note_tables(trace, result);
}

struct process_time {
    process_id process;
    int64_t samples;
    double all, user, kernel;
};
typedef ARRAY(struct process_time) process_times;

static int compare_times(const void *left, const void *right)
{
    const struct process_time *a = left, *b = right;
    return a->all != b->all ? COMPARE(b->all, a->all) : COMPARE(a->process, b->process);
}

static process_times sum_process_times(const struct trace *trace, const struct table *cpu)
{
    process_times times = {0};
    array_resize(&times, trace->entities.processes.count);
    for (process_id id = 0; id < times.count; id++)
        times.items[id].process = id;
    if (!cpu)
        return times;
    string_id user = trace_find_text(trace, "user"), kernel = trace_find_text(trace, "kernel");
    struct scan scan = scan_all(cpu);
    const int64_t *processes = scan_column(&scan, cpu->process), *weights = scan_column(&scan, cpu->weight);
    const int64_t *modes = scan_named(&scan, "mode");
    while (scan_next(&scan))
        for (size_t i = 0; i < scan.count; i++) {
            struct process_time *time = &times.items[processes[i]];
            double weight = cpu->weight ? column_number(cpu->weight, weights[i]) : 1;
            time->samples++;
            time->all += weight;
            time->user += user && modes[i] == user ? weight : 0;
            time->kernel += kernel && modes[i] == kernel ? weight : 0;
        }
    scan_end(&scan);
    array_sort(&times, compare_times);
    return times;
}

static const char *command_to_show(const struct query *query, const char *command, struct arena *arena)
{
    size_t size = text_fit(command, COMMAND_WIDTH);
    return query->report.format == REPORT_TEXT && command[size]
               ? arena_format(arena, "%.*s…", (int)size, command)
               : command;
}

static void add_processes(const struct query *query, const struct trace *trace, struct result *result)
{
    const struct table *cpu = trace_find_table(trace, "cpu");
    bool is_time = cpu && cpu->weight && cpu->weight->type == COLUMN_DURATION;
    double capacity = is_time ? ns_to_ms(trace->duration) * trace->cpu_count : 0;
    unsigned time_flags = is_time ? 0 : SHOW_NOT_IN_TEXT;
    const struct result_column columns[] = {
        {"process", "Process", NULL, "Its name"},
        {"pid", "PID", NULL, "Its id"},
        {"machine_percent", "Machine %", "%", "Its share of all CPUs over the whole trace",
         capacity > 0 ? 0 : SHOW_NOT_IN_TEXT},
        {"cpu_ms", "CPU ms", "ms", "CPU time of all its threads", time_flags},
        {"user_ms", "User ms", "ms", "CPU time outside the kernel", time_flags},
        {"kernel_ms", "Kernel ms", "ms", "CPU time in the kernel", time_flags},
        {"samples", "Samples", "samples", "Its CPU samples", is_time ? SHOW_NOT_IN_TEXT : 0},
        {"command_line", "Command", NULL, "How it was started"},
    };
    result->name = "processes";
    process_times times = sum_process_times(trace, cpu);
    if (times.count > 1 || query->report.format != REPORT_TEXT)
        result_add_columns(result, columns, COUNT_OF(columns));
    ARRAY_EACH (time, &times) {
        const struct process *process = trace_process(trace, time->process);
        if (!time->process)
            continue;
        RESULT_ROW(
            result, 0, TEXT_VALUE(trace_text(trace, process->name)),
            process->pid == NO_VALUE ? NULL_VALUE : INTEGER_VALUE(process->pid),
            capacity > 0 ? REAL_VALUE(PERCENT * time->all / capacity) : NULL_VALUE,
            is_time ? REAL_VALUE(time->all) : NULL_VALUE, is_time ? REAL_VALUE(time->user) : NULL_VALUE,
            is_time ? REAL_VALUE(time->kernel) : NULL_VALUE, INTEGER_VALUE(time->samples),
            TEXT_VALUE(command_to_show(query, trace_text(trace, process->command_line), &result->arena)));
    }
    array_free(&times);
}

static bool run_info(struct query *query, struct result *result, struct error *err)
{
    const struct trace *trace = query_trace(query, result, err);
    if (!trace)
        return false;
    add_fields(trace, result);
    add_notes(trace, result);
    add_processes(query, trace, result);

    struct error unused; // a trace with no samples has no symbols to miss
    struct stack_view *view = stack_view_create(trace, &(struct stack_settings){0}, &unused);
    if (view && !stack_view_summary(view)->why_empty) {
        stack_query_warn(view, result);
        result_hint(result, "`culprit top` lists the hot functions, and `culprit why` looks for the cause.");
    }
    stack_view_release(view);
    return true;
}

const struct query_kind info_query = {
    {"info", SECTION_EXPLORE, "[FILE...]",
     "Summarise a trace: its tables, its losses and the busiest processes",
     "Machine % is a process's share of all CPUs over the whole trace, as a task manager shows it."},
    .text_limit = PROCESS_ROWS,
    .run = run_info,
};
