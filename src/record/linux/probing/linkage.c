#include "record/linux/probing/linkage.h"

#include "base/text.h"
#include "symbols/elf_needs.h"
#include "symbols/linux/elf_file.h"

enum {
    NEEDS_MAX = 10000 // that are followed
};

struct linked_file {
    struct elf_file elf; // not opened for the probed file, as each mapping of that is given all its probes
    uint64_t inode;
    char *name; // by which another file would name it
    bool is_probed, is_needed;
};

struct linked_files {
    const struct binary *probed;
    uint32_t tid;
    ARRAY(struct linked_file) all;
};

static bool open_elf(const char *path, struct elf_file *out)
{
    struct error ignored;
    int fd = open_regular_file(NULL, path);
    return fd >= 0 && elf_file_adopt(fd, out, &ignored);
}

static void add_file(void *context, const struct mapping_report *report)
{
    struct linked_files *files = context;
    if (report->inode == 0 || (files->all.count > 0 && array_last(&files->all)->inode == report->inode))
        return;
    char *path = procfs_mapping_path(files->tid, report);
    struct linked_file file = {.inode = report->inode, .is_probed = binary_is_at(files->probed, path)};
    if (file.is_probed || open_elf(path, &file.elf)) {
        const char *soname = elf_soname(file.is_probed ? &files->probed->code : &file.elf.image);
        file.name = xstrdup(soname ? soname : text_base_name(report->path));
        array_push(&files->all, file);
    }
    free(path);
}

// NULL if there are two, since either may be a copy that was opened by its path.
static struct linked_file *only_file_named(const struct linked_files *files, const char *name)
{
    struct linked_file *found = NULL;
    ARRAY_EACH (file, &files->all) {
        if (strcmp(file->name, name) != 0)
            continue;
        if (found)
            return NULL;
        found = file;
    }
    return found;
}

static bool leads_to_probed(const struct linked_files *files, const struct elf_image *program)
{
    text_array needs = {0};
    elf_list_needs(program, &needs);
    bool is_reached = false;
    for (size_t i = 0; i < MIN(needs.count, (size_t)NEEDS_MAX) && !is_reached; i++) {
        struct linked_file *file = only_file_named(files, text_base_name(needs.items[i]));
        if (!file || file->is_needed)
            continue;
        file->is_needed = true;
        is_reached = file->is_probed;
        if (!is_reached)
            elf_list_needs(&file->elf.image, &needs);
    }
    array_free(&needs);
    return is_reached;
}

bool linkage_keeps_loaded(const struct binary *binary, uint32_t pid, uint32_t tid)
{
    char *path = xformat("/proc/%u/exe", tid);
    struct linked_files files = {binary, tid};
    struct elf_file program = {0};
    bool is_kept = binary_is_at(binary, path) ||
                   (open_elf(path, &program) && procfs_each_code_mapping(pid, add_file, &files) &&
                    leads_to_probed(&files, &program.image));
    ARRAY_EACH (file, &files.all) {
        elf_file_close(&file->elf);
        free(file->name);
    }
    array_free(&files.all);
    elf_file_close(&program);
    free(path);
    return is_kept;
}
