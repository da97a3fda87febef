// One recording on Linux, from set-up to the finished file. This is the view from inside: sources use
// source.h. Everything here runs on the thread that made the recorder.
//
//     kernel -> probes, perf rings -> lifetimes, sources -> stacks -> trace -> segments -> store
#ifndef CULPRIT_RECORD_LINUX_RECORDER_H
#define CULPRIT_RECORD_LINUX_RECORDER_H

#include "record/linux/kernel_frames.h"
#include "record/linux/namer.h"
#include "record/linux/rules.h"
#include "record/linux/source.h"
#include "record/linux/stacks.h"
#include "record/linux/store.h"
#include "record/linux/target.h"
#include "record/linux/watch.h"

// The options that only Linux has. Each source's settings follow them in options->backend_settings.
struct linux_settings {
    int64_t buffer_size;
    bool no_bpf;
};

enum phase {
    PHASE_SETUP,
    PHASE_DELAY, // the target is followed, but nothing is kept
    PHASE_RECORDING,
    PHASE_STOPPED,
};

// A backlog is read one flush at a time, so that limits in bytes hold.
struct pause {
    bool is_allowed, is_on;
    uint32_t bpf_records; // taken in this drain
};

struct recorder {
    const struct record_options *options;
    enum phase phase;
    struct arena arena;
    text_array profiles;          // with those that they include
    const char *notice;           // what is missing without BPF, or NULL
    text_array warnings;          // restated in each segment
    ARRAY(struct source) sources; // a source's number is its index plus one

    struct inherited_state inherited;
    int poller;  // epoll
    int signals; // signalfd
    struct target target;
    struct launch launch;

    struct probes *probes; // NULL without BPF
    struct perf_rings perf;
    struct watches watches;
    struct code_files files;
    struct rules rules;
    struct tasks tasks;
    struct stacks stacks;
    struct kernel_frames kernel;
    struct namer *namer;

    int64_t origin;        // CLOCK_MONOTONIC at time 0
    int64_t drained_until; // CLOCK_MONOTONIC
    int64_t unread_since;  // the same, or earlier if a source's own buffer was left with a backlog
    struct pause pause;
    struct trace *trace;
    struct segment_writer *writer;
    struct buffer flushed;     // what the last flush wrote
    size_t flushed_dictionary; // trace_dictionary_size then
    struct store *store;       // the caller's, who sets it before recorder_begin

    bool has_missed;                    // something that was asked for
    uint64_t rows;                      // written so far
    uint64_t dropped;                   // rows of this segment that did not fit in the ring
    uint64_t lost;                      // events, in past segments
    uint64_t lost_counted[SOURCES_MAX]; // of settings->lost
};

// The size of the struct linux_settings and every source's settings that precede this source's.
size_t source_settings_offset(const struct source_type *type);

// sources.c
// Whether the options turn on the source whose first option has this name.
bool sources_have_option(const struct record_options *options, const char *name);
bool sources_choose(struct recorder *recorder, const text_array *profiles, struct error *err);
// Checks that each can run, and prepares it. `no_bpf` says why there is no BPF, if there is none.
bool sources_prepare(struct recorder *recorder, const struct error *no_bpf, struct error *err);
void sources_destroy(struct recorder *recorder);

// recorder.c: opening does all that can fail before the workload starts, and beginning starts it.
struct recorder *recorder_open(const struct record_options *options, const text_array *profiles,
                               struct error *err);
bool recorder_begin(struct recorder *recorder, struct error *err);
// At the end of the delay.
bool recorder_start_sources(struct recorder *recorder, struct error *err);
// Detaches. What is in the buffers is still to be drained.
void recorder_stop(struct recorder *recorder);
// Then takes in the last rows and names, calling `flush` while those are slow. One more flush completes the
// segment.
void recorder_finish(struct recorder *recorder, void (*flush)(void *context), void *context);
// Accepts NULL.
void recorder_close(struct recorder *recorder);

// The time in the trace.
int64_t recorder_now(const struct recorder *recorder);
void recorder_wake_on(struct recorder *recorder, int fd);
// A signal that asks us to stop, if one has come, or 0. It is passed on to the command.
int recorder_take_signal(struct recorder *recorder);

// events.c: the handlers of the two kinds of buffer, and of changes to tasks.
bool recorder_handle_event(void *context, const struct event_header *event);
void recorder_handle_perf(void *context, const struct perf_record *record);
void recorder_handle_change(void *context, const struct task_change *change);
// Empties the buffers, unless a flush must come first. False if more is waiting.
bool recorder_drain(struct recorder *recorder);
// Whether a reader that has come as far as this CLOCK_MONOTONIC time should leave the rest for later.
// `taken` counts a buffer's records from 0 in each drain: it always gets a few, so a flood starves no other.
bool recorder_should_pause(struct recorder *recorder, uint32_t *taken, uint64_t time);

// segments.c
void recorder_create_trace(struct recorder *recorder);
// Lets the sources add their periodic rows, and counts what was lost.
void recorder_tick(struct recorder *recorder);
bool recorder_has_much_to_flush(const struct recorder *recorder);
// Any more could take the store past a limit in bytes.
bool recorder_must_flush(const struct recorder *recorder);
// Writes what is new to the store, and leaves a copy in `flushed`.
bool recorder_flush(struct recorder *recorder, struct error *err);
// After a flush. What the namer has not yet answered stays unnamed.
void recorder_next_segment(struct recorder *recorder);
uint64_t recorder_lost(const struct recorder *recorder);

#endif
