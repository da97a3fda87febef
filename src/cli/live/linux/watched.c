#include "cli/live/linux/watched.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/log.h"
#include "base/units.h"
#include "cli/record_summary.h"
#include "record/linux/copying.h"

static const int64_t ring_time = 60 * NS_PER_S;
static const int64_t ring_size = 128 * MIB;

// Whether any of record's options was given, other than --duration, which limits following too.
static bool asks_for_a_recording(const struct record_options *options)
{
    struct record_options *defaults = xcalloc(1, sizeof *defaults);
    option_bindings bindings = {0};
    options_bind(&bindings, record_option_table, defaults);
    backend_bind_options(&bindings, defaults);
    defaults->duration = options->duration;
    // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison,cert-exp42-c,cert-flp37-c): both began as zeros
    bool differs = memcmp(options, defaults, sizeof *defaults) != 0;
    options_unbind(&bindings);
    free(defaults);
    return differs;
}

static bool find_running(struct watched *watched, const char *name)
{
    recording_statuses found = {0};
    struct error ignored; // subscribing says why
    bool is_running = backend_status(name, &watched->arena, &found, &ignored) && found.count > 0 &&
                      found.items->state == RECORDING_RUNNING;
    if (is_running)
        watched->status = *found.items;
    array_free(&found);
    return is_running;
}

// The recorder, and so a command that it runs, inherits the streams that this process has as it starts.
static bool start_aside(struct watched *watched, const struct record_options *options, bool hides_output,
                        struct error *err)
{
    struct start_settings settings = {
        .name = arena_format(&watched->arena, "live-%d", (int)getpid()),
        .ends_with_caller = !watched->is_kept,
        .waits_for_stop = !watched->is_kept,
        .subscription = &watched->subscription,
    };
    int output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    int errors = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (hides_output)
        dup2(nowhere, STDERR_FILENO);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    bool ok = backend_start(options, &settings, &watched->arena, &watched->status, err);
    dup2(output, STDOUT_FILENO);
    dup2(errors, STDERR_FILENO);
    close(output);
    close(errors);
    close(nowhere);
    return ok;
}

static bool start_own(struct watched *watched, struct record_options *options, bool hides_output,
                      struct error *err)
{
    struct keep_options *keep = &options->keep;
    watched->is_kept =
        options->output || keep_rotates(keep) || keep->append || options->triggers.stop_when.count > 0;
    if (!watched->is_kept && !keep_is_ring(keep) && keep->stop_size == 0)
        *keep = (struct keep_options){ring_time, ring_size, .in_memory = true};
    if (!record_options_check(options, true, err))
        return false;
    options->kill = options->command != NULL; // it has no terminal, so nothing else would end it
    watched->is_own = start_aside(watched, options, hides_output, err);
    return watched->is_own;
}

bool watched_open(struct watched *watched, const char *name, struct record_options *options,
                  bool hides_output, struct error *err)
{
    bool is_asked = asks_for_a_recording(options);
    if (name && is_asked)
        return error_usage(err,
                           "--name follows a recording as it is; give what to record to `culprit start`");
    if (name && !recording_name_check(name, err))
        return false;
    bool is_running = !is_asked && find_running(watched, name ? name : DEFAULT_RECORDING_NAME);
    if (!name && !is_running) {
        if (!is_asked)
            log_note("no recording by `culprit start` is running, so this watches the whole machine");
        return start_own(watched, options, hides_output, err);
    }
    watched->subscription = backend_subscribe(name ? name : DEFAULT_RECORDING_NAME, err);
    return watched->subscription &&
           (is_running || error_set(err, "%s was not yet recording; try again", name));
}

const char *watched_save(struct watched *watched, bool has_ended, struct error *err)
{
    if (watched->moved_to)
        return watched->moved_to;
    char *dated = dated_path("live.culprit");
    const char *path = arena_strdup(&watched->arena, dated);
    free(dated);
    if (!has_ended || !watched->is_own || watched->is_kept)
        return backend_save(watched->status.name, path, err) ? path : NULL;
    struct recording_status status;
    if (backend_stop(watched->status.name, path, &watched->arena, &status, err))
        watched->moved_to = path;
    return watched->moved_to;
}

static bool end_own(struct watched *watched, struct error *err)
{
    const char *name = watched->status.name;
    struct recording_status status = recording_status_blank();
    if (watched->is_kept) {
        if (!backend_stop(name, NULL, &watched->arena, &status, err))
            return false;
        record_summary_print(status.path);
    } else {
        recording_statuses found = {0};
        if (backend_status(name, &watched->arena, &found, err) && found.count > 0)
            status = *found.items;
        array_free(&found);
        if (!backend_cancel(name, err))
            return false;
    }
    return !*status.failure || error_set(err, "%s", status.failure);
}

bool watched_close(struct watched *watched, struct error *err)
{
    bool ok = !watched->is_own || watched->moved_to || end_own(watched, err);
    arena_free(&watched->arena);
    return ok;
}
