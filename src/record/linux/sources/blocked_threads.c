#include "record/linux/sources/blocked_threads.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/uio.h>
#include <unistd.h>

#include "record/linux/bpf/waits_events.h"

enum {
    STACK_COPY_SIZE = STACK_COPY_PAGES * STACK_PAGE_SIZE
};

// The copy ends early where the stack's mapping does.
static stack_id user_stack(struct source *source, const struct task_snapshot *task, uint8_t *memory)
{
    if (task->registers.pc == 0)
        return 0;
    struct iovec local = {memory, STACK_COPY_SIZE};
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the address is another process's
    struct iovec remote = {(void *)(uintptr_t)task->registers.value[UNWIND_RSP], STACK_COPY_SIZE};
    ssize_t size = process_vm_readv((pid_t)task->header.tid, &local, 1, &remote, 1, 0);
    return source_stack_of_memory(source, (struct stack_origin){task->header.pid, task->header.time},
                                  &task->registers, task->thread_pointer, memory, (size_t)MAX(size, 0));
}

static void take_snapshot(struct schedule *schedule, const struct task_snapshot *task, uint8_t *memory)
{
    struct source *source = schedule->source;
    const struct event_header *header = &task->header;
    struct scheduled_thread *thread = schedule_thread(
        schedule, (struct task_moment){header->pid, header->tid, source_time(source, header->time)});
    if (thread && thread->departure.cpu_time == (int64_t)task->cpu_time) // it has not run since
        schedule_correct_stack(schedule, thread, header);
    if (!thread || thread->activity != ACTIVITY_UNKNOWN)
        return;
    if (header->kind == WAITS_RUNNING) {
        thread->activity = ACTIVITY_RUNNING;
        return;
    }
    stack_id user = user_stack(source, task, memory);
    stack_id stack = stack_with_kernel_frames(source->trace, user, source_stack(source, header));
    enum wait_reason reason = header->kind == WAITS_PREEMPTED
                                  ? REASON_PREEMPTED
                                  : wait_stacks_reason(&schedule->stacks, source->trace, stack);
    schedule_assume_waiting(thread, (struct departure){reason, stack});
}

// One task at a time, so that its memory is copied just after its registers.
static bool read_snapshot(int fd, struct task_snapshot *out)
{
    size_t filled = 0;
    while (filled < sizeof *out) {
        ssize_t size = read(fd, (char *)out + filled, sizeof *out - filled);
        if (size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR))
            return false;
        filled += (size_t)MAX(size, 0);
    }
    return true;
}

bool blocked_threads_find(struct schedule *schedule, const struct bpf_link *iterator, struct error *err)
{
    int fd = bpf_iter_create(bpf_link__fd(iterator));
    if (fd < 0)
        return error_set(err, "cannot list the threads that are already waiting: %s", strerror(errno));
    uint8_t *memory = xmalloc(STACK_COPY_SIZE);
    struct task_snapshot task;
    while (read_snapshot(fd, &task))
        take_snapshot(schedule, &task, memory);
    free(memory);
    close(fd);
    return true;
}

void blocked_threads_find_without_bpf(struct schedule *schedule, stack_id stack)
{
    struct buffer status = {0};
    struct scheduled_thread *thread;
    for (size_t at = 0; (thread = schedule_next(schedule, &at));) {
        if (thread->activity != ACTIVITY_UNKNOWN ||
            !procfs_read(&status, "/proc/%u/task/%u/status", thread->thread->process->pid,
                         thread->thread->tid))
            continue;
        if (strstr(buffer_text(&status), "\nState:\tR"))
            thread->activity = ACTIVITY_RUNNING;
        else
            schedule_assume_waiting(thread, (struct departure){REASON_UNKNOWN, stack});
    }
    buffer_free(&status);
}
