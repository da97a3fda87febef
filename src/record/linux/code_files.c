#include "record/linux/code_files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/system.h"
#include "base/text.h"
#include "base/units.h"
#include "symbols/linux/vdso.h"
#include "trace/trace.h"

#define VDSO_NAME "[vdso]"
#define DELETED_SUFFIX " (deleted)"

// The places where a mapped file may be found, best first.
enum place {
    IN_ITS_ROOT,
    IN_OUR_ROOT,
    IN_PARENTS_ROOT, // a container's short-lived process is gone before we look
    AS_MAPPED_FILE,
    AS_PROGRAM,
    PLACES,
};

struct search {
    const struct mapping_report *report;
    const struct mapping_origin *origin;
    char *path; // without the suffix of a deleted file
    bool is_deleted;
};

static int64_t to_ns(struct timespec time)
{
    return (int64_t)((uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_nsec);
}

static uint64_t identity_of(const struct stat *status)
{
    const uint64_t parts[] = {status->st_dev, status->st_ino, (uint64_t)status->st_size,
                              (uint64_t)to_ns(status->st_mtim)};
    return hash_bytes(parts, sizeof parts);
}

static struct code_file *add_file(struct code_files *files, const char *path, uint64_t identity)
{
    struct code_file *file = xcalloc(1, sizeof *file);
    do
        files->last_id = (files->last_id + 1) & FRAME_FILE_MASK;
    while (files->last_id == 0 || map_find(&files->by_id, files->last_id));
    *file = (struct code_file){.id = files->last_id, .path = xstrdup(path), .fd = -1, .identity = identity};
    map_put(&files->by_id, file->id, (uintptr_t)file);
    map_put(&files->by_identity, identity, (uintptr_t)file);
    return file;
}

static void take_symbols(struct code_file *file, struct elf_symbols *symbols)
{
    file->symbols = symbols;
    if (symbols)
        elf_image_build_id(elf_symbols_image(symbols), file->build_id);
}

// Every process has the same vDSO as we do.
void code_files_init(struct code_files *files, bool avoids_disk)
{
    *files = (struct code_files){.avoids_disk = avoids_disk};
    struct cursor vdso = vdso_bytes();
    if (vdso.size == 0)
        return;
    struct error ignored;
    files->vdso = add_file(files, VDSO_NAME, 0);
    files->vdso->mappings = 1;
    take_symbols(files->vdso,
                 elf_symbols_open_memory(vdso.data, vdso.size, &(struct elf_origin){0}, &ignored));
}

static void free_file(struct code_file *file)
{
    elf_symbols_close(file->symbols);
    elf_symbols_close(file->quick_symbols);
    if (file->fd >= 0)
        close(file->fd);
    free(file->path);
    free(file);
}

void code_files_free(struct code_files *files)
{
    struct map_entry entry;
    for (size_t at = 0; map_next(&files->by_id, &at, &entry);)
        free_file((struct code_file *)(uintptr_t)entry.value);
    map_free(&files->by_id);
    map_free(&files->by_identity);
}

void code_files_remove(struct code_files *files, struct code_file *file)
{
    map_remove(&files->by_id, file->id);
    map_remove(&files->by_identity, file->identity);
    free_file(file);
}

struct code_file *code_files_find(const struct code_files *files, uint32_t id)
{
    return (struct code_file *)(uintptr_t)map_get(&files->by_id, id);
}

static struct code_file *find_identity(const struct code_files *files, uint64_t identity)
{
    return (struct code_file *)(uintptr_t)map_get(&files->by_identity, identity);
}

static char *place_path(const struct search *search, enum place place)
{
    if (place == IN_OUR_ROOT)
        return xstrdup(search->path);
    uint32_t tid =
        procfs_live_thread(place == IN_PARENTS_ROOT ? search->origin->parent_pid : search->origin->pid);
    if (place == AS_MAPPED_FILE)
        return procfs_mapping_path(tid, search->report);
    return place == AS_PROGRAM ? xformat("/proc/%u/exe", tid) : xformat("/proc/%u/root%s", tid, search->path);
}

// Names and inode numbers are both reused, so what is found must be shown to be what was mapped.
static bool is_the_mapped_file(const struct search *search, enum place place, const struct stat *status)
{
    if (!S_ISREG(status->st_mode))
        return false;
    // overlayfs may put a layer's number in the high bits, or report another inode altogether.
    if ((uint32_t)status->st_ino != (uint32_t)search->report->inode)
        return place == IN_ITS_ROOT && !search->is_deleted &&
               to_ns(status->st_ctim) < search->origin->unix_ns;
    int64_t modified = to_ns(status->st_mtim);
    return place >= AS_MAPPED_FILE || modified <= search->origin->unix_ns || modified > clock_unix_ns();
}

// For a file that has no identity but its name and number.
static struct code_file *add_unread(struct code_files *files, const struct search *search, bool is_jit)
{
    uint64_t identity = hash_combine(hash_bytes(search->path, strlen(search->path)), search->report->inode);
    struct code_file *file = find_identity(files, identity);
    if (!file) {
        file = add_file(files, search->path, identity);
        file->is_jit = is_jit;
    }
    return file;
}

// `handle` is an O_PATH descriptor, by which a device or a pipe is never really opened.
static struct code_file *read_file(struct code_files *files, const struct search *search, int handle,
                                   uint64_t identity)
{
    char *own_path = xformat("/proc/self/fd/%d", handle);
    int fd = open(own_path, O_RDONLY | O_CLOEXEC);
    free(own_path);
    if (fd < 0)
        return NULL;
    struct error ignored;
    char *root = xformat("/proc/%u/root", procfs_live_thread(search->origin->pid));
    struct elf_origin origin = {search->path, root, .avoids_disk = files->avoids_disk};
    struct elf_symbols *symbols = elf_symbols_open(fd, &origin, &ignored);
    free(root);
    if (!symbols) {
        close(fd);
        return add_unread(files, search, true);
    }
    struct code_file *file = add_file(files, search->path, identity);
    file->fd = fd;
    take_symbols(file, symbols);
    return file;
}

static struct code_file *try_place(struct code_files *files, const struct search *search, enum place place)
{
    char *path = place_path(search, place);
    int handle = open(path, O_PATH | O_CLOEXEC);
    free(path);
    if (handle < 0)
        return NULL;
    struct stat status;
    struct code_file *file = NULL;
    if (fstat(handle, &status) == 0 && is_the_mapped_file(search, place, &status)) {
        file = find_identity(files, identity_of(&status));
        if (!file)
            file = read_file(files, search, handle, identity_of(&status));
    }
    close(handle);
    return file;
}

// The file is out of reach, but we may have opened it for an earlier process.
static struct code_file *find_opened(const struct code_files *files, const struct search *search)
{
    struct map_entry entry;
    for (size_t at = 0; map_next(&files->by_id, &at, &entry);) {
        struct code_file *file = (struct code_file *)(uintptr_t)entry.value;
        struct stat status;
        if (file->fd >= 0 && strcmp(file->path, search->path) == 0 && fstat(file->fd, &status) == 0 &&
            identity_of(&status) == file->identity && is_the_mapped_file(search, IN_OUR_ROOT, &status))
            return file;
    }
    return NULL;
}

struct code_file *code_files_open(struct code_files *files, const struct mapping_report *report,
                                  const struct mapping_origin *origin)
{
    if (strcmp(report->path, VDSO_NAME) == 0)
        return report->start > UINT32_MAX ? files->vdso : NULL; // a 32-bit process has another
    if (report->path[0] != '/' || text_starts_with(report->path, "//"))
        return NULL;
    struct search search = {report, origin, xstrdup(report->path),
                            text_ends_with(report->path, DELETED_SUFFIX)};
    if (search.is_deleted)
        search.path[strlen(search.path) - strlen(DELETED_SUFFIX)] = '\0';
    struct code_file *file = NULL;
    for (enum place place = 0; place < PLACES && !file; place++)
        file = try_place(files, &search, place);
    if (!file)
        file = find_opened(files, &search);
    if (!file)
        file = add_unread(files, &search,
                          text_starts_with(search.path, "/memfd:") || text_starts_with(search.path, "/dev/"));
    file->inode = report->inode;
    free(search.path);
    return file;
}

bool code_file_is_unchanged(const struct code_file *file)
{
    struct stat status;
    if (file->fd < 0 || fstat(file->fd, &status) != 0 || identity_of(&status) == file->identity)
        return true;
    // It may only have been touched.
    const struct elf_image *image = elf_symbols_image(file->symbols);
    char build_id[ELF_BUILD_ID_TEXT_SIZE] = "";
    if ((uint64_t)status.st_size == image->size)
        elf_image_build_id(image, build_id);
    return build_id[0] && strcmp(build_id, file->build_id) == 0;
}

// With no build id, two builds at one path would be one module, and share the first one's names.
static string_id stamp_of(const struct code_file *file, struct trace *trace)
{
    if (*file->build_id || file->fd < 0)
        return 0;
    char *text = xformat("%016" PRIx64, file->identity);
    string_id stamp = trace_intern(trace, text);
    free(text);
    return stamp;
}

module_id code_file_module(struct code_file *file, struct trace *trace)
{
    if (!file->module)
        file->module = trace_add_module(trace, (struct module){
                                                   .kind = file->is_jit ? MODULE_JIT : MODULE_ELF,
                                                   .name = trace_intern(trace, text_base_name(file->path)),
                                                   .path = trace_intern(trace, file->path),
                                                   .build_id = trace_intern(trace, file->build_id),
                                                   .debug_name = stamp_of(file, trace),
                                               });
    return file->module;
}
