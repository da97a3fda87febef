#include "trace/merge.h"
#include "base/log.h"
#include "cli/transfer.h"

struct merge_settings {
    const char *output;
    bool aligns_starts;
    struct session_settings session;
};

#define SETTING(member) offsetof(struct merge_settings, member)

static const struct option merge_options[] = {
    {"output", OPTION_TEXT, SETTING(output), "FILE", "The file to write", .letter = 'o'},
    {"align-starts", OPTION_FLAG, SETTING(aligns_starts), NULL,
     "Start every trace at time 0, whenever it was recorded"},
    {0},
};

static void bind_session(option_bindings *bindings, void *settings)
{
    options_bind_groups(bindings, session_option_groups, &((struct merge_settings *)settings)->session);
}

static const char *weight_unit(const struct table *table)
{
    if (table->weight && table->weight->type == COLUMN_DURATION)
        return "ms";
    return table->weight && *table->weight->unit ? table->weight->unit : "plain numbers";
}

static bool check_units(const struct trace *merged, const struct trace *part, const char *path,
                        struct error *err)
{
    for (size_t i = 0; i < part->tables.count; i++) {
        const struct table *table = part->tables.items[i];
        const struct table *earlier = trace_find_table(merged, table->name);
        if (earlier && strcmp(weight_unit(earlier), weight_unit(table)) != 0)
            return error_set(err,
                             "cannot merge %s: its %s table is in %s, and that of an earlier file in %s; "
                             "merge only files of one kind",
                             path, table->name, weight_unit(table), weight_unit(earlier));
    }
    return true;
}

// The earliest wall-clock start, or 0 if no trace has one.
static bool find_start(struct session *session, const text_array *paths, int64_t *start, struct error *err)
{
    *start = 0;
    for (size_t i = 0; i < paths->count; i++) {
        const struct trace *part = session_open(session, paths->items[i], err);
        if (!part)
            return false;
        if (part->start_unix_ns > 0 && (!*start || part->start_unix_ns < *start))
            *start = part->start_unix_ns;
    }
    return true;
}

static bool merge_all(struct session *session, const text_array *paths, bool aligns_starts,
                      struct trace *merged, struct error *err)
{
    int64_t start;
    if (!find_start(session, paths, &start, err))
        return false;
    for (size_t i = 0; i < paths->count; i++) {
        const struct trace *part = session_open(session, paths->items[i], err);
        if (!part || !check_units(merged, part, paths->items[i], err))
            return false;
        bool has_clock = part->start_unix_ns > 0;
        if (!has_clock && !aligns_starts)
            log_note("%s does not say when it was recorded, so it starts at time 0", paths->items[i]);
        trace_merge(merged, part, has_clock && !aligns_starts ? part->start_unix_ns - start : 0);
    }
    merged->start_unix_ns = aligns_starts ? 0 : start;
    trace_finish(merged);
    warn_of_loss(merged);
    return true;
}

static bool run_merge(struct invocation *invocation, struct error *err)
{
    const struct merge_settings *settings = invocation->settings;
    const text_array *paths = &invocation->arguments.words;
    if (!paths->count)
        return error_usage(err, "name the traces to merge");
    if (!check_output(settings->output, paths, err))
        return false;
    struct session *session = session_create(&settings->session, false);
    struct trace *merged = trace_create();
    text_array joined = settings->aligns_starts ? (text_array){0} : session_join_parts(session, paths);
    bool ok = merge_all(session, joined.count ? &joined : paths, settings->aligns_starts, merged, err) &&
              write_trace(format_find_writer("culprit", NULL, err), &(struct write_request){merged},
                          settings->output, err);
    trace_destroy(merged);
    session_destroy(session);
    array_free(&joined);
    return ok;
}

const struct command merge_command = {
    .manual = {"merge", SECTION_FILES, "FILE... -o OUT", "Join traces on one timeline, in a .culprit file",
               "Each trace is placed by its wall-clock start, or at time 0 if it has none. Processes keep "
               "their host.\n\n"
               "  culprit merge web.culprit database.culprit -o both.culprit"},
    .options = (const struct option_group[]){{merge_options, 0}, {0}},
    .settings_size = sizeof(struct merge_settings),
    .bind_more = bind_session,
    .run = run_merge,
};
