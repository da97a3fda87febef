#include "record/linux/uprobes.h"

#include <bpf/libbpf.h>
#include <errno.h>

#include "record/linux/procfs.h"
#include "symbols/function_table.h"

void uprobes_each_function(const struct code_file *file, uprobe_function_visitor *visit, void *context)
{
    if (!file->symbols || file->fd < 0 || !code_file_is_unchanged(file))
        return;
    const struct elf_image *image = elf_symbols_image(file->symbols);
    struct function_table table = {0};
    function_table_add(&table, image);
    ARRAY_EACH (function, &table.functions) {
        uint64_t offset;
        if (elf_image_address_to_offset(image, function->start, &offset))
            visit(context, function->name, offset, function->size);
    }
    function_table_free(&table);
}

bool uprobes_claim_process(const struct source *source, uint32_t pid, struct error *err)
{
    if (procfs_live_thread(pid) != pid)
        return error_set(err, NO_FIRST_THREAD, pid);
    tasks_find_process(source_tasks(source), pid)->is_probed_alone = true;
    return true;
}

bool uprobes_attach(bpf_links *links, const struct bpf_program *program, struct uprobe_place place,
                    struct error *err)
{
    struct bpf_uprobe_opts options = {
        .sz = sizeof options, .bpf_cookie = place.cookie, .retprobe = place.on_return};
    char *path = xformat("/proc/self/fd/%d", place.file->fd);
    struct bpf_link *link =
        bpf_program__attach_uprobe_opts(program, place.pid, path, place.file_offset, &options);
    int code = errno;
    free(path);
    if (link)
        array_push(links, link);
    return link || code == ESRCH ||
           error_set(err, "cannot set a uprobe in %s: %s", place.file->path, strerror(code));
}
