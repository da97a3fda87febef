// The processes and threads being recorded, and the code that each has mapped. It keeps the trace's
// entities and `modules` table up to date. A task stays known for a moment after its exit, because its
// last events come later; pointers to it last until TASK_FORGOTTEN. One thread at a time.
#ifndef CULPRIT_RECORD_LINUX_TASKS_H
#define CULPRIT_RECORD_LINUX_TASKS_H

#include "record/linux/code_files.h"
#include "trace/copy.h"

struct mapping {
    uint64_t start, end;
    uint64_t file_offset;
    struct code_file *file; // NULL for anonymous memory
    uint64_t row_key;       // of its open row in `modules`, or 0
};

struct recorded_process {
    uint32_t pid, parent_pid;
    uint64_t identity; // tells it from any other process of the recording
    process_id id;
    bool has_exited;
    bool is_target;       // false for a bystander, such as a waker
    bool is_borrowing;    // its mappings are its parent's, and not yet in `modules`
    bool exec_is_pending; // its mappings were cleared for an exec that is yet to be reported
    bool is_probed_alone; // it has uprobes that belong to its first thread
    uint64_t start_stack; // 0 if it is not known
    int64_t next_scan;    // its mappings are not read again before this time
    int64_t exec_time;    // of the latest; 0 if none was seen
    size_t threads, live_threads;
    ARRAY(struct mapping) mappings; // sorted
};

struct recorded_thread {
    uint32_t tid;
    uint64_t identity;
    thread_id id;
    struct recorded_process *process;
    int64_t exit_time; // NO_VALUE while it lives
};

enum task_change_kind {
    TASK_STARTED,   // with no thread, a process; with one, that thread
    TASK_EXECUTED,  // the process's mappings are gone; the new program's follow
    TASK_MAPPED,    // not reported for what a child inherits: see `parent`
    TASK_EXITED,    // a thread, then perhaps its process
    TASK_FORGOTTEN, // likewise, and about to be freed
};

struct task_change {
    enum task_change_kind kind;
    int64_t time; // NO_VALUE for what was already so when it was first seen
    struct recorded_process *process;
    struct recorded_thread *thread;        // NULL if it concerns the process
    const struct recorded_process *parent; // of a process that was seen to fork
    const struct mapping *mapping;         // of TASK_MAPPED
};

struct tasks {
    struct trace *trace;
    struct code_files *files;
    void (*changed)(void *context, const struct task_change *change);
    void *context;
    struct map processes, threads;          // by pid and tid, to their records
    ARRAY(struct recorded_thread *) exited; // oldest first
    size_t live_targets;                    // processes
    uint64_t last_row_key;
};

// NULL if there is none.
struct recorded_process *tasks_find_process(const struct tasks *tasks, uint32_t pid);
struct recorded_thread *tasks_find_thread(const struct tasks *tasks, uint32_t tid);
// Visits each. Start with `*position` at 0, and add none meanwhile.
struct recorded_process *tasks_next_process(const struct tasks *tasks, size_t *position);
struct recorded_thread *tasks_next_thread(const struct tasks *tasks, size_t *position);

// The thread that has these ids, added from /proc if it is new.
struct recorded_thread *tasks_thread(struct tasks *tasks, uint32_t pid, uint32_t tid);
// Makes a running process a target, with all its threads and mappings.
struct recorded_process *tasks_adopt(struct tasks *tasks, uint32_t pid);

// A task, at a time in the trace.
struct task_moment {
    uint32_t pid, tid;
    int64_t time;
};

// Each reports what happened. A NULL name is the parent's.
void tasks_fork(struct tasks *tasks, struct task_moment child, uint32_t parent_pid, const char *name);
void tasks_rename(struct tasks *tasks, struct task_moment task, const char *name);
// The process has dropped its old program, and its other threads.
void tasks_exec(struct tasks *tasks, struct task_moment task);
// `arguments` each end in a zero.
void tasks_set_command_line(struct tasks *tasks, struct recorded_process *process, const char *arguments,
                            size_t size);
// False, and no change, if /proc shows none.
bool tasks_read_command_line(struct tasks *tasks, struct recorded_process *process);
// `wait_status` is NO_VALUE if it is not known.
void tasks_exit(struct tasks *tasks, struct task_moment task, int64_t wait_status);
// Ends every thread of a process.
void tasks_end_process(struct tasks *tasks, struct recorded_process *process, int64_t time);

void tasks_forget_exited(struct tasks *tasks, int64_t before);
void tasks_change_segment(struct tasks *tasks, struct copier *copier);
// Reports nothing. Accepts a zeroed struct.
void tasks_free(struct tasks *tasks);

#endif
