// Spares a probed return the kernel's single step, which is most of what a probed call costs. In a running
// process, the `ret` becomes a jump to a stub that reports it with one system call, and then returns. No
// return address changes, and besides the `ret` only bytes that never run are written. No state is kept.
#ifndef CULPRIT_RECORD_LINUX_PROBING_SHORTCUTS_H
#define CULPRIT_RECORD_LINUX_PROBING_SHORTCUTS_H

#include "record/linux/probing/binaries.h"
#include "record/linux/probing/landings.h"

enum {
    // The stub reports only while this unused byte of the ELF header holds a uprobe. The kernel removes that
    // however the recorder ends.
    SHORTCUT_SWITCH_OFFSET = 12
};

// Whether the kernel and the file's layout allow any.
bool shortcuts_suit(const struct elf_image *code);

// The return at `file_offset` holds a uprobe. That stays if there is no room, no right to write, or a tracer.
void shortcut_write(const struct binary *binary, const struct landings *landings, uint64_t file_offset,
                    uint32_t pid);

// Puts back the returns among `file_offsets`, unless another recording still has the switch on. The stub
// stays, as a thread may be in it.
void shortcuts_remove(const struct binary *binary, const u64_array *file_offsets, uint32_t pid);

#endif
