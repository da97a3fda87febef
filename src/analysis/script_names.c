#include "analysis/script_names.h"

#include "analysis/stack_shape.h"
#include "trace/scripts.h"

// By "module!function".
static uint64_t *folders_needed(const struct stack_shape *shape, const struct script_name *script,
                                struct string_pool *bare_names, struct map *folders)
{
    const char *bare = shape->names.items[script->name].text + script->folder_size;
    return map_slot(folders, string_pool_intern(bare_names, bare, strlen(bare)));
}

static void rename_in_bodies(struct stack_shape *shape, const uint32_t *new_names)
{
    ARRAY_EACH (body, &shape->bodies.paths)
        for (uint32_t *name = (uint32_t *)body->names, i = 0; i < body->length; i++)
            name[i] = new_names[name[i]] ? new_names[name[i]] : name[i];
}

void script_names_shorten(struct stack_shape *shape)
{
    if (!shape->scripts.count)
        return;
    struct string_pool bare_names = {0};
    struct map folders = {0};
    ARRAY_EACH (script, &shape->scripts) {
        uint64_t *most = folders_needed(shape, script, &bare_names, &folders);
        *most = MAX(*most, script->folders);
    }
    uint32_t *new_names = xcalloc(shape->names.count, sizeof *new_names);
    ARRAY_EACH (script, &shape->scripts) {
        struct stack_name name = shape->names.items[script->name];
        name.text = name_with_folders(name.text, name.text + script->folder_size,
                                      (uint32_t)*folders_needed(shape, script, &bare_names, &folders));
        uint32_t id = new_names[script->name] = stack_shape_add_name(shape, name);
        shape->name_is_in_body.items[id] |= shape->name_is_in_body.items[script->name];
    }
    rename_in_bodies(shape, new_names);
    free(new_names);
    map_free(&folders);
    string_pool_free(&bare_names);
}
