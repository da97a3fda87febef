#include "record/linux/probing/plan.h"

#include "base/units.h"
#include "record/linux/bpf/probe_events.h"
#include "record/linux/probing/functions.h"
#include "record/linux/probing/shortcuts.h"
#include "symbols/go_table.h"

enum {
    SITES_MAX = 10000
};

static bool choose(struct probe_plan *plan, struct source *source, const char *pattern, struct error *err)
{
    const char *colon = strchr(pattern, ':');
    if (!colon || colon == pattern || colon[1] == '\0' || colon[1] == ':')
        return error_usage(err, "'%s' is not BINARY:GLOB; write it like ./server:'parse_*'", pattern);
    const char *name = arena_memdup(&plan->arena, pattern, (size_t)(colon - pattern));
    const struct binary *binary = binaries_open(&plan->binaries, source, name, err);
    if (!binary)
        return false;
    array_resize(&plan->by_binary, plan->binaries.all.count);
    struct planned_binary *planned = &plan->by_binary.items[binary->index];
    planned->binary = binary;
    struct function_table *chosen = &planned->chosen;
    if (!functions_match(binary->file.symbols, colon + 1, chosen, err))
        return error_context(err, "%s", binary->file.path);
    function_table_finish(chosen);
    return true;
}

static void name_functions(struct probe_plan *plan, const struct function_table *chosen)
{
    struct buffer name = {0};
    ARRAY_EACH (function, &chosen->functions) {
        name.size = 0;
        function_display_name(function->name, &name);
        array_push(&plan->functions, arena_strdup(&plan->arena, buffer_text(&name)));
    }
    buffer_free(&name);
}

static void list_places(struct probe_plan *plan, const struct binary *binary, size_t first_site)
{
    struct planned_binary *planned = &plan->by_binary.items[binary->index];
    struct go_table go;
    go_table_open(elf_symbols_image(binary->file.symbols), &go);
    // Go's signal handler walks the stack from wherever it interrupts, by tables of its own.
    planned->takes_shortcuts = go.function_count == 0 && shortcuts_suit(&binary->code);
    if (planned->takes_shortcuts) {
        array_push(&planned->file_offsets, SHORTCUT_SWITCH_OFFSET);
        array_push(&planned->cookies, 0); // it never runs
    }
    for (size_t i = first_site; i < plan->sites.count; i++) {
        struct site *site = &plan->sites.items[i];
        site->binary = (uint16_t)binary->index;
        union probe_cookie cookie = {.site = (uint32_t)i,
                                     .function = site->function,
                                     .is_entry = site->is_entry,
                                     .is_go = go.function_count > 0};
        array_push(&planned->file_offsets, site->file_offset);
        array_push(&planned->cookies, cookie.word);
    }
}

static bool plan_binary(struct probe_plan *plan, struct source *source, struct planned_binary *planned,
                        struct error *err)
{
    const struct binary *binary = planned->binary;
    const struct function_table *chosen = &planned->chosen;
    size_t first_function = plan->functions.count, first_site = plan->sites.count;
    name_functions(plan, chosen);
    u32_array refused = {0};
    planned->landings = landings_find(binary->file.symbols, &binary->code);
    sites_plan(&planned->landings, chosen, first_function, &plan->sites, &refused);
    list_places(plan, binary, first_site);
    ARRAY_EACH (function, &refused) {
        error_set(err, "%s cannot be probed safely: it holds data or unknown instructions",
                  plan->functions.items[*function]);
        source_miss(source, "%s", err->message);
    }
    array_free(&refused);
    return plan->sites.count > first_site;
}

bool probe_plan_make(struct probe_plan *plan, struct source *source, const text_array *patterns,
                     struct error *err)
{
    ARRAY_EACH (pattern, patterns)
        if (!choose(plan, source, *pattern, err))
            return false;
    size_t count = 0;
    ARRAY_EACH (planned, &plan->by_binary)
        count += planned->chosen.functions.count;
    if (count > PROBED_FUNCTIONS_MAX)
        return error_set(err, "%s functions match, and the limit is %d; narrow the pattern",
                         format_count((int64_t)count).text, PROBED_FUNCTIONS_MAX);
    ARRAY_EACH (planned, &plan->by_binary)
        if (!plan_binary(plan, source, planned, err))
            return false;
    return plan->sites.count <= SITES_MAX ||
           error_set(err, "these functions need %s probes, and the limit is %s; narrow the pattern",
                     format_count((int64_t)plan->sites.count).text, format_count(SITES_MAX).text);
}

void probe_plan_free(struct probe_plan *plan)
{
    ARRAY_EACH (planned, &plan->by_binary) {
        function_table_free(&planned->chosen);
        landings_free(&planned->landings);
        array_free(&planned->file_offsets);
        array_free(&planned->cookies);
    }
    array_free(&plan->by_binary);
    array_free(&plan->functions);
    array_free(&plan->sites);
    binaries_free(&plan->binaries);
    arena_free(&plan->arena);
}
