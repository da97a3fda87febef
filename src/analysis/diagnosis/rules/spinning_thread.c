// A spinning thread: one that stays on a CPU and only waits there.
#include <inttypes.h>

#include "analysis/diagnosis/verdict.h"

#define LEAST_THREAD_SHARE 0.6 // of its CPU time in the one function
#define WAITING_SHARE 0.5      // of that in yields, clocks and polls
#define BARE_LOOP_SHARE 0.95
#define LEAST_CPUS 0.5
#define PURE_WASTE 1.5 // it gains nothing, and takes a CPU from work that would

enum {
    MOST_THREADS = 16,
    BARE_LOOP_BYTES = 10, // room for a load, a test and a branch, and for no work
    SMALL_LOOP_BYTES = 24
};

// A small loop may as well be arithmetic, whose samples bunch on its slowest instructions. So its name must
// say that it waits, or the thread must do next to nothing else.
static const char *sign_of_spinning(const struct inquiry *inquiry, const struct blame *blame, double used)
{
    if (blame->waiting_share >= WAITING_SHARE)
        return "Most of that is in calls that only wait: yields, polls, tries of a lock, or readings of the "
               "clock.";
    if (inquiry->roles.frames[blame->culprit].is_waiting
            ? blame->loop_size <= SMALL_LOOP_BYTES
            : blame->loop_size <= BARE_LOOP_BYTES && blame->usage.weight >= BARE_LOOP_SHARE * used)
        return "Nearly all of that is in a loop of a few instructions.";
    return NULL;
}

static struct blame blame_thread(const struct inquiry *inquiry, const struct program *program,
                                 thread_id thread)
{
    struct costs costs = {0};
    ARRAY_EACH (cost, &program->cpu.stacks)
        if (cost->thread == thread)
            costs_add(&costs, thread, cost->stack, cost->usage);
    struct blame blame = blame_costs(&inquiry->roles, &costs);
    costs_free(&costs);
    return blame;
}

static void examine(struct inquiry *inquiry, const struct program *program, thread_id id, double used)
{
    struct blame blame = blame_thread(inquiry, program, id);
    const char *sign = sign_of_spinning(inquiry, &blame, used);
    struct period period = period_of_usage(&blame.usage);
    double demand = thread_demand(inquiry, id, blame.usage.weight, period);
    if (!sign || blame.usage.weight < LEAST_THREAD_SHARE * used || demand < LEAST_CPUS)
        return;
    const struct thread *thread = trace_thread(inquiry->trace, id);
    struct verdict *verdict =
        verdict_add(inquiry, KIND_SPINNING_THREAD, program, &blame, period, blame.usage.weight);
    // By what it would take: on a crowded machine it may have been given less than the thread that it waits
    // for.
    verdict->finding.rank *= PURE_WASTE * MAX(MIN(demand, 1) * period_ms(period) / blame.usage.weight, 1);
    verdict_summary(inquiry, verdict, "Thread %" PRId64 "%s%s of %s spins in %s%s%s.", thread->tid,
                    thread->name ? " " : "", trace_text(inquiry->trace, thread->name), verdict->who,
                    verdict->function, caller_text(inquiry, &blame), activity_text(inquiry, &blame));
    verdict_evidence(inquiry, verdict, "It used %s of CPU time there in %s. %s",
                     format_ms(blame.usage.weight).text, format_ms(period_ms(period)).text, sign);
    verdict_cpu_command(inquiry, verdict, &blame);
}

static void find_spinning_threads(struct inquiry *inquiry)
{
    struct ballot threads = {0};
    ARRAY_EACH (program, &inquiry->programs)
        if (inquiry->cpu_is_time && program_is_busy(inquiry, program))
            ARRAY_EACH (cost, &program->cpu.stacks)
                ballot_add(&threads, cost->thread, cost->usage.weight);
    for (size_t place = 0; place < MOST_THREADS; place++) {
        struct vote vote = ballot_place(&threads, place);
        if (vote.key && vote.weight >= LEAST_CPU_MS)
            examine(inquiry, inquiry_program_of(inquiry, (thread_id)vote.key), (thread_id)vote.key,
                    vote.weight);
    }
    ballot_free(&threads);
}

const struct diagnosis_rule spinning_thread_rule = {find_spinning_threads};
