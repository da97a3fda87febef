#include "analysis/stack_view_parts.h"

#include <math.h>

#include "base/units.h"

static struct amount *no_amounts(size_t count)
{
    struct amount *amounts = xreallocarray(NULL, count, sizeof *amounts);
    for (size_t i = 0; i < count; i++)
        amounts[i] = NO_AMOUNT;
    return amounts;
}

static void find_amounts(struct stack_view *view)
{
    const struct stack_shape *shape = view->shape;
    view->amounts = shape->amounts.items;
    if (view->range.low == shape->range.low && view->range.high == shape->range.high)
        return;
    view->amounts = view->own_amounts = no_amounts(shape->leaves.count);
    ARRAY_EACH (input, &shape->inputs) {
        stack_samples_add_up(input->samples, view->range, input->leaf_of_group, view->own_amounts);
        for (size_t i = input->first_leaf; input->scale != 1 && i < input->end_leaf; i++)
            view->own_amounts[i] = amount_scaled(view->own_amounts[i], input->scale);
    }
}

static char *explain_emptiness(const struct stack_view *view, const struct stack_settings *settings)
{
    const struct stack_shape *shape = view->shape;
    if (shape->census.why_empty)
        return xstrdup(shape->census.why_empty);
    const char *within = settings->where.count               ? " among the rows that match --where"
                         : settings->search                  ? " among the rows that match --search"
                         : settings->span || settings->spans ? " during those spans"
                                                             : "";
    // A shape that serves many ranges does not know which filter emptied this one.
    bool may_be_filtered =
        view->own_amounts && (settings->excludes.count || settings->includes.count ||
                              settings->processes.count || settings->threads.count || settings->hosts.count);
    if (settings->start || settings->has_end)
        return xformat("%s%s between --start %s and --end %s%s",
                       shape->measure.is_held ? "nothing that is still held was allocated"
                                              : "there are no samples",
                       within, format_duration(view->summary.start).text,
                       settings->has_end ? format_duration(view->summary.end).text : "of the trace",
                       may_be_filtered ? ", apart from any that the filters leave out" : "");
    if (shape->measure.is_held && !within[0])
        return xstrdup("everything that was allocated has been freed; --allocated shows all allocations");
    return xformat("there are no samples%s", within);
}

static void summarize(struct stack_view *view, const struct stack_settings *settings, struct time_range shown)
{
    const struct stack_shape *shape = view->shape;
    struct tally all = NO_TALLY;
    for (size_t i = 0; i < shape->leaves.count; i++)
        tally_leaf(&all, view, i, 1, false);
    view->summary = (struct stack_summary){
        .table = shape->measure.table,
        .weight = shape->measure.weight,
        .unit = shape->measure.unit,
        .is_time = shape->measure.is_time,
        .is_held = shape->measure.is_held,
        .may_not_be_cpu = shape->measure.may_not_be_cpu,
        .rows_are_totals = shape->measure.rows_are_totals,
        .has_baseline = shape->has_baseline,
        .total = all.inc.weight / view->weights_per_unit,
        .count = all.inc.count,
        .baseline_total = all.baseline / view->weights_per_unit,
        .start = shown.low + RANGE_SLACK_NS,
        .end = shown.high - RANGE_SLACK_NS,
        .length = settings->has_end ? shown.high - RANGE_SLACK_NS : shape->length,
        .unnamed = shape->census.unnamed.items,
        .unnamed_count = shape->census.unnamed.count,
        .unnamed_ignores_range = view->own_amounts,
    };
    if (amount_is_empty(all.inc))
        view->summary.why_empty = view->why_empty = explain_emptiness(view, settings);
}

static void destroy(void *object)
{
    struct stack_view *view = object;
    shared_release(view->shape);
    pthread_mutex_destroy(&view->lock);
    free(view->own_amounts);
    free(view->cuts);
    free(view->by_name);
    free(view->why_empty);
    free(view);
}

struct stack_view *stack_view_of_shape(struct stack_shape *shape, const struct stack_settings *settings)
{
    struct stack_view *view = xcalloc(1, sizeof *view);
    view->shared.destroy = destroy;
    view->shape = shared_retain(shape);
    view->range = stack_settings_range(settings);
    view->weights_per_unit = shape->measure.is_time ? (double)NS_PER_MS : 1;
    pthread_mutex_init(&view->lock, NULL);
    find_amounts(view);

    struct stack_settings bounded = *settings;
    bounded.end = settings->has_end ? settings->end : MAX(shape->latest, settings->start);
    bounded.has_end = true;
    struct time_range shown = stack_settings_range(&bounded);
    summarize(view, settings, shown);
    if (shape->keeps_samples)
        view_prepare_when(view, shown);
    if (settings->fold_percent > 0)
        view_fold_small_nodes(view, settings->fold_percent);
    return view;
}

struct stack_view *stack_view_create(const struct trace *trace, const struct stack_settings *settings,
                                     struct error *err)
{
    struct stack_shape *shape = stack_shape_create(settings, false, err);
    struct samples_request request = {.range = stack_settings_range(settings)};
    struct stack_samples *samples = shape ? stack_samples_read(trace, settings, request, err) : NULL;
    bool ok = samples && stack_shape_add(shape, trace, samples, 1, err) && stack_shape_finish(shape, err);
    struct stack_view *view = ok ? stack_view_of_shape(shape, settings) : NULL;
    shared_release(samples);
    shared_release(shape);
    return view;
}

void stack_view_release(struct stack_view *view)
{
    shared_release(view);
}

const struct stack_summary *stack_view_summary(const struct stack_view *view)
{
    return &view->summary;
}

struct stack_row view_row(const struct stack_view *view, uint32_t name, const struct tally *tally)
{
    bool is_empty = amount_is_empty(tally->inc);
    return (struct stack_row){
        .name = &view->shape->names.items[name],
        .exc = tally->exc / view->weights_per_unit,
        .inc = tally->inc.weight / view->weights_per_unit,
        .exc_count = tally->exc_count,
        .inc_count = tally->inc.count,
        .fold = tally->fold / view->weights_per_unit,
        .baseline_inc = tally->baseline / view->weights_per_unit,
        .first = is_empty ? NO_VALUE : tally->inc.first,
        .last = is_empty ? NO_VALUE : tally->inc.last,
    };
}

double stack_row_size(const struct stack_row *row)
{
    return fabs(row->inc + row->baseline_inc) + fabs(row->baseline_inc);
}

// The amount of each group within the view's range, for free().
static struct amount *narrow_groups(const struct stack_view *view, const struct stack_samples *samples)
{
    struct amount *amounts = no_amounts(samples->group_count);
    uint32_t *themselves = xreallocarray(NULL, samples->group_count, sizeof *themselves);
    for (uint32_t i = 0; i < samples->group_count; i++)
        themselves[i] = i + 1;
    stack_samples_add_up(samples, view->range, themselves, amounts);
    free(themselves);
    return amounts;
}

void stack_view_stacks(const struct stack_view *view, weighted_stacks *out)
{
    if (!view->shape->inputs.count)
        return;
    const struct stack_samples *samples = view->shape->inputs.items[0].samples;
    const uint32_t *leaves = view->shape->inputs.items[0].leaf_of_group;
    struct amount *narrowed = view->own_amounts ? narrow_groups(view, samples) : NULL;
    for (size_t i = 0; i < samples->group_count; i++) {
        const struct sample_group *group = &samples->groups[i];
        struct amount amount = narrowed ? narrowed[i] : group->amount;
        if (leaves[i] && !amount_is_empty(amount))
            array_push(out, (struct weighted_stack){samples->measure.owners_are_threads ? group->owner : 0,
                                                    group->stack, amount.weight / view->weights_per_unit,
                                                    amount.count});
    }
    free(narrowed);
}
