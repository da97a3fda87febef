// SPDX-License-Identifier: MIT OR GPL-2.0-only
// event_send for events that come in storms. The user stack is checked every time, but one that has just
// been sent goes as a key, which is small in the ring and quick to read: see sources/stack_cache.h.
#ifndef CULPRIT_RECORD_LINUX_BPF_STACK_CACHE_H
#define CULPRIT_RECORD_LINUX_BPF_STACK_CACHE_H

#include "record/linux/bpf/cached_event.h"
#include "record/linux/bpf/source.h"
#include "record/linux/bpf/stack_recall.h"

enum {
    SENT_STACKS = 4096,
    // Joins EVENT_KERNEL_STACK. The kernel's frames, which cost the most, are not taken if an event with the
    // same user stack and `likeness` has been sent.
    EVENT_THIN_KERNEL_STACK = 0x100,
};

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, SENT_STACKS);
    __type(key, uint32_t);
    __type(value, uint64_t);
} sent_stacks SEC(".maps");

struct stack_hash {
    const struct capture *capture;
    uint64_t value;
};

static long hash_user_frame(uint32_t index, struct stack_hash *hash)
{
    hash->value = hash_mix(hash->value, hash->capture->user[index % USER_FRAMES_MAX]);
    return 0;
}

static long hash_interpreter_word(uint32_t index, struct stack_hash *hash)
{
    hash->value = hash_mix(hash->value, hash->capture->interpreter[index % INTERPRETER_WORDS_MAX]);
    return 0;
}

__noinline int frames_hash_find(struct capture *capture)
{
    if (!capture)
        return 0;
    struct stack_hash hash = {capture, hash_mix(0, capture->end)};
    bpf_loop(capture->user_frames, hash_user_frame, &hash, 0);
    bpf_loop(capture->interpreter_words, hash_interpreter_word, &hash, 0);
    capture->frames_hash = hash.value;
    return 0;
}

static __always_inline uint64_t *sent_stack_for(const struct cached_event *event)
{
    uint32_t index = event->stack_key % SENT_STACKS;
    return bpf_map_lookup_elem(&sent_stacks, &index);
}

// Sets the event's key, and returns whether the recorder knows it. A stack that it must finish has no key.
__noinline int stack_key_find(const struct capture *capture, struct cached_event *event, uint64_t likeness)
{
    if (!capture || !event)
        return false;
    uint64_t owner = hash_mix(event->header.time >> STACK_EPOCH_SHIFT << 32, event->header.pid);
    event->stack_key =
        capture->end == UNWIND_CONTINUE ? 0 : hash_mix(hash_mix(owner, likeness), capture->frames_hash);
    const uint64_t *sent = sent_stack_for(event);
    return event->stack_key != 0 && sent && *sent == event->stack_key;
}

static __always_inline void capture_drop(struct event_header *event)
{
    event->flags &= ~(EVENT_USER_STACK | EVENT_KERNEL_STACK);
    event->user_frames = event->interpreter_words = 0;
}

// Returns the room that the frames need.
static __always_inline uint64_t capture_add_kernel(void *ctx, struct capture *capture,
                                                   struct event_header *event)
{
    long size = bpf_get_stack(ctx, capture->kernel, sizeof capture->kernel, 0);
    event->kernel_frames = capture->kernel_frames = size > 0 ? (uint64_t)size / sizeof(uint64_t) : 0;
    event->flags |= EVENT_KERNEL_STACK;
    return capture->kernel_frames * sizeof(uint64_t);
}

static __always_inline bool cached_event_write(void *ctx, struct capture *capture, struct cached_event *event,
                                               uint64_t size, uint32_t flags, uint64_t likeness)
{
    struct event_header *header = &event->header;
    bool may_repeat = !(flags & EVENT_KERNEL_STACK) || (flags & EVENT_THIN_KERNEL_STACK);
    bool is_repeat = may_repeat && (flags & EVENT_USER_STACK) && stack_recall(capture) &&
                     stack_key_find(capture, event, likeness);
    uint64_t stack_size = 0;
    if (!is_repeat) {
        stack_size = capture_take(NULL, capture, header);
        frames_hash_find(capture);
        stack_remember(capture);
        is_repeat = stack_key_find(capture, event, likeness) && may_repeat;
    }
    if (is_repeat) {
        capture_drop(header);
        return event_write(header, size, NULL, 0);
    }
    if (flags & EVENT_KERNEL_STACK)
        stack_size += capture_add_kernel(ctx, capture, header);
    if (!event_write(header, size, capture, stack_size))
        return false;
    uint64_t *sent = sent_stack_for(event);
    if (sent)
        *sent = event->stack_key;
    return true;
}

// Fills what event_write needs, for a task that may not be the current one.
static __always_inline void event_begin(struct event_header *event, uint8_t kind, struct task_struct *task)
{
    *event = (struct event_header){
        .time = bpf_ktime_get_ns(),
        .pid = task_pid(task),
        .tid = task_tid(task),
        .source = source_number,
        .kind = kind,
        .cpu = bpf_get_smp_processor_id(),
        .stack_end = UNWIND_WHOLE,
    };
}

// Takes an event from event_begin. Afterwards its flags say which frames were sent.
static __always_inline bool cached_event_send(void *ctx, struct cached_event *event, uint64_t size,
                                              uint32_t flags, uint64_t likeness)
{
    event->header.size = size;
    event->header.flags = flags & EVENT_USER_STACK;
    event->stack_key = 0;
    struct capture *capture = capture_acquire();
    bool sent = capture && cached_event_write(ctx, capture, event, size, flags, likeness);
    if (capture)
        capture->busy = 0;
    if (!sent)
        event_count_lost();
    return sent;
}

#endif
