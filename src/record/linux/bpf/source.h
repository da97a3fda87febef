// SPDX-License-Identifier: MIT OR GPL-2.0-only
// All that a source's BPF program includes: the target filter, and event_send, which takes the stacks.
// It works in every tracing program type, also where one program interrupts another.
//
//     SEC("tp_btf/...") int BPF_PROG(on_thing, int value)
//     {
//         struct thing_event event = {.header.kind = THING_HAPPENED, .value = value};
//         if (current_is_target())
//             event_send(ctx, &event.header, sizeof event, EVENT_USER_STACK);
//         return 0;
//     }
#ifndef CULPRIT_RECORD_LINUX_BPF_SOURCE_H
#define CULPRIT_RECORD_LINUX_BPF_SOURCE_H

#include "record/linux/bpf/interpreter.h"
#include "record/linux/bpf/target.h"
#include "record/linux/bpf/user_stack.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

// The recorder numbers each source as it loads it.
const volatile uint32_t source_number SEC(".rodata.source") = CORE_SOURCE;

enum {
    RING_WAKE_SHARE = 8,     // the recorder is woken when the ring is this part full
    RING_RESERVED_SHARE = 8, // this part is kept for essential events
    PERCENT = 100,
};

_Static_assert(BPF_RINGBUF_HDR_SZ + UINT16_MAX + sizeof(struct capture) < BPF_RECORD_MAX,
               "the recorder maps no more beyond the ring's end");

// Adds to the events that this source is reported to have lost.
static __always_inline void event_count_lost(void)
{
    struct settings *settings = settings_get();
    if (settings)
        __sync_fetch_and_add(&settings->lost[source_number % SOURCES_MAX], 1);
}

// How far the recorder has fallen behind, for sources that thin their stacks under a storm.
static __always_inline uint32_t ring_percent_full(void)
{
    const struct settings *settings = settings_get();
    return settings ? bpf_ringbuf_query(&shared_ring, BPF_RB_AVAIL_DATA) * PERCENT / settings->ring_size : 0;
}

// Only this CPU uses its slots, but a probe can be interrupted or preempted while it holds one.
static __always_inline struct capture *capture_acquire(void)
{
    for (uint32_t slot = 0; slot < CAPTURE_SLOTS; slot++) {
        uint32_t key = slot;
        struct capture *capture = bpf_map_lookup_elem(&shared_captures, &key);
        if (capture && __sync_lock_test_and_set(&capture->busy, 1) == 0) {
            capture->slot = key;
            capture->registers_are_exact = false;
            for (int window = 0; window < STACK_WINDOWS; window++)
                capture->memory.size[window] = 0;
            OPAQUE(capture);
            return capture;
        }
    }
    return NULL;
}

static __always_inline uint64_t round_to_word(uint64_t size)
{
    return (size + sizeof(uint64_t) - 1) & ~(sizeof(uint64_t) - 1);
}

// Writes `size` bytes of an array of `limit`, and returns the offset after them.
static __always_inline uint64_t record_write(struct bpf_dynptr *record, uint64_t offset, void *bytes,
                                             uint64_t size, uint32_t limit)
{
    if (size == 0)
        return offset;
    uint32_t checked = size; // the helper takes 32 bits, and 6.1 forgets bounds when a value is narrowed
    OPAQUE(checked);
    if (checked <= limit)
        bpf_dynptr_write(record, offset, bytes, checked, 0);
    return offset + round_to_word(size);
}

static __always_inline uint64_t stack_pointers_size(const struct capture *capture)
{
    return capture->interpreter_words ? capture->user_frames * sizeof capture->stack_pointers[0] : 0;
}

static __always_inline uint64_t unfinished_size(const struct capture *capture)
{
    return capture->end == UNWIND_CONTINUE ? sizeof capture->walk : 0;
}

// Fills the capture, and returns the room that it needs in the ring.
static __always_inline uint64_t capture_take(void *ctx, struct capture *capture, struct event_header *event)
{
    capture->kernel_frames = capture->user_frames = capture->interpreter_words = 0;
    capture->end = UNWIND_WHOLE;
    if (ctx && (event->flags & EVENT_KERNEL_STACK)) {
        long size = bpf_get_stack(ctx, capture->kernel, sizeof capture->kernel, 0);
        capture->kernel_frames = size > 0 ? (uint64_t)size / sizeof(uint64_t) : 0;
    }
    if (event->flags & EVENT_USER_STACK) {
        user_stack_take(capture);
        interpreter_stack_take(capture);
    }
    event->slot = capture->slot;
    event->kernel_frames = capture->kernel_frames;
    event->user_frames = capture->user_frames;
    event->interpreter_words = capture->interpreter_words;
    event->stack_end = capture->end;
    if (capture->end == UNWIND_CONTINUE)
        event->flags |= EVENT_UNFINISHED | EVENT_URGENT;
    uint64_t words = capture->kernel_frames + capture->user_frames + capture->interpreter_words;
    return words * sizeof(uint64_t) + round_to_word(stack_pointers_size(capture)) + unfinished_size(capture);
}

static __always_inline void capture_write(struct bpf_dynptr *record, uint64_t at, struct capture *capture)
{
    const uint64_t word = sizeof(uint64_t);
    at = record_write(record, at, capture->kernel, capture->kernel_frames * word, sizeof capture->kernel);
    at = record_write(record, at, capture->user, capture->user_frames * word, sizeof capture->user);
    at = record_write(record, at, capture->interpreter, capture->interpreter_words * word,
                      sizeof capture->interpreter);
    at = record_write(record, at, capture->stack_pointers, stack_pointers_size(capture),
                      sizeof capture->stack_pointers);
    record_write(record, at, &capture->walk, unfinished_size(capture), sizeof capture->walk);
}

// How to submit `size` more bytes: BPF_RB_FORCE_WAKEUP, BPF_RB_NO_WAKEUP, or 0 if there is no room.
// Waking the recorder for each event would cost more than the event.
__noinline int ring_admit(uint64_t size, uint32_t flags)
{
    const struct settings *settings = settings_get();
    if (!settings)
        return 0;
    uint64_t used = bpf_ringbuf_query(&shared_ring, BPF_RB_AVAIL_DATA);
    uint64_t step = settings->ring_size / RING_WAKE_SHARE;
    if (!(flags & EVENT_ESSENTIAL) && used > settings->ring_size - settings->ring_size / RING_RESERVED_SHARE)
        return 0;
    bool crosses_step = (used + size + BPF_RINGBUF_HDR_SZ) / step != used / step;
    return (flags & EVENT_URGENT) || crosses_step ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP;
}

static __always_inline bool event_write(struct event_header *event, uint64_t size, struct capture *capture,
                                        uint64_t stack_size)
{
    uint64_t total = round_to_word(size) + stack_size;
    uint64_t wake = (uint32_t)ring_admit(total, event->flags);
    if (!wake)
        return false;
    if (!capture)
        return bpf_ringbuf_output(&shared_ring, event, size, wake) == 0;
    struct bpf_dynptr record;
    if (bpf_ringbuf_reserve_dynptr(&shared_ring, total, 0, &record) != 0) {
        bpf_ringbuf_discard_dynptr(&record, 0);
        return false;
    }
    bpf_dynptr_write(&record, 0, event, size, 0);
    capture_write(&record, round_to_word(size), capture);
    bpf_ringbuf_submit_dynptr(&record, wake);
    return true;
}

// Sends the `size` bytes that begin with `event`, and the current task's stacks if `flags` ask for them.
// The caller sets `kind`. The time is now and the task is the current one, unless the caller set them.
// `ctx` may be NULL if no kernel stack is asked for.
// `size` may vary if the verifier knows its bounds. Returns false, having counted it, if the event is lost.
static __always_inline bool event_send(void *ctx, struct event_header *event, uint64_t size, uint32_t flags)
{
    if (event->time == 0)
        event->time = bpf_ktime_get_ns();
    if (event->tid == 0) {
        struct task_struct *task = bpf_get_current_task_btf();
        event->pid = task_pid(task);
        event->tid = task_tid(task);
    }
    event->source = source_number;
    event->size = size;
    event->cpu = bpf_get_smp_processor_id();
    event->flags = flags;
    event->kernel_frames = event->user_frames = event->interpreter_words = 0;
    event->stack_end = UNWIND_WHOLE;

    bool sent = false;
    if (flags & (EVENT_USER_STACK | EVENT_KERNEL_STACK)) {
        struct capture *capture = capture_acquire();
        if (capture) {
            capture->registers_are_exact = (flags & EVENT_SAMPLED) && !(flags & EVENT_KERNEL_STACK);
            sent = event_write(event, size, capture, capture_take(ctx, capture, event));
            capture->busy = 0;
        }
    } else {
        sent = event_write(event, size, NULL, 0);
    }
    if (!sent)
        event_count_lost();
    return sent;
}

#endif
