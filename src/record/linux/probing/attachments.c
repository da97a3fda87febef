#include "record/linux/probing/attachments.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

// BPF_TRACE_UPROBE_MULTI, and its form of BPF_LINK_CREATE, which are newer than the headers we build with.
enum {
    ATTACH_UPROBE_BATCH = 48
};

struct batch_request {
    uint32_t program, target, attach_type, flags;
    uint64_t path, offsets, counter_offsets, cookies;
    uint32_t count, probe_flags, pid, padding;
};

bool kernel_is_at_least(const char *release)
{
    struct utsname system;
    return uname(&system) == 0 && strverscmp(system.release, release) >= 0;
}

// Batches came in 6.6, but until 6.10 one for a process saw only its first thread.
static bool kernel_takes_batches(void)
{
    return kernel_is_at_least("6.10");
}

void attachments_prepare(struct bpf_program *program)
{
    if (kernel_takes_batches())
        bpf_program__set_expected_attach_type(program, (enum bpf_attach_type)ATTACH_UPROBE_BATCH);
}

static bool add_together(struct attachments *attachments, const struct bpf_program *program,
                         struct uprobe_batch batch, struct error *err)
{
    char *path = xformat("/proc/self/fd/%d", batch.file->fd);
    struct batch_request request = {
        .program = (uint32_t)bpf_program__fd(program),
        .attach_type = ATTACH_UPROBE_BATCH,
        .path = (uintptr_t)path,
        .offsets = (uintptr_t)batch.file_offsets,
        .cookies = (uintptr_t)batch.cookies,
        .count = (uint32_t)batch.count,
        .pid = batch.pid == UPROBE_EVERY_PROCESS ? 0 : (uint32_t)batch.pid,
    };
    int fd = (int)syscall(SYS_bpf, BPF_LINK_CREATE, &request, sizeof request);
    int code = errno;
    free(path);
    if (fd >= 0)
        array_push(&attachments->batches, fd);
    return fd >= 0 || code == ESRCH ||
           error_set(err, "cannot set uprobes in %s: %s", batch.file->path, strerror(code));
}

bool attachments_add(struct attachments *attachments, const struct bpf_program *program,
                     struct uprobe_batch batch, struct error *err)
{
    if (kernel_takes_batches())
        return add_together(attachments, program, batch, err);
    for (size_t i = 0; i < batch.count; i++) {
        struct uprobe_place place = {batch.file, batch.file_offsets[i], batch.pid,
                                     .cookie = batch.cookies[i]};
        if (!uprobes_attach(&attachments->links, program, place, err))
            return false;
    }
    return true;
}

void attachments_detach(struct attachments *attachments)
{
    bpf_links_detach(&attachments->links);
    ARRAY_EACH (fd, &attachments->batches)
        close(*fd);
    array_free(&attachments->batches);
}
