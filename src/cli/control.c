// culprit save, stop, cancel and mark: each sends one request to a named recording.
#include "base/log.h"
#include "cli/command.h"
#include "cli/record_summary.h"
#include "record/backend.h"

struct settings {
    const char *name;
    const char *output;
};

static const struct option name_option[] = {
    {"name", OPTION_TEXT, offsetof(struct settings, name), "NAME", "The recording",
     .initial = DEFAULT_RECORDING_NAME},
    {0},
};

static const struct option output_option[] = {
    {"output", OPTION_TEXT, offsetof(struct settings, output), "FILE", "The same as giving FILE", 'o'},
    {0},
};

static const struct option_group with_name[] = {{name_option, 0}, {0}};
static const struct option_group with_name_and_file[] = {{name_option, 0}, {output_option, 0}, {0}};

static const text_array *all_words(struct invocation *invocation)
{
    for (char **word = invocation->arguments.rest; word && *word; word++)
        array_push(&invocation->arguments.words, *word);
    return &invocation->arguments.words;
}

// Leaves the file, if one was given, in `output`.
static bool take_file(struct invocation *invocation, struct error *err)
{
    struct settings *settings = invocation->settings;
    const text_array *words = all_words(invocation);
    if (words->count + (settings->output != NULL) > 1)
        return error_usage(err, "give one file; a recording's name goes after --name");
    if (words->count > 0)
        settings->output = words->items[0];
    return recording_name_check(settings->name, err);
}

static bool run_save(struct invocation *invocation, struct error *err)
{
    const struct settings *settings = invocation->settings;
    if (!take_file(invocation, err))
        return false;
    if (!settings->output)
        return error_usage(err, "say where: culprit save FILE");
    if (!backend_save(settings->name, settings->output, err))
        return false;
    record_summary_print(settings->output);
    return true;
}

static bool run_stop(struct invocation *invocation, struct error *err)
{
    const struct settings *settings = invocation->settings;
    struct arena arena = {0};
    struct recording_status status;
    bool ok =
        take_file(invocation, err) && backend_stop(settings->name, settings->output, &arena, &status, err);
    if (ok && status.state == RECORDING_INTERRUPTED)
        log_note("the recording was interrupted by a crash or a reboot; recovered what had reached the disk");
    else if (ok && status.saved_itself)
        log_note("it had already stopped, because %s", status.ending);
    if (ok)
        record_summary_print(status.path);
    if (ok && *status.push)
        log_note("--push, before its last seconds: %s", status.push);
    if (ok && *status.failure)
        ok = error_set(err, "%s", status.failure);
    arena_free(&arena);
    return ok;
}

static bool run_cancel(struct invocation *invocation, struct error *err)
{
    const struct settings *settings = invocation->settings;
    if (all_words(invocation)->count > 0)
        return error_usage(err, "cancel takes no argument; a recording's name goes after --name");
    return recording_name_check(settings->name, err) && backend_cancel(settings->name, err);
}

static bool run_mark(struct invocation *invocation, struct error *err)
{
    const struct settings *settings = invocation->settings;
    struct buffer text = {0};
    const text_array *words = all_words(invocation);
    ARRAY_EACH (word, words)
        buffer_printf(&text, "%s%s", text.size ? " " : "", *word);
    bool ok = (text.size > 0 || error_usage(err, "say what to note: culprit mark TEXT")) &&
              recording_name_check(settings->name, err) &&
              backend_mark(settings->name, buffer_text(&text), err);
    buffer_free(&text);
    return ok;
}

const struct command save_command = {
    .manual = {"save", SECTION_RECORD, "FILE [--name NAME]",
               "Save what a named recording holds, and let it go on"},
    .options = with_name_and_file,
    .settings_size = sizeof(struct settings),
    .run = run_save,
};

const struct command stop_command = {
    .manual = {"stop", SECTION_RECORD, "[FILE] [--name NAME]", "Stop a named recording and save it",
               "It also recovers one that a crash or a reboot interrupted. If FILE cannot be written, the "
               "recording is kept, to be saved elsewhere."},
    .options = with_name_and_file,
    .settings_size = sizeof(struct settings),
    .run = run_stop,
};

const struct command cancel_command = {
    .manual = {"cancel", SECTION_RECORD, "[--name NAME]", "Stop a named recording and throw it away"},
    .options = with_name,
    .settings_size = sizeof(struct settings),
    .run = run_cancel,
};

const struct command mark_command = {
    .manual = {"mark", SECTION_RECORD, "TEXT [--name NAME]", "Note this moment in a named recording"},
    .options = with_name,
    .settings_size = sizeof(struct settings),
    .run = run_mark,
};
