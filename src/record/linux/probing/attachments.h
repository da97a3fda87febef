// Sets many uprobes in one file. Newer kernels take them all in one call, and remove them as quickly; older
// ones need tens of milliseconds to remove each. A zeroed set is empty. One thread at a time.
#ifndef CULPRIT_RECORD_LINUX_PROBING_ATTACHMENTS_H
#define CULPRIT_RECORD_LINUX_PROBING_ATTACHMENTS_H

#include "record/linux/uprobes.h"

struct attachments {
    bpf_links links;
    ARRAY(int) batches; // descriptors
};

struct uprobe_batch {
    const struct code_file *file;
    int pid;
    const uint64_t *file_offsets, *cookies; // set in this order
    size_t count;
};

// For changes in uprobes that cannot be tried out.
bool kernel_is_at_least(const char *release);

// Call it before the program is loaded.
void attachments_prepare(struct bpf_program *program);
bool attachments_add(struct attachments *attachments, const struct bpf_program *program,
                     struct uprobe_batch batch, struct error *err);
// Leaves the set empty.
void attachments_detach(struct attachments *attachments);

#endif
