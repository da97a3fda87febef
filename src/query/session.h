// The traces that a command or an analyzer works on, opened and named when first needed.
// The session owns them. Any number of threads may ask for them and read them.
#ifndef CULPRIT_QUERY_SESSION_H
#define CULPRIT_QUERY_SESSION_H

#include "base/options.h"
#include "formats/format.h"
#include "symbols/symbols.h"

struct session_settings {
    struct symbol_settings symbols;
    struct read_settings read;
};
extern const struct option_group session_option_groups[];

struct session;

// Borrows `settings`. A closed session, as the analyzer's is, opens no file that was not added to it.
struct session *session_create(const struct session_settings *settings, bool is_closed);
// Accepts NULL.
void session_destroy(struct session *session);

void session_add(struct session *session, const char *path);
// Adds a finished trace that is in no file, as if it had been read from `name`. The session takes it over.
void session_adopt(struct session *session, const char *name, struct trace *trace);
// Adds the newest recording in the current folder.
bool session_add_newest(struct session *session, struct error *err);

bool session_is_closed(const struct session *session);
size_t session_count(const struct session *session);
const char *session_path(const struct session *session, size_t index);
const struct session_settings *session_settings(const struct session *session);

// The traces among `paths`, for array_free. Consecutive dated files of one recording get one name, which the
// functions below take as a path. The session borrows the paths. Unless it is closed, no other thread may be
// using it.
text_array session_join_parts(struct session *session, const text_array *paths);

// One trace by its path, such as a baseline. NULL on failure.
struct trace *session_open(struct session *session, const char *path, struct error *err);
// Several as one, each starting at time 0.
struct trace *session_open_all(struct session *session, const char *const *paths, size_t count,
                               struct error *err);

// What to do with each of many traces, of which only a few are in memory at once.
struct trace_visitor {
    // Runs for several traces at once. May be NULL.
    void (*prepare)(void *context, size_t index, const struct trace *trace);
    // Runs for one trace at a time, in order. The trace may be gone afterwards. A failure ends the visit.
    bool (*take)(void *context, size_t index, const struct trace *trace, struct error *err);
    void *context;
};

bool session_visit(struct session *session, const char *const *paths, size_t count,
                   struct trace_visitor visitor, struct error *err);

enum session_cache {
    CACHE_SAMPLES,
    CACHE_SHAPES,
    CACHE_VIEWS,
    CACHE_GROUPS,
    SESSION_CACHES
};

// NULL unless the session is closed: only the analyzer asks twice.
struct cache *session_cache(const struct session *session, enum session_cache which);

#endif
