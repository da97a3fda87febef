#include "record/linux/named/push.h"

#include <pthread.h>
#include <signal.h>

#include "base/log.h"
#include "base/units.h"
#include "trace/file.h"
#include "trace/schemas.h"

enum {
    LARGEST_SEGMENT = 16 * MIB,
    MOST_WAITING = 4,
};

// Flushes are half a second apart, so the one after this comes at ten seconds.
static const int64_t segment_length = 9750 * NS_PER_MS;
static const int64_t last_patience = 5 * NS_PER_S;

struct segment_push {
    struct pusher *pusher;
    struct buffer growing; // the recorder's thread's
    pthread_t thread;
    pthread_mutex_t lock; // guards the rest
    pthread_cond_t changed;
    ARRAY(struct buffer) waiting;
    bool is_closing;
    struct error failure; // the latest, before the pusher had the segment
};

static bool push_segment(struct pusher *pusher, struct buffer *bytes, struct error *err)
{
    trace_file_end(bytes);
    struct trace *trace = trace_create();
    struct cursor file = cursor_over(bytes->data, bytes->size);
    bool ok = trace_file_read(&file, 1, trace, err);
    const struct table *cpu = trace_find_table(trace, cpu_schema.name);
    if (ok && cpu && cpu->row_count > 0) {
        trace_finish(trace);
        ok = pusher_add(pusher, trace, (struct sample_choice){0}, trace->start_unix_ns, err);
    }
    trace_destroy(trace);
    return ok;
}

static struct buffer take_oldest(struct segment_push *push)
{
    struct buffer oldest = push->waiting.items[0];
    memmove(push->waiting.items, push->waiting.items + 1, --push->waiting.count * sizeof oldest);
    return oldest;
}

static void *push_all(void *context)
{
    struct segment_push *push = context;
    pthread_mutex_lock(&push->lock);
    while (push->waiting.count > 0 || !push->is_closing) {
        if (push->waiting.count == 0) {
            pthread_cond_wait(&push->changed, &push->lock);
            continue;
        }
        struct buffer bytes = take_oldest(push);
        pthread_mutex_unlock(&push->lock);
        struct error failure;
        bool ok = push_segment(push->pusher, &bytes, &failure);
        buffer_free(&bytes);
        pthread_mutex_lock(&push->lock);
        if (!ok)
            push->failure = failure;
    }
    pthread_mutex_unlock(&push->lock);
    return NULL;
}

static void destroy(struct segment_push *push)
{
    struct push_outcome outcome = {0};
    if (push->pusher)
        pusher_finish(push->pusher, &outcome);
    if (outcome.unsent > 0)
        log_warning("%s profiles were not pushed: %s", format_count((int64_t)outcome.unsent).text,
                    outcome.last_failure.message);
    pthread_cond_destroy(&push->changed);
    pthread_mutex_destroy(&push->lock);
    array_free(&push->waiting);
    buffer_free(&push->growing);
    free(push);
}

struct segment_push *segment_push_start(const struct push_settings *settings, struct error *err)
{
    struct segment_push *push = xcalloc(1, sizeof *push);
    pthread_mutex_init(&push->lock, NULL);
    pthread_cond_init(&push->changed, NULL);
    sigset_t all;
    sigset_t before;
    sigfillset(&all); // signals are for the recorder's thread
    pthread_sigmask(SIG_BLOCK, &all, &before);
    push->pusher = pusher_create(settings, PUSH_LIVE, last_patience, err);
    unsetenv(PUSH_SECRET_VARIABLE); // a recorded command must not inherit it
    bool ok = push->pusher && (pthread_create(&push->thread, NULL, push_all, push) == 0 ||
                               error_set(err, "cannot start a thread to push profiles"));
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (ok)
        return push;
    destroy(push);
    return NULL;
}

static void hand_over(struct segment_push *push)
{
    if (push->growing.size == 0)
        return;
    pthread_mutex_lock(&push->lock);
    if (push->waiting.count == MOST_WAITING) {
        struct buffer oldest = take_oldest(push);
        buffer_free(&oldest);
        error_set(&push->failure, "samples came faster than they could be encoded; raise --interval");
    }
    array_push(&push->waiting, push->growing);
    pthread_cond_signal(&push->changed);
    pthread_mutex_unlock(&push->lock);
    push->growing = (struct buffer){0};
}

void segment_push_add(struct segment_push *push, const struct buffer *bytes, bool begins_segment)
{
    if (begins_segment)
        hand_over(push);
    buffer_append(&push->growing, bytes->data, bytes->size);
}

bool segment_push_is_due(const struct segment_push *push, int64_t length)
{
    return length >= segment_length || push->growing.size >= LARGEST_SEGMENT;
}

char *segment_push_describe(struct segment_push *push)
{
    struct push_outcome outcome;
    pusher_progress(push->pusher, &outcome);
    pthread_mutex_lock(&push->lock);
    const char *failure =
        *outcome.last_failure.message ? outcome.last_failure.message : push->failure.message;
    char *text =
        xformat("%s profiles sent and %s dropped%s%s", format_count((int64_t)outcome.sent).text,
                format_count((int64_t)outcome.unsent).text, *failure ? "; the last failure: " : "", failure);
    pthread_mutex_unlock(&push->lock);
    return text;
}

void segment_push_finish(struct segment_push *push, bool sends_last)
{
    if (!push)
        return;
    if (sends_last)
        hand_over(push);
    pthread_mutex_lock(&push->lock);
    push->is_closing = true;
    pthread_cond_signal(&push->changed);
    pthread_mutex_unlock(&push->lock);
    pthread_join(push->thread, NULL);
    destroy(push);
}
