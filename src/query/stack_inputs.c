#include "query/stack_inputs.h"

#include "base/system.h"
#include "base/text.h"
#include "query/cache.h"

enum {
    MAX_FILE_WARNINGS = 12
};

void stack_inputs_add(struct stack_inputs *inputs, const char *path, double scale)
{
    array_push(&inputs->paths, path);
    array_push(&inputs->scales, scale);
}

void stack_inputs_free(struct stack_inputs *inputs)
{
    array_free(&inputs->paths);
    array_free(&inputs->scales);
}

void warn_of_file(struct result *result, const char *path, const char *warning)
{
    if (!path)
        result_warn(result, "%s", warning);
    else if (result->warnings.count < MAX_FILE_WARNINGS)
        result_warn(result, "%s: %s", path, warning);
    else
        result_warn(result, "more files have warnings; `culprit info FILE` shows them");
}

static void warn_of_file_loss(struct result *result, const struct trace *trace, const char *path)
{
    struct result own = {0};
    result_warn_of_loss(&own, trace);
    ARRAY_EACH (warning, &own.warnings)
        warn_of_file(result, path, *warning);
    result_free(&own);
}

static const char *path_to_name(const struct stack_inputs *inputs, size_t index)
{
    return inputs->paths.count > 1 ? inputs->paths.items[index] : NULL;
}

void stack_inputs_warn_again(const struct stack_inputs *inputs, struct result *result)
{
    for (size_t i = 0; i < inputs->paths.count; i++) {
        struct error unused;
        const struct trace *trace = session_open(inputs->query->session, inputs->paths.items[i], &unused);
        if (trace)
            warn_of_file_loss(result, trace, path_to_name(inputs, i));
    }
}

struct file_samples {
    const struct stack_inputs *inputs;
    const struct trace *trace;
    struct stack_samples *samples;
    struct error *failure; // if there are no samples
};

struct reading {
    const struct stack_inputs *inputs;
    struct stack_shape *shape;
    struct result *result;
    struct file_samples *files;
    size_t sides_read[2]; // how many files gave samples: those added, and those of the baseline
};

static void *read_samples(void *context, struct error *err)
{
    const struct file_samples *file = context;
    const struct stack_inputs *inputs = file->inputs;
    bool is_cached = session_is_closed(inputs->query->session);
    struct samples_request request = {
        .range = stack_settings_range(is_cached ? &(struct stack_settings){0} : &inputs->settings),
        .keeps_samples = is_cached || inputs->keeps_samples,
        .serves_many_views = is_cached,
        .cancelled = inputs->query->cancelled,
    };
    return stack_samples_read(file->trace, &inputs->settings, request, err);
}

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

static char *samples_key(const char *path, const struct stack_settings *settings)
{
    struct buffer key = {0};
    buffer_printf(&key, "%s\n%s\n%s\n%s\n%d", path, or_empty(settings->of), or_empty(settings->weight),
                  or_empty(settings->span), settings->allocated);
    text_append_json(&key, or_empty(settings->search));
    ARRAY_EACH (expression, &settings->where)
        text_append_json(&key, *expression);
    return buffer_take(&key);
}

static void prepare(void *context, size_t index, const struct trace *trace)
{
    struct reading *reading = context;
    const struct stack_inputs *inputs = reading->inputs;
    struct file_samples *file = &reading->files[index];
    *file = (struct file_samples){inputs, trace};
    struct error err;
    struct cache *cache = session_cache(inputs->query->session, CACHE_SAMPLES);
    if (!cache &&
        inputs->paths.count == 1) // nothing more is read, and each stage fits where the last one was
        system_keep_freed_memory();
    char *key = samples_key(inputs->paths.items[index], &inputs->settings);
    file->samples = cache ? cache_get(cache, key, read_samples, file, &err) : read_samples(file, &err);
    if (!file->samples)
        file->failure = memcpy(xmalloc(sizeof err), &err, sizeof err);
    free(key);
}

// One idle host must not spoil the view of a fleet, but each side of a comparison needs some samples.
static bool pass_over(struct reading *reading, size_t index, struct error *err)
{
    const struct stack_inputs *inputs = reading->inputs;
    const struct error *failure = reading->files[index].failure;
    bool is_baseline = inputs->scales.items[index] < 0;
    bool is_last_of_side =
        index + 1 == inputs->paths.count || (inputs->scales.items[index + 1] < 0) != is_baseline;
    bool is_cancelled = inputs->query->cancelled && *inputs->query->cancelled;
    if (!failure->is_usage && !is_cancelled && (reading->sides_read[is_baseline] || !is_last_of_side)) {
        warn_of_file(reading->result, inputs->paths.items[index], failure->message);
        return true;
    }
    *err = *failure;
    return path_to_name(inputs, index) && error_context(err, "%s", inputs->paths.items[index]);
}

static bool take(void *context, size_t index, const struct trace *trace, struct error *err)
{
    struct reading *reading = context;
    struct file_samples *file = &reading->files[index];
    double scale = reading->inputs->scales.items[index];
    if (!file->samples)
        return pass_over(reading, index, err);
    warn_of_file_loss(reading->result, trace, path_to_name(reading->inputs, index));
    reading->sides_read[scale < 0]++;
    bool ok = stack_shape_add(reading->shape, trace, file->samples, scale, err);
    shared_release(file->samples);
    file->samples = NULL;
    return ok;
}

struct stack_shape *stack_inputs_shape(const struct stack_inputs *inputs, struct result *result,
                                       struct error *err)
{
    struct session *session = inputs->query->session;
    size_t count = inputs->paths.count;
    if (!count || inputs->scales.items[0] < 0) {
        error_usage(err, "no trace is open; name one");
        return NULL;
    }
    bool is_compact = count > 1 && !inputs->keeps_samples && !session_is_closed(session);
    struct reading reading = {inputs, stack_shape_create(&inputs->settings, is_compact, err), result};
    if (!reading.shape)
        return NULL;
    reading.files = xcalloc(count, sizeof *reading.files);
    bool ok = session_visit(session, inputs->paths.items, count,
                            (struct trace_visitor){prepare, take, &reading}, err) &&
              stack_shape_finish(reading.shape, err);
    for (size_t i = 0; i < count; i++) {
        shared_release(reading.files[i].samples);
        free(reading.files[i].failure);
    }
    free(reading.files);
    if (ok)
        return reading.shape;
    shared_release(reading.shape);
    return NULL;
}
