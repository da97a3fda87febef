#include "analysis/stack_rules.h"

#include "analysis/preset.h"
#include "base/text.h"
#include "trace/scripts.h"

#define WHITE_SPACE " \t\r\n"

static bool blame_option(const char *option, struct error *err)
{
    err->option = option;
    return error_context(err, "--%s", option);
}

static bool add_group(struct stack_rules *rules, const char *item, bool spares_app, struct error *err)
{
    const char *entry_arrow = strstr(item, "=>");
    const char *arrow = entry_arrow ? entry_arrow : strstr(item, "->");
    struct group_rule rule = {.template = "$&", .is_entry = entry_arrow, .spares_app = spares_app};
    if (arrow) {
        const char *template = arrow + strlen("->");
        rule.template = template + strspn(template, WHITE_SPACE);
        item = arena_memdup(&rules->arena, item, (size_t)(arrow - item));
    }
    rule.pattern = pattern_compile(item, err);
    if (rule.pattern)
        array_push(&rules->groups, rule);
    return rule.pattern;
}

static bool add_groups(struct stack_rules *rules, const char *list, bool spares_app, struct error *err)
{
    if (!text_is_clean(list, strlen(list)))
        return error_usage(err, "the patterns are not UTF-8 text");
    list += strspn(list, WHITE_SPACE);
    const char *comment_end = list[0] == '[' ? strchr(list, ']') : NULL;
    text_array items = {0};
    text_split(comment_end ? comment_end + 1 : list, ';', &rules->arena, &items);
    bool ok = true;
    ARRAY_EACH (item, &items)
        ok = ok && add_group(rules, *item, spares_app, err);
    array_free(&items);
    return ok;
}

static bool add_patterns(struct stack_rules *rules, const char *list, pattern_list *out, struct error *err)
{
    text_array items = {0};
    text_split(list, ';', &rules->arena, &items);
    bool ok = true;
    for (size_t i = 0; ok && i < items.count; i++) {
        struct pattern *pattern = pattern_compile(items.items[i], err);
        ok = pattern;
        if (ok)
            array_push(out, pattern);
    }
    array_free(&items);
    return ok;
}

static bool add_lists(struct stack_rules *rules, const text_array *lists, const char *option,
                      pattern_list *out, struct error *err)
{
    ARRAY_EACH (list, lists)
        if (!add_patterns(rules, *list, out, err))
            return blame_option(option, err);
    return true;
}

static bool add_presets(struct stack_rules *rules, const text_array *lists, struct error *err)
{
    text_array names = {0};
    ARRAY_EACH (list, lists)
        text_split(*list, ',', &rules->arena, &names);
    uint32_t chosen = 0;
    bool ok = true;
    for (size_t i = 0; ok && i < names.count; i++) {
        const struct preset *preset = preset_find(names.items[i], err);
        ok = preset;
        chosen |= ok ? 1U << (preset - presets) : 0;
    }
    array_free(&names);
    for (const struct preset *preset = presets; ok && preset->name; preset++)
        if (chosen >> (preset - presets) & 1)
            ok = (!preset->groups || add_groups(rules, preset->groups, preset->spares_app, err)) &&
                 (!preset->folds || add_patterns(rules, preset->folds, &rules->folds, err));
    return ok || blame_option("preset", err);
}

bool stack_rules_compile(struct stack_rules *rules, const struct stack_settings *settings, struct error *err)
{
    ARRAY_EACH (list, &settings->groups)
        if (!add_groups(rules, *list, false, err))
            return blame_option("group", err);
    if (!add_presets(rules, &settings->presets, err) ||
        !add_lists(rules, &settings->folds, "fold", &rules->folds, err) ||
        !add_lists(rules, &settings->includes, "include", &rules->includes, err) ||
        !add_lists(rules, &settings->excludes, "exclude", &rules->excludes, err))
        return false;
    if (rules->includes.count <= MAX_INCLUDES)
        return true;
    error_usage(err, "a stack can be made to match at most %d patterns; write a|b for either", MAX_INCLUDES);
    return blame_option("include", err);
}

static void free_patterns(pattern_list *patterns)
{
    ARRAY_EACH (pattern, patterns)
        pattern_destroy(*pattern);
    array_free(patterns);
}

void stack_rules_free(struct stack_rules *rules)
{
    ARRAY_EACH (rule, &rules->groups)
        pattern_destroy(rule->pattern);
    array_free(&rules->groups);
    free_patterns(&rules->folds);
    free_patterns(&rules->includes);
    free_patterns(&rules->excludes);
    arena_free(&rules->arena);
    buffer_free(&rules->group);
    buffer_free(&rules->expansion);
    buffer_free(&rules->display);
}

static const char *short_name_of(const char *full_name)
{
    const char *start = strchr(full_name, '!');
    if (!start)
        return full_name;
    while (start > full_name && start[-1] != '/' && start[-1] != '\\')
        start--;
    return start;
}

// Leaves the group's name, if there is one, in rules->group. True for an entry group.
static bool find_group(struct stack_rules *rules, const char *full_name, bool is_app)
{
    rules->group.size = 0;
    ARRAY_EACH (rule, &rules->groups) {
        const char *current = rules->group.size ? buffer_text(&rules->group) : full_name;
        if ((rule->spares_app && is_app) || !pattern_matches(rule->pattern, current))
            continue;
        rules->expansion.size = 0;
        pattern_expand(rule->pattern, current, rule->template, &rules->expansion);
        struct buffer replaced = rules->group;
        rules->group = rules->expansion;
        rules->expansion = replaced;
        if (!rules->group.size || rule->is_entry)
            return rules->group.size;
    }
    return false;
}

// The place of the first pattern that matches, from 1; or 0.
static uint32_t first_match(const pattern_list *patterns, const char *name)
{
    for (uint32_t i = 0; i < patterns->count; i++)
        if (pattern_matches(patterns->items[i], name))
            return i + 1;
    return 0;
}

struct verdict stack_rules_judge(struct stack_rules *rules, const char *full_name, uint32_t folders,
                                 bool is_app)
{
    const char *short_name = name_with_folders(full_name, short_name_of(full_name), folders);
    bool is_entry = find_group(rules, full_name, is_app);
    if (!rules->group.size && text_ends_with(full_name, "!?"))
        buffer_puts(&rules->group, short_name);

    struct verdict verdict = {.display_name = short_name};
    if (rules->group.size)
        verdict.display_name = verdict.group = buffer_text(&rules->group);
    if (verdict.group && is_entry) {
        rules->display.size = 0;
        buffer_printf(&rules->display, "%s <<%s>>", verdict.group, short_name);
        verdict.display_name = buffer_text(&rules->display);
    }

    const char *match_name = verdict.group ? verdict.display_name : full_name;
    verdict.is_folded = first_match(&rules->folds, match_name);
    verdict.excluded_by = first_match(&rules->excludes, match_name);
    for (size_t i = 0; i < rules->includes.count; i++)
        verdict.includes |= (uint32_t)pattern_matches(rules->includes.items[i], match_name) << i;
    return verdict;
}

static bool check_patterns(const pattern_list *patterns, const char *option, struct error *err)
{
    ARRAY_EACH (pattern, patterns)
        if (!pattern_check(*pattern, err))
            return blame_option(option, err);
    return true;
}

bool stack_rules_check(const struct stack_rules *rules, struct error *err)
{
    ARRAY_EACH (rule, &rules->groups)
        if (!pattern_check(rule->pattern, err))
            return blame_option("group", err);
    return check_patterns(&rules->folds, "fold", err) && check_patterns(&rules->includes, "include", err) &&
           check_patterns(&rules->excludes, "exclude", err);
}
