// Empties the kernel's buffers in time order, and passes each record to whoever it is for. With BPF, the
// core programs report the lives of tasks and perf reports only their mappings; without it, perf does both.
#include "base/system.h"
#include "record/linux/mappings.h"
#include "record/linux/recorder.h"

enum {
    RECORDS_PER_LOOK = 32
};

static void handle_exec(struct recorder *recorder, struct task_moment task, const struct exec_event *event)
{
    struct tasks *tasks = &recorder->tasks;
    bool is_new = !tasks_find_process(tasks, task.pid) || !tasks_find_process(tasks, task.pid)->is_target;
    struct recorded_process *process = tasks_thread(tasks, task.pid, task.pid)->process;
    if (process->has_exited) { // an earlier owner of the pid
        tasks_fork(tasks, task, event->task.parent_pid, event->task.name);
        process = tasks_find_process(tasks, task.pid);
        is_new = true;
    }
    // perf has not been watching a process that joins by its name, and lets go of one that gains privileges.
    bool was_watched = process->exec_is_pending;
    if (!was_watched)
        tasks_exec(tasks, task);
    process->exec_is_pending = false;
    tasks_rename(tasks, task, event->task.name);
    tasks_set_command_line(tasks, process, event->arguments, event->task.header.size - sizeof event->task);
    if (!was_watched && is_new)
        target_welcome(recorder, task.pid);
    else if (!was_watched)
        mappings_scan(tasks, process);
}

static void handle_core_event(struct recorder *recorder, const struct event_header *header)
{
    const struct task_event *event = (const struct task_event *)header;
    struct task_moment task = {header->pid, header->tid, (int64_t)header->time - recorder->origin};
    switch (header->kind) {
    case CORE_FORK:
        tasks_fork(&recorder->tasks, task, event->parent_pid, event->name);
        break;
    case CORE_EXEC:
        handle_exec(recorder, task, (const struct exec_event *)header);
        break;
    case CORE_RENAME:
        tasks_rename(&recorder->tasks, task, event->name);
        break;
    case CORE_EXIT:
        tasks_exit(&recorder->tasks, task, event->exit_status);
        break;
    default:
        stacks_take_piece(&recorder->stacks, (const struct stack_piece_event *)header);
    }
}

static void handle_source_event(struct recorder *recorder, const struct event_header *event)
{
    // Only the source can tell whether a process that is not known yet is any of our business.
    bool is_answered = !(event->flags & EVENT_UNFINISHED) || stacks_answer(recorder, event);
    struct source *source = &recorder->sources.items[event->source - 1];
    if (source->type->handle && recorder->phase >= PHASE_RECORDING)
        source->type->handle(source, event);
    if (!is_answered)
        stacks_answer(recorder, event);
}

bool recorder_handle_event(void *context, const struct event_header *event)
{
    struct recorder *recorder = context;
    perf_rings_drain(&recorder->perf, (int64_t)event->time);
    recorder->drained_until = MAX(recorder->drained_until, (int64_t)event->time);
    if (event->source == CORE_SOURCE)
        handle_core_event(recorder, event);
    else
        handle_source_event(recorder, event);
    return !recorder_should_pause(recorder, &recorder->pause.bpf_records, event->time);
}

static void handle_mapping(struct recorder *recorder, struct cursor in, int64_t time)
{
    struct recorded_process *process = tasks_find_process(&recorder->tasks, cursor_u32(&in));
    struct mapping_report report;
    cursor_skip(&in, sizeof(uint32_t)); // tid
    report.start = cursor_u64(&in);
    report.end = report.start + cursor_u64(&in);
    report.file_offset = cursor_u64(&in);
    cursor_skip(&in, sizeof(uint64_t)); // device
    report.inode = cursor_u64(&in);
    cursor_skip(&in, 2 * sizeof(uint64_t)); // generation, protection and flags
    report.path = cursor_string(&in);
    if (process && !process->has_exited && !in.failed)
        mappings_add(&recorder->tasks, process, &report, time);
}

static void handle_name(struct recorder *recorder, const struct perf_record *record, int64_t time)
{
    struct tasks *tasks = &recorder->tasks;
    struct cursor in = record->body;
    struct task_moment task = {.time = time};
    task.pid = cursor_u32(&in);
    task.tid = cursor_u32(&in);
    const char *name = cursor_string(&in);
    struct recorded_process *process = tasks_find_process(tasks, task.pid);
    if (!process || process->has_exited)
        return;
    bool is_exec = record->misc & PERF_RECORD_MISC_COMM_EXEC;
    if (is_exec && !process->exec_is_pending)
        tasks_exec(tasks, task);
    if (is_exec || !recorder->probes)
        tasks_rename(tasks, task, name);
    if (is_exec && recorder->probes)
        process->exec_is_pending = true;
    else if (is_exec)
        array_push(&recorder->target.unread, task.pid);
}

static void handle_fork_or_exit(struct recorder *recorder, const struct perf_record *record, int64_t time)
{
    struct tasks *tasks = &recorder->tasks;
    struct cursor in = record->body;
    struct task_moment task = {.pid = cursor_u32(&in), .time = time};
    uint32_t parent_pid = cursor_u32(&in);
    task.tid = cursor_u32(&in);
    if (record->type == PERF_RECORD_FORK)
        tasks_fork(tasks, task, parent_pid, NULL);
    else if (tasks_find_thread(tasks, task.tid))
        tasks_exit(tasks, task, NO_VALUE);
}

static void handle_task_record(struct recorder *recorder, const struct perf_record *record)
{
    int64_t time = record->time - recorder->origin;
    if (record->type == PERF_RECORD_MMAP2)
        handle_mapping(recorder, record->body, time);
    else if (record->type == PERF_RECORD_COMM)
        handle_name(recorder, record, time);
    else if (!recorder->probes && (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT))
        handle_fork_or_exit(recorder, record, time);
}

static void count_perf_loss(struct recorder *recorder, struct cursor in)
{
    cursor_skip(&in, sizeof(uint64_t)); // the event's id
    const char *cause = recorder->probes
                            ? "perf's buffers were full; raise --buffer-size"
                            : "perf's buffers were full; raise ulimit -l or --interval, or use sudo";
    trace_count_loss(recorder->trace, LOSS_EVENTS, cause, cursor_u64(&in));
}

void recorder_handle_perf(void *context, const struct perf_record *record)
{
    struct recorder *recorder = context;
    struct source *source = watches_owner(&recorder->watches, record->event_id);
    if (record->type == PERF_RECORD_LOST)
        count_perf_loss(recorder, record->body);
    else if (!source)
        handle_task_record(recorder, record);
    else if (source->type->handle_perf && recorder->phase >= PHASE_RECORDING &&
             record->time >= recorder->origin)
        source->type->handle_perf(source, record);
}

void recorder_handle_change(void *context, const struct task_change *change)
{
    struct recorder *recorder = context;
    bool loses_code = !change->thread && (change->kind == TASK_EXECUTED || change->kind == TASK_FORGOTTEN);
    if (loses_code)
        stacks_forget_process(recorder, change->process);
    ARRAY_EACH (source, &recorder->sources)
        if (source->type->task_changed)
            source->type->task_changed(source, change);
}

bool recorder_drain(struct recorder *recorder)
{
    int64_t now = clock_monotonic_ns();
    recorder->pause = (struct pause){.is_allowed = true};
    bool is_empty = !recorder->probes || probes_drain(recorder->probes);
    if (is_empty) {
        perf_rings_drain(&recorder->perf, now);
        recorder->drained_until = MAX(recorder->drained_until, now);
    }
    recorder->unread_since = recorder->drained_until;
    target_read_command_lines(recorder);
    ARRAY_EACH (source, &recorder->sources)
        if (source->type->poll && recorder->phase >= PHASE_RECORDING)
            source->type->poll(source);
    recorder->pause.is_allowed = false;
    return is_empty && !recorder->pause.is_on;
}

bool recorder_should_pause(struct recorder *recorder, uint32_t *taken, uint64_t time)
{
    struct pause *pause = &recorder->pause;
    if (!pause->is_allowed || ++*taken % RECORDS_PER_LOOK != 0 || !recorder_must_flush(recorder))
        return false;
    pause->is_on = true;
    recorder->unread_since = MIN(recorder->unread_since, (int64_t)time);
    return true;
}
