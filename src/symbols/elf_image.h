// A bounds-checked view of a little-endian ELF file in memory: segments, sections and the build id.
// It needs no library, so unwinding works on every platform. It borrows the bytes and never changes.
#ifndef CULPRIT_SYMBOLS_ELF_IMAGE_H
#define CULPRIT_SYMBOLS_ELF_IMAGE_H

#include "base/cursor.h"
#include "base/error.h"

enum {
    ELF_BUILD_ID_MAX = 64,
    ELF_BUILD_ID_TEXT_SIZE = 2 * ELF_BUILD_ID_MAX + 1,
    ELF_LOADS_MAX = 32, // linkers make fewer than ten

    ELF_MACHINE_ARM = 40,
    ELF_MACHINE_X86_64 = 62,
    ELF_SEGMENT_LOAD = 1,
    ELF_SEGMENT_NOTE = 4,
    ELF_SEGMENT_EH_FRAME_HEADER = 0x6474e550,
    ELF_SEGMENT_IS_CODE = 1,
    ELF_SEGMENT_IS_WRITABLE = 2,
    ELF_SECTION_IS_CODE = 4,
    ELF_SECTION_IS_COMPRESSED = 0x800,
};

struct elf_segment {
    uint32_t type, flags;
    uint64_t offset, address, file_size, memory_size;
};

struct elf_section {
    const char *name;
    uint32_t type, link;
    uint64_t flags, address, size, entry_size;
    struct cursor bytes; // empty if the file does not hold them, as for a debug file's code
};

struct elf_image {
    const uint8_t *data;
    size_t size;
    size_t word_size; // 4 or 8
    uint16_t machine;
    bool is_fixed;  // it always runs at the addresses that it was linked at
    bool is_mapped; // its owner says so; its pages can then be let go
    uint64_t entry;
    struct cursor segment_headers, section_headers, section_names;
    size_t segment_count, section_count;
    struct elf_segment loads[ELF_LOADS_MAX];
    size_t load_count;
};

bool elf_image_parse(const uint8_t *data, size_t size, struct elf_image *out, struct error *err);

// Lets go of the pages that were read; they come back when touched. Any thread may call it.
void elf_image_release_pages(const struct elf_image *image);
// The same once in every few megabytes, for a pass that is at `position`. `*last` starts at 0.
void elf_image_release_in_passing(const struct elf_image *image, uint64_t *last, uint64_t position);

// An index out of range gives an empty result.
struct elf_segment elf_image_segment(const struct elf_image *image, size_t index);
struct elf_section elf_image_section(const struct elf_image *image, size_t index);
// False unless the section is there with its bytes.
bool elf_image_find_section(const struct elf_image *image, const char *name, struct elf_section *out);

// False for a separate debug file.
bool elf_image_has_code(const struct elf_image *image);
// Of .text, in a debug file too; 0 if there is none.
uint64_t elf_image_text_address(const struct elf_image *image);

// The text at `offset` of a string table; "" if there is none.
const char *elf_string(struct cursor table, uint64_t offset);

// Lower-case hex; empty if the file has none.
void elf_image_build_id(const struct elf_image *image, char text[ELF_BUILD_ID_TEXT_SIZE]);
// The same, from bare notes such as /sys/kernel/notes.
void elf_notes_build_id(struct cursor notes, char text[ELF_BUILD_ID_TEXT_SIZE]);
// Allows for perf, which cuts or pads every id to 20 bytes.
bool elf_build_id_matches(const char *actual, const char *wanted);

// Between file offsets and the addresses that the file was linked at. False outside every segment.
bool elf_image_offset_to_address(const struct elf_image *image, uint64_t offset, uint64_t *address);
bool elf_image_address_to_offset(const struct elf_image *image, uint64_t address, uint64_t *offset);
// From `address` to the end of its segment; empty outside every segment.
struct cursor elf_image_bytes_at(const struct elf_image *image, uint64_t address);

#endif
