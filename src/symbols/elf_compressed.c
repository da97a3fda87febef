#include "symbols/elf_compressed.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

enum {
    COMPRESSED_BY_ZLIB = 1,
    COMPRESSED_BY_ZSTD = 2,
    EXPANSION_MAX = 64, // debug sections shrink to a tenth at best
    EXPANSION_ALLOWANCE = 1 << 20,
    PIECE_SIZE = 1 << 18,
};

struct unpacking {
    const struct elf_image *image;
    struct cursor in;
    uint32_t method;
    uint64_t size, done, released_at; // of the content
    elf_piece_taker *take;
    void *context;
};

static struct unpacking read_header(const struct elf_image *image, const struct elf_section *section)
{
    struct unpacking unpacking = {image, section->bytes};
    struct cursor *in = &unpacking.in;
    unpacking.method = (uint32_t)cursor_uint(in, image->word_size);
    unpacking.size = cursor_uint(in, image->word_size);
    cursor_skip(in, image->word_size); // alignment
    if (in->failed || unpacking.size > MIN(in->size * EXPANSION_MAX + EXPANSION_ALLOWANCE, UINT32_MAX))
        unpacking.size = 0;
    return unpacking;
}

// Returns whether to go on.
static bool pass_on(struct unpacking *unpacking, const uint8_t *piece, size_t size)
{
    if (size == 0 || size > unpacking->size - unpacking->done ||
        !unpacking->take(unpacking->context, piece, size))
        return false;
    unpacking->done += size;
    elf_image_release_in_passing(unpacking->image, &unpacking->released_at, unpacking->done);
    return true;
}

static bool unpack_zlib(struct unpacking *unpacking, uint8_t *piece)
{
    const struct cursor *in = &unpacking->in;
    z_stream stream = {.next_in = in->data + in->pos, .avail_in = (uInt)MIN(cursor_left(in), UINT32_MAX)};
    int status = inflateInit(&stream);
    for (bool more = true; more && status == Z_OK;) {
        stream.next_out = piece;
        stream.avail_out = PIECE_SIZE;
        status = inflate(&stream, Z_NO_FLUSH);
        more = pass_on(unpacking, piece, PIECE_SIZE - stream.avail_out);
    }
    inflateEnd(&stream);
    return status == Z_STREAM_END;
}

// A linker that compresses in parallel writes several frames.
static bool unpack_zstd(struct unpacking *unpacking, uint8_t *piece)
{
    ZSTD_DStream *stream = ZSTD_createDStream();
    ZSTD_inBuffer in = {unpacking->in.data, unpacking->in.size, unpacking->in.pos};
    bool ok = stream != NULL;
    for (bool more = true; more && ok;) {
        ZSTD_outBuffer out = {piece, PIECE_SIZE, 0};
        ok = !ZSTD_isError(ZSTD_decompressStream(stream, &out, &in));
        more = out.pos == 0 ? in.pos < in.size : pass_on(unpacking, piece, out.pos);
    }
    ZSTD_freeDStream(stream);
    return ok;
}

uint64_t elf_section_unpacked_size(const struct elf_image *image, const struct elf_section *section)
{
    return read_header(image, section).size;
}

bool elf_section_unpack(const struct elf_image *image, const struct elf_section *section,
                        elf_piece_taker *take, void *context)
{
    struct unpacking unpacking = read_header(image, section);
    if (unpacking.size == 0)
        return false;
    unpacking.take = take;
    unpacking.context = context;
    uint8_t *piece = xmalloc(PIECE_SIZE);
    bool ok = (unpacking.method == COMPRESSED_BY_ZLIB && unpack_zlib(&unpacking, piece)) ||
              (unpacking.method == COMPRESSED_BY_ZSTD && unpack_zstd(&unpacking, piece));
    free(piece);
    return ok && unpacking.done == unpacking.size;
}

static bool append_piece(void *storage, const uint8_t *bytes, size_t size)
{
    buffer_append(storage, bytes, size);
    return true;
}

struct cursor elf_section_content(const struct elf_image *image, const struct elf_section *section,
                                  struct buffer *storage)
{
    if (!(section->flags & ELF_SECTION_IS_COMPRESSED))
        return section->bytes;
    if (!elf_section_unpack(image, section, append_piece, storage))
        buffer_free(storage);
    return cursor_over((const uint8_t *)storage->data, storage->size);
}
