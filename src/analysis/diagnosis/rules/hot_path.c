// Steady high CPU: the functions that it goes to, or the module or concern where no function stands out.
#include "analysis/diagnosis/verdict.h"
#include "base/text.h"

#define FIRST_SHARE 0.15 // of a program's CPU time, for its hottest function to be a finding
#define LATER_SHARE 0.2  // the same for the others
#define CLEAR_SHARE 0.3  // for a function to say more than its module or concern does
#define TRUNK_SHARE 0.85 // with this much a function that fans out is only the program's main loop
#define GROUP_SHARE 0.35 // for a module or concern to be a finding
#define BRIEF_SHARE 0.34 // of the trace: a busy program with a shorter life is a spike
#define AVOIDABLE_WEIGHT 2
#define FIRST_MOMENTS (250 * NS_PER_MS)

enum {
    MOST_HOT_PATHS = 3
};

enum group_kind {
    GROUP_NONE,
    GROUP_CONCERN,
    GROUP_MODULE,
    GROUP_FILE
};

static bool is_brief(const struct inquiry *inquiry, const struct program *program)
{
    return inquiry->cpu_is_time && period_ms(program->life) < BRIEF_SHARE * period_ms(inquiry->period);
}

// What a launcher runs first is part of starting up.
static bool is_part_of_start_up(const struct inquiry *inquiry, const struct program *program)
{
    return is_brief(inquiry, program) && program->starts_in_trace &&
           program->life.start - inquiry->period.start < FIRST_MOMENTS &&
           program->cpu.total.weight < LONGEST_START_UP_MS;
}

static void add_load(struct inquiry *inquiry, struct verdict *verdict, const struct usage *usage)
{
    const struct program *program = verdict->program;
    if (!inquiry->cpu_is_time) {
        verdict->finding.unit = inquiry_table(inquiry, "cpu")->weight ? "" : "samples";
        return;
    }
    if (!trace_knows_duration(inquiry->trace) || !trace_measures_cpu(inquiry->trace)) {
        verdict_evidence(inquiry, verdict, "It took %s of the program's %s.", format_ms(usage->weight).text,
                         format_ms(program->cpu.total.weight).text);
        return;
    }
    verdict_evidence(inquiry, verdict,
                     "It took %s (%s samples) of the %s that the program used in %s, %.0f%% of a CPU.",
                     format_ms(usage->weight).text, format_count((int64_t)usage->count).text,
                     format_ms(program->cpu.total.weight).text, format_ms(period_ms(program->life)).text,
                     percent_of(program->cpu.total.weight, period_ms(program->life)));
}

static void report_function(struct inquiry *inquiry, const struct program *program, const struct blame *blame)
{
    bool is_spike = is_brief(inquiry, program);
    struct verdict *verdict =
        verdict_add(inquiry, is_spike ? KIND_CPU_SPIKE : KIND_HOT_PATH, program, blame,
                    is_spike ? program->life : period_of_usage(&blame->usage), blame->usage.weight);
    bool is_serialised_for_log = blame->is_logging && blame->concern;
    if (!is_spike && (concern_rules[blame->concern].is_avoidable || is_serialised_for_log))
        verdict->finding.rank *= AVOIDABLE_WEIGHT;
    verdict_summary(inquiry, verdict, "%s %s %.0f%% of its %s in %s%s%s.", verdict->who,
                    is_spike ? "ran briefly and hard, with" : "spends",
                    percent_of(blame->usage.weight, program->cpu.total.weight), inquiry_cost_name(inquiry),
                    verdict->function, caller_text(inquiry, blame), activity_text(inquiry, blame));
    add_load(inquiry, verdict, &blame->usage);
    verdict_evidence_of_parts(inquiry, verdict, blame);
    verdict_cpu_command(inquiry, verdict, blame);
}

// The module or file that a stack begins in is the program itself, and so no group.
static uint64_t group_of(const struct call_paths *paths, const struct call_path *path)
{
    const struct trace *trace = paths->roles->trace;
    struct stack_traits traits = paths->roles->stacks[path->stack];
    const struct call_step *first = path_steps(paths, path), *last = path_last_step(paths, path);
    module_id module = trace_frame(trace, path->library ? path->library : last->frame)->module;
    string_id file = step_line(paths, last)->file;
    if (traits.is_logging || traits.concern)
        return map_pair(GROUP_CONCERN, traits.is_logging ? CONCERN_LOGGING : traits.concern);
    if (module != trace_frame(trace, first->frame)->module)
        return map_pair(GROUP_MODULE, module);
    return file && file != step_line(paths, first)->file ? map_pair(GROUP_FILE, file) : GROUP_NONE;
}

static struct vote heaviest_group(const struct call_paths *paths)
{
    struct ballot groups = {0};
    ARRAY_EACH (path, &paths->paths) {
        uint64_t group = group_of(paths, path);
        if (group)
            ballot_add(&groups, group, path->usage.weight);
    }
    return ballot_close(&groups);
}

static struct path_place innermost_named(const struct call_paths *paths, struct call_path *path)
{
    for (uint32_t step = path->step_count; step-- > 0;) {
        struct frame_traits traits = paths->roles->frames[path_steps(paths, path)[step].frame];
        if (!traits.is_unnamed && !traits.is_entry)
            return (struct path_place){path, step};
    }
    return (struct path_place){path, path->step_count - 1};
}

// Blames the function that has the most of the group, and counts the others.
static struct blame blame_group(const struct call_paths *paths, uint64_t group, struct usage *usage,
                                size_t *function_count)
{
    struct ballot functions = {0};
    ARRAY_EACH (path, &paths->paths) {
        if (group_of(paths, path) != group)
            continue;
        ballot_add(&functions, place_frame(paths, innermost_named(paths, path)), path->usage.weight);
        usage_add(usage, &path->usage);
    }
    *function_count = functions.votes.count;
    frame_id heaviest = (frame_id)ballot_close(&functions).key;
    path_places places = {0};
    ARRAY_EACH (path, &paths->paths)
        if (group_of(paths, path) == group && place_frame(paths, innermost_named(paths, path)) == heaviest)
            array_push(&places, innermost_named(paths, path));
    struct blame blame = blame_describe(paths, heaviest, &places);
    array_free(&places);
    return blame;
}

static void report_group(struct inquiry *inquiry, const struct program *program, uint64_t group)
{
    const struct trace *trace = inquiry->trace;
    enum group_kind kind = (enum group_kind)(group >> 32);
    uint32_t id = (uint32_t)group;
    struct usage usage = {0};
    size_t function_count;
    struct blame blame = blame_group(&program->cpu_paths, group, &usage, &function_count);
    const char *name = kind == GROUP_CONCERN  ? concern_rules[id].activity
                       : kind == GROUP_MODULE ? trace_text(trace, trace_module(trace, id)->name)
                                              : text_base_name(trace_text(trace, id));
    struct verdict *verdict = verdict_add(inquiry, kind == GROUP_CONCERN ? KIND_HOT_CONCERN : KIND_HOT_MODULE,
                                          program, &blame, period_of_usage(&usage), usage.weight);
    verdict_summary(inquiry, verdict, "No one function is hot, but %s spends %.0f%% of its %s %s%s.",
                    verdict->who, percent_of(usage.weight, program->cpu.total.weight),
                    inquiry_cost_name(inquiry), kind == GROUP_CONCERN ? "" : "in ", name);
    add_load(inquiry, verdict, &usage);
    verdict_evidence(inquiry, verdict, "That is spread over %zu functions, of which %s has the most, %.0f%%.",
                     function_count, verdict->function, percent_of(blame.usage.weight, usage.weight));
    if (blame.parts[0].key)
        verdict_command(inquiry, verdict, "top", "cpu", "--sort", "inc", "--preset", "just-my-app", "--fold",
                        "OTHER", NULL);
    else
        verdict_command(inquiry, verdict, "table", "cpu", "--by",
                        kind == GROUP_FILE ? "file,function" : "module,function", NULL);
}

static bool is_only_entry(const struct inquiry *inquiry, const struct blame *blame)
{
    return blame->fans_out && inquiry->roles.frames[blame->culprit].is_entry;
}

static void forget_blame(struct call_paths *paths)
{
    ARRAY_EACH (path, &paths->paths)
        path->is_blamed = false;
}

static bool is_called_by(const struct blame *callee, frame_id caller)
{
    for (size_t i = 0; i < BLAME_CALLERS; i++)
        if (caller && callee->callers[i] == caller)
            return true;
    return false;
}

// A culprit that a dearer one calls is part of that one's cost, and no finding of its own.
static void absorb_callees(struct call_paths *paths, struct blame *found, size_t count)
{
    path_places places = {0};
    for (struct blame *caller = found; caller < found + count; caller++) {
        for (struct blame *callee = found; callee < found + count; callee++) {
            if (!is_called_by(callee, caller->culprit) || callee->usage.weight >= caller->usage.weight ||
                paths->roles->frames[caller->culprit].is_entry)
                continue;
            *callee = (struct blame){0};
            forget_blame(paths);
            call_paths_through(paths, caller->culprit, &places);
            *caller = blame_describe(paths, caller->culprit, &places);
        }
    }
    array_free(&places);
}

static void examine(struct inquiry *inquiry, struct program *program)
{
    double total = program->cpu.total.weight;
    struct blame blame = blame_next(&program->cpu_paths);
    bool is_trunk = blame.fans_out && blame.usage.weight >= TRUNK_SHARE * total;

    if (is_trunk || is_only_entry(inquiry, &blame) || blame.usage.weight < CLEAR_SHARE * total) {
        struct vote group = heaviest_group(&program->cpu_paths);
        if (group.weight >= GROUP_SHARE * total) {
            report_group(inquiry, program, group.key);
            return;
        }
    }
    struct blame found[MOST_HOT_PATHS];
    size_t count = 0;
    while (blame.culprit && blame.usage.weight >= (count ? LATER_SHARE : FIRST_SHARE) * total &&
           !is_only_entry(inquiry, &blame)) {
        found[count++] = blame;
        blame = count < MOST_HOT_PATHS ? blame_next(&program->cpu_paths) : (struct blame){0};
    }
    absorb_callees(&program->cpu_paths, found, count);
    for (size_t i = 0; i < count; i++)
        if (found[i].culprit)
            report_function(inquiry, program, &found[i]);
}

static void find_hot_paths(struct inquiry *inquiry)
{
    ARRAY_EACH (program, &inquiry->programs) {
        if (!program_is_busy(inquiry, program) || is_part_of_start_up(inquiry, program))
            continue;
        examine(inquiry, program);
        forget_blame(&program->cpu_paths);
    }
}

const struct diagnosis_rule hot_path_rule = {find_hot_paths};
