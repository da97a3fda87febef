#include "record/linux/probing/trap_cost.h"

#include <errno.h>
#include <fcntl.h>
#include <time.h>
#include <unistd.h>

#include "base/units.h"
#include "record/linux/bpf/return_stub_x86_64.h"
#include "record/linux/procfs.h"

enum {
    ROUNDS = 9,
    CALLS_IN_ROUND = 50,
};

// The kernel emulates a push, and single-steps a return.
__asm__(".pushsection .text\n"
        "begins_with_push: push %rbp; pop %rbp; ret\n"
        "begins_with_return: ret\n"
        ".popsection");
__attribute__((visibility("hidden"))) void begins_with_push(void);
__attribute__((visibility("hidden"))) void begins_with_return(void);

static int64_t thread_time(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * NS_PER_S + now.tv_nsec;
}

static int compare_times(const void *a, const void *b)
{
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

static int64_t median_call_time(void (*function)(void))
{
    int64_t times[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        int64_t began = thread_time();
        for (int call = 0; call < CALLS_IN_ROUND; call++)
            function();
        times[round] = thread_time() - began;
    }
    qsort(times, ROUNDS, sizeof *times, compare_times);
    return times[ROUNDS / 2] / CALLS_IN_ROUND;
}

static void make_stubs_call(void)
{
    syscall(STUB_SYSCALL);
}

static void find_load_bias(void *bias, const struct mapping_report *report)
{
    uintptr_t address = (uintptr_t)begins_with_push;
    if (address >= report->start && address < report->end)
        *(uint64_t *)bias = report->start - report->file_offset;
}

bool trap_cost_measure(const struct bpf_program *program, bool has_stubs, struct trap_cost *out,
                       struct error *err)
{
    char path[] = "/proc/self/exe";
    struct code_file self = {.path = path, .fd = open(path, O_RDONLY | O_CLOEXEC)};
    if (self.fd < 0)
        return error_set(err, "cannot open %s: %s", path, strerror(errno));
    uint64_t bias = 0;
    procfs_each_code_mapping((uint32_t)getpid(), find_load_bias, &bias);
    const uint64_t offsets[] = {(uintptr_t)begins_with_push - bias, (uintptr_t)begins_with_return - bias};
    const uint64_t cookies[COUNT_OF(offsets)] = {0};
    struct attachments attachments = {0};
    struct uprobe_batch batch = {&self, getpid(), offsets, cookies, COUNT_OF(offsets)};
    bool ok = attachments_add(&attachments, program, batch, err);
    *out = (struct trap_cost){median_call_time(begins_with_push), median_call_time(begins_with_return),
                              has_stubs ? median_call_time(make_stubs_call) : 0};
    attachments_detach(&attachments);
    close(self.fd);
    return ok;
}
