#include "formats/cut.h"

#include "base/text.h"
#include "base/units.h"
#include "formats/samples.h"
#include "trace/copy.h"
#include "trace/owners.h"
#include "trace/scan.h"

const struct option cut_options[] = {
    {"process", OPTION_LIST, offsetof(struct cut_settings, processes), "NAME|PID", "Only this process"},
    {"start", OPTION_DURATION, offsetof(struct cut_settings, start), "TIME",
     "From this time: ms, or with a unit as in 2.5s"},
    {"end", OPTION_TEXT, offsetof(struct cut_settings, end), "TIME", "Up to this time"},
    {0},
};

struct cutter {
    struct copier copier;
    struct sample_source samples;
    int64_t start, end;
    bool keeps_all_processes;
    bool *keeps_process;
    bool *keeps_stack; // for rows with no thread, whose process is their outermost frame
};

static bool choose_process(struct cutter *cutter, const char *typed, struct error *err)
{
    const struct trace *trace = cutter->copier.from;
    bool is_found = false;
    for (process_id id = 1; id < trace->entities.processes.count; id++)
        if (process_is_named(trace, id, typed))
            cutter->keeps_process[id] = is_found = true;
    for (stack_id id = 1; id < trace->stacks.nodes.count; id++) {
        stack_id parent = trace_node(trace, id)->parent;
        const char *frame = parent ? "" : trace_frame_name(trace, trace_leaf_line(trace, id)->frame);
        if (cutter->keeps_stack[parent] ||
            (text_starts_with(frame, "Process") && process_frame_is_named(frame, typed)))
            cutter->keeps_stack[id] = true;
        is_found |= cutter->keeps_stack[id] && !parent && process_frame_is_named(frame, typed);
    }
    return is_found ||
           error_usage(err, "no process is named \"%s\"; `culprit table FILE processes` lists them", typed);
}

static bool overlaps(const struct cutter *cutter, int64_t start, int64_t end)
{
    return start <= cutter->end && (end == NO_VALUE || end >= cutter->start);
}

static bool keeps_owner(const struct cutter *cutter, const struct table *table, const int64_t *row)
{
    if (cutter->keeps_all_processes)
        return true;
    if (table->thread && row[table->thread->slot])
        return cutter
            ->keeps_process[trace_thread(table->trace, (thread_id)row[table->thread->slot])->process];
    if (table->process && table->process->derivation == STORED)
        return cutter->keeps_process[row[table->process->slot]];
    return table->stack ? cutter->keeps_stack[row[table->stack->slot]] : !table->thread;
}

static const struct column *weight_in_use(const struct cutter *cutter, const struct table *table)
{
    for (size_t i = 0; i < cutter->samples.table_count; i++)
        if (cutter->samples.tables[i] == table)
            return cutter->samples.weights[i];
    return table->weight;
}

static bool has_length(const struct column *weight, const int64_t *row)
{
    return weight && weight->type == COLUMN_DURATION && row[weight->slot] > 0;
}

static void clip_length(const struct cutter *cutter, int64_t time, int64_t *length)
{
    *length = MAX(MIN(time + clamp_time(*length), cutter->end) - MAX(time, cutter->start), 0);
}

// `ended` is the column that says when the row's lifetime was over, if it has one.
static bool clip_to_range(const struct cutter *cutter, const struct table *table, const struct column *ended,
                          int64_t *row)
{
    if (!table->time)
        return true;
    int64_t *time = &row[table->time->slot];
    if (ended && row[ended->slot] > cutter->end)
        row[ended->slot] = NO_VALUE;
    if (ended && strcmp(ended->name, "end_ms") == 0)
        return overlaps(cutter, *time, row[ended->slot]);
    if (*time == NO_VALUE)
        return true;
    const struct column *weight = weight_in_use(cutter, table);
    bool is_instant = !has_length(weight, row);
    int64_t start = *time;
    if (!is_instant)
        clip_length(cutter, start, &row[weight->slot]);
    if (weight != table->weight && has_length(table->weight, row))
        clip_length(cutter, start, &row[table->weight->slot]);
    if (is_instant)
        return overlaps(cutter, MAX(start, 0), MAX(start, 0));
    *time = MAX(start, cutter->start);
    return row[weight->slot] > 0;
}

static void cut_table(struct cutter *cutter, const struct table *table)
{
    struct table *copy = copy_table_schema(&cutter->copier, table);
    const struct column *ended = table_find_column(table, "freed_ms");
    ended = ended ? ended : table_find_column(table, "end_ms");
    size_t slot_count = table->slots.count;
    struct scan scan = scan_all(table);
    const int64_t *columns[MAX_TABLE_SLOTS];
    for (size_t slot = 0; slot < slot_count; slot++)
        columns[slot] = scan_column(&scan, table->slots.items[slot]);
    int64_t row[MAX_TABLE_SLOTS] = {0};
    while (scan_next(&scan)) {
        for (size_t i = 0; i < scan.count; i++) {
            for (size_t slot = 0; slot < slot_count; slot++)
                row[slot] = columns[slot][i];
            if (!keeps_owner(cutter, table, row) || !clip_to_range(cutter, table, ended, row))
                continue;
            for (size_t slot = 0; slot < slot_count; slot++)
                row[slot] = copy_value(&cutter->copier, table->slots.items[slot]->type, row[slot]);
            table_append(copy, row, slot_count);
        }
    }
    scan_end(&scan);
}

static void copy_part(struct cutter *cutter)
{
    const struct trace *from = cutter->copier.from;
    struct trace *to = cutter->copier.to;
    to->format = from->format;
    to->is_truncated = from->is_truncated;
    to->begin = MAX(cutter->start, from->begin);
    to->duration = MAX(MIN(cutter->end, from->duration), to->begin);
    for (size_t i = 0; i < from->losses.count; i++)
        trace_count_loss(to, from->losses.items[i].kind, trace_text(from, from->losses.items[i].cause),
                         from->losses.items[i].count);
    for (thread_id id = 1; id < from->entities.threads.count; id++) {
        const struct thread *thread = trace_thread(from, id);
        if ((cutter->keeps_all_processes || cutter->keeps_process[thread->process]) &&
            overlaps(cutter, thread->start, thread->end))
            copy_thread(&cutter->copier, id);
    }
    for (size_t i = 0; i < from->tables.count; i++)
        if (!from->tables.items[i]->is_generated)
            cut_table(cutter, from->tables.items[i]);
    trace_finish(to);
}

struct trace *cut_trace(const struct trace *trace, const struct cut_settings *settings,
                        struct sample_choice samples, struct error *err)
{
    int64_t end = MAX_TIME;
    if (settings->end && !parse_duration(settings->end, &end, err)) {
        error_prepend(err, "--end");
        return NULL;
    }
    if (settings->start > trace->duration && end > trace->duration) {
        error_fill(err, true, "--start is past the trace's end, at %s",
                   format_duration(trace->duration).text);
        return NULL;
    }
    struct cutter cutter = {
        .copier = trace_next_segment(trace), // for the facts and tables; a finished trace has no open rows
        .start = MIN(settings->start, end),
        .end = MAX(settings->start, end),
        .keeps_all_processes = settings->processes.count == 0,
        .keeps_process = xcalloc(trace->entities.processes.count, sizeof(bool)),
        .keeps_stack = xcalloc(trace->stacks.nodes.count, sizeof(bool)),
    };
    struct error left_to_the_writer; // which may need no stacks
    sample_source_open(trace, samples, &cutter.samples, &left_to_the_writer);
    bool ok = true;
    for (size_t i = 0; ok && i < settings->processes.count; i++)
        ok = choose_process(&cutter, settings->processes.items[i], err);
    struct trace *part = cutter.copier.to;
    if (ok)
        copy_part(&cutter);
    else
        trace_destroy(part);
    copier_end(&cutter.copier);
    free(cutter.keeps_process);
    free(cutter.keeps_stack);
    return ok ? part : NULL;
}
