#include "query/session.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/file.h"
#include "base/text.h"
#include "base/workers.h"
#include "query/cache.h"
#include "query/dated_parts.h"
#include "trace/merge.h"
#include "trace/spill.h"

enum {
    CACHE_CAPACITY = 4,
    VIEWS_KEPT = 2, // each zoom makes one, which is quicker in memory that an old one has freed
    MAX_TRACES_AT_ONCE = 8
};

struct opened {
    char *key; // its path, or the paths of its parts on a line each
    struct trace *trace;
};

// Files that are read as one trace.
struct run {
    const char *name;
    text_array paths;
};

struct session {
    const struct session_settings *settings;
    bool is_closed;
    pthread_mutex_t lock;
    text_array paths;
    ARRAY(struct opened) opened;
    ARRAY(struct run) runs; // none if it is closed
    struct cache *caches[SESSION_CACHES];
    struct arena arena;
};

static const struct option read_options[] = {
    {"manifest", OPTION_LIST, offsetof(struct read_settings, manifests), "FILE",
     "An ETW manifest, to decode events that have no schema in the trace", .is_local = true},
    {0},
};

const struct option_group session_option_groups[] = {
    {symbol_options, offsetof(struct session_settings, symbols)},
    {read_options, offsetof(struct session_settings, read)},
    {0},
};

struct session *session_create(const struct session_settings *settings, bool is_closed)
{
    struct session *session = xcalloc(1, sizeof *session);
    session->settings = settings;
    session->is_closed = is_closed;
    pthread_mutex_init(&session->lock, NULL);
    for (size_t i = 0; is_closed && i < SESSION_CACHES; i++)
        session->caches[i] = cache_create(i == CACHE_VIEWS ? VIEWS_KEPT : CACHE_CAPACITY);
    return session;
}

void session_destroy(struct session *session)
{
    if (!session)
        return;
    for (size_t i = 0; i < SESSION_CACHES; i++)
        cache_destroy(session->caches[i]);
    ARRAY_EACH (opened, &session->opened) {
        trace_destroy(opened->trace);
        free(opened->key);
    }
    ARRAY_EACH (run, &session->runs)
        array_free(&run->paths);
    array_free(&session->runs);
    array_free(&session->opened);
    array_free(&session->paths);
    arena_free(&session->arena);
    pthread_mutex_destroy(&session->lock);
    free(session);
}

void session_add(struct session *session, const char *path)
{
    pthread_mutex_lock(&session->lock);
    array_push(&session->paths, arena_strdup(&session->arena, path));
    pthread_mutex_unlock(&session->lock);
}

void session_adopt(struct session *session, const char *name, struct trace *trace)
{
    session_add(session, name);
    pthread_mutex_lock(&session->lock);
    array_push(&session->opened, (struct opened){xformat("%s\n", name), trace});
    pthread_mutex_unlock(&session->lock);
}

static bool is_named_like_a_recording(const char *name)
{
    static const char *const endings[] = {".culprit", ".etl", ".etl.zip"};
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (strlen(name) > strlen(endings[i]) &&
            text_equal_nocase(name + strlen(name) - strlen(endings[i]), endings[i]))
            return true;
    return false;
}

bool session_add_newest(struct session *session, struct error *err)
{
    struct arena arena = {0};
    text_array names = {0};
    const char *newest = NULL;
    int64_t newest_time = INT64_MIN;
    bool ok = folder_list(".", &arena, &names, err);
    ARRAY_EACH (name, &names) {
        struct file_info info;
        if (is_named_like_a_recording(*name) && file_inspect(*name, &info) && info.is_regular &&
            info.modified_unix_ns > newest_time) {
            newest = *name;
            newest_time = info.modified_unix_ns;
        }
    }
    if (newest)
        session_add(session, newest);
    else if (ok)
        ok = error_set(
            err, "this folder has no recording; name a file, or make one with `culprit record -- COMMAND`");
    array_free(&names);
    arena_free(&arena);
    return ok;
}

bool session_is_closed(const struct session *session)
{
    return session->is_closed;
}

size_t session_count(const struct session *session)
{
    return session->paths.count;
}

const char *session_path(const struct session *session, size_t index)
{
    return session->paths.items[index];
}

const struct session_settings *session_settings(const struct session *session)
{
    return session->settings;
}

struct joining {
    struct session *session;
    text_array *names;
};

static void name_run(void *context, const char *const *paths, size_t count)
{
    const struct joining *joining = context;
    struct run run = {paths[0]};
    if (count > 1) {
        run.name = arena_format(&joining->session->arena, "%s to %s", paths[0], paths[count - 1]);
        for (size_t i = 0; i < count; i++)
            array_push(&run.paths, paths[i]);
        array_push(&joining->session->runs, run);
    }
    array_push(joining->names, run.name);
}

text_array session_join_parts(struct session *session, const text_array *paths)
{
    text_array names = {0};
    if (paths->count > 1 && !session->is_closed) {
        dated_parts_each_run(paths, name_run, &(struct joining){session, &names});
        return names;
    }
    ARRAY_EACH (path, paths)
        array_push(&names, *path);
    return names;
}

static struct trace *read_file_or_run(const struct session *session, const char *name,
                                      const struct read_settings *settings, struct error *err)
{
    ARRAY_EACH (run, &session->runs)
        if (strcmp(run->name, name) == 0)
            return format_open_parts(run->paths.items, run->paths.count, err);
    return format_open(name, settings, err);
}

static bool may_open(const struct session *session, const char *path)
{
    ARRAY_EACH (added, &session->paths)
        if (strcmp(*added, path) == 0)
            return true;
    return !session->is_closed;
}

static struct trace *read_and_name(const struct session *session, const char *path, struct error *err)
{
    if (!may_open(session, path)) {
        error_usage(err, "%s is not one of the open traces; start `culprit view` with it", path);
        return NULL;
    }
    struct symbol_settings symbols = session->settings->symbols;
    symbols.trace_path = path;
    struct read_settings read = session->settings->read;
    read.symbols = &symbols;
    struct trace *trace = read_file_or_run(session, path, &read, err);
    if (trace)
        symbols_apply(trace, read.symbols);
    return trace;
}

struct visit {
    const struct session *session;
    const char *const *paths;
    struct trace_visitor visitor;
    pthread_mutex_t lock;
    pthread_cond_t turn_passed;
    size_t turn;
    atomic_bool has_failed;
    struct error *err;
};

// A worker holds its trace until its turn comes, so there are never more traces than workers.
static void visit_file(void *context, size_t index, size_t worker)
{
    (void)worker;
    struct visit *visit = context;
    struct error err;
    struct trace *trace = visit->has_failed ? NULL : read_and_name(visit->session, visit->paths[index], &err);
    if (trace && visit->visitor.prepare)
        visit->visitor.prepare(visit->visitor.context, index, trace);

    pthread_mutex_lock(&visit->lock);
    while (visit->turn != index)
        pthread_cond_wait(&visit->turn_passed, &visit->lock);
    if (!visit->has_failed && !(trace && visit->visitor.take(visit->visitor.context, index, trace, &err))) {
        *visit->err = err;
        visit->has_failed = true;
    }
    visit->turn++;
    pthread_cond_broadcast(&visit->turn_passed);
    pthread_mutex_unlock(&visit->lock);
    trace_destroy(trace);
}

static bool visit_files(const struct session *session, const char *const *paths, size_t count,
                        struct trace_visitor visitor, struct error *err)
{
    struct visit visit = {session, paths, visitor, .err = err};
    pthread_mutex_init(&visit.lock, NULL);
    pthread_cond_init(&visit.turn_passed, NULL);
    workers_run(MIN(workers_available(), MAX_TRACES_AT_ONCE), count, visit_file, &visit);
    pthread_cond_destroy(&visit.turn_passed);
    pthread_mutex_destroy(&visit.lock);
    return !visit.has_failed;
}

bool session_visit(struct session *session, const char *const *paths, size_t count,
                   struct trace_visitor visitor, struct error *err)
{
    if (count > 1 && !session->is_closed)
        return visit_files(session, paths, count, visitor, err);
    for (size_t i = 0; i < count; i++) {
        const struct trace *trace = session_open(session, paths[i], err);
        if (trace && visitor.prepare)
            visitor.prepare(visitor.context, i, trace);
        if (!trace || !visitor.take(visitor.context, i, trace, err))
            return false;
    }
    return true;
}

struct cache *session_cache(const struct session *session, enum session_cache which)
{
    return session->caches[which];
}

static bool merge_part(void *merged, size_t index, const struct trace *part, struct error *err)
{
    (void)index;
    trace_merge(merged, part, 0);
    return spill_check(merged, err);
}

static struct trace *read_and_merge(const struct session *session, const char *const *paths, size_t count,
                                    struct error *err)
{
    struct trace *merged = trace_create();
    spill_begin(merged);
    if (!visit_files(session, paths, count, (struct trace_visitor){NULL, merge_part, merged}, err) ||
        !spill_finish(merged, err)) {
        trace_destroy(merged);
        return NULL;
    }
    trace_finish(merged);
    return merged;
}

struct trace *session_open_all(struct session *session, const char *const *paths, size_t count,
                               struct error *err)
{
    struct buffer key = {0};
    for (size_t i = 0; i < count; i++)
        buffer_printf(&key, "%s\n", paths[i]);
    struct trace *trace = NULL;
    pthread_mutex_lock(&session->lock);
    ARRAY_EACH (opened, &session->opened)
        if (strcmp(opened->key, buffer_text(&key)) == 0)
            trace = opened->trace;
    if (!trace) {
        trace =
            count == 1 ? read_and_name(session, paths[0], err) : read_and_merge(session, paths, count, err);
        if (trace)
            array_push(&session->opened, (struct opened){buffer_take(&key), trace});
    }
    pthread_mutex_unlock(&session->lock);
    buffer_free(&key);
    return trace;
}

struct trace *session_open(struct session *session, const char *path, struct error *err)
{
    return session_open_all(session, &path, 1, err);
}
