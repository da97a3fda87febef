#include "symbols/linux/elf_file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/alloc.h"

int open_path_handle(const char *root, const char *path)
{
    if (!root)
        return open(path, O_PATH | O_CLOEXEC);
    int folder = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return -1;
    struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
    int handle = (int)syscall(SYS_openat2, folder, path, &how, sizeof how);
    close(folder);
    return handle;
}

int open_regular_file(const char *root, const char *path)
{
    int handle = open_path_handle(root, path);
    if (handle < 0)
        return -1;
    int fd = -1;
    struct stat status;
    if (fstat(handle, &status) == 0 && S_ISREG(status.st_mode)) {
        char link[sizeof "/proc/self/fd/2147483647"];
        (void)snprintf(link, sizeof link, "/proc/self/fd/%d", handle);
        fd = open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    } else {
        errno = EINVAL;
    }
    int reason = errno;
    close(handle);
    errno = reason;
    return fd;
}

bool elf_file_adopt(int fd, struct elf_file *out, struct error *err)
{
    struct stat status;
    void *data = MAP_FAILED;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0) {
        (void)error_set(err, "not an ELF file");
        goto fail;
    }
    data = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (data == MAP_FAILED) {
        (void)error_set(err, "cannot map the file: %s", strerror(errno));
        goto fail;
    }
    if (!elf_image_parse(data, (size_t)status.st_size, &out->image, err))
        goto fail;
    elf_image_build_id(&out->image, out->build_id);
    out->image.is_mapped = true;
    out->fd = fd;
    out->modified = status.st_mtim;
    return true;
fail:
    if (data != MAP_FAILED)
        munmap(data, (size_t)status.st_size);
    close(fd);
    return false;
}

bool elf_file_copy(const uint8_t *data, size_t size, struct elf_file *out, struct error *err)
{
    uint8_t *copy = (uint8_t *)xmemdup(data, size);
    if (!elf_image_parse(copy, size, &out->image, err)) {
        free(copy);
        return false;
    }
    elf_image_build_id(&out->image, out->build_id);
    out->fd = -1;
    return true;
}

bool elf_file_changed(const struct elf_file *file)
{
    if (!elf_file_is_open(file) || file->fd < 0)
        return false;
    struct stat status;
    if (fstat(file->fd, &status) != 0 || (size_t)status.st_size != file->image.size)
        return true;
    if (status.st_mtim.tv_sec == file->modified.tv_sec && status.st_mtim.tv_nsec == file->modified.tv_nsec)
        return false;
    char build_id[ELF_BUILD_ID_TEXT_SIZE]; // it may only have been touched
    elf_image_build_id(&file->image, build_id);
    return !build_id[0] || strcmp(build_id, file->build_id) != 0;
}

void elf_file_close(struct elf_file *file)
{
    if (elf_file_is_open(file) && file->fd >= 0) {
        munmap((void *)file->image.data, file->image.size);
        close(file->fd);
    } else {
        free((void *)file->image.data);
    }
    *file = (struct elf_file){0};
}
