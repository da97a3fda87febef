#include "record/linux/runtimes/guest.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/caller_linux.h"
#include "base/system.h"
#include "base/text.h"
#include "base/units.h"
#include "symbols/linux/elf_file.h"

#define CLOCK_SLACK NS_PER_S // file times are coarse, and so are a process's

enum {
    DECIMAL = 10,
    FIELDS_BEFORE_START_TIME = 20
};

// The last number on a line of /proc/PID/status.
static uint64_t status_number(const char *status, const char *label, uint64_t otherwise)
{
    const char *line = strstr(status, label);
    const char *end = line ? strchr(line + 1, '\n') : NULL;
    const char *tab = end ? memrchr(line, '\t', (size_t)(end - line)) : NULL;
    return tab ? strtoull(tab, NULL, DECIMAL) : otherwise;
}

static uint64_t read_start_ticks(uint32_t pid, struct buffer *text)
{
    const char *field = procfs_read(text, "/proc/%u/stat", pid) ? strrchr(buffer_text(text), ')') : NULL;
    for (size_t i = 0; field && i < FIELDS_BEFORE_START_TIME; i++)
        field = strchr(field + 1, ' ');
    return field ? strtoull(field, NULL, DECIMAL) : 0;
}

static int64_t ticks_to_unix_ns(uint64_t ticks)
{
    struct timespec uptime = {0};
    (void)clock_gettime(CLOCK_BOOTTIME, &uptime);
    return clock_unix_ns() - uptime.tv_sec * NS_PER_S - uptime.tv_nsec +
           (int64_t)ticks * (NS_PER_S / sysconf(_SC_CLK_TCK));
}

// A process that has already gone is taken to have lived beside us, as a launched command does.
void guest_open(struct guest *guest, const struct source *source, struct recorded_process *process)
{
    struct buffer text = {0};
    const char *status = procfs_read(&text, "/proc/%u/status", process->pid) ? buffer_text(&text) : "";
    *guest = (struct guest){
        .process = process,
        .inner_pid = (uint32_t)status_number(status, "\nNSpid:", process->pid),
        .uid = (uid_t)status_number(status, "\nUid:", source->options->as_root ? 0 : caller_get().uid),
    };
    guest->start_ticks = read_start_ticks(process->pid, &text);
    guest->start_unix_ns =
        guest->start_ticks ? ticks_to_unix_ns(guest->start_ticks) : source->trace->start_unix_ns;
    buffer_free(&text);

    char *root = xformat("/proc/%u/root", procfs_live_thread(process->pid));
    guest->root = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (guest->root < 0)
        guest->root = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
    (void)snprintf(guest->root_path, sizeof guest->root_path, "/proc/self/fd/%d", guest->root);
    free(root);
}

uint32_t guest_inner_tid(const struct guest *guest, uint32_t tid)
{
    struct buffer status = {0};
    if (guest->inner_pid != guest->process->pid && procfs_read(&status, "/proc/%u/status", tid))
        tid = (uint32_t)status_number(buffer_text(&status), "\nNSpid:", tid);
    buffer_free(&status);
    return tid;
}

void guest_set_interpreter(struct source *source, struct guest *guest, const void *state, size_t size)
{
    struct interpreter_state padded = {0};
    memcpy(&padded, state, MIN(size, sizeof padded));
    source_set_interpreter(source, guest->process->pid, &padded);
    guest->has_interpreter = true;
}

void guest_close(struct guest *guest, struct source *source)
{
    if (guest->has_interpreter)
        source_set_interpreter(source, guest->process->pid, NULL);
    if (guest->root >= 0)
        close(guest->root);
}

bool guest_read(const struct guest *guest, uint64_t address, void *out, size_t size)
{
    struct iovec ours = {out, size};
    struct iovec theirs = {(void *)address, size}; // NOLINT(performance-no-int-to-ptr)
    if (guest->process->has_exited)
        return false;
    ssize_t got = process_vm_readv((pid_t)guest->process->pid, &ours, 1, &theirs, 1, 0);
    if (got < 0 && errno == ESRCH)
        got = process_vm_readv((pid_t)procfs_live_thread(guest->process->pid), &ours, 1, &theirs, 1, 0);
    return got == (ssize_t)size;
}

uint64_t guest_read_number(const struct guest *guest, uint64_t address, size_t size)
{
    uint64_t number = 0;
    return guest_read(guest, address, &number, MIN(size, sizeof number)) ? number : 0;
}

// Anyone can leave a file in /tmp, and so can an earlier process with the same id.
static bool is_own_file(const struct guest *guest, const struct stat *status)
{
    return S_ISREG(status->st_mode) && (status->st_uid == guest->uid || status->st_uid == 0) &&
           status->st_mtim.tv_sec >= (guest->start_unix_ns - CLOCK_SLACK) / NS_PER_S;
}

int guest_open_own_file(const struct guest *guest, const char *path)
{
    int fd = open_regular_file(guest->root_path, path);
    struct stat status;
    if (fd < 0 || (fstat(fd, &status) == 0 && is_own_file(guest, &status)))
        return fd;
    close(fd);
    return -1;
}

void guest_remove_own_file(const struct guest *guest, int folder, const char *name)
{
    struct stat status;
    if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && is_own_file(guest, &status) &&
        status.st_uid == guest->uid)
        (void)unlinkat(folder, name, 0);
}

char *guest_getenv(const struct guest *guest, const char *name)
{
    struct buffer environment = {0};
    char *value = NULL;
    if (procfs_read_process(&environment, guest->process->pid, "environ")) {
        for (struct cursor in = cursor_over(environment.data, environment.size);
             cursor_left(&in) && !value;) {
            const char *setting = cursor_string(&in);
            if (text_starts_with(setting, name) && setting[strlen(name)] == '=')
                value = xstrdup(setting + strlen(name) + 1);
        }
    }
    buffer_free(&environment);
    return value;
}

int64_t monotonic_moment(const struct source *source, int64_t time)
{
    return time - source_time(source, 0);
}

void launch_add_words(struct launch *launch, const char *name, const char *words)
{
    const char *present = launch_getenv(launch, name);
    char *value = present && *present ? xformat("%s %s", words, present) : xstrdup(words);
    launch_setenv(launch, name, value);
    free(value);
}

bool mapping_bias(const struct mapping *mapping, uint64_t *out)
{
    const struct elf_image *image = elf_symbols_image(mapping->file->symbols);
    uint64_t mapped_end = mapping->file_offset + (mapping->end - mapping->start);
    for (const struct elf_segment *load = image->loads; load < image->loads + image->load_count; load++) {
        if ((load->flags & ELF_SEGMENT_IS_CODE) && load->offset < mapped_end &&
            mapping->file_offset < load->offset + load->file_size) {
            *out = mapping->start - mapping->file_offset + load->offset - load->address;
            return true;
        }
    }
    return false;
}

bool guest_is_ending(const struct guest *guest, const struct source *source)
{
    const struct launch *launch = source_launch(source);
    return guest->process->has_exited ||
           (source->options->kill && launch && launch->pid == guest->process->pid);
}
