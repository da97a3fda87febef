// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Sends each pass through a USDT marker, with its arguments and stack.
#include "record/linux/bpf/probe_events.h"
#include "record/linux/bpf/stack_cache.h"

#define BPF_USDT_MAX_SPEC_CNT 4096
#include <bpf/usdt.bpf.h>

// A uprobe's program can be preempted, so a buffer for each CPU would not do.
struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct usdt_event);
} drafts SEC(".maps");

__noinline int argument_take(struct pt_regs *registers, struct usdt_event *event, uint64_t index,
                             uint32_t text_arguments)
{
    long value = 0;
    if (!event || index >= USDT_ARGUMENTS_MAX || index >= event->count)
        return 0;
    bool is_text = text_arguments >> index & 1;
    if (bpf_usdt_arg(registers, index, &value) != 0 ||
        (is_text && bpf_probe_read_user_str(event->texts[index], USDT_TEXT_SIZE, (void *)value) < 0))
        event->unread |= 1 << index;
    event->values[index] = value;
    return 0;
}

SEC("usdt")
int on_marker(struct pt_regs *registers)
{
    struct task_struct *task = bpf_get_current_task_btf();
    if (!task_is_target(task) || task_is_recorder(task))
        return 0;
    struct usdt_event *event = bpf_task_storage_get(&drafts, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
    if (!event) {
        event_count_lost();
        return 0;
    }
    union usdt_cookie cookie = {bpf_usdt_cookie(registers)};
    event_begin(&event->cached.header, 0, task);
    event->address = PT_REGS_IP(registers);
    event->marker = cookie.marker;
    event->count = bpf_usdt_arg_cnt(registers);
    event->unread = 0;
    for (uint64_t index = 0; index < USDT_ARGUMENTS_MAX; index++)
        argument_take(registers, event, index, cookie.text_arguments);
    uint64_t size = cookie.text_arguments ? sizeof *event : offsetof(struct usdt_event, texts);
    cached_event_send(NULL, &event->cached, size, EVENT_USER_STACK, 0);
    return 0;
}
