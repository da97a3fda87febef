// Uprobes that were set in one process stop with its first thread. This notices a process that outlives it.
#include "base/units.h"
#include "record/linux/procfs.h"
#include "record/linux/uprobes.h"

// When a whole process exits, its other threads may take a moment to follow the first.
#define EXIT_PATIENCE (100 * NS_PER_MS)

struct first_exit {
    uint32_t pid;
    int64_t time;
};

struct first_exits {
    ARRAY(struct first_exit) pending;
};

static void task_changed(struct source *source, const struct task_change *change)
{
    struct first_exits *exits = source->state;
    if (change->kind == TASK_EXITED && change->process->is_probed_alone && change->thread &&
        change->thread->tid == change->process->pid)
        array_push(&exits->pending, (struct first_exit){change->process->pid, change->time});
}

static void poll_exits(struct source *source)
{
    struct first_exits *exits = source->state;
    int64_t now = source_time(source, source_drained_until(source));
    size_t kept = 0;
    ARRAY_EACH (first, &exits->pending) {
        const struct recorded_process *process = tasks_find_process(source_tasks(source), first->pid);
        if (!process || process->has_exited || !process->is_probed_alone)
            continue;
        if (first->time > now - EXIT_PATIENCE)
            exits->pending.items[kept++] = *first;
        else if (procfs_has_program(procfs_live_thread(first->pid)))
            source_miss(source, "probes stopped early: " NO_FIRST_THREAD, first->pid);
    }
    exits->pending.count = kept;
}

static void destroy(struct source *source)
{
    array_free(&((struct first_exits *)source->state)->pending);
}

static bool is_always_wanted(const void *settings)
{
    (void)settings;
    return true;
}

const struct source_type first_thread_source = {
    .state_size = sizeof(struct first_exits),
    .is_wanted = is_always_wanted,
    .task_changed = task_changed,
    .poll = poll_exits,
    .destroy = destroy,
};
