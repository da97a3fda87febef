// One program's shared memory, and this recording's session in it.
#ifndef CULPRIT_RECORD_LINUX_PROVIDERS_AREA_H
#define CULPRIT_RECORD_LINUX_PROVIDERS_AREA_H

#include "record/linux/providers/ring.h"

struct provider_session {
    uint64_t serial;
    const char *filter;
    bool wants_stacks;
};

struct provider_area {
    int fd;
    uint32_t pid;
    uint64_t inode;
    struct culprit_area_ *shared;
    uint32_t session; // our index in it
    uint64_t serial;
    struct provider_ring rings[CULPRIT_RINGS_];
    bool is_starting; // when it was opened; if that failed, it can be tried again
};

// The inode of the area that `path` leads to; 0 if it leads to none.
uint64_t provider_area_inode(const char *path);
// Opens an area by a path under /proc, and takes up our session or claims a free one.
bool provider_area_open(const char *path, uint32_t pid, const struct provider_session *session,
                        struct provider_area *out, struct error *err);
// Tells the program that we are alive. False once it has exited or called exec.
bool provider_area_renew(struct provider_area *area);
// Has the program stop writing.
void provider_area_silence(struct provider_area *area);
// Frees the session and the memory of its rings.
void provider_area_close(struct provider_area *area);

// Appends the path of each area of a running process, for free().
void provider_area_search(uint32_t pid, text_array *paths);

// Where new processes hand over their areas; -1 on failure.
int provider_listen(uint64_t serial, struct error *err);
// Takes the descriptor that a connection sent. False if it has not come yet; -1 if it never will.
bool provider_receive(int connection, uint32_t *pid, int *area_fd);

#endif
