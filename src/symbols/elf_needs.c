#include "symbols/elf_needs.h"

enum {
    TAG_NEEDED = 1,
    TAG_OWN_NAME = 14,
};

struct dynamic_entries {
    struct cursor rest, names;
};

static struct dynamic_entries entries_of(const struct elf_image *image)
{
    struct elf_section section = {0};
    elf_image_find_section(image, ".dynamic", &section);
    return (struct dynamic_entries){section.bytes, elf_image_section(image, section.link).bytes};
}

// NULL after the last.
static const char *next_name(struct dynamic_entries *entries, uint64_t wanted_tag)
{
    for (uint64_t tag; (tag = cursor_u64(&entries->rest)) != 0;) {
        uint64_t value = cursor_u64(&entries->rest);
        if (tag == wanted_tag)
            return elf_string(entries->names, value);
    }
    return NULL;
}

const char *elf_soname(const struct elf_image *image)
{
    struct dynamic_entries entries = entries_of(image);
    return next_name(&entries, TAG_OWN_NAME);
}

void elf_list_needs(const struct elf_image *image, text_array *names)
{
    struct dynamic_entries entries = entries_of(image);
    for (const char *name; (name = next_name(&entries, TAG_NEEDED));)
        array_push(names, name);
}
