// The syscalls profile: every system call, with its duration and result.
#include <errno.h>

#include "record/linux/bpf/call_events.h"
#include "record/linux/sources/calls.h"
#include "record/linux/sources/syscall_names.h"
#include "record/linux/syscalls.skel.h"

struct syscalls_state {
    struct calls calls;
    struct syscalls_bpf *bpf;
    struct table *table;
    struct map names; // by number
};

static bool prepare(struct source *source, struct error *err)
{
    struct syscalls_state *state = source->state;
    state->table = trace_table(source->trace, &syscalls_schema);
    state->bpf = syscalls_bpf__open_opts(source_bpf_options(source));
    return state->bpf ? calls_load(source, state->bpf->skeleton, &state->bpf->bss->foreign_calls, err)
                      : error_set(err, "%s", strerror(errno));
}

static string_id name_of(struct source *source, uint32_t number)
{
    struct syscalls_state *state = source->state;
    uint64_t *name = map_slot(&state->names, number);
    if (*name == 0)
        *name = syscall_name(number) ? trace_intern(source->trace, syscall_name(number))
                                     : trace_intern_format(source->trace, "syscall_%u", number);
    return (string_id)*name;
}

static void handle(struct source *source, const struct event_header *header)
{
    struct syscalls_state *state = source->state;
    const struct syscall_event *event = (const struct syscall_event *)header;
    int64_t row[SYSCALLS_SLOTS];
    row[SYSCALLS_DURATION] = MAX(event->duration, 0);
    calls_begin_row(source, &event->cached, row[SYSCALLS_DURATION], row);
    row[SYSCALLS_NAME] = name_of(source, event->number);
    row[SYSCALLS_RESULT] = event->duration < 0 ? NO_VALUE : calls_result(event->result);
    table_append(state->table, row, SYSCALLS_SLOTS);
}

static void segment_changed(struct source *source, struct copier *copier)
{
    struct syscalls_state *state = source->state;
    state->table = trace_table(source->trace, &syscalls_schema);
    stack_cache_change_segment(&state->calls.stacks, copier);
    map_clear(&state->names);
}

static void destroy(struct source *source)
{
    struct syscalls_state *state = source->state;
    syscalls_bpf__destroy(state->bpf);
    stack_cache_free(&state->calls.stacks);
    map_free(&state->names);
}

const struct source_type syscalls_source = {
    .profile = "syscalls",
    .description = "Every system call, with its duration, result and stack",
    .cost = "1-2 us for each system call",
    .state_size = sizeof(struct syscalls_state),
    CALLS_SOURCE_FIELDS,
    .prepare = prepare,
    .handle = handle,
    .segment_changed = segment_changed,
    .destroy = destroy,
};
