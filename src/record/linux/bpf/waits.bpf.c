// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The waits profile: every switch and wake-up of the target's tasks, each with its user stack.
//
// Kernel frames cost more than all the rest, so in a storm most events borrow those of a like event. A wait
// that turns out to be long gets its own: the waker's as it wakes, and the waiter's before it runs again.
#include "record/linux/bpf/stack_cache.h"
#include "record/linux/bpf/syscall_x86_64.h"
#include "record/linux/bpf/waits_events.h"

enum {
    LONG_WAIT_NS = 900000, // under a millisecond by more than a wake-up usually takes
    DEPARTURES = 16384,
    BUDGET_WINDOW_SHIFT = 27,  // 134 ms
    STACKS_PER_WINDOW = 512,   // on each CPU; beyond that it is a storm
    STORM_MEMORY = 8,          // windows: a storm that pauses for less is the same storm
    STORM_SAMPLING = 128,      // then one event in this many, at random, has its own kernel frames
    LIKELY_DESCRIPTOR = 65536, // a first argument below this tells a pipe's read from a socket's
    PF_EXITING = 4,
};

struct sched_entity {
    uint64_t sum_exec_runtime;
} KERNEL_TYPE;

struct task_struct___waits {
    struct sched_entity se;
    unsigned int __state; // NOLINT(bugprone-reserved-identifier): the kernel's name
    void *stack;
    int on_cpu;
} KERNEL_TYPE;

struct bpf_iter_meta {
    struct seq_file *seq;
} KERNEL_TYPE;

struct bpf_iter__task {
    struct bpf_iter_meta *meta;
    struct task_struct *task;
} KERNEL_TYPE;

// How a task last left a CPU. Tasks may share an entry; one that finds another's assumes a long wait.
struct departure {
    uint64_t time;
    uint64_t stack_key;
    uint32_t task;
    uint32_t is_thinned;
};

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, DEPARTURES);
    __type(key, uint32_t);
    __type(value, struct departure);
} departures SEC(".maps");

struct budget {
    uint64_t window;
    uint64_t storm_end; // a window
    uint32_t events;
};

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, uint32_t);
    __type(value, struct budget);
} budgets SEC(".maps");

struct task_snapshot snapshot;

static __always_inline struct departure *departure_of(const struct task_struct *task)
{
    uint32_t index = (uint32_t)task->pid % DEPARTURES;
    return bpf_map_lookup_elem(&departures, &index);
}

static __always_inline bool has_waited_long(const struct departure *departure, const struct task_struct *task,
                                            uint64_t now)
{
    return departure->task != (uint32_t)task->pid || now - departure->time >= LONG_WAIT_NS;
}

// EVENT_THIN_KERNEL_STACK or 0. The choice owes nothing to the event, so it favours no kind of wait.
__noinline int thinning_flag(uint64_t now)
{
    uint32_t zero = 0;
    struct budget *budget = bpf_map_lookup_elem(&budgets, &zero);
    if (!budget)
        return 0;
    uint64_t window = now >> BUDGET_WINDOW_SHIFT;
    if (budget->window != window)
        *budget = (struct budget){window, budget->storm_end, 0};
    if (++budget->events > STACKS_PER_WINDOW)
        budget->storm_end = window + 1 + STORM_MEMORY;
    if (window >= budget->storm_end || bpf_get_prandom_u32() % STORM_SAMPLING == 0)
        return 0;
    return EVENT_THIN_KERNEL_STACK;
}

static __always_inline const struct pt_regs *saved_registers(struct task_struct *task)
{
    return (const struct pt_regs *)bpf_task_pt_regs(task);
}

// What, beside the user stack, decides which way a task went in the kernel.
static __always_inline uint64_t call_likeness(struct task_struct *task, uint64_t circumstance)
{
    const struct pt_regs *saved = saved_registers(task);
    uint64_t first = syscall_argument(saved, 1);
    return hash_mix(hash_mix(circumstance, syscall_number(saved)), first < LIKELY_DESCRIPTOR ? first : 0);
}

static __always_inline struct task_ids ids_of(struct task_struct *task)
{
    return (struct task_ids){task_pid(task), task_tid(task)};
}

static __always_inline void send_true_kernel_stack(struct task_struct *task)
{
    struct capture *capture = capture_acquire();
    if (!capture)
        return;
    struct event_header event;
    event_begin(&event, WAITS_KERNEL_STACK, task);
    long size = bpf_get_task_stack(task, capture->kernel, sizeof capture->kernel, 0);
    event.size = sizeof event;
    event.flags = EVENT_KERNEL_STACK;
    event.kernel_frames = capture->kernel_frames = size > 0 ? (uint64_t)size / sizeof(uint64_t) : 0;
    capture->user_frames = capture->interpreter_words = 0;
    capture->end = UNWIND_WHOLE;
    event_write(&event, sizeof event, capture, capture->kernel_frames * sizeof(uint64_t));
    capture->busy = 0;
}

static __always_inline void send_departure(void *ctx, struct switch_event *event, struct task_struct *task,
                                           uint32_t state)
{
    const struct event_header *header = &event->cached.header;
    event->cpu_time = ((struct task_struct___waits *)task)->se.sum_exec_runtime;
    cached_event_send(ctx, &event->cached, sizeof *event,
                      EVENT_USER_STACK | EVENT_KERNEL_STACK | thinning_flag(header->time),
                      call_likeness(task, state));
    struct departure *departure = departure_of(task);
    if (departure)
        *departure = (struct departure){header->time, event->cached.stack_key, task->pid,
                                        !(header->flags & EVENT_KERNEL_STACK)};
}

SEC("tp_btf/sched_switch")
int BPF_PROG(on_switch, bool is_preempted, struct task_struct *previous, struct task_struct *next,
             unsigned int previous_state)
{
    bool leaves = task_is_target(previous), resumes = task_is_target(next);
    if (!leaves && !resumes)
        return 0;
    struct switch_event event = {0};
    struct event_header *header = &event.cached.header;
    uint32_t state = is_preempted ? 0 : previous_state;
    if (leaves)
        event_begin(header, state ? WAITS_BLOCKED : WAITS_PREEMPTED, previous);
    else
        event_begin(header, WAITS_RESUMED, next);
    if (resumes) {
        event.next = ids_of(next);
        const struct departure *departure = departure_of(next);
        if (departure && (departure->is_thinned || departure->task != (uint32_t)next->pid) &&
            has_waited_long(departure, next, header->time))
            send_true_kernel_stack(next);
    }
    if (leaves)
        send_departure(ctx, &event, previous, state);
    else
        event_send(ctx, header, sizeof *header, 0);
    return 0;
}

// A packet for this machine is delivered by a soft interrupt, inside the call that sent it.
static __always_inline bool may_send_packet(long number)
{
    return number == __NR_write || number == __NR_writev || number == __NR_sendto || number == __NR_sendmsg ||
           number == __NR_sendmmsg || number == __NR_sendfile || number == __NR_splice ||
           number == __NR_connect || number == __NR_shutdown || number == __NR_close;
}

// A tracepoint's arguments lie on the stack that is in use.
static __always_inline bool is_on_interrupt_stack(void *ctx, struct task_struct *task)
{
    void *lowest = ((struct task_struct___waits *)task)->stack;
    return ctx < lowest || ctx > (void *)saved_registers(task);
}

// This spares most bystanders from being unwound. The recorder has the last word, from the kernel's frames.
static __always_inline int send_wake(void *ctx, struct task_struct *woken)
{
    const struct departure *departure = task_is_target(woken) ? departure_of(woken) : NULL;
    if (!departure)
        return 0;
    struct task_struct *current = bpf_get_current_task_btf();
    long call = syscall_number(saved_registers(current));
    struct wake_event event = {.woken = ids_of(woken)};
    if (!is_on_interrupt_stack(ctx, current) || may_send_packet(call))
        event.waker = ids_of(current);
    uint32_t flags = EVENT_KERNEL_STACK;
    uint64_t likeness = departure->stack_key;
    if (event.waker.tid != 0 && call >= 0) {
        flags |= EVENT_USER_STACK;
        likeness = call_likeness(current, likeness);
        event_begin(&event.cached.header, WAITS_WOKEN, current);
    } else {
        likeness = hash_mix(likeness, event.waker.tid);
        event_begin(&event.cached.header, WAITS_WOKEN, woken);
    }
    if (!has_waited_long(departure, woken, event.cached.header.time))
        flags |= thinning_flag(event.cached.header.time);
    cached_event_send(ctx, &event.cached, sizeof event, flags, likeness);
    return 0;
}

SEC("tp_btf/sched_waking")
int BPF_PROG(on_waking, struct task_struct *woken)
{
    return send_wake(ctx, woken);
}

SEC("tp_btf/sched_wakeup_new")
int BPF_PROG(on_first_waking, struct task_struct *woken)
{
    return send_wake(ctx, woken);
}

SEC("iter/task")
int list_tasks(struct bpf_iter__task *ctx)
{
    struct task_struct *task = ctx->task;
    if (!task || (task->flags & PF_EXITING) || !task_is_target(task))
        return 0;
    const struct task_struct___waits *scheduled = (const void *)task;
    uint8_t kind = scheduled->__state ? WAITS_BLOCKED : WAITS_PREEMPTED;
    if (BPF_CORE_READ_BITFIELD_PROBED(scheduled, on_cpu)) // its size varies
        kind = WAITS_RUNNING;
    event_begin(&snapshot.header, kind, task);
    long size = bpf_get_task_stack(task, snapshot.kernel, sizeof snapshot.kernel, 0);
    snapshot.cpu_time = scheduled->se.sum_exec_runtime;
    snapshot.thread_pointer = task_thread_pointer(task);
    snapshot.header.size = offsetof(struct task_snapshot, kernel);
    snapshot.header.flags = EVENT_KERNEL_STACK;
    snapshot.header.kernel_frames = size > 0 ? (uint64_t)size / sizeof(uint64_t) : 0;
    if ((task->flags & (PF_KTHREAD | PF_IO_WORKER)) ||
        !registers_load(&snapshot.registers, saved_registers(task)))
        snapshot.registers.pc = 0;
    bpf_seq_write(ctx->meta->seq, &snapshot, sizeof snapshot);
    return 0;
}
