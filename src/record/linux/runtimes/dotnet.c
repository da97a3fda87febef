#include "record/linux/runtimes/dotnet.h"

#include "base/system.h"
#include "base/units.h"
#include "record/linux/bpf/interpreter_layouts.h"
#include "record/linux/runtimes/dotnet_session.h"
#include "record/linux/runtimes/jit_files.h"

// A new session takes over this often, so that rows reach the file and memory stays flat. The old one goes
// on a little longer, to see the end of a collection that began in its share.
#define SESSION_LENGTH (5 * NS_PER_S)
#define SESSION_OVERLAP NS_PER_S
#define CONNECT_PATIENCE (10 * NS_PER_S)

struct dotnet {
    char *socket;
    bool lists_its_code, we_turned_list_on, has_connected, has_lost_list;
    int64_t found_at, next_session_at;
    struct dotnet_session *current, *next, *leaving;
    struct map threads; // by the runtime's id
    struct dotnet_state state;
    size_t replacement_count;
};

static int64_t now_in_trace(const struct source *source)
{
    return source_time(source, (uint64_t)clock_monotonic_ns());
}

bool dotnet_prepare(struct launch *launch)
{
    if (launch_getenv(launch, "DOTNET_PerfMapEnabled") || launch_getenv(launch, "COMPlus_PerfMapEnabled"))
        return false;
    launch_setenv(launch, "DOTNET_PerfMapEnabled", "1");
    // .NET 10 gives up on its jitdump file when it reports stubs in blocks.
    launch_setenv(launch, "DOTNET_PerfMapStubGranularity", "2");
    return true;
}

void dotnet_thread_started(struct guest *guest, const struct recorded_thread *thread)
{
    if (guest->dotnet)
        map_put(&guest->dotnet->threads, guest_inner_tid(guest, thread->tid), thread->id);
}

static bool has_setting(const struct guest *guest, const char *name)
{
    char *value = guest_getenv(guest, name);
    bool is_on = value && strcmp(value, "0") != 0;
    free(value);
    return is_on;
}

void dotnet_found(struct source *source, struct guest *guest)
{
    if (guest->dotnet)
        return;
    struct dotnet *dotnet = guest->dotnet = xcalloc(1, sizeof *dotnet);
    dotnet->socket = dotnet_socket_path(guest);
    dotnet->lists_its_code =
        has_setting(guest, "DOTNET_PerfMapEnabled") || has_setting(guest, "COMPlus_PerfMapEnabled");
    dotnet->found_at = clock_monotonic_ns();
    dotnet->state.kind = INTERPRETER_DOTNET;
    size_t position = 0;
    for (const struct recorded_thread *thread;
         (thread = tasks_next_thread(source_tasks(source), &position));) {
        if (thread->process == guest->process)
            dotnet_thread_started(guest, thread);
    }
}

static void close_session(struct source *source, struct dotnet *dotnet, struct dotnet_session **session)
{
    int64_t end = (*session)->end_time;
    dotnet_session_close(*session, &dotnet->threads);
    *session = NULL;
    struct map kept = {0};
    struct map_entry entry;
    for (size_t position = 0; map_next(&dotnet->threads, &position, &entry);) {
        int64_t thread_end = trace_thread(source->trace, (thread_id)entry.value)->end;
        if (end == MAX_TIME || thread_end == NO_VALUE || thread_end >= end)
            map_put(&kept, entry.key, entry.value);
    }
    map_free(&dotnet->threads);
    dotnet->threads = kept;
}

static void connect_first(struct source *source, struct guest *guest)
{
    struct dotnet *dotnet = guest->dotnet;
    if (guest->process->has_exited || clock_monotonic_ns() - dotnet->found_at > CONNECT_PATIENCE)
        return;
    // Events cost the runtime a few percent, which nobody asked of every process on the machine.
    if (!source->options->all)
        dotnet->current = dotnet_session_open(source, guest, dotnet->socket);
    dotnet->has_connected = dotnet->current || source->options->all;
    dotnet->next_session_at = now_in_trace(source) + SESSION_LENGTH;
    if (dotnet->has_connected && !dotnet->lists_its_code) {
        dotnet_set_perf_map(guest, dotnet->socket, true);
        dotnet->we_turned_list_on = true;
    }
}

static void change_sessions(struct source *source, struct guest *guest)
{
    struct dotnet *dotnet = guest->dotnet;
    int64_t now = now_in_trace(source);
    if (dotnet->leaving && now > dotnet->leaving->end_time + SESSION_OVERLAP)
        dotnet_session_stop(dotnet->leaving, dotnet->socket);
    if (dotnet->leaving && dotnet->leaving->has_ended)
        close_session(source, dotnet, &dotnet->leaving);
    if (dotnet->next && dotnet->next->is_running) {
        dotnet->current->end_time = dotnet->next->first_time = now;
        dotnet->leaving = dotnet->current;
        dotnet->current = dotnet->next;
        dotnet->next = NULL;
    } else if (dotnet->next && dotnet->next->has_ended) {
        close_session(source, dotnet, &dotnet->next);
    } else if (!dotnet->next && !dotnet->leaving && !dotnet->current->has_ended &&
               now > dotnet->next_session_at) {
        dotnet->next = dotnet_session_open(source, guest, dotnet->socket);
        dotnet->next_session_at = now + SESSION_LENGTH;
    }
}

// Another recording of the process turns the list off as it ends, and deletes it.
static void keep_list_on(struct guest *guest)
{
    struct dotnet *dotnet = guest->dotnet;
    bool is_lost = jit_files_dump_is_deleted(guest);
    if (is_lost && !dotnet->has_lost_list)
        dotnet_set_perf_map(guest, dotnet->socket, true);
    dotnet->has_lost_list = is_lost;
}

void dotnet_poll(struct source *source, struct guest *guest)
{
    struct dotnet *dotnet = guest->dotnet;
    if (dotnet && !dotnet->has_connected)
        connect_first(source, guest);
    if (dotnet && dotnet->we_turned_list_on)
        keep_list_on(guest);
    if (!dotnet || !dotnet->current)
        return;
    struct dotnet_session *sessions[] = {dotnet->leaving, dotnet->current, dotnet->next};
    for (size_t i = 0; i < COUNT_OF(sessions); i++) {
        if (sessions[i])
            dotnet_session_read(sessions[i]);
    }
    change_sessions(source, guest);
}

void dotnet_saw_function(struct source *source, struct guest *guest, const struct jit_function *function)
{
    struct dotnet *dotnet = guest->dotnet;
    if (!dotnet || !function->is_replacement || !source_has_bpf(source))
        return;
    for (size_t i = 0; i < DOTNET_REPLACEMENTS_MAX; i++) {
        if (dotnet->state.replacements[i].start == function->start)
            return;
    }
    dotnet->state.replacements[dotnet->replacement_count++ % DOTNET_REPLACEMENTS_MAX] =
        (struct dotnet_replacement){function->start, function->size};
    guest_set_interpreter(source, guest, &dotnet->state, sizeof dotnet->state);
}

void dotnet_splice(const uint64_t *words, size_t count, struct user_frames *stack)
{
    for (size_t i = 0; i + 1 < count; i += 2) {
        uint64_t caller = words[i + 1] - 1;
        if (words[i] < stack->frames.count && !(caller & (FRAME_KERNEL | FRAME_IN_FILE | FRAME_TEXT)))
            stack->frames.items[words[i]] = caller;
    }
}

void dotnet_segment_changed(struct guest *guest, struct copier *copier)
{
    struct map_entry entry;
    for (size_t position = 0; guest->dotnet && map_next(&guest->dotnet->threads, &position, &entry);)
        *map_find(&guest->dotnet->threads, entry.key) = copy_thread(copier, (thread_id)entry.value);
}

static void finish_sessions(struct source *source, struct dotnet *dotnet, int64_t end)
{
    if (dotnet->next)
        dotnet->next->first_time = MAX_TIME;
    if (dotnet->current)
        dotnet->current->end_time = end;
    struct dotnet_session **sessions[] = {&dotnet->leaving, &dotnet->current, &dotnet->next};
    for (size_t i = 0; i < COUNT_OF(sessions); i++) {
        if (*sessions[i]) {
            dotnet_session_stop(*sessions[i], dotnet->socket);
            dotnet_session_drain(*sessions[i]);
            close_session(source, dotnet, sessions[i]);
        }
    }
}

void dotnet_forget(struct source *source, struct guest *guest, bool we_asked, int64_t end)
{
    struct dotnet *dotnet = guest->dotnet;
    if (!dotnet)
        return;
    finish_sessions(source, dotnet, end);
    if (!dotnet->has_connected && guest->jit)
        source_warn(source,
                    ".NET's collections, compilations and exceptions are missing: its diagnostics socket "
                    "was not found, or the process ended too soon; is DOTNET_EnableDiagnostics 0?");
    if (jit_files_are_missing(guest))
        source_warn(source, ".NET methods have no names: start the program with DOTNET_PerfMapEnabled=1");
    if (dotnet->we_turned_list_on)
        dotnet_set_perf_map(guest, dotnet->socket, false);
    if (dotnet->we_turned_list_on || (we_asked && guest_is_ending(guest, source)))
        jit_files_remove(guest, true);
    map_free(&dotnet->threads);
    free(dotnet->socket);
    free(dotnet);
    guest->dotnet = NULL;
}
