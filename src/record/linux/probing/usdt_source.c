// --usdt: the markers that a program was built with, as rows of `events`.
#include <errno.h>
#include <fnmatch.h>

#include "base/text.h"
#include "record/linux/bpf/probe_events.h"
#include "record/linux/mappings.h"
#include "record/linux/probing/binaries.h"
#include "record/linux/sources/stack_cache.h"
#include "record/linux/usdt.skel.h"

enum {
    NOTE_ALIGNMENT = 4,
    MARKER_ADDRESSES = 3, // its own, the base's and the semaphore's
    MARKERS_MAX = 500,
    MARKERS_LISTED = 20,
};

enum request_part {
    PART_BINARY,
    PART_PROVIDER,
    PART_NAME,
    PART_FORMATS,
    PARTS,
};

struct usdt_settings {
    text_array requests;
};

static const struct option usdt_options[] = {
    {"usdt", OPTION_LIST, offsetof(struct usdt_settings, requests), "BINARY:PROVIDER:NAME[:FORMATS]",
     "Record USDT markers as events. FORMATS has d, u, x or s (a string) for each argument"},
    {0},
};

struct marker {
    const char *provider, *name; // in the file's image
    const char *formats;
    const struct binary *binary;
};
typedef ARRAY(struct marker) marker_array;

struct usdt_state {
    struct usdt_bpf *bpf;
    struct binaries binaries;
    marker_array markers;
    struct stack_cache stacks;
    struct fields_builder fields;
    struct arena arena;
};

static bool is_wanted(const void *settings)
{
    return ((const struct usdt_settings *)settings)->requests.count > 0;
}

// A marker has a note for each place that it stands in, and libbpf attaches to them all.
static void add_once(marker_array *markers, struct marker marker)
{
    ARRAY_EACH (known, markers)
        if (known->binary == marker.binary && strcmp(known->name, marker.name) == 0 &&
            strcmp(known->provider, marker.provider) == 0)
            return;
    if (markers->count <= MARKERS_MAX)
        array_push(markers, marker);
}

static size_t padded(uint32_t size)
{
    return ((size_t)size + NOTE_ALIGNMENT - 1) / NOTE_ALIGNMENT * NOTE_ALIGNMENT;
}

// `wanted` holds patterns.
static void find_markers(struct marker wanted, marker_array *out, size_t *matches)
{
    struct elf_section notes;
    if (!elf_image_find_section(elf_symbols_image(wanted.binary->file.symbols), ".note.stapsdt", &notes))
        return;
    for (struct cursor in = notes.bytes; cursor_left(&in) > 0 && !in.failed;) {
        uint32_t owner_size = cursor_u32(&in), size = cursor_u32(&in);
        cursor_skip(&in, sizeof(uint32_t) + padded(owner_size));
        struct cursor note = in;
        cursor_skip(&in, padded(size));
        cursor_skip(&note, MARKER_ADDRESSES * sizeof(uint64_t));
        struct marker marker = wanted;
        marker.provider = cursor_string(&note);
        marker.name = cursor_string(&note);
        if (!note.failed && fnmatch(wanted.provider, marker.provider, 0) == 0 &&
            fnmatch(wanted.name, marker.name, 0) == 0) {
            add_once(out, marker);
            ++*matches;
        }
    }
}

static bool explain_no_match(struct marker wanted, struct error *err)
{
    marker_array all = {0};
    size_t matches = 0;
    find_markers((struct marker){"*", "*", .binary = wanted.binary}, &all, &matches);
    struct buffer list = {0};
    for (size_t i = 0; i < MIN(all.count, (size_t)MARKERS_LISTED); i++)
        buffer_printf(&list, "%s%s:%s", i ? ", " : "", all.items[i].provider, all.items[i].name);
    if (all.count > MARKERS_LISTED)
        buffer_puts(&list, " and more, which `readelf -n` lists");
    error_set(err, "no marker of %s matches %s:%s; it has %s", wanted.binary->file.path, wanted.provider,
              wanted.name, all.count ? buffer_text(&list) : "none");
    buffer_free(&list);
    array_free(&all);
    return false;
}

static bool add_request(struct source *source, const char *request, struct error *err)
{
    struct usdt_state *state = source->state;
    char *rest = arena_strdup(&state->arena, request);
    const char *parts[PARTS];
    for (size_t i = 0; i < PARTS; i++)
        parts[i] = rest ? strsep(&rest, ":") : "";
    const char *formats = parts[PART_FORMATS];
    if (rest || !*parts[PART_BINARY] || !*parts[PART_PROVIDER] || !*parts[PART_NAME])
        return error_usage(err, "'%s' is not BINARY:PROVIDER:NAME; write it like ./server:shop:'*'", request);
    if (formats[strspn(formats, "duxs")] || strlen(formats) > USDT_ARGUMENTS_MAX)
        return error_usage(err, "'%s' is not one of d, u, x or s for each argument", formats);
    struct marker wanted = {parts[PART_PROVIDER], parts[PART_NAME], formats,
                            binaries_open(&state->binaries, source, parts[PART_BINARY], err)};
    if (!wanted.binary)
        return false;
    size_t matches = 0;
    find_markers(wanted, &state->markers, &matches);
    if (state->markers.count > MARKERS_MAX)
        return error_set(err, "more than %d markers match; narrow the pattern", MARKERS_MAX);
    return matches > 0 || explain_no_match(wanted, err);
}

static bool prepare(struct source *source, struct error *err)
{
    struct usdt_state *state = source->state;
    const struct usdt_settings *settings = source->settings;
    ARRAY_EACH (request, &settings->requests)
        if (!add_request(source, *request, err))
            return false;
    state->bpf = usdt_bpf__open_opts(source_bpf_options(source));
    return state->bpf ? source_load_bpf(source, state->bpf->skeleton, err)
                      : error_set(err, "%s", strerror(errno));
}

static bool attach_marker(const struct usdt_state *state, const struct marker *marker, int pid,
                          struct attachments *out, struct error *err)
{
    union usdt_cookie cookie = {.marker = (uint32_t)(marker - state->markers.items)};
    for (size_t i = 0; marker->formats[i]; i++)
        cookie.text_arguments |= (uint32_t)(marker->formats[i] == 's') << i;
    struct bpf_usdt_opts options = {.sz = sizeof options, .usdt_cookie = cookie.word};
    char *path = xformat("/proc/self/fd/%d", marker->binary->file.fd);
    struct bpf_link *link = bpf_program__attach_usdt(state->bpf->progs.on_marker, pid, path, marker->provider,
                                                     marker->name, &options);
    int code = errno;
    free(path);
    if (link)
        array_push(&out->links, link);
    return link || code == ESRCH ||
           error_set(err, "cannot attach to the marker %s:%s (%s); CULPRIT_BPF_LOG=1 shows why",
                     marker->provider, marker->name, strerror(code));
}

static bool attach(struct source *source, const struct binary *binary, int pid, struct attachments *out,
                   struct error *err)
{
    const struct usdt_state *state = source->state;
    ARRAY_EACH (marker, &state->markers)
        if (marker->binary == binary && !attach_marker(state, marker, pid, out, err))
            return false;
    return true;
}

static bool start(struct source *source, struct error *err)
{
    struct usdt_state *state = source->state;
    return binaries_start(&state->binaries, source, attach, err);
}

// BPF cannot read a page that the program has not touched yet, as is common of a string constant. Such a page
// is still as the marker's file has it. Empty if the address is not in that file.
static struct cursor untouched_bytes(const struct source *source, const struct usdt_event *event,
                                     uint64_t address)
{
    const struct usdt_state *state = source->state;
    const struct elf_image *image = &state->markers.items[event->marker].binary->code;
    const struct recorded_process *process =
        tasks_find_process(source_tasks(source), event->cached.header.pid);
    const struct mapping *mapping = process ? mappings_find(process, event->address) : NULL;
    uint64_t linked = 0;
    if (!mapping ||
        !elf_image_offset_to_address(image, event->address - mapping->start + mapping->file_offset, &linked))
        return (struct cursor){0};
    return elf_image_bytes_at(image, address - (event->address - linked));
}

static void add_argument(struct source *source, const struct usdt_event *event, size_t index, int format)
{
    struct fields_builder *fields = &((struct usdt_state *)source->state)->fields;
    static const char *const names[USDT_ARGUMENTS_MAX] = {"arg0", "arg1", "arg2", "arg3", "arg4",  "arg5",
                                                          "arg6", "arg7", "arg8", "arg9", "arg10", "arg11"};
    const char *name = names[index];
    bool is_unread = event->unread >> index & 1;
    bool is_lost_text = is_unread && format == 's' && event->values[index];
    struct cursor stored =
        is_lost_text ? untouched_bytes(source, event, (uint64_t)event->values[index]) : (struct cursor){0};
    if (is_lost_text && !stored.size)
        source_warn(source, "some markers' strings are null, because they were not in memory");
    if (stored.size)
        fields_text(fields, name, (const char *)stored.data,
                    strnlen((const char *)stored.data, MIN(stored.size, (size_t)USDT_TEXT_SIZE - 1)));
    else if (is_unread)
        fields_null(fields, name);
    else if (format == 's')
        fields_text(fields, name, event->texts[index], strnlen(event->texts[index], USDT_TEXT_SIZE));
    else if (format == 'x')
        fields_hex(fields, name, (uint64_t)event->values[index]);
    else if (format == 'u')
        fields_uint(fields, name, (uint64_t)event->values[index]);
    else
        fields_int(fields, name, event->values[index]);
}

static void handle(struct source *source, const struct event_header *header)
{
    struct usdt_state *state = source->state;
    const struct usdt_event *event = (const struct usdt_event *)header;
    const struct marker *marker = &state->markers.items[event->marker];
    size_t formats = strlen(marker->formats);
    for (size_t i = 0; i < MIN(event->count, (size_t)USDT_ARGUMENTS_MAX); i++)
        add_argument(source, event, i, i < formats ? marker->formats[i] : 'd');
    int64_t row[EVENTS_SLOTS] = {[EVENTS_DURATION] = NO_VALUE, [EVENTS_REQUEST] = NO_VALUE};
    row[EVENT_TIME] = source_time(source, header->time);
    row[EVENT_THREAD] = source_thread(source, header->pid, header->tid);
    row[EVENT_STACK] = stack_cache_resolve(&state->stacks, source, &event->cached);
    row[EVENTS_PROVIDER] = trace_intern(source->trace, marker->provider);
    row[EVENTS_NAME] = trace_intern(source->trace, marker->name);
    row[EVENTS_FIELDS] = trace_add_fields(source->trace, &state->fields);
    table_append(trace_table(source->trace, &events_schema), row, EVENTS_SLOTS);
}

static void task_changed(struct source *source, const struct task_change *change)
{
    struct usdt_state *state = source->state;
    binaries_task_changed(&state->binaries, source, change);
}

static void segment_changed(struct source *source, struct copier *copier)
{
    struct usdt_state *state = source->state;
    stack_cache_change_segment(&state->stacks, copier);
}

static void stop(struct source *source)
{
    struct usdt_state *state = source->state;
    binaries_stop(&state->binaries);
}

static void finish(struct source *source, int64_t end)
{
    (void)end;
    struct usdt_state *state = source->state;
    binaries_finish(&state->binaries, source);
}

static void destroy(struct source *source)
{
    struct usdt_state *state = source->state;
    binaries_free(&state->binaries);
    usdt_bpf__destroy(state->bpf);
    array_free(&state->markers);
    stack_cache_free(&state->stacks);
    fields_builder_free(&state->fields);
    arena_free(&state->arena);
}

const struct source_type usdt_source = {
    .options = usdt_options,
    .settings_size = sizeof(struct usdt_settings),
    .state_size = sizeof(struct usdt_state),
    .is_wanted = is_wanted,
    .needs_bpf = true,
    .prepare = prepare,
    .start = start,
    .handle = handle,
    .segment_changed = segment_changed,
    .stop = stop,
    .finish = finish,
    .destroy = destroy,
    .task_changed = task_changed,
};
