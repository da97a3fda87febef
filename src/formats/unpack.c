#include "formats/unpack.h"

#include <archive.h>
#include <archive_entry.h>

#include "base/text.h"
#include "base/units.h"
#include "formats/decompress.h"
#include "formats/import.h"

enum {
    MAX_MEMBERS = 20000,
    MAX_DEPTH = 2, // a gzip inside a zip
    TAR_MAGIC_OFFSET = 257,
    ZIP_END_REACH = 128 * KIB, // its last record, with a comment of up to 64 KB
    // libarchive drops what it has expanded of the piece that holds a fault, so it is fed many.
    PIECES = 1024,
    LEAST_PIECE_SIZE = 64,
};

struct unpacker {
    struct unpacked *result;
    uint64_t allowance;
    size_t entries;
    struct error *err;
};

static bool has_tar_magic(struct cursor bytes)
{
    return span_starts_with(span_part(bytes, TAR_MAGIC_OFFSET, bytes.size), "ustar");
}

bool unpack_detect(const struct input *input)
{
    struct cursor bytes = cursor_over(input->data, input->size);
    return decompress_detect(bytes) || has_tar_magic(bytes) || span_starts_with(bytes, "PK\3\4") ||
           span_starts_with(bytes, "PK\5\6");
}

static void note_damage(char **damage, struct archive *archive)
{
    const char *reason = archive_error_string(archive);
    if (!*damage)
        *damage = reason ? xformat("%.*s", (int)strcspn(reason, "\n"), reason) : xstrdup("it ends early");
}

static void member_free(struct member *member)
{
    free(member->name);
    free(member->damage);
    expansion_free(&member->bytes);
}

static bool expand_member(struct unpacker *unpacker, struct archive *archive, struct member *member)
{
    const void *block;
    size_t size;
    la_int64_t offset;
    int status;
    while ((status = archive_read_data_block(archive, &block, &size, &offset)) == ARCHIVE_OK)
        if (!expansion_append(&member->bytes, block, size, &unpacker->allowance, unpacker->err))
            return false;
    if (status != ARCHIVE_EOF)
        note_damage(&member->damage, archive);
    return expansion_finish(&member->bytes, unpacker->err);
}

static const char *entry_name(struct archive *archive, struct archive_entry *entry, const struct input *input)
{
    const char *name = archive_entry_pathname_utf8(entry);
    return name && archive_format(archive) != ARCHIVE_FORMAT_RAW ? name : input->name;
}

static bool unpack_input(struct unpacker *unpacker, const struct input *input, size_t depth);

static bool is_tar(const struct member *member)
{
    struct cursor bytes = cursor_over(member->bytes.data, member->bytes.size);
    return !decompress_detect(bytes) && has_tar_magic(bytes);
}

// Takes over `member`, and keeps it or what it unpacks to.
static bool add_member(struct unpacker *unpacker, struct member member, size_t depth)
{
    struct input inner = member_input(&member);
    if (depth == MAX_DEPTH || !unpack_detect(&inner)) {
        array_push(&unpacker->result->members, member);
        return true;
    }
    if (member.damage && !unpacker->result->damage)
        unpacker->result->damage = xstrdup(member.damage);
    size_t first = unpacker->result->members.count;
    bool ok = unpack_input(unpacker, &inner, depth + 1);
    for (size_t i = first; i < unpacker->result->members.count; i++)
        unpacker->result->members.items[i].is_in_damaged |= member.damage != NULL;
    member_free(&member);
    return ok;
}

static bool add_entry(struct unpacker *unpacker, struct archive *archive, const char *name, size_t depth)
{
    struct member member = {.name = xstrdup(name)};
    if (expand_member(unpacker, archive, &member))
        return add_member(unpacker, member, depth);
    member_free(&member);
    return false;
}

// libarchive reads such a zip from its start, and does not mind if it ends between two members.
static bool is_zip_without_end(const struct input *input)
{
    struct cursor bytes = cursor_over(input->data, input->size);
    struct cursor tail = span_part(bytes, bytes.size - MIN(bytes.size, (size_t)ZIP_END_REACH), bytes.size);
    return span_starts_with(bytes, "PK\3\4") && span_find(tail, "PK\5\6") == tail.size;
}

static bool unpack_archive(struct unpacker *unpacker, const struct input *input, size_t depth)
{
    struct archive *archive = archive_read_new();
    archive_read_support_format_zip(archive);
    archive_read_support_format_tar(archive);
    archive_read_support_format_raw(archive);
    archive_read_support_format_empty(archive);

    bool ok = true;
    struct archive_entry *entry;
    int status = archive_read_open_memory2(archive, input->data, input->size,
                                           MAX(input->size / PIECES, (size_t)LEAST_PIECE_SIZE));
    while (ok && status >= ARCHIVE_WARN) {
        status = archive_read_next_header(archive, &entry);
        if (status != ARCHIVE_OK && status != ARCHIVE_WARN) // a warning is about a name's character set
            break;
        if (++unpacker->entries > MAX_MEMBERS)
            ok = error_set(unpacker->err, "it holds more than %d files; unpack it and name the trace",
                           MAX_MEMBERS);
        else if (archive_entry_filetype(entry) == AE_IFREG)
            ok = add_entry(unpacker, archive, entry_name(archive, entry, input), depth);
    }
    if (ok && (status != ARCHIVE_EOF || is_zip_without_end(input)))
        note_damage(&unpacker->result->damage, archive);
    archive_read_free(archive);
    return ok;
}

static bool unpack_input(struct unpacker *unpacker, const struct input *input, size_t depth)
{
    struct cursor packed = cursor_over(input->data, input->size);
    if (!decompress_detect(packed))
        return unpack_archive(unpacker, input, depth);
    struct member member = {.name = xstrdup(input->name)};
    if (decompress(packed, &member.bytes, &member.damage, &unpacker->allowance, unpacker->err) &&
        expansion_finish(&member.bytes, unpacker->err))
        return add_member(unpacker, member, is_tar(&member) ? depth - 1 : depth); // .tar.gz is one level
    member_free(&member);
    return false;
}

struct unpacked *unpack(const struct input *input, struct error *err)
{
    struct unpacker unpacker = {
        .result = xcalloc(1, sizeof *unpacker.result),
        .allowance = expansion_allowance(input->size),
        .err = err,
    };
    if (unpack_input(&unpacker, input, 1))
        return unpacker.result;
    unpacked_destroy(unpacker.result);
    return NULL;
}

void unpacked_destroy(struct unpacked *unpacked)
{
    if (!unpacked)
        return;
    ARRAY_EACH (member, &unpacked->members)
        member_free(member);
    array_free(&unpacked->members);
    free(unpacked->damage);
    free(unpacked);
}
