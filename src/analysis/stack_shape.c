#include "analysis/stack_shape.h"

uint32_t stack_shape_add_name(struct stack_shape *shape, struct stack_name name)
{
    uint32_t id = string_pool_intern(&shape->name_texts, name.text, strlen(name.text));
    if (id == shape->names.count) {
        name.text = string_pool_text(&shape->name_texts, id);
        name.module = string_pool_text(
            &shape->other_texts, string_pool_intern(&shape->other_texts, name.module, strlen(name.module)));
        array_push(&shape->names, name);
        array_push(&shape->name_is_in_body, false);
    }
    shape->names.items[id].has_lines |= name.has_lines;
    return id;
}

static void free_building_state(struct stack_shape *shape)
{
    stack_rules_free(&shape->rules);
    map_free(&shape->leaf_places);
    array_free(&shape->scripts);
    id_index_free(&shape->heads.index);
    id_index_free(&shape->bodies.index);
    shape->settings = NULL;
}

static void destroy(void *object)
{
    struct stack_shape *shape = object;
    free_building_state(shape);
    measure_free(&shape->measure);
    array_free(&shape->names);
    array_free(&shape->name_is_in_body);
    string_pool_free(&shape->name_texts);
    string_pool_free(&shape->other_texts);
    path_pool_free(&shape->heads);
    path_pool_free(&shape->bodies);
    array_free(&shape->leaves);
    array_free(&shape->amounts);
    ARRAY_EACH (input, &shape->inputs) {
        shared_release(input->samples);
        free(input->leaf_of_group);
    }
    array_free(&shape->inputs);
    census_free(&shape->census);
    for (size_t i = 0; i < COUNT_OF(shape->tries); i++)
        shelf_free(&shape->tries[i]);
    free(shape);
}

struct stack_shape *stack_shape_create(const struct stack_settings *settings, bool is_compact,
                                       struct error *err)
{
    struct stack_shape *shape = xcalloc(1, sizeof *shape);
    shape->shared.destroy = destroy;
    shape->settings = settings;
    shape->is_compact = is_compact;
    for (size_t i = 0; i < COUNT_OF(shape->tries); i++)
        shelf_init(&shape->tries[i]);
    stack_shape_add_name(shape, (struct stack_name){.text = "", .module = ""});
    stack_shape_add_name(shape, (struct stack_name){ROOT_NAME, "", NAME_ROOT});
    if (stack_rules_compile(&shape->rules, settings, err))
        return shape;
    destroy(shape);
    return NULL;
}

bool stack_shape_finish(struct stack_shape *shape, struct error *err)
{
    bool ok = census_finish(&shape->census, shape->settings, err);
    if (!shape->leaves.count)
        census_explain(&shape->census, shape->settings, &shape->rules);
    script_names_shorten(shape);
    free_building_state(shape);
    return ok;
}
