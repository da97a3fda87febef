#include "record/linux/recorder.h"

#include <errno.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/log.h"
#include "base/system.h"
#include "base/units.h"
#include "record/linux/warm_up.h"
#include "trace/file.h"

enum {
    // The BPF ring is shared by all CPUs.
    RING_PER_CPU = 256 * KIB,
    USUAL_RING_LEAST = 16 * MIB,
    USUAL_RING_MOST = 32 * MIB,
    SMALLEST_RING = 64 * KIB,
    LARGEST_RING = 1 * GIB,
    // Perf rings are for each CPU. Without BPF they carry copies of stacks.
    MAPPINGS_RING = 512 * KIB,
    COPIES_RING = 4 * MIB,
    PERF_RINGS_IN_ALL = 64 * MIB,
    RAISED_NICENESS = -10,
};

static const int64_t last_names_patience = 200 * NS_PER_MS;

int64_t recorder_now(const struct recorder *recorder)
{
    return clock_monotonic_ns() - recorder->origin;
}

void recorder_wake_on(struct recorder *recorder, int fd)
{
    struct epoll_event event = {.events = EPOLLIN | EPOLLET, .data.fd = fd};
    epoll_ctl(recorder->poller, EPOLL_CTL_ADD, fd, &event);
}

static void raise_limit(int resource, struct rlimit *before)
{
    getrlimit(resource, before);
    setrlimit(resource, &(struct rlimit){before->rlim_max, before->rlim_max});
}

// Before any thread starts, so that all of them block the signals.
static bool take_over_process(struct recorder *recorder, struct error *err)
{
    raise_limit(RLIMIT_NOFILE, &recorder->inherited.open_files);
    raise_limit(RLIMIT_MEMLOCK, &recorder->inherited.locked_memory);
    static const int taken[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGCHLD, SIGPIPE, SIGXFSZ};
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < COUNT_OF(taken); i++)
        sigaddset(&signals, taken[i]);
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler == SIG_IGN) // under nohup
        sigdelset(&signals, SIGHUP);
    signal(SIGCHLD, SIG_DFL); // if it were ignored, the command's exit status would be lost
    sigprocmask(SIG_BLOCK, &signals, &recorder->inherited.blocked_signals);
    recorder->signals = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
    recorder->poller = epoll_create1(EPOLL_CLOEXEC);
    if (recorder->signals < 0 || recorder->poller < 0)
        return error_set(err, "cannot wait for events: %s", strerror(errno));
    recorder_wake_on(recorder, recorder->signals);
    return true;
}

// A machine worth recording is often overloaded, and a starved recorder loses events. The namer takes the
// raised priority too; no process that we start does. A niceness that the user chose stands.
static struct namer *start_namer_with_priority(struct error *err)
{
    bool is_raised = getpriority(PRIO_PROCESS, 0) == 0 && sched_getscheduler(0) == SCHED_OTHER &&
                     setpriority(PRIO_PROCESS, 0, RAISED_NICENESS) == 0;
    struct namer *namer = namer_create(err);
    if (is_raised && sched_setscheduler(0, SCHED_OTHER | SCHED_RESET_ON_FORK, &(struct sched_param){0}) != 0)
        setpriority(PRIO_PROCESS, 0, 0);
    return namer;
}

static size_t power_of_two_within(size_t size)
{
    return (size_t)1 << (sizeof(unsigned long long) * 8 - 1 - (size_t)__builtin_clzll(size));
}

static const struct linux_settings *settings_of(const struct recorder *recorder)
{
    return (const struct linux_settings *)recorder->options->backend_settings;
}

static size_t asked_ring_size(const struct recorder *recorder, size_t otherwise)
{
    int64_t asked = settings_of(recorder)->buffer_size;
    return power_of_two_within(asked > 0 ? (size_t)MIN(MAX(asked, SMALLEST_RING), LARGEST_RING) : otherwise);
}

static size_t bpf_ring_size(const struct recorder *recorder)
{
    size_t size = (size_t)sysconf(_SC_NPROCESSORS_ONLN) * RING_PER_CPU;
    return asked_ring_size(recorder, MIN(MAX(size, (size_t)USUAL_RING_LEAST), (size_t)USUAL_RING_MOST));
}

static size_t perf_ring_size(const struct recorder *recorder)
{
    size_t share = PERF_RINGS_IN_ALL / (size_t)sysconf(_SC_NPROCESSORS_ONLN);
    if (recorder->probes)
        return power_of_two_within(MIN(share, (size_t)MAPPINGS_RING));
    return asked_ring_size(recorder, MIN(MAX(share, (size_t)MAPPINGS_RING), (size_t)COPIES_RING));
}

// On failure `no_bpf` completes "... needs".
static bool open_probes(struct recorder *recorder, struct error *no_bpf)
{
    if (settings_of(recorder)->no_bpf)
        return error_set(no_bpf, "BPF, which --no-bpf turns off");
    if (!probes_are_possible(no_bpf))
        return false;
    recorder->probes = probes_open(bpf_ring_size(recorder), recorder_handle_event, recorder, no_bpf);
    if (!recorder->probes)
        return error_context(no_bpf, "BPF");
    recorder_wake_on(recorder, probes_wake_fd(recorder->probes));
    return true;
}

static void describe(struct recorder *recorder)
{
    struct buffer profiles = {0};
    ARRAY_EACH (profile, &recorder->profiles)
        buffer_printf(&profiles, "%s%s", profiles.size ? "," : "", *profile);
    trace_set_fact(recorder->trace, FACT_PROFILES, buffer_text(&profiles));
    buffer_free(&profiles);
    trace_set_fact(recorder->trace, "recorded with", recorder->probes ? "BPF" : "perf events");
    recorder->trace->cpu_count = (uint32_t)recorder->perf.rings.count;
}

static bool open_kernel_side(struct recorder *recorder, struct error *err)
{
    struct error no_bpf;
    bool has_bpf = open_probes(recorder, &no_bpf);
    if (!perf_rings_open(&recorder->perf, perf_ring_size(recorder), recorder_handle_perf, recorder, err))
        return false;
    ARRAY_EACH (ring, &recorder->perf.rings)
        recorder_wake_on(recorder, ring->fd);
    watches_init(&recorder->watches);
    code_files_init(&recorder->files, recorder->options->keep.in_memory);
    recorder->kernel.probes = recorder->probes;
    recorder->rules =
        (struct rules){.probes = recorder->probes, .perf = &recorder->perf, .files = &recorder->files};
    recorder->tasks = (struct tasks){recorder->trace, &recorder->files, recorder_handle_change, recorder};
    describe(recorder);
    if (!sources_prepare(recorder, has_bpf ? NULL : &no_bpf, err))
        return false;
    if (has_bpf || perf_may_sample_kernel()) // while no buffer is filling
        kernel_frames_read_symbols(&recorder->kernel);
    if (has_bpf && recorder->files.vdso)
        rules_load(&recorder->rules, recorder->files.vdso);
    if (!has_bpf && geteuid() != 0)
        recorder->notice =
            "recording without root; sudo would add kernel frames, stacks of any depth and brief processes";
    else if (!has_bpf && !settings_of(recorder)->no_bpf)
        recorder->notice =
            arena_format(&recorder->arena, "stacks are cut at 64 KB; more needs %s", no_bpf.message);
    return true;
}

struct recorder *recorder_open(const struct record_options *options, const text_array *profiles,
                               struct error *err)
{
    struct recorder *recorder = xcalloc(1, sizeof *recorder);
    recorder->options = options;
    recorder->poller = recorder->signals = -1;
    recorder->origin = clock_monotonic_ns();
    recorder_create_trace(recorder);
    if (take_over_process(recorder, err) && sources_choose(recorder, profiles, err) &&
        target_find(&recorder->target, options, err) && (recorder->namer = start_namer_with_priority(err)) &&
        open_kernel_side(recorder, err))
        return recorder;
    recorder_close(recorder);
    return NULL;
}

bool recorder_start_sources(struct recorder *recorder, struct error *err)
{
    if (recorder->options->delay > 0) { // drop what came and went meanwhile
        tasks_forget_exited(&recorder->tasks, INT64_MAX);
        recorder_next_segment(recorder);
    }
    recorder->phase = PHASE_RECORDING;
    ARRAY_EACH (source, &recorder->sources)
        if (source->type->start && !source->type->start(source, err))
            return false;
    return true;
}

static void set_origin(struct recorder *recorder)
{
    recorder->origin = clock_monotonic_ns() + recorder->options->delay;
    recorder->trace->start_unix_ns = clock_unix_ns() + recorder->options->delay;
}

bool recorder_begin(struct recorder *recorder, struct error *err)
{
    recorder->phase = PHASE_DELAY;
    set_origin(recorder);
    if (!target_attach(recorder, err))
        return false;
    warm_up_rules(recorder);
    set_origin(recorder); // both can take a while
    if (recorder->options->delay == 0 && !recorder_start_sources(recorder, err))
        return false;
    return !recorder->options->command || launch_release(&recorder->launch, err);
}

// Debug information can be slow to read or to fetch, so the user may give up on it.
static void wait_for_names(struct recorder *recorder, void (*flush)(void *context), void *context)
{
    while (!namer_exchange(recorder->namer, recorder->trace, last_names_patience) &&
           !recorder_take_signal(recorder)) {
        log_progress("Naming functions; Ctrl-C leaves the rest unnamed");
        flush(context);
    }
    log_progress_clear();
}

int recorder_take_signal(struct recorder *recorder)
{
    int ending = 0;
    struct signalfd_siginfo signal;
    while (read(recorder->signals, &signal, sizeof signal) == sizeof signal) {
        if (signal.ssi_signo == SIGCHLD || signal.ssi_signo == SIGPIPE || signal.ssi_signo == SIGXFSZ)
            continue;
        ending = (int)signal.ssi_signo;
        // The terminal's signals reach the command by themselves.
        if (recorder->launch.pid != 0 && !recorder->launch.has_ended && signal.ssi_code != SI_KERNEL)
            kill((pid_t)recorder->launch.pid, ending);
    }
    return ending;
}

void recorder_stop(struct recorder *recorder)
{
    recorder->trace->duration = MAX(recorder_now(recorder), 0);
    if (recorder->probes)
        probes_settings(recorder->probes)->is_stopped = true;
    watches_disable(&recorder->watches);
    ARRAY_EACH (source, &recorder->sources)
        if (source->type->stop)
            source->type->stop(source);
}

void recorder_finish(struct recorder *recorder, void (*flush)(void *context), void *context)
{
    recorder->phase = PHASE_STOPPED;
    stacks_tick(recorder); // while the runtimes can still name code
    ARRAY_EACH (source, &recorder->sources)
        if (source->type->finish)
            source->type->finish(source, recorder->trace->duration);
    recorder_tick(recorder);
    wait_for_names(recorder, flush, context);
}

void recorder_close(struct recorder *recorder)
{
    if (!recorder)
        return;
    sources_destroy(recorder);
    namer_destroy(recorder->namer);
    launch_free(&recorder->launch);
    watches_free(&recorder->watches);
    perf_rings_close(&recorder->perf);
    stacks_free(&recorder->stacks);
    tasks_free(&recorder->tasks);
    rules_free(&recorder->rules);
    code_files_free(&recorder->files);
    probes_close(recorder->probes);
    kernel_frames_free(&recorder->kernel);
    target_free(&recorder->target);
    segment_writer_destroy(recorder->writer);
    trace_destroy(recorder->trace);
    buffer_free(&recorder->flushed);
    array_free(&recorder->profiles);
    array_free(&recorder->warnings);
    arena_free(&recorder->arena);
    if (recorder->poller >= 0)
        close(recorder->poller);
    if (recorder->signals >= 0)
        close(recorder->signals);
    free(recorder);
}
