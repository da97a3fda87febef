// SPDX-License-Identifier: MIT OR GPL-2.0-only
// What BPF programs must know of the code that probing/shortcuts.h writes into a process. Plain values,
// included from both sides.
#ifndef CULPRIT_RECORD_LINUX_BPF_RETURN_STUB_X86_64_H
#define CULPRIT_RECORD_LINUX_BPF_RETURN_STUB_X86_64_H

#include <stdint.h>

// uprobe(2). Outside the kernel's own trampoline it only fails, and no seccomp filter sees it.
#define STUB_SYSCALL 336
#define STUB_SIZE 80                 // it ends a page
#define STUB_MARK 0x21746972706c7563 // "culprit!", the stub's last word

enum {
    STUB_PAGE_SIZE = 4096,
    PADDING_ALIGNMENT = 8, // of the end of a jump to it
    OPCODE_NEAR_JUMP = 0xe9,
};

struct near_jump {
    uint8_t opcode;
    int32_t distance;
} __attribute__((packed));

#endif
