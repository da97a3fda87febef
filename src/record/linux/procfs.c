#include "record/linux/procfs.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"

enum {
    DECIMAL = 10,
    HEX = 16,
    FILE_SIZE_LIMIT = 256 * MIB,
    // Fields of /proc/PID/stat, as proc(5) numbers them.
    STAT_STATE = 3,
    STAT_PARENT = 4,
    STAT_CHILDREN_USER = 16,
    STAT_CHILDREN_KERNEL = 17,
    STAT_START_STACK = 28,
};

bool procfs_read(struct buffer *out, const char *format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    struct error ignored;
    out->size = 0;
    return file_read(path, FILE_SIZE_LIMIT, out, &ignored);
}

int64_t procfs_kernel_setting(const char *name, int64_t otherwise)
{
    struct buffer text = {0};
    int64_t value = otherwise;
    if (procfs_read(&text, "/proc/sys/kernel/%s", name))
        value = strtoll(buffer_text(&text), NULL, DECIMAL);
    buffer_free(&text);
    return value;
}

static void list_numbers(const char *folder, u32_array *out)
{
    struct arena arena = {0};
    text_array names = {0};
    struct error ignored;
    folder_list(folder, &arena, &names, &ignored);
    ARRAY_EACH (name, &names) {
        uint32_t number = (uint32_t)strtoul(*name, NULL, DECIMAL);
        if (number != 0)
            array_push(out, number);
    }
    array_free(&names);
    arena_free(&arena);
}

void procfs_list_processes(u32_array *pids)
{
    list_numbers("/proc", pids);
}

void procfs_list_descriptors(u32_array *descriptors)
{
    list_numbers("/proc/self/fd", descriptors);
}

void procfs_list_threads(uint32_t pid, u32_array *tids)
{
    char *folder = xformat("/proc/%u/task", pid);
    list_numbers(folder, tids);
    free(folder);
}

// Reads numbers and ranges, such as "0-3,8", with any one character between them.
static void append_ranges(const char *text, u32_array *out)
{
    for (char *end; *text; text = *end ? end + 1 : end) {
        uint32_t first = (uint32_t)strtoul(text, &end, DECIMAL);
        if (end == text)
            return;
        uint32_t last = *end == '-' ? (uint32_t)strtoul(end + 1, &end, DECIMAL) : first;
        for (uint32_t number = first; number <= last; number++)
            array_push(out, number);
    }
}

void procfs_list_online_cpus(u32_array *cpus)
{
    struct buffer text = {0};
    if (procfs_read(&text, "/sys/devices/system/cpu/online"))
        append_ranges(buffer_text(&text), cpus);
    buffer_free(&text);
}

void procfs_list_cgroup(const char *folder, u32_array *pids)
{
    struct arena arena = {0};
    struct buffer text = {0};
    text_array folders = {0};
    text_array names = {0};
    array_push(&folders, folder);
    for (size_t i = 0; i < folders.count; i++) {
        struct error ignored;
        if (procfs_read(&text, "%s/cgroup.procs", folders.items[i]))
            append_ranges(buffer_text(&text), pids);
        names.count = 0;
        folder_list(folders.items[i], &arena, &names, &ignored);
        ARRAY_EACH (name, &names) {
            const char *path = arena_format(&arena, "%s/%s", folders.items[i], *name);
            struct file_info info;
            if (file_inspect(path, &info) && info.is_folder)
                array_push(&folders, path);
        }
    }
    array_free(&names);
    array_free(&folders);
    buffer_free(&text);
    arena_free(&arena);
}

bool procfs_is_ours(void)
{
    char pid[sizeof "4294967295"] = "";
    return readlink("/proc/self", pid, sizeof pid - 1) > 0 && strtol(pid, NULL, DECIMAL) == getpid();
}

bool procfs_clock_is_shifted(void)
{
    struct buffer text = {0};
    procfs_read(&text, "/proc/self/timens_offsets"); // "monotonic SECONDS NANOSECONDS" comes first
    bool is_shifted = strcspn(buffer_text(&text), "123456789") < strcspn(buffer_text(&text), "\n");
    buffer_free(&text);
    return is_shifted;
}

// `fields` begins at the state, which follows the name.
static uint64_t stat_field(const char *fields, int number)
{
    for (int at = STAT_STATE; at < number && fields; at++) {
        fields = strchr(fields, ' ');
        fields += fields != NULL;
    }
    return fields ? strtoull(fields, NULL, DECIMAL) : 0;
}

bool procfs_task_status(uint32_t pid, uint32_t tid, struct task_status *out)
{
    struct buffer text = {0};
    procfs_read(&text, "/proc/%u/task/%u/stat", pid, tid);
    // The name may hold any character, brackets too.
    const char *open = strchr(buffer_text(&text), '(');
    const char *close = strrchr(buffer_text(&text), ')');
    bool ok = open && close && close > open && close[1];
    if (ok) {
        const char *fields = close + strlen(") ");
        uint64_t ticks = stat_field(fields, STAT_CHILDREN_USER) + stat_field(fields, STAT_CHILDREN_KERNEL);
        *out = (struct task_status){
            .parent_pid = (uint32_t)stat_field(fields, STAT_PARENT),
            .has_exited = *fields == 'Z' || *fields == 'X',
            .is_running = *fields == 'R',
            .start_stack = stat_field(fields, STAT_START_STACK),
            .children_cpu_time = (int64_t)ticks * (NS_PER_S / sysconf(_SC_CLK_TCK)),
        };
        snprintf(out->name, sizeof out->name, "%.*s", (int)(close - open - 1), open + 1);
    }
    buffer_free(&text);
    return ok;
}

uint32_t procfs_process_of(uint32_t tid)
{
    static const char label[] = "\nTgid:";
    struct buffer text = {0};
    procfs_read(&text, "/proc/%u/status", tid);
    const char *line = strstr(buffer_text(&text), label);
    uint32_t pid = line ? (uint32_t)strtoul(line + strlen(label), NULL, DECIMAL) : 0;
    buffer_free(&text);
    return pid;
}

uint32_t procfs_later_thread(uint32_t pid)
{
    u32_array tids = {0};
    procfs_list_threads(pid, &tids);
    uint32_t found = 0;
    ARRAY_EACH (tid, &tids)
        if (!found && *tid != pid)
            found = *tid;
    array_free(&tids);
    return found;
}

bool procfs_has_program(uint32_t tid)
{
    char *path = xformat("/proc/%u/exe", tid);
    char first;
    bool has_program = readlink(path, &first, sizeof first) >= 0;
    free(path);
    return has_program;
}

uint32_t procfs_live_thread(uint32_t pid)
{
    uint32_t tid = procfs_has_program(pid) ? 0 : procfs_later_thread(pid);
    return tid ? tid : pid;
}

bool procfs_read_process(struct buffer *out, uint32_t pid, const char *name)
{
    if (procfs_read(out, "/proc/%u/%s", pid, name) && out->size > 0)
        return true;
    uint32_t tid = procfs_later_thread(pid);
    return tid && procfs_read(out, "/proc/%u/%s", tid, name) && out->size > 0;
}

// A new line is the only character that the kernel escapes in a mapping's path.
static char *restore_new_lines(char *path)
{
    static const char escape[] = "\\012";
    for (char *at = path; (at = strstr(at, escape)); at++) {
        *at = '\n';
        memmove(at + 1, at + strlen(escape), strlen(at + strlen(escape)) + 1);
    }
    return path;
}

// "START-END PERMISSIONS OFFSET DEVICE INODE   PATH"
static bool parse_code_mapping(char *line, struct mapping_report *out)
{
    char *at;
    out->start = strtoull(line, &at, HEX);
    if (*at != '-')
        return false;
    out->end = strtoull(at + 1, &at, HEX);
    if (strlen(at) < strlen(" rwxp ") || at[strlen(" rw")] != 'x')
        return false;
    out->file_offset = strtoull(at + strlen(" rwxp "), &at, HEX);
    at = *at ? strchr(at + 1, ' ') : NULL;
    if (!at)
        return false;
    out->inode = strtoull(at, &at, DECIMAL);
    out->path = restore_new_lines(at + strspn(at, " "));
    return true;
}

bool procfs_each_code_mapping(uint32_t pid, mapping_visitor *visit, void *context)
{
    struct buffer text = {0};
    bool any = procfs_read_process(&text, pid, "maps");
    char *lines = buffer_take(&text);
    char *rest = lines;
    for (char *line; (line = strsep(&rest, "\n"));) {
        struct mapping_report report;
        if (parse_code_mapping(line, &report))
            visit(context, &report);
    }
    free(lines);
    return any;
}

char *procfs_mapping_path(uint32_t tid, const struct mapping_report *report)
{
    return xformat("/proc/%u/map_files/%" PRIx64 "-%" PRIx64, tid, report->start, report->end);
}
