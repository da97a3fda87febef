#include "formats/push/spool.h"

#include <pthread.h>
#include <time.h>

#include "base/system.h"

#define FIRST_DELAY (250 * NS_PER_MS)
#define LONGEST_DELAY (30 * NS_PER_S)

enum {
    HTTP_UNAUTHORIZED = 401,
    HTTP_TIMEOUT = 408,
    HTTP_TOO_MANY_REQUESTS = 429,
    HTTP_FIRST_SERVER_ERROR = 500,
    MAX_QUOTED_REPLY = 300,
};

enum attempt {
    ACCEPTED,
    REFUSED,
    WORTH_RETRYING
};

struct spool {
    struct spool_settings settings;
    pthread_t thread;
    pthread_mutex_t lock; // guards the rest
    pthread_cond_t changed;
    ARRAY(struct push_batch) queue;
    size_t size;
    bool is_closing, has_given_up;
    int64_t closing_since;
    struct push_outcome outcome;
};

static void drop(struct spool *spool, struct push_batch *batch)
{
    spool->outcome.unsent += batch->profile_count;
    buffer_free(&batch->body);
}

static struct push_batch take_oldest(struct spool *spool)
{
    struct push_batch batch = spool->queue.items[0];
    memmove(spool->queue.items, spool->queue.items + 1, --spool->queue.count * sizeof batch);
    spool->size -= batch.body.size;
    pthread_cond_broadcast(&spool->changed);
    return batch;
}

static enum attempt post(const struct spool *spool, const struct push_batch *batch, struct error *err)
{
    struct http_request request = spool->settings.request;
    request.body = batch->body.data;
    request.body_size = batch->body.size;
    struct http_reply reply = {0};
    enum attempt attempt = WORTH_RETRYING;
    if (http_send(&request, &reply, err)) {
        bool wants_credentials = reply.status == HTTP_UNAUTHORIZED || reply.status == HTTP_FORBIDDEN;
        const char *text = buffer_text(&reply.body);
        int quoted = (int)MIN(strcspn(text, "\r\n"), MAX_QUOTED_REPLY);
        error_fill(err, false, "the server answered %d%s%.*s%s", reply.status, quoted ? ": " : "", quoted,
                   text, wants_credentials ? "; check --user, --secret-file and --tenant" : "");
        if (http_succeeded(&reply))
            attempt = ACCEPTED;
        else if (reply.status < HTTP_FIRST_SERVER_ERROR && reply.status != HTTP_TOO_MANY_REQUESTS &&
                 reply.status != HTTP_TIMEOUT)
            attempt = REFUSED;
    }
    buffer_free(&reply.body);
    return attempt;
}

// How much longer a request that was first tried at `since` may go on.
static int64_t patience_left(const struct spool *spool, int64_t since)
{
    if (spool->settings.mode == PUSH_LIVE && !spool->is_closing)
        return LONGEST_DELAY;
    if (spool->settings.mode == PUSH_LIVE)
        since = spool->closing_since;
    return since + spool->settings.patience - clock_monotonic_ns();
}

// Closing a live spool cuts the pause short, once, so that it gets a last try.
static void back_off(struct spool *spool, int64_t delay)
{
    bool may_wake = spool->settings.mode == PUSH_LIVE && !spool->is_closing;
    int64_t until = clock_unix_ns() + delay;
    struct timespec deadline = {.tv_sec = until / NS_PER_S, .tv_nsec = (int32_t)(until % NS_PER_S)};
    while (!(may_wake && spool->is_closing) &&
           pthread_cond_timedwait(&spool->changed, &spool->lock, &deadline) == 0)
        continue;
}

// The lock is held, except while posting and pausing.
static bool deliver(struct spool *spool, const struct push_batch *batch)
{
    int64_t since = clock_monotonic_ns();
    for (int64_t delay = FIRST_DELAY;; delay = MIN(delay * 2, LONGEST_DELAY)) {
        if (clock_unix_ns() - batch->oldest_unix_ns > PUSH_MAX_AGE)
            return error_set(&spool->outcome.last_failure,
                             "profiles waited until they were too old for the server");
        struct error failure;
        pthread_mutex_unlock(&spool->lock);
        enum attempt attempt = post(spool, batch, &failure);
        pthread_mutex_lock(&spool->lock);
        if (attempt == ACCEPTED)
            return true;
        spool->outcome.last_failure = failure;
        int64_t left = patience_left(spool, since);
        spool->has_given_up = left <= 0 || (attempt == REFUSED && spool->settings.mode == PUSH_WHOLE);
        if (attempt == REFUSED || spool->has_given_up)
            return false;
        // The random part keeps a fleet from returning to a recovered server all at once.
        back_off(spool, MIN(delay - (int64_t)(system_random() % (uint64_t)(delay / 4)), left));
    }
}

static void *send_all(void *context)
{
    struct spool *spool = context;
    pthread_mutex_lock(&spool->lock);
    while (spool->queue.count || !spool->is_closing) {
        if (!spool->queue.count) {
            pthread_cond_wait(&spool->changed, &spool->lock);
            continue;
        }
        struct push_batch batch = take_oldest(spool);
        if (!spool->has_given_up && deliver(spool, &batch)) {
            spool->outcome.sent += batch.profile_count;
            buffer_free(&batch.body);
        } else {
            drop(spool, &batch);
        }
    }
    pthread_mutex_unlock(&spool->lock);
    return NULL;
}

static void destroy(struct spool *spool)
{
    pthread_cond_destroy(&spool->changed);
    pthread_mutex_destroy(&spool->lock);
    array_free(&spool->queue);
    free(spool);
}

struct spool *spool_start(const struct spool_settings *settings, struct error *err)
{
    struct spool *spool = xcalloc(1, sizeof *spool);
    spool->settings = *settings;
    pthread_mutex_init(&spool->lock, NULL);
    pthread_cond_init(&spool->changed, NULL);
    int failure = pthread_create(&spool->thread, NULL, send_all, spool);
    if (!failure)
        return spool;
    error_fill(err, false, "cannot start a thread to send profiles: %s", strerror(failure));
    destroy(spool);
    return NULL;
}

void spool_add(struct spool *spool, struct push_batch *batch)
{
    pthread_mutex_lock(&spool->lock);
    while (spool->queue.count && spool->size + batch->body.size > spool->settings.capacity) {
        if (spool->settings.mode == PUSH_WHOLE) {
            pthread_cond_wait(&spool->changed, &spool->lock);
            continue;
        }
        struct push_batch oldest = take_oldest(spool);
        drop(spool, &oldest);
        if (!*spool->outcome.last_failure.message)
            error_fill(&spool->outcome.last_failure, false,
                       "the server took profiles more slowly than they were made");
    }
    array_push(&spool->queue, *batch);
    spool->size += batch->body.size;
    *batch = (struct push_batch){0};
    pthread_cond_broadcast(&spool->changed);
    pthread_mutex_unlock(&spool->lock);
}

void spool_progress(struct spool *spool, struct push_outcome *out)
{
    pthread_mutex_lock(&spool->lock);
    *out = spool->outcome;
    pthread_mutex_unlock(&spool->lock);
}

void spool_finish(struct spool *spool, struct push_outcome *out)
{
    pthread_mutex_lock(&spool->lock);
    spool->is_closing = true;
    spool->closing_since = clock_monotonic_ns();
    pthread_cond_broadcast(&spool->changed);
    pthread_mutex_unlock(&spool->lock);
    pthread_join(spool->thread, NULL);
    *out = spool->outcome;
    destroy(spool);
}
