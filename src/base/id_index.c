#include "base/id_index.h"

#include "base/alloc.h"

enum {
    FIRST_CAPACITY = 16
};

static void place(struct id_index *index, struct id_slot slot)
{
    size_t mask = index->capacity - 1;
    size_t at = slot.hash & mask;
    while (index->slots[at].id)
        at = (at + 1) & mask;
    index->slots[at] = slot;
}

void id_index_reserve(struct id_index *index, size_t count)
{
    if (count * 4 < index->capacity * 3)
        return;
    struct id_index old = *index;
    index->capacity = MAX(index->capacity, FIRST_CAPACITY);
    while (count * 4 >= index->capacity * 3)
        index->capacity *= 2;
    index->slots = xcalloc_dense(index->capacity, sizeof *index->slots);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].id)
            place(index, old.slots[i]);
    free(old.slots);
}

void id_index_add(struct id_index *index, uint64_t hash, uint32_t id)
{
    id_index_reserve(index, index->count + 1);
    place(index, (struct id_slot){(uint32_t)hash, id});
    index->count++;
}

void id_index_free(struct id_index *index)
{
    free(index->slots);
    *index = (struct id_index){0};
}
