#include "base/map.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/alloc.h"

enum {
    FIRST_CAPACITY = 16,
    SMALL_CAPACITY = 4096, // below it, room is cheaper than the mispredicted branch of a collision
};

uint64_t hash_bytes(const void *bytes, size_t size)
{
    return XXH3_64bits(bytes, size);
}

// The key's entry, or the free one where it belongs.
static inline struct map_entry *probe(const struct map *map, uint64_t key)
{
    size_t mask = map->capacity - 1;
    size_t at = hash_u64(key) & mask;
    while (map->entries[at].key != key && map->entries[at].key != 0)
        at = (at + 1) & mask;
    return &map->entries[at];
}

static void grow(struct map *map)
{
    struct map old = *map;
    map->capacity = old.capacity ? old.capacity * 2 : FIRST_CAPACITY;
    map->entries = xcalloc_dense(map->capacity, sizeof *map->entries);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.entries[i].key)
            *probe(map, old.entries[i].key) = old.entries[i];
    free(old.entries);
}

uint64_t *map_find(const struct map *map, uint64_t key)
{
    if (key == 0)
        return map->has_zero ? (uint64_t *)&map->zero_value : NULL;
    if (map->capacity == 0)
        return NULL;
    struct map_entry *entry = probe(map, key);
    return entry->key ? &entry->value : NULL;
}

uint64_t map_get(const struct map *map, uint64_t key)
{
    const uint64_t *value = map_find(map, key);
    return value ? *value : 0;
}

uint64_t *map_slot(struct map *map, uint64_t key)
{
    if (key == 0) {
        map->count += !map->has_zero;
        map->has_zero = true;
        return &map->zero_value;
    }
    if (map->count * 4 >= map->capacity * (map->capacity < SMALL_CAPACITY ? 1 : 3))
        grow(map);
    struct map_entry *entry = probe(map, key);
    if (!entry->key) {
        *entry = (struct map_entry){.key = key};
        map->count++;
    }
    return &entry->value;
}

void map_put(struct map *map, uint64_t key, uint64_t value)
{
    *map_slot(map, key) = value;
}

bool map_remove(struct map *map, uint64_t key)
{
    uint64_t *value = map_find(map, key);
    if (!value)
        return false;
    map->count--;
    if (key == 0) {
        map->has_zero = false;
        map->zero_value = 0;
        return true;
    }
    // Pull later entries of the run back into the hole, so that no probe stops short.
    size_t mask = map->capacity - 1;
    size_t hole = (size_t)((char *)value - (char *)map->entries) / sizeof *map->entries;
    for (size_t at = (hole + 1) & mask; map->entries[at].key; at = (at + 1) & mask) {
        size_t home = hash_u64(map->entries[at].key) & mask;
        if (((at - home) & mask) >= ((at - hole) & mask)) {
            map->entries[hole] = map->entries[at];
            hole = at;
        }
    }
    map->entries[hole].key = 0;
    return true;
}

bool map_next(const struct map *map, size_t *position, struct map_entry *out)
{
    while (*position < map->capacity) {
        *out = map->entries[(*position)++];
        if (out->key)
            return true;
    }
    *out = (struct map_entry){.value = map->zero_value};
    return (*position)++ == map->capacity && map->has_zero;
}

void map_clear(struct map *map)
{
    if (map->entries)
        memset(map->entries, 0, map->capacity * sizeof *map->entries);
    *map = (struct map){.entries = map->entries, .capacity = map->capacity};
}

void map_free(struct map *map)
{
    free(map->entries);
    *map = (struct map){0};
}
