// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The programs of every recording: they follow the lives of the target's tasks, pass the target on to
// its children, and answer the recorder's questions about itself.
#include "record/linux/bpf/source.h"

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, uint32_t);
    __type(value, struct exec_event);
} exec_scratch SEC(".maps");

// The recorder's question, and its answers.
uint64_t asked_address;
struct file_key answered_key;
struct kernel_name answered_name;

static __always_inline void target_set(uint32_t pid, bool is_target)
{
    uint64_t *word = target_word(pid);
    if (!word)
        return;
    if (is_target)
        __sync_fetch_and_or(word, target_bit(pid));
    else if (*word & target_bit(pid))
        __sync_fetch_and_and(word, ~target_bit(pid));
}

static __always_inline void task_event_fill(struct task_event *event, uint8_t kind, struct task_struct *task)
{
    *event = (struct task_event){
        .header = {.kind = kind, .pid = task_pid(task), .tid = task_tid(task)},
        .parent_pid = task_pid(task->real_parent),
    };
    bpf_core_read_str(event->name, sizeof event->name, &task->comm);
}

static __always_inline bool is_wanted_name(const struct settings *settings, const char *name)
{
    const uint64_t *wanted = (const uint64_t *)settings->process_name, *actual = (const uint64_t *)name;
    return wanted[0] != 0 && wanted[0] == actual[0] && wanted[1] == actual[1];
}

// A forked interpreter may be gone before the recorder hears of it. Of the runtimes, only Python forks.
static __always_inline void inherit_interpreter(uint32_t pid)
{
    const struct interpreter_state *state = interpreter_state_find();
    if (state && state->words[0] == INTERPRETER_PYTHON)
        bpf_map_update_elem(&shared_runtimes, &pid, state, BPF_ANY);
}

// A pid's bit is decided when the pid is given out, not when its owner exits: the exit itself is still
// sampled, and the next owner inherits nothing.
SEC("tp_btf/task_newtask")
int BPF_PROG(on_fork, struct task_struct *child)
{
    if (child->pid == child->tgid)
        target_set(task_pid(child), current_is_target());
    if (!task_is_target(child))
        return 0;
    struct task_event event;
    task_event_fill(&event, CORE_FORK, child);
    if (child->pid == child->tgid) {
        // With CLONE_PARENT, its real parent is not the one that it is a copy of.
        event.parent_pid = task_pid(bpf_get_current_task_btf());
        inherit_interpreter(event.header.pid);
    }
    event_send(ctx, &event.header, sizeof event, EVENT_ESSENTIAL);
    return 0;
}

SEC("tp_btf/sched_process_exec")
int BPF_PROG(on_exec, struct task_struct *task)
{
    uint32_t zero = 0;
    struct settings *settings = settings_get();
    struct exec_event *event = bpf_map_lookup_elem(&exec_scratch, &zero);
    if (!settings || !event)
        return 0;
    task_event_fill(&event->task, CORE_EXEC, task);
    uint32_t pid = event->task.header.pid;
    if (pid == settings->launched_pid || is_wanted_name(settings, event->task.name))
        target_set(pid, true);
    if (pid == settings->launched_pid)
        settings->launched_pid = 0;
    if (!task_is_target(task))
        return 0;
    if (settings->any_interpreter)
        bpf_map_delete_elem(&shared_runtimes, &pid);
    const struct mm_struct *mm = task->mm;
    uint64_t size = mm->arg_end - mm->arg_start;
    OPAQUE(size);
    if (size > ARGUMENTS_MAX)
        size = ARGUMENTS_MAX;
    if (bpf_probe_read_user(event->arguments, size, (void *)mm->arg_start) != 0)
        size = 0;
    // Urgent, so that the program is opened before it can be deleted or its container be gone.
    event_send(ctx, &event->task.header, sizeof event->task + size, EVENT_ESSENTIAL | EVENT_URGENT);
    return 0;
}

SEC("tp_btf/task_rename")
int BPF_PROG(on_rename, struct task_struct *task, const char *name)
{
    const struct settings *settings = settings_get();
    struct task_event event;
    if (!settings || BPF_CORE_READ_BITFIELD_PROBED(task, in_execve))
        return 0;
    task_event_fill(&event, CORE_RENAME, task);
    __builtin_memset(event.name, 0, sizeof event.name);
    bpf_probe_read_kernel_str(event.name, sizeof event.name, name);
    if (task->pid == task->tgid && is_wanted_name(settings, event.name))
        target_set(event.header.pid, true);
    if (task_is_target(task))
        event_send(ctx, &event.header, sizeof event, EVENT_ESSENTIAL);
    return 0;
}

SEC("tp_btf/sched_process_exit")
int BPF_PROG(on_exit, struct task_struct *task)
{
    if (!task_is_target(task))
        return 0;
    struct task_event event;
    task_event_fill(&event, CORE_EXIT, task);
    event.exit_status = task->exit_code;
    event_send(ctx, &event.header, sizeof event, EVENT_ESSENTIAL);
    return 0;
}

// The recorder runs those below by hand, as their current task.

SEC("raw_tp")
int identify_recorder(void *ctx)
{
    struct settings *settings = settings_get();
    struct task_struct *task = bpf_get_current_task_btf();
    struct pid *pid = BPF_CORE_READ(task, thread_pid);
    if (!settings)
        return 0;
    settings->pid_level = BPF_CORE_READ(pid, level);
    struct upid *number = (void *)pid + bpf_core_field_offset(struct pid, numbers) +
                          settings->pid_level * bpf_core_type_size(struct upid);
    settings->pid_namespace = (uint64_t)BPF_CORE_READ(number, ns);
    return 0;
}

SEC("raw_tp")
int name_kernel_address(void *ctx)
{
    static const char format[] = "%ps";
    __u64 address = asked_address;
    return bpf_snprintf(answered_name.text, sizeof answered_name.text, format, &address, sizeof address) > 1;
}

// stat() cannot give a file's key: on overlayfs and btrfs it reports another device than a mapping has.
SEC("raw_tp")
int identify_file(void *ctx)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct capture *capture = capture_acquire();
    if (!capture)
        return false;
    capture->mm = (uint64_t)BPF_CORE_READ(task, mm);
    struct vm_area_struct *area = maple_find(capture, asked_address);
    capture->busy = 0;
    file_key_read(&answered_key, BPF_CORE_READ(area, vm_file));
    return BPF_CORE_READ(area, vm_start) <= asked_address && asked_address < BPF_CORE_READ(area, vm_end);
}
