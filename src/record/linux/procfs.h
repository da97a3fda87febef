// What /proc and /sys say about tasks and CPUs. Any task may be gone by the time it is asked about, so
// failure carries no message. These functions keep no state.
#ifndef CULPRIT_RECORD_LINUX_PROCFS_H
#define CULPRIT_RECORD_LINUX_PROCFS_H

#include "base/array.h"
#include "base/buffer.h"
#include "record/linux/bpf/events.h"

// Replaces `out` with the file at the formatted path.
bool procfs_read(struct buffer *out, const char *format, ...) PRINTF_LIKE(2);

// A setting in /proc/sys/kernel, or `otherwise` where there is none.
int64_t procfs_kernel_setting(const char *name, int64_t otherwise);

// False in a pid namespace that has not mounted its own, where a pid names another process there.
bool procfs_is_ours(void);
// Whether a time namespace sets our CLOCK_MONOTONIC apart from the kernel's.
bool procfs_clock_is_shifted(void);

// Each appends.
void procfs_list_processes(u32_array *pids);
void procfs_list_threads(uint32_t pid, u32_array *tids);
void procfs_list_descriptors(u32_array *descriptors); // our own
void procfs_list_online_cpus(u32_array *cpus);
// Those in a cgroup's folder and in the folders below it.
void procfs_list_cgroup(const char *folder, u32_array *pids);

struct task_status {
    char name[TASK_NAME_SIZE];
    uint32_t parent_pid;
    bool has_exited;           // a zombie
    bool is_running;           // or ready to
    uint64_t start_stack;      // 0 if hidden
    int64_t children_cpu_time; // of those that the process has waited for, in ns, rounded down to ticks
};

bool procfs_task_status(uint32_t pid, uint32_t tid, struct task_status *out);

// The process that a thread belongs to, or 0.
uint32_t procfs_process_of(uint32_t tid);

// Once a process's first thread has exited, its folder tells nothing of its memory, command line or
// descriptors. /proc/TID of a thread that lives on does. This gives such a thread, or 0.
uint32_t procfs_later_thread(uint32_t pid);

// The thread by which to reach a process's memory, files and folders: `pid`, or else a later one.
uint32_t procfs_live_thread(uint32_t pid);
// False of a thread that is exiting, from before it frees its memory.
bool procfs_has_program(uint32_t tid);

// As procfs_read, for a file about a process's memory that is empty once its first thread has exited.
bool procfs_read_process(struct buffer *out, uint32_t pid, const char *name);

// An executable mapping, as /proc/PID/maps or a perf event describes it.
struct mapping_report {
    uint64_t start, end;
    uint64_t file_offset;
    uint64_t inode;
    const char *path; // or "[vdso]" and the like
};

// The report lasts for the call.
typedef void mapping_visitor(void *context, const struct mapping_report *report);
bool procfs_each_code_mapping(uint32_t pid, mapping_visitor *visit, void *context);

// A path to the mapped file itself, even if it is deleted or in a container. The caller frees it.
char *procfs_mapping_path(uint32_t tid, const struct mapping_report *report);

#endif
