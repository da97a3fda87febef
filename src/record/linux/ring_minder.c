#include "record/linux/ring_minder.h"

#include <pthread.h>
#include <semaphore.h>
#include <time.h>

#include "base/system.h"
#include "base/units.h"

struct ring_minder {
    struct perf_rings *rings;
    pthread_t thread;
    sem_t stop;
};

static void *mind(void *argument)
{
    struct ring_minder *minder = argument;
    for (;;) {
        int64_t next = clock_monotonic_ns() + 2 * NS_PER_MS;
        if (sem_clockwait(&minder->stop, CLOCK_MONOTONIC,
                          &(struct timespec){next / NS_PER_S, next % NS_PER_S}) == 0)
            return NULL;
        perf_rings_set_aside(minder->rings);
    }
}

struct ring_minder *ring_minder_start(struct perf_rings *rings)
{
    struct ring_minder *minder = xcalloc(1, sizeof *minder);
    minder->rings = rings;
    sem_init(&minder->stop, 0, 0);
    if (pthread_create(&minder->thread, NULL, mind, minder) == 0)
        return minder;
    free(minder);
    return NULL;
}

void ring_minder_stop(struct ring_minder *minder)
{
    if (!minder)
        return;
    sem_post(&minder->stop);
    pthread_join(minder->thread, NULL);
    free(minder);
}
