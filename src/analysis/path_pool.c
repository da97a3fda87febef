#include "analysis/path_pool.h"

#include "base/map.h"

static bool path_is(struct name_path path, const u32_array *names)
{
    return path.length == names->count &&
           memcmp(path.names, names->items, path.length * sizeof *path.names) == 0;
}

uint32_t path_pool_append(struct path_pool *pool, const u32_array *names)
{
    size_t size = names->count * sizeof *names->items;
    if (!pool->paths.count || !path_is(*array_last(&pool->paths), names))
        array_push(&pool->paths,
                   (struct name_path){memcpy(arena_alloc(&pool->arena, size), names->items, size),
                                      (uint32_t)names->count});
    return (uint32_t)pool->paths.count - 1;
}

uint32_t path_pool_intern(struct path_pool *pool, const u32_array *names)
{
    uint64_t hash = hash_bytes(names->items, names->count * sizeof *names->items);
    struct id_probe probe = id_index_probe(&pool->index, hash);
    for (uint32_t id; (id = id_index_next(&pool->index, &probe));)
        if (path_is(pool->paths.items[id - 1], names))
            return id - 1;
    uint32_t index = path_pool_append(pool, names);
    id_index_add(&pool->index, hash, index + 1);
    return index;
}

void path_pool_free(struct path_pool *pool)
{
    array_free(&pool->paths);
    id_index_free(&pool->index);
    arena_free(&pool->arena);
}
