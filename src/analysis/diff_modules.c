// A rebuild may rename a module: app-1.2 becomes app-1.3, or a hash in its name changes.
#include "analysis/diff.h"

#include <math.h>

#include "base/text.h"

enum {
    MAX_MODULES_PAIRED = 200, // of those that only one side has
    LEAST_SAMPLES = 5,        // what has fewer may be missing from the other side by chance
};

size_t name_find_module(const char *name, const char **module)
{
    const char *end = strchr(name, '!'), *entry = strstr(name, " <<");
    *module = text_starts_with(name, "class ") ? name + strlen("class ") : name;
    if (entry && end && entry < end)
        *module = entry + strlen(" <<");
    return end ? (size_t)(end - *module) : 0;
}

struct module_functions {
    uint32_t text;
    bool is_in[SIDES], is_paired;
    struct map functions; // a set of texts
};
typedef ARRAY(struct module_functions) module_array;

// Any module may have unnamed code, or what a runtime calls `<module>` or `<lambda>`.
static bool tells_module(const char *function)
{
    return !text_starts_with(function, UNKNOWN_NAME) &&
           !(function[0] == '<' && text_ends_with(function, ">"));
}

static void note_name(module_array *modules, struct map *places, struct string_pool *texts,
                      const struct run_profile *run, const struct name_cost *cost, enum side side)
{
    const char *module;
    size_t size = name_find_module(cost->name, &module);
    if (!size)
        return;
    uint32_t text = string_pool_intern(texts, module, size);
    uint64_t *place = map_slot(places, text);
    array_reserve(modules, modules->count + 1);
    if (!*place) {
        array_push(modules, (struct module_functions){text});
        *place = modules->count;
    }
    struct module_functions *known = &modules->items[*place - 1];
    const char *function = module + size + 1;
    known->is_in[side] = true;
    if (tells_module(function) && fabs(cost->inc) >= LEAST_SAMPLES * run->sample_weight)
        map_put(&known->functions, string_pool_intern(texts, function, strlen(function)), 1);
}

static size_t count_shared(const struct map *a, const struct map *b)
{
    const struct map *smaller = a->count < b->count ? a : b, *larger = smaller == a ? b : a;
    size_t shared = 0, position = 0;
    for (struct map_entry entry; map_next(smaller, &position, &entry);)
        shared += map_get(larger, entry.key);
    return shared;
}

// The new module that shares the most functions with `old`, and at least half of the smaller one's.
static struct module_functions *find_successor(const module_array *modules,
                                               const struct module_functions *old)
{
    struct module_functions *best = NULL;
    size_t most = 0;
    ARRAY_EACH (module, modules) {
        if (module->is_in[BEFORE] || module->is_paired)
            continue;
        size_t shared = count_shared(&old->functions, &module->functions);
        if (shared > most && shared * 2 >= MIN(old->functions.count, module->functions.count)) {
            best = module;
            most = shared;
        }
    }
    return best;
}

renamings diff_pair_modules(const run_array runs[SIDES], struct string_pool *texts)
{
    module_array modules = {0};
    struct map places = {0};
    for (enum side side = BEFORE; side < SIDES; side++)
        ARRAY_EACH (run, &runs[side])
            ARRAY_EACH (cost, &run->names)
                note_name(&modules, &places, texts, run, cost, side);

    renamings renamed = {0};
    size_t tried = 0;
    ARRAY_EACH (old, &modules) {
        bool is_gone = !old->is_in[AFTER] && tried++ < MAX_MODULES_PAIRED;
        struct module_functions *successor = is_gone ? find_successor(&modules, old) : NULL;
        if (!successor)
            continue;
        successor->is_paired = true;
        array_push(&renamed, (struct renaming){string_pool_text(texts, old->text),
                                               string_pool_text(texts, successor->text)});
    }
    ARRAY_EACH (module, &modules)
        map_free(&module->functions);
    array_free(&modules);
    map_free(&places);
    return renamed;
}
