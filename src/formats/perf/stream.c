#include "formats/perf/stream.h"

#include <zstd.h>

#include "base/mapped_pages.h"
#include "base/units.h"
#include "formats/expansion.h"
#include "formats/perf/sample.h"

enum {
    BLOCK_SIZE = MIB,
    RELEASE_STEP = 8 * MIB,
    MAX_QUEUED_BLOCKS = 512, // past this, records are delivered without waiting for the round's end
    RECORDS_TO_RESUME = 8,   // in a row, for a place after damage to pass as the start of one
};

// Expanded bytes, which queued records point into.
struct block {
    size_t users;
    size_t size;
    uint8_t data[BLOCK_SIZE];
};

struct queued_record {
    uint64_t time, number;
    const uint8_t *bytes;
    struct block *block; // NULL if they lie in the file
};

struct stream {
    struct perf_header *header;
    perf_record_handler *handle;
    void *context;
    bool may_resume; // after damage
    ARRAY(struct queued_record) queue;
    uint64_t latest, settled; // the latest time so far, and as of the last round

    ZSTD_DCtx *unpacker;
    struct block *block; // being filled
    size_t taken;        // of its bytes
    ARRAY(struct block *) spare;
    size_t block_count;
    uint64_t allowance;
    bool is_spoiled; // the rest of the compressed data cannot be read
};

static void release_block(struct stream *stream, struct block *block)
{
    if (block && --block->users == 0)
        array_push(&stream->spare, block);
}

static int compare_queued(const void *left, const void *right)
{
    const struct queued_record *a = left;
    const struct queued_record *b = right;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->number, b->number);
}

static void deliver_until(struct stream *stream, uint64_t time)
{
    array_sort(&stream->queue, compare_queued);
    size_t count = 0;
    for (; count < stream->queue.count && stream->queue.items[count].time <= time; count++) {
        const struct queued_record *queued = &stream->queue.items[count];
        struct cursor in = cursor_over(queued->bytes, UINT16_MAX); // its size was checked when it was queued
        struct perf_record record;
        if (perf_record_next(&in, &record))
            stream->handle(stream->context, &record);
        release_block(stream, queued->block);
    }
    stream->queue.count -= count;
    if (count)
        memmove(stream->queue.items, stream->queue.items + count,
                stream->queue.count * sizeof *stream->queue.items);
}

static void take_record(struct stream *stream, const struct perf_record *record, struct block *block)
{
    uint64_t number = stream->header->trace->record_count++;
    struct perf_origin origin;
    if (record->type == RECORD_FINISHED_ROUND) {
        deliver_until(stream, stream->settled);
        stream->settled = stream->latest;
    } else if (record->type >= RECORD_ATTR) {
        return;
    } else if (perf_origin_parse(stream->header, record, &origin) && origin.time &&
               origin.attr->flags & ATTR_SAMPLE_ID_ALL) {
        array_push(&stream->queue, (struct queued_record){origin.time, number,
                                                          record->body.data - RECORD_HEADER_SIZE, block});
        stream->latest = MAX(stream->latest, origin.time);
        if (block)
            block->users++;
    } else {
        stream->handle(stream->context, record);
    }
}

// Starts a new block with the unfinished record of the last.
static void next_block(struct stream *stream)
{
    if (!stream->spare.count && stream->block_count >= MAX_QUEUED_BLOCKS)
        deliver_until(stream, UINT64_MAX);
    struct block *block = stream->spare.count ? stream->spare.items[--stream->spare.count] : NULL;
    if (!block) {
        block = xmalloc(sizeof *block);
        stream->block_count++;
    }
    block->users = 1;
    block->size = stream->block ? stream->block->size - stream->taken : 0;
    if (block->size)
        memcpy(block->data, stream->block->data + stream->taken, block->size);
    release_block(stream, stream->block);
    stream->block = block;
    stream->taken = 0;
}

static void take_expanded(struct stream *stream)
{
    struct cursor in = cursor_over(stream->block->data, stream->block->size);
    cursor_seek(&in, stream->taken);
    for (struct perf_record record; perf_record_next(&in, &record); stream->taken = in.pos)
        take_record(stream, &record, stream->block);
    stream->is_spoiled = stream->block->size - stream->taken > UINT16_MAX; // no record is that long
}

// All compressed records form one zstd stream, and a record may span them.
static bool expand(struct stream *stream, struct perf_record record, struct error *err)
{
    struct cursor packed =
        record.type == RECORD_COMPRESSED ? record.body : cursor_sub(&record.body, cursor_u64(&record.body));
    if (!stream->unpacker)
        stream->unpacker = ZSTD_createDCtx();
    ZSTD_inBuffer in = {packed.data, packed.size, 0};
    bool is_full = false;
    while (!stream->is_spoiled && (in.pos < in.size || is_full)) {
        if (!stream->block || stream->block->size == BLOCK_SIZE)
            next_block(stream);
        ZSTD_outBuffer out = {stream->block->data, BLOCK_SIZE, stream->block->size};
        bool is_damaged = ZSTD_isError(ZSTD_decompressStream(stream->unpacker, &out, &in));
        if (!expansion_spend(&stream->allowance, out.pos - stream->block->size, err))
            return false;
        stream->block->size = out.pos;
        is_full = out.pos == out.size;
        take_expanded(stream);
        stream->is_spoiled |= is_damaged;
    }
    if (stream->is_spoiled)
        trace_count_loss(stream->header->trace, LOSS_RECORDS,
                         "a compressed run of records is damaged, or follows one", 1);
    return true;
}

// Lets go of the file from `released` up to the first record that is still needed, and returns that place.
static const uint8_t *release_pages(const struct stream *stream, const uint8_t *released, const uint8_t *next)
{
    for (size_t i = 0; i < stream->queue.count; i++)
        if (!stream->queue.items[i].block)
            next = MIN(next, stream->queue.items[i].bytes);
    if (next - released < RELEASE_STEP)
        return released;
    mapped_pages_release(released, (size_t)(next - released));
    return next;
}

// Two kinds of record are followed by bytes that their size leaves out.
static struct cursor take_trailer(struct cursor *in, struct perf_record record)
{
    if (record.type == RECORD_TRACING_DATA)
        return cursor_sub(in, cursor_u32(&record.body));
    return cursor_sub(in, record.type == RECORD_AUXTRACE ? cursor_u64(&record.body) : 0);
}

static bool next_plausible(struct cursor *in, struct perf_record *out)
{
    return perf_record_next(in, out) && out->type && out->type < RECORD_TYPE_LIMIT;
}

// Records have no mark, and small numbers in a sample look like a header: only a run of them tells.
static bool starts_run(struct cursor in)
{
    struct perf_record record;
    for (size_t i = 0; i < RECORDS_TO_RESUME && cursor_left(&in); i++) {
        if (!next_plausible(&in, &record))
            return false;
        take_trailer(&in, record);
    }
    return !in.failed;
}

// Passes over damage. Fails `in` if no record follows that.
static bool next_record(struct stream *stream, struct cursor *in, struct perf_record *out)
{
    struct cursor search = *in;
    if (!cursor_left(in))
        return false;
    if (next_plausible(in, out))
        return true;
    for (cursor_skip(&search, 1); stream->may_resume && cursor_left(&search); cursor_skip(&search, 1)) {
        if (!starts_run(search))
            continue;
        trace_count_loss(stream->header->trace, LOSS_RECORDS,
                         "a stretch of the file is damaged, and the records in it are missing; copy it again",
                         1);
        stream->is_spoiled |= stream->unpacker != NULL;
        *in = search;
        return next_plausible(in, out);
    }
    in->failed = true;
    return false;
}

bool perf_stream_read(struct perf_header *header, struct cursor records, const struct input *input,
                      perf_record_handler *handle, void *context, struct error *err)
{
    struct stream stream = {header, handle, context, !input->is_suspect,
                            .allowance = expansion_allowance(records.size)};
    const uint8_t *released = records.data;
    bool ok = true;
    for (struct perf_record record; ok && next_record(&stream, &records, &record);) {
        take_record(&stream, &record, NULL);
        if (record.type == RECORD_FINISHED_ROUND && input->is_mapped)
            released = release_pages(&stream, released, record.body.data);
        if (record.type == RECORD_COMPRESSED || record.type == RECORD_COMPRESSED_ALIGNED)
            ok = expand(&stream, record, err);
        else if (record.type >= RECORD_ATTR)
            perf_header_take(header, &record, take_trailer(&records, record));
        if (record.type == RECORD_AUXTRACE)
            trace_count_loss(header->trace, LOSS_RECORDS,
                             "they hold a processor's own trace; decode it with `perf inject --itrace`", 1);
    }
    deliver_until(&stream, UINT64_MAX);
    if (records.failed || (stream.block && stream.taken < stream.block->size)) {
        header->trace->is_truncated = true;
        trace_count_loss(
            header->trace, LOSS_RECORDS,
            "a record is cut off or damaged, and nothing after it can be read; copy the file again", 1);
    }
    release_block(&stream, stream.block);
    ARRAY_EACH (block, &stream.spare)
        free(*block);
    array_free(&stream.spare);
    array_free(&stream.queue);
    ZSTD_freeDCtx(stream.unpacker);
    return ok;
}
