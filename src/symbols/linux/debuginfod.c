#include "symbols/linux/debuginfod.h"

#include <elfutils/debuginfod.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/log.h"
#include "base/system.h"

static atomic_bool has_given_up;

void debuginfod_give_up(void)
{
    has_given_up = true;
}

struct silence {
    int64_t since, patience_ns;
    long received;
};

// The client's own time limit can be set only through the environment, which other threads are reading.
static int should_cancel(debuginfod_client *client, long done, long total)
{
    struct silence *silence = debuginfod_get_user_data(client);
    int64_t now = clock_monotonic_ns();
    // Until a server has answered there is no URL, and `done` only counts these calls.
    if (debuginfod_get_url(client) && done != silence->received)
        *silence = (struct silence){now, silence->patience_ns, done};
    return has_given_up || (silence->patience_ns && now - silence->since > silence->patience_ns);
}

// The client's own rule, which it does not export. For free().
static char *cache_folder(void)
{
    const char *chosen = getenv(DEBUGINFOD_CACHE_PATH_ENV_VAR);
    if (chosen)
        return xstrdup(chosen);
    const char *home = getenv("HOME") ? getenv("HOME") : "/";
    char *old = xformat("%s/.debuginfod_client_cache", home);
    if (access(old, F_OK) == 0)
        return old;
    free(old);
    const char *caches = getenv("XDG_CACHE_HOME");
    return caches && *caches ? xformat("%s/debuginfod_client", caches)
                             : xformat("%s/.cache/debuginfod_client", home);
}

// After a miss or a failure the client leaves an empty file, and asks no server for ten minutes.
static void forget_miss(enum debuginfod_kind kind, const char *build_id)
{
    char *folder = cache_folder();
    char *path =
        xformat("%s/%s/%s", folder, build_id, kind == DEBUGINFOD_PROGRAM ? "executable" : "debuginfo");
    struct file_info info;
    if (file_inspect(path, &info) && info.size == 0)
        unlink(path);
    free(path);
    free(folder);
}

char *debuginfod_fetch(enum debuginfod_kind kind, const char *build_id, bool retries_miss,
                       int64_t patience_ns)
{
    const char *servers = getenv(DEBUGINFOD_URLS_ENV_VAR);
    // The id becomes part of a URL and of a path in the cache.
    if (!servers || !*servers || !*build_id || build_id[strspn(build_id, "0123456789abcdef")] != '\0')
        return NULL;
    debuginfod_client *client = has_given_up ? NULL : debuginfod_begin();
    if (!client)
        return NULL;
    struct silence silence = {clock_monotonic_ns(), patience_ns};
    debuginfod_set_user_data(client, &silence);
    debuginfod_set_progressfn(client, should_cancel);
    log_progress("asking debuginfod for %s", build_id);
    if (retries_miss)
        forget_miss(kind, build_id);
    char *path = NULL;
    const unsigned char *id = (const unsigned char *)build_id;
    int fd = kind == DEBUGINFOD_PROGRAM ? debuginfod_find_executable(client, id, 0, &path)
                                        : debuginfod_find_debuginfo(client, id, 0, &path);
    log_progress_clear();
    debuginfod_end(client);
    if (fd >= 0)
        close(fd);
    return path;
}
