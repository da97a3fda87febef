#include "symbols/linux/dwarf_sections.h"

#include <gelf.h>
#include <sys/resource.h>
#include <sys/statvfs.h>

#include "base/mapped_pages.h"
#include "base/scratch_file.h"
#include "base/text.h"
#include "base/units.h"
#include "symbols/elf_compressed.h"

#define PREFIX ".debug_"

enum {
    IN_MEMORY_MAX = 16 * MIB, // of one file
    FREE_DISK_SHARE = 10,     // a section takes at most this part, since a workload may need the rest
};

// Names and lines need only these. A second section of one name does not count.
static bool is_used(const char *name, uint32_t *seen)
{
    static const char *const used[] = {"info", "types",       "abbrev", "line",   "line_str",
                                       "str",  "str_offsets", "addr",   "ranges", "rnglists"};
    for (size_t i = 0; i < COUNT_OF(used); i++) {
        if (!(*seen >> i & 1) && strcmp(name + strlen(PREFIX), used[i]) == 0) {
            *seen |= 1U << i;
            return true;
        }
    }
    return false;
}

static bool has_room(FILE *scratch, uint64_t size)
{
    struct statvfs disk;
    struct rlimit file_size; // passing it would raise SIGXFSZ
    return fstatvfs(fileno(scratch), &disk) == 0 && size <= disk.f_bavail * disk.f_frsize / FREE_DISK_SHARE &&
           getrlimit(RLIMIT_FSIZE, &file_size) == 0 && size <= file_size.rlim_cur;
}

static bool write_piece(void *scratch, const uint8_t *bytes, size_t size)
{
    struct error ignored;
    return scratch_file_write(scratch, bytes, size, &ignored);
}

static bool unpack_to_disk(const struct elf_image *image, const struct elf_section *section,
                           struct mapped_file *out)
{
    struct error ignored;
    FILE *scratch = scratch_file_create(&ignored);
    if (!scratch)
        return false;
    bool ok = has_room(scratch, elf_section_unpacked_size(image, section)) &&
              elf_section_unpack(image, section, write_piece, scratch) &&
              scratch_file_map(scratch, out, &ignored);
    fclose(scratch);
    return ok;
}

static struct cursor unpack(struct dwarf_sections *sections, const struct elf_image *image,
                            const struct elf_section *section)
{
    uint64_t wanted = elf_section_unpacked_size(image, section);
    ARRAY_EACH (held, &sections->in_memory)
        wanted += held->size;
    struct mapped_file mapping;
    if (wanted > IN_MEMORY_MAX && !sections->avoids_disk && unpack_to_disk(image, section, &mapping)) {
        array_push(&sections->on_disk, mapping);
        return cursor_over(mapping.data, mapping.size);
    }
    array_push(&sections->in_memory, (struct buffer){0});
    return elf_section_content(image, section, array_last(&sections->in_memory));
}

// Changes only what libelf says of the section. One that we cannot unpack is left for libdw to try.
static void prepare_section(struct dwarf_sections *sections, const struct elf_image *image, size_t number,
                            uint32_t *seen)
{
    struct elf_section section = elf_image_section(image, number);
    Elf_Scn *theirs = elf_getscn(sections->elf, number);
    GElf_Shdr header;
    if (!(section.flags & ELF_SECTION_IS_COMPRESSED) || !text_starts_with(section.name, PREFIX) ||
        !gelf_getshdr(theirs, &header))
        return;
    if (!is_used(section.name, seen)) {
        header.sh_type = SHT_NOBITS;
    } else {
        Elf_Data *data = elf_getdata(theirs, NULL);
        struct cursor content = data ? unpack(sections, image, &section) : cursor_over(NULL, 0);
        if (content.size == 0)
            return;
        data->d_buf = (void *)content.data;
        data->d_type = ELF_T_BYTE;
        header.sh_size = data->d_size = content.size;
        header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
    }
    gelf_update_shdr(theirs, &header);
}

bool dwarf_sections_open(const struct elf_file *source, bool avoids_disk, struct dwarf_sections *out)
{
    elf_version(EV_CURRENT);
    *out = (struct dwarf_sections){.elf = elf_begin(source->fd, ELF_C_READ_MMAP, NULL),
                                   .avoids_disk = avoids_disk};
    if (!out->elf)
        return false;
    uint32_t seen = 0;
    for (size_t number = 0; number < source->image.section_count; number++)
        prepare_section(out, &source->image, number, &seen);
    out->dwarf = dwarf_begin_elf(out->elf, DWARF_C_READ, NULL);
    return out->dwarf != NULL;
}

void dwarf_sections_close(struct dwarf_sections *sections)
{
    dwarf_end(sections->dwarf);
    elf_end(sections->elf);
    ARRAY_EACH (content, &sections->in_memory)
        buffer_free(content);
    ARRAY_EACH (mapping, &sections->on_disk)
        mapped_file_close(mapping);
    array_free(&sections->in_memory);
    array_free(&sections->on_disk);
    *sections = (struct dwarf_sections){0};
}

struct cursor dwarf_sections_bytes(const struct dwarf_sections *sections, size_t number)
{
    Elf_Scn *section = elf_getscn(sections->elf, number);
    GElf_Shdr header;
    bool is_plain = gelf_getshdr(section, &header) && !(header.sh_flags & SHF_COMPRESSED);
    const Elf_Data *data = is_plain ? elf_getdata(section, NULL) : NULL;
    return data ? cursor_over(data->d_buf, data->d_size) : cursor_over(NULL, 0);
}

void dwarf_sections_release_pages(const struct dwarf_sections *sections)
{
    size_t size = 0;
    const char *bytes = elf_rawfile(sections->elf, &size); // libelf has a read-only mapping of its own
    if (bytes)
        mapped_pages_release((const uint8_t *)bytes, size);
    ARRAY_EACH (mapping, &sections->on_disk)
        mapped_pages_release(mapping->data, mapping->size);
}
