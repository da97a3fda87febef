// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The registers that x86-64 saves on entering the kernel, and how they start an unwind.
#ifndef CULPRIT_RECORD_LINUX_BPF_REGISTERS_X86_64_H
#define CULPRIT_RECORD_LINUX_BPF_REGISTERS_X86_64_H

#include "record/linux/bpf/kernel_types.h"
#include "unwind/rule_x86_64.h"

// This layout is part of the kernel's ABI, so it needs no relocation.
struct pt_regs {
    unsigned long r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di;
    unsigned long orig_ax, ip, cs, flags, sp, ss;
};

// Tells bpf_tracing.h to use the kernel's names for them.
#define __VMLINUX_H__ // NOLINT(bugprone-reserved-identifier)
#include <bpf/bpf_tracing.h>

enum {
    PRIVILEGE_MASK = 3,
    SELECTOR_MASK = 0xffff,
    USER_32_BIT_CODE = 0x23,
};

static __always_inline bool registers_in_user_mode(const struct pt_regs *saved)
{
    return (saved->cs & PRIVILEGE_MASK) != 0;
}

// Returns false for 32-bit code, of which only the instruction pointer can be used.
static __always_inline bool registers_load(struct unwind_registers *out, const struct pt_regs *saved)
{
    out->value[UNWIND_RAX] = saved->ax;
    out->value[UNWIND_RDX] = saved->dx;
    out->value[UNWIND_RCX] = saved->cx;
    out->value[UNWIND_RBX] = saved->bx;
    out->value[UNWIND_RSI] = saved->si;
    out->value[UNWIND_RDI] = saved->di;
    out->value[UNWIND_RBP] = saved->bp;
    out->value[UNWIND_RSP] = saved->sp;
    out->value[UNWIND_R8] = saved->r8;
    out->value[UNWIND_R9] = saved->r9;
    out->value[UNWIND_R10] = saved->r10;
    out->value[UNWIND_R11] = saved->r11;
    out->value[UNWIND_R12] = saved->r12;
    out->value[UNWIND_R13] = saved->r13;
    out->value[UNWIND_R14] = saved->r14;
    out->value[UNWIND_R15] = saved->r15;
    out->pc = saved->ip;
    out->known = UNWIND_ALL_KNOWN;
    out->pc_is_return = 0;
    out->by_frame_pointer = 0;
    return (saved->cs & SELECTOR_MASK) != USER_32_BIT_CODE;
}

static __always_inline uint64_t registers_stack_pointer(const struct unwind_registers *registers)
{
    return registers->value[UNWIND_RSP];
}

static __always_inline uint64_t registers_frame_pointer(const struct unwind_registers *registers)
{
    return registers->value[UNWIND_RBP];
}

struct thread_struct___pointer {
    unsigned long fsbase;
} KERNEL_TYPE;

struct task_struct___pointer {
    struct thread_struct___pointer thread;
} KERNEL_TYPE;

// What pthread_self returns.
static __always_inline uint64_t task_thread_pointer(const void *task)
{
    return BPF_CORE_READ((const struct task_struct___pointer *)task, thread.fsbase);
}

#endif
