#include "server/job.h"

#include <pthread.h>

#include "base/log.h"
#include "base/system.h"
#include "base/text.h"
#include "base/units.h"

#define HEARTBEAT_NS (100 * NS_PER_MS)

struct job {
    const struct api_call *call;
    struct api_request request;
    atomic_bool cancelled;
    pthread_t thread;
    bool has_thread;

    pthread_mutex_t lock;
    pthread_cond_t finished;
    bool is_finished;
    struct buffer answer; // the job's thread's, until it is finished

    struct buffer heartbeat;
    struct buffer *sending;
    size_t sent;
};

void api_answer_error(struct buffer *out, const struct error *err)
{
    out->size = 0;
    struct buffer clean = {0}; // a long message is cut, perhaps within a character
    text_append_clean(&clean, err->message, strlen(err->message));
    buffer_puts(out, "{\"error\":");
    text_append_json(out, buffer_text(&clean));
    buffer_puts(out, ",\"option\":");
    text_append_json(out, err->option ? err->option : "");
    buffer_putc(out, '}');
    buffer_free(&clean);
}

static void finish(struct job *job, const struct error *failure)
{
    if (failure)
        api_answer_error(&job->answer, failure);
    buffer_putc(&job->answer, '\n');
    pthread_mutex_lock(&job->lock);
    job->is_finished = true;
    pthread_cond_signal(&job->finished);
    pthread_mutex_unlock(&job->lock);
}

static void *run(void *argument)
{
    struct job *job = argument;
    struct error err = {0};
    finish(job, job->call->answer(&job->request, &job->answer, &err) ? NULL : &err);
    return NULL;
}

struct job *job_start(const struct api_call *call, const struct analyzer *analyzer, json_t *body)
{
    struct job *job = xcalloc(1, sizeof *job);
    job->call = call;
    job->request = (struct api_request){analyzer, body, &job->cancelled};
    job->sending = &job->heartbeat;
    pthread_mutex_init(&job->lock, NULL);
    pthread_cond_init(&job->finished, NULL);
    int failure = pthread_create(&job->thread, NULL, run, job);
    job->has_thread = !failure;
    if (failure) {
        struct error err = {0};
        error_set(&err, "cannot start a thread: %s", strerror(failure));
        finish(job, &err);
    }
    return job;
}

static bool finishes_soon(struct job *job)
{
    int64_t deadline = clock_unix_ns() + HEARTBEAT_NS;
    struct timespec until = {.tv_sec = deadline / NS_PER_S, .tv_nsec = (int32_t)(deadline % NS_PER_S)};
    pthread_mutex_lock(&job->lock);
    for (int timed_out = 0; !job->is_finished && !timed_out;)
        timed_out = pthread_cond_timedwait(&job->finished, &job->lock, &until);
    bool is_finished = job->is_finished;
    pthread_mutex_unlock(&job->lock);
    return is_finished;
}

static void write_heartbeat(struct buffer *line)
{
    struct buffer progress = {0};
    log_progress_text(&progress);
    line->size = 0;
    buffer_puts(line, "{\"progress\":");
    text_append_json(line, buffer_text(&progress));
    buffer_puts(line, "}\n");
    buffer_free(&progress);
}

size_t job_read(struct job *job, char *out, size_t capacity)
{
    if (job->sending == &job->heartbeat && job->sent == job->heartbeat.size) {
        job->sent = 0;
        if (finishes_soon(job))
            job->sending = &job->answer;
        else
            write_heartbeat(&job->heartbeat);
    }
    size_t size = MIN(capacity, job->sending->size - job->sent);
    memcpy(out, job->sending->data + job->sent, size);
    job->sent += size;
    return size;
}

void job_destroy(struct job *job)
{
    atomic_store(&job->cancelled, true);
    if (job->has_thread)
        pthread_join(job->thread, NULL);
    pthread_cond_destroy(&job->finished);
    pthread_mutex_destroy(&job->lock);
    json_decref(job->request.body);
    buffer_free(&job->answer);
    buffer_free(&job->heartbeat);
    free(job);
}
