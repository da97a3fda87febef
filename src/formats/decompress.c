#include "formats/decompress.h"

#include <lzma.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "base/units.h"
#include "formats/import.h"

#define ENDS_EARLY "it ends early"
#define XZ_MEMORY_LIMIT GIB

enum {
    GZIP_WINDOW = MAX_WBITS + 16, // zlib's way of asking for a gzip wrapper
    STEP = 256 * KIB,
};

struct job {
    struct cursor packed; // what is left of it
    uint8_t *block;       // of STEP bytes
    struct expansion *out;
    uint64_t *allowance;
    struct error *err;
    bool ok;
};

struct codec {
    const char *name;
    // Expands one stream. Gives its fault, or NULL.
    const char *(*expand)(struct job *job);
};

static void advance(struct job *job, size_t taken, size_t made)
{
    job->packed = span_part(job->packed, taken, job->packed.size);
    job->ok = expansion_append(job->out, job->block, made, job->allowance, job->err);
}

static const char *expand_gzip(struct job *job)
{
    z_stream stream = {0};
    int status = inflateInit2(&stream, GZIP_WINDOW);
    while (job->ok && status == Z_OK) {
        stream.next_in = job->packed.data;
        stream.avail_in = (uInt)MIN(job->packed.size, (size_t)STEP);
        stream.next_out = job->block;
        stream.avail_out = STEP;
        status = inflate(&stream, Z_NO_FLUSH);
        advance(job, (size_t)(stream.next_in - job->packed.data), STEP - stream.avail_out);
    }
    const char *fault = stream.msg ? stream.msg : ENDS_EARLY;
    inflateEnd(&stream);
    return status == Z_STREAM_END ? NULL : fault;
}

// A call that fails does not say what it wrote, so calls take turns: one decodes a block, the next hands it
// over.
static const char *expand_zstd(struct job *job)
{
    ZSTD_DCtx *stream = ZSTD_createDCtx();
    size_t status = 1; // 0 at the stream's end
    for (bool has_moved = true; job->ok && has_moved && status && !ZSTD_isError(status);) {
        ZSTD_inBuffer in = {job->packed.data, job->packed.size, 0};
        ZSTD_outBuffer out = {job->block, STEP, 0};
        status = ZSTD_decompressStream(stream, &(ZSTD_outBuffer){job->block, 0, 0}, &in);
        if (status && !ZSTD_isError(status))
            status = ZSTD_decompressStream(stream, &out, &(ZSTD_inBuffer){in.src, 0, 0});
        has_moved = in.pos || out.pos;
        advance(job, in.pos, out.pos);
    }
    ZSTD_freeDCtx(stream);
    if (ZSTD_isError(status))
        return ZSTD_getErrorName(status);
    return status ? ENDS_EARLY : NULL;
}

static const char *expand_xz(struct job *job)
{
    lzma_stream stream = LZMA_STREAM_INIT;
    lzma_ret status = lzma_stream_decoder(&stream, XZ_MEMORY_LIMIT, 0);
    while (job->ok && status == LZMA_OK) {
        stream.next_in = job->packed.data;
        stream.avail_in = job->packed.size;
        stream.next_out = job->block;
        stream.avail_out = STEP;
        status = lzma_code(&stream, LZMA_RUN);
        advance(job, job->packed.size - stream.avail_in, STEP - stream.avail_out);
    }
    lzma_end(&stream);
    switch (status) {
    case LZMA_STREAM_END:
        return NULL;
    case LZMA_BUF_ERROR:
        return ENDS_EARLY;
    case LZMA_MEM_ERROR:
    case LZMA_MEMLIMIT_ERROR:
        return "it needs too much memory";
    default:
        return "its data is corrupt";
    }
}

static const struct codec *find_codec(struct cursor packed)
{
    static const struct codec gzip = {"gzip", expand_gzip}, zstd = {"zstd", expand_zstd},
                              xz = {"xz", expand_xz};
    if (span_starts_with(packed, "\x1f\x8b\x08"))
        return &gzip;
    if (span_starts_with(packed, "\3757zXZ"))
        return &xz;
    uint32_t magic = cursor_u32(&packed);
    bool is_skippable = (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START; // as pzstd begins
    return magic == ZSTD_MAGICNUMBER || is_skippable ? &zstd : NULL;
}

bool decompress_detect(struct cursor packed)
{
    return find_codec(packed) != NULL;
}

// Tapes and some writers fill the last block with zeros.
static struct cursor skip_padding(struct cursor rest)
{
    size_t zeros = 0;
    while (zeros < rest.size && rest.data[zeros] == 0)
        zeros++;
    return span_part(rest, zeros, rest.size);
}

bool decompress(struct cursor packed, struct expansion *out, char **damage, uint64_t *allowance,
                struct error *err)
{
    const struct codec *codec = find_codec(packed);
    struct job job = {packed, xmalloc(STEP), out, allowance, err, .ok = true};
    const char *fault;
    do { // streams may be joined end to end
        fault = codec->expand(&job);
        job.packed = skip_padding(job.packed);
    } while (job.ok && !fault && find_codec(job.packed) == codec);
    if (job.ok && fault)
        *damage = xstrdup(fault);
    else if (job.ok && job.packed.size)
        *damage = xformat("what follows its end is not %s", codec->name);
    free(job.block);
    return job.ok;
}
