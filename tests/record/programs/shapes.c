// Works for MS of CPU time at the end of a stack of a given shape: shapes SHAPE MS [ARGUMENT].
// Where the shape says so, it prints that stack as glibc's backtrace() sees it, innermost first.
#include <alloca.h>
#include <dlfcn.h>
#include <execinfo.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include "work.h"

enum {
    LOCALS_SIZE = 512,
    MAX_FRAMES = 2048
};

static double ms;
static volatile int returns; // counting them keeps calls from becoming jumps

// Each line is the module and offset of a call, as "libc.so.6 0x27249".
SEPARATE static void work_and_print_stack(void)
{
    static void *frames[MAX_FRAMES];
    int count = backtrace(frames, MAX_FRAMES);
    for (int i = 1; i < count; i++) {
        Dl_info module;
        dladdr(frames[i], &module);
        printf("%s %#tx\n", basename(module.dli_fname), (char *)frames[i] - (char *)module.dli_fbase);
    }
    work(ms);
    returns++;
}

SEPARATE static void descend(int depth)
{
    volatile char locals[LOCALS_SIZE];
    locals[0] = 0;
    if (depth > 1)
        descend(depth - 1);
    else
        work_and_print_stack();
    returns += locals[0];
}

static void on_signal(int number)
{
    work_and_print_stack();
    returns += number;
}

static int compare_by_signal(const void *left, const void *right)
{
    raise(SIGUSR1);
    return *(const int *)left - *(const int *)right;
}

SEPARATE static void sort_on_stack(size_t count)
{
    int *numbers = memset(alloca(count * sizeof *numbers), 0, count * sizeof *numbers);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
    qsort(numbers, count, sizeof *numbers, compare_by_signal);
    returns++;
}

SEPARATE static void called_from_generated_code(void)
{
    work(ms);
    returns++;
}

// push rbp; mov rbp, rsp; call rdi; pop rbp; ret
SEPARATE static void run_generated_code(void)
{
    static const unsigned char code[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
    void *memory =
        mmap(NULL, sizeof code, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    void (*generated)(void (*)(void)) = memcpy(memory, code, sizeof code);
    generated(called_from_generated_code);
    returns++;
}

SEPARATE static void coroutine(void)
{
    work(ms);
    returns++;
}

SEPARATE static void run_coroutine(void)
{
    static char stack[LOCALS_SIZE * LOCALS_SIZE];
    ucontext_t caller, context;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    context.uc_link = &caller;
    makecontext(&context, coroutine, 0);
    swapcontext(&caller, &context);
}

// Each is likely to be mapped where the last one was.
SEPARATE static void run_plugins(char **paths)
{
    for (; *paths; paths++) {
        void *library = dlopen(*paths, RTLD_NOW);
        void (*run)(double) = dlsym(library, "plugin_run");
        run(ms);
        dlclose(library);
    }
}

// Works a little at each level, until the stack overflows.
SEPARATE static void recurse_for_ever(void)
{
    volatile char locals[LOCALS_SIZE];
    locals[0] = 1;
    for (int i = 0; i < LOCALS_SIZE * ms; i++)
        locals[1] = 0;
    if (locals[0])
        recurse_for_ever();
    returns++;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return EXIT_FAILURE;
    const char *shape = argv[1];
    ms = strtod(argv[2], NULL);
    if (strcmp(shape, "deep") == 0)
        descend((int)strtol(argv[3], NULL, 0));
    if (strcmp(shape, "signal") == 0)
        sort_on_stack(2);
    if (strcmp(shape, "generated") == 0)
        run_generated_code();
    if (strcmp(shape, "coroutine") == 0)
        run_coroutine();
    if (strcmp(shape, "plugins") == 0)
        run_plugins(argv + 3);
    if (strcmp(shape, "overflow") == 0)
        recurse_for_ever();
    if (strcmp(shape, "deleted") == 0 && unlink(argv[0]) == 0)
        work(ms);
    return 0;
}
