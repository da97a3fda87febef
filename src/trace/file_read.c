// Walks a file's segments and blocks: puts recordings on one timeline, and steps over damage.
#include "trace/file.h"
#include "trace/segment_loader.h"

enum {
    MAX_DAMAGED_PLACES = 256
};

struct trace_loader {
    struct segment_loader segments;
    bool has_recording, has_ended; // of the recording now being read
    bool is_in_segment;
    uint64_t recording_id;
    int64_t time_shift;
    struct block block;
};

static bool starts_segment(const struct cursor *in)
{
    return cursor_left(in) >= MAGIC_SIZE && memcmp(in->data + in->pos, SEGMENT_MAGIC, MAGIC_SIZE) == 0;
}

bool trace_file_detect(const uint8_t *data, size_t size)
{
    struct cursor in = cursor_over(data, size);
    return starts_segment(&in);
}

static void begin_recording(struct trace_loader *loader, const int64_t *header)
{
    struct trace *trace = loader->segments.trace;
    int64_t start = MIN(MAX(header[SEGMENT_START], 0), INT64_MAX - MAX_TIME);
    int64_t begin = MAX(clamp_time(header[SEGMENT_BEGIN]), 0);
    if (loader->has_recording) {
        segment_loader_end_recording(&loader->segments);
        trace->is_truncated |= !loader->has_ended;
        // Never earlier than the last one's end, even if the clock was set back.
        loader->time_shift = clamp_time(MAX(start - trace->start_unix_ns, trace->duration - begin));
    } else {
        trace->start_unix_ns = start ? start + begin : 0;
        loader->time_shift = -begin;
    }
    loader->recording_id = (uint64_t)header[SEGMENT_RECORDING];
    loader->has_recording = true;
}

static bool begin_segment(struct trace_loader *loader)
{
    const struct block *block = &loader->block;
    if (block->kind != BLOCK_SEGMENT || block->count != 1 ||
        !block_records(block, SEGMENT_WIDTH, &loader->segments.records))
        return false;
    const int64_t *header = loader->segments.records.items;
    if (header[SEGMENT_ONLY_NAMES] != 1) {
        if (!loader->has_recording || loader->recording_id != (uint64_t)header[SEGMENT_RECORDING])
            begin_recording(loader, header);
        loader->has_ended = false;
    }
    segment_loader_begin(&loader->segments, loader->time_shift);
    return true;
}

// Reads one block, with the magic and version before it if a segment starts there. False only if the
// whole file must be refused. `in` does not move if the block is cut.
static bool load_next(struct trace_loader *loader, struct cursor *in, enum block_state *state,
                      struct error *err)
{
    struct cursor ahead = *in;
    bool is_new_segment = starts_segment(&ahead);
    if (is_new_segment) {
        cursor_skip(&ahead, MAGIC_SIZE);
        uint32_t version = cursor_u32(&ahead);
        if (version > FORMAT_VERSION)
            return error_set(
                err, "it has format version %u, and this culprit reads up to version %d; use a newer culprit",
                version, FORMAT_VERSION);
        loader->is_in_segment = false;
    }
    *state = cursor_left(&ahead) < BLOCK_HEADER_SIZE ? BLOCK_IS_CUT : block_read(&ahead, &loader->block);
    if (*state == BLOCK_IS_CUT)
        return true;
    size_t size = ahead.pos - in->pos;
    *in = ahead;
    if (*state == BLOCK_IS_DAMAGED)
        return true;
    segment_loader_count(&loader->segments, &loader->block, size);
    if (!segment_loader_check(&loader->segments, err))
        return false;
    if (is_new_segment)
        loader->is_in_segment = begin_segment(loader);
    else if (loader->block.kind == BLOCK_END)
        loader->has_ended = true;
    else if (loader->is_in_segment)
        loader->is_in_segment = segment_loader_add(&loader->segments, &loader->block);
    *state = loader->is_in_segment ? BLOCK_IS_WHOLE : BLOCK_IS_DAMAGED;
    return segment_loader_check(&loader->segments, err);
}

static bool starts_whole_block(struct trace_loader *loader, struct cursor in)
{
    return starts_segment(&in) || block_read(&in, &loader->block) == BLOCK_IS_WHOLE;
}

static void seek_segment(struct cursor *in, size_t from)
{
    for (in->pos = from; cursor_left(in) > 0 && !starts_segment(in);)
        in->pos++;
}

// Goes on at the next block if the bad one's size was right, and otherwise at the next segment.
static void skip_damage(struct trace_loader *loader, struct cursor *in, size_t bad_start)
{
    if (!loader->is_in_segment || in->pos == bad_start || !starts_whole_block(loader, *in))
        seek_segment(in, bad_start + 1);
}

static bool load_file(struct trace_loader *loader, struct cursor in, struct error *err)
{
    struct trace *trace = loader->segments.trace;
    for (size_t damaged = 0; cursor_left(&in) > 0 && damaged < MAX_DAMAGED_PLACES;) {
        size_t start = in.pos;
        enum block_state state;
        if (!load_next(loader, &in, &state, err))
            return false;
        if (state == BLOCK_IS_WHOLE)
            continue;
        damaged++;
        trace->is_truncated = true;
        skip_damage(loader, &in, start);
        if (state == BLOCK_IS_DAMAGED || cursor_left(&in) > 0)
            trace_count_loss(trace, LOSS_RECORDS, "blocks of the file are damaged", 1);
    }
    trace->is_truncated |= !loader->has_ended;
    return loader->has_recording ||
           error_set(err, "it is cut off or damaged before its first record; record it again");
}

struct trace_loader *trace_loader_create(struct trace *trace)
{
    struct trace_loader *loader = xcalloc(1, sizeof *loader);
    loader->segments = (struct segment_loader){.trace = trace, .copies_rows = true};
    return loader;
}

void trace_loader_destroy(struct trace_loader *loader)
{
    if (!loader)
        return;
    segment_loader_free(&loader->segments);
    free(loader);
}

bool trace_file_read(const struct cursor *parts, size_t count, struct trace *trace, struct error *err)
{
    struct trace_loader *loader = trace_loader_create(trace);
    loader->segments.copies_rows = false;
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = load_file(loader, parts[i], err);
    trace_loader_destroy(loader);
    return ok;
}

struct recording_place trace_file_place(const uint8_t *data, size_t size)
{
    struct cursor in = cursor_over(data, size);
    if (!starts_segment(&in))
        return (struct recording_place){0};
    struct trace *trace = trace_create();
    struct trace_loader *loader = trace_loader_create(trace);
    enum block_state state;
    struct error ignored;
    (void)load_next(loader, &in, &state, &ignored);
    struct recording_place place = {loader->recording_id, -loader->time_shift};
    trace_loader_destroy(loader);
    trace_destroy(trace);
    return place;
}

bool trace_loader_feed(struct trace_loader *loader, struct buffer *pending, struct error *err)
{
    struct cursor in = cursor_over(pending->data, pending->size);
    enum block_state state = BLOCK_IS_WHOLE;
    while (state == BLOCK_IS_WHOLE)
        if (!load_next(loader, &in, &state, err))
            return false;
    if (state == BLOCK_IS_DAMAGED)
        return error_set(err, "the recording's data arrived damaged");
    if (in.pos > 0)
        memmove(pending->data, pending->data + in.pos, pending->size - in.pos);
    pending->size -= in.pos;
    return true;
}
