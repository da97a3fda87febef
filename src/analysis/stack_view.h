// The stack views, which docs/stack-views.md defines: by name, call tree, callers and callees.
//
//     struct stack_view *view = stack_view_create(trace, &(struct stack_settings){0}, err);
//     stack_rows rows = {0};
//     stack_view_top(view, (struct top_request){.limit = 5, .hides_owners = true}, &rows);
//
// A view never changes, so any number of threads may ask it for rows. Rows borrow their text from it.
#ifndef CULPRIT_ANALYSIS_STACK_VIEW_H
#define CULPRIT_ANALYSIS_STACK_VIEW_H

#include <stdatomic.h>

#include "analysis/stack_settings.h"
#include "trace/trace.h"

#define ROOT_NAME "ROOT"

struct stack_view;

// Borrows the trace, which must be finished. Its rows have no When. NULL on failure.
struct stack_view *stack_view_create(const struct trace *trace, const struct stack_settings *settings,
                                     struct error *err);
// Accepts NULL.
void stack_view_release(struct stack_view *view);

enum {
    LEAST_UNNAMED_PERCENT = 5 // that is worth a warning
};

struct unnamed_module {
    const char *module;
    const char *status; // why it has no symbols, or ""
    double percent;     // of what passed the filters, at any time
    enum module_kind kind;
};

struct stack_summary {
    const char *table, *weight; // what was added up
    const char *unit;           // "ms", "bytes", "samples", ...
    bool is_time;               // a sample lasts as long as its weight
    bool is_held;               // allocations that were freed are left out
    bool may_not_be_cpu;        // a file in `cpu` does not say that its samples are of the CPU
    bool rows_are_totals;       // so `count` is not of samples
    bool has_baseline;
    double total, count;
    double baseline_total;
    int64_t start, end;
    int64_t length;                       // from time 0, for a heading; 0 if the files do not say
    const char *why_empty;                // names the filter that left nothing; otherwise NULL
    const struct unnamed_module *unnamed; // largest first
    size_t unnamed_count;
    bool unnamed_ignores_range; // their shares are of the whole trace
};

const struct stack_summary *stack_view_summary(const struct stack_view *view);

enum name_kind {
    NAME_APP,
    NAME_SYSTEM, // the system's libraries, and language runtimes
    NAME_KERNEL,
    NAME_UNKNOWN, // BROKEN, and code in no module
    NAME_PROCESS,
    NAME_THREAD,
    NAME_ROOT,
};

static inline bool name_kind_is_owner(enum name_kind kind)
{
    return kind == NAME_PROCESS || kind == NAME_THREAD || kind == NAME_ROOT;
}

// "app", "system", ...
const char *name_kind_text(enum name_kind kind);

// A name as views show it. For a group, the other fields describe the first frame that joined it.
struct stack_name {
    const char *text;
    const char *module; // "" if there is none
    enum name_kind kind;
    frame_id frame; // in the first trace that had the name; 0 for a process, a thread or ROOT
    bool has_lines; // `source` can list it; never a group
};

enum {
    WHEN_BUCKETS = 32
};

enum stack_role {
    ROLE_FOCUS,
    ROLE_CALLER,
    ROLE_CALLEE
};

// Amounts are in the summary's unit. With a baseline, they are differences.
struct stack_row {
    const struct stack_name *name;
    double exc, inc, exc_count, inc_count;
    double fold;         // the part of `exc` that came from frames folded away
    double baseline_inc; // what the baseline took from `inc`
    int64_t first, last; // NO_VALUE for a row with no samples
    uint32_t depth;
    bool has_children; // in a tree, whether or not they are listed
    enum stack_role role;
    char when[WHEN_BUCKETS + 1]; // "" unless it was asked for, of a view that keeps its samples
};
typedef ARRAY(struct stack_row) stack_rows;

// Its inclusive weight, with nothing cancelled by a baseline.
double stack_row_size(const struct stack_row *row);

// Finds the name that a user means: an exact name, a whole function name, or a unique part of a name.
// Otherwise the error lists the candidates.
const struct stack_name *stack_view_find(const struct stack_view *view, const char *typed, struct error *err);

enum top_order {
    ORDER_BY_EXC,
    ORDER_BY_INC
};

struct top_request {
    enum top_order order;
    size_t limit;      // 0 for all
    bool hides_owners; // leaves out ROOT, processes and threads, unless they have exclusive weight
    bool wants_when;
};

// Appends a row for each name, largest first. Returns how many the limit left out.
size_t stack_view_top(const struct stack_view *view, struct top_request request, stack_rows *out);

struct tree_request {
    const struct stack_name *focus; // NULL for ROOT
    bool is_callers;                // outwards from the focus, rather than inwards
    text_array path;                // names from below the focus to the node to unfold; only they are listed
    size_t depth;                   // levels to list below that node; 0 for all
    double min_percent;             // smaller nodes are left out: a share of the first row that is unfolded
    bool is_hot_path;               // lists only the largest child of each node
    bool wants_when;
    bool omits_when_on_path; // the rows above the node to unfold, whose samples may be all that there are
    const atomic_bool *cancelled; // may be NULL
};

// Appends nodes, each before its children, which come largest first.
bool stack_view_tree(const struct stack_view *view, const struct tree_request *request, stack_rows *out,
                     struct error *err);

// Appends the direct callers, then the focus, then the direct callees.
void stack_view_neighbours(const struct stack_view *view, const struct stack_name *focus, bool wants_when,
                           stack_rows *out);

// One thread's samples on one stack of the trace.
struct weighted_stack {
    thread_id thread;
    stack_id stack;
    double weight, count;
};
typedef ARRAY(struct weighted_stack) weighted_stacks;

// Appends what passed the filters, for work on locations and lines. Only for a view of one trace.
void stack_view_stacks(const struct stack_view *view, weighted_stacks *out);

#endif
