#include "record/linux/probing/open_calls.h"

enum {
    TAIL_CALLS_MAX = 1 << 16 // in one chain; a state machine made of them never returns
};

typedef ARRAY(struct call) call_stack;

static call_stack *stack_in(uint64_t map_value)
{
    return (call_stack *)(uintptr_t)map_value;
}

static struct call *innermost(const call_stack *stack)
{
    return stack->count ? array_last(stack) : NULL;
}

// Valid until the next push.
static struct call *pop(call_stack *stack)
{
    struct call *call = &stack->items[--stack->count], *caller = innermost(stack);
    if (caller) {
        caller->in_callees += call->end - call->start;
        caller->end = MAX(caller->end, call->end);
    }
    return call;
}

// A coroutine may resume on another thread, but each goroutine counts positions from its own stack.
static uint64_t parking_key(const struct hit *hit, uint64_t position)
{
    return hit->is_goroutine ? hash_combine(hit->strand, position) : position;
}

static struct call *find_parked(const struct open_calls *calls, uint64_t key)
{
    return (struct call *)(uintptr_t)map_get(&calls->parked, key);
}

static bool returns_by(const struct call *call, uint64_t position, uint64_t return_address)
{
    return call && call->position == position && call->return_address == return_address;
}

static void end_chain(struct open_calls *calls, struct call *call)
{
    for (struct call *earlier; call; call = earlier) {
        earlier = call->earlier;
        calls->ended(calls->context, call);
        free(call);
    }
}

static void end_parked(struct open_calls *calls, uint64_t key)
{
    end_chain(calls, find_parked(calls, key));
    map_remove(&calls->parked, key);
}

static void park_innermost(struct open_calls *calls, call_stack *stack, const struct hit *hit)
{
    struct call *call = xmalloc(sizeof *call);
    *call = *pop(stack);
    call->caller_position = stack->count ? array_last(stack)->position : 0;
    if (call->ending == CALL_RUNNING)
        call->ending = CALL_UNWOUND;
    call->spans_loss = call->losses != hit->losses;
    uint64_t key = parking_key(hit, call->position);
    struct call *latest = find_parked(calls, key);
    if (!returns_by(latest, call->position, call->return_address) || latest->chain_length == TAIL_CALLS_MAX) {
        end_parked(calls, key);
        latest = NULL;
    }
    if (latest && latest->start >= call->start) {
        call->earlier = latest->earlier;
        latest->earlier = call;
        latest->chain_length++;
    } else {
        call->earlier = latest;
        call->chain_length = latest ? latest->chain_length + 1 : 1;
        map_put(&calls->parked, key, (uintptr_t)call);
    }
}

static void park_below(struct open_calls *calls, call_stack *stack, const struct hit *hit, uint64_t position)
{
    while (stack->count && array_last(stack)->position < position)
        park_innermost(calls, stack, hit);
}

static void mark_returned(struct call *call, const struct hit *hit)
{
    call->ending = CALL_RETURNED;
    call->end = hit->time;
    call->spans_loss = call->losses != hit->losses;
}

// Several end at once if they were tail calls of one another.
static void return_from(struct open_calls *calls, call_stack *stack, const struct hit *hit)
{
    park_below(calls, stack, hit, hit->position);
    struct call *parked = find_parked(calls, parking_key(hit, hit->position));
    if (returns_by(parked, hit->position, hit->top_word)) {
        struct call *caller = find_parked(calls, parking_key(hit, parked->caller_position));
        if (caller && caller != parked)
            caller->in_callees += hit->time - parked->end;
        for (struct call *call = parked; call; call = call->earlier) {
            if (call != parked)
                call->in_callees += hit->time - call->end;
            mark_returned(call, hit);
        }
        parked->cost += hit->cost;
        end_parked(calls, parking_key(hit, hit->position));
    }
    for (int64_t cost = hit->cost; returns_by(innermost(stack), hit->position, hit->top_word); cost = 0) {
        mark_returned(array_last(stack), hit);
        array_last(stack)->cost += cost;
        calls->ended(calls->context, pop(stack));
    }
}

// The latest call that began at the hit's position. It is parked if its thread has been on another stack.
static struct call *call_at(const struct open_calls *calls, const call_stack *stack, const struct hit *hit)
{
    struct call *call = innermost(stack);
    if (!returns_by(call, hit->position, hit->top_word))
        call = find_parked(calls, parking_key(hit, hit->position));
    return returns_by(call, hit->position, hit->top_word) ? call : NULL;
}

// The instruction after a call can be reached in other ways, so only a call that has left ends there.
static void come_back(struct open_calls *calls, call_stack *stack, const struct hit *hit)
{
    struct hit exit = *hit;
    exit.position -= sizeof(uint64_t);
    exit.top_word = hit->address;
    park_below(calls, stack, hit, exit.position);
    const struct call *call = call_at(calls, stack, &exit);
    if (call && call->ending == CALL_LEFT)
        return_from(calls, stack, &exit);
}

// The stack pointer alone cannot tell: after an exception, other calls may have gone deeper again.
static bool is_outside(const struct call *call, const struct hit *entry)
{
    if (!call->caller || !entry->stack_is_whole)
        return false;
    for (stack_id node = entry->stack; node; node = trace_node(entry->trace, node)->parent)
        if (node == call->caller)
            return false;
    return true;
}

static bool is_tail_call(const struct call *call, const struct hit *entry)
{
    return call->last_action == SITE_HANDS_OVER ||
           (call->last_action == SITE_LEAVES && call->function != entry->site->function);
}

static void make_room(struct open_calls *calls, call_stack *stack, struct call *call, const struct hit *entry)
{
    if (call && is_tail_call(call, entry)) {
        if (stack->count > TAIL_CALLS_MAX && call == innermost(stack) &&
            call[-TAIL_CALLS_MAX].position == call->position) {
            calls->ended(calls->context, pop(stack));
            return;
        }
        call->last_action = SITE_PASSES;
        return;
    }
    park_below(calls, stack, entry, entry->position + 1);
    while (stack->count && is_outside(array_last(stack), entry))
        park_innermost(calls, stack, entry);
    end_parked(calls, parking_key(entry, entry->position));
}

static void enter(struct open_calls *calls, call_stack *stack, const struct hit *hit)
{
    park_below(calls, stack, hit, hit->position);
    struct call *call = call_at(calls, stack, hit);
    if (call && call->last_action == SITE_LOOPS) {
        call->last_action = SITE_PASSES;
        call->cost += hit->cost;
        return;
    }
    make_room(calls, stack, call, hit);
    array_push(stack, (struct call){
                          .position = hit->position,
                          .return_address = hit->top_word,
                          .start = hit->time,
                          .end = hit->time,
                          .cost = hit->cost,
                          .thread = hit->thread,
                          .stack = hit->stack,
                          .caller = hit->stack_is_whole ? trace_node(hit->trace, hit->stack)->parent : 0,
                          .losses = hit->losses,
                          .function = hit->site->function,
                      });
}

// A jump with more on the stack than the return address stays within its function.
static void note_action(struct open_calls *calls, call_stack *stack, const struct hit *hit)
{
    park_below(calls, stack, hit, hit->position);
    enum site_action action = hit->site->action;
    struct call *own = call_at(calls, stack, hit), *call = own ? own : innermost(stack);
    if (!call)
        return;
    call->cost += hit->cost;
    if (action != SITE_THROWS && !own)
        return;
    call->end = hit->time;
    if (!hit->takes_action)
        return;
    call->last_action = action;
    if (action != SITE_LOOPS)
        call->ending = action == SITE_THROWS ? CALL_UNWOUND : CALL_LEFT;
}

void open_calls_hit(struct open_calls *calls, const struct hit *hit)
{
    uint64_t *slot = map_slot(&calls->strands, hit->strand);
    if (!*slot)
        *slot = (uintptr_t)xcalloc(1, sizeof(call_stack));
    call_stack *stack = stack_in(*slot);
    struct hit rest = *hit; // a site may have three parts, and is paid for once
    if (hit->site->is_after_call) {
        come_back(calls, stack, hit);
        rest.cost = 0;
    }
    if (hit->site->is_entry) {
        enter(calls, stack, hit);
        rest.cost = 0;
    }
    if (hit->site->action == SITE_RETURNS)
        return_from(calls, stack, &rest);
    else if (hit->site->action != SITE_PASSES)
        note_action(calls, stack, &rest);
}

// If the last thing seen was a throw, nothing shows that any of these calls outlived it.
static void end_stack(struct open_calls *calls, call_stack *stack, int64_t time, enum call_ending ending)
{
    bool has_thrown = stack->count && array_last(stack)->ending == CALL_UNWOUND;
    while (stack->count) {
        struct call *call = array_last(stack);
        if (call->ending == CALL_RUNNING && has_thrown) {
            call->ending = CALL_UNWOUND;
        } else if (call->ending == CALL_RUNNING) {
            call->ending = ending;
            call->end = MAX(call->end, time);
        }
        calls->ended(calls->context, pop(stack));
    }
    array_free(stack);
    free(stack);
}

void open_calls_end_strand(struct open_calls *calls, uint64_t strand, int64_t time)
{
    call_stack *stack = stack_in(map_get(&calls->strands, strand));
    map_remove(&calls->strands, strand);
    if (stack)
        end_stack(calls, stack, time, CALL_EXITED);
}

void open_calls_end(struct open_calls *calls, int64_t time, enum call_ending ending)
{
    struct map_entry entry;
    for (size_t at = 0; map_next(&calls->strands, &at, &entry);)
        end_stack(calls, stack_in(entry.value), time, ending);
    for (size_t at = 0; map_next(&calls->parked, &at, &entry);)
        end_chain(calls, find_parked(calls, entry.key));
    map_free(&calls->strands);
    map_free(&calls->parked);
}

void open_calls_each(struct open_calls *calls, call_visitor *visit, void *context)
{
    struct map_entry entry;
    for (size_t at = 0; map_next(&calls->strands, &at, &entry);)
        ARRAY_EACH (call, stack_in(entry.value))
            visit(context, call);
    for (size_t at = 0; map_next(&calls->parked, &at, &entry);)
        for (struct call *call = find_parked(calls, entry.key); call; call = call->earlier)
            visit(context, call);
}
