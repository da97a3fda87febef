#include "cli/dated_parts.h"

#include "base/units.h"

// A file ends with its last event, which may be a little after the next one begins.
#define SEAM_SLACK (100 * NS_PER_MS)

struct part {
    const char *path;
    const struct trace *trace;
    size_t group; // the place among the paths of the first file of its recording
};

static int compare_parts(const void *left, const void *right)
{
    const struct part *a = left, *b = right;
    return a->group != b->group ? COMPARE(a->group, b->group)
                                : COMPARE(a->trace->start_unix_ns, b->trace->start_unix_ns);
}

static bool continues(const struct part *earlier, const struct part *later)
{
    if (later->group != earlier->group)
        return false;
    int64_t distance = later->trace->start_unix_ns - earlier->trace->start_unix_ns;
    return distance > 0 && llabs(distance - earlier->trace->duration) <= SEAM_SLACK;
}

// A file is a run of segments, so the files' bytes need only follow one another.
static bool adopt_run(struct session *session, const char *name, const struct part *parts, size_t count,
                      struct error *err)
{
    struct buffer bytes = {0};
    for (size_t i = 0; i < count; i++)
        buffer_append(&bytes, parts[i].trace->stored.data, parts[i].trace->stored.size);
    const struct session_settings *settings = session_settings(session);
    struct trace *trace =
        format_read(&(struct input){name, (const uint8_t *)bytes.data, bytes.size}, &settings->read, err);
    if (!trace) {
        buffer_free(&bytes);
        return false;
    }
    trace_own(trace, bytes.data, free);
    symbols_apply(trace, &settings->symbols);
    session_adopt(session, name, trace);
    return true;
}

bool dated_parts_join(struct session *session, const text_array *paths, struct arena *arena, text_array *out,
                      struct error *err)
{
    ARRAY(struct part) parts = {0};
    struct map groups = {0}; // by recording, from 1
    bool ok = true;
    for (size_t i = 0; ok && i < paths->count; i++) {
        const struct trace *trace = session_open(session, paths->items[i], err);
        ok = trace != NULL;
        uint64_t id = ok ? trace->stored.recording_id : 0;
        if (!id || !map_get(&groups, id))
            map_put(&groups, id, i + 1);
        array_push(&parts, (struct part){paths->items[i], trace, map_get(&groups, id)});
    }
    map_free(&groups);
    array_sort(&parts, compare_parts);
    for (size_t first = 0, end = 1; ok && first < parts.count; first = end++) {
        while (end < parts.count && continues(&parts.items[end - 1], &parts.items[end]))
            end++;
        const char *name = parts.items[first].path;
        if (end - first > 1) {
            name = arena_format(arena, "%s to %s", name, parts.items[end - 1].path);
            ok = adopt_run(session, name, &parts.items[first], end - first, err);
        }
        array_push(out, name);
    }
    array_free(&parts);
    return ok;
}
