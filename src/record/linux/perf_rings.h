// The kernel's perf buffers, one for each CPU, which all of a recording's perf events write to. Their
// records come out merged in time order. One thread at a time.
#ifndef CULPRIT_RECORD_LINUX_PERF_RINGS_H
#define CULPRIT_RECORD_LINUX_PERF_RINGS_H

#include <linux/perf_event.h>

#include "base/array.h"
#include "base/buffer.h"
#include "base/cursor.h"

// A record lasts for the call that it is passed to.
struct perf_record {
    uint32_t type; // PERF_RECORD_*
    uint16_t misc;
    uint32_t pid, tid; // of the task that was running
    uint32_t cpu;
    int64_t time;       // CLOCK_MONOTONIC
    uint64_t event_id;  // of the event that was opened, also if a child's copy of it wrote this
    uint64_t ip;        // of a sample
    struct cursor body; // of a sample, what follows its CPU; of any other record, what follows the header
};

typedef void perf_record_handler(void *context, const struct perf_record *record);

struct perf_ring {
    uint32_t cpu;
    int fd;
    struct perf_event_mmap_page *page;
    uint64_t head, tail;
    struct buffer backlog; // records that come before those at the tail
    size_t backlog_taken;
    int64_t next_time; // of the oldest record; INT64_MAX if there is none
};

struct perf_rings {
    ARRAY(struct perf_ring) rings;
    size_t size;         // of each ring's data
    int64_t seen_until;  // every record up to this time is below its ring's `head`
    int64_t quiet_until; // none is waiting from before this time
    perf_record_handler *handle;
    void *context;
    uint8_t *record; // the one that is being handled
};

// Takes up to `size` bytes for each CPU, and less where the limit on locked memory demands it.
bool perf_rings_open(struct perf_rings *rings, size_t size, perf_record_handler *handle, void *context,
                     struct error *err);

// Sets the clock and the fields that records must have to share a ring.
void perf_rings_prepare(struct perf_event_attr *attr);

// Handles every record up to `time`, which must not lie in the future.
void perf_rings_drain(struct perf_rings *rings, int64_t time);

// Makes room in the kernel's buffers without handling anything, up to a limit. It may be called during a
// handler.
void perf_rings_set_aside(struct perf_rings *rings);

// Accepts a zeroed struct.
void perf_rings_close(struct perf_rings *rings);

// The system call. The descriptor closes on exec; -1 and errno on failure.
int perf_event_open(struct perf_event_attr *attr, int pid, int cpu, unsigned flags);

// Root in a user namespace may not, and an ordinary user may if the setting allows it.
bool perf_may_sample_kernel(void);

// Explains that call's errno, with its cure. Yields false.
bool perf_event_error(int code, struct error *err);

#endif
