// Reads and writes one process's copy of a binary, by the addresses that the file was linked for. The
// process and the file are untrusted. One thread at a time.
#ifndef CULPRIT_RECORD_LINUX_PROBING_LOADED_FILE_H
#define CULPRIT_RECORD_LINUX_PROBING_LOADED_FILE_H

#include "record/linux/probing/binaries.h"

struct loaded_file {
    int memory;
    uint64_t bias;
};

// Fails if the binary can be unloaded, since it could give way to other code between two writes.
bool loaded_file_open(const struct binary *binary, uint32_t pid, struct loaded_file *out);
bool loaded_file_read(const struct loaded_file *file, uint64_t address, void *bytes, size_t size);
bool loaded_file_write(const struct loaded_file *file, uint64_t address, const void *bytes, size_t size);
void loaded_file_close(struct loaded_file *file);

#endif
