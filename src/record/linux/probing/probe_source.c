// --probe: every call of some functions, as rows of `calls`.
#include <errno.h>

#include "record/linux/bpf/probe_events.h"
#include "record/linux/probe.skel.h"
#include "record/linux/probing/open_calls.h"
#include "record/linux/probing/plan.h"
#include "record/linux/probing/shortcuts.h"
#include "record/linux/probing/trap_cost.h"
#include "record/linux/sources/stack_cache.h"
#include "symbols/instruction_x86_64.h"

struct probe_settings {
    text_array patterns;
};

static const struct option probe_options[] = {
    {"probe", OPTION_LIST, offsetof(struct probe_settings, patterns), "BINARY:GLOB",
     "Count and time every call of the matching functions of a program or library"},
    {0},
};

enum {
    CALLS_PROBE = CALLS_SLOTS,
    CALLS_ENDED,
    PROBED_SLOTS
};

enum {
    RETURNS_BEFORE_SHORTCUT = 60 // fewer cost too little to change a process for
};

static const struct site stub_site = {.action = SITE_RETURNS, .condition = CONDITION_ALWAYS};

static const struct column_schema added_columns[] = {
    {"probe_ms", COLUMN_DURATION, NULL, "What the call's own probes cost its thread"},
    {"ended", COLUMN_STRING, NULL,
     "return, exit or running; if unwound or tail call, the time is a lower bound"},
};

static const char *const ending_names[CALL_ENDINGS] = {
    [CALL_RUNNING] = "running", [CALL_RETURNED] = "return", [CALL_LEFT] = "tail call",
    [CALL_UNWOUND] = "unwound", [CALL_EXITED] = "exit",
};

struct probed_function {
    string_id name;
    stack_id last_stack;
    uint64_t lost_calls; // that have been reported
};

struct probed_process {
    struct open_calls calls;
    struct map stepped_returns; // site -> how many
};

struct probe_state {
    struct probe_bpf *bpf;
    struct probe_plan plan;
    struct trap_cost trap_cost;
    struct stack_cache stacks;
    struct map processes; // pid -> struct probed_process *
    struct table *table;
    struct probed_function functions[PROBED_FUNCTIONS_MAX];
    string_id endings[CALL_ENDINGS];
    uint64_t last_row_key;
    uint64_t reported_losses, thinned;
};

static bool is_wanted(const void *settings)
{
    return ((const struct probe_settings *)settings)->patterns.count > 0;
}

static void look_up_ids(struct source *source)
{
    struct probe_state *state = source->state;
    state->table = trace_table(source->trace, &calls_schema);
    for (size_t i = 0; i < COUNT_OF(added_columns); i++)
        table_add_column(state->table, &added_columns[i]);
    for (size_t i = 0; i < state->plan.functions.count; i++)
        state->functions[i].name = trace_intern(source->trace, state->plan.functions.items[i]);
    for (size_t i = 0; i < CALL_ENDINGS; i++)
        state->endings[i] = trace_intern(source->trace, ending_names[i]);
}

static bool prepare(struct source *source, struct error *err)
{
    struct probe_state *state = source->state;
    const struct probe_settings *settings = source->settings;
    if (!probe_plan_make(&state->plan, source, &settings->patterns, err))
        return false;
    look_up_ids(source);
    state->bpf = probe_bpf__open_opts(source_bpf_options(source));
    if (!state->bpf)
        return error_set(err, "%s", strerror(errno));
    attachments_prepare(state->bpf->progs.on_site);
    bool takes_shortcuts = false;
    ARRAY_EACH (planned, &state->plan.by_binary)
        takes_shortcuts |= planned->takes_shortcuts;
    bpf_program__set_autoload(state->bpf->progs.on_stub, takes_shortcuts);
    return source_load_bpf(source, state->bpf->skeleton, err) &&
           source_attach_bpf(source, state->bpf->skeleton, err) &&
           trap_cost_measure(state->bpf->progs.on_site, takes_shortcuts, &state->trap_cost, err);
}

static bool attach(struct source *source, const struct binary *binary, int pid, struct attachments *out,
                   struct error *err)
{
    struct probe_state *state = source->state;
    const struct planned_binary *planned = &state->plan.by_binary.items[binary->index];
    struct uprobe_batch batch = {&binary->file, pid, planned->file_offsets.items, planned->cookies.items,
                                 planned->cookies.count};
    return attachments_add(out, state->bpf->progs.on_site, batch, err);
}

static bool start(struct source *source, struct error *err)
{
    struct probe_state *state = source->state;
    return binaries_start(&state->plan.binaries, source, attach, err);
}

// If events were lost during a call, so may its callees have been; and if calls of its own function were,
// the return may be another's.
static void fill_row(const struct probe_state *state, const struct call *call, int64_t *row)
{
    bool has_ended = call->ending == CALL_RETURNED;
    bool is_doubtful =
        has_ended ? call->spans_loss : call->spans_loss || call->losses != state->bpf->bss->losses;
    bool has_duration = !is_doubtful || (has_ended && state->bpf->bss->lost_calls[call->function] == 0);
    int64_t duration = call->end - call->start;
    row[EVENT_TIME] = call->start;
    row[EVENT_THREAD] = call->thread;
    row[EVENT_STACK] = call->stack;
    row[CALLS_DURATION] = has_duration ? duration : NO_VALUE;
    row[CALLS_EXCLUSIVE] = is_doubtful ? NO_VALUE : MAX(duration - call->in_callees, 0);
    row[CALLS_FUNCTION] = state->functions[call->function].name;
    row[CALLS_PROBE] = call->cost;
    row[CALLS_ENDED] = has_duration ? state->endings[call->ending] : 0;
}

static void add_row(void *context, struct call *call)
{
    struct probe_state *state = context;
    int64_t row[PROBED_SLOTS];
    fill_row(state, call, row);
    if (call->row_key)
        table_close_row(state->table, call->row_key, NULL);
    table_append(state->table, row, PROBED_SLOTS);
}

// So that a call that hangs is in a ring's snapshot, and in a file that was cut short.
static void keep_open_row(void *context, struct call *call)
{
    struct probe_state *state = context;
    int64_t row[PROBED_SLOTS];
    fill_row(state, call, row);
    if (call->ending == CALL_RUNNING)
        row[CALLS_DURATION] = row[CALLS_EXCLUSIVE] = NO_VALUE;
    if (!call->row_key)
        call->row_key = ++state->last_row_key;
    const int64_t *kept = table_find_open_row(state->table, call->row_key);
    if (!kept || memcmp(kept, row, sizeof row) != 0)
        table_open_row(state->table, call->row_key, row, PROBED_SLOTS);
}

static struct probed_process *process_in(uint64_t map_value)
{
    return (struct probed_process *)(uintptr_t)map_value;
}

static struct probed_process *process_of(struct probe_state *state, uint32_t pid)
{
    uint64_t *slot = map_slot(&state->processes, pid);
    if (!*slot) {
        *slot = (uintptr_t)xmalloc(sizeof(struct probed_process));
        *process_in(*slot) = (struct probed_process){{add_row, state}};
    }
    return process_in(*slot);
}

static void end_process(struct probed_process *process, int64_t time, enum call_ending ending)
{
    open_calls_end(&process->calls, time, ending);
    map_free(&process->stepped_returns);
    free(process);
}

static void each_open_call(struct probe_state *state, call_visitor *visit, void *context)
{
    struct map_entry entry;
    for (size_t at = 0; map_next(&state->processes, &at, &entry);)
        open_calls_each(&process_in(entry.value)->calls, visit, context);
}

static int64_t cost_of(const struct probe_state *state, const struct site *site)
{
    struct probe_timing timing = state->bpf->bss->timings[site->is_entry];
    int64_t trap = site == &stub_site  ? state->trap_cost.by_stub
                   : site->is_emulated ? state->trap_cost.emulated
                                       : state->trap_cost.stepped;
    return trap + (int64_t)(timing.ns / MAX(timing.runs, 1));
}

static void take_stack(struct source *source, const struct cached_event *event, struct hit *hit)
{
    struct probe_state *state = source->state;
    stack_id *last = &state->functions[hit->site->function].last_stack;
    hit->thread = source_thread(source, event->header.pid, event->header.tid);
    if (event->stack_key != 0 || (event->header.flags & EVENT_USER_STACK))
        *last = stack_cache_resolve(&state->stacks, source, event);
    else
        state->thinned++;
    hit->stack = *last;
    hit->stack_is_whole = event->stack_key != 0 && event->header.stack_end == UNWIND_WHOLE && hit->stack != 0;
}

// A shortcut tells only that something returns, so it cannot serve a site that does more.
static void consider_shortcut(struct probe_state *state, struct probed_process *process,
                              const struct probe_event *event)
{
    const struct site *site = &state->plan.sites.items[event->site];
    const struct planned_binary *planned = &state->plan.by_binary.items[site->binary];
    if (site->action == SITE_RETURNS && !site->is_after_call && !site->may_be_entry &&
        planned->takes_shortcuts &&
        ++*map_slot(&process->stepped_returns, event->site) == RETURNS_BEFORE_SHORTCUT)
        shortcut_write(planned->binary, &planned->landings, site->file_offset, event->cached.header.pid);
}

static void handle(struct source *source, const struct event_header *header)
{
    struct probe_state *state = source->state;
    const struct probe_event *event = (const struct probe_event *)header;
    const struct site *site =
        event->site == SITE_OF_STUB ? &stub_site : &state->plan.sites.items[event->site];
    struct probed_process *process = process_of(state, header->pid);
    struct hit hit = {
        .site = site,
        .strand = event->goroutine ? event->goroutine : header->tid,
        .position = event->position,
        .top_word = event->top_word,
        .address = event->address,
        .time = source_time(source, header->time),
        .cost = cost_of(state, site),
        .losses = event->losses,
        .is_goroutine = event->goroutine != 0,
        .takes_action = condition_holds(site->condition, event->flags),
        .trace = source->trace,
    };
    if (site->is_entry)
        take_stack(source, &event->cached, &hit);
    else if (site != &stub_site && !state->plan.binaries.has_stopped)
        consider_shortcut(state, process, event);
    open_calls_hit(&process->calls, &hit);
}

static void task_changed(struct source *source, const struct task_change *change)
{
    struct probe_state *state = source->state;
    binaries_task_changed(&state->plan.binaries, source, change);
    struct probed_process *process = process_in(map_get(&state->processes, change->process->pid));
    if (!process || (change->kind != TASK_EXITED && change->kind != TASK_EXECUTED))
        return;
    if (change->thread) {
        open_calls_end_strand(&process->calls, change->thread->tid, change->time);
        return;
    }
    end_process(process, change->time, CALL_EXITED);
    map_remove(&state->processes, change->process->pid);
}

static void count_losses(struct source *source)
{
    struct probe_state *state = source->state;
    for (size_t i = 0; i < state->plan.functions.count; i++) {
        uint64_t lost = state->bpf->bss->lost_calls[i] - state->functions[i].lost_calls;
        if (lost == 0)
            continue;
        char *cause = xformat("they were calls of %s, and the buffer was full; raise --buffer-size",
                              state->plan.functions.items[i]);
        source_count_lost(source, cause, lost);
        free(cause);
        state->functions[i].lost_calls += lost;
        state->reported_losses += lost;
    }
    int32_t exits = (int32_t)(state->bpf->bss->losses - (uint32_t)state->reported_losses);
    if (exits > 0) {
        source_count_lost(source,
                          "they were ends of probed calls, and the buffer was full; raise --buffer-size",
                          (uint64_t)exits);
        state->reported_losses += (uint64_t)exits;
    }
    if (state->thinned > 0)
        trace_count_loss(source->trace, LOSS_THINNED,
                         "probed calls filled half the buffer; raise --buffer-size", state->thinned);
    state->thinned = 0;
}

static void tick(struct source *source, int64_t now)
{
    (void)now;
    count_losses(source);
    each_open_call(source->state, keep_open_row, source->state);
}

static void copy_call(void *copier, struct call *call)
{
    call->thread = copy_thread(copier, call->thread);
    call->stack = copy_stack(copier, call->stack);
    call->caller = copy_stack(copier, call->caller);
}

static void segment_changed(struct source *source, struct copier *copier)
{
    struct probe_state *state = source->state;
    look_up_ids(source);
    for (size_t i = 0; i < state->plan.functions.count; i++)
        state->functions[i].last_stack = copy_stack(copier, state->functions[i].last_stack);
    stack_cache_change_segment(&state->stacks, copier);
    each_open_call(state, copy_call, copier);
}

static void stop(struct source *source)
{
    struct probe_state *state = source->state;
    binaries_stop(&state->plan.binaries);
}

static void end_all_calls(struct probe_state *state, int64_t end)
{
    struct map_entry entry;
    for (size_t at = 0; map_next(&state->processes, &at, &entry);)
        end_process(process_in(entry.value), end, CALL_RUNNING);
    map_free(&state->processes);
}

// Children inherit them, and another recording may have left some, so every process is looked at.
static void remove_shortcuts(struct source *source)
{
    struct probe_state *state = source->state;
    ARRAY_EACH (planned, &state->plan.by_binary) {
        const struct recorded_process *process;
        for (size_t at = 0;
             planned->takes_shortcuts && (process = tasks_next_process(source_tasks(source), &at));)
            if (process->is_target && !process->has_exited)
                shortcuts_remove(planned->binary, &planned->file_offsets, process->pid);
        planned->takes_shortcuts = false;
    }
}

static void finish(struct source *source, int64_t end)
{
    struct probe_state *state = source->state;
    remove_shortcuts(source);
    end_all_calls(state, end);
    count_losses(source);
    binaries_finish(&state->plan.binaries, source);
}

static void destroy(struct source *source)
{
    struct probe_state *state = source->state;
    stop(source); // a cancelled or failed recording comes straight here
    remove_shortcuts(source);
    end_all_calls(state, 0);
    probe_plan_free(&state->plan);
    probe_bpf__destroy(state->bpf);
    stack_cache_free(&state->stacks);
}

const struct source_type probe_source = {
    .options = probe_options,
    .settings_size = sizeof(struct probe_settings),
    .state_size = sizeof(struct probe_state),
    .is_wanted = is_wanted,
    .needs_bpf = true,
    .prepare = prepare,
    .start = start,
    .handle = handle,
    .tick = tick,
    .segment_changed = segment_changed,
    .stop = stop,
    .finish = finish,
    .destroy = destroy,
    .task_changed = task_changed,
};
