#include "record/linux/sources/stack_cache.h"

#include "unwind/walk.h"

static struct map *stacks_for(struct stack_cache *cache, const struct cached_event *event)
{
    uint64_t number = event->header.time >> STACK_EPOCH_SHIFT;
    struct stack_epoch *epoch = &cache->epochs[number % COUNT_OF(cache->epochs)];
    if (number > epoch->number) {
        epoch->number = number;
        map_clear(&epoch->stacks);
    }
    return &epoch->stacks;
}

stack_id stack_cache_put(struct stack_cache *cache, const struct cached_event *event, stack_id stack)
{
    if (event->stack_key != 0)
        map_put(stacks_for(cache, event), event->stack_key, stack);
    return stack;
}

stack_id stack_cache_resolve(struct stack_cache *cache, struct source *source,
                             const struct cached_event *event)
{
    if (cached_event_is_repeat(event)) {
        if (event->header.stack_end != UNWIND_WHOLE)
            trace_count_loss(source->trace, LOSS_STACKS, unwind_end_text(event->header.stack_end), 1);
        return (stack_id)map_get(stacks_for(cache, event), event->stack_key);
    }
    return stack_cache_put(cache, event, source_stack(source, &event->header));
}

void stack_cache_change_segment(struct stack_cache *cache, struct copier *copier)
{
    for (size_t i = 0; i < COUNT_OF(cache->epochs); i++) {
        struct map *stacks = &cache->epochs[i].stacks;
        struct map_entry entry;
        for (size_t at = 0; map_next(stacks, &at, &entry);)
            *map_find(stacks, entry.key) = copy_stack(copier, (stack_id)entry.value);
    }
}

void stack_cache_free(struct stack_cache *cache)
{
    for (size_t i = 0; i < COUNT_OF(cache->epochs); i++)
        map_free(&cache->epochs[i].stacks);
}
