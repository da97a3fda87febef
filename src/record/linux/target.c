#include "record/linux/target.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/system.h"
#include "base/text.h"
#include "base/units.h"
#include "record/linux/mappings.h"
#include "record/linux/recorder.h"

enum {
    // Past this many events, one for each thread on each CPU, root watches whole CPUs and filters.
    THREAD_EVENTS_MAX = 8192,
    PASSES_OVER_THREADS = 4,
};

static bool is_running(uint32_t pid)
{
    struct task_status status;
    if (!procfs_task_status(pid, pid, &status))
        return false;
    u32_array tids = {0};
    if (status.has_exited) // its other threads may go on
        procfs_list_threads(pid, &tids);
    bool running = !status.has_exited || tids.count > 1;
    array_free(&tids);
    return running;
}

static bool is_ours(uint32_t pid)
{
    return kill((pid_t)pid, 0) == 0 || errno != EPERM;
}

static bool contains(const u32_array *numbers, uint32_t wanted)
{
    ARRAY_EACH (number, numbers)
        if (*number == wanted)
            return true;
    return false;
}

static bool add_pid(struct target *target, const char *text, struct error *err)
{
    int64_t number;
    if (!parse_integer(text, &number, err) || number <= 0)
        return error_usage(err, "--pid takes a process's number, not '%s'; for a name, use --process", text);
    uint32_t pid = number < PID_LIMIT ? procfs_process_of((uint32_t)number) : 0;
    if (pid == 0 || !is_running(pid))
        return error_set(err, "no process with pid %s is running; `ps -e` lists those that are", text);
    if (!contains(&target->pids, pid))
        array_push(&target->pids, pid);
    return true;
}

static bool find_pids(struct target *target, const text_array *lists, struct error *err)
{
    struct arena arena = {0};
    text_array items = {0};
    ARRAY_EACH (list, lists)
        text_split(*list, ',', &arena, &items);
    bool ok = items.count > 0 || error_usage(err, "--pid needs a process's number");
    ARRAY_EACH (item, &items)
        ok = ok && add_pid(target, *item, err);
    array_free(&items);
    arena_free(&arena);
    return ok;
}

// The kernel keeps only the first bytes of a name. A server may also go by its first argument.
static bool has_name(uint32_t pid, const char *name)
{
    struct task_status status;
    if (pid == (uint32_t)getpid() || !procfs_task_status(pid, pid, &status))
        return false;
    if (strncmp(status.name, name, TASK_NAME_SIZE - 1) == 0)
        return is_running(pid);
    struct buffer arguments = {0};
    bool matches = procfs_read_process(&arguments, pid, "cmdline") &&
                   strcmp(text_base_name(buffer_text(&arguments)), name) == 0;
    buffer_free(&arguments);
    return matches;
}

static bool find_named(struct target *target, const char *name, struct error *err)
{
    u32_array pids = {0};
    procfs_list_processes(&pids);
    ARRAY_EACH (pid, &pids)
        if (has_name(*pid, name))
            array_push(&target->pids, *pid);
    array_free(&pids);
    return target->pids.count > 0 ||
           error_set(err, "no process named %s is running; `ps -e` lists those that are", name);
}

static bool find_cgroup(struct target *target, const char *name, struct error *err)
{
    // The path may also be as /proc/PID/cgroup or systemctl gives it.
    static const char *const roots[] = {"", "/sys/fs/cgroup/", "/sys/fs/cgroup/unified/"};
    for (size_t i = 0; i < COUNT_OF(roots); i++) {
        char *path = xformat("%s%s", roots[i], name);
        int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        struct statfs system;
        if (fd >= 0 && fstatfs(fd, &system) == 0 && system.f_type == CGROUP2_SUPER_MAGIC) {
            target->cgroup_fd = fd;
            target->cgroup = xformat("/proc/self/fd/%d", fd);
        } else if (fd >= 0) {
            close(fd);
        }
        free(path);
        if (target->cgroup)
            return true;
    }
    return error_set(
        err, "%s is not a cgroup (version 2); the 0:: line of /proc/PID/cgroup names a process's", name);
}

bool target_find(struct target *target, const struct record_options *options, struct error *err)
{
    *target = (struct target){.cgroup_fd = -1};
    if (procfs_clock_is_shifted())
        return error_set(
            err,
            "a time namespace has shifted the clock here, so events cannot be timed; record from the host");
    if (!options->command && !procfs_is_ours())
        return error_set(
            err,
            "/proc does not show this pid namespace; mount one that does, as unshare --mount-proc would");
    if (options->pids.count > 0)
        return find_pids(target, &options->pids, err);
    if (options->process)
        return find_named(target, options->process, err);
    return !options->cgroup || find_cgroup(target, options->cgroup, err);
}

// Returns whether there were any. A thread whose start has been reported has inherited the events, and a
// second set would count its time twice.
static bool watch_new_threads(struct recorder *recorder, uint32_t pid, struct map *seen, bool *ok,
                              struct error *err)
{
    bool is_first = seen->count == 0;
    u32_array tids = {0};
    procfs_list_threads(pid, &tids);
    if (!is_first)
        perf_rings_drain(&recorder->perf, clock_monotonic_ns());
    size_t before = seen->count;
    ARRAY_EACH (tid, &tids) {
        if (!*ok || map_find(seen, *tid) || (!is_first && tasks_find_thread(&recorder->tasks, *tid)))
            continue;
        map_put(seen, *tid, true);
        *ok = watches_open(&recorder->watches, &recorder->perf, WATCH_THREAD, (int)*tid, err);
    }
    array_free(&tids);
    return seen->count > before;
}

// One that is not yet watched may start another meanwhile. With BPF, that costs only reports of mappings.
static bool watch_process(struct recorder *recorder, uint32_t pid, struct error *err)
{
    struct map seen = {0};
    bool ok = true;
    for (int passes = recorder->probes ? 1 : PASSES_OVER_THREADS; passes > 0; passes--)
        if (!watch_new_threads(recorder, pid, &seen, &ok, err))
            break;
    map_free(&seen);
    if (!ok && !is_ours(pid))
        return error_set(err, "process %u belongs to another user; record it with sudo", pid);
    return ok;
}

static bool watch_machine(struct recorder *recorder, struct error *err)
{
    recorder->target.watches_all = true;
    return watches_open(&recorder->watches, &recorder->perf, WATCH_MACHINE, 0, err);
}

static bool only_mappings_are_watched(const struct recorder *recorder)
{
    return recorder->probes && recorder->watches.watches.count == 1;
}

static bool attach_pids(struct recorder *recorder, struct error *err)
{
    const u32_array *pids = &recorder->target.pids;
    u32_array tids = {0};
    ARRAY_EACH (pid, pids) {
        procfs_list_threads(*pid, &tids);
        if (recorder->probes)
            probes_add_target(recorder->probes, *pid);
    }
    bool is_many = tids.count * recorder->perf.rings.count > THREAD_EVENTS_MAX;
    array_free(&tids);
    if (is_many && only_mappings_are_watched(recorder) && !watch_machine(recorder, err))
        return false;
    ARRAY_EACH (pid, pids) {
        if (!recorder->target.watches_all && !watch_process(recorder, *pid, err))
            return false;
        tasks_adopt(&recorder->tasks, *pid);
    }
    return true;
}

static void list_members(const struct recorder *recorder, u32_array *pids)
{
    if (recorder->target.cgroup)
        procfs_list_cgroup(recorder->target.cgroup, pids);
    else
        procfs_list_processes(pids);
}

static bool attach_group(struct recorder *recorder, struct error *err)
{
    const struct target *target = &recorder->target;
    bool ok = target->cgroup
                  ? watches_open(&recorder->watches, &recorder->perf, WATCH_CGROUP, target->cgroup_fd, err)
                  : watch_machine(recorder, err);
    // Where the perf_event controller is bound to version 1, the kernel cannot filter by this cgroup.
    if (!ok && target->cgroup && only_mappings_are_watched(recorder))
        ok = watch_machine(recorder, err);
    if (!ok && geteuid() != 0)
        return error_set(err,
                         "recording %s needs root; run it with sudo, or name a command, --pid or --process",
                         target->cgroup ? "a cgroup" : "the whole machine");
    u32_array pids = {0};
    list_members(recorder, &pids);
    ARRAY_EACH (pid, &pids)
        if (ok && is_running(*pid))
            tasks_adopt(&recorder->tasks, *pid);
    array_free(&pids);
    return ok;
}

static bool attach_command(struct recorder *recorder, struct error *err)
{
    char **command = recorder->options->command;
    struct launch *launch = &recorder->launch;
    launch->leaves_stdout = store_is_stdout(recorder->store);
    if (!launch_fork(launch, command, recorder->options->as_root, &recorder->inherited, err))
        return false;
    if (recorder->probes)
        probes_settings(recorder->probes)->launched_pid = launch->pid;
    struct task_moment start = {launch->pid, launch->pid, -recorder->options->delay};
    tasks_fork(&recorder->tasks, start, (uint32_t)getpid(), text_base_name(command[0]));
    struct buffer arguments = {0};
    for (char **word = command; *word; word++)
        buffer_append(&arguments, *word, strlen(*word) + 1);
    tasks_set_command_line(&recorder->tasks, tasks_find_process(&recorder->tasks, launch->pid),
                           arguments.data, MIN(arguments.size, (size_t)ARGUMENTS_MAX));
    buffer_free(&arguments);
    return watches_open(&recorder->watches, &recorder->perf, WATCH_COMMAND, (int)launch->pid, err);
}

static void set_filter(struct settings *settings, const struct target *target,
                       const struct record_options *options)
{
    struct stat cgroup;
    if (options->process)
        snprintf(settings->process_name, sizeof settings->process_name, "%s", options->process);
    if (target->cgroup && fstat(target->cgroup_fd, &cgroup) == 0)
        settings->cgroup_id = cgroup.st_ino;
    if (target->cgroup || options->all)
        settings->filter = target->cgroup ? FILTER_CGROUP : FILTER_NONE;
}

bool target_attach(struct recorder *recorder, struct error *err)
{
    const struct record_options *options = recorder->options;
    if (recorder->probes) {
        set_filter(probes_settings(recorder->probes), &recorder->target, options);
        if (!probes_attach(recorder->probes, err))
            return false;
    }
    if (options->command)
        return attach_command(recorder, err);
    return options->all || options->cgroup ? attach_group(recorder, err) : attach_pids(recorder, err);
}

void target_welcome(struct recorder *recorder, uint32_t pid)
{
    struct error failure;
    bool needs_events = recorder->options->process && !recorder->target.watches_all;
    if (needs_events && !watch_process(recorder, pid, &failure) && !recorder->probes)
        trace_warn(recorder->trace, "a later %s was not recorded: %s", recorder->options->process,
                   failure.message);
    if (needs_events && recorder->probes)
        probes_add_target(recorder->probes, pid);
    tasks_adopt(&recorder->tasks, pid);
}

void target_read_command_lines(struct recorder *recorder)
{
    // exec is reported before it has set up the arguments, so one that finds none is tried again.
    size_t kept = 0;
    u32_array *unread = &recorder->target.unread;
    ARRAY_EACH (pid, unread) {
        struct recorded_process *process = tasks_find_process(&recorder->tasks, *pid);
        if (!process || tasks_read_command_line(&recorder->tasks, process))
            continue;
        struct process *entity = trace_process(recorder->trace, process->id);
        if (*pid != recorder->launch.pid) // better than its parent's
            entity->command_line = entity->name;
        if (!process->has_exited)
            unread->items[kept++] = *pid;
    }
    unread->count = kept;
}

static void welcome_newcomers(struct recorder *recorder)
{
    const char *name = recorder->options->process;
    u32_array pids = {0};
    if (recorder->target.cgroup || (name && !recorder->probes))
        list_members(recorder, &pids);
    ARRAY_EACH (pid, &pids) {
        const struct recorded_process *known = tasks_find_process(&recorder->tasks, *pid);
        if ((known && known->is_target) || (name && !has_name(*pid, name)))
            continue;
        recorder_drain(recorder); // it may be a target's child, which has inherited the events
        known = tasks_find_process(&recorder->tasks, *pid);
        if (!known || !known->is_target)
            target_welcome(recorder, *pid);
    }
    array_free(&pids);
}

static void end_vanished_threads(struct recorder *recorder)
{
    ARRAY(struct task_moment) gone = {0};
    const struct recorded_thread *thread;
    for (size_t at = 0; (thread = tasks_next_thread(&recorder->tasks, &at));)
        if (thread->exit_time == NO_VALUE &&
            tgkill((pid_t)thread->process->pid, (pid_t)thread->tid, 0) != 0 && errno != EPERM)
            array_push(&gone,
                       (struct task_moment){thread->process->pid, thread->tid, recorder_now(recorder)});
    // Most have a report on the way, with the true time.
    bool is_drained = gone.count > 0 && recorder_drain(recorder);
    ARRAY_EACH (task, &gone)
        if (is_drained)
            tasks_exit(&recorder->tasks, *task, NO_VALUE);
    array_free(&gone);
}

void target_sweep(struct recorder *recorder)
{
    welcome_newcomers(recorder);
    end_vanished_threads(recorder);
    if (recorder->options->process)
        watches_prune(&recorder->watches);
}

bool target_has_ended(struct recorder *recorder, bool is_patient)
{
    const struct record_options *options = recorder->options;
    if (options->command) { // left a zombie, so that /proc can still be asked about it
        siginfo_t child = {0};
        return waitid(P_PID, recorder->launch.pid, &child, WEXITED | WNOHANG | WNOWAIT) != 0 ||
               child.si_pid != 0;
    }
    if (options->process)
        return !is_patient && recorder->tasks.live_targets == 0;
    return options->pids.count > 0 && recorder->tasks.live_targets == 0;
}

char *target_describe(const struct record_options *options)
{
    struct buffer text = {0};
    for (char **word = options->command; word && *word; word++) {
        buffer_puts(&text, text.size ? " " : "");
        text_append_shell_word(&text, *word);
    }
    ARRAY_EACH (list, &options->pids)
        buffer_printf(&text, "%s%s", text.size ? "," : "pid ", *list);
    if (options->process)
        buffer_printf(&text, "processes named %s", options->process);
    if (options->cgroup)
        buffer_printf(&text, "cgroup %s", options->cgroup);
    if (options->all)
        buffer_puts(&text, "the whole machine");
    return buffer_take(&text);
}

void target_free(struct target *target)
{
    if (target->cgroup)
        close(target->cgroup_fd);
    free(target->cgroup);
    array_free(&target->pids);
    array_free(&target->unread);
}
