// Which of a process's files are loaded for good: its program, and the libraries that the program names,
// itself or through one another. The rest came by dlopen. No state is kept.
#ifndef CULPRIT_RECORD_LINUX_PROBING_LINKAGE_H
#define CULPRIT_RECORD_LINUX_PROBING_LINKAGE_H

#include "record/linux/probing/binaries.h"

// `tid` is a live thread of the process. False when in doubt.
bool linkage_keeps_loaded(const struct binary *binary, uint32_t pid, uint32_t tid);

#endif
