// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Where a thread really is while the kernel takes it through a uprobe, which its saved registers do not say.
#ifndef CULPRIT_RECORD_LINUX_BPF_PROBE_TRAP_X86_64_H
#define CULPRIT_RECORD_LINUX_BPF_PROBE_TRAP_X86_64_H

#include "record/linux/bpf/maps.h"
#include "record/linux/bpf/registers_x86_64.h"
#include "record/linux/bpf/return_stub_x86_64.h"

enum {
    NESTED_RETURNS_MAX = 8,
    // From Linux 6.11 the trampoline pushes three registers, makes a system call, pops two and returns.
    TRAMPOLINE_SIZE = 17,
    TRAMPOLINE_PUSHES = 3 * UNWIND_WORD,
    TRAMPOLINE_FIRST_POP = 13,
    TRAMPOLINE_SECOND_POP = 15,
};

struct return_instance {
    unsigned long stack; // where the return address was
    unsigned long orig_ret_vaddr;
    struct return_instance *next;
} KERNEL_TYPE;

struct xol_area {
    unsigned long vaddr;
} KERNEL_TYPE;

struct mm_struct___uprobes {
    struct uprobes_state {
        struct xol_area *xol_area;
    } KERNEL_TYPE uprobes_state;
} KERNEL_TYPE;

struct uprobe_task {
    struct return_instance *return_instances;
    unsigned long vaddr;
    unsigned long xol_vaddr; // 0 between steps
} KERNEL_TYPE;

struct task_struct___uprobes {
    struct uprobe_task *utask;
} KERNEL_TYPE;

static __always_inline struct probe_hit *probe_hit_for(uint64_t address)
{
    uint32_t index = address * HASH_SCATTER >> (64 - PROBE_HIT_BITS);
    return bpf_map_lookup_elem(&shared_hits, &index);
}

static __always_inline uint64_t probe_place(const struct task_struct *task, uint64_t address)
{
    return address ^ (uint64_t)task->tgid << 40;
}

static __always_inline void probe_hit_put(const struct task_struct *task, uint64_t address, uint64_t value)
{
    struct probe_hit *hit = probe_hit_for(address);
    if (hit)
        *hit = (struct probe_hit){probe_place(task, address), value};
}

// For the program of a uprobe to call first.
static __always_inline void probe_hit_note(const struct task_struct *task, const struct pt_regs *registers)
{
    probe_hit_put(task, registers->ip, registers->sp);
}

// For a function whose return is probed. While the kernel takes its return address, and while it gives it
// back, that is neither on the stack nor in the kernel's list.
static __always_inline void probe_call_note(const struct task_struct *task, const struct pt_regs *registers)
{
    uint64_t return_address = 0;
    bpf_probe_read_user(&return_address, sizeof return_address, (void *)registers->sp);
    probe_hit_put(task, registers->sp, return_address);
}

// What this CPU last noted, or 0: the stack pointer at a probe's address, or the return address at a stack's.
static __always_inline uint64_t probe_hit_find(const struct task_struct *task, uint64_t address)
{
    const struct probe_hit *hit = probe_hit_for(address);
    return hit && hit->place == probe_place(task, address) ? hit->value : 0;
}

// In making a push for the thread, the kernel moves the stack pointer before the address.
static __always_inline void probe_push_undo(const struct task_struct *task,
                                            struct unwind_registers *registers)
{
    if (probe_hit_find(task, registers->pc) == registers_stack_pointer(registers) + UNWIND_WORD)
        registers->value[UNWIND_RSP] += UNWIND_WORD;
}

// The trap leaves the address one byte on, until the kernel puts it back. A thread is also there once the
// kernel has done a one-byte push for it, or at another probe that follows at once.
__noinline int probe_trap_undo(struct unwind_registers *registers)
{
    const struct task_struct *task = bpf_get_current_task_btf();
    if (!registers)
        return 0;
    probe_push_undo(task, registers);
    uint64_t before = probe_hit_find(task, registers->pc - 1);
    if (!before)
        return 0;
    uint64_t stack_pointer = registers_stack_pointer(registers);
    if (stack_pointer != before - UNWIND_WORD && stack_pointer != probe_hit_find(task, registers->pc))
        registers->pc--;
    return 0;
}

// NULL unless the task has met a probe.
static __always_inline struct uprobe_task *probed_task(struct task_struct *current)
{
    struct task_struct___uprobes *task = (void *)current;
    return bpf_core_field_exists(task->utask) ? task->utask : NULL;
}

// The kernel single-steps a copy of a probed instruction, on a page that has no unwind rules.
static __always_inline void leave_probe_copy(struct uprobe_task *probed, struct unwind_registers *registers)
{
    const uint64_t longest_instruction = 15;
    uint64_t progress = registers->pc - probed->xol_vaddr;
    if (progress <= longest_instruction)
        registers->pc = probed->vaddr + progress;
}

// A thread in a shortcut has only the return left to make, and no unwind rule says so.
__noinline int shortcut_finish(struct unwind_registers *registers)
{
    if (!registers)
        return 0;
    uint64_t address = registers->pc, mark = 0;
    struct near_jump jump = {0};
    if ((address + sizeof jump) % PADDING_ALIGNMENT == 0)
        bpf_probe_read_user(&jump, sizeof jump, (void *)address);
    if (jump.opcode == OPCODE_NEAR_JUMP)
        address += sizeof jump + jump.distance;
    if (address % STUB_PAGE_SIZE < STUB_PAGE_SIZE - STUB_SIZE)
        return 0;
    bpf_probe_read_user(&mark, sizeof mark, (void *)((address | (STUB_PAGE_SIZE - 1)) + 1 - sizeof mark));
    if (mark != STUB_MARK)
        return 0;
    bpf_probe_read_user(&registers->pc, sizeof registers->pc, (void *)registers_stack_pointer(registers));
    registers->value[UNWIND_RSP] += UNWIND_WORD;
    registers->pc_is_return = 1;
    return 0;
}

// What a return probe puts in place of a return address.
static __always_inline uint64_t probe_trampoline(struct mm_struct *memory)
{
    struct mm_struct___uprobes *mm = (void *)memory;
    return bpf_core_field_exists(mm->uprobes_state.xol_area) ? mm->uprobes_state.xol_area->vaddr : 0;
}

// Moves registers that are in the trampoline to where it leads. Returns whether that is known.
__noinline int probe_return_undo(struct unwind_registers *registers, uint64_t progress)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct uprobe_task *probed = probed_task(task);
    if (!registers || !probed)
        return false;
    uint64_t stack_pointer = registers_stack_pointer(registers);
    uint64_t pushed = registers->pc_is_return ? 0 : TRAMPOLINE_PUSHES;
    struct return_instance *instance = BPF_CORE_READ(probed, return_instances);
    registers->pc_is_return = 1;
    for (int depth = 0; depth < NESTED_RETURNS_MAX && instance; depth++) {
        uint64_t after_return = BPF_CORE_READ(instance, stack) + UNWIND_WORD;
        if (after_return - stack_pointer <= pushed) {
            registers->pc = BPF_CORE_READ(instance, orig_ret_vaddr);
            registers->value[UNWIND_RSP] = after_return;
            return true;
        }
        instance = BPF_CORE_READ(instance, next);
    }
    // The kernel does not know the call yet, or has forgotten it.
    uint64_t slot = stack_pointer - UNWIND_WORD, address = 0;
    if (progress >= TRAMPOLINE_FIRST_POP) {
        // It leaves the address in the outermost of the three words, in place of the result.
        slot = stack_pointer +
               (progress < TRAMPOLINE_SECOND_POP ? 2 : progress == TRAMPOLINE_SECOND_POP) * UNWIND_WORD;
        bpf_probe_read_user(&address, sizeof address, (void *)slot);
    } else if (progress != 0) {
        return false;
    }
    if (address == 0 || address == ((struct pt_regs *)bpf_task_pt_regs(task))->ax)
        address = probe_hit_find(task, slot);
    registers->pc = address;
    registers->value[UNWIND_RSP] = slot + UNWIND_WORD;
    return address != 0;
}

#endif
