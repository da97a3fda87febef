#include "symbols/linux/debug_file.h"

#include <errno.h>
#include <lzma.h>
#include <unistd.h>
#include <zlib.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "symbols/linux/debuginfod.h"
#include "symbols/linux/vdso.h"

#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"
#define EMBEDDED_SIZE_MAX (64 * MIB)
#define XZ_MEMORY_MAX (128 * MIB)

enum {
    LINK_ALIGNMENT = 4,
    BUILD_ID_FOLDER_DIGITS = 2,
    SUP_HEADER_SIZE = 3, // a version, and whether this is the shared file
};

struct search {
    const struct elf_origin *origin;
    const char *build_id; // if empty, the checksum decides
    uint32_t checksum;
    bool (*is_useful)(const struct elf_image *image);
    struct elf_file *found;
};

static bool has_section(const struct elf_image *image, const char *name)
{
    struct elf_section section;
    return elf_image_find_section(image, name, &section);
}

static bool has_dwarf(const struct elf_image *image)
{
    return has_section(image, ".debug_info") || has_section(image, ".debug_str") ||
           has_section(image, ".zdebug_info");
}

static bool has_debug_information(const struct elf_image *image)
{
    return has_dwarf(image) || has_section(image, ".symtab");
}

// How DWARF 5 and the GNU extension before it name a shared file.
struct shared_link {
    const char *path; // empty in the shared file's own .debug_sup, which has the id in place of a build id
    char id[ELF_BUILD_ID_TEXT_SIZE];
};

static bool read_shared_link(const struct elf_image *image, struct shared_link *out)
{
    struct elf_section link;
    bool is_gnu = elf_image_find_section(image, ".gnu_debugaltlink", &link);
    if (!is_gnu && !elf_image_find_section(image, ".debug_sup", &link))
        return false;
    cursor_skip(&link.bytes, is_gnu ? 0 : SUP_HEADER_SIZE);
    out->path = cursor_string(&link.bytes);
    uint64_t id_size = is_gnu ? cursor_left(&link.bytes) : cursor_uleb(&link.bytes);
    const uint8_t *id = cursor_take(&link.bytes, id_size);
    if (!id || id_size == 0 || id_size > ELF_BUILD_ID_MAX)
        return false;
    struct buffer text = {0};
    buffer_hex(&text, id, id_size);
    memcpy(out->id, buffer_text(&text), text.size + 1);
    buffer_free(&text);
    return true;
}

static bool belongs(const struct search *search, const struct elf_file *file)
{
    if (!search->is_useful(&file->image))
        return false;
    struct shared_link own;
    if (!*file->build_id && read_shared_link(&file->image, &own) && !*own.path)
        return strcmp(own.id, search->build_id) == 0;
    if (*search->build_id)
        return elf_build_id_matches(file->build_id, search->build_id);
    return crc32_z(0, file->image.data, file->image.size) == search->checksum;
}

static bool keep_if_it_belongs(const struct search *search)
{
    if (belongs(search, search->found))
        return true;
    elf_file_close(search->found);
    return false;
}

static bool try_descriptor(const struct search *search, int fd)
{
    struct error ignored;
    return fd >= 0 && elf_file_adopt(fd, search->found, &ignored) && keep_if_it_belongs(search);
}

// Tries the process's root, then ours. Frees `path`.
static bool try_path(const struct search *search, char *path)
{
    const char *root = search->origin->root;
    bool found = (root && try_descriptor(search, open_regular_file(root, path))) ||
                 try_descriptor(search, open_regular_file(NULL, path));
    free(path);
    return found;
}

// A wrong or cut reply would stay in the cache, and hide the right one.
static bool try_server(const struct search *search, enum debuginfod_kind kind)
{
    char *path =
        debuginfod_fetch(kind, search->build_id, search->origin->retries_misses, search->origin->patience_ns);
    bool found = path && try_descriptor(search, open_regular_file(NULL, path));
    if (path && !found)
        unlink(path);
    free(path);
    return found;
}

static bool try_build_id(const struct search *search, const char *folder, const char *suffix)
{
    const char *id = search->build_id;
    if (strlen(id) <= BUILD_ID_FOLDER_DIGITS || id[strspn(id, "0123456789abcdef")] != '\0')
        return false;
    return try_path(search,
                    xformat("%s/.build-id/%.2s/%s%s", folder, id, id + BUILD_ID_FOLDER_DIGITS, suffix));
}

static bool try_debug_folders(const struct search *search, const char *name)
{
    for (const char *const *folder = search->origin->debug_folders; folder && *folder; folder++) {
        if (try_build_id(search, *folder, ".debug") || try_build_id(search, *folder, "") ||
            try_path(search, xformat("%s/%s.debug", *folder, name)) ||
            try_path(search, xformat("%s/%s", *folder, name)) ||
            try_path(search, xstrdup(*folder))) // it may be the file itself
            return true;
    }
    return false;
}

static bool try_beside(const struct search *search, const char *name)
{
    const char *path = search->origin->path;
    if (!path)
        return false;
    int folder_size = (int)(text_base_name(path) - path);
    return try_path(search, xformat("%.*s%s", folder_size, path, name)) ||
           try_path(search, xformat("%.*s.debug/%s", folder_size, path, name)) ||
           try_path(search, xformat(SYSTEM_DEBUG_FOLDER "%.*s%s", folder_size, path, name));
}

static bool try_link(struct search *search, const struct elf_image *image)
{
    struct elf_section link;
    if (!elf_image_find_section(image, ".gnu_debuglink", &link))
        return false;
    const char *name = text_base_name(cursor_string(&link.bytes));
    cursor_skip(&link.bytes, -link.bytes.pos % LINK_ALIGNMENT);
    search->checksum = cursor_u32(&link.bytes);
    return !link.bytes.failed && (try_beside(search, name) || try_debug_folders(search, name));
}

static bool try_local_places(struct search *search, const struct elf_file *file)
{
    const char *name = search->origin->path ? text_base_name(search->origin->path) : "";
    return try_build_id(search, SYSTEM_DEBUG_FOLDER, ".debug") || try_link(search, &file->image) ||
           (*file->build_id && try_debug_folders(search, name));
}

bool debug_file_find(const struct elf_file *file, const struct elf_origin *origin, struct elf_file *out)
{
    struct search search = {origin, file->build_id, .is_useful = has_debug_information, .found = out};
    if (has_section(&file->image, ".symtab"))
        search.is_useful = has_dwarf;
    return try_local_places(&search, file) || try_server(&search, DEBUGINFOD_DEBUG_FILE);
}

static bool has_frames(const struct elf_image *image)
{
    return has_section(image, ".debug_frame");
}

bool debug_file_find_frames(const struct elf_file *file, const struct elf_origin *origin,
                            struct elf_file *out)
{
    return try_local_places(&(struct search){origin, file->build_id, .is_useful = has_frames, .found = out},
                            file);
}

// A relative link starts from the folder that the file with the link really lies in.
static bool try_from_file(const struct search *search, const struct elf_file *file, const char *relative)
{
    char *link = xformat("/proc/self/fd/%d", file->fd);
    char *path = path_resolve(link);
    bool found =
        path && try_path(search, xformat("%.*s%s", (int)(text_base_name(path) - path), path, relative));
    free(path);
    free(link);
    return found;
}

bool debug_file_find_shared(const struct elf_file *debug, const struct elf_origin *origin,
                            struct elf_file *out)
{
    struct shared_link link;
    if (!read_shared_link(&debug->image, &link) || !*link.path)
        return false;
    const char *path = link.path;
    struct search search = {origin, link.id, .is_useful = has_debug_information, .found = out};
    const char *name = text_base_name(path);
    return (*path == '/' ? try_path(&search, xstrdup(path))
                         : try_from_file(&search, debug, path) || try_beside(&search, path)) ||
           try_build_id(&search, SYSTEM_DEBUG_FOLDER, ".debug") ||
           try_path(&search, xformat(SYSTEM_DEBUG_FOLDER "/.dwz/%s", name)) ||
           try_debug_folders(&search, name) || try_server(&search, DEBUGINFOD_DEBUG_FILE);
}

bool debug_file_unpack_embedded(const struct elf_file *file, struct elf_file *out)
{
    struct elf_section section;
    if (!elf_image_find_section(&file->image, ".gnu_debugdata", &section))
        return false;
    uint8_t *content = xmalloc(EMBEDDED_SIZE_MAX); // only the pages that are written cost memory
    uint64_t memory_limit = XZ_MEMORY_MAX;
    size_t read = 0;
    size_t made = 0;
    struct error ignored;
    bool ok = lzma_stream_buffer_decode(&memory_limit, 0, NULL, section.bytes.data, &read, section.bytes.size,
                                        content, &made, EMBEDDED_SIZE_MAX) == LZMA_OK &&
              elf_file_copy(content, made, out, &ignored);
    free(content);
    return ok;
}

static bool open_at_path(const struct elf_origin *origin, struct elf_file *out, struct error *err)
{
    int fd = open_regular_file(origin->root, origin->path);
    if (fd < 0)
        return error_set(err, "cannot open %s: %s", origin->path, strerror(errno));
    if (!elf_file_adopt(fd, out, err))
        return error_context(err, "%s", origin->path);
    if (!origin->build_id || !*origin->build_id || elf_build_id_matches(out->build_id, origin->build_id))
        return true;
    elf_file_close(out);
    return error_set(err, "%s is another build than the one that was recorded", origin->path);
}

static bool copy_vdso(struct elf_file *out)
{
    struct cursor vdso = vdso_bytes();
    struct error ignored;
    return elf_file_copy(vdso.data, vdso.size, out, &ignored);
}

// `perf record` keeps a copy of each program that it saw.
static bool try_perf_cache(const struct search *search)
{
    const char *home = getenv("HOME");
    char *cache = xformat("%s/.debug", home ? home : "");
    bool found = try_build_id(search, cache, "/elf") || try_build_id(search, cache, "/vdso");
    free(cache);
    return found;
}

bool debug_file_find_program(const struct elf_origin *origin, struct elf_file *out, struct error *err)
{
    if (open_at_path(origin, out, err))
        return true;
    if (!origin->build_id || !*origin->build_id)
        return strcmp(origin->path, "[vdso]") == 0 && copy_vdso(out);
    const char *name = text_base_name(origin->path);
    struct search search = {origin, origin->build_id, .is_useful = elf_image_has_code, .found = out};
    if (try_debug_folders(&search, name) || (copy_vdso(out) && keep_if_it_belongs(&search)) ||
        try_perf_cache(&search) || try_server(&search, DEBUGINFOD_PROGRAM))
        return true;
    search.is_useful = has_debug_information;
    return try_build_id(&search, SYSTEM_DEBUG_FOLDER, ".debug") || try_debug_folders(&search, name) ||
           try_server(&search, DEBUGINFOD_DEBUG_FILE);
}
