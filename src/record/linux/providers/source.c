// `--provider`: finds the programs that use the SDK, turns their providers on, and reads what they write.
#include <inttypes.h>

#include "base/system.h"
#include "base/text.h"
#include "base/units.h"
#include "record/linux/providers/rows.h"
#include "record/provider_option.h"

// A process that did not inherit the recording is looked at when it appears, and then less and less often.
static const int64_t first_search_delay = 20 * NS_PER_MS;
static const int64_t longest_search_delay = 10 * NS_PER_S;
static const int64_t handover_patience = 2 * NS_PER_S;

enum {
    MAX_HANDOVERS = 4096
};

struct handover {
    int connection, area_fd;
    uint32_t pid;
    int64_t deadline;
};

struct search {
    int64_t due, delay;
};

struct providers {
    provider_requests requests;
    struct provider_session session;
    int listener;
    bool has_started, has_stopped, has_missed_program;
    ARRAY(struct handover) handovers;
    ARRAY(struct provider_rows *) programs;
    struct map areas;           // inodes that have been tried
    struct map searches;        // pid -> struct search
    struct string_pool defined; // names of providers
    struct arena arena;
};

static bool is_wanted(const void *settings)
{
    return ((const struct provider_settings *)settings)->providers.count > 0;
}

static bool prepare(struct source *source, struct error *err)
{
    const struct provider_settings *settings = source->settings;
    struct providers *state = source->state;
    if (!provider_requests_parse(settings, &state->arena, &state->requests, err))
        return false;
    const char *filter = "";
    ARRAY_EACH (request, &state->requests)
        filter = arena_format(&state->arena, "%s%s:%x:%" PRIx64 ",", filter, request->name, request->level,
                              request->keywords);
    if (strlen(filter) >= CULPRIT_FILTER_SIZE_)
        return error_usage(err, "--provider: too many are named; a name that ends in * stands for several");
    state->session = (struct provider_session){system_random() | 1, filter, settings->wants_stacks};
    state->listener = provider_listen(state->session.serial, err);
    if (state->listener < 0)
        return false;
    source_wake_on(source, state->listener);
    struct launch *launch = source_launch(source);
    if (launch && source->options->delay == 0) {
        const char *outer = launch_getenv(launch, CULPRIT_VARIABLE_);
        launch_setenv(launch, CULPRIT_VARIABLE_,
                      arena_format(&state->arena, "%" PRIx64 " %x %x %s;%s", state->session.serial, geteuid(),
                                   settings->wants_stacks, filter, outer ? outer : ""));
    }
    return true;
}

static void attach(struct source *source, const char *path, uint32_t pid)
{
    struct providers *state = source->state;
    uint64_t inode = provider_area_inode(path);
    if (!inode || map_get(&state->areas, inode))
        return;
    struct error err;
    struct provider_rows program = {source};
    if (!provider_area_open(path, pid, &state->session, &program.area, &err)) {
        if (program.area.is_starting) // a later search takes it
            return;
        source_miss(source, "the providers of process %" PRIu32 " were not recorded: %s", pid, err.message);
        state->has_missed_program = true;
        return;
    }
    if (state->has_stopped)
        provider_area_silence(&program.area);
    map_put(&state->areas, inode, true);
    array_push(&state->programs, (struct provider_rows *)xmemdup(&program, sizeof program));
}

// Anyone can connect, so an area is taken only once its process is known to be a target.
static bool advance_handover(struct source *source, struct handover *handover)
{
    if (handover->area_fd < 0 && provider_receive(handover->connection, &handover->pid, &handover->area_fd) &&
        handover->area_fd < 0)
        return true;
    const struct recorded_process *process = tasks_find_process(source_tasks(source), handover->pid);
    if (handover->area_fd < 0 || !process || !process->is_target)
        return clock_monotonic_ns() > handover->deadline;
    char *path = xformat("/proc/self/fd/%d", handover->area_fd);
    attach(source, path, handover->pid);
    free(path);
    return true;
}

static void close_handover(const struct handover *handover)
{
    close(handover->connection);
    if (handover->area_fd >= 0)
        close(handover->area_fd);
}

static void take_handovers(struct source *source)
{
    struct providers *state = source->state;
    for (int connection; state->handovers.count < MAX_HANDOVERS &&
                         (connection = accept4(state->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;)
        array_push(&state->handovers,
                   (struct handover){connection, -1, .deadline = clock_monotonic_ns() + handover_patience});
    size_t waiting = 0;
    ARRAY_EACH (handover, &state->handovers) {
        if (advance_handover(source, handover))
            close_handover(handover);
        else
            state->handovers.items[waiting++] = *handover;
    }
    state->handovers.count = waiting;
}

static struct search *search_of(uint64_t map_value)
{
    return (struct search *)(uintptr_t)map_value;
}

static void run_searches(struct source *source)
{
    struct providers *state = source->state;
    int64_t now = clock_monotonic_ns();
    struct map_entry entry;
    for (size_t at = 0; map_next(&state->searches, &at, &entry);) {
        struct search *search = search_of(entry.value);
        if (search->due > now)
            continue;
        *search = (struct search){now + search->delay, MIN(search->delay * 2, longest_search_delay)};
        text_array paths = {0};
        provider_area_search((uint32_t)entry.key, &paths);
        ARRAY_EACH (path, &paths) {
            attach(source, *path, (uint32_t)entry.key);
            free((char *)*path);
        }
        array_free(&paths);
    }
}

static void task_changed(struct source *source, const struct task_change *change)
{
    struct providers *state = source->state;
    if (change->thread || !change->process->is_target)
        return;
    free(search_of(map_get(&state->searches, change->process->pid)));
    map_remove(&state->searches, change->process->pid);
    if (change->kind == TASK_EXITED || change->kind == TASK_FORGOTTEN)
        return;
    struct search search = {.delay = change->time == NO_VALUE ? longest_search_delay : first_search_delay};
    map_put(&state->searches, change->process->pid, (uintptr_t)xmemdup(&search, sizeof search));
}

static bool start(struct source *source, struct error *err)
{
    ((struct providers *)source->state)->has_started = true;
    run_searches(source);
    return true;
}

static void poll_programs(struct source *source)
{
    struct providers *state = source->state;
    if (!state->has_started)
        return;
    take_handovers(source);
    run_searches(source);
    ARRAY_EACH (program, &state->programs)
        provider_rows_drain(*program, false);
}

static void detach(struct source *source, struct provider_rows *program, int64_t now)
{
    struct providers *state = source->state;
    provider_rows_drain(program, true);
    provider_rows_end_spans(program, now);
    provider_rows_list_providers(program, &state->defined);
    map_remove(&state->areas, program->area.inode);
    provider_rows_free(program);
    free(program);
}

static bool is_gone_and_drained(struct provider_rows *program)
{
    // A backlog is left to `poll`, which can pause.
    if (provider_area_renew(&program->area) || program->has_left_records)
        return false;
    provider_rows_drain(program, false);
    return !program->has_left_records;
}

static void tick(struct source *source, int64_t now)
{
    struct providers *state = source->state;
    size_t alive = 0;
    ARRAY_EACH (program, &state->programs) {
        if (is_gone_and_drained(*program))
            detach(source, *program, now);
        else
            state->programs.items[alive++] = *program;
    }
    state->programs.count = alive;
}

static void segment_changed(struct source *source, struct copier *copier)
{
    ARRAY_EACH (program, &((struct providers *)source->state)->programs)
        provider_rows_forget_ids(*program);
}

static void stop(struct source *source)
{
    struct providers *state = source->state;
    state->has_stopped = true;
    ARRAY_EACH (program, &state->programs)
        provider_area_silence(&(*program)->area);
}

static void miss_if_undefined(struct source *source, const char *name)
{
    struct providers *state = source->state;
    const char *item = arena_format(&state->arena, "%s:", name);
    const char *known = "";
    for (uint32_t id = 1; id < string_pool_count(&state->defined); id++) {
        if (culprit_names_provider_(item, string_pool_text(&state->defined, id)))
            return;
        known = arena_format(&state->arena, "%s%s%s", known, *known ? ", " : "",
                             string_pool_text(&state->defined, id));
    }
    source_miss(source, "no recorded program has a provider named %s; %s%s", name,
                *known ? "they have " : "none is built with culprit.h", known);
}

static void finish(struct source *source, int64_t end)
{
    struct providers *state = source->state;
    take_handovers(source);
    ARRAY_EACH (program, &state->programs)
        detach(source, *program, end);
    state->programs.count = 0;
    if (state->has_missed_program) // whose providers are not known
        return;
    ARRAY_EACH (request, &state->requests)
        miss_if_undefined(source, request->name);
}

static void destroy(struct source *source)
{
    struct providers *state = source->state;
    ARRAY_EACH (program, &state->programs) {
        provider_rows_free(*program);
        free(*program);
    }
    ARRAY_EACH (handover, &state->handovers)
        close_handover(handover);
    struct map_entry entry;
    for (size_t at = 0; map_next(&state->searches, &at, &entry);)
        free(search_of(entry.value));
    if (state->listener > 0)
        close(state->listener);
    array_free(&state->programs);
    array_free(&state->handovers);
    array_free(&state->requests);
    map_free(&state->searches);
    map_free(&state->areas);
    string_pool_free(&state->defined);
    arena_free(&state->arena);
}

const struct source_type providers_source = {
    .options = provider_options,
    .settings_size = sizeof(struct provider_settings),
    .state_size = sizeof(struct providers),
    .is_wanted = is_wanted,
    .prepare = prepare,
    .start = start,
    .poll = poll_programs,
    .tick = tick,
    .segment_changed = segment_changed,
    .stop = stop,
    .finish = finish,
    .destroy = destroy,
    .task_changed = task_changed,
};
