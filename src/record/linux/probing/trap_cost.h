// Measures what it costs a thread on this machine to stop at a probe, by probing the recorder itself.
#ifndef CULPRIT_RECORD_LINUX_PROBING_TRAP_COST_H
#define CULPRIT_RECORD_LINUX_PROBING_TRAP_COST_H

#include "record/linux/probing/attachments.h"

// In nanoseconds, by how the kernel then runs the instruction.
struct trap_cost {
    int64_t emulated, stepped;
    int64_t by_stub; // a return by a shortcut, which is no trap
};

// `program` must ignore the recorder.
bool trap_cost_measure(const struct bpf_program *program, bool has_stubs, struct trap_cost *out,
                       struct error *err);

#endif
