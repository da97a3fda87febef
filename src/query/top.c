// `top` and `caller-callee`: the stack views that are flat lists.
#include "query/stack_report.h"

enum {
    TOP_ROWS = 20,
    NEIGHBOUR_ROWS = 25
};

struct top_settings {
    struct stack_report_options report;
    enum top_order order;
};

static const char *const order_names[] = {[ORDER_BY_EXC] = "exc", [ORDER_BY_INC] = "inc", NULL};

static const struct option top_options[] = {
    {"sort", OPTION_CHOICE, offsetof(struct top_settings, order), "exc|inc",
     "Rank by exclusive (self) or inclusive (total) cost", .choices = order_names},
    {0},
};

static const struct option_group top_groups[] = {
    {top_options, 0}, STACK_REPORT_GROUPS(struct top_settings, report), {0}};

static void add_top_hints(const struct stack_report *report, const struct stack_row *hottest)
{
    const struct stack_settings *settings = &report->options->settings;
    const struct stack_name *name = hottest->name;
    bool is_plain = !settings->groups.count && !settings->presets.count && !report->summary->has_baseline;
    stack_report_hint(report, "Who calls the first:", "callers", name);
    if (is_plain && (name->kind == NAME_SYSTEM || name->kind == NAME_KERNEL))
        stack_report_hint(report, "Blame your own code:", "top --preset just-my-app --fold \"^OTHER <\"",
                          NULL);
    else if (is_plain && name->has_lines)
        stack_report_hint(report, "Its source lines:", "source", name);
    stack_report_hint(report, "The call tree:", "tree", NULL);
}

static bool run_top(struct query *query, struct result *result, struct error *err)
{
    const struct top_settings *settings = query->settings;
    struct stack_report report;
    if (!stack_report_begin(&report, query, &settings->report, result, err))
        return false;
    struct top_request request = {settings->order, query_limit(query), report.is_for_people,
                                  report.wants_when};
    stack_rows rows = {0};
    result->omitted_rows = stack_view_top(report.view, request, &rows);
    result_note(result, "Self is the cost of a function's own code; Total adds what it calls.");
    stack_report_rows(&report, LAYOUT_LIST, &rows, NULL);
    if (rows.count)
        add_top_hints(&report, &rows.items[0]);
    array_free(&rows);
    return true;
}

const struct query_kind top_query = {
    {"top", SECTION_STACKS, "[FILE...]", "List the functions that cost the most",
     "Self (exc) is what a function costs itself, and Total (inc) adds what it calls. A recursive function "
     "counts once for each sample. With no FILE it reads the newest recording in this folder.\n\n"
     "  culprit top --process server --start 2s --end 3.5s\n"
     "  culprit top --preset just-my-app --fold '^OTHER <'\n"
     "  culprit top --of heap"},
    top_groups,
    sizeof(struct top_settings),
    .text_limit = TOP_ROWS,
    .run = run_top,
};

struct neighbour_settings {
    struct stack_report_options report;
    const char *focus;
};

static const struct option neighbour_options[] = {
    {"focus", OPTION_TEXT, offsetof(struct neighbour_settings, focus), "NAME", FOCUS_HELP},
    {0},
};

static const struct option_group neighbour_groups[] = {
    {neighbour_options, 0}, STACK_REPORT_GROUPS(struct neighbour_settings, report), {0}};

// Drops the smallest callers and callees, so that a limit never costs the focus or a whole side.
static size_t trim_neighbours(stack_rows *rows, size_t limit)
{
    size_t all_callers = 0, all = rows->count;
    while (all_callers < all && rows->items[all_callers].role == ROLE_CALLER)
        all_callers++;
    if (all <= limit)
        return 0;
    size_t all_callees = all - all_callers - 1;
    size_t callers = MIN(all_callers, limit - 1 - MIN(all_callees, (limit - 1) / 2));
    memmove(&rows->items[callers], &rows->items[all_callers], (limit - callers) * sizeof *rows->items);
    rows->count = limit;
    return all - limit;
}

static bool run_caller_callee(struct query *query, struct result *result, struct error *err)
{
    const struct neighbour_settings *settings = query->settings;
    struct stack_report report;
    if (!settings->focus)
        return error_needs_focus(query, err);
    if (!stack_report_begin(&report, query, &settings->report, result, err))
        return false;
    const struct stack_name *focus = stack_view_find(report.view, settings->focus, err);
    if (!focus)
        return false;
    stack_rows rows = {0};
    stack_view_neighbours(report.view, focus, report.wants_when, &rows);
    result->omitted_rows = trim_neighbours(&rows, query_limit(query));
    result_note(result, "What calls %s, and what it calls.", focus->text);
    stack_report_rows(&report, LAYOUT_ROLES, &rows, NULL);
    array_free(&rows);
    return true;
}

const struct query_kind caller_callee_query = {
    {"caller-callee", SECTION_STACKS, "[FILE...] --focus NAME",
     "Show a function's direct callers and callees",
     "Where the function is on a stack several times, each place gets an equal share of the sample."},
    neighbour_groups,
    sizeof(struct neighbour_settings),
    .text_limit = NEIGHBOUR_ROWS,
    .run = run_caller_callee,
};
