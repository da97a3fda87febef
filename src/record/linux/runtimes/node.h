// Node.js: has V8 list its code in a perf map, and clears away what that leaves. Recorder's thread only.
#ifndef CULPRIT_RECORD_LINUX_RUNTIMES_NODE_H
#define CULPRIT_RECORD_LINUX_RUNTIMES_NODE_H

#include "record/linux/runtimes/guest.h"

// Returns whether the map is our doing.
bool node_prepare(struct launch *launch);

void node_found(struct guest *guest);
void node_thread_started(struct guest *guest);
// With `we_asked`, removes the files of a process that has ended.
void node_forget(struct source *source, struct guest *guest, bool we_asked);

#endif
