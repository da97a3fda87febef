// By Name. Heads and bodies are summed apart, so that a body is walked once for all its threads.
#include "analysis/stack_view_parts.h"

#include <math.h>

#include "analysis/focus.h"
#include "base/workers.h"

enum {
    LEAVES_PER_PART = 16384,
    LEAVES_PER_NAME = 4 // below this, joining the parts costs more than they save
};

// What is known of all leaves with one head, or of neighbouring leaves with one body.
struct partial {
    struct leaf_path path;
    struct tally tally;
};

// Tells which names a path has. A name counts once however often it is there.
struct visits {
    uint32_t *by_name, current;
};

static inline bool is_first_visit(struct visits *visits, uint32_t name)
{
    bool is_first = visits->by_name[name] != visits->current;
    visits->by_name[name] = visits->current;
    return is_first;
}

// By head, for free(): whether it shares a name with some body, so that it cannot be summed apart.
static bool *find_heads_in_bodies(const struct stack_shape *shape)
{
    bool *is_in_body = xcalloc(shape->heads.paths.count, sizeof *is_in_body);
    for (size_t i = 0; i < shape->heads.paths.count; i++)
        for (uint32_t place = 0; place < shape->heads.paths.items[i].length; place++)
            is_in_body[i] |= shape->name_is_in_body.items[shape->heads.paths.items[i].names[place]];
    return is_in_body;
}

// Without its head, if that is summed apart.
static inline struct leaf_path own_path(const struct stack_view *view, const bool *head_is_in_body,
                                        size_t leaf)
{
    struct leaf_path path = view_path(view, leaf);
    if (path.body.length && !head_is_in_body[view->shape->leaves.items[leaf].head])
        path.head = (struct name_path){0};
    return path;
}

static inline bool same_path(const struct leaf_path *a, const struct leaf_path *b)
{
    return a->body.names == b->body.names && a->body.length == b->body.length &&
           a->head.names == b->head.names && a->head.length == b->head.length;
}

struct summing {
    const struct stack_view *view;
    bool *head_is_in_body;
    size_t parts;
    struct tally *tallies; // by part, then name
};

static inline void credit(struct tally *tallies, struct visits *visits, struct name_path path,
                          const struct tally *tally)
{
    for (uint32_t i = 0; i < path.length; i++)
        if (is_first_visit(visits, path.names[i]))
            tally_add_inclusive(&tallies[path.names[i]], tally);
}

static void flush(struct tally *tallies, struct visits *visits, struct partial partial)
{
    visits->current++;
    credit(tallies, visits, partial.path.head, &partial.tally);
    credit(tallies, visits, partial.path.body, &partial.tally);
    uint32_t length = path_length(&partial.path);
    if (length)
        tally_add_exclusive(&tallies[path_name(&partial.path, length - 1)], &partial.tally);
}

static struct tally *no_tallies(size_t count)
{
    struct tally *tallies = xreallocarray(NULL, count, sizeof *tallies);
    for (size_t i = 0; i < count; i++)
        tallies[i] = NO_TALLY;
    return tallies;
}

static void sum_part(void *context, size_t part, size_t worker)
{
    (void)worker;
    const struct summing *summing = context;
    const struct stack_view *view = summing->view;
    const struct stack_shape *shape = view->shape;
    struct tally *tallies = &summing->tallies[part * shape->names.count];
    struct visits visits = {xcalloc(shape->names.count, sizeof *visits.by_name)};
    struct tally *heads = no_tallies(shape->heads.paths.count);
    struct partial run = {.tally = NO_TALLY};
    size_t end = shape->leaves.count * (part + 1) / summing->parts;
    for (size_t i = shape->leaves.count * part / summing->parts; i < end; i++) {
        if (amount_is_empty(view->amounts[i]))
            continue;
        struct leaf_path path = own_path(view, summing->head_is_in_body, i);
        if (!same_path(&path, &run.path)) {
            flush(tallies, &visits, run);
            run = (struct partial){path, NO_TALLY};
        }
        tally_leaf(&run.tally, view, i, 1, true);
        if (!path.head.length)
            tally_leaf(&heads[shape->leaves.items[i].head], view, i, 1, false);
    }
    flush(tallies, &visits, run);
    for (size_t i = 0; i < shape->heads.paths.count; i++)
        flush(tallies, &visits, (struct partial){{shape->heads.paths.items[i]}, heads[i]});
    free(visits.by_name);
    free(heads);
}

struct tally *view_tally_names(const struct stack_view *view)
{
    size_t count = view->shape->names.count;
    size_t worthwhile = view->shape->leaves.count / (LEAVES_PER_PART + count * LEAVES_PER_NAME);
    size_t parts = worthwhile > 1 ? MIN(worthwhile, workers_available()) : 1;
    struct tally *tallies = no_tallies(count * parts);
    struct summing summing = {view, find_heads_in_bodies(view->shape), parts, tallies};
    workers_run(parts, parts, sum_part, &summing);
    free(summing.head_is_in_body);
    for (size_t i = count; i < count * parts; i++) {
        tally_add_inclusive(&tallies[i % count], &tallies[i]);
        tally_add_exclusive(&tallies[i % count], &tallies[i]);
    }
    return xreallocarray(tallies, count, sizeof *tallies);
}

const struct tally *view_by_name(const struct stack_view *view)
{
    struct stack_view *memory = (struct stack_view *)view; // the lock makes this change invisible
    pthread_mutex_lock(&memory->lock);
    if (!view->by_name)
        memory->by_name = view_tally_names(view);
    pthread_mutex_unlock(&memory->lock);
    return view->by_name;
}

// Leaves that count towards the same rows are a class, whose samples are summed together.
struct classifier {
    const struct stack_view *view;
    uint32_t *row_of; // by name, from 1
    struct visits visits;
    u32_array rows;
    struct path_pool classes; // the rows of each
    uint32_t *class_of_leaf;
};

static uint32_t class_of_path(struct classifier *classifier, struct leaf_path path)
{
    classifier->visits.current++;
    array_reserve(&classifier->rows, path_length(&path));
    size_t count = 0;
    for (uint32_t place = 0; place < path_length(&path); place++) {
        uint32_t name = path_name(&path, place), row = classifier->row_of[name];
        classifier->rows.items[count] = row - 1;
        count += is_first_visit(&classifier->visits, name) & (row != 0);
    }
    classifier->rows.count = count;
    return count ? path_pool_intern(&classifier->classes, &classifier->rows) + 1 : 0;
}

// Adds each class to its rows, and forgets the classes.
static void credit_classes(struct classifier *classifier, struct buckets *by_row)
{
    struct when_sums when =
        view_sum_when(classifier->view, classifier->class_of_leaf, classifier->classes.paths.count);
    for (size_t i = 0; i < classifier->classes.paths.count; i++) {
        struct name_path rows = classifier->classes.paths.items[i];
        struct buckets buckets = when_of_class(when, i + 1);
        for (uint32_t row = 0; row < rows.length; row++)
            buckets_add(&by_row[rows.names[row]], &buckets);
    }
    free(when.sums);
    path_pool_free(&classifier->classes);
}

static void classify_bodies(struct classifier *classifier, const bool *head_is_in_body)
{
    const struct stack_view *view = classifier->view;
    struct leaf_path last = {0};
    uint32_t class = 0;
    for (size_t i = 0; i < view->shape->leaves.count; i++) {
        struct leaf_path path = own_path(view, head_is_in_body, i);
        if (!amount_is_empty(view->amounts[i]) && !same_path(&path, &last))
            class = class_of_path(classifier, last = path);
        classifier->class_of_leaf[i] = class;
    }
}

static void classify_heads(struct classifier *classifier, const bool *head_is_in_body)
{
    const struct stack_shape *shape = classifier->view->shape;
    uint32_t *class_of_head = xcalloc(shape->heads.paths.count, sizeof *class_of_head);
    for (size_t i = 0; i < shape->heads.paths.count; i++)
        class_of_head[i] = class_of_path(classifier, (struct leaf_path){shape->heads.paths.items[i]});
    for (size_t i = 0; classifier->classes.paths.count && i < shape->leaves.count; i++) {
        bool is_apart = !own_path(classifier->view, head_is_in_body, i).head.length;
        classifier->class_of_leaf[i] = is_apart ? class_of_head[shape->leaves.items[i].head] : 0;
    }
    free(class_of_head);
}

static void draw_when(const struct stack_view *view, struct stack_row *rows, size_t count)
{
    const struct stack_shape *shape = view->shape;
    struct classifier classifier = {view,
                                    xcalloc(shape->names.count, sizeof(uint32_t)),
                                    {xcalloc(shape->names.count, sizeof(uint32_t))},
                                    .class_of_leaf = xcalloc(shape->leaves.count, sizeof(uint32_t))};
    for (size_t i = 0; i < count; i++)
        classifier.row_of[view_name_index(view, rows[i].name)] = (uint32_t)i + 1;
    struct buckets *by_row = xcalloc(count, sizeof *by_row);
    bool *head_is_in_body = find_heads_in_bodies(shape);
    classify_bodies(&classifier, head_is_in_body);
    credit_classes(&classifier, by_row);
    classify_heads(&classifier, head_is_in_body);
    credit_classes(&classifier, by_row);
    for (size_t i = 0; i < count; i++)
        view_draw_when(view, &by_row[i], &rows[i]);
    free(head_is_in_body);
    free(by_row);
    free(classifier.row_of);
    free(classifier.visits.by_name);
    free(classifier.class_of_leaf);
    array_free(&classifier.rows);
}

struct ranked_name {
    double major, minor;
    const struct stack_name *name;
};

static int compare_ranks(const void *left, const void *right)
{
    const struct ranked_name *a = left, *b = right;
    if (a->major != b->major)
        return COMPARE(b->major, a->major);
    return a->minor != b->minor ? COMPARE(b->minor, a->minor) : strcmp(a->name->text, b->name->text);
}

static bool is_listed(const struct stack_name *name, const struct tally *tally, bool hides_owners)
{
    if (name_kind_is_owner(name->kind) && hides_owners)
        return tally->exc != 0;
    return name->kind == NAME_ROOT || !amount_is_empty(tally->inc);
}

size_t stack_view_top(const struct stack_view *view, struct top_request request, stack_rows *out)
{
    const struct tally *tallies = view_by_name(view);
    ARRAY(struct ranked_name) ranks = {0};
    for (uint32_t i = ROOT; i < view->shape->names.count; i++) {
        const struct stack_name *name = &view->shape->names.items[i];
        double exc = fabs(tallies[i].exc), inc = fabs(tallies[i].inc.weight);
        if (is_listed(name, &tallies[i], request.hides_owners))
            array_push(&ranks, request.order == ORDER_BY_EXC ? (struct ranked_name){exc, inc, name}
                                                             : (struct ranked_name){inc, exc, name});
    }
    array_sort(&ranks, compare_ranks);

    size_t listed = request.limit ? MIN(request.limit, ranks.count) : ranks.count;
    size_t omitted = ranks.count - listed;
    for (size_t i = 0; i < listed; i++) {
        uint32_t name = view_name_index(view, ranks.items[i].name);
        array_push(out, view_row(view, name, &tallies[name]));
    }
    if (listed && request.wants_when && view->shape->keeps_samples)
        draw_when(view, &out->items[out->count - listed], listed);
    array_free(&ranks);
    return omitted;
}

const struct stack_name *stack_view_find(const struct stack_view *view, const char *typed, struct error *err)
{
    const struct stack_shape *shape = view->shape;
    const struct tally *tallies = view_by_name(view);
    uint32_t exact = string_pool_find(&shape->name_texts, typed, strlen(typed));
    if (exact && is_listed(&shape->names.items[exact], &tallies[exact], false))
        return &shape->names.items[exact];
    focus_candidates candidates = {0};
    for (uint32_t i = ROOT; i < shape->names.count; i++)
        if (is_listed(&shape->names.items[i], &tallies[i], false))
            array_push(&candidates,
                       (struct focus_candidate){shape->names.items[i].text, fabs(tallies[i].inc.weight), i});
    const struct focus_candidate *chosen = focus_choose(&candidates, typed, err);
    const struct stack_name *name = chosen ? &shape->names.items[chosen->index] : NULL;
    if (!name && view->summary.why_empty)
        error_set(err, "--focus '%s' matches no name: %s", typed, view->summary.why_empty);
    array_free(&candidates);
    return name;
}
