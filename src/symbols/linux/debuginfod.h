// Fetches files by build id from the servers in DEBUGINFOD_URLS, through elfutils' client and its cache.
// Does nothing where that variable is unset or empty. Any thread may call this.
#ifndef CULPRIT_SYMBOLS_LINUX_DEBUGINFOD_H
#define CULPRIT_SYMBOLS_LINUX_DEBUGINFOD_H

#include <stdbool.h>
#include <stdint.h>

enum debuginfod_kind {
    DEBUGINFOD_DEBUG_FILE,
    DEBUGINFOD_PROGRAM
};

// The file's path in the cache, for free(), or NULL. The caller must check the build id, and remove a file
// that is wrong. It gives up after `patience_ns` of silence, unless that is 0.
char *debuginfod_fetch(enum debuginfod_kind kind, const char *build_id, bool retries_miss,
                       int64_t patience_ns);

// Fetches that are under way fail within a second, and later ones at once.
void debuginfod_give_up(void);

#endif
