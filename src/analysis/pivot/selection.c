#include "analysis/pivot/selection.h"

#include "base/units.h"
#include "trace/owners.h"

static bool read_time(const char *option, const char *text, int64_t *out, struct error *err)
{
    if (!text || parse_duration(text, out, err))
        return true;
    err->option = option;
    return error_context(err, "--%s", option);
}

static bool choose_range(struct selection *selection, const struct table_view *view, struct error *err)
{
    const struct table *table = selection->table;
    int64_t start = -MAX_TIME;
    int64_t end = MAX_TIME;
    if (!read_time("start", view->start, &start, err) || !read_time("end", view->end, &end, err))
        return false;
    selection->start = MIN(start, end);
    selection->end = MAX(start, end);
    selection->has_range = view->start || view->end;
    selection->time = table->time ? table->time : table_find_column(table, "start_ms");
    if (selection->has_range && !selection->time)
        return error_usage(err, "%s has no times, so it takes no --start or --end", table->name);
    if (table->weight && table->weight->type == COLUMN_DURATION)
        selection->length = table->weight;
    selection->end_time = table->time ? NULL : table_find_column(table, "end_ms");
    if (!selection->start && table->time && !selection->length) // earlier instants count as at 0
        selection->start = -MAX_TIME;
    selection->freed = view->allocated ? NULL : table_find_column(table, "freed_ms");
    return true;
}

struct owner_kind {
    const char *option, *table;
    bool (*is_named)(const struct trace *trace, uint32_t id, const char *typed);
};

static const struct owner_kind process_kind = {"process", "processes", process_is_named};
static const struct owner_kind thread_kind = {"thread", "threads", thread_is_named};

static bool mark_owners(const struct trace *trace, const struct owner_kind *kind, const text_array *names,
                        uint8_t *is_wanted, size_t count, struct error *err)
{
    ARRAY_EACH (name, names) {
        bool is_known = false;
        for (uint32_t id = 1; id < count; id++)
            if (kind->is_named(trace, id, *name))
                is_wanted[id] = is_known = true;
        if (is_known)
            continue;
        error_set(err, "--%s: this trace has no %s '%s'; `culprit table FILE %s` lists them", kind->option,
                  kind->option, *name, kind->table);
        err->option = kind->option;
        return false;
    }
    return true;
}

static uint8_t *threads_of(const struct trace *trace, const uint8_t *is_process_wanted)
{
    uint8_t *is_wanted = xcalloc(trace->entities.threads.count, 1);
    for (thread_id id = 1; id < trace->entities.threads.count; id++)
        is_wanted[id] = is_process_wanted[trace_thread(trace, id)->process];
    return is_wanted;
}

static bool choose_processes(struct selection *selection, const text_array *names, struct error *err)
{
    const struct table *table = selection->table;
    if (!names->count)
        return true;
    selection->owner = table->thread ? table->thread : table->process;
    if (!selection->owner)
        return error_usage(err, "the rows of %s belong to no process, so it takes no --process", table->name);
    size_t count = table->trace->entities.processes.count;
    uint8_t *processes = selection->is_owner_wanted = xcalloc(count, 1);
    if (!mark_owners(table->trace, &process_kind, names, processes, count, err))
        return false;
    if (table->thread) {
        selection->is_owner_wanted = threads_of(table->trace, processes);
        free(processes);
    }
    return true;
}

// Narrows what choose_processes chose.
static bool choose_threads(struct selection *selection, const text_array *names, struct error *err)
{
    const struct table *table = selection->table;
    if (!names->count)
        return true;
    if (!table->thread)
        return error_usage(err, "the rows of %s belong to no thread, so it takes no --thread", table->name);
    size_t count = table->trace->entities.threads.count;
    uint8_t *threads = xcalloc(count, 1);
    bool ok = mark_owners(table->trace, &thread_kind, names, threads, count, err);
    for (thread_id id = 1; selection->is_owner_wanted && id < count; id++)
        threads[id] &= selection->is_owner_wanted[id];
    free(selection->is_owner_wanted);
    selection->is_owner_wanted = threads;
    selection->owner = table->thread;
    return ok;
}

bool selection_open(struct selection *selection, const struct table *table, const struct table_view *view,
                    struct error *err)
{
    selection->table = table;
    if (choose_range(selection, view, err) && choose_processes(selection, &view->processes, err) &&
        choose_threads(selection, &view->threads, err))
        selection->filter = row_filter_of_options(table, &view->where, view->search, err);
    return selection->filter;
}

void selection_close(struct selection *selection)
{
    row_filter_destroy(selection->filter);
    free(selection->is_owner_wanted);
}

static bool is_cancelled(const struct selection *selection)
{
    return selection->cancelled && atomic_load(selection->cancelled);
}

bool selection_check(const struct selection *selection, struct error *err)
{
    return is_cancelled(selection) ? error_set(err, "the query was cancelled")
                                   : row_filter_check(selection->filter, err);
}

static const int64_t *read_scratch(const struct selection *selection, struct selected_rows *rows,
                                   const struct column *column, size_t which)
{
    table_read(selection->table, rows->chunk, column, rows->scratch[which]);
    return rows->scratch[which];
}

// A missing start or end lies outside the trace.
static void keep_lifetimes_in_range(const struct selection *selection, struct selected_rows *rows,
                                    size_t count)
{
    const int64_t *starts = read_scratch(selection, rows, selection->time, 0);
    const int64_t *ends = read_scratch(selection, rows, selection->end_time, 1);
    for (size_t i = 0; i < count; i++)
        rows->keep[i] &= starts[i] <= selection->end && (ends[i] == NO_VALUE || ends[i] >= selection->start);
}

static int64_t event_time(int64_t raw)
{
    return raw == NO_VALUE ? 0 : clamp_time(raw);
}

static void keep_events_in_range(const struct selection *selection, struct selected_rows *rows, size_t count)
{
    const int64_t *times = read_scratch(selection, rows, selection->time, 0);
    const int64_t *lengths = selection->length ? read_scratch(selection, rows, selection->length, 1) : NULL;
    for (size_t i = 0; i < count; i++) {
        int64_t time = event_time(times[i]);
        bool reaches_start = time >= selection->start || (lengths && lengths[i] > selection->start - time);
        rows->keep[i] &= time <= selection->end && reaches_start;
    }
}

static void keep_held(const struct selection *selection, struct selected_rows *rows, size_t count)
{
    const int64_t *freed = read_scratch(selection, rows, selection->freed, 0);
    for (size_t i = 0; i < count; i++)
        rows->keep[i] &= freed[i] == NO_VALUE || freed[i] > selection->end;
}

static void keep_owners(const struct selection *selection, struct selected_rows *rows, size_t count)
{
    const int64_t *owners = read_scratch(selection, rows, selection->owner, 0);
    for (size_t i = 0; i < count; i++)
        rows->keep[i] &= selection->is_owner_wanted[owners[i]];
}

static bool is_chunk_inside(const struct selection *selection, size_t chunk)
{
    const struct chunk *bounds = &selection->table->chunks.items[chunk];
    return selection->table->time && bounds->first_time >= selection->start &&
           bounds->last_time <= selection->end;
}

bool selection_load(const struct selection *selection, size_t chunk, struct selected_rows *rows)
{
    const struct chunk *bounds = &selection->table->chunks.items[chunk];
    bool is_outside = selection->has_range && selection->table->time &&
                      (bounds->first_time > selection->end || bounds->last_time < selection->start);
    if (is_outside || is_cancelled(selection))
        return false;
    size_t count = bounds->row_count;
    rows->chunk = chunk;
    memset(rows->keep, 1, count);
    if (selection->has_range && selection->end_time)
        keep_lifetimes_in_range(selection, rows, count);
    else if (selection->has_range && !is_chunk_inside(selection, chunk))
        keep_events_in_range(selection, rows, count);
    if (selection->freed)
        keep_held(selection, rows, count);
    if (selection->owner)
        keep_owners(selection, rows, count);
    return selection_narrow(selection, selection->filter, rows);
}

bool selection_narrow(const struct selection *selection, struct row_filter *filter,
                      struct selected_rows *rows)
{
    row_filter_apply(filter, rows->chunk, rows->keep);
    rows->count =
        list_kept_places(rows->keep, selection->table->chunks.items[rows->chunk].row_count, rows->places);
    return rows->count > 0;
}

void selection_read(const struct selection *selection, const struct selected_rows *rows,
                    const struct column *column, int64_t *out)
{
    table_read_places(selection->table, rows->chunk, column, rows->places, rows->count, out);
}

void selection_clip(const struct selection *selection, struct selected_rows *rows, int64_t *lengths)
{
    if (is_chunk_inside(selection, rows->chunk))
        return;
    int64_t *times = rows->scratch[0];
    selection_read(selection, rows, selection->time, times);
    for (size_t i = 0; i < rows->count; i++) {
        int64_t time = event_time(times[i]);
        if (lengths[i] > 0)
            lengths[i] = MIN(time + clamp_time(lengths[i]), selection->end) - MAX(time, selection->start);
    }
}
