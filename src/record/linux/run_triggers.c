// What a run does about its triggers: marks the moment, then stops or saves, and runs --on-save.
#include "base/log.h"
#include "base/output_file.h"
#include "base/suggest.h"
#include "base/text.h"
#include "record/linux/counters/names.h"
#include "record/linux/run.h"
#include "record/linux/sources/wait_stacks.h"

static bool check_reason(const struct trigger *trigger, struct error *err)
{
    if (trigger->kind != TRIGGER_WAIT || !trigger->name)
        return true;
    for (size_t i = 0; i < REASON_COUNT; i++)
        if (text_equal_nocase(trigger->name, wait_reason_names[i]))
            return true;
    struct buffer reasons = {0};
    for (size_t i = 0; i < REASON_COUNT; i++)
        buffer_printf(&reasons, "%s%s", i ? ", " : "", wait_reason_names[i]);
    error_usage(err, "the condition '%s' can never hold: the reasons are %s", trigger->text,
                buffer_text(&reasons));
    buffer_free(&reasons);
    return false;
}

// A provider's counters can have any name.
static bool check_counter(const struct trigger *trigger, const struct record_options *options,
                          struct error *err)
{
    if (trigger->kind != TRIGGER_COUNTER || sources_have_option(options, "provider"))
        return true;
    struct suggestion suggestion = {.typed = trigger->name};
    for (const char *const *name = counter_names; *name; name++) {
        if (text_equal_nocase(trigger->name, *name))
            return true;
        suggestion_offer(&suggestion, *name);
    }
    if (suggestion.best)
        return error_usage(err,
                           "the condition '%s' can never hold: no counter has that name; did you mean %s?",
                           trigger->text, suggestion.best);
    return error_usage(err,
                       "the condition '%s' can never hold: no counter has that name; `culprit table FILE "
                       "counters` lists a recording's, and a program's own need --provider",
                       trigger->text);
}

static bool check_events(const struct trigger *trigger, const struct record_options *options,
                         struct error *err)
{
    if (trigger->kind == TRIGGER_SPAN && !sources_have_option(options, "provider"))
        return error_usage(err, "the condition '%s' can never hold: spans need --provider", trigger->text);
    if (trigger->kind == TRIGGER_EVENT && !sources_have_option(options, "provider") &&
        !sources_have_option(options, "event") && !sources_have_option(options, "usdt"))
        return error_usage(err,
                           "the condition '%s' can never hold: events need --provider, --event or --usdt",
                           trigger->text);
    return true;
}

static bool arm(struct run *run, const text_array *conditions, bool stops, struct error *err)
{
    ARRAY_EACH (text, conditions) {
        struct armed_trigger armed = {.stops = stops};
        if (!trigger_parse(*text, run->options->all, &run->arena, &armed.trigger, err) ||
            !check_reason(&armed.trigger, err) || !check_counter(&armed.trigger, run->options, err) ||
            !check_events(&armed.trigger, run->options, err))
            return false;
        array_push(&run->triggers, armed);
    }
    return true;
}

bool run_arm_triggers(struct run *run, struct error *err)
{
    const struct trigger_options *options = &run->options->triggers;
    return arm(run, &options->stop_when, true, err) && arm(run, &options->save_when, false, err);
}

static void take_readings(struct run *run)
{
    bool needs_machine = false;
    bool needs_target = false;
    ARRAY_EACH (armed, &run->triggers) {
        needs_machine |=
            armed->trigger.kind >= TRIGGER_MACHINE_CPU && armed->trigger.kind <= TRIGGER_MACHINE_MEMORY;
        needs_target |= armed->trigger.kind == TRIGGER_MEMORY;
    }
    if (needs_machine)
        readings_take_machine(&run->readings);
    if (needs_target)
        readings_take_target(&run->readings, &run->recorder->tasks);
}

// False if a stop or a save is on its way already, or the saves are used up.
static bool fire(struct run *run, const struct armed_trigger *armed)
{
    const struct trigger_options *options = &run->options->triggers;
    int64_t time = run->recorder->trace->duration + options->after;
    if (armed->stops && !run->stop_cause && (run->stop_time == NO_VALUE || time < run->stop_time)) {
        run->stop_cause = armed->trigger.text;
        run->stop_time = time;
        return true;
    }
    if (armed->stops || run->save_time != NO_VALUE ||
        (options->max_saves > 0 && run->saves >= options->max_saves))
        return false;
    run->save_time = time;
    return true;
}

void run_test_triggers(struct run *run)
{
    struct trace *trace = run->recorder->trace;
    text_array fired = {0}; // marked afterwards, so that no trigger takes another's mark for the user's
    take_readings(run);
    ARRAY_EACH (armed, &run->triggers)
        if (trigger_look(&armed->trigger, trace, &run->readings.now) && fire(run, armed))
            array_push(&fired, armed->trigger.text);
    ARRAY_EACH (text, &fired)
        TABLE_APPEND(trace_table(trace, &marks_schema), [MARKS_TIME] = trace->duration,
                     [MARKS_TEXT] = trace_intern_format(trace, "trigger: %s", *text));
    array_free(&fired);
}

static bool save_as(struct run *run, const char *path, struct error *err)
{
    struct output_file *file = output_file_open(path, 0, err);
    if (!file)
        return false;
    if (run_save(run, output_file_descriptor(file), err))
        return output_file_commit(file, err);
    output_file_discard(file);
    return error_context(err, "cannot write %s", path);
}

void run_save_if_due(struct run *run, bool is_ending)
{
    if (run->save_time == NO_VALUE || (!is_ending && recorder_now(run->recorder) < run->save_time))
        return;
    struct error err;
    char *path = dated_path(run->destination);
    if (save_as(run, path, &err)) {
        run->saves++;
        log_note("a trigger fired; saved %s", path);
        run_hook(run, path);
    } else {
        // Ending keeps the evidence, which a ring would soon overwrite.
        run_end(run, "a trigger fired, and its copy could not be saved (%s)", err.message);
    }
    run->save_time = NO_VALUE;
    free(path);
}

void run_hook(struct run *run, const char *path)
{
    const char *script = run->options->triggers.on_save;
    if (!script)
        return;
    // The name is passed as data, so that nothing in it reaches the shell's parser.
    char *command[] = {"/bin/sh", "-c", (char *)script, "culprit", (char *)path, NULL};
    struct launch hook = {0};
    struct error err;
    launch_setenv(&hook, "CULPRIT_FILE", path);
    if (!launch_fork(&hook, command, run->options->as_root, &run->recorder->inherited, &err) ||
        !launch_release(&hook, &err))
        log_warning("--on-save: %s", err.message);
    array_push(&run->hooks, hook);
}

void run_reap_hooks(struct run *run, bool wait)
{
    size_t kept = 0;
    ARRAY_EACH (hook, &run->hooks) {
        if (hook->pid != 0 && !launch_reap(hook, wait)) {
            run->hooks.items[kept++] = *hook;
            continue;
        }
        if (hook->exit_status != 0)
            log_warning("the --on-save command failed with status %d", hook->exit_status);
        launch_free(hook);
    }
    run->hooks.count = kept;
}
