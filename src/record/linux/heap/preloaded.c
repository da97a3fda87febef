#include "record/linux/heap/preloaded.h"

#include <inttypes.h>
#include <poll.h>
#include <sys/un.h>

#include "base/system.h"
#include "base/units.h"
#include "record/linux/heap/library_file.h"
#include "record/linux/heap/reader.h"
#include "record/linux/procfs.h"
#include "record/linux/providers/area.h"

enum {
    CALLERS_MAX = 4096,
    LOOKS_AT_SURVIVORS = 20,
    MS_BETWEEN_LOOKS = 10,
};

static const int64_t caller_patience = 2 * NS_PER_S;
// The loader is given this long to reach our library before a program counts as missed.
static const int64_t loader_patience = NS_PER_S;

// A connection that has not yet sent its area, or hung up.
struct caller {
    int connection;
    int64_t deadline;
};

struct preloaded {
    struct heap_blocks *blocks;
    char *library;
    int listener;
    u32_array survivors; // the pids of the target that were running at the end
    ARRAY(struct caller) callers;
    ARRAY(struct heap_reader) readers; // oldest first
    struct map silent;                 // pid -> when it called exec, until its area comes
    size_t areas;
};

static void set_environment(const struct preloaded *preloaded, struct launch *launch)
{
    struct sockaddr_un address = {0};
    socklen_t size = sizeof address;
    getsockname(preloaded->listener, (struct sockaddr *)&address, &size);
    const char *others = launch_getenv(launch, "LD_PRELOAD");
    char *libraries = xformat("%s%s%s", preloaded->library, others ? ":" : "", others ? others : "");
    char *setting = xformat("%" PRIu64 " %s", preloaded->blocks->interval, address.sun_path + 1);
    launch_setenv(launch, "LD_PRELOAD", libraries);
    launch_setenv(launch, HEAP_VARIABLE, setting);
    free(libraries);
    free(setting);
}

struct preloaded *preloaded_open(struct heap_blocks *blocks, struct error *err)
{
    struct source *source = blocks->source;
    struct preloaded *preloaded = xcalloc(1, sizeof *preloaded);
    *preloaded = (struct preloaded){blocks, .listener = -1};
    if (!heap_library_suits(source->options->command[0], err) ||
        !(preloaded->library = heap_library_write(err)) ||
        (preloaded->listener = provider_listen(system_random(), err)) < 0) {
        preloaded_close(preloaded);
        return NULL;
    }
    source_wake_on(source, preloaded->listener);
    set_environment(preloaded, source_launch(source));
    return preloaded;
}

// Whether the connection is done with.
static bool hear_caller(struct preloaded *preloaded, const struct caller *caller)
{
    uint32_t pid;
    int fd;
    if (!provider_receive(caller->connection, &pid, &fd))
        return clock_monotonic_ns() > caller->deadline;
    struct heap_reader reader;
    if (fd >= 0 && heap_reader_open(fd, pid, &reader)) {
        reader.created = MIN(reader.created, (uint64_t)clock_monotonic_ns());
        array_push(&preloaded->readers, reader);
    }
    if (fd >= 0)
        close(fd);
    return true;
}

static void hear_callers(struct preloaded *preloaded)
{
    for (int connection; preloaded->callers.count < CALLERS_MAX &&
                         (connection = accept4(preloaded->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;)
        array_push(&preloaded->callers, (struct caller){connection, clock_monotonic_ns() + caller_patience});
    size_t waiting = 0;
    ARRAY_EACH (caller, &preloaded->callers) {
        if (hear_caller(preloaded, caller))
            close(caller->connection);
        else
            preloaded->callers.items[waiting++] = *caller;
    }
    preloaded->callers.count = waiting;
}

static const char *name_of(const struct source *source, const struct recorded_process *process)
{
    return trace_text(source->trace, trace_process(source->trace, process->id)->name);
}

// Anyone can connect, so an area is read only once its process is known to be a target.
static bool admit(struct preloaded *preloaded, struct heap_reader *reader)
{
    struct source *source = preloaded->blocks->source;
    const struct recorded_process *process = tasks_find_process(source_tasks(source), reader->pid);
    if (reader->process || !process || !process->is_target)
        return reader->process != NULL;
    reader->process = process;
    preloaded->areas++;
    map_remove(&preloaded->silent, reader->pid);
    if (reader->area->program_has_malloc)
        source_miss(
            source,
            "the heap of %s is missing: it has a malloc of its own; start it first, and record it with "
            "--pid as root",
            name_of(source, process));
    return true;
}

void preloaded_poll(struct preloaded *preloaded)
{
    hear_callers(preloaded);
    uint64_t until = source_drained_until(preloaded->blocks->source);
    size_t kept = 0;
    ARRAY_EACH (reader, &preloaded->readers) {
        bool is_due = reader->created <= until;
        if (is_due && !admit(preloaded, reader)) {
            heap_reader_close(reader);
            continue;
        }
        if (is_due)
            heap_reader_drain(reader, preloaded->blocks, until, false);
        preloaded->readers.items[kept++] = *reader;
    }
    preloaded->readers.count = kept;
}

// The areas that a process made before `time`, a CLOCK_MONOTONIC time, will get no more records.
static void retire_readers(struct preloaded *preloaded, const struct task_change *change, uint64_t time)
{
    size_t kept = 0;
    ARRAY_EACH (reader, &preloaded->readers) {
        if (reader->pid != change->process->pid || reader->created > time) {
            preloaded->readers.items[kept++] = *reader;
            continue;
        }
        if (change->kind != TASK_FORGOTTEN && admit(preloaded, reader))
            heap_reader_drain(reader, preloaded->blocks, time, change->kind == TASK_EXECUTED);
        if (change->kind != TASK_FORGOTTEN || reader->process == change->process)
            heap_reader_close(reader);
        else
            preloaded->readers.items[kept++] = *reader;
    }
    preloaded->readers.count = kept;
}

static void miss_if_silent(struct preloaded *preloaded, const struct recorded_process *process)
{
    struct source *source = preloaded->blocks->source;
    if (map_remove(&preloaded->silent, process->pid))
        source_miss(source,
                    "the heap of %s is missing: it did not load the library, as it is static, setuid or "
                    "sandboxed, or LD_PRELOAD was dropped",
                    name_of(source, process));
}

void preloaded_task_changed(struct preloaded *preloaded, const struct task_change *change)
{
    if (change->thread || change->kind == TASK_STARTED || change->kind == TASK_MAPPED)
        return;
    uint64_t time = UINT64_MAX;
    if (change->time != NO_VALUE && change->kind != TASK_FORGOTTEN)
        time = (uint64_t)(change->time - source_time(preloaded->blocks->source, 0));
    hear_callers(preloaded);
    retire_readers(preloaded, change, time);
    if (change->kind == TASK_EXECUTED)
        map_put(&preloaded->silent, change->process->pid, time);
    else if (change->kind == TASK_EXITED)
        miss_if_silent(preloaded, change->process);
}

void preloaded_segment_changed(struct preloaded *preloaded)
{
    ARRAY_EACH (reader, &preloaded->readers)
        map_clear(&reader->stacks);
}

void preloaded_finish(struct preloaded *preloaded)
{
    struct source *source = preloaded->blocks->source;
    preloaded_poll(preloaded);
    const struct recorded_process *process;
    for (size_t at = 0; (process = tasks_next_process(source_tasks(source), &at));)
        if (map_get(&preloaded->silent, process->pid) + loader_patience < source_drained_until(source))
            miss_if_silent(preloaded, process);
    if (preloaded->areas == 0)
        source_miss(source, "no heap was recorded: no program loaded the library");
    for (size_t at = 0; (process = tasks_next_process(source_tasks(source), &at));)
        if (process->is_target && !process->has_exited)
            array_push(&preloaded->survivors, process->pid);
}

static bool has_survivor(const struct preloaded *preloaded)
{
    ARRAY_EACH (pid, &preloaded->survivors)
        if (procfs_has_program(procfs_live_thread(*pid)))
            return true;
    return false;
}

// Ctrl-C or --kill may be ending the survivors. A child that one starts meanwhile calls the listener.
static bool is_in_use(const struct preloaded *preloaded)
{
    bool survives = preloaded->survivors.count > 0;
    for (int look = 0; survives && look < LOOKS_AT_SURVIVORS; look++) {
        survives = has_survivor(preloaded);
        if (poll(&(struct pollfd){preloaded->listener, POLLIN}, 1, MS_BETWEEN_LOOKS) > 0)
            return true;
    }
    return survives;
}

// While the library is in use its file stays, or another user could put their own in its place.
void preloaded_close(struct preloaded *preloaded)
{
    if (!preloaded)
        return;
    if (preloaded->library && !is_in_use(preloaded))
        unlink(preloaded->library);
    ARRAY_EACH (reader, &preloaded->readers)
        heap_reader_close(reader);
    ARRAY_EACH (caller, &preloaded->callers)
        close(caller->connection);
    if (preloaded->listener >= 0)
        close(preloaded->listener);
    free(preloaded->library);
    array_free(&preloaded->survivors);
    array_free(&preloaded->readers);
    array_free(&preloaded->callers);
    map_free(&preloaded->silent);
    free(preloaded);
}
