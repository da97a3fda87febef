// The waits profile: every run and wait of every thread. BPF gives stacks, reasons and wakers. Without it,
// perf's switch records still give the times.
#include <errno.h>

#include "base/units.h"
#include "record/linux/bpf/waits_events.h"
#include "record/linux/sources/blocked_threads.h"
#include "record/linux/sources/labels.h"
#include "record/linux/sources/stack_cache.h"
#include "record/linux/waits.skel.h"

struct waits_state {
    struct waits_bpf *bpf;
    struct schedule schedule;
    struct stack_cache stacks;
    bool is_following;  // from `start` to `finish`
    bool has_newcomers; // threads that joined the target alive, and may be blocked
    stack_id no_stack;  // for waits without BPF
    stack_id not_started;
};

static void make_labels(struct source *source)
{
    struct waits_state *state = source->state;
    state->no_stack = label_stack(source->trace, "[waiting; stacks need root]");
    state->not_started = label_stack(source->trace, "[waiting to start]");
}

static bool prepare(struct source *source, struct error *err)
{
    struct waits_state *state = source->state;
    schedule_init(&state->schedule, source);
    make_labels(source);
    if (source_has_bpf(source)) {
        state->bpf = waits_bpf__open_opts(source_bpf_options(source));
        return state->bpf ? source_load_bpf(source, state->bpf->skeleton, err)
                          : error_set(err, "%s", strerror(errno));
    }
    source_watch(source, &(struct perf_event_attr){.type = PERF_TYPE_SOFTWARE,
                                                   .config = PERF_COUNT_SW_DUMMY,
                                                   .exclude_kernel = true,
                                                   .context_switch = true});
    source_warn(source, "waits have only their times; stacks, reasons and wakers need root and BPF");
    return true;
}

static bool find_blocked_threads(struct source *source, struct error *err)
{
    struct waits_state *state = source->state;
    state->has_newcomers = false;
    if (state->bpf)
        return blocked_threads_find(&state->schedule, state->bpf->links.list_tasks, err);
    blocked_threads_find_without_bpf(&state->schedule, state->no_stack);
    return true;
}

// `birth` is NO_VALUE for a thread that was already alive.
static void follow(struct source *source, const struct recorded_thread *recorded, int64_t birth, int64_t now)
{
    struct waits_state *state = source->state;
    struct scheduled_thread *thread =
        schedule_thread(&state->schedule, (struct task_moment){recorded->process->pid, recorded->tid,
                                                               birth == NO_VALUE ? now : birth});
    state->has_newcomers |= birth == NO_VALUE;
    if (thread && birth != NO_VALUE) {
        thread->began_earlier = false;
        schedule_assume_waiting(thread, (struct departure){REASON_START, state->not_started});
    }
}

static bool start(struct source *source, struct error *err)
{
    struct waits_state *state = source->state;
    if (state->bpf && !source_attach_bpf(source, state->bpf->skeleton, err))
        return false;
    state->is_following = true;
    const struct recorded_thread *thread;
    for (size_t at = 0; (thread = tasks_next_thread(source_tasks(source), &at));)
        if (thread->process->is_target)
            follow(source, thread, trace_thread(source->trace, thread->id)->start, 0);
    return !state->has_newcomers || find_blocked_threads(source, err);
}

static struct task_moment moment_of(const struct source *source, struct task_ids ids, uint64_t time)
{
    return (struct task_moment){ids.pid, ids.tid, source_time(source, time)};
}

static struct task_moment moment_of_header(const struct source *source, const struct event_header *event)
{
    return moment_of(source, (struct task_ids){event->pid, event->tid}, event->time);
}

static void handle_switch(struct source *source, const struct switch_event *event)
{
    struct waits_state *state = source->state;
    const struct event_header *header = &event->cached.header;
    stack_id stack = stack_cache_resolve(&state->stacks, source, &event->cached);
    struct departure departure = {REASON_PREEMPTED,
                                  wait_stacks_place(&state->schedule.stacks, source->trace, stack),
                                  cached_event_is_repeat(&event->cached), (int64_t)event->cpu_time};
    if (header->kind == WAITS_BLOCKED)
        departure.reason = wait_stacks_reason(&state->schedule.stacks, source->trace, departure.stack);
    schedule_leave(&state->schedule, moment_of_header(source, header), header->cpu, departure);
    if (event->next.tid != 0)
        schedule_resume(&state->schedule, moment_of(source, event->next, header->time), header->cpu);
}

// The process that an interrupt landed on may be nobody's business, and reading its stack would list it.
static stack_id waker_stack(struct source *source, const struct cached_event *event, struct task_moment woken)
{
    struct waits_state *state = source->state;
    if (event->header.kernel_frames > 0 && !tasks_find_process(source_tasks(source), event->header.pid)) {
        stack_id kernel = source_kernel_stack(source, &event->header, woken);
        if (wait_stacks_interrupt(&state->schedule.stacks, source->trace, kernel))
            return stack_cache_put(&state->stacks, event, kernel);
    }
    return stack_cache_resolve(&state->stacks, source, event);
}

static void handle_wake(struct source *source, const struct wake_event *event)
{
    struct waits_state *state = source->state;
    struct task_moment woken = moment_of(source, event->woken, event->cached.header.time);
    struct wake wake = {.time = woken.time,
                        .stack = waker_stack(source, &event->cached, woken),
                        .is_thinned = cached_event_is_repeat(&event->cached)};
    stack_id interrupt = wait_stacks_interrupt(&state->schedule.stacks, source->trace, wake.stack);
    if (interrupt)
        wake.stack = interrupt;
    else
        wake.thread = source_thread(source, event->waker.pid, event->waker.tid);
    schedule_wake(&state->schedule, woken, wake);
}

static void handle_kernel_stack(struct source *source, const struct event_header *event)
{
    struct waits_state *state = source->state;
    struct scheduled_thread *thread = schedule_thread(&state->schedule, moment_of_header(source, event));
    if (thread)
        schedule_correct_stack(&state->schedule, thread, event);
}

static void handle(struct source *source, const struct event_header *event)
{
    struct waits_state *state = source->state;
    switch (event->kind) {
    case WAITS_RESUMED:
        schedule_resume(&state->schedule, moment_of_header(source, event), event->cpu);
        break;
    case WAITS_WOKEN:
        handle_wake(source, (const struct wake_event *)event);
        break;
    case WAITS_KERNEL_STACK:
        handle_kernel_stack(source, event);
        break;
    default:
        handle_switch(source, (const struct switch_event *)event);
    }
}

static void handle_perf(struct source *source, const struct perf_record *record)
{
    struct waits_state *state = source->state;
    if (record->type != PERF_RECORD_SWITCH && record->type != PERF_RECORD_SWITCH_CPU_WIDE)
        return;
    struct task_moment task = {record->pid, record->tid, source_time(source, (uint64_t)record->time)};
    bool is_preempted = record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
    if (record->misc & PERF_RECORD_MISC_SWITCH_OUT)
        schedule_leave(&state->schedule, task, record->cpu,
                       (struct departure){is_preempted ? REASON_PREEMPTED : REASON_UNKNOWN, state->no_stack});
    else
        schedule_resume(&state->schedule, task, record->cpu);
}

// A command is watched only from its exec, when it is already running.
static void note_exec(struct waits_state *state, struct task_moment task)
{
    const struct scheduled_thread *thread = schedule_thread(&state->schedule, task);
    if (thread && thread->is_assumed && thread->activity != ACTIVITY_RUNNING)
        schedule_resume(&state->schedule, task, NO_VALUE);
}

static void task_changed(struct source *source, const struct task_change *change)
{
    struct waits_state *state = source->state;
    const struct recorded_process *process = change->process;
    if (!state->is_following)
        return;
    if (change->kind == TASK_STARTED && change->thread && process->is_target)
        follow(source, change->thread, change->time, source_time(source, source_drained_until(source)));
    else if (change->kind == TASK_EXECUTED)
        note_exec(state, (struct task_moment){process->pid, process->pid, change->time});
    else if (change->kind == TASK_EXITED && change->thread)
        schedule_exit(&state->schedule, change->thread);
}

// A wait gets its own kernel frames as it ends. One that does not end must be looked at.
static bool has_thinned_hang(const struct waits_state *state, int64_t now)
{
    const int64_t shortest_hang = 100 * NS_PER_MS;
    const struct scheduled_thread *thread;
    for (size_t at = 0; (thread = schedule_next(&state->schedule, &at));)
        if (thread->activity == ACTIVITY_WAITING && thread->departure.is_thinned &&
            now - thread->since > shortest_hang)
            return true;
    return false;
}

static void tick(struct source *source, int64_t now)
{
    struct waits_state *state = source->state;
    struct error failure;
    if ((state->has_newcomers || has_thinned_hang(state, now)) && !find_blocked_threads(source, &failure))
        source_miss(source, "%s", failure.message);
    schedule_publish(&state->schedule);
}

static void segment_changed(struct source *source, struct copier *copier)
{
    struct waits_state *state = source->state;
    schedule_change_segment(&state->schedule, copier);
    stack_cache_change_segment(&state->stacks, copier);
    make_labels(source);
}

static void finish(struct source *source, int64_t end)
{
    struct waits_state *state = source->state;
    schedule_finish(&state->schedule, end);
    state->is_following = false;
}

static void destroy(struct source *source)
{
    struct waits_state *state = source->state;
    waits_bpf__destroy(state->bpf);
    schedule_free(&state->schedule);
    stack_cache_free(&state->stacks);
}

const struct source_type waits_source = {
    .profile = "waits",
    .description = "Every run and wait of every thread: why it waited, where, and who woke it",
    .cost = "1-3 us for each context switch",
    .state_size = sizeof(struct waits_state),
    .prepare = prepare,
    .start = start,
    .handle = handle,
    .handle_perf = handle_perf,
    .tick = tick,
    .segment_changed = segment_changed,
    .finish = finish,
    .destroy = destroy,
    .task_changed = task_changed,
};
