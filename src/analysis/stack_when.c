// The When column: a row's weight over time, as one character for each of 32 buckets.
#include "analysis/stack_view_parts.h"

#include <math.h>

enum {
    STEPS_PER_SCALE = 10,
    LETTERS = 25 // Z and z are never used
};

#define FAINT_SHARE 0.001
#define SMALL_SHARE 0.01

struct when_sums view_sum_when(const struct stack_view *view, const uint32_t *class_of_leaf,
                               size_t class_count)
{
    ARRAY(struct when_input) inputs = {0};
    for (size_t i = 0; class_count && i < view->shape->inputs.count; i++) {
        const struct shape_input *input = &view->shape->inputs.items[i];
        uint32_t *classes = xreallocarray(NULL, input->samples->group_count, sizeof *classes);
        for (size_t group = 0; group < input->samples->group_count; group++)
            classes[group] = input->leaf_of_group[group] ? class_of_leaf[input->leaf_of_group[group] - 1] : 0;
        array_push(&inputs, (struct when_input){input->samples, input->scale, classes});
    }
    struct when_sums when = when_sum(&view->axis, inputs.items, inputs.count, class_count);
    ARRAY_EACH (input, &inputs)
        free(input->class_of_group);
    array_free(&inputs);
    return when;
}

void view_prepare_when(struct stack_view *view, struct time_range shown)
{
    view->axis = when_axis_over(view->range, shown);
    view->when_scale = view->axis.bucket_width;
    if (view->shape->measure.is_time)
        return;

    uint32_t *one_class = xreallocarray(NULL, view->shape->leaves.count, sizeof *one_class);
    for (size_t i = 0; i < view->shape->leaves.count; i++)
        one_class[i] = 1;
    struct when_sums all = view_sum_when(view, one_class, 1);
    view->when_scale = 0;
    for (size_t i = 0; i < WHEN_BUCKETS; i++)
        view->when_scale = MAX(view->when_scale, fabs(*when_cell(all, i, when_column(1))) / 2);
    free(all.sums);
    free(one_class);
}

static char draw_bucket(double weight, double scale)
{
    if (weight == 0)
        return '_';
    double share = scale > 0 ? fabs(weight) / scale : INFINITY;
    double steps = share * STEPS_PER_SCALE;
    if (weight < 0)
        return (char)(steps < LETTERS ? 'a' + (int)steps : '@');
    if (share < SMALL_SHARE)
        return share < FAINT_SHARE ? '.' : 'o';
    if (steps < STEPS_PER_SCALE)
        return (char)('0' + (int)steps);
    return (char)(steps < STEPS_PER_SCALE + LETTERS ? 'A' + (int)steps - STEPS_PER_SCALE : '*');
}

void view_draw_when(const struct stack_view *view, const struct buckets *buckets, struct stack_row *row)
{
    for (size_t i = 0; i < WHEN_BUCKETS; i++)
        row->when[i] = draw_bucket(buckets->sums[i], view->when_scale);
}
