// culprit live
#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "base/log.h"
#include "base/system.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/live/linux/json_lines.h"
#include "cli/live/linux/terminal.h"
#include "cli/live/linux/viewer.h"
#include "cli/live/linux/watched.h"

enum live_format {
    FORMAT_AUTO,
    FORMAT_TEXT,
    FORMAT_JSON
};

struct settings {
    const char *name;
    enum live_format format;
    text_array tables;
    int64_t window;
    struct record_options record;
};

#define AT(field) offsetof(struct settings, field)

static const struct option options[] = {
    {"name", OPTION_TEXT, AT(name), "NAME", "Follow this named recording"},
    {"format", OPTION_CHOICE, AT(format), "FORMAT",
     "text is the view and json the stream; auto is text on a terminal",
     .choices = (const char *const[]){"auto", "text", "json", NULL}},
    {"table", OPTION_LIST, AT(tables), "TABLE,...", "Stream only the rows of these tables"},
    {"window", OPTION_DURATION, AT(window), "TIME", "How far back the view looks", .initial = "3s"},
    {0},
};

static const int64_t key_period = 40 * NS_PER_MS;
static const int64_t update_period = 500 * NS_PER_MS;
static const int64_t plain_update_period = NS_PER_S;
static const int64_t shortest_window = 500 * NS_PER_MS;
static const int64_t longest_window = 60 * NS_PER_S;
// How long rows may wait for their names. The view puts them right when they come; a stream cannot.
static const int64_t view_patience = NS_PER_S;
static const int64_t stream_patience = 15 * NS_PER_S;

static volatile sig_atomic_t is_told_to_end;

struct live {
    const struct settings *settings;
    struct watched watched;
    struct feed feed;
    int64_t deadline; // 0 for none
    text_array saved;
};

static void note_end(int number)
{
    is_told_to_end = true;
}

static void catch_signals(void)
{
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        sigaction(endings[i], &(struct sigaction){.sa_handler = note_end}, NULL);
}

static bool should_go_on(const struct live *live)
{
    return !is_told_to_end && (!live->deadline || clock_monotonic_ns() < live->deadline);
}

static bool check_whole(const struct feed *feed, struct error *err)
{
    return !feed->is_over || feed->is_whole ||
           error_set(err,
                     "the stream broke off, because its reader fell too far behind or the recorder died; "
                     "ask for less with --table, --profile or --interval");
}

static bool stream(struct live *live, struct error *err)
{
    struct json_lines lines = {0};
    ARRAY_EACH (list, &live->settings->tables)
        text_split(*list, ',', &live->watched.arena, &lines.tables);
    live->feed.listener = json_lines_listener(&lines);
    live->feed.patience = stream_patience;
    bool ok = true;
    while (ok && !live->feed.is_over && !lines.failure && should_go_on(live))
        ok = feed_step(&live->feed, key_period, err);
    if (lines.failure && !is_told_to_end)
        ok = error_set(err, "cannot write the stream: %s", strerror(lines.failure));
    feed_close(&live->feed);
    json_lines_free(&lines);
    return ok && check_whole(&live->feed, err);
}

static char *save(struct live *live)
{
    struct error failure;
    const char *path = watched_save(&live->watched, live->feed.is_over, &failure);
    if (!path)
        return xformat("not saved: %s", failure.message);
    array_push(&live->saved, path);
    return xformat("saved %s", path);
}

// True if there were any.
static bool take_keys(struct live *live, struct viewer *viewer, const struct window *window)
{
    bool has_any = false;
    for (int key; (key = terminal_read_key()) != KEY_NONE; has_any = true) {
        bool was_paused = viewer->is_paused;
        viewer_press(viewer, key);
        if (was_paused) // it may have been let go on
            viewer_update(viewer, window);
        if (key == 's')
            viewer->message = save(live);
        if (key == 'q')
            is_told_to_end = true;
    }
    return has_any;
}

// On a terminal the last picture stays, to be explored and saved, unless a --duration was given.
static bool show(struct live *live, struct viewer *viewer, struct window *window, struct error *err)
{
    struct feed *feed = &live->feed;
    bool lingers = !viewer->is_plain && live->settings->record.duration == 0;
    int64_t period = viewer->is_plain ? plain_update_period : update_period;
    for (int64_t shown = 0; should_go_on(live) && (lingers || !feed->is_over);) {
        if (feed->is_over)
            clock_sleep(key_period);
        else if (!feed_step(feed, key_period, err))
            return false;
        bool has_changed = feed->time / period > shown / period || feed->is_over != viewer->has_ended;
        viewer->has_ended = feed->is_over;
        if (has_changed) {
            viewer_update(viewer, window);
            shown = feed->time;
        }
        if (!viewer->is_plain) {
            has_changed |= take_keys(live, viewer, window);
            has_changed |= terminal_needs_redraw();
        }
        if (has_changed)
            viewer_draw(viewer);
    }
    return check_whole(feed, err);
}

static bool view(struct live *live, struct error *err)
{
    struct window window = {live->settings->window};
    struct viewer viewer = {live->watched.status.target, !terminal_is_usable()};
    const char *profiles = live->watched.status.profiles;
    live->feed.listener = window_listener(&window);
    live->feed.patience = view_patience;
    bool ok =
        text_find_nocase(profiles, "cpu") ||
        error_usage(err, "the view shows CPU samples, and this records only %s; use --format json", profiles);
    if (ok && !viewer.is_plain)
        terminal_take();
    ok = ok && show(live, &viewer, &window, err);
    terminal_give_back();
    ARRAY_EACH (path, &live->saved)
        log_note("saved %s", *path);
    array_free(&live->saved);
    feed_close(&live->feed);
    viewer_free(&viewer);
    window_free(&window);
    return ok;
}

static bool run(struct invocation *invocation, struct error *err)
{
    struct settings *settings = invocation->settings;
    settings->record.command = invocation->arguments.rest;
    bool streams =
        settings->format == FORMAT_JSON ||
        (settings->format == FORMAT_AUTO && (settings->tables.count > 0 || !isatty(STDOUT_FILENO)));
    if (settings->window < shortest_window || settings->window > longest_window)
        return error_usage(err, "--window must be from 0.5s to 60s");
    if (!streams && settings->tables.count > 0)
        return error_usage(err, "--table chooses what is streamed; leave out --format text");
    struct live live = {settings};
    bool ok = watched_open(&live.watched, settings->name, &settings->record, !streams, err);
    live.feed.subscription = live.watched.subscription;
    if (!live.watched.is_own && settings->record.duration > 0)
        live.deadline = clock_monotonic_ns() + settings->record.duration;
    catch_signals();
    if (ok)
        ok = streams ? stream(&live, err) : view(&live, err);
    else
        subscription_close(live.feed.subscription);
    struct error later;
    return watched_close(&live.watched, ok ? err : &later) && ok;
}

static void bind_more(option_bindings *bindings, void *settings)
{
    backend_bind_options(bindings, &((struct settings *)settings)->record);
}

const struct command live_command = {
    .manual = {"live", SECTION_RECORD, "[--name NAME | record's options] [--format json]",
               "Watch what is running now, or stream events as JSON lines",
               "It shows what each CPU is running, and the hottest processes and functions. Enter drills in, "
               "space pauses and s saves the last minute. With no target it follows the recording that "
               "`culprit start` began, and failing that records the whole machine.\n\n"
               "  sudo culprit live\n"
               "  culprit live -- python3 busy.py\n"
               "  sudo culprit live --profile files --process nginx --table files | jq .path"},
    .options = (const struct option_group[]){{options, 0}, {record_option_table, AT(record)}, {0}},
    .settings_size = sizeof(struct settings),
    .bind_more = bind_more,
    .stops_at_word = true,
    .run = run,
};
