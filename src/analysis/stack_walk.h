// Walks the leaves of a view as a tree that is never built: a node is the run of walkers that have reached
// it, and unfolding it sorts that run by the next name. One thread at a time.
#ifndef CULPRIT_ANALYSIS_STACK_WALK_H
#define CULPRIT_ANALYSIS_STACK_WALK_H

#include <math.h>

#include "analysis/stack_view_parts.h"

struct walker {
    const uint32_t *at;      // the name that it stands on
    uint32_t left : 30;      // names beyond that in the same part of its path
    uint32_t crosses : 1;    // the other part comes after those
    uint32_t is_present : 1; // its leaf has samples in the view's range
    uint32_t leaf;
    double weight;
};
typedef ARRAY(struct walker) walker_array;

struct branch {
    const struct stack_name *name;
    uint32_t first, count; // of its walkers
    double inc;
    double size; // the same as `inc`, but with nothing cancelled
    uint32_t depth;
    bool is_present; // some walker is
};
typedef ARRAY(struct branch) branch_array;

struct stack_walk {
    const struct stack_view *view;
    bool is_outwards;
    walker_array walkers, spare;
    u32_array next_names;
    uint32_t *branch_of; // by name, while a node is being unfolded
};

// Starts a walker at the innermost `focus` of each leaf that has one, or with no focus at its outer end.
// Returns the root.
struct branch stack_walk_begin(struct stack_walk *walk, const struct stack_view *view,
                               const struct stack_name *focus, bool is_outwards);
// Appends the node's children. The walkers that end at the node come first in its run.
void stack_walk_unfold(struct stack_walk *walk, struct branch node, branch_array *children);
// Gives the node's walkers the weights that they have in the walk's view, which may have changed to another
// of the same shape.
void stack_walk_reweigh(struct stack_walk *walk, struct branch node);
void stack_walk_end(struct stack_walk *walk);

static inline bool walker_goes_on(const struct walker *walker)
{
    return walker->left || walker->crosses;
}

static inline void branch_add(struct branch *branch, double weight, bool is_present)
{
    branch->inc += weight;
    branch->size += fabs(weight);
    branch->is_present |= is_present;
}

#endif
