// Runs two pieces of generated code at one address, one after the other, and lists them in a jitdump file.
// With HOLDS_BACK, it runs only the first, and lists that as it exits.
#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

// push %rbp; mov %rsp, %rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret
static const char spin[] = "\x55\x48\x89\xe5\x48\xff\xcf\x75\xfb\x5d\xc3";
static void (*code)(long turns);
static int dump;
#ifdef HOLDS_BACK
static const int holds_back = 1;
#else
static const int holds_back = 0;
#endif

static uint64_t now(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

static inline __attribute__((always_inline)) void generate_and_run(const char *name)
{
    struct {
        uint32_t kind, size;
        uint64_t time, ids, mapping, start, code_size, serial;
        char name[8];
    } load = {0, sizeof load, now(CLOCK_MONOTONIC), .start = (uintptr_t)code, .code_size = sizeof spin};
    memcpy(load.name, name, strlen(name) + 1);
    memcpy((void *)code, spin, sizeof spin);
    if (!holds_back)
        write(dump, &load, sizeof load);
    for (uint64_t end = now(CLOCK_THREAD_CPUTIME_ID) + 150000000; now(CLOCK_THREAD_CPUTIME_ID) < end;)
        code(10000000);
    if (holds_back)
        write(dump, &load, sizeof load);
}

static inline __attribute__((always_inline)) void run_first(void)
{
    generate_and_run("first");
}

static inline __attribute__((always_inline)) void run_second(void)
{
    generate_and_run("second");
}

int main(void)
{
    const uint32_t header[10] = {0x4A695444, 1, sizeof header};
    dump = open("jit-1.dump", O_RDWR | O_CREAT | O_TRUNC, 0600);
    write(dump, header, sizeof header);
    if (mmap(NULL, sizeof header, PROT_READ | PROT_EXEC, MAP_PRIVATE, dump, 0) == MAP_FAILED)
        return 1;
    code = mmap(NULL, sizeof spin, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    run_first();
    if (!holds_back)
        run_second();
}
