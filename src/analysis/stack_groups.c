#include "analysis/stack_groups.h"

enum {
    LOOKAHEAD = 32,
    SMALL_TABLE = 8, // may be full, and places an owner by its id: a pool's threads then never collide
    TABLE_SIZES = 32,
};

// Half a line of the cache. The speed of a large trace is that of fetching these.
struct slot {
    uint32_t owner;
    uint32_t number; // from 1; 0 if the slot is free
    double weight, count;
    int64_t last;
};

// A run of slots whose size is a power of two, and whose start is a multiple of that: twice the start plus
// the size, which is then the lowest bit. 0 stands for slot 0, which stays free.
typedef uint32_t owner_table;

static inline uint32_t size_of(owner_table table)
{
    return table & -table;
}

static inline uint32_t start_of(owner_table table)
{
    return (table - size_of(table)) / 2;
}

struct stack_groups {
    struct time_range range;
    bool is_time;
    size_t stack_count;
    owner_table *tables;     // by stack
    struct map large_counts; // by stack: the owners added since its table ceased to be small

    ARRAY(char) memory;
    struct slot *slots; // within it, aligned
    uint32_t slot_count;
    u32_array unused[TABLE_SIZES]; // cleared tables, by the log of their size

    i64_array firsts; // by number. Only a group's first sample touches it, or one that is out of order
    int64_t latest_start;
};

static owner_table append_table(struct stack_groups *groups, uint32_t size)
{
    size_t old_offset = groups->slots ? (size_t)((char *)groups->slots - groups->memory.items) : 0;
    size_t old_size = groups->slot_count * sizeof(struct slot);
    array_reserve(&groups->memory, old_size + ((size_t)size + 1) * sizeof(struct slot));
    size_t offset = -(uintptr_t)groups->memory.items % sizeof(struct slot);
    if (offset != old_offset)
        memmove(groups->memory.items + offset, groups->memory.items + old_offset, old_size);
    groups->slots = (struct slot *)(groups->memory.items + offset);
    memset(&groups->slots[groups->slot_count], 0, size * sizeof(struct slot));
    groups->slot_count += size;
    return (groups->slot_count - size) * 2 + size;
}

static void set_aside(struct stack_groups *groups, owner_table table)
{
    array_push(&groups->unused[__builtin_ctz(table)], table);
}

static owner_table take_table(struct stack_groups *groups, uint32_t size)
{
    u32_array *unused = &groups->unused[__builtin_ctz(size)];
    if (unused->count)
        return unused->items[--unused->count];
    while (groups->slot_count % size)
        set_aside(groups, append_table(groups, size_of(groups->slot_count)));
    return append_table(groups, size);
}

struct stack_groups *stack_groups_create(size_t stack_count, struct time_range range, bool is_time)
{
    struct stack_groups *groups = xcalloc(1, sizeof *groups);
    *groups =
        (struct stack_groups){range, is_time, stack_count, xcalloc_dense(stack_count, sizeof *groups->tables),
                              .latest_start = INT64_MIN};
    // Room that is never touched costs nothing, and growing would copy the tables.
    array_reserve(&groups->memory, stack_count * sizeof(struct slot));
    append_table(groups, 1);
    return groups;
}

static inline struct slot *slot_at(const struct stack_groups *groups, owner_table table, uint32_t owner,
                                   uint32_t step)
{
    uint32_t size = size_of(table);
    uint32_t home = size <= SMALL_TABLE ? owner : (uint32_t)hash_u64(owner);
    return &groups->slots[start_of(table) + ((home + step) & (size - (size > 0)))];
}

// The owner's slot, or else a free one, or else NULL.
static struct slot *probe(const struct stack_groups *groups, owner_table table, uint32_t owner)
{
    for (uint32_t step = 0; step < size_of(table); step++) {
        struct slot *slot = slot_at(groups, table, owner, step);
        if (!slot->number || slot->owner == owner)
            return slot;
    }
    return NULL;
}

static owner_table grow(struct stack_groups *groups, owner_table old)
{
    owner_table table = take_table(groups, old ? size_of(old) * 2 : 1);
    for (uint32_t i = 0; i < size_of(old); i++) {
        struct slot *slot = &groups->slots[start_of(old) + i];
        if (slot->number)
            *probe(groups, table, slot->owner) = *slot;
        slot->number = 0;
    }
    if (old)
        set_aside(groups, old);
    return table;
}

static bool becomes_crowded(struct stack_groups *groups, stack_id stack)
{
    uint64_t count = SMALL_TABLE + 1 + ++*map_slot(&groups->large_counts, stack);
    return count * 4 > (uint64_t)size_of(groups->tables[stack]) * 3;
}

static struct slot *find_or_add(struct stack_groups *groups, stack_id stack, uint32_t owner)
{
    owner_table *table = &groups->tables[stack];
    struct slot *slot = probe(groups, *table, owner);
    if (slot && slot->number)
        return slot;
    if (!slot || (size_of(*table) > SMALL_TABLE && becomes_crowded(groups, stack))) {
        *table = grow(groups, *table);
        slot = probe(groups, *table, owner);
    }
    array_push(&groups->firsts, NO_AMOUNT.first);
    *slot = (struct slot){owner, (uint32_t)groups->firsts.count, .last = NO_AMOUNT.last};
    return slot;
}

static inline struct slot *likely_slot(const struct stack_groups *groups, const struct source_row *row)
{
    return slot_at(groups, groups->tables[row->stack], row->owner, 0);
}

static inline void add_amount(struct stack_groups *groups, struct slot *slot, struct amount amount)
{
    if (slot->count == 0 || amount.first < groups->latest_start)
        groups->firsts.items[slot->number - 1] = MIN(groups->firsts.items[slot->number - 1], amount.first);
    groups->latest_start = MAX(groups->latest_start, amount.first);
    slot->weight += amount.weight;
    slot->count += amount.count;
    slot->last = MAX(slot->last, amount.last);
}

// The tables are far larger than the caches, so memory is asked for some rows before it is used.
void stack_groups_add(struct stack_groups *groups, const struct source_row *rows, size_t count,
                      uint32_t *numbers)
{
    const struct time_range range = groups->range;
    const bool is_time = groups->is_time;
    for (size_t i = 0; i < MIN(count, LOOKAHEAD * 2); i++)
        __builtin_prefetch(&groups->tables[rows[i].stack]);
    for (size_t i = 0; i < MIN(count, LOOKAHEAD); i++)
        __builtin_prefetch(likely_slot(groups, &rows[i]));
    for (size_t i = 0; i < count; i++) {
        const struct source_row *row = &rows[i];
        if (i + LOOKAHEAD * 2 < count)
            __builtin_prefetch(&groups->tables[row[LOOKAHEAD * 2].stack]);
        if (i + LOOKAHEAD < count)
            __builtin_prefetch(likely_slot(groups, &row[LOOKAHEAD]));
        struct slot *slot = likely_slot(groups, row);
        if (slot->owner != row->owner || !slot->number)
            slot = find_or_add(groups, row->stack, row->owner);
        if (row->freed > range.high)
            add_amount(groups, slot, sample_amount(row->sample, sample_end(row->sample, is_time), range));
        numbers[i] = slot->number - 1;
    }
}

static int compare_owners(const void *left, const void *right)
{
    return COMPARE(((const struct slot *)left)->owner, ((const struct slot *)right)->owner);
}

static void destroy(struct stack_groups *groups)
{
    free(groups->tables);
    map_free(&groups->large_counts);
    array_free(&groups->memory);
    for (size_t i = 0; i < TABLE_SIZES; i++)
        array_free(&groups->unused[i]);
    array_free(&groups->firsts);
    free(groups);
}

uint32_t *stack_groups_finish(struct stack_groups *groups, struct stack_samples *samples)
{
    uint32_t *numbers = xreallocarray(NULL, groups->firsts.count, sizeof *numbers);
    samples->groups = xreallocarray(NULL, groups->firsts.count, sizeof *samples->groups);
    for (stack_id stack = 0; stack < groups->stack_count; stack++) {
        owner_table soon = groups->tables[MIN(stack + LOOKAHEAD * 2, groups->stack_count - 1)];
        __builtin_prefetch(&groups->slots[start_of(soon)]);
        __builtin_prefetch(&groups->slots[soon / 2]);
        struct slot *slots = &groups->slots[start_of(groups->tables[stack])];
        uint32_t size = size_of(groups->tables[stack]);
        if (size > SMALL_TABLE) // a process's threads then adjoin, and can share a leaf
            array_sort_items(slots, size, sizeof *slots, compare_owners);
        for (const struct slot *slot = slots; slot < slots + size; slot++) {
            if (!slot->number)
                continue;
            numbers[samples->group_count] = slot->number - 1;
            samples->groups[samples->group_count++] =
                (struct sample_group){stack, slot->owner, {slot->weight, slot->count, .last = slot->last}};
        }
    }
    for (size_t i = 0; i < samples->group_count; i++) // apart, so that its misses overlap
        samples->groups[i].amount.first = groups->firsts.items[numbers[i]];
    destroy(groups);
    return numbers;
}
