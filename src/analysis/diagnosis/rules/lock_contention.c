// A contended lock, and the function that holds it while others wait. A wait for work, such as on a condition
// variable or a queue, is no contention.
#include <math.h>

#include "analysis/diagnosis/verdict.h"

#define LEAST_WAIT_MS 100.0
#define LEAST_LIFE_SHARE 0.1
#define LONG_WAIT_MS 400.0 // one such wait is a stall, however long the trace

enum {
    LONGEST_CHAIN = 64
};

struct lock_wait {
    struct period blocked; // until it was woken
    uint32_t program;
    thread_id thread, waker;
    stack_id stack, waker_stack;
    const struct lock_wait *wakers_wait; // the waker's own last wait for a lock
};
typedef ARRAY(struct lock_wait) lock_waits;

// Where names do not tell, a lock is what one function both waits for and releases.
static bool is_for_lock(const struct code_roles *roles, const struct lock_wait *wait)
{
    struct stack_traits traits = roles->stacks[wait->stack];
    if (traits.concern == CONCERN_LOCK || traits.concern == CONCERN_MONITOR)
        return traits.nearest == CODE_OWN;
    frame_id waiting, waking;
    return traits.concern == CONCERN_NONE && wait->waker &&
           innermost_own_node(roles, wait->stack, &waiting) &&
           innermost_own_node(roles, wait->waker_stack, &waking) && waiting == waking;
}

static lock_waits read_lock_waits(const struct inquiry *inquiry, const struct table *table)
{
    lock_waits waits = {0};
    string_id lock = trace_find_text(inquiry->trace, "lock");
    struct event_rows rows = event_rows_begin(inquiry, lock ? table : NULL, inquiry->period);
    const int64_t *reasons = scan_named(&rows.scan, "reason"), *ready = scan_named(&rows.scan, "ready_ms");
    const int64_t *wakers = scan_column(&rows.scan, event_column(table, "waker_thread_key", COLUMN_THREAD));
    const int64_t *waker_stacks = scan_column(&rows.scan, event_column(table, "waker_stack", COLUMN_STACK));
    while (event_rows_next(&rows)) {
        size_t i = rows.index;
        int64_t length = ms_to_ns(rows.weight) - MAX(ready[i], 0);
        struct lock_wait wait = {
            {rows.time, rows.time + MIN(MAX(length, 0), inquiry->period.end - rows.time)},
            rows.program,
            rows.thread,
            (thread_id)wakers[i],
            rows.stack,
            (stack_id)waker_stacks[i]};
        if (reasons[i] == lock && is_for_lock(&inquiry->roles, &wait))
            array_push(&waits, wait);
    }
    return waits;
}

static int compare_wakings(const void *left, const void *right)
{
    const struct lock_wait *a = left, *b = right;
    return COMPARE(a->blocked.end, b->blocked.end);
}

static void link_wakers(lock_waits *waits)
{
    struct map latest = {0}; // by thread
    array_sort(waits, compare_wakings);
    ARRAY_EACH (wait, waits) {
        wait->wakers_wait =
            wait->waker ? (const struct lock_wait *)(uintptr_t)map_get(&latest, wait->waker) : NULL;
        map_put(&latest, wait->thread, (uintptr_t)wait);
    }
    map_free(&latest);
}

// A waker that was itself queued for the lock only passed it on: the time before it got it is its own
// waker's.
static void charge_holders(const struct lock_wait *wait, struct costs *holders)
{
    struct period left = wait->blocked;
    const struct lock_wait *link = wait;
    for (size_t length = 1; left.end > left.start; length++, link = link->wakers_wait) {
        const struct lock_wait *earlier = length < LONGEST_CHAIN ? link->wakers_wait : NULL;
        struct period held = {earlier ? MAX(earlier->blocked.end, left.start) : left.start, left.end};
        if (link->waker_stack)
            costs_add(holders, link->waker, link->waker_stack, usage_of_row(held.start, period_ms(held)));
        left.end = held.start;
    }
}

// A function that ends by unlocking may jump there, and so be missing from the waker's stack. Other stacks
// show what is called from that very place. Maps each such place to a node of that function, or to itself.
static void find_tail_calls(const struct code_roles *roles, struct map *places)
{
    const struct trace *trace = roles->trace;
    for (stack_id id = 1; id < trace->stacks.nodes.count; id++) {
        const struct stack_node *node = trace_node(trace, id);
        uint64_t *callee = map_find(places, node->parent);
        if (!callee || roles->frames[trace_leaf_line(trace, id)->frame].role != CODE_OWN)
            continue;
        size_t depth = trace_location(trace, node->location)->line_count;
        if (*callee == node->parent ||
            depth < trace_location(trace, trace_node(trace, (stack_id)*callee)->location)->line_count)
            *callee = id;
    }
}

// The function that was called at a node, rather than one that is inlined in it.
static frame_id outermost_frame(const struct trace *trace, stack_id node)
{
    location_id location = trace_node(trace, node)->location;
    return trace_location_lines(trace, location)[trace_location(trace, location)->line_count - 1].frame;
}

// The holders' stacks, with any function that left by a tail call put back. Those functions get votes.
static struct costs restore_tail_calls(const struct code_roles *roles, const struct costs *holders,
                                       struct ballot *hidden)
{
    struct map places = {0};
    struct costs restored = {0};
    frame_id frame;
    ARRAY_EACH (cost, &holders->stacks) {
        stack_id place = innermost_own_node(roles, cost->stack, &frame);
        if (place && !trace_location(roles->trace, trace_node(roles->trace, place)->location)->is_text)
            map_put(&places, place, place);
    }
    find_tail_calls(roles, &places);
    ARRAY_EACH (cost, &holders->stacks) {
        stack_id place = innermost_own_node(roles, cost->stack, &frame);
        stack_id callee = (stack_id)map_get(&places, place);
        bool is_tail_call = callee && callee != place;
        if (is_tail_call)
            ballot_add(hidden, outermost_frame(roles->trace, callee), cost->usage.weight);
        costs_add(&restored, cost->thread, is_tail_call ? callee : cost->stack, cost->usage);
    }
    map_free(&places);
    return restored;
}

static struct blame blame_holder(const struct code_roles *roles, const struct costs *holders, bool *is_hidden)
{
    struct ballot hidden = {0};
    struct costs restored = restore_tail_calls(roles, holders, &hidden);
    struct call_paths paths = call_paths_create(roles, &restored);
    struct vote chief = ballot_close(&hidden);
    path_places places = {0};
    *is_hidden = chief.weight > restored.total.weight / 2;
    call_paths_through(&paths, (frame_id)chief.key, &places);
    struct blame blame =
        *is_hidden ? blame_describe(&paths, (frame_id)chief.key, &places) : blame_next(&paths);
    array_free(&places);
    call_paths_free(&paths);
    costs_free(&restored);
    return blame;
}

static size_t count_threads(const struct costs *costs)
{
    struct map threads = {0};
    ARRAY_EACH (cost, &costs->stacks)
        map_put(&threads, cost->thread, 1);
    size_t count = threads.count;
    map_free(&threads);
    return count;
}

static void report(struct inquiry *inquiry, const struct program *program, const struct costs *waiters,
                   const struct costs *holders, struct period period)
{
    bool is_hidden = false, is_released = holders->total.weight >= waiters->total.weight / 2;
    struct call_paths waiting = call_paths_create(&inquiry->roles, waiters);
    struct blame waiter = blame_next(&waiting), other = blame_next(&waiting);
    call_paths_free(&waiting);
    // Each side of a deadlock waits in a place of its own.
    bool has_two_sides =
        other.culprit && other.culprit != waiter.culprit && other.usage.weight >= waiter.usage.weight / 2;
    const char *places = short_name(inquiry, waiter.culprit);
    if (has_two_sides)
        places = arena_format(&inquiry->out->arena, "%s and %s", places, short_name(inquiry, other.culprit));
    struct blame holder =
        is_released ? blame_holder(&inquiry->roles, holders, &is_hidden) : (struct blame){0};
    struct verdict *verdict = verdict_add(inquiry, KIND_LOCK_CONTENTION, program,
                                          holder.culprit ? &holder : &waiter, period, waiters->total.weight);
    if (holder.culprit)
        verdict_summary(inquiry, verdict, "Threads of %s waited %s for a lock that %s holds.", verdict->who,
                        format_ms(waiters->total.weight).text, verdict->function);
    else
        verdict_summary(inquiry, verdict,
                        "Threads of %s waited %s in %s for a lock that no one was seen to release.",
                        verdict->who, format_ms(waiters->total.weight).text, places);
    size_t threads = count_threads(waiters);
    verdict_evidence(inquiry, verdict, "%zu thread%s blocked %s time%s, chiefly in %s.", threads,
                     threads == 1 ? "" : "s", format_count((int64_t)waiters->total.count).text,
                     waiters->total.count == 1 ? "" : "s", places);
    if (holder.culprit)
        verdict_evidence(inquiry, verdict, "%s had the lock for %.0f%% of their wait.", verdict->function,
                         percent_of(holder.usage.weight, holders->total.weight));
    if (is_hidden && holder.culprit)
        verdict_command(inquiry, verdict, "tree", "wall", "--preset", "no-threads", "--preset", "just-my-app",
                        NULL);
    else if (!holder.culprit && has_two_sides)
        verdict_command(inquiry, verdict, "table", "waits", "--where", "reason = lock", "--by", "stack",
                        NULL);
    else
        verdict_command(inquiry, verdict, "table", "waits", "--where", "reason = lock", "--where",
                        stack_filter(inquiry, holder.culprit ? "waker_stack" : "stack", verdict->culprit),
                        "--by", holder.culprit ? "waker_stack" : "stack", NULL);
}

static void find_contention(struct inquiry *inquiry)
{
    lock_waits waits = read_lock_waits(inquiry, inquiry_table(inquiry, "waits"));
    link_wakers(&waits);
    struct costs *waiters = inquiry_costs_create(inquiry), *holders = inquiry_costs_create(inquiry);
    struct period *longest = xcalloc(inquiry->programs.count, sizeof *longest);
    int64_t *ends = xcalloc(inquiry->programs.count, sizeof *ends);
    ARRAY_EACH (wait, &waits) {
        costs_add(&waiters[wait->program], wait->thread, wait->stack,
                  usage_of_row(wait->blocked.start, period_ms(wait->blocked)));
        charge_holders(wait, &holders[wait->program]);
        ends[wait->program] = wait->blocked.end;
        if (period_ms(wait->blocked) > period_ms(longest[wait->program]))
            longest[wait->program] = wait->blocked;
    }
    for (size_t i = 0; i < inquiry->programs.count; i++) {
        const struct program *program = &inquiry->programs.items[i];
        if (waiters[i].total.weight >= fmax(LEAST_WAIT_MS, LEAST_LIFE_SHARE * period_ms(program->life)) ||
            period_ms(longest[i]) >= LONG_WAIT_MS)
            report(inquiry, program, &waiters[i], &holders[i],
                   (struct period){waiters[i].total.first, ends[i]});
    }
    free(ends);
    free(longest);
    inquiry_costs_free(inquiry, waiters);
    inquiry_costs_free(inquiry, holders);
    array_free(&waits);
}

const struct diagnosis_rule lock_contention_rule = {find_contention};
