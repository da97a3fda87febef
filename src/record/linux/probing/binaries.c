#include "record/linux/probing/binaries.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "record/linux/probing/binary_search.h"

static void free_binary(struct binary *binary)
{
    if (binary->code.data)
        munmap((void *)binary->code.data, binary->code.size);
    elf_symbols_close(binary->file.symbols);
    close(binary->file.fd);
    free(binary->file.path);
    map_free(&binary->processes);
    free(binary);
}

bool binary_is_file(const struct binary *binary, int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 && status.st_dev == binary->device && status.st_ino == binary->inode;
}

bool binary_is_at(const struct binary *binary, const char *path)
{
    int fd = open(path, O_PATH | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool is_there = binary_is_file(binary, fd);
    close(fd);
    return is_there;
}

// The kernel puts other tools' breakpoints in every private mapping of a file, even one that is only read.
static bool map_code(struct binary *binary, struct error *err)
{
    const struct elf_image *image = elf_symbols_image(binary->file.symbols);
    if (image->machine != ELF_MACHINE_X86_64)
        return error_set(err, "it is not x86-64 code, and only that can be probed");
    void *bytes = mmap(NULL, image->size, PROT_READ, MAP_SHARED, binary->file.fd, 0);
    if (bytes == MAP_FAILED)
        return error_set(err, "cannot map it: %s", strerror(errno));
    if (elf_image_parse(bytes, image->size, &binary->code, err))
        return true;
    munmap(bytes, image->size);
    binary->code.data = NULL;
    return false;
}

static bool read_binary(struct binary *binary, struct error *err)
{
    struct code_file *file = &binary->file;
    struct stat status = {0};
    fstat(file->fd, &status);
    binary->device = status.st_dev;
    binary->inode = status.st_ino;
    file->symbols = elf_symbols_open(file->fd, &(struct elf_origin){file->path}, err);
    return (file->symbols && map_code(binary, err)) || error_context(err, "%s", file->path);
}

struct binary *binaries_open(struct binaries *binaries, struct source *source, const char *name,
                             struct error *err)
{
    struct code_file file = {0};
    file.fd = binary_search(source, name, &file.path);
    if (file.fd < 0) {
        error_set(err, "cannot find a program or library named %s; give its path", name);
        return NULL;
    }
    struct binary *binary = xcalloc(1, sizeof *binary);
    *binary = (struct binary){file, .index = binaries->all.count};
    ARRAY_EACH (known, &binaries->all) {
        if (binary_is_file(*known, file.fd)) {
            free_binary(binary);
            return *known;
        }
    }
    if (!read_binary(binary, err)) {
        free_binary(binary);
        return NULL;
    }
    array_push(&binaries->all, binary);
    return binary;
}

struct user_search {
    const struct binary *binary;
    bool is_found;
};

// Devices are not compared, since overlayfs reports two. A false match only makes the probes narrower.
static void note_user(void *context, const struct mapping_report *report)
{
    struct user_search *search = context;
    search->is_found |= (uint32_t)report->inode == (uint32_t)search->binary->inode;
}

static bool has_users_outside(const struct binary *binary, const struct tasks *tasks)
{
    struct user_search search = {binary};
    u32_array pids = {0};
    procfs_list_processes(&pids);
    ARRAY_EACH (pid, &pids) {
        const struct recorded_process *process = tasks_find_process(tasks, *pid);
        if (!search.is_found && !(process && process->is_target))
            procfs_each_code_mapping(*pid, note_user, &search);
    }
    array_free(&pids);
    return search.is_found;
}

static bool maps(const struct recorded_process *process, const struct binary *binary)
{
    ARRAY_EACH (mapping, &process->mappings)
        if (mapping->file && binary_is_file(binary, mapping->file->fd))
            return true;
    return false;
}

static bool attach_process(struct binaries *binaries, struct source *source, struct binary *binary,
                           const struct recorded_process *process, struct error *err)
{
    map_put(&binary->processes, process->identity, true);
    return process->has_exited || binaries->has_stopped ||
           (uprobes_claim_process(source, process->pid, err) &&
            binaries->attach(source, binary, (int)process->pid, &binaries->attachments, err));
}

static bool start_binary(struct binaries *binaries, struct source *source, struct binary *binary,
                         struct error *err)
{
    const struct tasks *tasks = source_tasks(source);
    binary->is_everywhere = source->options->all || !has_users_outside(binary, tasks);
    const struct recorded_process *process;
    for (size_t at = 0; (process = tasks_next_process(tasks, &at));) {
        if (!process->is_target)
            continue;
        binary->was_mapped = binary->was_mapped || maps(process, binary);
        if (!binary->is_everywhere && !attach_process(binaries, source, binary, process, err))
            return false;
    }
    return !binary->is_everywhere ||
           binaries->attach(source, binary, UPROBE_EVERY_PROCESS, &binaries->attachments, err);
}

bool binaries_start(struct binaries *binaries, struct source *source, binary_attacher *attach,
                    struct error *err)
{
    binaries->attach = attach;
    ARRAY_EACH (binary, &binaries->all)
        if (!start_binary(binaries, source, *binary, err))
            return false;
    return true;
}

static void note_use(struct binaries *binaries, struct source *source, struct binary *binary,
                     const struct recorded_process *process)
{
    binary->was_mapped = true;
    if (binary->is_everywhere || map_get(&binary->processes, process->identity))
        return;
    const char *name = text_base_name(binary->file.path);
    struct error err;
    source_miss(source,
                "the probes in %s missed the first moments of new processes: others use that file too, so "
                "each process is probed only once it is seen; use --all, or a copy of the file",
                name);
    if (!attach_process(binaries, source, binary, process, &err))
        source_miss(source, "a process was not probed: %s", err.message);
}

void binaries_task_changed(struct binaries *binaries, struct source *source, const struct task_change *change)
{
    if (!binaries->attach || change->thread || !change->process->is_target)
        return;
    ARRAY_EACH (each, &binaries->all) {
        struct binary *binary = *each;
        if (binary->is_everywhere && binary->was_mapped)
            continue;
        const struct code_file *file = change->kind == TASK_MAPPED ? change->mapping->file : NULL;
        if ((file && binary_is_file(binary, file->fd)) ||
            (change->kind == TASK_STARTED && maps(change->process, binary)))
            note_use(binaries, source, binary, change->process);
    }
}

void binaries_stop(struct binaries *binaries)
{
    binaries->has_stopped = true;
    attachments_detach(&binaries->attachments);
}

void binaries_finish(const struct binaries *binaries, struct source *source)
{
    ARRAY_EACH (binary, &binaries->all)
        if (!(*binary)->was_mapped)
            source_miss(source,
                        "the target never loaded %s, so nothing in it was probed; give the path "
                        "that `culprit table FILE modules` shows",
                        (*binary)->file.path);
}

void binaries_free(struct binaries *binaries)
{
    binaries_stop(binaries);
    ARRAY_EACH (binary, &binaries->all)
        free_binary(*binary);
    array_free(&binaries->all);
}
