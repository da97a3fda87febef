#include "record/linux/tasks.h"

#include <sys/wait.h>

#include "base/text.h"
#include "record/linux/mappings.h"

enum {
    SIGNAL_STATUS_BASE = 128
};

struct recorded_process *tasks_find_process(const struct tasks *tasks, uint32_t pid)
{
    return (struct recorded_process *)(uintptr_t)map_get(&tasks->processes, pid);
}

struct recorded_thread *tasks_find_thread(const struct tasks *tasks, uint32_t tid)
{
    return (struct recorded_thread *)(uintptr_t)map_get(&tasks->threads, tid);
}

struct recorded_process *tasks_next_process(const struct tasks *tasks, size_t *position)
{
    struct map_entry entry;
    return map_next(&tasks->processes, position, &entry) ? (struct recorded_process *)(uintptr_t)entry.value
                                                         : NULL;
}

struct recorded_thread *tasks_next_thread(const struct tasks *tasks, size_t *position)
{
    struct map_entry entry;
    return map_next(&tasks->threads, position, &entry) ? (struct recorded_thread *)(uintptr_t)entry.value
                                                       : NULL;
}

static void report(struct tasks *tasks, struct task_change change)
{
    tasks->changed(tasks->context, &change);
}

// What began before time 0 has no start.
static int64_t start_time(int64_t time)
{
    return time < 0 ? NO_VALUE : time;
}

static void make_target(struct tasks *tasks, struct recorded_process *process)
{
    tasks->live_targets += !process->is_target && !process->has_exited;
    process->is_target = true;
}

static void end_thread(struct tasks *tasks, struct recorded_thread *thread, int64_t time)
{
    if (thread->exit_time != NO_VALUE)
        return;
    struct recorded_process *process = thread->process;
    thread->exit_time = trace_thread(tasks->trace, thread->id)->end = time;
    array_push(&tasks->exited, thread);
    report(tasks, (struct task_change){TASK_EXITED, time, process, thread});
    if (process->has_exited || --process->live_threads > 0)
        return;
    process->has_exited = true;
    tasks->live_targets -= process->is_target;
    trace_process(tasks->trace, process->id)->end = time;
    mappings_end(tasks, process, time);
    report(tasks, (struct task_change){TASK_EXITED, time, process});
}

static void end_threads_but(struct tasks *tasks, struct recorded_process *process, uint32_t spared_tid,
                            int64_t time)
{
    ARRAY(struct recorded_thread *) ending = {0}; // a listener may add threads
    struct recorded_thread *thread;
    for (size_t at = 0; (thread = tasks_next_thread(tasks, &at));)
        if (thread->process == process && thread->tid != spared_tid)
            array_push(&ending, thread);
    ARRAY_EACH (each, &ending)
        end_thread(tasks, *each, time);
    array_free(&ending);
}

void tasks_end_process(struct tasks *tasks, struct recorded_process *process, int64_t time)
{
    if (!process->has_exited)
        end_threads_but(tasks, process, 0, time);
}

static struct recorded_process *add_process(struct tasks *tasks, struct task_moment task, uint32_t parent_pid,
                                            string_id name)
{
    struct recorded_process *previous = tasks_find_process(tasks, task.pid);
    if (previous) // its exit was lost, if it has not been seen
        tasks_end_process(tasks, previous, task.time);
    struct recorded_process *process = xcalloc(1, sizeof *process);
    process->pid = task.pid;
    process->parent_pid = parent_pid;
    process->next_scan = NO_VALUE;
    process->id = trace_add_process(tasks->trace, task.pid, name);
    struct process *entity = trace_process(tasks->trace, process->id);
    entity->parent_pid = parent_pid ? parent_pid : NO_VALUE;
    entity->start = start_time(task.time);
    process->identity = entity->identity;
    map_put(&tasks->processes, task.pid, (uintptr_t)process);
    return process;
}

static struct recorded_thread *add_thread(struct tasks *tasks, struct recorded_process *process,
                                          struct task_moment task, string_id name)
{
    struct recorded_thread *previous = tasks_find_thread(tasks, task.tid);
    process->threads++;
    process->live_threads++;
    if (previous)
        end_thread(tasks, previous, task.time == NO_VALUE ? tasks->trace->duration : task.time);
    struct recorded_thread *thread = xcalloc(1, sizeof *thread);
    *thread = (struct recorded_thread){.tid = task.tid, .process = process, .exit_time = NO_VALUE};
    thread->id = trace_add_thread(tasks->trace, process->id, task.tid);
    struct thread *entity = trace_thread(tasks->trace, thread->id);
    entity->name = name;
    entity->start = start_time(task.time);
    thread->identity = entity->identity;
    map_put(&tasks->threads, task.tid, (uintptr_t)thread);
    report(tasks, (struct task_change){TASK_STARTED, task.time, process, thread});
    if (process->has_exited) // so that it is forgotten
        end_thread(tasks, thread, trace_process(tasks->trace, process->id)->end);
    return thread;
}

void tasks_set_command_line(struct tasks *tasks, struct recorded_process *process, const char *arguments,
                            size_t size)
{
    while (size > 0 && arguments[size - 1] == '\0') // a program that retitles itself leaves padding
        size--;
    char *words = xmemdup(arguments, size);
    struct buffer line = {0};
    for (const char *word = words; word < words + size; word += strlen(word) + 1) {
        if (word > words)
            buffer_putc(&line, ' ');
        if (strlen(word) == size)
            buffer_puts(&line, word);
        else
            text_append_shell_word(&line, word);
    }
    trace_process(tasks->trace, process->id)->command_line = trace_intern(tasks->trace, buffer_text(&line));
    buffer_free(&line);
    free(words);
}

bool tasks_read_command_line(struct tasks *tasks, struct recorded_process *process)
{
    struct buffer arguments = {0};
    bool found = procfs_read_process(&arguments, process->pid, "cmdline");
    if (found)
        tasks_set_command_line(tasks, process, arguments.data, MIN(arguments.size, (size_t)ARGUMENTS_MAX));
    buffer_free(&arguments);
    return found;
}

static struct recorded_process *add_running_process(struct tasks *tasks, uint32_t pid)
{
    struct task_status status = {.name = UNKNOWN_NAME};
    procfs_task_status(pid, pid, &status);
    struct recorded_process *process =
        add_process(tasks, (struct task_moment){pid, pid, NO_VALUE}, status.parent_pid,
                    trace_intern(tasks->trace, status.name));
    process->start_stack = status.start_stack;
    tasks_read_command_line(tasks, process);
    report(tasks, (struct task_change){TASK_STARTED, NO_VALUE, process});
    return process;
}

struct recorded_thread *tasks_thread(struct tasks *tasks, uint32_t pid, uint32_t tid)
{
    struct recorded_thread *thread = tasks_find_thread(tasks, tid);
    if (thread && thread->process->pid == pid)
        return thread;
    struct recorded_process *process = tasks_find_process(tasks, pid);
    if (!process)
        process = add_running_process(tasks, pid);
    struct task_status status = {0};
    procfs_task_status(pid, tid, &status);
    return add_thread(tasks, process, (struct task_moment){pid, tid, NO_VALUE},
                      trace_intern(tasks->trace, status.name));
}

struct recorded_process *tasks_adopt(struct tasks *tasks, uint32_t pid)
{
    struct recorded_process *process = tasks_find_process(tasks, pid);
    if (!process || process->has_exited)
        process = add_running_process(tasks, pid);
    make_target(tasks, process);
    u32_array tids = {0};
    procfs_list_threads(pid, &tids);
    ARRAY_EACH (tid, &tids) {
        struct recorded_thread *known = tasks_find_thread(tasks, *tid);
        struct task_status status;
        if ((!known || known->process != process) && procfs_task_status(pid, *tid, &status) &&
            !status.has_exited)
            add_thread(tasks, process, (struct task_moment){pid, *tid, NO_VALUE},
                       trace_intern(tasks->trace, status.name));
    }
    array_free(&tids);
    if (process->threads == 0) // it has just gone, and its exit may be on the way
        add_thread(tasks, process, (struct task_moment){pid, pid, NO_VALUE}, 0);
    mappings_scan(tasks, process);
    return process;
}

static struct recorded_process *fork_process(struct tasks *tasks, struct task_moment child,
                                             uint32_t parent_pid, const char *name)
{
    const struct recorded_process *parent = tasks_find_process(tasks, parent_pid);
    struct process inherited = *trace_process(tasks->trace, parent ? parent->id : 0);
    struct recorded_process *process =
        add_process(tasks, child, parent_pid, name ? trace_intern(tasks->trace, name) : inherited.name);
    trace_process(tasks->trace, process->id)->command_line = inherited.command_line;
    make_target(tasks, process);
    if (parent)
        mappings_inherit(process, parent);
    report(tasks, (struct task_change){TASK_STARTED, child.time, process, .parent = parent});
    return process;
}

void tasks_fork(struct tasks *tasks, struct task_moment child, uint32_t parent_pid, const char *name)
{
    // A scan of /proc may have found it before its report was read.
    struct recorded_thread *known = tasks_find_thread(tasks, child.tid);
    if (known && known->exit_time == NO_VALUE && known->process->pid == child.pid &&
        trace_thread(tasks->trace, known->id)->start == NO_VALUE && known->process->is_target)
        return;
    struct recorded_process *process = tasks_find_process(tasks, child.pid);
    if (child.pid == child.tid)
        process = fork_process(tasks, child, parent_pid, name);
    else if (!process)
        process = add_running_process(tasks, child.pid);
    add_thread(tasks, process, child,
               name ? trace_intern(tasks->trace, name) : trace_process(tasks->trace, process->id)->name);
}

void tasks_rename(struct tasks *tasks, struct task_moment task, const char *name)
{
    struct recorded_thread *thread = tasks_thread(tasks, task.pid, task.tid);
    string_id text = trace_intern(tasks->trace, name);
    trace_thread(tasks->trace, thread->id)->name = text;
    if (task.pid == task.tid)
        trace_process(tasks->trace, thread->process->id)->name = text;
}

void tasks_exec(struct tasks *tasks, struct task_moment task)
{
    struct recorded_thread *leader = tasks_thread(tasks, task.pid, task.pid);
    struct recorded_process *process = leader->process;
    if (leader->exit_time != NO_VALUE && !process->has_exited) // another thread called exec, and takes its id
        add_thread(tasks, process, task, 0);
    if (process->live_threads > 1)
        end_threads_but(tasks, process, task.pid, task.time);
    mappings_end(tasks, process, task.time);
    mappings_clear(process);
    make_target(tasks, process);
    process->start_stack = 0;
    process->next_scan = NO_VALUE;
    process->exec_time = task.time;
    report(tasks, (struct task_change){TASK_EXECUTED, task.time, process});
}

void tasks_exit(struct tasks *tasks, struct task_moment task, int64_t wait_status)
{
    struct recorded_thread *thread = tasks_thread(tasks, task.pid, task.tid);
    int status = (int)wait_status;
    if (wait_status != NO_VALUE && thread->process->live_threads == 1)
        trace_process(tasks->trace, thread->process->id)->exit_code =
            WIFSIGNALED(status) ? SIGNAL_STATUS_BASE + WTERMSIG(status) : WEXITSTATUS(status);
    end_thread(tasks, thread, task.time);
}

static void free_thread(struct tasks *tasks, struct recorded_thread *thread)
{
    struct recorded_process *process = thread->process;
    if (--process->threads == 0) {
        if (tasks_find_process(tasks, process->pid) == process)
            map_remove(&tasks->processes, process->pid);
        mappings_clear(process);
        free(process);
    }
    free(thread);
}

void tasks_forget_exited(struct tasks *tasks, int64_t before)
{
    size_t count = 0;
    for (; count < tasks->exited.count && tasks->exited.items[count]->exit_time < before; count++) {
        struct recorded_thread *thread = tasks->exited.items[count];
        report(tasks, (struct task_change){TASK_FORGOTTEN, before, thread->process, thread});
        if (thread->process->threads == 1)
            report(tasks, (struct task_change){TASK_FORGOTTEN, before, thread->process});
        if (tasks_find_thread(tasks, thread->tid) == thread)
            map_remove(&tasks->threads, thread->tid);
        free_thread(tasks, thread);
    }
    tasks->exited.count -= count;
    if (count > 0)
        memmove(tasks->exited.items, tasks->exited.items + count, tasks->exited.count * sizeof(void *));
}

static void copy_task(struct copier *copier, struct recorded_thread *thread)
{
    thread->id = copy_thread(copier, thread->id);
    thread->process->id = trace_thread(copier->to, thread->id)->process;
}

void tasks_change_segment(struct tasks *tasks, struct copier *copier)
{
    struct recorded_thread *thread;
    for (size_t at = 0; (thread = tasks_next_thread(tasks, &at));)
        if (thread->exit_time == NO_VALUE)
            copy_task(copier, thread);
    ARRAY_EACH (exited, &tasks->exited)
        copy_task(copier, *exited);
    tasks->trace = copier->to;
}

void tasks_free(struct tasks *tasks)
{
    struct recorded_thread *thread;
    for (size_t at = 0; (thread = tasks_next_thread(tasks, &at));)
        if (thread->exit_time == NO_VALUE)
            free_thread(tasks, thread);
    ARRAY_EACH (exited, &tasks->exited)
        free_thread(tasks, *exited);
    array_free(&tasks->exited);
    map_free(&tasks->threads);
    map_free(&tasks->processes);
}
