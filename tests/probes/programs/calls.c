// Makes known numbers of calls, of every shape that a probe must follow. Usage: calls SHAPE [COUNT]
#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sdt.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define PROBED __attribute__((noipa))

enum {
    THREADS = 4,
    NAP_US = 20000,
};

static volatile long sink;
static long count;

PROBED void leaf(void)
{
    sink++;
}

PROBED void empty(void)
{
}

PROBED void descend(long depth)
{
    if (depth > 1)
        descend(depth - 1);
    sink++;
}

PROBED int is_odd(long number);

PROBED int is_even(long number)
{
    return number == 0 ? 1 : is_odd(number - 1);
}

PROBED int is_odd(long number)
{
    return number == 0 ? 0 : is_even(number - 1);
}

// Its loop goes back to its first instruction.
void count_down(long from);
__asm__(".text\n.type count_down, @function\ncount_down: .cfi_startproc\n"
        "dec %rdi; jg count_down; ret; .cfi_endproc\n"
        ".size count_down, . - count_down");

// The kernel would single-step the first two instructions of each, but not the third.
__asm__(
    ".text\n.type pushes_later, @function\npushes_later: mov %edi, %eax; add $1, %eax; push %rbx; pop %rbx\n"
    "ret; .size pushes_later, . - pushes_later\n"
    ".type loops_later, @function\nloops_later: mov %edi, %eax; 1: sub $1, %eax; jg 1b\n"
    "ret; .size loops_later, . - loops_later");

// The first two enter the others past their first instructions, as glibc's mempcpy does memmove.
void joins_far(void), joins_near(void);
__asm__(".text\n.type joins_far, @function\njoins_far: jmp 2f; .size joins_far, . - joins_far; .skip 300\n"
        ".type joins_near, @function\njoins_near: jmp 1f; .size joins_near, . - joins_near\n"
        ".type joined_near, @function\njoined_near: mov %edi, %eax; 1: push %rbx; pop %rbx; ret\n"
        ".size joined_near, . - joined_near\n"
        ".type joined_far, @function\njoined_far: mov %edi, %eax; 2: push %rbx; pop %rbx; ret\n"
        ".size joined_far, . - joined_far");

static void joins(void)
{
    joins_near();
    joins_far();
}

// Only a `switch` leads to its return, which is in a cold part.
void switches(void);
__asm__(".text\n.type switches, @function\nswitches: lea switches(%rip), %rax\n"
        "mov $switches.cold - switches, %edx; add %rdx, %rax; jmp *%rax; .size switches, . - switches\n"
        ".type switches.cold, @function\nswitches.cold: ret; .size switches.cold, 1");

// It jumps over two bytes of data, which look like the start of an instruction.
void holds_data(void);
__asm__(".text\n.type holds_data, @function\nholds_data: jmp 1f; .byte 0x66, 0xb8; 1: nop; nop; ret\n"
        ".size holds_data, . - holds_data");

static void *make_shapes(void *unused)
{
    descend(count);
    for (long i = 0; i < count; i++) {
        leaf();
        empty();
        count_down(3);
    }
    sink += is_even(count);
    return unused;
}

static void shapes(void)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, make_shapes, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

// A tail call into another file.
PROBED void nap(void)
{
    usleep(NAP_US);
}

PROBED void inner(void)
{
    usleep(NAP_US);
    sink++;
}

PROBED void outer(void)
{
    nap();
    inner();
}

static jmp_buf escape;

PROBED void jump_out(void)
{
    usleep(NAP_US);
    longjmp(escape, 1);
}

PROBED void jumped_over(void)
{
    jump_out();
    sink++;
}

PROBED void deeper_again(void)
{
    volatile char room[256] = {0};
    leaf();
    sink += room[0];
}

static void jumps(void)
{
    for (volatile long i = 0; i < count; i++)
        if (setjmp(escape) == 0)
            jumped_over();
    deeper_again();
}

static ucontext_t scheduler, task;

PROBED void yields(void)
{
    swapcontext(&task, &scheduler);
    sink++;
}

PROBED void run_task(void)
{
    yields();
    sink++;
}

static void coroutine(void)
{
    static char stack[1 << 16];
    getcontext(&task);
    task.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    task.uc_link = &scheduler;
    makecontext(&task, run_task, 0);
    swapcontext(&scheduler, &task);
    inner();
    swapcontext(&scheduler, &task);
}

// Each signals its own thread in a leaf, and then loops to its entry or makes a tail call.
void loops_signalled(long pid, long signal, long turns),
    hands_over_signalled(long pid, long signal, long turns);
__asm__(".text\n.type loops_signalled, @function\nloops_signalled: mov $62, %eax; syscall\n" // kill
        "dec %rdx; jg loops_signalled; ret; .size loops_signalled, . - loops_signalled\n"
        ".type hands_over_signalled, @function\nhands_over_signalled: mov $62, %eax; syscall\n"
        "jmp loops_signalled; .size hands_over_signalled, . - hands_over_signalled");

static void on_signal(int number)
{
    leaf();
    sink += number;
}

// The handler's stack is above the calls that it interrupts, so they seem to be over.
static void signals(void)
{
    char stack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
    hands_over_signalled(getpid(), SIGUSR1, count);
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
}

static void storm(void)
{
    for (long i = 0; i < count; i++)
        leaf();
}

static void deep(void)
{
    descend(count);
}

static void forks(void)
{
    pid_t child = fork();
    storm();
    if (child == 0)
        _exit(0);
    waitpid(child, NULL, 0);
}

static void plugin(void)
{
    void (*work)(void) = (void (*)(void))dlsym(dlopen("./libplugin.so", RTLD_NOW), "leaf");
    for (long i = 0; i < count; i++)
        work();
}

PROBED void serve(void)
{
    for (char byte = '.'; write(STDOUT_FILENO, &byte, 1) == 1 && read(STDIN_FILENO, &byte, 1) == 1;)
        shapes();
}

PROBED void quits(void)
{
    usleep(NAP_US);
    exit(0);
}

static void markers(void)
{
    char item[] = "tea";
    for (long i = 0; i < count; i++)
        DTRACE_PROBE3(shop, sale, i, -i, item);
    DTRACE_PROBE(shop, closed);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {{"shapes", shapes}, {"naps", outer},      {"jumps", jumps},      {"coroutine", coroutine},
                 {"storm", storm},   {"forks", forks},     {"deep", deep},        {"plugin", plugin},
                 {"serve", serve},   {"quits", quits},     {"markers", markers},  {"data", holds_data},
                 {"joins", joins},   {"signals", signals}, {"switches", switches}};
    count = argc > 2 ? strtol(argv[2], NULL, 0) : 1;
    for (size_t i = 0; argc > 1 && i < sizeof modes / sizeof *modes; i++)
        if (strcmp(argv[1], modes[i].name) == 0)
            modes[i].run();
    return 0;
}
