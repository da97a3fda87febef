// Finds functions in the files that a target has mapped, and attaches BPF programs to them. A file is
// reached through the descriptor that the recorder holds, so it may be deleted, or in a container.
// One thread at a time.
#ifndef CULPRIT_RECORD_LINUX_UPROBES_H
#define CULPRIT_RECORD_LINUX_UPROBES_H

#include "record/linux/bpf_links.h"
#include "record/linux/code_files.h"
#include "record/linux/source.h"

// Visits each function of the file's own symbol tables: every alias, perhaps twice, under its mangled name.
// The name lasts as long as the file. For demangled names and debug files, see elf_symbols_each_function.
typedef void uprobe_function_visitor(void *context, const char *name, uint64_t file_offset, uint64_t size);
void uprobes_each_function(const struct code_file *file, uprobe_function_visitor *visit, void *context);

enum {
    UPROBE_EVERY_PROCESS = -1
};

struct uprobe_place {
    const struct code_file *file;
    uint64_t file_offset;
    int pid;         // all its threads, and none of its children; no other process is slowed
    bool on_return;  // it replaces the return address, which an exception cannot then pass
    uint64_t cookie; // for bpf_get_attach_cookie
};

#define NO_FIRST_THREAD                                                                                      \
    "the first thread of process %u has exited, and without it the kernel cannot probe that process alone; " \
    "use --all"

// Call it before probing a known process alone. It fails where a probe would be set without complaint, and
// never fire; sources/first_thread.c fails the recording if that comes about later.
bool uprobes_claim_process(const struct source *source, uint32_t pid, struct error *err);
// `program` has the section "uprobe". A process that has ended is no failure.
bool uprobes_attach(bpf_links *links, const struct bpf_program *program, struct uprobe_place place,
                    struct error *err);

#endif
