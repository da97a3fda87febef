// Chooses the one function that an expert would name for a cost, whatever the cost is of: not `main`, not a
// library, and not a helper whose caller drives it. docs/why.md gives the rules. One thread at a time.
#ifndef CULPRIT_ANALYSIS_DIAGNOSIS_BLAME_H
#define CULPRIT_ANALYSIS_DIAGNOSIS_BLAME_H

#include "analysis/diagnosis/call_paths.h"

enum {
    BLAME_CALLERS = 4,
    BLAME_PARTS = 3
};

// A function is new to a window if it costs this many times what was expected of it there.
#define NOVELTY 3.0

struct blame {
    frame_id culprit;      // 0 if no stack has a frame to blame
    frame_id inlined_into; // where a JIT has hidden most of its calls; otherwise 0
    string_id file;
    uint32_t line;
    stack_id stack;   // its dearest
    thread_id thread; // that ran it most
    struct usage usage;
    double expected;
    bool fans_out; // its cost lies in many functions that it calls, and none stands out

    frame_id callers[BLAME_CALLERS]; // the usual ones, from the nearest; 0 past the last
    struct vote parts[BLAME_PARTS];  // what it calls, by frame; 0 is its own code
    enum concern concern;            // of most of its cost, or none
    bool is_logging;
    double waiting_share; // of its cost, in calls that only wait: yields, clocks and polls
    uint64_t loop_size;   // bytes that its samples span, if it calls nothing; otherwise UINT64_MAX
};

static inline double blame_excess(const struct blame *blame)
{
    return blame->usage.weight - blame->expected;
}

// The culprit for the paths that have none yet. Its paths are marked, so that asking again gives the next.
struct blame blame_next(struct call_paths *paths);
// The first culprit.
struct blame blame_costs(const struct code_roles *roles, const struct costs *costs);
// The culprit of the first of these that the application's own code appears in, or else of the last. For
// work that a runtime does on the application's behalf, often on threads of its own.
struct blame blame_first_of(const struct code_roles *roles, const struct costs *const *choices, size_t count);
// The samples in which the application's code is in the native function that made `allocation`, a stack that
// lacks an interpreter's frames. Free them with costs_free.
struct costs costs_alike(const struct code_roles *roles, const struct costs *samples, stack_id allocation);
// The facts about a function that is already chosen, from these paths through it. They are marked.
struct blame blame_describe(const struct call_paths *paths, frame_id function, const path_places *places);

// The function that drives `function`, if that is only a helper of it; otherwise 0.
frame_id blame_driver_of(const struct call_paths *paths, frame_id function);
// The callers of these places, by their excess. Paths that begin there vote for 0.
struct ballot blame_callers(const struct call_paths *paths, const path_places *places);

#endif
