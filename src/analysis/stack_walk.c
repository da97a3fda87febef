#include "analysis/stack_walk.h"

enum {
    LOOKAHEAD = 24
};

static struct walker place_walker(const struct stack_walk *walk, struct name_path part, uint32_t place)
{
    return (struct walker){&part.names[place], walk->is_outwards ? place : part.length - 1 - place};
}

// The place of the last such name, from 1; or 0.
static uint32_t find_last(struct name_path part, uint32_t name)
{
    uint32_t place = part.length;
    while (place && part.names[place - 1] != name)
        place--;
    return place;
}

static inline void weigh(struct walker *walker, const struct stack_view *view)
{
    walker->weight = view->amounts[walker->leaf].weight;
    walker->is_present = !amount_is_empty(view->amounts[walker->leaf]);
}

void stack_walk_reweigh(struct stack_walk *walk, struct branch node)
{
    for (size_t i = node.first; i < node.first + node.count; i++)
        weigh(&walk->walkers.items[i], walk->view);
}

struct branch stack_walk_begin(struct stack_walk *walk, const struct stack_view *view,
                               const struct stack_name *focus, bool is_outwards)
{
    const struct stack_shape *shape = view->shape;
    *walk =
        (struct stack_walk){view, is_outwards, .branch_of = xcalloc(shape->names.count, sizeof(uint32_t))};
    array_reserve(&walk->walkers, shape->leaves.count);
    uint32_t name = focus ? view_name_index(view, focus) : ROOT;
    struct branch root = {.name = &shape->names.items[name]};
    struct name_path searched = {.names = &name}; // like no body
    uint32_t in_body = 0;
    for (uint32_t i = 0; i < shape->leaves.count; i++) {
        struct leaf_path path = view_path(view, i);
        if (focus && (path.body.names != searched.names || path.body.length != searched.length))
            in_body = find_last(path.body, name);
        searched = path.body;
        uint32_t place = in_body ? in_body : (focus ? find_last(path.head, name) : 1);
        if (!place)
            continue;
        struct walker walker = place_walker(walk, in_body ? path.body : path.head, place - 1);
        walker.leaf = i;
        walker.crosses = is_outwards ? in_body != 0 : !in_body && path.body.length;
        weigh(&walker, view);
        branch_add(&root, walker.weight, walker.is_present);
        walk->walkers.items[root.count++] = walker;
    }
    walk->walkers.count = root.count;
    return root;
}

// To the near end of the other part of its path.
static void cross_over(const struct stack_walk *walk, struct walker *walker)
{
    struct leaf_path path = view_path(walk->view, walker->leaf);
    struct name_path part = walk->is_outwards ? path.head : path.body;
    walker->left = part.length - 1;
    walker->at = &part.names[walk->is_outwards ? walker->left : 0];
    walker->crosses = false;
}

// What crossing over reads lies anywhere, and each read leads to the next.
static inline void prefetch_crossing(const struct stack_walk *walk, const struct walker *walkers)
{
    const struct stack_shape *shape = walk->view->shape;
    if (!walkers[2 * LOOKAHEAD].left)
        __builtin_prefetch(&shape->leaves.items[walkers[2 * LOOKAHEAD].leaf]);
    if (!walkers[LOOKAHEAD].left)
        __builtin_prefetch(&shape->bodies.paths.items[shape->leaves.items[walkers[LOOKAHEAD].leaf].body]);
}

// False if the walker is at the end of its path.
static inline bool step(const struct stack_walk *walk, struct walker *walker)
{
    if (!walker_goes_on(walker))
        return false;
    if (walker->left) {
        walker->left--;
        walker->at += walk->is_outwards ? -1 : 1;
    } else {
        cross_over(walk, walker);
    }
    return true;
}

// Moves each walker on, and sums the children that they come to. Returns how many ended instead.
static size_t step_all(struct stack_walk *walk, struct branch node, branch_array *children)
{
    struct walker *walkers = &walk->walkers.items[node.first];
    size_t ended = 0;
    array_reserve(&walk->next_names, node.count);
    for (size_t i = 0; i < node.count; i++) {
        if (i + 2 * LOOKAHEAD < node.count)
            prefetch_crossing(walk, &walkers[i]);
        walk->next_names.items[i] = step(walk, &walkers[i]);
    }
    for (size_t i = 0; i < node.count; i++) {
        if (i + LOOKAHEAD < node.count)
            __builtin_prefetch(walkers[i + LOOKAHEAD].at);
        uint32_t name = walk->next_names.items[i] = walk->next_names.items[i] ? *walkers[i].at : NO_NAME;
        if (name == NO_NAME) {
            ended++;
            continue;
        }
        if (!walk->branch_of[name]) {
            array_push(children,
                       (struct branch){&walk->view->shape->names.items[name], .depth = node.depth + 1});
            walk->branch_of[name] = (uint32_t)children->count;
        }
        struct branch *child = &children->items[walk->branch_of[name] - 1];
        child->count++;
        branch_add(child, walkers[i].weight, walkers[i].is_present);
    }
    return ended;
}

// Puts each child's walkers together. On entry a child's `first` is where they go.
static void regroup(struct stack_walk *walk, struct branch node, branch_array *children)
{
    array_reserve(&walk->spare, node.count);
    if (node.count == walk->walkers.count) {
        walker_array all = walk->walkers;
        walk->walkers = walk->spare;
        walk->walkers.count = all.count;
        walk->spare = all;
    } else {
        memcpy(walk->spare.items, &walk->walkers.items[node.first], node.count * sizeof *walk->spare.items);
    }
    struct walker *walkers = walk->walkers.items;
    for (size_t i = 0; i < node.count; i++) {
        uint32_t name = walk->next_names.items[i];
        uint32_t *place = name == NO_NAME ? &node.first : &children->items[walk->branch_of[name] - 1].first;
        walkers[(*place)++] = walk->spare.items[i];
    }
}

void stack_walk_unfold(struct stack_walk *walk, struct branch node, branch_array *children)
{
    size_t oldest = children->count;
    size_t ended = step_all(walk, node, children), place = node.first + ended;
    for (size_t i = oldest; i < children->count; i++) {
        children->items[i].first = (uint32_t)place;
        place += children->items[i].count;
    }
    size_t added = children->count - oldest;
    bool is_mixed = added + (ended > 0) > 1;
    if (is_mixed)
        regroup(walk, node, children);
    for (size_t i = oldest; i < children->count; i++) {
        struct branch *child = &children->items[i];
        child->first -= is_mixed ? child->count : 0;
        walk->branch_of[view_name_index(walk->view, child->name)] = 0;
    }
}

void stack_walk_end(struct stack_walk *walk)
{
    array_free(&walk->walkers);
    array_free(&walk->spare);
    array_free(&walk->next_names);
    free(walk->branch_of);
}
