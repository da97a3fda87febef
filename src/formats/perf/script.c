// Reads the output of `perf script`, which is also what PerfView's Linux .trace.zip holds:
// a heading for each sample, then its frames, innermost first.
#include <limits.h>

#include "base/text.h"
#include "formats/import.h"
#include "formats/perf/script_line.h"
#include "formats/perf/stack.h"

#define RECORD_PREFIX "PERF_RECORD_"

enum {
    LINES_TO_DETECT = 16 // perf's own warnings may come first
};

struct reader {
    struct trace *trace;
    struct perf_tasks tasks;
    struct perf_switches switches;
    struct series_tables tables;
    struct fields_builder fields;
    ARRAY(struct series) series;
    struct map series_numbers; // name -> index in `series`, plus 1
    struct map modules;        // file and pid -> module
    int64_t first_time;
    bool has_switch_records;

    struct script_heading heading; // of the sample in hand
    bool has_heading, lacks_callers;
    bool follows_blank_line;
    ARRAY(struct script_frame) frames;
};

static string_id intern_span(struct trace *trace, struct cursor span)
{
    return trace_intern_bytes(trace, span.data, span.size);
}

// NULL past the limit on events.
static struct series *find_series(struct reader *reader, const struct script_heading *heading)
{
    struct trace *trace = reader->trace;
    string_id name =
        heading->event.size ? intern_span(trace, heading->event) : trace_intern(trace, "cpu-clock");
    if (!map_get(&reader->series_numbers, name)) {
        if (reader->series.count == MAX_SERIES)
            return NULL;
        // With no name for the event, its period could be of anything.
        array_push(&reader->series,
                   (struct series){name, series_kind_of(trace_text(trace, name)),
                                   .lacks_period = !heading->has_period || !heading->event.size});
        map_put(&reader->series_numbers, name, reader->series.count);
        series_offer(&reader->tables, array_last(&reader->series));
    }
    return &reader->series.items[map_get(&reader->series_numbers, name) - 1];
}

static bool parse_heading(struct cursor line, struct script_heading *out)
{
    return !span_starts_with(line, "\t") && !span_starts_with(line, "# ") && !span_has_nul(line) &&
           script_parse_heading(line, out);
}

// The first pass: which event fills `cpu` depends on all that the file has.
static void survey(struct reader *reader, struct cursor in)
{
    reader->first_time = INT64_MAX;
    struct script_heading heading;
    for (struct cursor line; text_next_line(&in, &line);) {
        if (!parse_heading(line, &heading))
            continue;
        if (heading.time)
            reader->first_time = MIN(reader->first_time, heading.time);
        if (span_starts_with(heading.rest, RECORD_PREFIX))
            reader->has_switch_records |= span_starts_with(heading.rest, RECORD_PREFIX "SWITCH");
        else
            find_series(reader, &heading);
    }
}

static bool is_kernel_frame(const struct script_frame *frame)
{
    if (span_starts_with(frame->file, "[kernel.") || span_starts_with(frame->file, "/lib/modules/") ||
        span_find(frame->file, "/vmlinu") < frame->file.size)
        return true;
    bool is_high = frame->address >> (sizeof frame->address * CHAR_BIT - 1);
    return is_high && !frame->is_unmapped && !span_equals(frame->file, "[vsyscall]");
}

static module_id module_of(struct reader *reader, const struct script_frame *frame)
{
    struct trace *trace = reader->trace;
    bool is_kernel = is_kernel_frame(frame);
    string_id file =
        is_kernel && !frame->file.size ? trace_intern(trace, "vmlinux") : intern_span(trace, frame->file);
    uint64_t *known = map_slot(&reader->modules, map_pair(file, (uint32_t)reader->heading.ids.pid));
    if (*known)
        return (module_id)*known;
    struct module module = {.kind = MODULE_TEXT, .name = trace_intern(trace, UNKNOWN_NAME)};
    if (file)
        module = perf_module_of(trace, trace_text(trace, file), is_kernel, reader->heading.ids.pid);
    if (module.kind != MODULE_JIT)
        module.kind = MODULE_TEXT; // whether its addresses are offsets depends on perf's version
    *known = trace_add_module(trace, module);
    return (module_id)*known;
}

static location_id locate(struct reader *reader, module_id module, const struct script_frame *frame)
{
    struct trace *trace = reader->trace;
    if (!frame->function.size && trace_module(trace, module)->kind == MODULE_JIT)
        return trace_code_location(trace, module, frame->address); // a map in the same zip may name it
    string_id function =
        frame->function.size ? intern_span(trace, frame->function) : trace_intern(trace, UNKNOWN_NAME);
    return trace_line_location(trace,
                               (struct source_line){.frame = trace_add_frame(trace, module, function)});
}

static stack_id build_stack(struct reader *reader)
{
    const struct script_frame *frames = reader->frames.items;
    size_t count = reader->frames.count;
    while (count && frames[count - 1].is_unmapped && !frames[count - 1].function.size)
        count--;
    bool has_strayed = false;
    for (size_t i = count; count && i < reader->frames.count; i++)
        has_strayed |= frames[i].address && frames[i].address != UINT64_MAX; // those two only end a chain
    if (has_strayed)
        trace_count_loss(reader->trace, LOSS_STACKS, STRAYED_CHAIN, 1);
    else if (reader->lacks_callers)
        trace_count_loss(reader->trace, LOSS_STACKS, "the text is cut off or damaged among a sample's frames",
                         1);
    stack_id stack = has_strayed || reader->lacks_callers ? trace_broken_stack(reader->trace) : 0;
    module_id module = 0;
    for (size_t i = count ? count : reader->frames.count; i-- > 0;) {
        struct script_frame frame = frames[i];
        bool shares_module = frame.is_inlined && module && frame.address == frames[i + 1].address;
        if (frame.is_inlined)
            frame.file.size = 0;
        module = shares_module ? module : module_of(reader, &frame);
        stack = trace_push_stack(reader->trace, stack, locate(reader, module, &frame));
    }
    return stack;
}

static struct switch_moment moment_of(struct reader *reader, const struct script_heading *heading)
{
    struct switch_moment moment = {.time = clamp_time(MAX(heading->time - reader->first_time, 0)),
                                   .cpu = heading->cpu};
    reader->trace->duration = MAX(reader->trace->duration, moment.time);
    string_id name = intern_span(reader->trace, heading->name);
    // Where the text has no ids, each name stands for one thread.
    int32_t made_up = -(int32_t)(name % INT32_MAX) - 1;
    moment.thread =
        perf_tasks_get(&reader->tasks, heading->has_ids ? heading->ids : (struct task_ids){made_up, made_up});
    if (!span_starts_with(heading->name, ":")) // perf's way of saying that it has no name
        perf_tasks_name(&reader->tasks, moment.thread, name);
    return moment;
}

static void read_record(struct reader *reader, const struct script_heading *heading)
{
    struct cursor text = span_part(heading->rest, strlen(RECORD_PREFIX), heading->rest.size);
    struct task_ids task;
    struct task_ids parent;
    double lost;
    struct switch_moment moment = moment_of(reader, heading);
    if (span_starts_with(text, "SWITCH") && span_find(text, " OUT") < text.size)
        perf_switches_out(&reader->switches, moment,
                          span_find(text, "preempt") < text.size ? WAIT_PREEMPTED : WAIT_BLOCKED);
    else if (span_starts_with(text, "SWITCH"))
        perf_switches_in(&reader->switches, moment);
    else if (span_starts_with(text, "FORK") && script_take_ids(&text, &task) &&
             script_take_ids(&text, &parent))
        perf_tasks_fork(&reader->tasks, task, parent, heading->time ? moment.time : NO_VALUE);
    else if (span_starts_with(text, "EXIT") && script_take_ids(&text, &task))
        perf_tasks_exit(&reader->tasks, task, moment.time);
    else if (span_starts_with(text, "LOST") && span_to_number(span_take_last_word(&text), &lost) && lost >= 1)
        trace_count_loss(reader->trace, LOSS_EVENTS, "perf's buffer was full; record with a larger -m",
                         (uint64_t)MIN(lost, (double)UINT32_MAX));
}

static void follow_sched_switch(struct reader *reader, struct switch_moment moment)
{
    enum wait_reason reason;
    int32_t next;
    if (reader->has_switch_records || !script_parse_switch(reader->heading.rest, &reason, &next))
        return;
    perf_switches_out(&reader->switches, moment, reason);
    moment.thread = perf_tasks_find(&reader->tasks, next);
    perf_switches_in(&reader->switches, moment);
}

static void finish_sample(struct reader *reader)
{
    const struct script_heading *heading = &reader->heading;
    struct series *series = reader->has_heading ? find_series(reader, heading) : NULL;
    if (reader->has_heading && !series)
        trace_count_loss(reader->trace, LOSS_RECORDS, "the file has more kinds of event than culprit reads",
                         1);
    reader->has_heading = false;
    if (!series)
        return;
    // A sample with no call chain has its one frame in the heading.
    struct script_frame frame;
    if (!reader->frames.count && script_parse_frame(heading->rest, &frame))
        array_push(&reader->frames, frame);
    else if (series->kind < SERIES_CYCLES)
        script_parse_fields(heading->rest, &reader->fields);
    struct switch_moment moment = moment_of(reader, heading);
    struct series_sample row = {
        .time = moment.time,
        .thread = moment.thread,
        .stack = build_stack(reader),
        .period = heading->period,
        .cpu = moment.cpu,
        .is_kernel = reader->frames.count && is_kernel_frame(reader->frames.items),
        .fields = trace_add_fields(reader->trace, &reader->fields),
    };
    series_append(&reader->tables, series, &row);
    if (series->kind == SERIES_SCHED_SWITCH || series->kind == SERIES_SWITCH_COUNT)
        perf_switches_note_stack(&reader->switches, row.thread, row.stack);
    if (series->kind == SERIES_SCHED_SWITCH)
        follow_sched_switch(reader, moment);
}

// "# hostname : name", from `perf script --header`.
static void read_comment(struct trace *trace, struct cursor line)
{
    struct cursor value = span_trim(span_part(line, span_find(line, ":") + 1, line.size));
    if (span_starts_with(line, "# hostname :"))
        trace_set_fact(trace, FACT_HOST, trace_text(trace, intern_span(trace, value)));
    else if (span_starts_with(line, "# arch :"))
        trace_set_fact(trace, FACT_MACHINE, trace_text(trace, intern_span(trace, value)));
}

// Frames come innermost first, so the sample in hand loses its callers if the line was one of its frames.
static void skip_damaged_line(struct reader *reader, struct cursor line, const char *cause)
{
    bool has_lost_start = line.size && line.data[0] == '\0' && !reader->follows_blank_line;
    reader->lacks_callers = span_starts_with(line, "\t") || (has_lost_start && reader->frames.count);
    finish_sample(reader);
    reader->lacks_callers = false;
    trace_count_loss(reader->trace, LOSS_RECORDS, cause, 1);
}

static void read_line(struct reader *reader, struct cursor line)
{
    struct script_heading heading;
    struct script_frame frame;
    bool is_indented = span_starts_with(line, " ") || span_starts_with(line, "\t");
    if (span_has_nul(line)) {
        skip_damaged_line(reader, line, LINE_WITH_NUL);
    } else if (parse_heading(line, &heading)) {
        finish_sample(reader);
        reader->trace->record_count++;
        reader->heading = heading;
        reader->frames.count = 0;
        reader->has_heading = !span_starts_with(heading.rest, RECORD_PREFIX);
        if (!reader->has_heading)
            read_record(reader, &heading);
    } else if (span_starts_with(line, "#")) {
        read_comment(reader->trace, line);
    } else if (reader->has_heading && script_parse_frame(line, &frame)) {
        array_push(&reader->frames, frame);
    } else if (reader->has_heading && span_starts_with(line, "\t") && script_ends_in_file(line)) {
        skip_damaged_line(reader, line, "a frame has no address");
    } else if (span_trim(line).size && !(reader->has_heading && is_indented) &&
               !span_starts_with(line, RECORD_PREFIX)) {
        // What is indented under a sample is an extra, such as a source line. After anything else,
        // frames may belong to a sample whose heading is damaged.
        finish_sample(reader);
        trace_count_loss(reader->trace, LOSS_RECORDS,
                         "a line is neither a sample's heading nor one of its frames", 1);
    }
}

// A frame ends in its file's name, in brackets, unless perf was told to leave that out.
static bool may_be_cut(const struct input *input)
{
    struct cursor text = cursor_over(input->data, input->size);
    return input_ends_within_line(input) &&
           !script_ends_in_file(span_part(text, span_whole_lines(text).size, text.size));
}

static bool has_file_names(const struct input *input)
{
    struct cursor head = input_head(input);
    return MIN(span_find(head, ")\n"), span_find(head, ")\r")) < head.size;
}

static bool read_script(const struct read_request *request, struct trace *trace, struct error *err)
{
    (void)err;
    struct reader reader = {
        .trace = trace, .tasks.trace = trace, .switches.trace = trace, .tables.trace = trace};
    struct cursor text = cursor_over(request->inputs->data, request->inputs->size);
    bool is_cut = may_be_cut(request->inputs) && has_file_names(request->inputs);
    trace->is_truncated |= is_cut;
    struct cursor in = is_cut ? span_whole_lines(text) : text;
    survey(&reader, in);
    for (struct cursor line; text_next_line(&in, &line); reader.follows_blank_line = !span_trim(line).size)
        read_line(&reader, line);
    if (is_cut)
        skip_damaged_line(&reader, span_part(text, in.size, text.size),
                          "the last line is cut off; copy the file again");
    else if (may_be_cut(request->inputs))
        trace_warn(trace, UNENDED_LINE_WARNING);
    finish_sample(&reader);
    perf_switches_finish(&reader.switches);
    series_finish(&reader.tables);
    perf_tasks_free(&reader.tasks);
    fields_builder_free(&reader.fields);
    array_free(&reader.series);
    array_free(&reader.frames);
    map_free(&reader.series_numbers);
    map_free(&reader.modules);
    return true;
}

static enum confidence detect_script(const struct input *input)
{
    struct cursor head = input_text_head(input);
    size_t lines = 0;
    struct script_heading heading;
    for (struct cursor line; lines < LINES_TO_DETECT && text_next_line(&head, &line);) {
        if (parse_heading(line, &heading) && (heading.has_ids || heading.has_period))
            return SURELY_MINE;
        lines += span_trim(line).size && !span_starts_with(line, "#");
    }
    return NOT_MINE;
}

const struct format_reader perf_script_reader = {
    .name = "perf-script",
    .description = "the output of `perf script`, and PerfView's Linux .trace.zip",
    .wins_ties = true, // it has the names, which the perf.data beside it lacks
    .detect = detect_script,
    .read = read_script,
};
