// Fold%: cuts each stack before its outermost node that is small both there and by name.
#include "analysis/stack_walk.h"

#include <math.h>

enum {
    PERCENT = 100
};

void view_fold_small_nodes(struct stack_view *view, double percent)
{
    struct tally *by_name = view_tally_names(view);
    double limit = percent * fabs(by_name[ROOT].inc.weight) / PERCENT;
    uint32_t *cuts = xcalloc(view->shape->leaves.count, sizeof *cuts);

    struct stack_walk walk;
    branch_array pending = {0};
    array_push(&pending, stack_walk_begin(&walk, view, NULL, false));
    while (pending.count) {
        struct branch node = pending.items[--pending.count];
        if (!node.is_present)
            continue;
        bool is_small = node.depth && fabs(node.inc) < limit &&
                        fabs(by_name[view_name_index(view, node.name)].inc.weight) < limit &&
                        strcmp(node.name->text, BROKEN_FRAME) != 0;
        if (!is_small)
            stack_walk_unfold(&walk, node, &pending);
        for (size_t i = 0; is_small && i < node.count; i++)
            cuts[walk.walkers.items[node.first + i].leaf] = node.depth;
    }
    view->cuts = cuts;
    array_free(&pending);
    stack_walk_end(&walk);
    free(by_name);
}
