// An open, mapped ELF file. A zeroed struct is closed. One thread at a time.
#ifndef CULPRIT_SYMBOLS_LINUX_ELF_FILE_H
#define CULPRIT_SYMBOLS_LINUX_ELF_FILE_H

#include <time.h>

#include "symbols/elf_image.h"

struct elf_file {
    struct elf_image image;
    char build_id[ELF_BUILD_ID_TEXT_SIZE];
    int fd; // -1 for an image in memory
    struct timespec modified;
};

// Opens a regular file for reading, and never anything else: opening a device can have effects. With a
// `root`, the path and its links cannot lead outside that folder. -1 on failure.
int open_regular_file(const char *root, const char *path);
// The same for anything, as an O_PATH descriptor.
int open_path_handle(const char *root, const char *path);

// Takes over `fd`, also on failure.
bool elf_file_adopt(int fd, struct elf_file *out, struct error *err);
bool elf_file_copy(const uint8_t *data, size_t size, struct elf_file *out, struct error *err);

static inline bool elf_file_is_open(const struct elf_file *file)
{
    return file->image.data != NULL;
}

// Whether it was written to since it was opened. Reading a mapping that has shrunk would end the program.
bool elf_file_changed(const struct elf_file *file);

void elf_file_close(struct elf_file *file);

#endif
