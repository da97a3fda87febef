#include "record/linux/providers/rows.h"

#include <inttypes.h>
#include <math.h>

#include "base/file.h"
#include "base/system.h"
#include "base/units.h"

enum {
    MAX_OPEN_SPANS = 100000,
    MAX_SITES = 65536,
    MAX_THREADS = 65536
};

static const struct column_schema open_column = {"open", COLUMN_INTEGER, NULL,
                                                 "1 for a span that never ended"};

static struct table *events_table(struct provider_rows *rows)
{
    if (!rows->events) {
        rows->events = trace_table(rows->source->trace, &events_schema);
        table_add_column(rows->events, &open_column);
    }
    return rows->events;
}

static const struct provider_site *find_site(struct provider_rows *rows, uint32_t id)
{
    uint64_t number = map_get(&rows->site_numbers, id);
    if (number)
        return &rows->sites.items[number - 1];
    struct provider_site site;
    struct cursor names = cursor_over(rows->area.shared->names, CULPRIT_NAMES_SIZE_);
    cursor_seek(&names, (uint64_t)id - 1);
    if (rows->sites.count == MAX_SITES || !provider_site_read(&names, rows->source->trace, &site))
        return NULL;
    array_push(&rows->sites, site);
    map_put(&rows->site_numbers, id, rows->sites.count);
    return array_last(&rows->sites);
}

// The last of the ids on the NSpid line is the one that the thread knows itself by.
static uint32_t inner_tid(uint32_t pid, uint32_t tid)
{
    struct error ignored;
    struct buffer status = {0};
    char *path = xformat("/proc/%" PRIu32 "/task/%" PRIu32 "/status", pid, tid);
    char *ids = file_read(path, MIB, &status, &ignored) ? strstr(buffer_text(&status), "\nNSpid:") : NULL;
    for (ids = ids ? strchr(ids, '\t') : NULL; ids && *ids == '\t';)
        tid = (uint32_t)strtoul(ids, &ids, 10);
    free(path);
    buffer_free(&status);
    return tid;
}

// Only the process's own threads are believed; the main one stands in for any other id.
static thread_id find_thread(struct provider_rows *rows, uint32_t tid)
{
    struct tasks *tasks = source_tasks(rows->source);
    uint32_t pid = rows->area.pid;
    if (!map_find(&rows->outer_tids, tid) && rows->outer_tids.count < MAX_THREADS) {
        const struct recorded_thread *thread = tasks_find_thread(tasks, tid);
        bool is_own = thread && thread->process->pid == pid && inner_tid(pid, tid) == tid;
        map_put(&rows->outer_tids, tid, is_own ? tid : pid);
        for (size_t at = 0; !is_own && (thread = tasks_next_thread(tasks, &at));)
            if (thread->process->pid == pid)
                map_put(&rows->outer_tids, inner_tid(pid, thread->tid), thread->tid);
    }
    uint32_t outer = (uint32_t)map_get(&rows->outer_tids, tid);
    return source_thread(rows->source, pid, outer ? outer : pid);
}

static stack_id read_stack(struct provider_rows *rows, const struct provider_record *record)
{
    uint64_t addresses[CULPRIT_FRAMES_MAX_];
    size_t count = 0;
    struct cursor frames = record->frames;
    for (uint64_t address; count < record->header.frames && (address = cursor_u64(&frames));)
        addresses[count++] = address - 1;
    return source_stack_of_addresses(rows->source, (struct stack_origin){rows->area.pid, record->header.time},
                                     addresses, count,
                                     count == record->header.frames ? UNWIND_WHOLE : UNWIND_END_TOO_DEEP);
}

// When the program that was running at `time` ended, by exec or exit.
static int64_t end_of_program(const struct provider_rows *rows, int64_t time, int64_t now)
{
    const struct recorded_process *process = tasks_find_process(source_tasks(rows->source), rows->area.pid);
    if (!process)
        return now;
    int64_t end =
        process->exec_time > time ? process->exec_time : trace_process(rows->source->trace, process->id)->end;
    return end == NO_VALUE ? now : end;
}

static void end_span(struct provider_rows *rows, uint64_t key, int64_t end, bool was_left_open)
{
    int64_t row[MAX_TABLE_SLOTS];
    struct table *events = events_table(rows);
    if (!table_close_row(events, key, row))
        return;
    if (was_left_open) {
        end = end_of_program(rows, row[EVENT_TIME], end);
        row[table_add_column(events, &open_column)] = 1;
    }
    row[EVENTS_DURATION] = MAX(end - row[EVENT_TIME], 0);
    table_append(events, row, events->slots.count);
}

static bool add_counter(struct provider_rows *rows, const struct provider_site *site, struct cursor fields,
                        int64_t time)
{
    struct trace *trace = rows->source->trace;
    double value = cursor_f64(&fields);
    TABLE_APPEND(trace_table(trace, &counters_schema), [COUNTERS_TIME] = time,
                 [COUNTERS_PROCESS] = trace_thread(trace, rows->last_thread)->process,
                 [COUNTERS_NAME] = site->name, [COUNTERS_INSTANCE] = site->provider,
                 [COUNTERS_VALUE] = isfinite(value) ? real_to_value(value) : NO_VALUE);
    return !fields.failed;
}

static bool add_row(struct provider_rows *rows, const struct provider_record *record, int64_t time,
                    uint64_t key)
{
    const struct provider_site *site = find_site(rows, record->header.site);
    if (!site || site->kind != record->header.kind)
        return false;
    if (!rows->last_thread || rows->last_tid != record->header.tid)
        rows->last_thread = find_thread(rows, rows->last_tid = record->header.tid);
    if (site->kind == CULPRIT_KIND_COUNTER_)
        return add_counter(rows, site, record->fields, time);
    fields_id fields;
    if (!provider_fields_read(site, record->fields, rows->source->trace, &fields))
        return false;
    const int64_t row[EVENTS_SLOTS] = {
        [EVENT_TIME] = time,
        [EVENT_THREAD] = rows->last_thread,
        [EVENT_STACK] = record->header.frames ? read_stack(rows, record) : 0,
        [EVENTS_DURATION] = NO_VALUE,
        [EVENTS_PROVIDER] = site->provider,
        [EVENTS_NAME] = site->name,
        [EVENTS_FIELDS] = fields,
        [EVENTS_REQUEST] = record->request ? (int64_t)record->request : NO_VALUE,
    };
    if (site->kind != CULPRIT_KIND_BEGIN_) {
        table_append(events_table(rows), row, EVENTS_SLOTS);
    } else if (rows->open_spans.count < MAX_OPEN_SPANS) {
        table_open_row(events_table(rows), key, row, EVENTS_SLOTS);
        map_put(&rows->open_spans, key, true);
    } else {
        source_count_lost(rows->source, "a program had over 100,000 spans open; end each span that it begins",
                          1);
    }
    return true;
}

// A new thread's first events may be read before the kernel's word that it has started.
static bool is_early(const struct provider_rows *rows, const struct culprit_record_ *header)
{
    return header->tid != rows->last_tid && header->time > rows->threads_known_until &&
           !map_find(&rows->outer_tids, header->tid);
}

static bool handle_record(void *context, const struct provider_record *record)
{
    struct provider_rows *rows = context;
    if (record->header.time > rows->latest_time) {
        rows->misfits++;
        return true;
    }
    if (is_early(rows, &record->header) ||
        source_should_pause(rows->source, &rows->taken, record->header.time)) {
        rows->has_left_records = true;
        return false;
    }
    int64_t time = source_time(rows->source, record->header.time);
    uint64_t key = hash_combine(rows->area.inode, record->span);
    if (record->header.kind == CULPRIT_KIND_END_) {
        if (map_remove(&rows->open_spans, key))
            end_span(rows, key, time, false);
    } else if (time >= 0) {
        rows->misfits += !add_row(rows, record, time, key);
    }
    return true;
}

void provider_rows_drain(struct provider_rows *rows, bool writers_are_gone)
{
    rows->last_thread = 0;
    rows->has_left_records = false;
    rows->threads_known_until = writers_are_gone ? UINT64_MAX : source_drained_until(rows->source);
    rows->latest_time = (uint64_t)clock_monotonic_ns() + CULPRIT_LEASE_SECONDS_ * NS_PER_S;
    for (size_t i = 0; i < CULPRIT_RINGS_; i++) {
        struct provider_ring *ring = &rows->area.rings[i];
        rows->taken = 0;
        provider_ring_drain(ring, writers_are_gone, handle_record, rows);
        source_count_lost(rows->source,
                          "a provider wrote faster than it could be read; lower its level or keywords",
                          provider_ring_take_lost(ring));
        trace_count_loss(rows->source->trace, LOSS_RECORDS,
                         "a program left them half written, or wrote over its SDK buffer",
                         ring->unreadable + rows->misfits);
        ring->unreadable = rows->misfits = 0;
    }
}

void provider_rows_end_spans(struct provider_rows *rows, int64_t now)
{
    struct map_entry span;
    for (size_t at = 0; map_next(&rows->open_spans, &at, &span);)
        end_span(rows, span.key, now, true);
    map_free(&rows->open_spans);
}

void provider_rows_list_providers(struct provider_rows *rows, struct string_pool *names)
{
    enum {
        MAX_LISTED = 1000
    };
    struct trace *trace = rows->source->trace;
    struct cursor sites = cursor_over(rows->area.shared->names, CULPRIT_NAMES_SIZE_);
    for (struct provider_site site;
         string_pool_count(names) < MAX_LISTED && provider_site_read(&sites, trace, &site);)
        string_pool_intern(names, trace_text(trace, site.provider), strlen(trace_text(trace, site.provider)));
}

void provider_rows_forget_ids(struct provider_rows *rows)
{
    rows->events = NULL;
    map_free(&rows->site_numbers);
    map_free(&rows->outer_tids);
    array_free(&rows->sites);
}

void provider_rows_free(struct provider_rows *rows)
{
    provider_rows_forget_ids(rows);
    map_free(&rows->open_spans);
    provider_area_close(&rows->area);
}
