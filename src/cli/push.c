#include "base/http.h"
#include "base/log.h"
#include "base/system.h"
#include "base/units.h"
#include "cli/transfer.h"
#include "formats/push/pusher.h"

struct push_command_settings {
    struct push_settings push;
    bool ends_now;
    int64_t timeout;
    struct sample_choice samples;
    struct cut_settings cut;
    struct session_settings session;
};

#define SETTING(member) offsetof(struct push_command_settings, member)

static const struct option push_command_options[] = {
    {"url", OPTION_TEXT, SETTING(push.url), "URL", "The server, such as http://localhost:4040"},
    {"now", OPTION_FLAG, SETTING(ends_now), NULL, "Stamp the trace as if it had just ended"},
    {"timeout", OPTION_DURATION, SETTING(timeout), "TIME", "How long to retry a request", .initial = "15s"},
    {0},
};

static void bind_session(option_bindings *bindings, void *settings)
{
    options_bind_groups(bindings, session_option_groups,
                        &((struct push_command_settings *)settings)->session);
}

static bool add_trace(struct pusher *pusher, const struct invocation *invocation, struct error *err)
{
    const struct push_command_settings *settings = invocation->settings;
    struct chosen_trace chosen;
    bool ok = chosen_trace_open(&invocation->arguments.words, &settings->session, &settings->cut,
                                settings->samples, &chosen, err);
    if (ok) {
        int64_t start = settings->ends_now ? 0 : chosen.trace->start_unix_ns;
        if (!start && !settings->ends_now)
            log_note("%s does not say when it was recorded, so it is stamped as if it had just ended",
                     chosen.path);
        ok = pusher_add(pusher, chosen.trace, settings->samples,
                        start ? start : clock_unix_ns() - chosen.trace->duration, err);
    }
    chosen_trace_free(&chosen);
    return ok;
}

static bool report_outcome(const struct push_outcome *outcome, const char *url, struct error *err)
{
    char *server = http_public_url(url);
    if (outcome->unsent)
        error_fill(err, false, "%s of %s profiles were not sent to %s: %s",
                   format_count((int64_t)outcome->unsent).text,
                   format_count((int64_t)(outcome->sent + outcome->unsent)).text, server,
                   outcome->last_failure.message);
    else if (!outcome->sent)
        error_fill(err, false, "there are no samples to send");
    else
        log_note("sent %s profile%s to %s", format_count((int64_t)outcome->sent).text,
                 outcome->sent == 1 ? "" : "s", server);
    free(server);
    return outcome->sent && !outcome->unsent;
}

static bool run_push(struct invocation *invocation, struct error *err)
{
    const struct push_command_settings *settings = invocation->settings;
    if (!settings->push.url)
        return error_usage(err, "name the server with --url");
    struct pusher *pusher = pusher_create(&settings->push, PUSH_WHOLE, settings->timeout, err);
    if (!pusher)
        return false;
    bool ok = add_trace(pusher, invocation, err);
    struct push_outcome outcome;
    pusher_finish(pusher, &outcome);
    return ok && report_outcome(&outcome, settings->push.url, err);
}

const struct command push_command = {
    .manual =
        {"push", SECTION_FILES, "[FILE] --url URL", "Send a trace to Grafana Pyroscope",
         "Sends a profile for each process name and ten seconds. Command lines are never sent.\n\n"
         "  culprit push run.culprit --url http://localhost:4040 --label region=eu\n"
         "  culprit push run.culprit --url https://profiles.example.com --user 1234 --secret-file token"},
    .options = (const struct option_group[]){{push_command_options, 0},
                                             {push_options, SETTING(push)},
                                             {sample_choice_options, SETTING(samples)},
                                             {cut_options, SETTING(cut)},
                                             {0}},
    .settings_size = sizeof(struct push_command_settings),
    .bind_more = bind_session,
    .run = run_push,
};
