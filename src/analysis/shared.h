// A count of references, for what a cache and the queries on several threads hold at once.
// It is the first member of the object that it counts.
#ifndef CULPRIT_ANALYSIS_SHARED_H
#define CULPRIT_ANALYSIS_SHARED_H

#include <pthread.h>
#include <stdatomic.h>

struct shared {
    atomic_int extra_references; // beyond that of whoever made it
    void (*destroy)(void *object);
};

static inline void *shared_retain(void *object)
{
    atomic_fetch_add(&((struct shared *)object)->extra_references, 1);
    return object;
}

// Accepts NULL.
static inline void shared_release(void *object)
{
    struct shared *shared = object;
    if (shared && atomic_fetch_sub(&shared->extra_references, 1) == 0)
        shared->destroy(object);
}

// A place for something that is made later, within an object that otherwise never changes.
struct shelf {
    pthread_mutex_t lock;
    struct shared *object; // or NULL
};

static inline void shelf_init(struct shelf *shelf)
{
    pthread_mutex_init(&shelf->lock, NULL);
}

static inline void shelf_free(struct shelf *shelf)
{
    shared_release(shelf->object);
    pthread_mutex_destroy(&shelf->lock);
}

#endif
