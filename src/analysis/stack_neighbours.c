// Caller-Callee. A stack that has the focus k times gives a share of 1/k to each place.
#include "analysis/stack_view_parts.h"

#include <math.h>

struct neighbour {
    uint32_t name;
    enum stack_role role;
    struct tally tally;
    struct buckets buckets;
};

struct credit {
    uint32_t neighbour;
    bool is_exclusive;
};

struct neighbourhood {
    const struct stack_view *view;
    uint32_t focus;
    ARRAY(struct neighbour) neighbours;
    struct map places; // by role and name, from 1

    // What the last leaf gave. The next tends to share its body, and so to give the same.
    struct name_path searched;
    bool depends_on_head;
    ARRAY(struct credit) credits;
    double share;

    // For When. Leaves that credit the same neighbours are a class.
    u32_array credited;
    uint32_t class;
    struct path_pool classes;
    uint32_t *class_of_leaf; // NULL without When
};

static void credit(struct neighbourhood *hood, enum stack_role role, uint32_t name, bool is_exclusive)
{
    uint64_t *place = map_slot(&hood->places, map_pair(role, name));
    if (!*place) {
        array_push(&hood->neighbours, (struct neighbour){name, role, NO_TALLY});
        *place = hood->neighbours.count;
    }
    array_push(&hood->credits, (struct credit){(uint32_t)*place - 1, is_exclusive});
    array_push(&hood->credited, (uint32_t)*place - 1);
}

static uint32_t count_name(struct name_path part, uint32_t name)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < part.length; i++)
        count += part.names[i] == name;
    return count;
}

static void find_credits(struct neighbourhood *hood, struct leaf_path path)
{
    hood->searched = path.body;
    hood->depends_on_head = false;
    hood->credits.count = hood->credited.count = hood->class = 0;
    uint32_t occurrences = count_name(path.head, hood->focus) + count_name(path.body, hood->focus);
    if (!occurrences)
        return;
    hood->share = 1.0 / occurrences;
    uint32_t last = path_length(&path) - 1;
    for (uint32_t place = 0; place <= last; place++) {
        if (path_name(&path, place) != hood->focus)
            continue;
        hood->depends_on_head |= place <= path.head.length;
        credit(hood, ROLE_FOCUS, hood->focus, place == last);
        if (place > 0)
            credit(hood, ROLE_CALLER, path_name(&path, place - 1), place == last);
        if (place < last)
            credit(hood, ROLE_CALLEE, path_name(&path, place + 1), place + 1 == last);
    }
    if (hood->class_of_leaf)
        hood->class = path_pool_intern(&hood->classes, &hood->credited) + 1;
}

static void add_leaf(struct neighbourhood *hood, size_t leaf)
{
    struct leaf_path path = view_path(hood->view, leaf);
    if (path.body.names != hood->searched.names || path.body.length != hood->searched.length ||
        hood->depends_on_head || count_name(path.head, hood->focus))
        find_credits(hood, path);
    ARRAY_EACH (credit, &hood->credits)
        tally_leaf(&hood->neighbours.items[credit->neighbour].tally, hood->view, leaf, hood->share,
                   credit->is_exclusive);
    if (hood->class_of_leaf)
        hood->class_of_leaf[leaf] = hood->class;
}

static void sum_when(struct neighbourhood *hood)
{
    struct when_sums when = view_sum_when(hood->view, hood->class_of_leaf, hood->classes.paths.count);
    for (size_t class = 0; class < hood->classes.paths.count; class ++) {
        struct name_path credited = hood->classes.paths.items[class];
        struct buckets buckets = when_of_class(when, class + 1);
        double share = 1.0 / count_name(credited, credited.names[0]); // the focus is credited first
        for (size_t i = 0; i < WHEN_BUCKETS; i++)
            buckets.sums[i] *= share;
        for (uint32_t i = 0; i < credited.length; i++)
            buckets_add(&hood->neighbours.items[credited.names[i]].buckets, &buckets);
    }
    free(when.sums);
}

static int compare_rows(const void *left, const void *right)
{
    static const int order[] = {[ROLE_CALLER] = 0, [ROLE_FOCUS] = 1, [ROLE_CALLEE] = 2};
    const struct stack_row *a = left, *b = right;
    if (a->role != b->role)
        return COMPARE(order[a->role], order[b->role]);
    return fabs(a->inc) != fabs(b->inc) ? COMPARE(fabs(b->inc), fabs(a->inc))
                                        : strcmp(a->name->text, b->name->text);
}

void stack_view_neighbours(const struct stack_view *view, const struct stack_name *focus, bool wants_when,
                           stack_rows *out)
{
    struct neighbourhood hood = {view, view_name_index(view, focus),
                                 .searched = {.names = &hood.focus}}; // like no body
    if (wants_when && view->shape->keeps_samples)
        hood.class_of_leaf = xcalloc(view->shape->leaves.count, sizeof *hood.class_of_leaf);
    for (size_t leaf = 0; leaf < view->shape->leaves.count; leaf++)
        if (!amount_is_empty(view->amounts[leaf]))
            add_leaf(&hood, leaf);
    if (hood.class_of_leaf)
        sum_when(&hood);

    size_t first = out->count;
    ARRAY_EACH (neighbour, &hood.neighbours) {
        struct stack_row row = view_row(view, neighbour->name, &neighbour->tally);
        row.role = neighbour->role;
        if (hood.class_of_leaf)
            view_draw_when(view, &neighbour->buckets, &row);
        array_push(out, row);
    }
    if (out->count > first)
        array_sort_items(&out->items[first], out->count - first, sizeof *out->items, compare_rows);
    array_free(&hood.neighbours);
    map_free(&hood.places);
    array_free(&hood.credits);
    array_free(&hood.credited);
    path_pool_free(&hood.classes);
    free(hood.class_of_leaf);
}
