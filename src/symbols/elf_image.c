#include "symbols/elf_image.h"

#include <stdio.h>

#include "base/mapped_pages.h"

enum {
    IDENT_SIZE = 16,
    IDENT_CLASS = 4,
    IDENT_BYTE_ORDER = 5,
    CLASS_32 = 1,
    CLASS_64 = 2,
    LITTLE_ENDIAN_ORDER = 1,
    TYPE_EXECUTABLE = 2,
    SECTION_NOTE = 7,
    SECTION_NO_BITS = 8,
    SECTION_INDEX_ESCAPE = 0xffff,
    NOTE_BUILD_ID = 3,
    NOTE_ALIGNMENT = 4,
    NOTES_SIZE_MAX = 1 << 16,
    PERF_BUILD_ID_DIGITS = 40,
};

static struct cursor file_range(const struct elf_image *image, uint64_t offset, uint64_t size)
{
    if (offset > image->size || size > image->size - offset)
        return cursor_over(NULL, 0);
    return cursor_over(image->data + offset, size);
}

static struct cursor header_at(struct cursor headers, size_t count, size_t index)
{
    if (index >= count)
        return cursor_over(NULL, 0);
    size_t size = headers.size / count;
    cursor_skip(&headers, index * size);
    return cursor_sub(&headers, size);
}

struct elf_segment elf_image_segment(const struct elf_image *image, size_t index)
{
    struct cursor in = header_at(image->segment_headers, image->segment_count, index);
    size_t word = image->word_size;
    struct elf_segment segment = {.type = cursor_u32(&in)};
    if (word == sizeof(uint64_t))
        segment.flags = cursor_u32(&in);
    segment.offset = cursor_uint(&in, word);
    segment.address = cursor_uint(&in, word);
    cursor_skip(&in, word); // physical address
    segment.file_size = cursor_uint(&in, word);
    segment.memory_size = cursor_uint(&in, word);
    if (word == sizeof(uint32_t))
        segment.flags = cursor_u32(&in);
    return in.failed ? (struct elf_segment){0} : segment;
}

const char *elf_string(struct cursor table, uint64_t offset)
{
    if (offset >= table.size || table.data[table.size - 1] != 0)
        return "";
    return (const char *)table.data + offset;
}

struct elf_section elf_image_section(const struct elf_image *image, size_t index)
{
    struct cursor in = header_at(image->section_headers, image->section_count, index);
    size_t word = image->word_size;
    struct elf_section section = {.name = elf_string(image->section_names, cursor_u32(&in))};
    section.type = cursor_u32(&in);
    section.flags = cursor_uint(&in, word);
    section.address = cursor_uint(&in, word);
    uint64_t offset = cursor_uint(&in, word);
    section.size = cursor_uint(&in, word);
    section.link = cursor_u32(&in);
    cursor_skip(&in, sizeof(uint32_t) + word); // info, alignment
    section.entry_size = cursor_uint(&in, word);
    bool has_bytes = !in.failed && section.type != SECTION_NO_BITS;
    section.bytes = file_range(image, offset, has_bytes ? section.size : 0);
    return section;
}

bool elf_image_find_section(const struct elf_image *image, const char *name, struct elf_section *out)
{
    for (size_t i = 0; i < image->section_count; i++) {
        struct elf_section section = elf_image_section(image, i);
        if (section.bytes.size && strcmp(section.name, name) == 0) {
            *out = section;
            return true;
        }
    }
    return false;
}

bool elf_image_has_code(const struct elf_image *image)
{
    for (size_t i = 0; i < image->section_count; i++) {
        struct elf_section section = elf_image_section(image, i);
        if (section.flags & ELF_SECTION_IS_CODE)
            return section.type != SECTION_NO_BITS;
    }
    return true;
}

uint64_t elf_image_text_address(const struct elf_image *image)
{
    for (size_t i = 0; i < image->section_count; i++) {
        struct elf_section section = elf_image_section(image, i);
        if (strcmp(section.name, ".text") == 0)
            return section.address;
    }
    return 0;
}

// Numbers too large for the file header are kept in section 0.
static void locate_sections(struct elf_image *image, uint64_t offset, size_t entry_size, uint64_t count,
                            size_t names_index)
{
    if (offset == 0 || entry_size == 0)
        return;
    image->section_headers = file_range(image, offset, entry_size);
    image->section_count = 1;
    struct elf_section first = elf_image_section(image, 0);
    if (count == 0)
        count = MIN(first.size, image->size);
    if (names_index == SECTION_INDEX_ESCAPE)
        names_index = first.link;
    image->section_headers = file_range(image, offset, count * entry_size);
    image->section_count = image->section_headers.size ? count : 0;
    image->section_names = elf_image_section(image, names_index).bytes;
}

static void collect_loads(struct elf_image *image)
{
    for (size_t i = 0; i < image->segment_count && image->load_count < ELF_LOADS_MAX; i++) {
        struct elf_segment segment = elf_image_segment(image, i);
        if (segment.type == ELF_SEGMENT_LOAD)
            image->loads[image->load_count++] = segment;
    }
}

bool elf_image_parse(const uint8_t *data, size_t size, struct elf_image *out, struct error *err)
{
    static const char magic[] = "\177ELF";
    struct cursor in = cursor_over(data, size);
    const uint8_t *ident = cursor_take(&in, IDENT_SIZE);
    if (!ident || memcmp(ident, magic, strlen(magic)) != 0)
        return error_set(err, "not an ELF file");
    if (ident[IDENT_BYTE_ORDER] != LITTLE_ENDIAN_ORDER ||
        (ident[IDENT_CLASS] != CLASS_32 && ident[IDENT_CLASS] != CLASS_64))
        return error_set(err, "only little-endian ELF files of 32 or 64 bits can be read");

    size_t word = ident[IDENT_CLASS] == CLASS_64 ? sizeof(uint64_t) : sizeof(uint32_t);
    struct elf_image image = {.data = data, .size = size, .word_size = word};
    image.is_fixed = cursor_u16(&in) == TYPE_EXECUTABLE;
    image.machine = cursor_u16(&in);
    cursor_skip(&in, sizeof(uint32_t)); // version
    image.entry = cursor_uint(&in, word);
    uint64_t segments_at = cursor_uint(&in, word);
    uint64_t sections_at = cursor_uint(&in, word);
    cursor_skip(&in, sizeof(uint32_t) + sizeof(uint16_t)); // flags, header size
    size_t segment_size = cursor_u16(&in);
    size_t segment_count = cursor_u16(&in);
    size_t section_size = cursor_u16(&in);
    size_t section_count = cursor_u16(&in);
    size_t names_index = cursor_u16(&in);
    if (in.failed)
        return error_set(err, "the ELF header is cut short");

    image.segment_headers = file_range(&image, segments_at, segment_size * segment_count);
    image.segment_count = image.segment_headers.size ? segment_count : 0;
    collect_loads(&image);
    locate_sections(&image, sections_at, section_size, section_count, names_index);
    *out = image;
    return true;
}

static struct cursor take_padded(struct cursor *in, uint32_t size)
{
    struct cursor field = cursor_sub(in, size);
    cursor_skip(in, MIN(-size % NOTE_ALIGNMENT, cursor_left(in)));
    return field;
}

void elf_notes_build_id(struct cursor notes, char text[ELF_BUILD_ID_TEXT_SIZE])
{
    static const char owner[] = "GNU";
    text[0] = '\0';
    while (cursor_left(&notes) && notes.pos < NOTES_SIZE_MAX) {
        uint32_t name_size = cursor_u32(&notes);
        uint32_t id_size = cursor_u32(&notes);
        uint32_t type = cursor_u32(&notes);
        struct cursor name = take_padded(&notes, name_size);
        struct cursor id = take_padded(&notes, id_size);
        if (notes.failed || type != NOTE_BUILD_ID || id.size > ELF_BUILD_ID_MAX ||
            name.size != sizeof owner || memcmp(name.data, owner, sizeof owner) != 0)
            continue;
        for (size_t i = 0; i < id.size; i++)
            (void)snprintf(text + 2 * i, sizeof "00", "%02x", id.data[i]);
        return;
    }
}

void elf_image_build_id(const struct elf_image *image, char text[ELF_BUILD_ID_TEXT_SIZE])
{
    text[0] = '\0';
    // Sections first: a debug file's segments describe the file that it was split from.
    for (size_t i = 0; i < image->section_count && !text[0]; i++) {
        struct elf_section section = elf_image_section(image, i);
        if (section.type == SECTION_NOTE)
            elf_notes_build_id(section.bytes, text);
    }
    for (size_t i = 0; i < image->segment_count && !text[0]; i++) {
        struct elf_segment segment = elf_image_segment(image, i);
        if (segment.type == ELF_SEGMENT_NOTE)
            elf_notes_build_id(file_range(image, segment.offset, segment.file_size), text);
    }
}

bool elf_build_id_matches(const char *actual, const char *wanted)
{
    size_t actual_size = strlen(actual);
    if (actual_size == 0 || strlen(wanted) != PERF_BUILD_ID_DIGITS)
        return strcmp(actual, wanted) == 0;
    size_t shared = MIN(actual_size, PERF_BUILD_ID_DIGITS);
    return strncmp(actual, wanted, shared) == 0 && shared + strspn(wanted + shared, "0") == strlen(wanted);
}

bool elf_image_offset_to_address(const struct elf_image *image, uint64_t offset, uint64_t *address)
{
    for (const struct elf_segment *load = image->loads; load < image->loads + image->load_count; load++) {
        if (offset >= load->offset && offset - load->offset < load->file_size) {
            *address = offset - load->offset + load->address;
            return true;
        }
    }
    return false;
}

static const struct elf_segment *load_holding(const struct elf_image *image, uint64_t address)
{
    for (const struct elf_segment *load = image->loads; load < image->loads + image->load_count; load++) {
        if (address >= load->address && address - load->address < load->file_size)
            return load;
    }
    return NULL;
}

bool elf_image_address_to_offset(const struct elf_image *image, uint64_t address, uint64_t *offset)
{
    const struct elf_segment *load = load_holding(image, address);
    if (load)
        *offset = address - load->address + load->offset;
    return load != NULL;
}

struct cursor elf_image_bytes_at(const struct elf_image *image, uint64_t address)
{
    const struct elf_segment *load = load_holding(image, address);
    if (!load)
        return cursor_over(NULL, 0);
    uint64_t skipped = address - load->address;
    return file_range(image, load->offset + skipped, load->file_size - skipped);
}

void elf_image_release_pages(const struct elf_image *image)
{
    if (image->is_mapped)
        mapped_pages_release(image->data, image->size);
}

void elf_image_release_in_passing(const struct elf_image *image, uint64_t *last, uint64_t position)
{
    if (mapped_pages_are_due(last, position))
        elf_image_release_pages(image);
}
