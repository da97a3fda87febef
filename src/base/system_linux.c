#include "base/system.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <malloc.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/map.h"
#include "base/units.h"

enum {
    USUAL_TERMINAL_WIDTH = 80
};

static int64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * NS_PER_S + now.tv_nsec;
}

int64_t clock_monotonic_ns(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

int64_t clock_unix_ns(void)
{
    return read_clock(CLOCK_REALTIME);
}

void clock_sleep(int64_t ns)
{
    struct timespec left = {ns / NS_PER_S, ns % NS_PER_S};
    TEMP_FAILURE_RETRY(nanosleep(&left, &left));
}

size_t system_cpu_count(void)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return (size_t)MAX(sysconf(_SC_NPROCESSORS_ONLN), 1);
    return (size_t)CPU_COUNT(&allowed);
}

void system_keep_freed_memory(void)
{
    mallopt(M_ARENA_MAX, 1); // any other arena maps its large blocks apart
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, INT_MAX);
}

// Whole pages, so that a block with a mapping to itself stays one mapping, which realloc can then move.
void system_prefer_large_pages(void *block)
{
    size_t before = (uintptr_t)block % (size_t)getpagesize();
    madvise((char *)block - before, before + malloc_usable_size(block), MADV_HUGEPAGE);
}

uint64_t system_random(void)
{
    uint64_t value;
    arc4random_buf(&value, sizeof value);
    return value;
}

char *system_host_name(void)
{
    struct utsname names;
    return xstrdup(uname(&names) == 0 ? names.nodename : "");
}

char *system_fingerprint(void)
{
    struct error ignored;
    struct buffer identity = {0};
    char *host = system_host_name();
    buffer_printf(&identity, "culprit %s ", host);
    file_read("/etc/machine-id", KIB, &identity, &ignored);
    char *fingerprint = xformat("%016" PRIx64, hash_bytes(identity.data, identity.size));
    buffer_free(&identity);
    free(host);
    return fingerprint;
}

const char *system_variable(const char *name)
{
    return getenv(name);
}

char **terminal_start(char **argv)
{
    return argv;
}

void terminal_linger(void)
{
}

size_t terminal_width(FILE *stream)
{
    struct winsize size;
    if (ioctl(fileno(stream), TIOCGWINSZ, &size) != 0)
        return 0;
    return size.ws_col ? size.ws_col : USUAL_TERMINAL_WIDTH;
}
