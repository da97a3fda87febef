// The parsed form of a filter: a tree of conditions, which parse.c builds and row_filter.c applies.
#ifndef CULPRIT_ANALYSIS_FILTER_CONDITION_H
#define CULPRIT_ANALYSIS_FILTER_CONDITION_H

#include <stdatomic.h>

#include "analysis/row_filter.h"
#include "analysis/scanner.h"
#include "base/text_regex.h"

enum condition_kind {
    CONDITION_ALL,
    CONDITION_ANY,
    CONDITION_NOT,
    CONDITION_IS_NULL, // this and the rest test a term
    CONDITION_COMPARE,
    CONDITION_COMPARE_TERMS,
    CONDITION_CONTAINS,
    CONDITION_LIKE,
    CONDITION_MATCHES,
    CONDITION_UNDER,
};

// The outcomes of a comparison that pass.
enum {
    PASS_LESS = 1,
    PASS_EQUAL = 2,
    PASS_GREATER = 4
};

struct literal {
    const char *text;
    struct value number; // null if the text is not one
    bool is_quoted;
    bool has_raw; // `raw` can be compared with the term's raw numbers
    int64_t raw;
};

struct condition {
    enum condition_kind kind;
    struct condition *first_child, *next_sibling;

    struct term term, other_term;
    unsigned passes;
    bool is_negated; // unlike CONDITION_NOT, a missing value still fails
    struct literal literal;
    struct text_regex *regex;
    size_t place;          // of the pattern, in `source`
    const char *source;    // the expression
    atomic_uchar *answers; // by the id that the column stores or derives from
    atomic_uchar *frame_answers;
};

struct row_filter {
    const struct table *table;
    struct condition *root;
    ARRAY(struct condition *) conditions; // all of them
    _Atomic(const struct condition *) stopped;
    struct arena arena;
};

struct condition *condition_create(struct row_filter *filter, enum condition_kind kind);
// NULL on failure.
struct condition *condition_parse(struct row_filter *filter, const char *text, struct error *err);

// Reads a value of the kind that the term has, with its unit if any.
bool literal_parse(struct scanner *in, const struct term *term, struct literal *out);

#endif
