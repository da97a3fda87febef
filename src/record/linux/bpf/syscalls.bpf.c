// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The syscalls profile: every system call of the target.
#include "record/linux/bpf/calls.h"

struct call_start {
    uint64_t time;   // 0 between calls
    uint64_t number; // the registers no longer have it after a return from a signal handler
};

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct call_start);
} starts SEC(".maps");

SEC("tp_btf/sys_enter")
int BPF_PROG(on_enter, struct pt_regs *saved, long number)
{
    if (!call_is_wanted(saved) || number == STUB_SYSCALL) // which only probes make
        return 0;
    if (number == __NR_exit || number == __NR_exit_group) {
        struct syscall_event event = {.duration = -1, .number = number};
        call_send(&event.cached, sizeof event, 0);
        return 0;
    }
    struct call_start *start =
        bpf_task_storage_get(&starts, bpf_get_current_task_btf(), NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
    if (start)
        *start = (struct call_start){bpf_ktime_get_ns(), number};
    else
        event_count_lost();
    return 0;
}

SEC("tp_btf/sys_exit")
int BPF_PROG(on_return, struct pt_regs *saved, long result)
{
    count_if_foreign(saved);
    if (!call_is_wanted(saved))
        return 0;
    struct call_start *start = bpf_task_storage_get(&starts, bpf_get_current_task_btf(), NULL, 0);
    if (!start || start->time == 0)
        return 0;
    struct syscall_event event = {
        .duration = bpf_ktime_get_ns() - start->time, .result = result, .number = start->number};
    start->time = 0;
    call_send(&event.cached, sizeof event, 0);
    return 0;
}
