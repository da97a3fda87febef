// The inside of a stack view, for the files that compute its rows.
#ifndef CULPRIT_ANALYSIS_STACK_VIEW_PARTS_H
#define CULPRIT_ANALYSIS_STACK_VIEW_PARTS_H

#include <pthread.h>

#include "analysis/stack_shape.h"
#include "analysis/when_sums.h"

// The sums behind a row, in the weights' own unit.
struct tally {
    struct amount inc;
    double exc, exc_count, fold, baseline;
};

#define NO_TALLY ((struct tally){.inc = NO_AMOUNT})

struct stack_view {
    struct shared shared;
    struct stack_shape *shape;
    struct stack_summary summary;
    struct time_range range;      // selects samples
    const struct amount *amounts; // by leaf: the shape's, or `own_amounts`
    struct amount *own_amounts;
    uint32_t *cuts;          // by leaf: how many names Fold% leaves it, or 0 for all; NULL without Fold%
    double weights_per_unit; // of the summary

    struct when_axis axis;
    double when_scale;

    pthread_mutex_t lock;
    struct tally *by_name; // made when first needed
    char *why_empty;
};

struct leaf_path {
    struct name_path head, body;
};

static inline struct leaf_path view_path(const struct stack_view *view, size_t index)
{
    const struct stack_shape *shape = view->shape;
    const struct leaf *leaf = &shape->leaves.items[index];
    struct leaf_path path = {shape->heads.paths.items[leaf->head], shape->bodies.paths.items[leaf->body]};
    if (view->cuts && view->cuts[index]) {
        path.head.length = MIN(path.head.length, view->cuts[index]);
        path.body.length = view->cuts[index] - path.head.length;
    }
    return path;
}

static inline uint32_t path_length(const struct leaf_path *path)
{
    return path->head.length + path->body.length;
}

static inline uint32_t path_name(const struct leaf_path *path, uint32_t place)
{
    return place < path->head.length ? path->head.names[place] : path->body.names[place - path->head.length];
}

static inline uint32_t view_name_index(const struct stack_view *view, const struct stack_name *name)
{
    return (uint32_t)(name - view->shape->names.items);
}

// Counts `share` of a leaf towards a row.
static inline void tally_leaf(struct tally *tally, const struct stack_view *view, size_t index, double share,
                              bool is_exclusive)
{
    const struct leaf *leaf = &view->shape->leaves.items[index];
    struct amount amount = view->amounts[index];
    amount.weight *= share;
    amount.count *= share;
    amount_add(&tally->inc, amount);
    if (leaf->is_baseline)
        tally->baseline -= amount.weight;
    if (!is_exclusive)
        return;
    tally->exc += amount.weight;
    tally->exc_count += amount.count;
    if (leaf->is_folded || (view->cuts && view->cuts[index]))
        tally->fold += amount.weight;
}

static inline void tally_add_inclusive(struct tally *tally, const struct tally *more)
{
    amount_add(&tally->inc, more->inc);
    tally->baseline += more->baseline;
}

static inline void tally_add_exclusive(struct tally *tally, const struct tally *more)
{
    tally->exc += more->exc;
    tally->exc_count += more->exc_count;
    tally->fold += more->fold;
}

struct stack_row view_row(const struct stack_view *view, uint32_t name, const struct tally *tally);

// A tally for each name. The first is for free(); the second is the view's own.
struct tally *view_tally_names(const struct stack_view *view);
const struct tally *view_by_name(const struct stack_view *view);

// Sets `cuts`.
void view_fold_small_nodes(struct stack_view *view, double percent);

// Sets the axis and scale of When.
void view_prepare_when(struct stack_view *view, struct time_range shown);
void view_draw_when(const struct stack_view *view, const struct buckets *buckets, struct stack_row *row);

// Leaves of class 0 are left out. The shape must keep its samples.
struct when_sums view_sum_when(const struct stack_view *view, const uint32_t *class_of_leaf,
                               size_t class_count);

#endif
