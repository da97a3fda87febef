// What the sources that watch system calls share: the start of a row, and counting the calls that BPF did
// not report. Such a source's state begins with a struct calls.
#ifndef CULPRIT_RECORD_LINUX_SOURCES_CALLS_H
#define CULPRIT_RECORD_LINUX_SOURCES_CALLS_H

#include "record/linux/sources/stack_cache.h"

struct calls {
    struct bpf_object_skeleton *skeleton;
    const uint64_t *foreign; // the object's count of calls by 32-bit programs
    uint64_t foreign_counted, skipped_counted;
    struct stack_cache stacks;
};

bool calls_load(struct source *source, struct bpf_object_skeleton *skeleton, const uint64_t *foreign,
                struct error *err);

bool calls_start(struct source *source, struct error *err);
void calls_count_missed(struct source *source, int64_t now);

// The part of a source_type that is the same for all of them.
#define CALLS_SOURCE_FIELDS                                                                                  \
    .needs_bpf = true, .start = calls_start, .tick = calls_count_missed, .finish = calls_count_missed

// Sets EVENT_TIME, to `duration` before the event, EVENT_THREAD and EVENT_STACK.
void calls_begin_row(struct source *source, const struct cached_event *event, int64_t duration, int64_t *row);

// A call that a signal interrupts is seen with one of the kernel's own codes for restarting it, which no
// program gets. This gives -EINTR for those.
int64_t calls_result(int64_t seen);

#endif
