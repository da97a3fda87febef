// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Where a thread really is while the kernel takes it through a uprobe, which its saved registers do not say.
#ifndef CULPRIT_RECORD_LINUX_BPF_PROBE_TRAP_X86_64_H
#define CULPRIT_RECORD_LINUX_BPF_PROBE_TRAP_X86_64_H

#include "record/linux/bpf/maps.h"
#include "record/linux/bpf/registers_x86_64.h"

struct uprobe_task {
    unsigned long vaddr;
    unsigned long xol_vaddr; // 0 between steps
} KERNEL_TYPE;

struct task_struct___uprobes {
    struct uprobe_task *utask;
} KERNEL_TYPE;

static __always_inline struct probe_hit *probe_hit_for(uint64_t address)
{
    const uint64_t scatter = 0x9e3779b97f4a7c15;
    uint32_t index = address * scatter >> (64 - PROBE_HIT_BITS);
    return bpf_map_lookup_elem(&shared_hits, &index);
}

static __always_inline uint64_t probe_place(const struct task_struct *task, uint64_t address)
{
    return address ^ (uint64_t)task->tgid << 40;
}

// For the program of a uprobe to call first.
static __always_inline void probe_hit_note(const struct task_struct *task, const struct pt_regs *registers)
{
    struct probe_hit *hit = probe_hit_for(registers->ip);
    if (hit)
        *hit = (struct probe_hit){probe_place(task, registers->ip), registers->sp};
}

// The stack pointer at this CPU's last hit of a probe at `address`, or 0.
static __always_inline uint64_t probe_hit_find(const struct task_struct *task, uint64_t address)
{
    const struct probe_hit *hit = probe_hit_for(address);
    return hit && hit->place == probe_place(task, address) ? hit->stack_pointer : 0;
}

// The trap leaves the address one byte on, until the kernel puts it back. A thread is also there once the
// kernel has done a one-byte push for it, or at another probe that follows at once.
__noinline int probe_trap_undo(struct unwind_registers *registers)
{
    const struct task_struct *task = bpf_get_current_task_btf();
    uint64_t before = registers ? probe_hit_find(task, registers->pc - 1) : 0;
    if (!before)
        return 0;
    uint64_t stack_pointer = registers_stack_pointer(registers);
    if (stack_pointer != before - UNWIND_WORD && stack_pointer != probe_hit_find(task, registers->pc))
        registers->pc--;
    return 0;
}

// The kernel single-steps a copy of a probed instruction, on a page that has no unwind rules.
static __always_inline void leave_probe_copy(struct task_struct *current, struct unwind_registers *registers)
{
    const uint64_t longest_instruction = 15;
    struct task_struct___uprobes *task = (void *)current;
    struct uprobe_task *probed = bpf_core_field_exists(task->utask) ? task->utask : NULL;
    if (!probed)
        return;
    uint64_t progress = registers->pc - BPF_CORE_READ(probed, xol_vaddr);
    if (progress <= longest_instruction)
        registers->pc = BPF_CORE_READ(probed, vaddr) + progress;
}

#endif
