#include "query/dated_parts.h"

#include "base/mapped_file.h"
#include "base/units.h"
#include "formats/format.h"
#include "trace/file.h"

// A file ends with its last event, which may be a little after the next one begins.
#define SEAM_SLACK (100 * NS_PER_MS)

struct part {
    const char *path;
    size_t group; // the place among the paths of the first file of its recording
    int64_t begin;
};

static int compare_parts(const void *left, const void *right)
{
    const struct part *a = left, *b = right;
    return a->group != b->group ? COMPARE(a->group, b->group) : COMPARE(a->begin, b->begin);
}

static struct recording_place place_of(const char *path)
{
    struct error ignored;
    struct mapped_file file = {0};
    struct recording_place place = {0};
    if (mapped_file_open(path, &file, &ignored))
        place = trace_file_place(file.data, file.size);
    mapped_file_close(&file);
    return place;
}

static bool continues(const struct part *earlier, const struct part *later)
{
    if (later->group != earlier->group || later->begin == earlier->begin)
        return false;
    struct error ignored;
    struct trace *trace = format_open(earlier->path, NULL, &ignored);
    bool meets = trace && llabs(later->begin - earlier->begin - trace->duration) <= SEAM_SLACK;
    trace_destroy(trace);
    return meets;
}

void dated_parts_each_run(const text_array *paths, run_visitor *visit, void *context)
{
    ARRAY(struct part) parts = {0};
    struct map groups = {0}; // by recording, from 1
    for (size_t i = 0; i < paths->count; i++) {
        struct recording_place place = place_of(paths->items[i]);
        if (!place.recording_id || !map_get(&groups, place.recording_id))
            map_put(&groups, place.recording_id, i + 1);
        array_push(&parts, (struct part){paths->items[i], map_get(&groups, place.recording_id), place.begin});
    }
    array_sort(&parts, compare_parts);
    text_array run = {0};
    ARRAY_EACH (part, &parts) {
        array_push(&run, part->path);
        if (part == array_last(&parts) || !continues(part, part + 1)) {
            visit(context, run.items, run.count);
            run.count = 0;
        }
    }
    array_free(&run);
    array_free(&parts);
    map_free(&groups);
}
