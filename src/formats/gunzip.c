#include "formats/gunzip.h"

#define ZLIB_CONST
#include <zlib.h>

#include "base/units.h"
#include "formats/import.h"

enum {
    GZIP_WINDOW = MAX_WBITS + 16, // zlib's way of asking for a gzip wrapper
    STEP = 256 * KIB,
};

bool gunzip_detect(struct cursor packed)
{
    return span_starts_with(packed, "\x1f\x8b\x08");
}

// Tapes and some writers fill the last block with zeros.
static bool is_padding(struct cursor rest)
{
    for (size_t i = 0; i < rest.size; i++)
        if (rest.data[i] != 0)
            return false;
    return true;
}

bool gunzip(struct cursor packed, struct expansion *out, char **damage, uint64_t *allowance,
            struct error *err)
{
    uint8_t *block = xmalloc(STEP);
    z_stream stream = {0};
    int status = inflateInit2(&stream, GZIP_WINDOW);
    bool ok = true;
    while (ok && status == Z_OK) {
        stream.next_in = packed.data;
        stream.avail_in = (uInt)MIN(packed.size, (size_t)STEP);
        stream.next_out = block;
        stream.avail_out = STEP;
        status = inflate(&stream, Z_NO_FLUSH);
        packed = span_part(packed, (size_t)(stream.next_in - packed.data), packed.size);
        ok = expansion_append(out, block, STEP - stream.avail_out, allowance, err);
        if (status == Z_STREAM_END && gunzip_detect(packed)) // streams may be joined end to end
            status = inflateReset(&stream);
    }
    if (ok && status != Z_STREAM_END)
        *damage = xstrdup(stream.msg ? stream.msg : "it ends early");
    else if (ok && !is_padding(packed))
        *damage = xstrdup("what follows its end is not gzip");
    inflateEnd(&stream);
    free(block);
    return ok;
}
