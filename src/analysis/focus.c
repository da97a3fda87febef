#include "analysis/focus.h"

#include "base/suggest.h"
#include "base/text.h"

enum {
    CANDIDATES_LISTED = 10,
    CANDIDATE_WIDTH = 120
};

// From the loosest to the closest.
enum closeness {
    NO_MATCH,
    PART,
    FUNCTION_IN_ANY_CASE,
    FUNCTION,
    EXACT
};

// What `typed` is compared with: the function alone, unless it names a module too.
static const char *part_meant(const char *name, const char *typed)
{
    const char *separator = strchr(name, '!');
    return separator && !strchr(typed, '!') ? separator + 1 : name;
}

// A function's parameters, and the end of an entry group's name, need not be typed.
static bool is_function_end(const char *rest)
{
    return !rest[0] || rest[0] == '(' || strcmp(rest, ">>") == 0;
}

// A script's function may have needed more of them in the report that the name was taken from.
static bool has_spare_folders(const char *typed, const char *name)
{
    return strchr(name, '!') && strlen(typed) > strlen(name) && text_ends_with(typed, name) &&
           typed[strlen(typed) - strlen(name) - 1] == '/';
}

static enum closeness compare_with(const char *name, const char *typed)
{
    if (strcmp(name, typed) == 0)
        return EXACT;
    if (has_spare_folders(typed, name))
        return FUNCTION;
    if (!text_find_nocase(name, typed))
        return NO_MATCH;
    const char *start = part_meant(name, typed);
    if (text_find_nocase(start, typed) != start || !is_function_end(start + strlen(typed)))
        return PART;
    return text_starts_with(start, typed) ? FUNCTION : FUNCTION_IN_ANY_CASE;
}

static int compare_candidates(const void *left, const void *right)
{
    const struct focus_candidate *a = left, *b = right;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : strcmp(a->name, b->name);
}

static void report_many(focus_candidates *candidates, const char *typed, struct error *err)
{
    array_sort(candidates, compare_candidates);
    struct buffer list = {0};
    for (size_t i = 0; i < MIN(candidates->count, CANDIDATES_LISTED); i++) {
        const char *name = candidates->items[i].name;
        buffer_printf(&list, "\n%.*s", (int)text_fit(name, CANDIDATE_WIDTH), name);
    }
    if (candidates->count > CANDIDATES_LISTED)
        buffer_printf(&list, "\nand %zu more", candidates->count - CANDIDATES_LISTED);
    error_set(err, "--focus '%s' matches %zu names; give more of one:%s", typed, candidates->count,
              buffer_text(&list));
    buffer_free(&list);
}

static void report_none(const focus_candidates *candidates, const char *typed, struct error *err)
{
    struct suggestion suggestion = {.typed = typed};
    ARRAY_EACH (candidate, candidates)
        suggestion_offer(&suggestion, part_meant(candidate->name, typed));
    if (suggestion.best)
        error_set(err, "--focus '%s' matches no name; did you mean '%s'?", typed, suggestion.best);
    else
        error_set(err, "--focus '%s' matches no name; `culprit top` with the same options lists them", typed);
}

const struct focus_candidate *focus_choose(focus_candidates *candidates, const char *typed, struct error *err)
{
    size_t kept = 0;
    enum closeness best = PART;
    ARRAY_EACH (candidate, candidates) {
        enum closeness closeness = compare_with(candidate->name, typed);
        if (closeness > best)
            kept = 0;
        if (closeness >= best)
            candidates->items[kept++] = *candidate;
        best = MAX(best, closeness);
    }
    if (kept == 1)
        return candidates->items;
    if (kept) {
        candidates->count = kept;
        report_many(candidates, typed, err);
    } else {
        report_none(candidates, typed, err);
    }
    err->option = "focus";
    return NULL;
}
