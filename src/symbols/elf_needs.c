#include "symbols/elf_needs.h"

#include <string.h>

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

bool elf_needs(const struct elf_image *program, const struct elf_image *library)
{
    struct dynamic_entries own = entries_of(library), needs = entries_of(program);
    const char *name = next_name(&own, TAG_OWN_NAME);
    for (const char *needed; name && (needed = next_name(&needs, TAG_NEEDED));)
        if (strcmp(needed, name) == 0)
            return true;
    return false;
}
