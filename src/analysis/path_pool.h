// Lists of names, or of other small numbers, each known by an index. A zeroed pool is empty.
#ifndef CULPRIT_ANALYSIS_PATH_POOL_H
#define CULPRIT_ANALYSIS_PATH_POOL_H

#include "base/arena.h"
#include "base/array.h"
#include "base/id_index.h"

// Outermost first. The names stay in place until the pool is freed.
struct name_path {
    const uint32_t *names;
    uint32_t length;
};

struct path_pool {
    ARRAY(struct name_path) paths;
    struct id_index index;
    struct arena arena;
};

// Equal lists get one index.
uint32_t path_pool_intern(struct path_pool *pool, const u32_array *names);
// Quicker: only a list that equals the last one gets its index. Use one or the other on a pool.
uint32_t path_pool_append(struct path_pool *pool, const u32_array *names);
void path_pool_free(struct path_pool *pool);

#endif
