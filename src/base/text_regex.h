// A plain regular expression (PCRE2) with a bound on its work.
// Any number of threads may match one at once.
#ifndef CULPRIT_BASE_TEXT_REGEX_H
#define CULPRIT_BASE_TEXT_REGEX_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

#define REGEX_STOPPED_MESSAGE "the pattern backtracks too much and was stopped; avoid repeats within repeats"

struct text_regex;

enum regex_outcome {
    REGEX_NO_MATCH,
    REGEX_MATCH,
    REGEX_STOPPED
};

// It ignores case, and may match anywhere in a text.
// On failure gives NULL, and the byte at fault in `error_offset`.
struct text_regex *text_regex_compile(const char *pattern, size_t *error_offset, struct error *err);
// It heeds case, and must match all of a text. NULL if the pattern is bad.
struct text_regex *text_regex_compile_whole(const char *pattern);
enum regex_outcome text_regex_search(const struct text_regex *regex, const char *text);
// With the caller's own bound on the work.
enum regex_outcome text_regex_search_within(const struct text_regex *regex, const char *text, size_t size,
                                            uint32_t steps);
// Accepts NULL.
void text_regex_destroy(struct text_regex *regex);

#endif
