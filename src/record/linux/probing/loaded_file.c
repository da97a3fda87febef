#include "record/linux/probing/loaded_file.h"

#include <fcntl.h>
#include <unistd.h>

#include "record/linux/probing/linkage.h"

struct copy_search {
    const struct binary *binary;
    uint32_t tid;
    size_t copies;
    uint64_t bias;
};

static void note_copy(void *context, const struct mapping_report *report)
{
    struct copy_search *search = context;
    const struct binary *binary = search->binary;
    if ((uint32_t)report->inode != (uint32_t)binary->inode)
        return;
    char *path = procfs_mapping_path(search->tid, report);
    for (size_t i = 0; i < binary->code.load_count; i++) {
        const struct elf_segment *segment = &binary->code.loads[i];
        uint64_t into_mapping = segment->offset - report->file_offset;
        if (!(segment->flags & ELF_SEGMENT_IS_CODE) || into_mapping >= report->end - report->start ||
            !binary_is_at(binary, path))
            continue;
        uint64_t bias = report->start + into_mapping - segment->address;
        search->copies += search->copies == 0 || bias != search->bias;
        search->bias = bias;
    }
    free(path);
}

// The memory is opened first. If the process calls exec after that, it reaches nothing; so the checks can
// never be passed by one program and the writes go to another.
bool loaded_file_open(const struct binary *binary, uint32_t pid, struct loaded_file *out)
{
    struct copy_search search = {binary, procfs_live_thread(pid)};
    char *path = xformat("/proc/%u/mem", search.tid);
    int memory = open(path, O_RDWR | O_CLOEXEC);
    free(path);
    if (memory < 0)
        return false;
    procfs_each_code_mapping(pid, note_copy, &search);
    *out = (struct loaded_file){memory, search.bias};
    if (search.copies == 1 && linkage_keeps_loaded(binary, pid, search.tid))
        return true;
    loaded_file_close(out);
    return false;
}

bool loaded_file_read(const struct loaded_file *file, uint64_t address, void *bytes, size_t size)
{
    return pread(file->memory, bytes, size, (off_t)(file->bias + address)) == (ssize_t)size;
}

bool loaded_file_write(const struct loaded_file *file, uint64_t address, const void *bytes, size_t size)
{
    return pwrite(file->memory, bytes, size, (off_t)(file->bias + address)) == (ssize_t)size;
}

void loaded_file_close(struct loaded_file *file)
{
    close(file->memory);
}
