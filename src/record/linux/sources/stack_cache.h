// The recorder's half of bpf/stack_cache.h: the stacks that recent events' keys stand for. Each source that
// sends cached events has one. A zeroed struct is empty.
#ifndef CULPRIT_RECORD_LINUX_SOURCES_STACK_CACHE_H
#define CULPRIT_RECORD_LINUX_SOURCES_STACK_CACHE_H

#include "record/linux/bpf/cached_event.h"
#include "record/linux/source.h"

struct stack_cache {
    struct stack_epoch {
        uint64_t number;
        struct map stacks; // by key
    } epochs[2];           // events of two CPUs may cross at the turn of one
};

static inline bool cached_event_is_repeat(const struct cached_event *event)
{
    return event->stack_key != 0 && !(event->header.flags & (EVENT_USER_STACK | EVENT_KERNEL_STACK));
}

// In place of source_stack. Call it for every event, since later ones may refer to this one.
stack_id stack_cache_resolve(struct stack_cache *cache, struct source *source,
                             const struct cached_event *event);
// In place of that, for an event that is no repeat and whose stack the caller has chosen. Returns `stack`.
stack_id stack_cache_put(struct stack_cache *cache, const struct cached_event *event, stack_id stack);
void stack_cache_change_segment(struct stack_cache *cache, struct copier *copier);
void stack_cache_free(struct stack_cache *cache);

#endif
