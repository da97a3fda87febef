#include "record/linux/runtimes/jit_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/system.h"
#include "base/text.h"
#include "base/units.h"
#include "symbols/jit/files.h"

#define RETRY_INTERVAL (100 * NS_PER_MS)
#define READ_SIZE (256 * KIB)
#define READ_SIZE_MAX (32 * MIB) // at one time, so that the kernel's buffers are not left for long

enum {
    FUNCTIONS_MAX = 1 << 19
}; // past this, only the newer half is kept

struct growing_file {
    int fd;
    int64_t position;
    struct buffer unread;
};

struct jit_files {
    struct jit_code code;
    struct growing_file map, dump;
    struct jitdump_reader reader;
    int64_t read_at; // CLOCK_MONOTONIC
    bool has_read_after_exit, has_missed;
};

static struct jit_files *files_of(struct guest *guest)
{
    if (!guest->jit) {
        guest->jit = xcalloc(1, sizeof *guest->jit);
        guest->jit->map.fd = guest->jit->dump.fd = -1;
    }
    return guest->jit;
}

bool jit_files_is_dump(const char *path)
{
    return text_starts_with(text_base_name(path), "jit-") && text_ends_with(path, ".dump");
}

bool jit_files_have_dump(const struct guest *guest)
{
    return guest->jit && guest->jit->dump.fd >= 0;
}

// A map has no times. What is new in it came after the last reading, and replaces older code from then on.
static size_t take_from_map(struct jit_files *files, const struct buffer *unread)
{
    size_t used = perf_map_read(&files->code, unread->data, unread->size, files->read_at, false);
    return unread->size - used > READ_SIZE ? unread->size : used;
}

static size_t take_from_dump(struct jit_files *files, const struct buffer *unread)
{
    size_t used = jitdump_read(&files->reader, &files->code, unread->data, unread->size);
    return files->reader.is_damaged ? unread->size : used;
}

static void read_more(struct jit_files *files, struct growing_file *file,
                      size_t (*take)(struct jit_files *, const struct buffer *))
{
    struct stat status;
    if (file->fd < 0 || fstat(file->fd, &status) != 0)
        return;
    struct buffer *unread = &file->unread;
    if (status.st_size < file->position) { // some runtimes write the whole map again
        file->position = 0;
        unread->size = 0;
    }
    for (int64_t end = MIN(status.st_size, file->position + READ_SIZE_MAX); file->position < end;) {
        ssize_t size = pread(file->fd, buffer_extend(unread, READ_SIZE), READ_SIZE, file->position);
        unread->size -= (size_t)(READ_SIZE - MAX(size, 0));
        if (size <= 0)
            return;
        file->position += size;
        size_t used = take(files, unread);
        memmove(unread->data, unread->data + used, unread->size - used);
        unread->size -= used;
        if (files->code.functions.count > FUNCTIONS_MAX) {
            jit_code_keep_newest(&files->code, FUNCTIONS_MAX / 2);
            files->reader.lines_address = 0;
        }
    }
}

// The dump comes second so that it wins: it has times and lines.
static void refresh(struct guest *guest, struct jit_files *files)
{
    int64_t now = clock_monotonic_ns();
    files->has_read_after_exit = guest->process->has_exited;
    if (files->map.fd < 0) {
        char *path = xformat("/tmp/perf-%u.map", guest->inner_pid);
        files->map.fd = guest_open_own_file(guest, path);
        free(path);
    }
    read_more(files, &files->map, take_from_map);
    read_more(files, &files->dump, take_from_dump);
    files->read_at = now;
}

static void close_file(struct growing_file *file)
{
    if (file->fd >= 0)
        close(file->fd);
    buffer_free(&file->unread);
}

bool jit_files_dump_is_deleted(const struct guest *guest)
{
    struct stat status;
    return jit_files_have_dump(guest) && fstat(guest->jit->dump.fd, &status) == 0 && status.st_nlink == 0;
}

void jit_files_use_dump(struct guest *guest, const char *path)
{
    struct jit_files *files = files_of(guest);
    int fd = files->dump.fd < 0 || jit_files_dump_is_deleted(guest) ? guest_open_own_file(guest, path) : -1;
    if (fd < 0)
        return;
    read_more(files, &files->dump, take_from_dump);
    close_file(&files->dump);
    files->dump = (struct growing_file){fd};
    files->reader = (struct jitdump_reader){0};
    files->read_at = 0;
}

const struct jit_function *jit_files_find(struct guest *guest, uint64_t address, int64_t moment)
{
    struct jit_files *files = files_of(guest);
    if (moment >= files->read_at && moment != JIT_LATEST)
        refresh(guest, files);
    const struct jit_function *function = jit_code_find(&files->code, address, moment);
    if (function && (function->is_from_dump || files->dump.fd < 0 || moment == JIT_LATEST))
        return function;
    files->has_missed |= !function;
    // Some runtimes hold their output back, until they exit at the latest.
    if (moment == JIT_LATEST || clock_monotonic_ns() - files->read_at > RETRY_INTERVAL ||
        guest->process->has_exited != files->has_read_after_exit)
        refresh(guest, files);
    return jit_code_find(&files->code, address, moment);
}

location_id jit_files_location(const struct guest *guest, const struct jit_function *function,
                               uint64_t address, struct trace *trace)
{
    return trace_line_location(trace, jit_code_line(&guest->jit->code, function, address, trace));
}

bool jit_files_are_missing(const struct guest *guest)
{
    return guest->jit && guest->jit->has_missed && guest->jit->code.functions.count == 0;
}

void jit_files_remove(const struct guest *guest, bool includes_dump)
{
    int folder = openat(guest->root, "tmp", O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder < 0)
        return;
    char *names[] = {xformat("perf-%u.map", guest->inner_pid), xformat("perfinfo-%u.map", guest->inner_pid),
                     xformat("jit-%u.dump", guest->inner_pid)};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (includes_dump || !jit_files_is_dump(names[i]))
            guest_remove_own_file(guest, folder, names[i]);
        free(names[i]);
    }
    close(folder);
}

void jit_files_forget(struct guest *guest)
{
    struct jit_files *files = guest->jit;
    if (!files)
        return;
    close_file(&files->map);
    close_file(&files->dump);
    jit_code_free(&files->code);
    free(files);
    guest->jit = NULL;
}
