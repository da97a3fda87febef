// Keeps perf's buffers from filling while the recorder's thread is busy. Without root they hold only a few
// milliseconds of samples. The rings are the minder's until it is stopped.
#ifndef CULPRIT_RECORD_LINUX_RING_MINDER_H
#define CULPRIT_RECORD_LINUX_RING_MINDER_H

#include "record/linux/perf_rings.h"

struct ring_minder;

// NULL if no thread can be started.
struct ring_minder *ring_minder_start(struct perf_rings *rings);
// Accepts NULL.
void ring_minder_stop(struct ring_minder *minder);

#endif
