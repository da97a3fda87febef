#include "formats/pprof/drop_rule.h"

#include "base/text.h"
#include "base/text_regex.h"

// The patterns come from the file, so their work is bound by the size of its names.
enum {
    FREE_STEPS = 1000,
    STEPS_PER_BYTE = 50,
    MAX_NAME_SIZE = 4096, // a longer one is kept
};

enum verdict {
    UNDECIDED,
    KEPT,
    DROPPED
};

struct drop_rule {
    struct trace *trace;
    struct text_regex *drop, *keep;
    struct map verdicts; // by name
    bool has_failed;
};

static void fail(struct drop_rule *rule)
{
    rule->has_failed = true;
    trace_warn(rule->trace,
               "the profile's drop_frames or keep_frames is a bad or slow pattern, so stacks keep "
               "frames that it may have meant to hide");
}

struct drop_rule *drop_rule_create(struct trace *trace, const char *drop, const char *keep)
{
    if (!*drop)
        return NULL;
    struct drop_rule *rule = xcalloc(1, sizeof *rule);
    rule->trace = trace;
    rule->drop = text_regex_compile_whole(drop);
    rule->keep = *keep ? text_regex_compile_whole(keep) : NULL;
    if (!rule->drop || (*keep && !rule->keep))
        fail(rule);
    return rule;
}

static size_t size_before_arguments(const char *name)
{
    static const char *const own_brackets[] = {"(anonymous namespace)", "operator()"};
    size_t size = 0;
    while (name[size]) {
        size_t step = name[size] != '(';
        for (size_t i = 0; i < COUNT_OF(own_brackets); i++)
            if (text_starts_with(name + size, own_brackets[i]))
                step = strlen(own_brackets[i]);
        if (!step)
            break;
        size += step;
    }
    return size;
}

static bool matches(struct drop_rule *rule, const struct text_regex *regex, const char *name, size_t size)
{
    enum regex_outcome outcome =
        text_regex_search_within(regex, name, size, (uint32_t)(FREE_STEPS + size * STEPS_PER_BYTE));
    if (outcome == REGEX_STOPPED)
        fail(rule);
    return outcome == REGEX_MATCH;
}

bool drop_rule_drops(struct drop_rule *rule, string_id function)
{
    if (!rule || rule->has_failed || !function)
        return false;
    uint64_t *verdict = map_slot(&rule->verdicts, function);
    if (*verdict == UNDECIDED) {
        const char *name = trace_text(rule->trace, function);
        name += *name == '.'; // as PowerPC's symbols start
        size_t size = size_before_arguments(name);
        bool is_dropped = size <= MAX_NAME_SIZE && matches(rule, rule->drop, name, size) &&
                          !(rule->keep && matches(rule, rule->keep, name, size));
        *verdict = is_dropped && !rule->has_failed ? DROPPED : KEPT;
    }
    return *verdict == DROPPED;
}

void drop_rule_destroy(struct drop_rule *rule)
{
    if (!rule)
        return;
    text_regex_destroy(rule->drop);
    text_regex_destroy(rule->keep);
    map_free(&rule->verdicts);
    free(rule);
}
