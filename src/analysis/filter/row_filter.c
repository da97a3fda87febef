#include "analysis/row_filter.h"

#include <assert.h>
#include <sqlite3.h>

#include "analysis/filter/condition.h"
#include "analysis/payload.h"
#include "analysis/typed_error.h"
#include "base/text.h"
#include "trace/trace.h"

enum answer {
    NOT_TESTED,
    FAILS,
    PASSES
};

// One thread's work on one chunk.
struct pass {
    struct row_filter *filter;
    size_t chunk, count;
    const struct column *loaded; // whose numbers `raws` holds
    int64_t *raws;
    struct arena arena;
    struct buffer text;
    u32_array frames;
};

static bool outcome_passes(const struct condition *test, int order)
{
    if (order == 0)
        return test->passes & PASS_EQUAL;
    return test->passes & (order < 0 ? PASS_LESS : PASS_GREATER);
}

// NULL if the value is missing. A pattern sees a payload as the log shows it, with nothing escaped.
static const char *text_of(struct pass *pass, const struct condition *test, int64_t raw)
{
    const struct term *term = &test->term;
    pass->text.size = 0;
    if (term->kind != TERM_COLUMN) {
        struct value value = term_value(term, raw, &pass->arena);
        value_append_text(value, &pass->text);
        return value.kind == VALUE_NULL ? NULL : buffer_text(&pass->text);
    }
    if (term->column->type == COLUMN_FIELDS && test->kind != CONDITION_COMPARE)
        payload_append_text(term->table->trace, (fields_id)raw, &pass->text);
    else
        column_append_text(term->table->trace, term->column, raw, &pass->text);
    return buffer_text(&pass->text);
}

static bool compare_with_literal(struct pass *pass, const struct condition *test, int64_t raw)
{
    const struct literal *literal = &test->literal;
    bool is_numeric = literal->number.kind != VALUE_NULL;
    struct value number = is_numeric ? term_number(&test->term, raw) : NULL_VALUE;
    if (number.kind != VALUE_NULL)
        return outcome_passes(test, value_compare(number, literal->number));
    const char *text = text_of(pass, test, raw);
    if (!text)
        return false;
    bool is_ordering = !(test->passes & PASS_LESS) != !(test->passes & PASS_GREATER);
    if (!is_numeric || literal->is_quoted || !is_ordering)
        return outcome_passes(test, strcmp(text, literal->text));
    char *end; // a number that an event logged as text
    double real = strtod(text, &end);
    return end != text && !*end && outcome_passes(test, value_compare(REAL_VALUE(real), literal->number));
}

static bool pattern_matches(struct pass *pass, const struct condition *test, const char *text)
{
    const char *pattern = test->literal.text;
    if (test->kind == CONDITION_CONTAINS)
        return text_find_nocase(text, pattern) != NULL;
    if (test->kind == CONDITION_LIKE)
        return sqlite3_strlike(pattern, text, 0) == 0;
    if (test->kind == CONDITION_UNDER)
        return text_starts_with(text, pattern) && (text[strlen(pattern)] == ';' || !text[strlen(pattern)]);
    if (atomic_load(&pass->filter->stopped))
        return false;
    enum regex_outcome outcome = text_regex_search(test->regex, text);
    if (outcome == REGEX_STOPPED)
        atomic_store(&pass->filter->stopped, test);
    return outcome == REGEX_MATCH;
}

// Text with no ";" lies within one frame, so each frame is searched once and no stack's text is made.
static bool any_frame_contains(struct pass *pass, const struct condition *test, stack_id stack)
{
    const struct trace *trace = test->term.table->trace;
    pass->frames.count = 0;
    trace_stack_frames(trace, stack, &pass->frames);
    ARRAY_EACH (frame, &pass->frames) {
        unsigned char answer = atomic_load_explicit(&test->frame_answers[*frame], memory_order_relaxed);
        if (answer == NOT_TESTED) {
            answer = text_find_nocase(trace_frame_name(trace, *frame), test->literal.text) ? PASSES : FAILS;
            atomic_store_explicit(&test->frame_answers[*frame], answer, memory_order_relaxed);
        }
        if (answer == PASSES)
            return true;
    }
    return false;
}

static bool value_passes(struct pass *pass, const struct condition *test, int64_t raw)
{
    if (raw == column_missing_value(test->term.column->type))
        return test->kind == CONDITION_IS_NULL;
    if (test->kind == CONDITION_IS_NULL)
        return test->term.kind != TERM_COLUMN && !text_of(pass, test, raw);
    if (test->kind == CONDITION_COMPARE)
        return compare_with_literal(pass, test, raw);
    if (test->frame_answers)
        return any_frame_contains(pass, test, (stack_id)raw) != test->is_negated;
    const char *text = text_of(pass, test, raw);
    return text && pattern_matches(pass, test, text) != test->is_negated;
}

static inline bool raw_passes(int64_t raw, const struct column *column, int64_t wanted, unsigned passes)
{
    int64_t flip = column_is_unsigned(column) ? INT64_MIN : 0;
    unsigned outcome = ((raw ^ flip) >= (wanted ^ flip)) + ((raw ^ flip) > (wanted ^ flip));
    return (raw != column_missing_value(column->type)) & (passes >> outcome);
}

static void compare_raws(const struct pass *pass, const struct condition *test, uint8_t *keep)
{
    const struct column column = *test->term.column; // a copy, which no write to `keep` can change
    int64_t wanted = test->literal.raw;
    unsigned passes = test->passes;
    const int64_t *raws = pass->raws;
    for (size_t i = 0, count = pass->count; i < count; i++)
        keep[i] &= raw_passes(raws[i], &column, wanted, passes);
}

static bool test_id(struct pass *pass, const struct condition *test, int64_t id)
{
    unsigned char answer = atomic_load_explicit(&test->answers[id], memory_order_relaxed);
    if (answer != NOT_TESTED)
        return answer == PASSES;
    const struct column *column = test->term.column;
    int64_t raw = id;
    table_derive(pass->filter->table, column, &raw, 1);
    bool passes = test->literal.has_raw ? raw_passes(raw, column, test->literal.raw, test->passes)
                                        : value_passes(pass, test, raw);
    atomic_store_explicit(&test->answers[id], passes ? PASSES : FAILS, memory_order_relaxed);
    return passes;
}

// Each distinct string, stack or thread is tested once, whichever worker meets it first.
static void apply_answers(struct pass *pass, const struct condition *test, uint8_t *restrict keep)
{
    const struct table *table = pass->filter->table;
    uint32_t *restrict places = xreallocarray(NULL, pass->count, sizeof *places);
    size_t count = list_kept_places(keep, pass->count, places);
    table_read_places(table, pass->chunk, table->slots.items[test->term.column->slot], places, count,
                      pass->raws);
    pass->loaded = NULL;
    const int64_t *ids = pass->raws;
    const atomic_uchar *answers = test->answers;
    for (size_t i = 0; i < count; i++) {
        unsigned char answer = atomic_load_explicit(&answers[ids[i]], memory_order_relaxed);
        keep[places[i]] = answer == NOT_TESTED ? test_id(pass, test, ids[i]) : answer == PASSES;
    }
    free(places);
}

static struct value comparable(struct pass *pass, const struct term *term, int64_t raw)
{
    struct value number = term_number(term, raw);
    return number.kind != VALUE_NULL ? number : term_value(term, raw, &pass->arena);
}

static void compare_terms(struct pass *pass, const struct condition *test, uint8_t *keep)
{
    int64_t *others = xreallocarray(NULL, pass->count, sizeof *others);
    table_read(pass->filter->table, pass->chunk, test->other_term.column, others);
    for (size_t i = 0; i < pass->count; i++) {
        if (!keep[i])
            continue;
        struct value left = comparable(pass, &test->term, pass->raws[i]);
        struct value right = comparable(pass, &test->other_term, others[i]);
        keep[i] = left.kind != VALUE_NULL && right.kind != VALUE_NULL &&
                  outcome_passes(test, value_compare(left, right));
    }
    free(others);
}

static void apply_to_values(struct pass *pass, const struct condition *test, uint8_t *keep)
{
    if (pass->loaded != test->term.column)
        table_read(pass->filter->table, pass->chunk, test->term.column, pass->raws);
    pass->loaded = test->term.column;
    if (test->literal.has_raw) {
        compare_raws(pass, test, keep);
    } else if (test->kind == CONDITION_COMPARE_TERMS) {
        compare_terms(pass, test, keep);
    } else {
        for (size_t i = 0; i < pass->count; i++)
            keep[i] = keep[i] && value_passes(pass, test, pass->raws[i]);
    }
}

static void apply_test(struct pass *pass, const struct condition *test, uint8_t *keep)
{
    assert(test->term.column);
    if (test->answers)
        apply_answers(pass, test, keep);
    else
        apply_to_values(pass, test, keep);
    arena_free(&pass->arena);
}

static void apply(struct pass *pass, const struct condition *condition, uint8_t *keep);

// Leaves the rows that pass none of the condition's children.
static void apply_none_of(struct pass *pass, const struct condition *condition, uint8_t *keep)
{
    uint8_t *passed = xmalloc(pass->count);
    for (const struct condition *child = condition->first_child; child; child = child->next_sibling) {
        memcpy(passed, keep, pass->count);
        apply(pass, child, passed);
        for (size_t i = 0, count = pass->count; i < count; i++)
            keep[i] ^= passed[i];
    }
    free(passed);
}

static void apply_any_of(struct pass *pass, const struct condition *condition, uint8_t *keep)
{
    uint8_t *failed = (uint8_t *)xmemdup(keep, pass->count);
    apply_none_of(pass, condition, failed);
    for (size_t i = 0, count = pass->count; i < count; i++)
        keep[i] ^= failed[i];
    free(failed);
}

static void apply(struct pass *pass, const struct condition *condition, uint8_t *keep)
{
    if (!memchr(keep, 1, pass->count))
        return;
    if (condition->kind == CONDITION_ALL) {
        for (const struct condition *child = condition->first_child; child; child = child->next_sibling)
            apply(pass, child, keep);
    } else if (condition->kind == CONDITION_ANY) {
        apply_any_of(pass, condition, keep);
    } else if (condition->kind == CONDITION_NOT) {
        apply_none_of(pass, condition, keep);
    } else {
        apply_test(pass, condition, keep);
    }
}

void row_filter_apply(struct row_filter *filter, size_t chunk, uint8_t *keep)
{
    if (!filter->root->first_child)
        return;
    struct pass pass = {filter, chunk, filter->table->chunks.items[chunk].row_count};
    pass.raws = xreallocarray(NULL, pass.count, sizeof *pass.raws);
    apply(&pass, filter->root, keep);
    free(pass.raws);
    buffer_free(&pass.text);
    array_free(&pass.frames);
}

bool row_filter_check(const struct row_filter *filter, struct error *err)
{
    const struct condition *stopped = atomic_load(&filter->stopped);
    if (!stopped)
        return true;
    error_usage(err, "--where: " REGEX_STOPPED_MESSAGE);
    err->option = "where";
    return error_point_at(err, stopped->source, stopped->place);
}

static void make_room_for_answers(const struct table *table, struct condition *test)
{
    const struct trace *trace = table->trace;
    if (test->kind < CONDITION_IS_NULL || test->kind == CONDITION_COMPARE_TERMS)
        return;
    size_t id_count = table_count_ids(table, test->term.column);
    bool is_quick = test->literal.has_raw || test->kind == CONDITION_IS_NULL;
    if (!id_count || (is_quick && test->term.column->derivation == STORED))
        return;
    test->answers = xcalloc(id_count, sizeof *test->answers);
    if (term_is_stack(&test->term) && test->kind == CONDITION_CONTAINS && !strchr(test->literal.text, ';'))
        test->frame_answers = xcalloc(trace->stacks.frames.count, sizeof *test->frame_answers);
}

struct row_filter *row_filter_compile(const struct table *table, const char *const *expressions, size_t count,
                                      struct error *err)
{
    struct row_filter *filter = xcalloc(1, sizeof *filter);
    filter->table = table;
    filter->root = condition_create(filter, CONDITION_ALL);
    struct condition **link = &filter->root->first_child;
    for (size_t i = 0; i < count; i++, link = &(*link)->next_sibling) {
        *link = condition_parse(filter, expressions[i], err);
        if (!*link) {
            error_prepend(err, "--where");
            err->option = "where";
            row_filter_destroy(filter);
            return NULL;
        }
    }
    ARRAY_EACH (condition, &filter->conditions)
        make_room_for_answers(table, *condition);
    return filter;
}

void row_filter_destroy(struct row_filter *filter)
{
    if (!filter)
        return;
    ARRAY_EACH (condition, &filter->conditions) {
        text_regex_destroy((*condition)->regex);
        free((void *)(*condition)->answers);
        free((void *)(*condition)->frame_answers);
    }
    array_free(&filter->conditions);
    arena_free(&filter->arena);
    free(filter);
}
