// The second stage of a stack view: each distinct stack of one or more traces, as the patterns leave it.
// No time range affects it. It does not refer to the traces, and only its `tries` change once it is finished.
// Release it with shared_release.
#ifndef CULPRIT_ANALYSIS_STACK_SHAPE_H
#define CULPRIT_ANALYSIS_STACK_SHAPE_H

#include "analysis/path_pool.h"
#include "analysis/script_names.h"
#include "analysis/stack_census.h"
#include "analysis/stack_rules.h"
#include "analysis/stack_samples.h"
#include "analysis/stack_view.h"

// A name is an index into the shape's `names`.
enum {
    NO_NAME,
    ROOT
};

enum {
    MAX_HEAD_LENGTH = 3
};

// A stack in two parts, so that threads share the work on their code: the head is ROOT, the process and the
// thread, and the body is the rest.
struct leaf {
    uint32_t head, body;
    bool is_folded; // its innermost frame was folded away
    bool is_baseline;
};

struct shape_input {
    struct stack_samples *samples;
    double scale;
    size_t first_leaf, end_leaf;
    uint32_t *leaf_of_group; // from 1; 0 if it was filtered out
};

struct stack_shape {
    struct shared shared;
    struct measure measure;
    struct time_range range; // that the amounts are for
    int64_t latest, length;  // the greatest of its samples'
    bool is_compact, has_baseline, keeps_samples;

    ARRAY(struct stack_name) names;
    ARRAY(bool) name_is_in_body;
    struct string_pool name_texts; // an id here is the name's index
    struct string_pool other_texts;
    script_names scripts; // until it is finished
    struct path_pool heads, bodies;

    ARRAY(struct leaf) leaves;        // those of one body tend to be neighbours
    ARRAY(struct amount) amounts;     // by leaf, scaled
    ARRAY(struct shape_input) inputs; // none in a compact shape
    struct stack_census census;

    // What has been unfolded of a tree serves every range: ROOT's, and the last focus's.
    struct shelf tries[2];

    // Until it is finished.
    const struct stack_settings *settings;
    struct stack_rules rules;
    struct map leaf_places;
};

// Borrows the settings until it is finished. A compact shape keeps only totals, so that its size does not
// grow with the number of traces; its views have no When. NULL on failure.
struct stack_shape *stack_shape_create(const struct stack_settings *settings, bool is_compact,
                                       struct error *err);
// Adds samples of `trace`, with their weights multiplied by `scale`, which is negative for a baseline.
// All samples must have been read for one range.
bool stack_shape_add(struct stack_shape *shape, const struct trace *trace, struct stack_samples *samples,
                     double scale, struct error *err);
// Fails if the settings name a process, thread or host that no trace has.
bool stack_shape_finish(struct stack_shape *shape, struct error *err);

// For stack_shape_add. Interns, and returns an index.
uint32_t stack_shape_add_name(struct stack_shape *shape, struct stack_name name);

// The last stage. The settings' range may be narrower than the shape's only if that keeps its samples.
struct stack_view *stack_view_of_shape(struct stack_shape *shape, const struct stack_settings *settings);

static inline struct amount amount_scaled(struct amount amount, double scale)
{
    amount.weight *= scale;
    amount.count *= scale < 0 ? -1 : 1;
    return amount;
}

#endif
