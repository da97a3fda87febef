// The content of an ELF section that may be compressed. No state is kept.
#ifndef CULPRIT_SYMBOLS_ELF_COMPRESSED_H
#define CULPRIT_SYMBOLS_ELF_COMPRESSED_H

#include "base/buffer.h"
#include "symbols/elf_image.h"

// Points into the image or into `storage`, which must be empty. Empty if the section is damaged.
struct cursor elf_section_content(const struct elf_image *image, const struct elf_section *section,
                                  struct buffer *storage);

// Of a compressed section's content, as its header says. 0 if that cannot be true.
uint64_t elf_section_unpacked_size(const struct elf_image *image, const struct elf_section *section);

// Passes a compressed section's content on in pieces. Fails if it is damaged, or if `take` does.
typedef bool elf_piece_taker(void *context, const uint8_t *bytes, size_t size);
bool elf_section_unpack(const struct elf_image *image, const struct elf_section *section,
                        elf_piece_taker *take, void *context);

#endif
