#include "analysis/pivot/tally.h"

#include <math.h>

#define EXACT_INTEGER_LIMIT 0x1p53

enum tally_kind tally_kind_for(enum aggregate aggregate)
{
    switch (aggregate) {
    case AGGREGATE_COUNT:
        return TALLY_COUNT;
    case AGGREGATE_MIN:
        return TALLY_MIN;
    case AGGREGATE_MAX:
        return TALLY_MAX;
    case AGGREGATE_PERCENTILE:
        return TALLY_VALUES;
    case AGGREGATE_DISTINCT:
        return TALLY_DISTINCT;
    default:
        return TALLY_SUM;
    }
}

static bool orders_by_raw(const struct term *term)
{
    return term_is_integer(term) || term->kind == TERM_UTC;
}

static int compare_raws(const struct term *term, int64_t a, int64_t b)
{
    if (column_is_unsigned(term->column))
        return COMPARE((uint64_t)a, (uint64_t)b);
    return orders_by_raw(term) ? COMPARE(a, b) : value_compare(term_number(term, a), term_number(term, b));
}

static void offer_extreme(const struct tally_type *type, struct tally *tally, int64_t raw)
{
    int order = tally->count ? compare_raws(&type->term, raw, tally->raw) : 0;
    if (!tally->count || (type->kind == TALLY_MIN ? order < 0 : order > 0))
        tally->raw = raw;
}

static void keep_value(struct tally *tally, double value)
{
    if (!tally->values)
        tally->values = xcalloc(1, sizeof *tally->values);
    array_push(tally->values, value);
}

static void mark_seen(struct tally *tally, uint64_t raw)
{
    if (!tally->seen)
        tally->seen = xcalloc(1, sizeof *tally->seen);
    map_put(tally->seen, raw, 1);
}

static void add_one(const struct tally_type *type, struct tally *tally, int64_t raw)
{
    if (type->kind == TALLY_COUNT || type->kind == TALLY_DISTINCT) {
        if (type->kind == TALLY_DISTINCT)
            mark_seen(tally, (uint64_t)raw);
        tally->count++;
        return;
    }
    struct value number = type->term.kind == TERM_UTC ? INTEGER_VALUE(raw) : term_number(&type->term, raw);
    if (number.kind == VALUE_NULL)
        return;
    if (type->kind == TALLY_SUM)
        tally->real += value_real(number);
    else if (type->kind == TALLY_VALUES)
        keep_value(tally, value_real(number));
    else
        offer_extreme(type, tally, raw);
    tally->count++;
}

// The common cases, with no call for each row.
static bool add_integers(const struct tally_type *type, struct tally *tallies, size_t stride,
                         const uint32_t *groups, const int64_t *raws, size_t count)
{
    enum tally_kind kind = type->kind;
    if (!term_is_integer(&type->term) || (kind != TALLY_SUM && kind != TALLY_MAX))
        return false;
    if (kind == TALLY_MAX && column_is_unsigned(type->term.column))
        return false;
    int64_t missing = column_missing_value(type->term.column->type);
    for (size_t i = 0; i < count; i++) {
        struct tally *tally = &tallies[groups[i] * stride];
        if (raws[i] == missing)
            continue;
        if (kind == TALLY_SUM)
            tally->whole += raws[i];
        else if (!tally->count || raws[i] > tally->raw)
            tally->raw = raws[i];
        tally->count++;
    }
    return true;
}

void tallies_add(const struct tally_type *type, struct tally *tallies, size_t stride, const uint32_t *groups,
                 const int64_t *raws, size_t count)
{
    if (add_integers(type, tallies, stride, groups, raws, count))
        return;
    int64_t missing = column_missing_value(type->term.column->type);
    for (size_t i = 0; i < count; i++)
        if (raws[i] != missing)
            add_one(type, &tallies[groups[i] * stride], raws[i]);
}

void tally_add_to_sum(const struct tally_type *type, struct tally *tally, const int64_t *raws, size_t count)
{
    int64_t missing = column_missing_value(type->term.column->type);
    if (!term_is_integer(&type->term)) {
        for (size_t i = 0; i < count; i++)
            if (raws[i] != missing)
                add_one(type, tally, raws[i]);
        return;
    }
    __int128_t sum = 0;
    int64_t present = 0;
    for (size_t i = 0; i < count; i++) {
        if (raws[i] == missing)
            continue;
        sum += raws[i];
        present++;
    }
    tally->whole += sum;
    tally->count += present;
}

void tally_merge(const struct tally_type *type, struct tally *into, const struct tally *from)
{
    if (!from->count)
        return;
    if (type->kind == TALLY_SUM && term_is_integer(&type->term)) {
        into->whole += from->whole;
    } else if (type->kind == TALLY_SUM) {
        into->real += from->real;
    } else if (type->kind == TALLY_MIN || type->kind == TALLY_MAX) {
        offer_extreme(type, into, from->raw);
    } else if (type->kind == TALLY_VALUES) {
        ARRAY_EACH (value, from->values)
            keep_value(into, *value);
    } else if (type->kind == TALLY_DISTINCT) {
        struct map_entry entry;
        for (size_t position = 0; map_next(from->seen, &position, &entry);)
            mark_seen(into, entry.key);
    }
    into->count += from->count;
}

void tally_free(const struct tally_type *type, struct tally *tally)
{
    if (type->kind == TALLY_VALUES && tally->values) {
        array_free(tally->values);
        free(tally->values);
    } else if (type->kind == TALLY_DISTINCT && tally->seen) {
        map_free(tally->seen);
        free(tally->seen);
    }
    *tally = (struct tally){0};
}

double tally_sum(const struct tally_type *type, const struct tally *tally)
{
    if (!term_is_integer(&type->term))
        return tally->real;
    return (double)tally->whole / (term_is_in_ms(&type->term) ? (double)NS_PER_MS : 1);
}

static struct value sum_value(const struct tally_type *type, const struct tally *tally)
{
    const struct term *term = &type->term;
    if (term_is_integer(term) && !term_is_in_ms(term) && tally->whole == (int64_t)tally->whole)
        return INTEGER_VALUE(tally->whole);
    double sum = tally_sum(type, tally);
    bool is_whole = term->kind == TERM_FIELD && fabs(sum) < EXACT_INTEGER_LIMIT && sum == floor(sum);
    return is_whole ? INTEGER_VALUE(sum) : REAL_VALUE(sum);
}

struct value tally_value(const struct tally_type *type, const struct tally *tally, const struct item *item,
                         struct arena *arena)
{
    if (item->aggregate == AGGREGATE_COUNT)
        return INTEGER_VALUE(tally->count);
    if (item->aggregate == AGGREGATE_DISTINCT)
        return INTEGER_VALUE(tally->count ? tally->seen->count : 0);
    if (!tally->count)
        return NULL_VALUE;
    switch (item->aggregate) {
    case AGGREGATE_SUM:
        return sum_value(type, tally);
    case AGGREGATE_MEAN:
        return REAL_VALUE(tally_sum(type, tally) / (double)tally->count);
    case AGGREGATE_PERCENTILE:
        return REAL_VALUE(percentile_of(tally->values, item->percent));
    default:
        return term_value(&type->term, tally->raw, arena);
    }
}
