// Follows the perf map or jitdump file of a process as it grows, to name its generated code.
// Recorder's thread only.
#ifndef CULPRIT_RECORD_LINUX_RUNTIMES_JIT_FILES_H
#define CULPRIT_RECORD_LINUX_RUNTIMES_JIT_FILES_H

#include "record/linux/runtimes/guest.h"
#include "symbols/jit/code.h"

// A runtime announces its jitdump file by mapping it. A new one takes the place of one that is deleted.
bool jit_files_is_dump(const char *path);
void jit_files_use_dump(struct guest *guest, const char *path);
bool jit_files_have_dump(const struct guest *guest);
bool jit_files_dump_is_deleted(const struct guest *guest);

// `moment` is on CLOCK_MONOTONIC, or JIT_LATEST. NULL if the files do not cover the address, or not yet.
// Valid until the next call.
const struct jit_function *jit_files_find(struct guest *guest, uint64_t address, int64_t moment);
location_id jit_files_location(const struct guest *guest, const struct jit_function *function,
                               uint64_t address, struct trace *trace);

// Whether it ran generated code and has no file that names any.
bool jit_files_are_missing(const struct guest *guest);

// Deletes the files in its /tmp, for a process that wrote them only because we asked.
void jit_files_remove(const struct guest *guest, bool includes_dump);

void jit_files_forget(struct guest *guest);

#endif
