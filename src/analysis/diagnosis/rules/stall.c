// A stall: a thread that serves a stream of requests, and so waits briefly and often in one place, is blocked
// for a long time somewhere deeper, in the middle of one of them.
#include <inttypes.h>

#include "analysis/diagnosis/verdict.h"

#define LEAST_STALL_MS 250.0
#define TIMES_USUAL 10.0 // the thread's mean wait in its usual place

enum {
    LEAST_USUAL_WAITS = 20,
    MOST_REPORTED = 3
};

struct stall {
    thread_id thread;
    stack_id stack;
    string_id reason;
    struct period period;
    bool is_open;
};
typedef ARRAY(struct stall) stalls;

// Locks have a rule of their own.
static bool can_stall(const struct code_roles *roles, stack_id stack)
{
    struct stack_traits traits = roles->stacks[stack];
    return traits.nearest == CODE_OWN && traits.concern != CONCERN_START_UP &&
           traits.concern != CONCERN_LOCK && traits.concern != CONCERN_MONITOR;
}

// Adds up each place where a thread blocked, and lists the long waits.
static stalls read_waits(const struct inquiry *inquiry, const struct table *table, struct costs *places)
{
    stalls found = {0};
    string_id preempted = trace_find_text(inquiry->trace, "preempted");
    struct event_rows rows = event_rows_begin(inquiry, table, inquiry->period);
    const int64_t *reasons = scan_column(&rows.scan, event_column(table, "reason", COLUMN_STRING));
    const int64_t *ready = scan_named(&rows.scan, "ready_ms"), *open = scan_named(&rows.scan, "open");
    while (event_rows_next(&rows)) {
        double blocked = rows.weight - ns_to_ms(MAX(ready[rows.index], 0));
        if (blocked <= 0 || (preempted && reasons[rows.index] == preempted))
            continue;
        costs_add(places, rows.thread, rows.stack, usage_of_row(rows.time, blocked));
        int64_t end = rows.time + MIN(ms_to_ns(blocked), inquiry->period.end - rows.time);
        if (blocked >= LEAST_STALL_MS && can_stall(&inquiry->roles, rows.stack))
            array_push(&found, (struct stall){rows.thread,
                                              rows.stack,
                                              (string_id)reasons[rows.index],
                                              {rows.time, end},
                                              open[rows.index] == 1});
    }
    return found;
}

// By thread, the place in `places` where it blocked most often, plus 1.
static struct map find_usual_places(const struct costs *places)
{
    struct map usual = {0};
    for (size_t i = 0; i < places->stacks.count; i++) {
        uint64_t *best = map_slot(&usual, places->stacks.items[i].thread);
        if (!*best || places->stacks.items[i].usage.count > places->stacks.items[*best - 1].usage.count)
            *best = i + 1;
    }
    return usual;
}

static size_t own_depth(const struct code_roles *roles, stack_id stack, frame_id *innermost)
{
    size_t depth = 0;
    frame_id frame;
    for (stack = innermost_own_node(roles, stack, innermost); stack; depth++)
        stack = innermost_own_node(roles, trace_node(roles->trace, stack)->parent, &frame);
    return depth;
}

// The function at which the stalled stack leaves the usual one; 0 if it does not.
static frame_id find_handler(const struct trace *trace, stack_id stalled, stack_id usual)
{
    u32_array frames = {0}, usual_frames = {0};
    trace_stack_frames(trace, stalled, &frames);
    trace_stack_frames(trace, usual, &usual_frames);
    size_t depth = 0;
    while (depth < MIN(frames.count, usual_frames.count) && frames.items[depth] == usual_frames.items[depth])
        depth++;
    frame_id handler = depth < frames.count ? frames.items[depth] : 0;
    array_free(&frames);
    array_free(&usual_frames);
    return handler;
}

// Whether the thread was seen in `function` between its first usual wait and its last.
static bool ran_in_service(const struct trace *trace, const struct costs *seen, frame_id function,
                           const struct stack_cost *usual)
{
    u32_array frames = {0};
    bool has_run = false;
    ARRAY_EACH (cost, &seen->stacks) {
        if (has_run || cost->thread != usual->thread || cost->usage.first >= usual->usage.last ||
            cost->usage.last <= usual->usage.first)
            continue;
        frames.count = 0;
        trace_stack_frames(trace, cost->stack, &frames);
        ARRAY_EACH (frame, &frames)
            has_run |= *frame == function;
    }
    array_free(&frames);
    return has_run;
}

// After its last usual wait a thread is either winding up, or in the code that served the earlier requests.
static bool is_in_last_request(const struct inquiry *inquiry, const struct costs *places,
                               const struct stall *stall, const struct stack_cost *usual)
{
    const struct trace *trace = inquiry->trace;
    const struct program *program = inquiry_program_of(inquiry, stall->thread);
    frame_id handler = find_handler(trace, stall->stack, usual->stack);
    return ran_in_service(trace, places, handler, usual) ||
           (program && ran_in_service(trace, &program->cpu, handler, usual));
}

// A rest between batches is taken further out than the batch's own waits.
static bool interrupts_service(const struct inquiry *inquiry, const struct costs *places,
                               const struct stall *stall, const struct stack_cost *usual)
{
    const struct code_roles *roles = &inquiry->roles;
    frame_id stalled_in, waits_in;
    bool is_deeper = own_depth(roles, stall->stack, &stalled_in) > own_depth(roles, usual->stack, &waits_in);
    return is_deeper && stalled_in != waits_in && !roles->frames[stalled_in].is_entry &&
           usual->usage.count >= LEAST_USUAL_WAITS && usual->usage.first < stall->period.start &&
           period_ms(stall->period) >= TIMES_USUAL * usual->usage.weight / usual->usage.count &&
           (stall->is_open || usual->usage.last > stall->period.start ||
            is_in_last_request(inquiry, places, stall, usual));
}

static void report(struct inquiry *inquiry, const struct stall *stall, const struct stack_cost *usual)
{
    struct costs costs = {0};
    double length = period_ms(stall->period);
    costs_add(&costs, stall->thread, stall->stack, usage_of_row(stall->period.start, length));
    struct blame blame = blame_costs(&inquiry->roles, &costs);
    costs_free(&costs);
    struct verdict *verdict = verdict_add(inquiry, KIND_STALL, inquiry_program_of(inquiry, stall->thread),
                                          &blame, stall->period, length);
    frame_id library = (frame_id)blame.parts[0].key;
    verdict_summary(inquiry, verdict, "Thread %" PRId64 " of %s stalled for %s at %s, in %s%s%s%s.",
                    trace_thread(inquiry->trace, stall->thread)->tid, verdict->who, format_ms(length).text,
                    format_duration(stall->period.start).text, verdict->function,
                    caller_text(inquiry, &blame), library ? ", blocked in " : "",
                    library ? short_name(inquiry, library) : "");
    verdict_evidence(
        inquiry, verdict,
        "The reason was \"%s\"%s. At other times it waited in one other place, %s times, for %s on average.",
        trace_text(inquiry->trace, stall->reason), stall->is_open ? ", and it had not ended" : "",
        format_count((int64_t)usual->usage.count).text,
        format_ms(usual->usage.weight / usual->usage.count).text);
    verdict_command(inquiry, verdict, "callers", "waits", "--focus", focus_name(inquiry, &blame), NULL);
}

static int compare_lengths(const void *left, const void *right)
{
    const struct stall *a = left, *b = right;
    return COMPARE(period_ms(b->period), period_ms(a->period));
}

static void find_stalls(struct inquiry *inquiry)
{
    struct costs places = {0};
    stalls found = read_waits(inquiry, inquiry_table(inquiry, "waits"), &places);
    struct map usual_places = find_usual_places(&places);
    array_sort(&found, compare_lengths);
    size_t reported = 0;
    ARRAY_EACH (stall, &found) {
        const struct stack_cost *usual = &places.stacks.items[map_get(&usual_places, stall->thread) - 1];
        if (reported < MOST_REPORTED && interrupts_service(inquiry, &places, stall, usual)) {
            report(inquiry, stall, usual);
            reported++;
        }
    }
    map_free(&usual_places);
    costs_free(&places);
    array_free(&found);
}

const struct diagnosis_rule stall_rule = {find_stalls};
