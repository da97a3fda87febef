// From a query to a stack view: through the session's caches in the analyzer, and otherwise a file at a time.
#include "query/stack_query.h"

#include "analysis/stack_shape.h"
#include "query/cache.h"
#include "query/stack_inputs.h"

enum {
    UNNAMED_MODULES_WARNED = 3
};

static void warn_of_unnamed(const struct unnamed_module *module, const char *whole, struct result *result)
{
    static const char *const cures[MODULE_KINDS] = {
        [MODULE_TEXT] = "the file holds no addresses, so give the symbols to the tool that wrote it",
        [MODULE_ELF] = "give --symbols FOLDER, or --retry-symbols with its debug package or DEBUGINFOD_URLS",
        [MODULE_LINUX] = "record as root, so that the kernel's symbols can be read",
        [MODULE_PE] = "give the folder or server that has its PDB with --symbols or _NT_SYMBOL_PATH",
        [MODULE_JIT] = "have its runtime write a perf map; `culprit record -- COMMAND` asks Node and .NET to",
    };
    bool has_no_module = strcmp(module->module, UNKNOWN_NAME) == 0;
    if (has_no_module && module->kind == MODULE_TEXT && module->status[0])
        result_warn(result, "%.0f%% of %s is in unknown code (?!?): %s; copy or save the file again",
                    module->percent, whole, module->status);
    else if (has_no_module)
        result_warn(result, "%.0f%% of %s is in code that belongs to no module (?!?), as a JIT's does; %s",
                    module->percent, whole, cures[MODULE_JIT]);
    else
        result_warn(result, "%s lacks symbols for %.0f%% of %s%s%s%s; %s", module->module, module->percent,
                    whole, module->status[0] ? " (" : "", module->status, module->status[0] ? ")" : "",
                    cures[module->kind]);
}

void stack_query_warn(const struct stack_view *view, struct result *result)
{
    const struct stack_summary *summary = stack_view_summary(view);
    if (summary->why_empty)
        result_warn(result, "nothing is selected: %s", summary->why_empty);
    for (size_t i = 0; i < MIN(summary->unnamed_count, UNNAMED_MODULES_WARNED) && !summary->why_empty; i++)
        if (summary->unnamed[i].percent >= LEAST_UNNAMED_PERCENT)
            warn_of_unnamed(&summary->unnamed[i],
                            summary->unnamed_ignores_range ? "this view over the whole trace" : "this",
                            result);
}

static const struct stack_view *hand_over(struct stack_view *view, struct result *result)
{
    if (!view)
        return NULL;
    const struct stack_summary *summary = stack_view_summary(view);
    result->source = view;
    result->release_source = shared_release;
    result_add_field(result, "total", REAL_VALUE(summary->total));
    result_add_field(result, "unit", TEXT_VALUE(summary->unit));
    stack_query_warn(view, result);
    return view;
}

const struct stack_view *stack_query_trace_view(struct query *query, const struct stack_options *options,
                                                struct result *result, struct error *err)
{
    struct stack_settings settings;
    if (options->baselines.count) {
        error_usage(err, "%s takes no --baseline", query->kind->manual.name);
        return NULL;
    }
    if (query->paths.count == 1)
        return stack_query_view(query, options, false, result, err);
    const struct trace *trace =
        stack_options_settings(options, &settings, err) ? query_trace(query, result, err) : NULL;
    return trace ? hand_over(stack_view_create(trace, &settings, err), result) : NULL;
}

struct view_job {
    struct stack_inputs inputs;
    const struct stack_options *options;
    struct result *result;
};

static void *build_shape(void *context, struct error *err)
{
    struct view_job *job = context;
    return stack_inputs_shape(&job->inputs, job->result, err);
}

// What tells one cached shape or view from another.
static char *key_of(const struct stack_inputs *inputs, const struct stack_options *options)
{
    struct buffer key = {0};
    ARRAY_EACH (path, &inputs->query->paths)
        buffer_printf(&key, "%s\n", *path);
    stack_options_append(options, &key);
    return buffer_take(&key);
}

static struct stack_shape *cached_shape(struct view_job *job, struct cache *cache, struct error *err)
{
    struct stack_options timeless = *job->options;
    timeless.settings.start = 0;
    timeless.settings.fold_percent = 0;
    timeless.end = NULL;
    char *key = key_of(&job->inputs, &timeless);
    struct stack_shape *shape = cache_get(cache, key, build_shape, job, err);
    free(key);
    return shape;
}

static void *build_view(void *context, struct error *err)
{
    struct view_job *job = context;
    struct cache *cache = session_cache(job->inputs.query->session, CACHE_SHAPES);
    struct stack_shape *shape = cache ? cached_shape(job, cache, err) : build_shape(job, err);
    struct stack_view *view = shape ? stack_view_of_shape(shape, &job->inputs.settings) : NULL;
    shared_release(shape);
    return view;
}

static struct stack_view *cached_view(struct view_job *job, struct cache *cache, struct error *err)
{
    char *key = key_of(&job->inputs, job->options);
    struct stack_view *view = cache_get(cache, key, build_view, job, err);
    free(key);
    if (view)
        stack_inputs_warn_again(&job->inputs, job->result);
    return view;
}

static void add_side(struct stack_inputs *inputs, const text_array *paths, double scale)
{
    text_array names = session_join_parts(inputs->query->session, paths);
    ARRAY_EACH (name, &names)
        stack_inputs_add(inputs, *name, scale);
    array_free(&names);
}

const struct stack_view *stack_query_view(struct query *query, const struct stack_options *options,
                                          bool wants_when, struct result *result, struct error *err)
{
    struct view_job job = {{query, .keeps_samples = wants_when}, options, result};
    if (!stack_options_settings(options, &job.inputs.settings, err))
        return NULL;
    add_side(&job.inputs, &query->paths, 1);
    add_side(&job.inputs, &options->baselines, -1);
    struct cache *cache = session_cache(query->session, CACHE_VIEWS);
    struct stack_view *view = cache ? cached_view(&job, cache, err) : build_view(&job, err);
    stack_inputs_free(&job.inputs);
    return hand_over(view, result);
}
