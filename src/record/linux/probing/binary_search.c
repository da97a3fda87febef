#include "record/linux/probing/binary_search.h"

#include <glob.h>
#include <unistd.h>

#include "base/text.h"
#include "record/linux/recorder.h"
#include "symbols/linux/elf_file.h"

#define SYSTEM_LIBRARIES "/usr/local/lib:/usr/lib/x86_64-linux-gnu:/usr/lib64:/usr/lib"

struct search {
    const char *name;
    uint32_t pid; // whose mappings are being read
    int fd;
    char *path;
    struct arena arena;
};

static void try_file(struct search *search, const char *place, const char *path)
{
    if (search->fd >= 0 || !place)
        return;
    search->fd = open_regular_file(NULL, place);
    if (search->fd >= 0)
        search->path = xstrdup(path);
}

// "libc" and "libc.so" both mean libc.so.6.
static bool is_named(const char *path, const char *name)
{
    const char *own = strchr(name, '/') ? path : text_base_name(path);
    if (!text_starts_with(own, name))
        return false;
    const char *rest = own + strlen(name);
    return !*rest || strcmp(rest, " (deleted)") == 0 || text_starts_with(rest, ".so") ||
           (*rest == '.' && strstr(name, ".so"));
}

// Through the process, the file is found in a container too, and after an upgrade has replaced it.
static void try_mapping(void *context, const struct mapping_report *report)
{
    struct search *search = context;
    if (!is_named(report->path, search->name))
        return;
    char *path = procfs_mapping_path(search->pid, report);
    try_file(search, path, report->path);
    free(path);
}

static void try_processes(struct search *search, const struct target *target)
{
    u32_array pids = {0};
    if (target->cgroup)
        procfs_list_cgroup(target->cgroup, &pids);
    ARRAY_EACH (pid, &target->pids)
        array_push(&pids, *pid);
    for (size_t i = 0; i < pids.count && search->fd < 0; i++) {
        search->pid = procfs_live_thread(pids.items[i]);
        procfs_each_code_mapping(search->pid, try_mapping, search);
    }
    array_free(&pids);
}

// A versioned file comes first, since libNAME.so may be a script for the linker.
static void try_libraries(struct search *search, const char *list)
{
    static const char *const endings[] = {".so.[0-9]*", ".[0-9]*", ".so", ""};
    text_array folders = {0};
    text_split(list ? list : "", ':', &search->arena, &folders);
    ARRAY_EACH (folder, &folders) {
        for (size_t i = 0; i < COUNT_OF(endings); i++) {
            glob_t found = {0};
            const char *pattern = arena_format(&search->arena, "%s/%s%s", *folder, search->name, endings[i]);
            if (glob(pattern, 0, NULL, &found) == 0)
                try_file(search, found.gl_pathv[0], found.gl_pathv[0]);
            globfree(&found);
        }
    }
    array_free(&folders);
}

static void try_name(struct search *search, char **command)
{
    char *launched = command ? launch_find(command[0]) : NULL;
    char *program = launch_find(search->name);
    if (launched && (is_named(launched, search->name) || is_named(command[0], search->name)))
        try_file(search, launched, launched);
    try_file(search, search->name, search->name);
    try_file(search, program, program);
    try_libraries(search, getenv("LD_LIBRARY_PATH"));
    if (launched) {
        int folder = (int)(text_base_name(launched) - launched);
        try_libraries(search,
                      arena_format(&search->arena, "%.*s:%.*s../lib", folder, launched, folder, launched));
    }
    try_libraries(search, ".:" SYSTEM_LIBRARIES);
    free(program);
    free(launched);
}

int binary_search(struct source *source, const char *name, char **path)
{
    struct search search = {name, .fd = -1};
    try_processes(&search, &source->recorder->target);
    if (strchr(name, '/'))
        try_file(&search, name, name);
    else
        try_name(&search, source->options->command);
    arena_free(&search.arena);
    *path = search.path;
    return search.fd;
}
