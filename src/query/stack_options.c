#include "query/stack_query.h"

#include "base/text.h"
#include "base/units.h"

#define SETTING(member) offsetof(struct stack_options, settings.member)

const struct option stack_option_table[] = {
    {"of", OPTION_TEXT, SETTING(of), "TABLE", "The table to add up: cpu by default; wall is CPU plus waits"},
    {"weight", OPTION_TEXT, SETTING(weight), "COLUMN", "Add up this column instead, or `count` the samples"},
    {"allocated", OPTION_FLAG, SETTING(allocated), NULL, "For memory and heap: include what was freed"},
    {"process", OPTION_LIST, SETTING(processes), "NAME|PID", "Only this process"},
    {"thread", OPTION_LIST, SETTING(threads), "NAME|TID", "Only this thread"},
    {"host", OPTION_LIST, SETTING(hosts), "NAME", "Only what was recorded on this machine"},
    {"where", OPTION_LIST, SETTING(where), "EXPR", "Only rows like \"wait_ms > 10 and reason = lock\""},
    {"search", OPTION_TEXT, SETTING(search), "TEXT", "Only rows with this in any name, frame or field"},
    {"span", OPTION_TEXT, SETTING(span), "NAME", "Only what threads did during spans of this name"},
    {"start", OPTION_DURATION, SETTING(start), "TIME", "From this time: ms, or with a unit as in 2.5s"},
    {"end", OPTION_TEXT, offsetof(struct stack_options, end), "TIME", "Up to this time"},
    {"preset", OPTION_LIST, SETTING(presets), "NAME",
     "just-my-app, modules, module-entries, classes, no-threads, ignore-ids or ignore-builds"},
    {"group", OPTION_LIST, SETTING(groups), "PATTERNS",
     "Rename frames: PATTERN->NAME, or PATTERN=>NAME to keep the entry point"},
    {"fold", OPTION_LIST, SETTING(folds), "PATTERNS", "Charge matching frames to their callers"},
    {"fold-percent", OPTION_NUMBER, SETTING(fold_percent), "PERCENT",
     "Charge whatever is below this share to its caller"},
    {"include", OPTION_LIST, SETTING(includes), "PATTERNS",
     "Only stacks that match: a|b is either, a;b is both"},
    {"exclude", OPTION_LIST, SETTING(excludes), "PATTERNS", "Leave out stacks that match"},
    {"baseline", OPTION_LIST, offsetof(struct stack_options, baselines), "FILE", "Subtract this trace"},
    {0},
};

bool stack_options_settings(const struct stack_options *options, struct stack_settings *out,
                            struct error *err)
{
    *out = options->settings;
    if (out->fold_percent < 0) {
        error_usage(err, "--fold-percent: it cannot be negative");
        err->option = "fold-percent";
        return false;
    }
    out->has_end = options->end && options->end[0];
    if (!out->has_end || parse_duration(options->end, &out->end, err))
        return true;
    err->option = "end";
    return error_context(err, "--end");
}

static void append_option(struct buffer *out, const struct option *option, const char *value)
{
    buffer_printf(out, " --%s ", option->name);
    text_append_shell_word(out, value);
}

void stack_options_append(const struct stack_options *options, struct buffer *out)
{
    for (const struct option *option = stack_option_table; option->name; option++) {
        const void *field = (const char *)options + option->offset;
        if (option->kind == OPTION_FLAG && *(const bool *)field)
            buffer_printf(out, " --%s", option->name);
        if (option->kind == OPTION_TEXT && *(const char *const *)field)
            append_option(out, option, *(const char *const *)field);
        if (option->kind == OPTION_DURATION && *(const int64_t *)field)
            append_option(out, option, format_number(ns_to_ms(*(const int64_t *)field)).text);
        if (option->kind == OPTION_NUMBER && *(const double *)field != 0)
            append_option(out, option, format_number(*(const double *)field).text);
        if (option->kind == OPTION_LIST)
            ARRAY_EACH (item, (const text_array *)field)
                append_option(out, option, *item);
    }
}
