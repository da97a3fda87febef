// What a stack view is of: which rows count, and how their frames are renamed, folded and filtered.
// A zeroed struct asks for all CPU samples, ungrouped. It borrows its text.
#ifndef CULPRIT_ANALYSIS_STACK_SETTINGS_H
#define CULPRIT_ANALYSIS_STACK_SETTINGS_H

#include "base/array.h"

// CPU samples and waits together.
#define WALL_TABLE "wall"

struct span_set;

struct stack_settings {
    const char *of;     // a table, or WALL_TABLE; NULL for `cpu`, or failing that the first with stacks
    const char *weight; // a column, or "count"; NULL for the table's own
    bool allocated;     // count allocations that were freed, too

    // A row must match one item of each list that is not empty.
    text_array processes; // a name or pid
    text_array threads;   // a name or tid
    text_array hosts;

    text_array where; // expressions, which must all hold
    const char *search;
    const char *span;             // keeps what threads did during the spans of this name
    const struct span_set *spans; // the same, for spans that the caller chose

    int64_t start, end;
    bool has_end;

    // Each item is a list of patterns, split at ";".
    text_array groups, folds, includes, excludes;
    text_array presets;
    double fold_percent;
    bool omits_folders; // even those that tell scripts apart, so that names match those of other views
};

#endif
