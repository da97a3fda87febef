// Chooses and prepares the sources of a recording, and gives them the small services in source.h.
#include <bpf/libbpf.h>
#include <errno.h>

#include "base/suggest.h"
#include "base/text.h"
#include "record/linux/recorder.h"

static size_t round_to_words(size_t size)
{
    return (size + sizeof(uint64_t) - 1) / sizeof(uint64_t) * sizeof(uint64_t);
}

size_t source_settings_offset(const struct source_type *type)
{
    size_t offset = round_to_words(sizeof(struct linux_settings));
    for (const struct source_type *const *earlier = source_types; *earlier != type; earlier++)
        offset += round_to_words((*earlier)->settings_size);
    return offset;
}

static const void *settings_of(const struct source_type *type, const struct record_options *options)
{
    return (const char *)options->backend_settings + source_settings_offset(type);
}

bool sources_have_option(const struct record_options *options, const char *name)
{
    for (const struct source_type *const *type = source_types; *type; type++)
        if ((*type)->options && (*type)->is_wanted && strcmp((*type)->options->name, name) == 0)
            return (*type)->is_wanted(settings_of(*type, options));
    return false;
}

static bool is_listed(const text_array *profiles, const char *profile)
{
    ARRAY_EACH (listed, profiles)
        if (profile && text_equal_nocase(*listed, profile))
            return true;
    return false;
}

static bool unknown_profile(const char *name, struct error *err)
{
    struct suggestion suggestion = {.typed = name};
    for (const struct source_type *const *type = source_types; *type; type++)
        if ((*type)->profile)
            suggestion_offer(&suggestion, (*type)->profile);
    if (suggestion.best)
        return error_usage(err, "there is no profile named %s; did you mean %s?", name, suggestion.best);
    return error_usage(err, "there is no profile named %s; `culprit profiles` lists them", name);
}

// Appends to `asked` what the profile includes.
static bool add_profile(struct recorder *recorder, const char *name, text_array *asked, struct error *err)
{
    const char *spelling = NULL;
    for (const struct source_type *const *type = source_types; *type; type++) {
        if (!(*type)->profile || !text_equal_nocase((*type)->profile, name))
            continue;
        spelling = (*type)->profile;
        if ((*type)->includes)
            text_split((*type)->includes, ',', &recorder->arena, asked);
    }
    if (!spelling)
        return unknown_profile(name, err);
    array_push(&recorder->profiles, spelling);
    return true;
}

bool sources_choose(struct recorder *recorder, const text_array *profiles, struct error *err)
{
    text_array asked = {0};
    ARRAY_EACH (profile, profiles)
        array_push(&asked, *profile);
    bool ok = true;
    for (size_t i = 0; ok && i < asked.count; i++)
        ok = is_listed(&recorder->profiles, asked.items[i]) ||
             add_profile(recorder, asked.items[i], &asked, err);
    array_free(&asked);
    for (const struct source_type *const *each = source_types; ok && *each; each++) {
        const struct source_type *type = *each;
        const void *settings = settings_of(type, recorder->options);
        if (is_listed(&recorder->profiles, type->profile) || (type->is_wanted && type->is_wanted(settings)))
            array_push(&recorder->sources, (struct source){type, recorder, recorder->options, settings,
                                                           xcalloc(1, type->state_size + 1), recorder->trace,
                                                           (uint8_t)(recorder->sources.count + 1)});
    }
    return ok;
}

static bool can_run(const struct source_type *type, const struct error *no_bpf, struct error *err)
{
    if (type->needs_bpf && no_bpf)
        return error_set(err, "it needs %s", no_bpf->message);
    return !type->probe || type->probe(no_bpf == NULL, err);
}

bool source_type_can_run(const struct source_type *type, struct error *err)
{
    struct error no_bpf;
    return can_run(type, probes_are_possible(&no_bpf) ? NULL : &no_bpf, err);
}

bool sources_prepare(struct recorder *recorder, const struct error *no_bpf, struct error *err)
{
    ARRAY_EACH (source, &recorder->sources) {
        const struct source_type *type = source->type;
        if (can_run(type, no_bpf, err) && (!type->prepare || type->prepare(source, err)))
            continue;
        if (type->profile)
            return error_context(err, "cannot record the %s profile", type->profile);
        return type->options ? error_context(err, "--%s", type->options->name) : false;
    }
    return true;
}

void sources_destroy(struct recorder *recorder)
{
    ARRAY_EACH (source, &recorder->sources) {
        if (source->type->destroy)
            source->type->destroy(source);
        free(source->state);
    }
    array_free(&recorder->sources);
}

bool source_has_bpf(const struct source *source)
{
    return source->recorder->probes != NULL;
}

bool source_has_profile(const struct source *source, const char *profile)
{
    return is_listed(&source->recorder->profiles, profile);
}

struct launch *source_launch(const struct source *source)
{
    return source->options->command ? &source->recorder->launch : NULL;
}

const struct bpf_object_open_opts *source_bpf_options(const struct source *source)
{
    return probes_open_options(source->recorder->probes);
}

bool source_load_bpf(struct source *source, struct bpf_object_skeleton *skeleton, struct error *err)
{
    return probes_load(source->recorder->probes, skeleton, source->number, err);
}

bool source_attach_bpf(struct source *source, struct bpf_object_skeleton *skeleton, struct error *err)
{
    (void)source;
    return bpf_object__attach_skeleton(skeleton) == 0 ||
           error_set(err, "cannot attach the BPF object %s: %s", skeleton->name, strerror(errno));
}

void source_wake_on(struct source *source, int fd)
{
    recorder_wake_on(source->recorder, fd);
}

void source_set_interpreter(struct source *source, uint32_t pid, const struct interpreter_state *state)
{
    if (source->recorder->probes)
        probes_set_interpreter(source->recorder->probes, pid, state);
}

int64_t source_time(const struct source *source, uint64_t monotonic_ns)
{
    return (int64_t)(monotonic_ns - (uint64_t)source->recorder->origin);
}

uint64_t source_drained_until(const struct source *source)
{
    return (uint64_t)source->recorder->drained_until;
}

bool source_should_pause(const struct source *source, uint32_t *taken, uint64_t time)
{
    return recorder_should_pause(source->recorder, taken, time);
}

struct tasks *source_tasks(const struct source *source)
{
    return &source->recorder->tasks;
}

thread_id source_thread(struct source *source, uint32_t pid, uint32_t tid)
{
    bool is_task = tid != 0 && tid < PID_LIMIT && pid != 0 && pid < PID_LIMIT;
    return is_task ? tasks_thread(&source->recorder->tasks, pid, tid)->id : 0;
}

void source_begin_row(struct source *source, const struct event_header *event, int64_t *row)
{
    row[EVENT_TIME] = source_time(source, event->time);
    row[EVENT_THREAD] = source_thread(source, event->pid, event->tid);
    row[EVENT_STACK] = source_stack(source, event);
}

void source_count_lost(struct source *source, const char *cause, uint64_t count)
{
    if (count > 0)
        trace_count_loss(source->trace, LOSS_EVENTS, cause, count);
}

void source_fail_at_end(struct source *source)
{
    source->recorder->has_missed = true;
}

void source_warn(struct source *source, const char *format, ...)
{
    struct recorder *recorder = source->recorder;
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    if (!is_listed(&recorder->warnings, buffer_text(&text))) {
        array_push(&recorder->warnings, arena_strdup(&recorder->arena, buffer_text(&text)));
        trace_warn(recorder->trace, "%s", buffer_text(&text));
    }
    buffer_free(&text);
}
