#include "analysis/pivot/order.h"

enum {
    LEAST_BATCH = 1024 // candidates gathered between prunings
};

struct ranked_value {
    struct value value;
    size_t index;
};

static int compare_ranked_values(const void *a, const void *b)
{
    return value_compare(((const struct ranked_value *)a)->value, ((const struct ranked_value *)b)->value);
}

static void rank_by_sorting(const struct value *values, int64_t *ranks, size_t count)
{
    struct ranked_value *sorted = xcalloc(count, sizeof *sorted);
    for (size_t i = 0; i < count; i++)
        sorted[i] = (struct ranked_value){values[i], i};
    array_sort_items(sorted, count, sizeof *sorted, compare_ranked_values);
    int64_t rank = 0;
    for (size_t i = 0; i < count; i++) {
        rank += i > 0 && value_compare(sorted[i - 1].value, sorted[i].value) != 0;
        ranks[sorted[i].index] = sorted[i].value.kind == VALUE_NULL ? NO_VALUE : rank;
    }
    free(sorted);
}

// The bits of doubles are in order, but backwards for the negative ones.
static int64_t rank_of_real(int64_t bits)
{
    return bits < 0 && bits != NO_VALUE ? -(bits & INT64_MAX) : bits;
}

void rank_values(const struct value *values, int64_t *ranks, size_t count)
{
    enum value_kind kind = VALUE_NULL;
    for (size_t i = 0; i < count; i++) {
        if (kind == VALUE_NULL)
            kind = values[i].kind;
        if (values[i].kind == VALUE_NULL) {
            ranks[i] = NO_VALUE;
        } else if (values[i].kind == kind && (kind == VALUE_INTEGER || kind == VALUE_REAL)) {
            ranks[i] = kind == VALUE_REAL ? rank_of_real(real_to_value(values[i].real)) : values[i].integer;
        } else {
            rank_by_sorting(values, ranks, count);
            return;
        }
    }
}

// Each distinct id is turned into a value once.
static void rank_ids(const struct term *term, int64_t *raws, size_t count)
{
    struct arena arena = {0};
    struct map places = {0};
    ARRAY(struct value) values = {0};
    for (size_t i = 0; i < count; i++) {
        uint64_t *place = map_slot(&places, (uint64_t)raws[i]);
        if (!*place) {
            struct value number = term_number(term, raws[i]);
            array_push(&values, number.kind != VALUE_NULL ? number : term_value(term, raws[i], &arena));
            *place = values.count;
        }
        raws[i] = (int64_t)*place - 1;
    }
    int64_t *ranks = xcalloc(values.count, sizeof *ranks);
    rank_values(values.items, ranks, values.count);
    for (size_t i = 0; i < count; i++)
        raws[i] = ranks[raws[i]];
    free(ranks);
    array_free(&values);
    map_free(&places);
    arena_free(&arena);
}

void rank_raws(const struct term *term, int64_t *raws, size_t count)
{
    enum column_type type = term->column->type;
    if (column_type_is_id(type))
        rank_ids(term, raws, count);
    for (size_t i = 0; type == COLUMN_REAL && i < count; i++)
        raws[i] = rank_of_real(raws[i]);
    for (size_t i = 0; column_is_unsigned(term->column) && i < count; i++) // 0 must not become NO_VALUE
        raws[i] = raws[i] == NO_VALUE ? NO_VALUE : (raws[i] ^ INT64_MIN) + (raws[i] >= 0);
}

struct entry {
    int64_t key;
    uint32_t index;
};

static int64_t key_of(const struct sort_column *column, size_t index)
{
    int64_t rank = column->ranks[index];
    if (rank == NO_VALUE)
        return INT64_MAX;
    return (column->is_descending ? -rank : rank) - 1;
}

static int compare_entries(const void *first, const void *second)
{
    const struct entry *a = first;
    const struct entry *b = second;
    return a->key != b->key ? COMPARE(a->key, b->key) : COMPARE(a->index, b->index);
}

// Sorts by one column, then each run of equal entries by the next.
static void sort_entries(const sort_columns *columns, size_t level, struct entry *entries, size_t count)
{
    if (count < 2 || level == columns->count)
        return;
    bool is_sorted = true;
    for (size_t i = 0; i < count; i++) {
        entries[i].key = key_of(&columns->items[level], entries[i].index);
        is_sorted = is_sorted && (i == 0 || compare_entries(&entries[i - 1], &entries[i]) < 0);
    }
    if (!is_sorted)
        array_sort_items(entries, count, sizeof *entries, compare_entries);
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && entries[end].key == entries[start].key)
            end++;
        sort_entries(columns, level + 1, entries + start, end - start);
    }
}

static bool comes_before(const sort_columns *columns, size_t a, size_t b)
{
    ARRAY_EACH (column, columns)
        if (key_of(column, a) != key_of(column, b))
            return key_of(column, a) < key_of(column, b);
    return a < b;
}

// When few rows are wanted, most are turned away by one comparison with the worst that could still be kept.
void order_rows(const sort_columns *columns, size_t count, size_t wanted, u32_array *out)
{
    wanted = MIN(wanted, count);
    size_t room = MIN(count, 2 * wanted + LEAST_BATCH);
    struct entry *entries = xcalloc(room, sizeof *entries);
    size_t kept = 0;
    bool has_cutoff = false;
    for (size_t i = 0; wanted && i < count; i++) {
        if (kept == room) {
            sort_entries(columns, 0, entries, kept);
            kept = wanted;
            has_cutoff = true;
        }
        if (!has_cutoff || comes_before(columns, i, entries[wanted - 1].index))
            entries[kept++].index = (uint32_t)i;
    }
    sort_entries(columns, 0, entries, kept);
    array_resize(out, wanted);
    for (size_t i = 0; i < wanted; i++)
        out->items[i] = entries[i].index;
    free(entries);
}

void sort_columns_free(sort_columns *columns)
{
    ARRAY_EACH (column, columns)
        free(column->ranks);
    array_free(columns);
}
