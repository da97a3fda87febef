// Reads perf.data: applies each of the kernel's records, in time order, to the trace.
#include "base/text.h"
#include "formats/import.h"
#include "formats/perf/stack.h"
#include "formats/perf/stream.h"
#include "formats/perf/switches.h"

enum {
    MMAP2_FILE_ID_SIZE = 24, // a device and inode, or a build id
    MMAP2_BUILD_ID_OFFSET = 4,
    KSYMBOL_REMOVED = 1,
    STATE_UNINTERRUPTIBLE = 2,
    STATE_SLEEPING_MASK = 0xff, // the bit above it marks a thread that was preempted
};

struct reader {
    struct trace *trace;
    struct perf_header header;
    struct perf_tasks tasks;
    struct perf_spaces spaces;
    struct perf_stacks stacks;
    struct perf_switches switches;
    struct series_tables tables;
    struct fields_builder fields;
    struct map counter_values; // by sample id and thread: the last value that a group's leader read
    size_t attrs_described;
    uint64_t first_time;
    uint64_t lost_records, lost_samples;
    bool has_switch_records, totals_lost_samples;
};

// NO_VALUE for the records that perf makes up, to describe what was there before it started or to sum up.
static int64_t trace_time(struct reader *reader, uint64_t time)
{
    if (!time || time >= TIME_OF_TOTALS)
        return NO_VALUE;
    if (!reader->first_time)
        reader->first_time = time;
    int64_t since =
        time < reader->first_time ? 0 : (int64_t)MIN(time - reader->first_time, (uint64_t)MAX_TIME);
    reader->trace->duration = MAX(reader->trace->duration, since);
    return since;
}

static void describe_new_attrs(struct reader *reader)
{
    while (reader->attrs_described < reader->header.attrs.count) {
        struct perf_attr *attr = &reader->header.attrs.items[reader->attrs_described++];
        perf_header_describe(&reader->header, attr);
        series_offer(&reader->tables, &attr->series);
        reader->has_switch_records |= (attr->flags & ATTR_CONTEXT_SWITCH) != 0;
        reader->totals_lost_samples |= (attr->read_fields & READ_LOST) != 0;
    }
}

static struct task_ids take_ids(struct cursor *in)
{
    int32_t pid = (int32_t)cursor_u32(in);
    return (struct task_ids){pid, (int32_t)cursor_u32(in)};
}

static process_id process_of(const struct reader *reader, thread_id thread)
{
    return trace_thread(reader->trace, thread)->process;
}

static void add_range(struct reader *reader, process_id process, struct code_range range, uint64_t size)
{
    range.end = size > UINT64_MAX - range.start ? UINT64_MAX : range.start + size;
    if (range.start < range.end && !perf_spaces_map(&reader->spaces, process, range))
        trace_count_loss(reader->trace, LOSS_RECORDS, "there are more mappings of code than culprit follows",
                         1);
}

static bool read_mapping(struct reader *reader, struct perf_record record, int64_t time)
{
    struct trace *trace = reader->trace;
    struct cursor *in = &record.body;
    struct task_ids ids = take_ids(in);
    uint64_t start = cursor_u64(in);
    uint64_t size = cursor_u64(in);
    uint64_t offset = cursor_u64(in);
    const uint8_t *file_id =
        record.type == RECORD_MMAP2 ? cursor_take(in, MMAP2_FILE_ID_SIZE + WORD_SIZE) : NULL;
    string_id path = perf_take_name(trace, in);
    uint16_t mode = record.misc & MISC_MODE_MASK;
    if (in->failed || record.misc & MISC_MMAP_DATA || mode > MISC_USER)
        return !in->failed;

    struct module module = perf_module_of(trace, trace_text(trace, path), mode == MISC_KERNEL, ids.pid);
    uint64_t bias = module.kind == MODULE_JIT ? 0 : start - offset;
    if (module.is_kernel && strcmp(trace_text(trace, module.name), "vmlinux") == 0) {
        // In "[kernel.kallsyms]_text", the "offset" is the address of the symbol that ends the name.
        bias = offset ? offset : start;
        const char *bracket = strchr(trace_text(trace, path), ']');
        module.debug_name = bracket ? trace_intern(trace, bracket + 1) : 0;
        path = trace_intern(trace, "[kernel.kallsyms]");
    }
    if (file_id && record.misc & MISC_MMAP_BUILD_ID)
        module.build_id = perf_build_id(trace, file_id + MMAP2_BUILD_ID_OFFSET, file_id[0]);
    else
        module.build_id = (string_id)map_get(&reader->header.build_ids, path);
    module_id id = trace_add_module(trace, module);
    process_id process =
        module.is_kernel ? KERNEL_SPACE : process_of(reader, perf_tasks_get(&reader->tasks, ids));
    add_range(reader, process, (struct code_range){.start = start, .bias = bias, .module = id}, size);
    const char *name = trace_text(trace, module.name);
    if (text_starts_with(name, "jit-") && text_ends_with(name, ".dump"))
        perf_stacks_add_jitdump(&reader->stacks, process, trace_text(trace, path));
    else if (module.kind != MODULE_JIT)
        TABLE_APPEND(trace_table(trace, &modules_schema), [MODULES_START] = time, [MODULES_END] = NO_VALUE,
                     [MODULES_PROCESS] = process, [MODULES_MODULE] = id, [MODULES_BASE] = (int64_t)start,
                     [MODULES_SIZE] = size <= INT64_MAX ? (int64_t)size : NO_VALUE);
    return true;
}

// A BPF program or a trampoline, which comes with its name.
static bool read_kernel_symbol(struct reader *reader, struct cursor in)
{
    struct trace *trace = reader->trace;
    struct code_range range = {.start = cursor_u64(&in)};
    uint32_t size = cursor_u32(&in);
    cursor_u16(&in); // kind
    uint16_t flags = cursor_u16(&in);
    string_id name = perf_take_name(trace, &in);
    if (in.failed || flags & KSYMBOL_REMOVED)
        return !in.failed;
    const char *module = text_starts_with(trace_text(trace, name), "bpf_") ? "[bpf]" : "[kernel.kallsyms]";
    range.module = trace_add_module(trace, perf_module_of(trace, module, true, 0));
    range.location =
        trace_line_location(trace, (struct source_line){.frame = trace_add_frame(trace, range.module, name)});
    add_range(reader, KERNEL_SPACE, range, size);
    return true;
}

static bool read_name(struct reader *reader, struct perf_record record)
{
    struct task_ids ids = take_ids(&record.body);
    string_id name = perf_take_name(reader->trace, &record.body);
    if (record.body.failed)
        return false;
    thread_id thread = perf_tasks_revive(&reader->tasks, ids);
    perf_tasks_name(&reader->tasks, thread, name);
    if (record.misc & MISC_COMM_EXEC)
        perf_spaces_clear(&reader->spaces, process_of(reader, thread));
    return true;
}

static bool read_fork_or_exit(struct reader *reader, struct perf_record record, int64_t time)
{
    struct task_ids pids = take_ids(&record.body); // the pids of the task and its parent, then their tids
    struct task_ids tids = take_ids(&record.body);
    struct task_ids task = {pids.pid, tids.pid};
    struct task_ids parent = {pids.tid, tids.tid};
    uint64_t own_time = cursor_u64(&record.body);
    if (record.body.failed)
        return false;
    if (time == NO_VALUE && own_time)
        time = reader->trace->duration;
    if (record.type == RECORD_EXIT) {
        perf_tasks_exit(&reader->tasks, task, time == NO_VALUE ? reader->trace->duration : time);
        return true;
    }
    process_id from = (process_id)map_get(&reader->tasks.processes, (uint32_t)parent.pid);
    process_id child = process_of(reader, perf_tasks_fork(&reader->tasks, task, parent, time));
    if (from && child != from && time != NO_VALUE)
        perf_spaces_inherit(&reader->spaces, child, from);
    return true;
}

static bool read_switch(struct reader *reader, uint16_t misc, const struct perf_origin *origin, int64_t time)
{
    if (!origin->has_ids || time == NO_VALUE)
        return false;
    reader->has_switch_records = true;
    if (origin->ids.tid <= 0)
        return true;
    struct switch_moment moment = {perf_tasks_get(&reader->tasks, origin->ids), time, origin->cpu};
    if (misc & MISC_SWITCH_OUT)
        perf_switches_out(&reader->switches, moment,
                          misc & MISC_SWITCH_PREEMPTED ? WAIT_PREEMPTED : WAIT_BLOCKED);
    else
        perf_switches_in(&reader->switches, moment);
    return true;
}

static void follow_sched_switch(struct reader *reader, const struct series_sample *row)
{
    struct field state;
    struct field next;
    if (!fields_find(reader->trace, row->fields, "prev_state", &state) ||
        !fields_find(reader->trace, row->fields, "next_pid", &next))
        return;
    enum wait_reason reason = state.integer & STATE_SLEEPING_MASK ? WAIT_BLOCKED : WAIT_PREEMPTED;
    if (state.integer == STATE_UNINTERRUPTIBLE)
        reason = WAIT_UNINTERRUPTIBLE;
    perf_switches_out(&reader->switches, (struct switch_moment){row->thread, row->time, row->cpu}, reason);
    thread_id next_thread = perf_tasks_find(&reader->tasks, (int32_t)next.integer);
    perf_switches_in(&reader->switches, (struct switch_moment){next_thread, row->time, row->cpu});
}

// Each member of the group gets a sample, weighted by how far it has counted since the last.
static void append_group(struct reader *reader, const struct perf_sample *sample, struct series_sample row)
{
    // Threads that inherit a counter share its id, but each counts for itself.
    thread_id owner = sample->origin.attr->flags & ATTR_INHERIT ? row.thread : 0;
    for (struct cursor counters = sample->counters; cursor_left(&counters);) {
        struct cursor counter = cursor_sub(&counters, sample->counter_size);
        uint64_t value = cursor_u64(&counter);
        uint64_t id = cursor_u64(&counter);
        const uint64_t *index = map_find(&reader->header.attr_indexes, id);
        if (!index)
            continue;
        uint64_t *last = map_slot(&reader->counter_values, hash_combine(id, owner));
        row.period = value >= *last ? value - *last : value;
        *last = value;
        if (row.period)
            series_append(&reader->tables, &reader->header.attrs.items[*index].series, &row);
    }
}

static bool read_sample(struct reader *reader, const struct perf_record *record)
{
    struct perf_sample sample;
    if (!perf_sample_parse(&reader->header, record, &sample))
        return false;
    struct perf_attr *attr = sample.origin.attr;
    int64_t time = trace_time(reader, sample.origin.time);
    struct series_sample row = {
        .time = MAX(time, 0),
        .thread = sample.origin.has_ids ? perf_tasks_get(&reader->tasks, sample.origin.ids) : 0,
        .period = sample.period,
        .cpu = sample.origin.cpu,
        .is_kernel = sample.mode != MISC_USER && sample.mode != MISC_GUEST_USER,
    };
    row.stack = perf_stacks_build(&reader->stacks, &sample, process_of(reader, row.thread));
    const struct tracepoint *tracepoint = tracepoints_find(&reader->header.tracepoints, attr->config);
    if (attr->type == TYPE_TRACEPOINT && tracepoint && sample.payload.size) {
        tracepoint_decode(tracepoint, sample.payload, &reader->fields);
        row.fields = trace_add_fields(reader->trace, &reader->fields);
    }
    if (sample.counters.size)
        append_group(reader, &sample, row);
    else
        series_append(&reader->tables, &attr->series, &row);
    if (attr->series.kind == SERIES_SCHED_SWITCH || attr->series.kind == SERIES_SWITCH_COUNT)
        perf_switches_note_stack(&reader->switches, row.thread, row.stack);
    if (attr->series.kind == SERIES_SCHED_SWITCH && !reader->has_switch_records)
        follow_sched_switch(reader, &row);
    return true;
}

static bool read_lost(struct reader *reader, struct perf_record record)
{
    if (record.type == RECORD_LOST) {
        cursor_u64(&record.body); // id
        reader->lost_records += cursor_u64(&record.body);
    } else if (!(record.misc & MISC_LOST_BY_FILTER)) {
        reader->lost_samples += cursor_u64(&record.body);
    }
    return !record.body.failed;
}

static bool apply_record(struct reader *reader, const struct perf_record *record)
{
    if (record->type == RECORD_SAMPLE)
        return read_sample(reader, record);
    struct perf_origin origin;
    if (!perf_origin_parse(&reader->header, record, &origin))
        origin = (struct perf_origin){0};
    int64_t time = trace_time(reader, origin.time);
    switch (record->type) {
    case RECORD_MMAP:
    case RECORD_MMAP2:
        return read_mapping(reader, *record, time);
    case RECORD_KSYMBOL:
        return read_kernel_symbol(reader, record->body);
    case RECORD_COMM:
        return read_name(reader, *record);
    case RECORD_FORK:
    case RECORD_EXIT:
        return read_fork_or_exit(reader, *record, time);
    case RECORD_SWITCH:
    case RECORD_SWITCH_CPU_WIDE:
        return read_switch(reader, record->misc, &origin, time);
    case RECORD_LOST:
    case RECORD_LOST_SAMPLES:
        return read_lost(reader, *record);
    case RECORD_THROTTLE:
        trace_warn(reader->trace,
                   "the kernel throttled sampling, so totals are too low; record at a lower rate");
        return true;
    default:
        return true;
    }
}

static void handle_record(void *context, const struct perf_record *record)
{
    struct reader *reader = context;
    if (record->type == RECORD_SAMPLE || record->type == RECORD_LOST_SAMPLES)
        describe_new_attrs(reader); // not sooner: in a pipe, their names come after them
    if (!apply_record(reader, record))
        trace_count_loss(reader->trace, LOSS_RECORDS,
                         "they are too short or damaged, or of an event that the file does not describe", 1);
}

static void finish(struct reader *reader)
{
    struct trace *trace = reader->trace;
    // Newer versions end with each event's total, which takes in what the records before it reported.
    if (reader->totals_lost_samples)
        reader->lost_samples -= MIN(reader->lost_samples, reader->lost_records);
    if (reader->lost_records)
        trace_count_loss(trace, LOSS_EVENTS, "perf's buffer was full; record with a larger -m",
                         reader->lost_records);
    if (reader->lost_samples)
        trace_count_loss(trace, LOSS_EVENTS, "the kernel dropped samples", reader->lost_samples);
    if (reader->header.wall_minus_clock && reader->first_time <= MAX_TIME)
        trace->start_unix_ns = reader->header.wall_minus_clock + (int64_t)reader->first_time;
    perf_switches_finish(&reader->switches);
    series_finish(&reader->tables);
}

static bool read_data(const struct read_request *request, struct trace *trace, struct error *err)
{
    struct reader reader = {
        .trace = trace,
        .header.trace = trace,
        .tasks.trace = trace,
        .stacks = {trace, &reader.spaces, request->settings->symbols},
        .switches.trace = trace,
        .tables.trace = trace,
    };
    struct cursor records;
    bool ok = perf_header_read(&reader.header, cursor_over(request->inputs->data, request->inputs->size),
                               &records, err) &&
              perf_stream_read(&reader.header, records, request->inputs, handle_record, &reader, err);
    if (ok && !reader.header.attrs.count)
        ok = error_set(err, "it ends before perf described any event; record it again");
    finish(&reader);
    perf_header_free(&reader.header);
    perf_tasks_free(&reader.tasks);
    perf_spaces_free(&reader.spaces);
    perf_stacks_free(&reader.stacks);
    fields_builder_free(&reader.fields);
    map_free(&reader.counter_values);
    return ok;
}

static enum confidence detect_data(const struct input *input)
{
    struct cursor head = input_head(input);
    bool is_perf = span_starts_with(head, "PERFILE2") || span_starts_with(head, "2ELIFREP") ||
                   span_starts_with(head, "PERFFILE");
    return is_perf ? SURELY_MINE : NOT_MINE;
}

const struct format_reader perf_reader = {
    .name = "perf",
    .description = "perf.data, from a file or a pipe",
    .detect = detect_data,
    .read = read_data,
};
