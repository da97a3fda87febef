#include "record/linux/counters/names.h"

#include <stddef.h>

// clang-format off
const char *const counter_names[] = {
    "cpu", "cpu.user", "cpu.system", "cpu.interrupts", "cpu.steal", "cpu.iowait", "cpu.core", "switches",
    "interrupts", "threads", "threads.started", "threads.runnable", "threads.blocked", "handles",
    "memory.used", "memory.available", "memory.free", "memory.cached", "memory.dirty", "memory.kernel",
    "memory.promised", "memory.resident", "memory.private", "memory.committed", "memory.virtual",
    "memory.swapped", "swap.used", "swap.in", "swap.out", "faults", "faults.hard", "disk.read", "disk.write",
    "disk.reads", "disk.writes", "disk.busy", "disk.queue", "io.read", "io.write", "io.read.disk",
    "io.write.disk", "network.received", "network.received.packets", "network.received.dropped",
    "network.sent", "network.sent.packets", "network.sent.dropped", "pressure.cpu", "pressure.memory",
    "pressure.io", "pressure.memory.full", "pressure.io.full", NULL,
};
// clang-format on
