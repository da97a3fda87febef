// Prints the CPU time, in nanoseconds, of one call of a small function. Usage: probed_loop push|other|tight
// COUNT The kernel emulates a probed push, and single-steps most other instructions.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static volatile long sink;

__attribute__((noipa, optimize("no-omit-frame-pointer"))) void push_function(void)
{
    __asm__ volatile("" ::: "rbx");
    sink++;
}

__attribute__((noipa)) void other_function(void)
{
    sink++;
}

// Its return has no padding after it.
void tight_function(void);
__asm__(".text\n.p2align 4\n.type tight_function, @function\ntight_function: .cfi_startproc\n"
        "push %rbx; .cfi_adjust_cfa_offset 8; pop %rbx; .cfi_adjust_cfa_offset -8; .skip 13, 0x90; ret\n"
        ".cfi_endproc; .size tight_function, . - tight_function");

static double cpu_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    void (*function)(void) = strcmp(argv[1], "push") == 0    ? push_function
                             : strcmp(argv[1], "tight") == 0 ? tight_function
                                                             : other_function;
    long count = strtol(argv[2], NULL, 0);
    double began = cpu_ns();
    for (long i = 0; i < count; i++)
        function();
    printf("%.1f\n", (cpu_ns() - began) / (double)count);
    return 0;
}
