#include "record/linux/named/service.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/output_file.h"
#include "base/system.h"
#include "base/text.h"
#include "base/units.h"
#include "record/linux/named/message.h"
#include "record/linux/named/push.h"
#include "record/linux/named/subscribers.h"
#include "record/linux/run.h"

static const int64_t request_patience = 200 * NS_PER_MS;
static const int64_t naming_patience = 15 * NS_PER_MS;

struct service {
    struct entry *entry;
    const struct record_options *options;
    const struct start_settings *settings;
    struct run run;
    struct recording_status status;
    struct arena arena;
    int listener;
    pid_t caller; // with whom it ends, or 0
    subscribers subscribers;
    struct segment_push *push; // or NULL
    char *push_text;           // what the status points to
    int ender;                 // the client that asked it to stop or cancel, or -1
    bool is_cancelled;
    int64_t setup_cpu_time; // left out of its running cost
};

static const char *keep_text(struct service *service, char *text)
{
    const char *copy = arena_strdup(&service->arena, text);
    free(text);
    return copy;
}

static char *describe_mode(const struct keep_options *keep)
{
    const char *where = keep->in_memory ? "in memory" : "on disk";
    if (keep->ring_time > 0)
        return xformat("a ring of %s %s", format_duration(keep->ring_time).text, where);
    if (keep->ring_size > 0)
        return xformat("a ring of %s %s", format_size(keep->ring_size).text, where);
    return xstrdup(keep_rotates(keep) ? "dated files" : keep->append ? "appending" : "sequential");
}

static int64_t own_cpu_time(void)
{
    struct timespec used;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return used.tv_sec * NS_PER_S + used.tv_nsec;
}

static void update_status(struct service *service)
{
    const struct recorder *recorder = service->run.recorder;
    struct recording_status *status = &service->status;
    status->start_unix_ns = recorder->trace->start_unix_ns;
    status->elapsed =
        recorder->phase == PHASE_STOPPED ? recorder->trace->duration : MAX(recorder_now(recorder), 0);
    status->size = (int64_t)store_size(service->run.store);
    status->events = (int64_t)recorder->rows;
    status->lost_events = (int64_t)recorder_lost(recorder);
    status->saves = service->run.saves;
    status->cpu_time = own_cpu_time() - service->setup_cpu_time;
    status->sampling_time = recorder->probes ? (int64_t)probes_settings(recorder->probes)->sampling_time : 0;
    status->memory = resident_memory((uint32_t)getpid());
    if (service->push) {
        free(service->push_text);
        status->push = service->push_text = segment_push_describe(service->push);
    }
}

static void answer(const struct service *service, int client, const struct error *failure, int fd)
{
    struct buffer bytes = {0};
    if (failure)
        buffer_puts(&bytes, failure->message);
    else
        recording_status_encode(&service->status, &bytes);
    message_send(client, failure ? ANSWER_FAILED : ANSWER_DONE, bytes.data, bytes.size, fd);
    buffer_free(&bytes);
}

// A ring in memory goes by way of the state folder, so it must not be stopped unless it fits there.
static bool can_stop(const struct service *service, struct error *err)
{
    if (!service->options->keep.in_memory)
        return true;
    struct output_file *probe = output_file_open(store_path(service->run.store), 0, err);
    bool fits = probe && output_file_room(probe) > 2 * store_size(service->run.store);
    output_file_discard(probe);
    return fits ||
           error_set(err, "%s has no room for the ring; use `culprit save FILE`, then `culprit cancel`",
                     service->entry->folder_path);
}

static bool obey(struct service *service, struct message *request, int client, struct error *err)
{
    struct run *run = &service->run;
    if (request->kind == ASK_MARK) {
        run_mark(run, request->bytes);
    } else if (request->kind == ASK_SAVE && request->fd >= 0) {
        return run_save(run, request->fd, err);
    } else if (request->kind == ASK_SUBSCRIBE && request->fd >= 0) {
        subscribers_add(&service->subscribers, request->fd);
        request->fd = -1;
        run->wants_segment = true;
        run->next_flush = 0;
    } else if (request->kind == ASK_STOP || request->kind == ASK_CANCEL) {
        service->is_cancelled = request->kind == ASK_CANCEL;
        if (!service->is_cancelled && !can_stop(service, err))
            return false;
        service->ender = client;
        run_end(run, "it was stopped");
    } else if (request->kind != ASK_STATUS) {
        return error_set(err, "the recording was started by another version of culprit; use that one");
    }
    return true;
}

// The socket's mode keeps others out, and this is in case the folder's file system ignores it.
static bool is_owner(int client)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    return getsockopt(client, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
           (peer.uid == geteuid() || peer.uid == 0);
}

static void serve(struct service *service, int client)
{
    struct message request;
    struct error err;
    if (is_owner(client) && message_receive(client, request_patience, &request)) {
        bool ok = obey(service, &request, client, &err);
        if (request.fd >= 0)
            close(request.fd);
        if (client == service->ender) // it is answered once the file is complete
            return;
        update_status(service);
        answer(service, client, ok ? NULL : &err, -1);
    }
    close(client);
}

// So that a crash leaves a note of where the rows are.
static bool note_path(struct service *service, struct error *err)
{
    const char *path = service->options->keep.in_memory ? "" : store_path(service->run.store);
    if (*service->status.path && strcmp(path, service->status.path) == 0)
        return true;
    service->status.path = arena_strdup(&service->arena, path);
    if (keep_rotates(&service->options->keep))
        service->status.destination = service->status.path;
    return entry_write_status(service->entry, &service->status, err);
}

static void pass_on(struct service *service, const struct buffer *bytes, bool begins_segment)
{
    subscribers_publish(&service->subscribers, bytes, begins_segment);
    if (service->push)
        segment_push_add(service->push, bytes, begins_segment);
}

// Names trail their rows, so for a subscriber they are sent on at once.
static void publish(void *context, const struct buffer *bytes, bool begins_segment)
{
    struct service *service = context;
    struct recorder *recorder = service->run.recorder;
    pass_on(service, bytes, begins_segment);
    if (service->subscribers.count == 0 || !namer_exchange(recorder->namer, recorder->trace, naming_patience))
        return;
    struct error ignored; // it sticks, and the run meets it at its next flush
    recorder_flush(recorder, &ignored);
    pass_on(service, &recorder->flushed, false);
    subscribers_mark_named(&service->subscribers);
}

static void serve_until_end(struct service *service)
{
    struct run *run = &service->run;
    struct error failure;
    do {
        for (int client; !run->ending && !run->is_quiet &&
                         (client = accept4(service->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;)
            serve(service, client);
        subscribers_write(&service->subscribers);
        run->is_watched = service->subscribers.count > 0;
        if (service->push)
            run->wants_segment |=
                segment_push_is_due(service->push, recorder_now(run->recorder) - run->recorder->trace->begin);
        if (keep_rotates(&service->options->keep) && !note_path(service, &failure))
            log_warning("%s", failure.message);
        if (service->caller && getppid() != service->caller && !run->ending) {
            service->is_cancelled = true;
            run_end(run, "its caller ended");
        }
    } while (!run->ending && run_step(run));
}

// A pipe would keep whoever reads it waiting for as long as we run. A command may still use a terminal or
// file.
static void let_go_of_streams(bool all)
{
    int null = open("/dev/null", O_RDWR);
    for (int fd = STDIN_FILENO; null >= 0 && fd <= STDERR_FILENO; fd++)
        if (all || fd == STDIN_FILENO || (!isatty(fd) && lseek(fd, 0, SEEK_CUR) < 0))
            dup2(null, fd);
    if (null > STDERR_FILENO)
        close(null);
}

static bool open_run(struct service *service, struct error *err)
{
    const struct record_options *options = service->options;
    const char *name = service->entry->name;
    const char *file = strcmp(name, DEFAULT_RECORDING_NAME) == 0
                           ? DEFAULT_RECORDING_FILE
                           : arena_format(&service->arena, "%s.culprit", name);
    const char *destination = keep_text(service, absolute_path(options->output ? options->output : file));
    // A ring's file appears only when there is something to see in it.
    bool is_in_place = options->keep.append || keep_rotates(&options->keep) ||
                       (options->output && !keep_is_ring(&options->keep));
    bool saves_itself =
        options->duration > 0 || options->triggers.stop_when.count + options->triggers.save_when.count > 0;
    if ((options->output || saves_itself) && !check_writable(destination, err))
        return false;
    const char *path = is_in_place ? destination : keep_text(service, entry_rows_path(service->entry));
    if (!run_open(&service->run, options, path, destination, err))
        return false;
    if (!store_path(service->run.store))
        return error_usage(err, "a named recording needs a regular file, which %s is not", options->output);
    service->status.name = name;
    service->status.destination = destination;
    service->status.target = keep_text(service, target_describe(options));
    service->status.profiles =
        arena_strdup(&service->arena, trace_fact(service->run.recorder->trace, FACT_PROFILES));
    service->status.mode = keep_text(service, describe_mode(&options->keep));
    service->status.pid = getpid();
    service->status.is_appended = options->keep.append;
    service->status.start_unix_ns = clock_unix_ns();
    return true;
}

static bool begin(struct service *service, int starter, struct error *err)
{
    struct run *run = &service->run;
    if (service->settings->push.url) { // first, so that a command is launched without the secret
        service->push = segment_push_start(&service->settings->push, err);
        if (!service->push)
            return false;
    }
    if (!open_run(service, err) || !note_path(service, err))
        return false;
    if (service->push && !text_find_nocase(service->status.profiles, "cpu"))
        return error_usage(err, "--push sends CPU samples; add cpu to --profile");
    service->listener = entry_listen(service->entry, err);
    if (service->listener < 0)
        return false;
    recorder_wake_on(run->recorder, service->listener);
    run->listener = (struct run_listener){publish, service};
    run->is_patient = true;
    if (run->recorder->notice)
        log_note("%s", run->recorder->notice);
    if (starter >= 0)
        let_go_of_streams(false);
    if (!run_begin(run, err))
        return false;
    if (starter >= 0)
        let_go_of_streams(true);
    service->setup_cpu_time = own_cpu_time();
    return true;
}

// With no one there to collect it, it goes to its destination now.
static void deliver(struct service *service)
{
    struct recording_status *status = &service->status;
    struct error err;
    status->saved_itself = move_recording(status->path, status->destination, false, &err);
    if (status->saved_itself)
        status->path = status->destination;
    else // `stop` can still save it elsewhere
        status->ending = arena_format(&service->arena, "%s; then %s", status->ending, err.message);
}

static bool finish(struct service *service, struct error *err)
{
    struct run *run = &service->run;
    struct recording_status *status = &service->status;
    bool has_recorded = run->recorder->phase != PHASE_DELAY;
    bool ok = run_finish(run, err);
    update_status(service);
    struct file_info rows;
    status->state = RECORDING_FINISHED;
    status->ending = arena_strdup(&service->arena, run->ending);
    status->failure = ok ? "" : arena_strdup(&service->arena, err->message);
    status->path = has_recorded && file_inspect(store_path(run->store), &rows)
                       ? arena_strdup(&service->arena, store_path(run->store))
                       : "";
    if (service->ender < 0 && *status->path && !service->settings->waits_for_stop)
        deliver(service);
    struct error ignored; // it then reads as interrupted, and `stop` still finds the rows
    entry_write_status(service->entry, status, &ignored);
    if (status->saved_itself)
        run_hook(run, status->path);
    return ok && (status->saved_itself || service->ender >= 0 || error_set(err, "%s", status->ending));
}

// The BPF programs are gone before anyone is told that it has stopped. --on-save commands may run on.
static void wind_up(struct service *service, bool is_kept)
{
    if (service->listener >= 0)
        close(service->listener);
    entry_remove_socket(service->entry);
    subscribers_finish(&service->subscribers);
    if (service->run.recorder && service->options->kill)
        launch_terminate(&service->run.recorder->launch);
    run_release(&service->run);
    if (!is_kept)
        entry_remove(service->entry);
    if (service->ender >= 0) {
        answer(service, service->ender, NULL, service->entry->lock);
        close(service->ender);
    }
    entry_close(service->entry);
}

bool service_run(struct entry *entry, const struct record_options *options,
                 const struct start_settings *settings, int starter, int subscriber, struct error *err)
{
    struct service service = {
        .entry = entry,
        .options = options,
        .settings = settings,
        .status = recording_status_blank(),
        .listener = -1,
        .caller = settings->ends_with_caller ? getppid() : 0,
        .ender = -1,
    };
    if (subscriber >= 0)
        subscribers_add(&service.subscribers, subscriber);
    bool has_begun = begin(&service, starter, err);
    bool ok = has_begun;
    if (has_begun) {
        if (starter >= 0)
            answer(&service, starter, NULL, -1);
        else
            log_note("recording %s as %s", service.status.target, entry->name);
        serve_until_end(&service);
        ok = service.is_cancelled || finish(&service, err);
    }
    wind_up(&service, has_begun && !service.is_cancelled);
    if (!has_begun && starter >= 0)
        message_send(starter, err->is_usage ? ANSWER_MISUSED : ANSWER_FAILED, err->message,
                     strlen(err->message), -1);
    segment_push_finish(service.push, has_begun && !service.is_cancelled);
    free(service.push_text);
    run_close(&service.run);
    arena_free(&service.arena);
    return ok;
}
