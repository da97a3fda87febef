// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Reports each pass through an instruction that --probe watches. It changes nothing in the thread; the
// recorder pairs entries with exits.
#include "record/linux/bpf/probe_events.h"
#include "record/linux/bpf/stack_cache.h"

enum {
    NO_STACKS_ABOVE_PERCENT = 50, // of the ring; the rest is kept for exact counts and times
    ALWAYS_TIMED_RUNS = 64,
    TIMED_ONE_IN = 64,
    EXITS_PER_WAKE = 64,     // so that the recorder soon sees a return that wants a shortcut
    INTERRUPTED_NS = 200000, // a run this long lost its CPU
};

uint32_t losses, trapped_exits;
uint64_t lost_calls[PROBED_FUNCTIONS_MAX];
struct probe_timing timings[2]; // by is_entry

// A goroutine moves between threads, and its stack moves as it grows. Its record begins with the bounds.
static __always_inline void place_in_goroutine(struct probe_event *event, uint64_t goroutine)
{
    struct {
        uint64_t low, high;
    } stack;
    if (bpf_probe_read_user(&stack, sizeof stack, (void *)goroutine) != 0 || event->position < stack.low ||
        event->position >= stack.high)
        return;
    event->goroutine = goroutine;
    event->position -= stack.high;
}

static __always_inline void time_run(struct probe_timing *timing, uint64_t began)
{
    if (timing->runs >= ALWAYS_TIMED_RUNS && (began * HASH_SCATTER >> 32) % TIMED_ONE_IN != 0)
        return;
    uint64_t spent = bpf_ktime_get_ns() - began;
    if (spent >= INTERRUPTED_NS)
        return;
    __sync_fetch_and_add(&timing->ns, spent);
    __sync_fetch_and_add(&timing->runs, 1);
}

static __always_inline void begin(struct probe_event *event, struct task_struct *task,
                                  const struct pt_regs *registers)
{
    __builtin_memset(event, 0, sizeof *event);
    event_begin(&event->cached.header, 0, task);
    event->cached.header.size = sizeof *event;
    event->losses = losses;
    event->position = PT_REGS_SP(registers);
}

static __always_inline bool send(struct probe_event *event, uint64_t stack_pointer, bool wants_stack)
{
    struct event_header *header = &event->cached.header;
    struct capture *capture =
        wants_stack && ring_percent_full() < NO_STACKS_ABOVE_PERCENT ? capture_acquire() : NULL;
    if (!capture || stack_pointer % UNWIND_WORD != 0 ||
        !stack_window_read(&capture->memory, stack_pointer, stack_pointer, UINT64_MAX, &event->top_word))
        bpf_probe_read_user(&event->top_word, sizeof event->top_word, (void *)stack_pointer);
    if (!capture)
        return event_write(header, sizeof *event, NULL, 0);
    capture->registers_are_exact = true;
    header->flags = EVENT_USER_STACK;
    bool sent = cached_event_write(NULL, capture, &event->cached, sizeof *event, EVENT_USER_STACK, 0);
    capture->busy = 0;
    return sent;
}

SEC("uprobe")
int on_site(struct pt_regs *registers)
{
    struct task_struct *task = bpf_get_current_task_btf();
    if (!task_is_target(task) || task_is_recorder(task))
        return 0;
    probe_hit_note(task, registers);
    union probe_cookie cookie = {bpf_get_attach_cookie(registers)};
    struct probe_event event;
    begin(&event, task, registers);
    event.site = cookie.site;
    event.address = PT_REGS_IP(registers);
    event.flags = registers->flags;
    if (cookie.is_go)
        place_in_goroutine(&event, registers->r14);
    if (!cookie.is_entry && ++trapped_exits % EXITS_PER_WAKE == 0)
        event.cached.header.flags = EVENT_URGENT;
    if (send(&event, PT_REGS_SP(registers), cookie.is_entry)) {
        time_run(cookie.is_entry ? &timings[1] : &timings[0], event.cached.header.time);
        return 0;
    }
    __sync_fetch_and_add(&losses, 1);
    uint64_t function = cookie.function;
    OPAQUE(function);
    if (cookie.is_entry && function < PROBED_FUNCTIONS_MAX)
        __sync_fetch_and_add(&lost_calls[function], 1);
    return 0;
}

SEC("tp_btf/sys_enter")
int BPF_PROG(on_stub, struct pt_regs *saved, long number)
{
    if (number != STUB_SYSCALL || saved->ip % STUB_PAGE_SIZE < STUB_PAGE_SIZE - STUB_SIZE)
        return 0;
    struct task_struct *task = bpf_get_current_task_btf();
    if (!task_is_target(task) || task_is_recorder(task))
        return 0;
    struct probe_event event;
    begin(&event, task, saved);
    event.site = SITE_OF_STUB;
    event.top_word = syscall_argument(saved, 1);
    if (event_write(&event.cached.header, sizeof event, NULL, 0))
        time_run(&timings[0], event.cached.header.time);
    else
        __sync_fetch_and_add(&losses, 1);
    return 0;
}
