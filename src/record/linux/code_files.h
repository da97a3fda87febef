// The files that the target's code is mapped from. Each is opened as soon as it is seen, so that it can
// still be read after it is deleted or its container is gone. The set owns them. One thread at a time.
#ifndef CULPRIT_RECORD_LINUX_CODE_FILES_H
#define CULPRIT_RECORD_LINUX_CODE_FILES_H

#include "base/map.h"
#include "record/linux/procfs.h"
#include "symbols/linux/elf_symbols.h"
#include "trace/ids.h"
#include "unwind/table.h"

struct code_file {
    uint32_t id; // never reused in one recording
    char *path;  // as the process saw it
    char build_id[ELF_BUILD_ID_TEXT_SIZE];
    bool is_jit; // it is no ELF file, so its frames are addresses and not offsets
    int fd;      // -1 unless it is an ELF file on disk
    // NULL if it is no ELF file or could not be opened. Only its image is for the recorder's thread: the
    // naming thread does the lookups.
    struct elf_symbols *symbols;
    struct elf_symbols *quick_symbols; // the namer opens these if it needs them

    uint64_t identity;
    uint64_t inode;    // as its last mapping reported it
    size_t mappings;   // that refer to it
    module_id module;  // in the current segment, or 0 until it is needed
    bool was_in_stack; // in the current segment

    // Kept by struct rules.
    bool has_rules;
    struct unwind_table table;
    struct file_rules published;
    ARRAY(struct file_key) keys;
};

struct code_files {
    struct map by_id, by_identity; // to struct code_file *
    uint32_t last_id;
    bool avoids_disk;       // in reading their debug information
    struct code_file *vdso; // NULL if there is none
};

// Who mapped a file, and when.
struct mapping_origin {
    uint32_t pid, parent_pid;
    int64_t unix_ns;
};

void code_files_init(struct code_files *files, bool avoids_disk);
void code_files_free(struct code_files *files);

// NULL for anonymous memory.
struct code_file *code_files_open(struct code_files *files, const struct mapping_report *report,
                                  const struct mapping_origin *origin);
// NULL if there is none.
struct code_file *code_files_find(const struct code_files *files, uint32_t id);
void code_files_remove(struct code_files *files, struct code_file *file);

// False once the file has been written to, after which its bytes are not those that ran, and may be gone.
bool code_file_is_unchanged(const struct code_file *file);

module_id code_file_module(struct code_file *file, struct trace *trace);

#endif
