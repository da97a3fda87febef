#include "base/system.h"

#include <inttypes.h>
#include <pthread.h>

#include "base/api_windows.h"
#include "base/map.h"
#include "base/text.h"
#include "base/units.h"

#include <bcrypt.h>

enum {
    NAME_SIZE = 256
};

int64_t clock_monotonic_ns(void)
{
    LARGE_INTEGER now;
    LARGE_INTEGER per_second;
    QueryPerformanceCounter(&now);
    QueryPerformanceFrequency(&per_second);
    return (int64_t)((__int128)now.QuadPart * NS_PER_S / per_second.QuadPart);
}

int64_t clock_unix_ns(void)
{
    FILETIME now;
    GetSystemTimePreciseAsFileTime(&now);
    return unix_ns_from_file_time(now);
}

void clock_sleep(int64_t ns)
{
    Sleep((DWORD)MIN((MAX(ns, 0) + NS_PER_MS - 1) / NS_PER_MS, INFINITE - 1));
}

size_t system_cpu_count(void)
{
    DWORD_PTR allowed = 0;
    DWORD_PTR present;
    GetProcessAffinityMask(GetCurrentProcess(), &allowed, &present);
    // There is no mask for a process that spans several groups of 64.
    return allowed ? (size_t)__builtin_popcountll(allowed) : GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
}

// The process heap has no such setting.
void system_keep_freed_memory(void)
{
}

// Large pages need a privilege there.
void system_prefer_large_pages(void *block)
{
    (void)block;
}

uint64_t system_random(void)
{
    uint64_t value;
    if (BCryptGenRandom(NULL, (UCHAR *)&value, sizeof value, BCRYPT_USE_SYSTEM_PREFERRED_RNG) != 0)
        abort();
    return value;
}

char *system_host_name(void)
{
    wchar_t name[NAME_SIZE] = L"";
    DWORD count = COUNT_OF(name);
    GetComputerNameExW(ComputerNameDnsHostname, name, &count);
    return text_from_wide(name);
}

char *system_fingerprint(void)
{
    char machine[NAME_SIZE] = "";
    DWORD size = sizeof machine;
    RegGetValueA(HKEY_LOCAL_MACHINE, "SOFTWARE\\Microsoft\\Cryptography", "MachineGuid", RRF_RT_REG_SZ, NULL,
                 machine, &size);
    char *host = system_host_name();
    char *identity = xformat("culprit %s %s", host, machine);
    char *fingerprint = xformat("%016" PRIx64, hash_bytes(identity, strlen(identity)));
    free(identity);
    free(host);
    return fingerprint;
}

static text_array variables; // "NAME=VALUE"

static void read_variables(void)
{
    wchar_t *block = GetEnvironmentStringsW();
    for (const wchar_t *each = block; each && *each; each += wcslen(each) + 1)
        array_push(&variables, text_from_wide(each));
    FreeEnvironmentStringsW(block);
}

const char *system_variable(const char *name)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_variables);
    size_t size = strlen(name);
    ARRAY_EACH (each, &variables)
        if (_strnicmp(*each, name, size) == 0 && (*each)[size] == '=')
            return *each + size + 1;
    return NULL;
}
