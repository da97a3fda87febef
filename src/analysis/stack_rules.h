// The group, fold, include and exclude patterns of a view, compiled, and what they say of one frame.
// One thread at a time.
#ifndef CULPRIT_ANALYSIS_STACK_RULES_H
#define CULPRIT_ANALYSIS_STACK_RULES_H

#include "analysis/pattern.h"
#include "analysis/stack_settings.h"
#include "base/arena.h"

enum {
    MAX_INCLUDES = 32
};

struct group_rule {
    struct pattern *pattern;
    const char *template;
    bool is_entry, spares_app;
};

typedef ARRAY(struct pattern *) pattern_list;

struct stack_rules {
    ARRAY(struct group_rule) groups;
    pattern_list folds, includes, excludes;
    struct arena arena;
    struct buffer group, expansion, display; // of the frame last judged
};

// Its text lasts until the next frame is judged.
struct verdict {
    const char *display_name;
    const char *group; // NULL if it is in none
    bool is_folded;
    uint32_t excluded_by; // the place of the first pattern that excludes it, from 1; or 0
    uint32_t includes;    // a bit for each include pattern that it matches
};

// Fills zeroed rules, which need freeing whether or not this fails.
bool stack_rules_compile(struct stack_rules *rules, const struct stack_settings *settings, struct error *err);
void stack_rules_free(struct stack_rules *rules);

// The name that it gives shows that many of the frame's folders.
struct verdict stack_rules_judge(struct stack_rules *rules, const char *full_name, uint32_t folders,
                                 bool is_app);
// False if a pattern was given up, so that the verdicts are wrong.
bool stack_rules_check(const struct stack_rules *rules, struct error *err);

#endif
