#include "record/linux/run.h"

#include <errno.h>
#include <sys/epoll.h>

#include "base/system.h"
#include "base/units.h"

enum {
    WAKERS_AT_ONCE = 64,
    LARGEST_DICTIONARY = 24 * MIB,
};

static const int64_t drain_period = 25 * NS_PER_MS;
static const int64_t naming_period = 100 * NS_PER_MS;
static const int64_t flush_period = 500 * NS_PER_MS;
static const int64_t watched_flush_period = 250 * NS_PER_MS;
static const int64_t sweep_period = NS_PER_S;
// Files and debug information are let go only between segments.
static const int64_t longest_segment = 120 * NS_PER_S;
// How long the buffers may be left while the namer catches up, and how long it may take in all.
static const int64_t naming_patience = 15 * NS_PER_MS;
static const int64_t naming_limit = 10 * NS_PER_S;
// How long a save waits for events that come faster than they can be read.
static const int64_t backlog_limit = 2 * NS_PER_S;

static void keep_draining(void *context)
{
    struct run *run = context;
    if (run->recorder->phase != PHASE_RECORDING)
        return;
    recorder_drain(run->recorder);
    run->has_drained = true;
}

bool run_open(struct run *run, const struct record_options *options, const char *path,
              const char *destination, struct error *err)
{
    *run = (struct run){
        .options = options,
        .destination = destination,
        .segment_due_since = NO_VALUE,
        .stop_time = options->duration > 0 ? options->duration : NO_VALUE,
        .save_time = NO_VALUE,
        .next_sweep = NO_VALUE,
        .begins_segment = true,
    };
    if (!run_arm_triggers(run, err))
        return false;
    text_array profiles = {0};
    record_options_profiles(options, &run->arena, &profiles);
    ARRAY_EACH (armed, &run->triggers)
        if (trigger_profile(&armed->trigger))
            array_push(&profiles, trigger_profile(&armed->trigger));
    run->recorder = recorder_open(options, &profiles, err);
    array_free(&profiles);
    if (!run->recorder)
        return false;
    run->store = store_open(&options->keep, path, (struct interlude){keep_draining, run}, err);
    run->recorder->store = run->store;
    return run->store != NULL;
}

void run_end(struct run *run, const char *format, ...)
{
    if (run->ending)
        return;
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    run->ending = buffer_take(&text);
}

static void fail(struct run *run, const struct error *err)
{
    if (!run->has_failed)
        run->failure = *err;
    run->has_failed = true;
    run_end(run, "%s", err->message);
}

static void write_flush(struct run *run)
{
    struct error err;
    if (!recorder_flush(run->recorder, &err))
        fail(run, &err);
    if (run->listener.flushed)
        run->listener.flushed(run->listener.context, &run->recorder->flushed, run->begins_segment);
    run->begins_segment = false;
}

static void begin_segment(struct run *run)
{
    struct error err;
    char *finished;
    if (!store_end_segment(run->store, &finished, &err))
        fail(run, &err);
    if (finished)
        run_hook(run, finished);
    free(finished);
    recorder_next_segment(run->recorder);
    run->segment_due_since = NO_VALUE;
    run->wants_segment = false;
    run->begins_segment = true;
    write_flush(run); // so that even a new file opens
}

static void write_out(struct run *run)
{
    write_flush(run);
    if (store_is_overfull(run->store))
        begin_segment(run);
}

bool run_begin(struct run *run, struct error *err)
{
    if (!recorder_begin(run->recorder, err))
        return false;
    if (run->triggers.count > 0)
        readings_take_machine(&run->readings);
    if (run->recorder->phase == PHASE_RECORDING) // from here on the file opens, whatever happens
        write_out(run);
    run->next_flush = watched_flush_period;
    return true;
}

static bool segment_is_due(const struct run *run)
{
    const struct trace *trace = run->recorder->trace;
    return run->wants_segment || store_wants_new_segment(run->store) ||
           trace->duration - trace->begin >= longest_segment ||
           trace_dictionary_size(trace) > LARGEST_DICTIONARY;
}

// A segment must hold its own names, so it stays open while the namer is at work, within reason.
static void change_segment(struct run *run, int64_t now)
{
    struct recorder *recorder = run->recorder;
    if (run->segment_due_since == NO_VALUE)
        run->segment_due_since = now;
    if (!namer_exchange(recorder->namer, recorder->trace, naming_patience) &&
        now - run->segment_due_since < naming_limit && !store_needs_new_segment(run->store))
        return;
    do { // a ring that drops its oldest segment takes in more rows meanwhile
        run->has_drained = false;
        write_flush(run);
    } while (run->has_drained && !run->has_failed);
    begin_segment(run);
}

static void check_room(struct run *run)
{
    struct error err;
    enum store_state state = store_state(run->store);
    if (state == STORE_AT_LIMIT)
        run_end(run, "the file reached %s", format_size(run->options->keep.stop_size).text);
    if (state == STORE_DISK_FULL) {
        error_set(
            &err,
            "stopped early because the disk is nearly full; free some space, or keep a ring with --max-size");
        trace_warn(run->recorder->trace, "the recording stopped early because the disk was nearly full");
        fail(run, &err);
    }
}

static void flush(struct run *run)
{
    recorder_tick(run->recorder);
    int64_t now = run->recorder->trace->duration;
    run_test_triggers(run);
    write_out(run);
    check_room(run);
    if (!run->ending && segment_is_due(run))
        change_segment(run, now);
    bool is_eager = run->is_watched || run->triggers.count > 0 || run->segment_due_since != NO_VALUE;
    int64_t period = is_eager ? watched_flush_period : flush_period;
    run->next_flush = (now / period + 1) * period;
}

static void wait_for_events(struct run *run)
{
    int64_t now = recorder_now(run->recorder);
    int64_t until =
        MIN(run->last_drain, now) + drain_period; // work counts as waiting, so a flood gets all our time
    if (run->recorder->phase == PHASE_DELAY)
        until = MIN(until, 0);
    else if (run->stop_time != NO_VALUE)
        until = MIN(until, run->stop_time);
    struct epoll_event ready[WAKERS_AT_ONCE];
    int timeout_ms = run->is_behind || until <= now ? 0 : (int)((until - now + NS_PER_MS - 1) / NS_PER_MS);
    run->is_quiet =
        epoll_wait(run->recorder->poller, ready, WAKERS_AT_ONCE, timeout_ms) == 0 && now < run->next_sweep;
    run->last_drain = recorder_now(run->recorder);
}

static void do_periodic_work(struct run *run, int64_t now)
{
    struct recorder *recorder = run->recorder;
    if (now >= run->next_naming) {
        namer_exchange(recorder->namer, recorder->trace, 0);
        run->next_naming = now + naming_period;
    }
    if (now >= run->next_flush || recorder_has_much_to_flush(recorder))
        flush(run);
    run_save_if_due(run, false);
}

static void check_for_end(struct run *run)
{
    int signal = run->is_quiet ? 0 : recorder_take_signal(run->recorder);
    if (signal)
        run_end(run, "it was sent SIG%s", sigabbrev_np(signal));
    bool is_time = run->stop_time != NO_VALUE && recorder_now(run->recorder) >= run->stop_time;
    if (is_time && run->stop_cause)
        run_end(run, "the trigger '%s' fired", run->stop_cause);
    if (is_time)
        run_end(run, "its duration was reached");
    if (target_has_ended(run->recorder, run->is_patient))
        run_end(run, "its target ended");
}

bool run_step(struct run *run)
{
    struct recorder *recorder = run->recorder;
    wait_for_events(run);
    run->is_behind = !recorder_drain(recorder);
    check_for_end(run);
    if (run->ending)
        return false;
    struct error err;
    int64_t now = recorder_now(recorder);
    if (recorder->phase == PHASE_DELAY && now >= 0 && !recorder_start_sources(recorder, &err))
        fail(run, &err);
    if (recorder->phase == PHASE_RECORDING)
        do_periodic_work(run, now);
    else
        recorder_tick(recorder);
    if (now >= run->next_sweep) {
        target_sweep(recorder);
        run_reap_hooks(run, false);
        run->next_sweep = now + sweep_period;
    }
    return !run->ending;
}

void run_mark(struct run *run, const char *text)
{
    struct trace *trace = run->recorder->trace;
    TABLE_APPEND(trace_table(trace, &marks_schema), [MARKS_TIME] = MAX(recorder_now(run->recorder), 0),
                 [MARKS_TEXT] = trace_intern(trace, text));
}

// Takes in what the buffers hold of the time before `until`, and leaves the last of it to be flushed.
static void take_backlog(struct run *run, int64_t until, int64_t deadline)
{
    struct recorder *recorder = run->recorder;
    while (!recorder_drain(recorder) && recorder->unread_since - recorder->origin <= until &&
           recorder_now(recorder) < deadline) {
        run_test_triggers(run);
        write_out(run);
        if (!run->has_failed && store_needs_new_segment(run->store))
            change_segment(run, recorder_now(recorder));
    }
}

// Brings the store up to now, names and all.
static void catch_up(struct run *run)
{
    struct recorder *recorder = run->recorder;
    int64_t start = recorder_now(recorder);
    bool has_names = false;
    while (!has_names && recorder_now(recorder) < start + naming_limit) {
        recorder->trace->duration = recorder_now(recorder);
        take_backlog(run, recorder->trace->duration, start + backlog_limit);
        has_names = namer_exchange(recorder->namer, recorder->trace, naming_patience);
    }
    recorder_tick(recorder);
    run_test_triggers(run);
    write_out(run);
}

bool run_save(struct run *run, int fd, struct error *err)
{
    if (run->recorder->phase == PHASE_DELAY)
        return error_set(err, "nothing has been recorded yet: its --delay has not passed");
    if (run->recorder->phase == PHASE_RECORDING)
        catch_up(run);
    return store_save(run->store, fd) || error_set(err, "%s", strerror(errno));
}

static void flush_while_naming(void *run)
{
    write_flush(run);
}

bool run_finish(struct run *run, struct error *err)
{
    if (run->recorder->phase == PHASE_DELAY)
        return error_set(err, "nothing was recorded: %s before the --delay had passed", run->ending);
    recorder_stop(run->recorder);
    take_backlog(run, INT64_MAX, INT64_MAX);
    recorder_finish(run->recorder, flush_while_naming, run);
    run_test_triggers(run);
    write_out(run);
    run_save_if_due(run, true);
    struct error last;
    if (!store_finish(run->store, !run->has_failed, &last))
        fail(run, &last);
    if (run->has_failed)
        *err = run->failure;
    else if (run->recorder->has_missed)
        return error_set(err, "the recording lacks part of what was asked for; its warnings say what");
    return !run->has_failed;
}

void run_release(struct run *run)
{
    store_close(run->store);
    recorder_close(run->recorder);
    run->store = NULL;
    run->recorder = NULL;
}

void run_close(struct run *run)
{
    run_release(run);
    run_reap_hooks(run, true);
    array_free(&run->hooks);
    array_free(&run->triggers);
    arena_free(&run->arena);
    free(run->ending);
}
