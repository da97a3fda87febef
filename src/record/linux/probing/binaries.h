// The programs and libraries that --probe and --usdt name: finds them, and decides in which processes to
// probe them. The set owns them. A zeroed set is empty. One thread at a time.
//
// The kernel can probe a file in one process or in all. Only the second is in place when a child begins, so
// it is used unless it would slow a process that is running outside the target.
#ifndef CULPRIT_RECORD_LINUX_PROBING_BINARIES_H
#define CULPRIT_RECORD_LINUX_PROBING_BINARIES_H

#include "record/linux/probing/attachments.h"
#include "record/linux/source.h"

struct binary {
    struct code_file file; // only its path, descriptor and symbols are set
    struct elf_image code; // the file's true bytes
    uint64_t device, inode;
    size_t index; // in the set
    bool is_everywhere, was_mapped;
    struct map processes; // the identities of those that have probes of their own
};

bool binary_is_file(const struct binary *binary, int fd);
bool binary_is_at(const struct binary *binary, const char *path);

// `pid` may be UPROBE_EVERY_PROCESS.
typedef bool binary_attacher(struct source *source, const struct binary *binary, int pid,
                             struct attachments *out, struct error *err);

struct binaries {
    ARRAY(struct binary *) all;
    binary_attacher *attach; // NULL unless it has started
    struct attachments attachments;
    bool has_stopped;
};

// During `prepare`. `name` is a path, or the name of a program or library.
struct binary *binaries_open(struct binaries *binaries, struct source *source, const char *name,
                             struct error *err);

// For the source's hooks of the same names.
bool binaries_start(struct binaries *binaries, struct source *source, binary_attacher *attach,
                    struct error *err);
void binaries_task_changed(struct binaries *binaries, struct source *source,
                           const struct task_change *change);
void binaries_stop(struct binaries *binaries);
void binaries_finish(const struct binaries *binaries, struct source *source);
void binaries_free(struct binaries *binaries);

#endif
