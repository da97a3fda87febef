// `tree`, `callers`, `callees` and `hotpath`.
#include "query/tree_query.h"

#include <math.h>

#include "base/units.h"
#include "query/tree_outline.h"

enum {
    TREE_ROWS = 60,
    HOT_PATH_ROWS = 40
};

#define TEXT_MIN_PERCENT 0.5

const struct option tree_option_table[] = {
    {"focus", OPTION_TEXT, offsetof(struct tree_options, focus), "NAME", FOCUS_HELP},
    {"path", OPTION_LIST, offsetof(struct tree_options, path), "NAME",
     "Follow only this child of the first row; repeat it to go deeper"},
    {"depth", OPTION_INTEGER, offsetof(struct tree_options, depth), "N", "Show only N levels below that"},
    {"min-percent", OPTION_TEXT, offsetof(struct tree_options, min_percent), "PERCENT",
     "Leave out branches with less than this share"},
    {0},
};

static const struct option_group tree_groups[] = {
    {tree_option_table, 0}, STACK_REPORT_GROUPS(struct tree_options, report), {0}};

bool tree_request_fill(struct tree_request *request, const struct stack_report *report,
                       const struct tree_options *options, struct error *err)
{
    request->path = options->path;
    request->depth = (size_t)options->depth;
    request->wants_when = report->wants_when;
    request->omits_when_on_path = session_is_closed(report->query->session); // the page has those rows
    request->cancelled = report->query->cancelled;
    if (options->min_percent && !parse_number(options->min_percent, &request->min_percent, err)) {
        err->option = "min-percent";
        return error_context(err, "--min-percent");
    }
    request->focus = options->focus ? stack_view_find(report->view, options->focus, err) : NULL;
    return request->focus || !options->focus;
}

// The path ends where a function costs more itself than its dearest callee does.
static void end_hot_path(stack_rows *rows, size_t first)
{
    for (size_t i = first; i + 1 < rows->count; i++)
        if (fabs(rows->items[i].exc) > fabs(rows->items[i + 1].inc))
            rows->count = i + 1;
}

// True if the first row's weight is spread over threads so that none of them has half.
static bool is_split_by_thread(const stack_rows *rows)
{
    double largest_thread = 0, largest_process = 0;
    bool hides_threads = false;
    for (size_t i = 0; i < rows->count; i++) {
        const struct stack_row *row = &rows->items[i];
        if (row->name && row->name->kind == NAME_THREAD)
            largest_thread = MAX(largest_thread, stack_row_size(row));
        if (row->name && row->name->kind == NAME_PROCESS && stack_row_size(row) > largest_process) {
            largest_process = stack_row_size(row);
            hides_threads = i + 1 == rows->count || rows->items[i + 1].depth <= row->depth;
        }
    }
    return (hides_threads || largest_thread > 0) && largest_thread < largest_process / 2;
}

static void add_notes(const struct stack_report *report, const struct tree_request *request,
                      const stack_rows *rows)
{
    struct result *result = report->result;
    const char *root = rows->items[0].name->text;
    if (request->is_hot_path) {
        result_note(result, "The hot path: each row is the dearest callee of the one above.");
        const struct stack_name *end = array_last(rows)->name;
        if (end->has_lines && !report->summary->has_baseline)
            stack_report_hint(report, "Source of the last:", "source", end);
    } else if (request->is_callers) {
        result_note(result, "Callers of %s: each row calls the one that it hangs from.", root);
    } else if (request->focus) {
        result_note(result, "What %s calls: Total includes callees, Self does not.", root);
    } else {
        result_note(result, "The call tree: Total includes callees, Self does not.");
    }
    if (!request->focus && !request->depth && is_split_by_thread(rows))
        stack_report_hint(report, "Add up the threads:",
                          request->is_hot_path ? "hotpath --preset no-threads" : "tree --preset no-threads",
                          NULL);
}

// Above the outermost function, every branch of Callers would end in a thread, a process and ROOT.
static void drop_owners(stack_rows *rows)
{
    size_t kept = 1;
    uint32_t dropped_depth = UINT32_MAX;
    for (size_t i = 1; i < rows->count; i++) {
        struct stack_row row = rows->items[i];
        if (row.depth <= dropped_depth)
            dropped_depth = row.depth > 1 && name_kind_is_owner(row.name->kind) ? row.depth : UINT32_MAX;
        if (dropped_depth == UINT32_MAX)
            rows->items[kept++] = row;
    }
    rows->count = kept;
}

static void fit_to_screen(const struct stack_report *report, const struct tree_request *request,
                          stack_rows *rows)
{
    if (request->is_callers)
        drop_owners(rows);
    struct outline outline = tree_fit(rows, query_limit(report->query), request->min_percent);
    if (!request->is_hot_path && outline.min_percent > 0)
        result_hint(report->result,
                    "Branches under %g%% are left out; --min-percent sets that, and --limit 0 shows all.",
                    outline.min_percent);
    else if (outline.is_shortened)
        result_hint(report->result, "--limit 0 shows every frame.");
}

static bool run_any_tree(struct query *query, struct tree_request request, struct result *result,
                         struct error *err)
{
    const struct tree_options *options = query->settings;
    bool is_text = query->report.format == REPORT_TEXT;
    bool fits_itself = is_text && query->report.limit == NO_VALUE && !options->min_percent && !options->depth;
    request.min_percent = fits_itself && !request.is_hot_path ? TEXT_MIN_PERCENT : 0;
    struct stack_report report;
    stack_rows rows = {0};
    if (!stack_report_begin(&report, query, &options->report, result, err) ||
        !tree_request_fill(&request, &report, options, err) ||
        !stack_view_tree(report.view, &request, &rows, err))
        return false;

    if (request.is_hot_path)
        end_hot_path(&rows, request.path.count);
    if (fits_itself && !request.path.count)
        fit_to_screen(&report, &request, &rows);
    else if (is_text && query->report.limit == NO_VALUE)
        query->report.limit = 0; // what the user chose to see is not cut again
    else
        result->omitted_rows = tree_keep_largest(&rows, query_limit(query));
    add_notes(&report, &request, &rows);
    stack_report_rows(&report, request.is_callers ? LAYOUT_CALLERS : LAYOUT_TREE, &rows,
                      is_text ? tree_draw(&rows, request.is_hot_path, &result->arena) : NULL);
    array_free(&rows);
    return true;
}

static bool run_tree(struct query *query, struct result *result, struct error *err)
{
    return run_any_tree(query, (struct tree_request){0}, result, err);
}

static bool run_hot_path(struct query *query, struct result *result, struct error *err)
{
    return run_any_tree(query, (struct tree_request){.is_hot_path = true}, result, err);
}

static bool run_callers(struct query *query, struct result *result, struct error *err)
{
    const struct tree_options *options = query->settings;
    return options->focus ? run_any_tree(query, (struct tree_request){.is_callers = true}, result, err)
                          : error_needs_focus(query, err);
}

static bool run_callees(struct query *query, struct result *result, struct error *err)
{
    const struct tree_options *options = query->settings;
    return options->focus ? run_tree(query, result, err) : error_needs_focus(query, err);
}

const struct query_kind tree_query = {
    {"tree", SECTION_STACKS, "[FILE...]", "Show the call tree, from processes and threads down",
     "Text leaves out small branches and the middle of long runs of calls, to fit a screen or two. JSON and "
     "CSV have the whole tree.\n\n"
     "  culprit tree --preset no-threads --min-percent 2\n"
     "  culprit tree --of wall --span checkout"},
    tree_groups,
    sizeof(struct tree_options),
    .text_limit = TREE_ROWS,
    .run = run_tree,
};

const struct query_kind callers_query = {
    {"callers", SECTION_STACKS, "[FILE...] --focus NAME", "Show who calls a function, and who calls them",
     "For a recursive function, the walk starts at its innermost call.\n\n"
     "  culprit callers --focus memcpy"},
    tree_groups,
    sizeof(struct tree_options),
    .text_limit = TREE_ROWS,
    .run = run_callers,
};

const struct query_kind callees_query = {
    {"callees", SECTION_STACKS, "[FILE...] --focus NAME",
     "Show what a function calls, wherever it is called from", "  culprit callees --focus handle_request"},
    tree_groups,
    sizeof(struct tree_options),
    .text_limit = TREE_ROWS,
    .run = run_callees,
};

const struct query_kind hot_path_query = {
    {"hotpath", SECTION_STACKS, "[FILE...]", "Follow the dearest call at each level",
     "The path ends at the first function that costs more itself than any one of its callees. With --focus "
     "it starts at that function."},
    tree_groups,
    sizeof(struct tree_options),
    .text_limit = HOT_PATH_ROWS,
    .run = run_hot_path,
};
