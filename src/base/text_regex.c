#include "base/text_regex.h"

#include <pcre2.h>

#include "base/alloc.h"

enum {
    STEP_LIMIT = 5000000,
    HEAP_LIMIT_KIB = 64 * 1024,
    MESSAGE_SIZE = 256
};

struct text_regex {
    pcre2_code *code;
};

static struct text_regex *compile(const char *pattern, uint32_t options, size_t *error_offset,
                                  struct error *err)
{
    int status;
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, PCRE2_UTF | options, &status,
                                     error_offset, NULL);
    if (!code) {
        PCRE2_UCHAR message[MESSAGE_SIZE];
        pcre2_get_error_message(status, message, sizeof message);
        error_usage(err, "bad pattern: %s", (const char *)message);
        return NULL;
    }
    struct text_regex *regex = xmalloc(sizeof *regex);
    regex->code = code;
    return regex;
}

struct text_regex *text_regex_compile(const char *pattern, size_t *error_offset, struct error *err)
{
    struct text_regex *regex =
        compile(pattern, PCRE2_CASELESS | PCRE2_DOTALL | PCRE2_MATCH_INVALID_UTF, error_offset, err);
    if (regex)
        pcre2_jit_compile(regex->code, PCRE2_JIT_COMPLETE);
    return regex;
}

// These come from files, so they are not turned into machine code.
struct text_regex *text_regex_compile_whole(const char *pattern)
{
    size_t offset;
    struct error ignored;
    return compile(pattern, PCRE2_ANCHORED | PCRE2_ENDANCHORED, &offset, &ignored);
}

enum regex_outcome text_regex_search_within(const struct text_regex *regex, const char *text, size_t size,
                                            uint32_t steps)
{
    pcre2_match_context *limits = pcre2_match_context_create(NULL);
    pcre2_set_match_limit(limits, steps);
    pcre2_set_heap_limit(limits, HEAP_LIMIT_KIB);
    pcre2_match_data *data = pcre2_match_data_create(1, NULL);
    int status = pcre2_match(regex->code, (PCRE2_SPTR)text, size, 0, 0, data, limits);
    if (status == PCRE2_ERROR_JIT_STACKLIMIT) // a deep stack is long text, which is no fault of the pattern
        status = pcre2_match(regex->code, (PCRE2_SPTR)text, size, 0, PCRE2_NO_JIT, data, limits);
    pcre2_match_data_free(data);
    pcre2_match_context_free(limits);
    if (status == PCRE2_ERROR_NOMATCH)
        return REGEX_NO_MATCH;
    return status >= 0 ? REGEX_MATCH : REGEX_STOPPED;
}

enum regex_outcome text_regex_search(const struct text_regex *regex, const char *text)
{
    return text_regex_search_within(regex, text, PCRE2_ZERO_TERMINATED, STEP_LIMIT);
}

void text_regex_destroy(struct text_regex *regex)
{
    if (!regex)
        return;
    pcre2_code_free(regex->code);
    free(regex);
}
