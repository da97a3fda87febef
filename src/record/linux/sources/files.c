// The files profile: opens, reads, writes, syncs and closes, each with its path.
#include <errno.h>

#include "record/linux/bpf/call_events.h"
#include "record/linux/files.skel.h"
#include "record/linux/sources/calls.h"
#include "record/linux/sources/path_events.h"

static const char *const operation_names[FILE_OPERATIONS] = {
    [FILE_OPEN] = "open", [FILE_READ] = "read",   [FILE_WRITE] = "write",
    [FILE_SYNC] = "sync", [FILE_CLOSE] = "close",
};

struct files_state {
    struct calls calls;
    struct files_bpf *bpf;
    struct table *table;
    string_id operations[FILE_OPERATIONS];
    struct map paths; // by tid and slot
    struct buffer path;
};

static void find_table(struct source *source)
{
    struct files_state *state = source->state;
    state->table = trace_table(source->trace, &files_schema);
    for (size_t i = 0; i < FILE_OPERATIONS; i++)
        state->operations[i] = trace_intern(source->trace, operation_names[i]);
}

static bool prepare(struct source *source, struct error *err)
{
    struct files_state *state = source->state;
    find_table(source);
    state->bpf = files_bpf__open_opts(source_bpf_options(source));
    return state->bpf ? calls_load(source, state->bpf->skeleton, &state->bpf->bss->foreign_calls, err)
                      : error_set(err, "%s", strerror(errno));
}

static void handle_path(struct source *source, const struct path_event *event)
{
    struct files_state *state = source->state;
    path_event_join(event, &state->path);
    map_put(&state->paths, map_pair(event->header.tid, event->slot),
            trace_intern(source->trace, buffer_text(&state->path)));
}

static void handle_call(struct source *source, const struct file_event *event)
{
    struct files_state *state = source->state;
    const struct event_header *header = &event->cached.header;
    bool moves_bytes = header->kind == FILE_READ || header->kind == FILE_WRITE;
    int64_t row[FILES_SLOTS];
    calls_begin_row(source, &event->cached, event->duration, row);
    row[FILES_DURATION] = event->duration;
    row[FILES_BYTES] = moves_bytes ? MAX(event->result, 0) : NO_VALUE;
    row[FILES_OPERATION] = state->operations[header->kind];
    row[FILES_PATH] = (int64_t)map_get(&state->paths, map_pair(header->tid, event->path_slot));
    row[FILES_RESULT] = calls_result(event->result);
    row[FILES_OFFSET] = event->offset < 0 ? NO_VALUE : event->offset;
    table_append(state->table, row, FILES_SLOTS);
}

static void handle(struct source *source, const struct event_header *event)
{
    if (event->kind == FILE_PATH)
        handle_path(source, (const struct path_event *)event);
    else
        handle_call(source, (const struct file_event *)event);
}

static void segment_changed(struct source *source, struct copier *copier)
{
    struct files_state *state = source->state;
    find_table(source);
    stack_cache_change_segment(&state->calls.stacks, copier);
    struct map_entry entry;
    for (size_t at = 0; map_next(&state->paths, &at, &entry);)
        *map_find(&state->paths, entry.key) = copy_string(copier, (string_id)entry.value);
}

static void task_changed(struct source *source, const struct task_change *change)
{
    struct files_state *state = source->state;
    if (change->kind == TASK_EXITED && change->thread)
        for (uint32_t slot = 0; slot < PATH_SLOTS; slot++)
            map_remove(&state->paths, map_pair(change->thread->tid, slot));
}

static void destroy(struct source *source)
{
    struct files_state *state = source->state;
    files_bpf__destroy(state->bpf);
    stack_cache_free(&state->calls.stacks);
    map_free(&state->paths);
    buffer_free(&state->path);
}

const struct source_type files_source = {
    .profile = "files",
    .description = "Opens, reads, writes, syncs and closes, with path, size, duration and stack",
    .cost = "1-2 us for each file call; 0.2 us for any other system call",
    .state_size = sizeof(struct files_state),
    CALLS_SOURCE_FIELDS,
    .prepare = prepare,
    .handle = handle,
    .segment_changed = segment_changed,
    .destroy = destroy,
    .task_changed = task_changed,
};
