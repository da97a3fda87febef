// Call Tree, Callers and Callees, which differ only in where the walk starts and which way it goes.
#include "analysis/stack_trie.h"

enum {
    PERCENT = 100
};

struct pending_node {
    struct branch branch;
    uint32_t place;  // in the trie
    uint32_t parent; // among the listed nodes
};

struct tree_node {
    const struct stack_name *name;
    uint32_t depth, place, parent;
    bool has_children;
    struct tally tally;
};

struct tree_builder {
    const struct stack_view *view;
    const struct tree_request *request;
    struct stack_trie *trie;
    ARRAY(struct tree_node) nodes;
    ARRAY(struct pending_node) pending;
    double min_size;
};

static bool is_listed(const struct tree_builder *builder, const struct branch *child)
{
    const struct tree_request *request = builder->request;
    if (child->depth <= request->path.count)
        return strcmp(child->name->text, request->path.items[child->depth - 1]) == 0;
    return child->size >= builder->min_size;
}

static int compare_branches(const void *left, const void *right)
{
    const struct branch *a = &((const struct pending_node *)left)->branch;
    const struct branch *b = &((const struct pending_node *)right)->branch;
    if (fabs(a->inc) != fabs(b->inc))
        return COMPARE(fabs(a->inc), fabs(b->inc));
    return a->size != b->size ? COMPARE(a->size, b->size) : strcmp(b->name->text, a->name->text);
}

static void visit(struct tree_builder *builder, struct pending_node node)
{
    const struct tree_request *request = builder->request;
    if (node.branch.depth == request->path.count)
        builder->min_size = request->min_percent * node.branch.size / PERCENT;
    uint32_t number = (uint32_t)builder->nodes.count;
    array_push(&builder->nodes, (struct tree_node){node.branch.name, node.branch.depth, node.place,
                                                   node.parent, .tally = NO_TALLY});
    if (request->depth && node.branch.depth == request->path.count + request->depth)
        return;
    size_t oldest = builder->pending.count;
    struct trie_link link = stack_trie_unfold(builder->trie, node.place);
    for (uint32_t place = link.first_child; place < link.first_child + link.child_count; place++) {
        const struct branch *child = &builder->trie->branches.items[place];
        if (child->is_present && is_listed(builder, child))
            array_push(&builder->pending, (struct pending_node){*child, place, number});
    }
    if (builder->pending.count - oldest < 2)
        return;

    // The largest goes last, to be visited first.
    struct pending_node *children = &builder->pending.items[oldest];
    array_sort_items(children, builder->pending.count - oldest, sizeof *children, compare_branches);
    if (request->is_hot_path) {
        children[0] = *array_last(&builder->pending);
        builder->pending.count = oldest + 1;
    }
}

// By leaf, for free(): twice the innermost listed node that it reaches, from 1, plus 1 if it ends there.
static uint32_t *mark_leaves(const struct tree_builder *builder)
{
    const struct stack_trie *trie = builder->trie;
    uint32_t *marks = xcalloc(trie->branches.count + 1, sizeof *marks); // by place, from 1
    for (uint32_t i = 0; i < builder->nodes.count; i++)
        marks[builder->nodes.items[i].place + 1] = (i + 1) * 2 + 1;
    for (size_t place = 1; place < trie->branches.count; place++)
        if (!marks[place + 1])
            marks[place + 1] = marks[trie->links.items[place].parent + 1] / 2 * 2;
    size_t leaf_count = builder->view->shape->leaves.count;
    uint32_t *leaf_marks = xreallocarray(NULL, leaf_count, sizeof *leaf_marks);
    for (size_t leaf = 0; leaf < leaf_count; leaf++)
        leaf_marks[leaf] = marks[trie->leaves[leaf].place] & ~(uint32_t)trie->leaves[leaf].goes_on;
    free(marks);
    return leaf_marks;
}

// Turns the marks into classes.
static void draw_when(const struct tree_builder *builder, uint32_t *marks, struct stack_row *rows)
{
    const struct stack_view *view = builder->view;
    size_t count = builder->nodes.count;
    size_t first = builder->request->omits_when_on_path ? builder->request->path.count : 0;
    for (size_t leaf = 0; leaf < view->shape->leaves.count; leaf++)
        marks[leaf] = marks[leaf] / 2 > first ? marks[leaf] / 2 : 0;
    struct when_sums when = view_sum_when(view, marks, count);
    for (size_t bucket = 0; bucket < WHEN_BUCKETS; bucket++)
        for (size_t i = count - 1; i > first; i--)
            *when_cell(when, bucket, when_column(builder->nodes.items[i].parent + 1)) +=
                *when_cell(when, bucket, when_column(i + 1));
    for (size_t i = first; i < count; i++) {
        struct buckets buckets = when_of_class(when, i + 1);
        view_draw_when(view, &buckets, &rows[i]);
    }
    free(when.sums);
}

static void append_rows(struct tree_builder *builder, uint32_t *marks, stack_rows *out)
{
    const struct stack_view *view = builder->view;
    struct tree_node *nodes = builder->nodes.items;
    size_t count = builder->nodes.count;
    for (size_t leaf = 0; leaf < view->shape->leaves.count; leaf++) {
        if (!marks[leaf])
            continue;
        struct tree_node *node = &nodes[marks[leaf] / 2 - 1];
        bool ends = marks[leaf] % 2;
        tally_leaf(&node->tally, view, leaf, 1, ends && !builder->request->is_callers);
        node->has_children |= !ends && !amount_is_empty(view->amounts[leaf]);
    }
    for (size_t i = count - 1; i > 0; i--) {
        tally_add_inclusive(&nodes[nodes[i].parent].tally, &nodes[i].tally);
        nodes[nodes[i].parent].has_children = true;
    }
    // In Callers, only the focus has exclusive weight: that of the stacks which end with it.
    if (builder->request->is_callers)
        tally_add_exclusive(&nodes->tally, &view_by_name(view)[view_name_index(view, nodes->name)]);

    for (size_t i = 0; i < count; i++) {
        struct stack_row row = view_row(view, view_name_index(view, nodes[i].name), &nodes[i].tally);
        row.depth = nodes[i].depth;
        row.has_children = nodes[i].has_children;
        array_push(out, row);
    }
    if (builder->request->wants_when && view->shape->keeps_samples)
        draw_when(builder, marks, &out->items[out->count - count]);
}

static bool check_path(const struct tree_builder *builder, struct error *err)
{
    const text_array *path = &builder->request->path;
    if (builder->nodes.count > path->count)
        return true;
    error_set(err, "--path: there is no '%s' under '%s'", path->items[builder->nodes.count - 1],
              array_last(&builder->nodes)->name->text);
    err->option = "path";
    return false;
}

bool stack_view_tree(const struct stack_view *view, const struct tree_request *request, stack_rows *out,
                     struct error *err)
{
    struct tree_builder builder = {view, request, stack_trie_take(view, request->focus, request->is_callers)};
    visit(&builder, (struct pending_node){builder.trie->branches.items[0]});
    while (builder.pending.count && !(request->cancelled && *request->cancelled))
        visit(&builder, builder.pending.items[--builder.pending.count]);
    stack_trie_settle(builder.trie);

    bool ok = builder.pending.count ? error_set(err, "cancelled") : check_path(&builder, err);
    uint32_t *marks = ok ? mark_leaves(&builder) : NULL;
    stack_trie_give_back(builder.trie);
    if (ok)
        append_rows(&builder, marks, out);
    array_free(&builder.nodes);
    array_free(&builder.pending);
    free(marks);
    return ok;
}
