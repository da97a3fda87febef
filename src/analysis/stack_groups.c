#include "analysis/stack_groups.h"

enum {
    LOOKAHEAD = 16,
    SMALL_TABLE = 8, // may be full, and places an owner by its id: a pool's threads then never collide
    TABLE_SIZES = 32,
};

struct slot {
    uint32_t owner;
    uint32_t number; // from 1; 0 if the slot is free
    struct amount amount;
};

// A run of slots. A zeroed one is slot 0, which stays free.
struct owner_table {
    uint32_t first_slot, mask;
};

struct stack_groups {
    struct time_range range;
    bool is_time;
    size_t stack_count;
    struct owner_table *tables; // by stack
    struct map large_counts;    // by stack: the owners in a table that is not small
    ARRAY(struct slot) slots;
    u32_array outgrown[TABLE_SIZES]; // first slots of cleared tables, by the log of their size
    uint32_t count;
};

struct stack_groups *stack_groups_create(size_t stack_count, struct time_range range, bool is_time)
{
    struct stack_groups *groups = xcalloc(1, sizeof *groups);
    *groups =
        (struct stack_groups){range, is_time, stack_count, xcalloc(stack_count, sizeof *groups->tables)};
    array_resize(&groups->slots, 1);
    return groups;
}

static inline uint32_t home_of(struct owner_table table, uint32_t owner)
{
    return (table.mask < SMALL_TABLE ? owner : (uint32_t)hash_u64(owner)) & table.mask;
}

// The owner's slot, or else a free one, or else NULL.
static struct slot *probe(const struct stack_groups *groups, struct owner_table table, uint32_t owner)
{
    uint32_t home = home_of(table, owner);
    for (uint32_t step = 0; table.first_slot && step <= table.mask; step++) {
        struct slot *slot = &groups->slots.items[table.first_slot + ((home + step) & table.mask)];
        if (!slot->number || slot->owner == owner)
            return slot;
    }
    return NULL;
}

static void grow(struct stack_groups *groups, struct owner_table *table)
{
    const struct owner_table old = *table;
    table->mask = old.first_slot ? old.mask * 2 + 1 : 0;
    u32_array *spare = &groups->outgrown[__builtin_popcount(table->mask)];
    table->first_slot = spare->count ? spare->items[--spare->count] : (uint32_t)groups->slots.count;
    if (table->first_slot == groups->slots.count)
        array_resize(&groups->slots, groups->slots.count + table->mask + 1);
    if (!old.first_slot)
        return;
    for (size_t i = 0; i <= old.mask; i++) {
        struct slot *slot = &groups->slots.items[old.first_slot + i];
        if (slot->number)
            *probe(groups, *table, slot->owner) = *slot;
        slot->number = 0;
    }
    array_push(&groups->outgrown[__builtin_popcount(old.mask)], old.first_slot);
}

// Counts one more owner of a table that is not small, which began with those of a full small one.
static bool becomes_crowded(struct stack_groups *groups, stack_id stack)
{
    uint64_t count = SMALL_TABLE + 1 + ++*map_slot(&groups->large_counts, stack);
    return count * 4 > ((uint64_t)groups->tables[stack].mask + 1) * 3;
}

static struct slot *find_or_add(struct stack_groups *groups, stack_id stack, uint32_t owner)
{
    struct owner_table *table = &groups->tables[stack];
    struct slot *slot = probe(groups, *table, owner);
    if (slot && slot->number)
        return slot;
    if (!slot || (table->mask >= SMALL_TABLE && becomes_crowded(groups, stack))) {
        grow(groups, table);
        slot = probe(groups, *table, owner);
    }
    *slot = (struct slot){owner, ++groups->count, NO_AMOUNT};
    return slot;
}

static inline struct slot *likely_slot(const struct stack_groups *groups, const struct source_row *row)
{
    struct owner_table table = groups->tables[row->stack];
    return &groups->slots.items[table.first_slot + home_of(table, row->owner)];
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
        if (i + LOOKAHEAD < count) {
            const struct slot *soon = likely_slot(groups, &row[LOOKAHEAD]);
            __builtin_prefetch(soon);
            __builtin_prefetch(&soon->amount.last);
        }
        struct slot *slot = likely_slot(groups, row);
        if (slot->owner != row->owner || !slot->number)
            slot = find_or_add(groups, row->stack, row->owner);
        if (row->freed > range.high)
            amount_add(&slot->amount, sample_amount(row->sample, sample_end(row->sample, is_time), range));
        numbers[i] = slot->number - 1;
    }
}

struct ranked_slot {
    uint32_t owner, slot;
};
typedef ARRAY(struct ranked_slot) ranked_slots;

static int compare_owners(const void *left, const void *right)
{
    return COMPARE(((const struct ranked_slot *)left)->owner, ((const struct ranked_slot *)right)->owner);
}

static void list_owners(const struct stack_groups *groups, struct owner_table table, ranked_slots *out)
{
    out->count = 0;
    for (uint32_t slot = table.first_slot; slot <= table.first_slot + table.mask; slot++)
        if (groups->slots.items[slot].number)
            array_push(out, (struct ranked_slot){groups->slots.items[slot].owner, slot});
    array_sort(out, compare_owners);
}

static void destroy(struct stack_groups *groups)
{
    free(groups->tables);
    map_free(&groups->large_counts);
    array_free(&groups->slots);
    for (size_t i = 0; i < TABLE_SIZES; i++)
        array_free(&groups->outgrown[i]);
    free(groups);
}

uint32_t *stack_groups_finish(struct stack_groups *groups, struct stack_samples *samples)
{
    uint32_t *places = xreallocarray(NULL, groups->count, sizeof *places);
    samples->groups = xreallocarray(NULL, groups->count, sizeof *samples->groups);
    ranked_slots owners = {0};
    for (stack_id stack = 0; stack < groups->stack_count; stack++) {
        struct owner_table soon = groups->tables[MIN(stack + LOOKAHEAD * 2, groups->stack_count - 1)];
        __builtin_prefetch(&groups->slots.items[soon.first_slot]);
        __builtin_prefetch(&groups->slots.items[soon.first_slot + (soon.mask + 1) / 2]);
        __builtin_prefetch(&groups->slots.items[soon.first_slot + soon.mask].amount.last);
        if (!groups->tables[stack].first_slot)
            continue;
        list_owners(groups, groups->tables[stack], &owners);
        ARRAY_EACH (ranked, &owners) {
            const struct slot *slot = &groups->slots.items[ranked->slot];
            places[slot->number - 1] = (uint32_t)samples->group_count;
            samples->groups[samples->group_count++] = (struct sample_group){stack, slot->owner, slot->amount};
        }
    }
    array_free(&owners);
    destroy(groups);
    return places;
}
