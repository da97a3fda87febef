// Reasons to distrust a diagnosis, and what to record where the trace cannot answer.
#include "analysis/code_kind.h"
#include "analysis/diagnosis/verdict.h"

#define UNNAMED_SHARE 0.1
#define UNOPTIMISED_SHARE 0.2

#define UNOPTIMISED_STATUS "unoptimised"

enum {
    ENOUGH_SAMPLES = 200
};

#define WARN(inquiry, ...)                                                                                   \
    array_push(&(inquiry)->out->warnings, arena_format(&(inquiry)->out->arena, __VA_ARGS__))
#define ADVISE(inquiry, ...)                                                                                 \
    array_push(&(inquiry)->out->advice, arena_format(&(inquiry)->out->arena, __VA_ARGS__))

// By the stack views' rule, so that they give the same figure for the program.
static double percent_unnamed(const struct inquiry *inquiry, const struct program *program, string_id name)
{
    const struct trace *trace = inquiry->trace;
    enum name_kind *kinds = code_kinds_of_modules(trace);
    u32_array frames = {0};
    double weight = 0;
    ARRAY_EACH (cost, &program->cpu.stacks) {
        frames.count = 0;
        trace_stack_frames(trace, cost->stack, &frames);
        bool counts = false;
        for (size_t i = 0; i < frames.count && !counts; i++) {
            module_id module = trace_frame(trace, frames.items[i])->module;
            counts = inquiry->roles.frames[frames.items[i]].is_unnamed &&
                     trace_module(trace, module)->name == name &&
                     code_needs_name(kinds[module], i + 1 == frames.count);
        }
        weight += counts ? cost->usage.weight : 0;
    }
    array_free(&frames);
    free(kinds);
    return percent_of(weight, program->cpu.total.weight);
}

// Missing names matter in the code that is blamed, rather than in what that calls.
static void warn_of_modules(struct inquiry *inquiry, const struct program *program)
{
    const struct trace *trace = inquiry->trace;
    const struct call_paths *paths = &program->cpu_paths;
    struct ballot all = {0}, unnamed = {0};
    ARRAY_EACH (path, &paths->paths) {
        frame_id frame = path_last_step(paths, path)->frame;
        ballot_add(&all, trace_frame(trace, frame)->module, path->usage.weight);
        if (inquiry->roles.frames[frame].is_unnamed)
            ballot_add(&unnamed, trace_frame(trace, frame)->module, path->usage.weight);
    }
    ARRAY_EACH (vote, &all.votes) {
        const struct module *module = trace_module(trace, (module_id)vote->key);
        const char *name = trace_text(trace, module->name),
                   *status = trace_text(trace, module->symbol_status);
        bool hides_blame = ballot_weight(&unnamed, vote->key) >= UNNAMED_SHARE * paths->total;
        double nameless = hides_blame ? percent_unnamed(inquiry, program, module->name) : 0;
        if (nameless >= LEAST_UNNAMED_PERCENT)
            WARN(inquiry, "%s lacks symbols for %.0f%% of the %s of %s; `%s` says what is missing", name,
                 nameless, inquiry_cost_name(inquiry), program_text(inquiry, program),
                 inquiry_command(inquiry, "symbols status"));
        if (vote->weight >= UNOPTIMISED_SHARE * paths->total && strstr(status, UNOPTIMISED_STATUS))
            WARN(inquiry,
                 "%s is an unoptimised build, whose hot spots may not be a release's; build it with -O2 -g",
                 name);
    }
    ballot_free(&all);
    ballot_free(&unnamed);
}

static void warn_of_missing_stacks(struct inquiry *inquiry, const struct program *program)
{
    const double most_share = 0.3;
    double without = 0;
    ARRAY_EACH (cost, &program->cpu.stacks)
        without += inquiry->roles.stacks[cost->stack].nearest == CODE_NONE ? cost->usage.weight : 0;
    if (without >= most_share * program->cpu.total.weight)
        WARN(inquiry, "%.0f%% of the %s of %s has no stack to blame; record it as root",
             percent_of(without, program->cpu.total.weight), inquiry_cost_name(inquiry),
             program_text(inquiry, program));
}

static bool was_recorded(const struct inquiry *inquiry, const char *table)
{
    return trace_find_table(inquiry->trace, table) ||
           strstr(trace_fact(inquiry->trace, FACT_PROFILES), table);
}

static void describe_quiet(struct inquiry *inquiry, struct program *program)
{
    struct blame blame = blame_next(&program->cpu_paths);
    const char *who = program_text(inquiry, program);
    double used = program->cpu.total.weight;
    if (program_is_busy(inquiry, program))
        ADVISE(inquiry, "%s is busy, but its time is spread evenly: `%s` shows how.", who,
               inquiry_command(inquiry, "tree"));
    else if (blame.culprit && !blame.fans_out && blame.usage.count >= ENOUGH_SAMPLES / 2.0)
        ADVISE(inquiry, "The busiest program, %s, used %.0f%% of a CPU; %.0f%% of that was in %s.", who,
               percent_of(used, period_ms(program->life)), percent_of(blame.usage.weight, used),
               trace_frame_name(inquiry->trace, blame.culprit));
    else
        ADVISE(inquiry, "The busiest program, %s, used %s of CPU time in %s.", who, format_ms(used).text,
               format_ms(period_ms(program->life)).text);
}

static void advise_on_waits(struct inquiry *inquiry, const struct program *program)
{
    if (inquiry->out->findings.count || (program && program_is_busy(inquiry, program)))
        return;
    if (!was_recorded(inquiry, "waits"))
        ADVISE(
            inquiry,
            "If it is slow, it is waiting, which this trace does not show: record with --profile cpu,waits.");
    else if (inquiry_table(inquiry, "waits"))
        ADVISE(inquiry, "If it is slow, `%s --of waits` shows what it waits for.",
               inquiry_command(inquiry, "tree"));
}

static double share_in(const struct inquiry *inquiry, const struct program *program, enum concern concern)
{
    struct costs costs = program_cpu_in(inquiry, program, concern);
    double share = share_of(costs.total.weight, program->cpu.total.weight);
    costs_free(&costs);
    return share;
}

static void advise_on_concerns(struct inquiry *inquiry, const struct program *program)
{
    static const struct {
        enum concern concern;
        const char *table, *question;
    } leads[] = {
        {CONCERN_IO, "files", "which files, and in what sizes"},
        {CONCERN_ALLOCATE, "heap", "what is allocated, and what is kept"},
        {CONCERN_PAGE_FAULT, "memory", "whether its memory grows"},
        {CONCERN_LOCK, "waits", "who holds them"},
    };
    const double notable_share = 0.25;
    for (size_t i = 0; i < COUNT_OF(leads); i++)
        if (!was_recorded(inquiry, leads[i].table) &&
            share_in(inquiry, program, leads[i].concern) >= notable_share)
            ADVISE(inquiry, "%s spends much of its time %s. To see %s, record with --profile cpu,%s.",
                   program_text(inquiry, program), concern_rules[leads[i].concern].activity,
                   leads[i].question, leads[i].table);
}

// A stall, a lock or a run of syncs is no less sure for there being few CPU samples beside it.
static bool rests_on_samples(const struct diagnosis *diagnosis)
{
    ARRAY_EACH (finding, &diagnosis->findings)
        if (strcmp(finding->table, "cpu") == 0)
            return true;
    return diagnosis->findings.count == 0;
}

void inquiry_add_caveats(struct inquiry *inquiry)
{
    struct program *busiest = inquiry_busiest_program(inquiry);
    bool samples_matter = rests_on_samples(inquiry->out);
    ARRAY_EACH (program, &inquiry->programs)
        if ((program == busiest && samples_matter) || program_is_busy(inquiry, program))
            warn_of_modules(inquiry, program);
    if (!was_recorded(inquiry, "cpu"))
        ADVISE(inquiry, "This trace has no CPU samples: to see what is hot, record with --profile cpu.");
    else if (inquiry->cpu_is_time || !busiest)
        advise_on_waits(inquiry, busiest);
    if (!busiest && samples_matter && was_recorded(inquiry, "cpu"))
        WARN(inquiry,
             "there are no CPU samples to judge by: the program was idle, or the wrong one was recorded");
    if (!busiest)
        return;
    if (samples_matter && (inquiry->cpu_is_time || busiest->cpu.total.last > 0) &&
        busiest->cpu.total.count < ENOUGH_SAMPLES)
        WARN(inquiry,
             "too few CPU samples to be sure of any share: %s has %.0f; record for longer, or under load",
             program_text(inquiry, busiest), busiest->cpu.total.count);
    warn_of_missing_stacks(inquiry, busiest);
    if (!inquiry->out->findings.count && (inquiry->cpu_is_time || program_is_busy(inquiry, busiest)))
        describe_quiet(inquiry, busiest);
    if (program_is_busy(inquiry, busiest))
        advise_on_concerns(inquiry, busiest);
}
