// Drives a recorder through time: empties its buffers, flushes, changes segments, tests the triggers and
// decides when it is over. `record` and a named recording both step it. One thread.
#ifndef CULPRIT_RECORD_LINUX_RUN_H
#define CULPRIT_RECORD_LINUX_RUN_H

#include "record/linux/readings.h"
#include "record/linux/recorder.h"

struct armed_trigger {
    struct trigger trigger;
    bool stops; // otherwise it saves
};

// Is told of each flush.
struct run_listener {
    void (*flushed)(void *context, const struct buffer *bytes, bool begins_segment);
    void *context;
};

struct run {
    const struct record_options *options;
    const char *destination; // after which --save-when names its files
    struct recorder *recorder;
    struct store *store;

    // The driver may set these at any time.
    struct run_listener listener;
    bool is_patient;    // see target_has_ended
    bool is_watched;    // someone is waiting for each flush, so flush more often
    bool wants_segment; // is cleared when the next one begins

    char *ending; // why it is over, or NULL
    bool has_failed;
    struct error failure;

    // Times in the trace; NO_VALUE for never.
    int64_t last_drain, next_flush, next_naming, next_sweep, segment_due_since, stop_time, save_time;
    bool is_behind, begins_segment;
    bool is_quiet;    // no descriptor woke the last step, so none need be tried
    bool has_drained; // while the store was copying

    ARRAY(struct armed_trigger) triggers;
    const char *stop_cause;
    struct readings readings;
    int64_t saves;
    ARRAY(struct launch) hooks; // of --on-save, still running
    struct arena arena;
};

// Does all that can fail before the workload starts. The rows go to `path`. On failure, run_close is still
// due.
bool run_open(struct run *run, const struct record_options *options, const char *path,
              const char *destination, struct error *err);
bool run_begin(struct run *run, struct error *err);

// Waits briefly for events and handles them. False once it is over.
bool run_step(struct run *run);
// Does nothing if it is over already.
void run_end(struct run *run, const char *format, ...) PRINTF_LIKE(2);

void run_mark(struct run *run, const char *text);
// Writes all that is held to `fd`, as a complete file, and goes on recording.
bool run_save(struct run *run, int fd, struct error *err);

// Completes the file. Fails if the recording was cut short, though the file may hold most of it.
bool run_finish(struct run *run, struct error *err);
// Lets go of the kernel and the file, which without run_finish is discarded.
void run_release(struct run *run);
// Does that too, and waits for --on-save commands. Accepts a zeroed struct.
void run_close(struct run *run);

// run_triggers.c
bool run_arm_triggers(struct run *run, struct error *err);
// Just before each flush.
void run_test_triggers(struct run *run);
// Makes the save that a trigger asked for, if it is due or `is_ending`.
void run_save_if_due(struct run *run, bool is_ending);
// Starts the --on-save command, if there is one, on a file that has been completed.
void run_hook(struct run *run, const char *path);
void run_reap_hooks(struct run *run, bool wait);

#endif
