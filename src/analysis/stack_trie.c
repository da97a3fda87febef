#include "analysis/stack_trie.h"

static void destroy(void *object)
{
    struct stack_trie *trie = object;
    stack_walk_end(&trie->walk);
    array_free(&trie->branches);
    array_free(&trie->links);
    free(trie->leaves);
    free(trie);
}

static struct stack_trie *create(const struct stack_view *view, const struct stack_name *focus,
                                 bool is_outwards)
{
    struct stack_trie *trie = xcalloc(1, sizeof *trie);
    trie->shared.destroy = destroy;
    trie->focus = focus;
    trie->range = view->range;
    array_push(&trie->branches, stack_walk_begin(&trie->walk, view, focus, is_outwards));
    array_resize(&trie->links, 1);
    trie->leaves = xcalloc(view->shape->leaves.count, sizeof *trie->leaves);
    return trie;
}

// The walkers keep their old weights until their node is unfolded.
static void reweigh(struct stack_trie *trie, const struct stack_view *view)
{
    struct branch *branches = trie->branches.items;
    trie->walk.view = view;
    if (trie->range.low == view->range.low && trie->range.high == view->range.high)
        return;
    trie->range = view->range;
    trie->stale_count = trie->branches.count;
    ARRAY_EACH (branch, &trie->branches) {
        branch->inc = branch->size = 0;
        branch->is_present = false;
    }
    for (size_t leaf = 0; leaf < view->shape->leaves.count; leaf++)
        if (trie->leaves[leaf].place)
            branch_add(&branches[trie->leaves[leaf].place - 1], view->amounts[leaf].weight,
                       !amount_is_empty(view->amounts[leaf]));
    for (size_t place = trie->branches.count - 1; place > 0; place--) {
        struct branch *parent = &branches[trie->links.items[place].parent];
        parent->inc += branches[place].inc;
        parent->size += branches[place].size;
        parent->is_present |= branches[place].is_present;
    }
}

struct stack_trie *stack_trie_take(const struct stack_view *view, const struct stack_name *focus,
                                   bool is_outwards)
{
    if (view->cuts) // Fold% gives each range a form of its own
        return create(view, focus, is_outwards);
    struct shelf *shelf = &view->shape->tries[focus != NULL];
    pthread_mutex_lock(&shelf->lock);
    struct stack_trie *trie = (struct stack_trie *)shelf->object;
    if (trie && trie->focus == focus && trie->walk.is_outwards == is_outwards) {
        reweigh(trie, view);
        return trie;
    }
    shared_release(trie);
    trie = create(view, focus, is_outwards);
    trie->shelf = shelf;
    shelf->object = &trie->shared;
    return trie;
}

struct trie_link stack_trie_unfold(struct stack_trie *trie, uint32_t place)
{
    if (trie->links.items[place].first_child)
        return trie->links.items[place];
    if (place < trie->stale_count)
        stack_walk_reweigh(&trie->walk, trie->branches.items[place]);
    uint32_t first = (uint32_t)trie->branches.count;
    stack_walk_unfold(&trie->walk, trie->branches.items[place], &trie->branches);
    while (trie->links.count < trie->branches.count)
        array_push(&trie->links, (struct trie_link){place});
    trie->links.items[place].first_child = first;
    trie->links.items[place].child_count = (uint32_t)trie->branches.count - first;
    return trie->links.items[place];
}

void stack_trie_settle(struct stack_trie *trie)
{
    const struct branch *branches = trie->branches.items;
    for (; trie->settled_count < trie->branches.count; trie->settled_count++) {
        size_t place = trie->settled_count;
        struct trie_link link = trie->links.items[place];
        // The walkers that end at a node come before those of its children.
        size_t end = link.child_count ? branches[link.first_child].first
                                      : branches[place].first + branches[place].count;
        for (size_t i = branches[place].first; i < end; i++) {
            const struct walker *walker = &trie->walk.walkers.items[i];
            trie->leaves[walker->leaf] =
                (struct trie_leaf){place + 1, !link.first_child && walker_goes_on(walker)};
        }
    }
}

void stack_trie_give_back(struct stack_trie *trie)
{
    if (!trie->shelf) {
        destroy(trie);
        return;
    }
    array_free(&trie->walk.spare);
    array_free(&trie->walk.next_names);
    pthread_mutex_unlock(&trie->shelf->lock);
}
