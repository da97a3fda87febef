#include "record/linux/providers/area.h"

#include <inttypes.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/vfs.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "record/linux/procfs.h"

#define AREA_LINK "/memfd:" CULPRIT_AREA_NAME_ " (deleted)"

_Static_assert(sizeof(struct culprit_area_) <= CULPRIT_HEAD_SIZE_, "the rings follow the head");

uint64_t provider_area_inode(const char *path)
{
    char target[sizeof AREA_LINK];
    struct stat status;
    bool is_area = readlink(path, target, sizeof target) == (ssize_t)strlen(AREA_LINK) &&
                   memcmp(target, AREA_LINK, strlen(AREA_LINK)) == 0;
    return is_area && stat(path, &status) == 0 ? status.st_ino : 0;
}

// Only memory that cannot shrink or run out is safe to touch: anything else could raise SIGBUS in us.
static bool map_area(struct provider_area *area)
{
    struct stat status;
    struct statfs system;
    int seals = fcntl(area->fd, F_GET_SEALS);
    if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(area->fd, &status) != 0 ||
        status.st_size != CULPRIT_AREA_SIZE_ || fstatfs(area->fd, &system) != 0 ||
        system.f_type != TMPFS_MAGIC)
        return false;
    void *shared = mmap(NULL, CULPRIT_AREA_SIZE_, PROT_READ | PROT_WRITE, MAP_SHARED, area->fd, 0);
    area->shared = shared == MAP_FAILED ? NULL : shared;
    area->inode = status.st_ino;
    return area->shared != NULL;
}

static size_t rings_offset(const struct provider_area *area)
{
    return CULPRIT_HEAD_SIZE_ + area->session * CULPRIT_SESSION_SIZE_;
}

static void discard_rings(const struct provider_area *area)
{
    fallocate(area->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)rings_offset(area),
              CULPRIT_SESSION_SIZE_);
}

static bool find_own_session(struct provider_area *area)
{
    for (area->session = 0; area->session < CULPRIT_SESSIONS_MAX_; area->session++)
        if (CULPRIT_LOAD_(area->shared->sessions[area->session].serial) == area->serial)
            return true;
    return false;
}

// Whoever moves a lease that has run out owns the session. A free one's lease is 0.
static bool claim_session(struct provider_area *area, const struct provider_session *wanted)
{
    for (area->session = 0; area->session < CULPRIT_SESSIONS_MAX_; area->session++) {
        struct culprit_session_ *session = &area->shared->sessions[area->session];
        uint64_t lease = CULPRIT_LOAD_(session->lease);
        if (lease > culprit_now_() || !__atomic_compare_exchange_n(&session->lease, &lease, culprit_lease_(),
                                                                   false, __ATOMIC_ACQ_REL, __ATOMIC_RELAXED))
            continue;
        __atomic_fetch_and(&area->shared->active, ~(1U << area->session), __ATOMIC_ACQ_REL);
        discard_rings(area);
        memset(session->rings, 0, sizeof session->rings);
        snprintf(session->filter, sizeof session->filter, "%s", wanted->filter);
        session->owner = geteuid();
        session->wants_stacks = wanted->wants_stacks;
        CULPRIT_STORE_(session->serial, area->serial);
        return true;
    }
    return false;
}

static void release_area(struct provider_area *area)
{
    if (area->shared)
        munmap(area->shared, CULPRIT_AREA_SIZE_);
    close(area->fd);
}

bool provider_area_open(const char *path, uint32_t pid, const struct provider_session *session,
                        struct provider_area *out, struct error *err)
{
    *out = (struct provider_area){open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY), pid,
                                  .serial = session->serial};
    if (out->fd < 0)
        return error_set(err, "%s", strerror(errno));
    bool ok = map_area(out) || error_set(err, "its shared memory is not the SDK's");
    out->is_starting = ok && !CULPRIT_LOAD_(out->shared->names_used);
    if (ok && !find_own_session(out)) {
        if (out->is_starting) // it would write over a session that we claimed
            ok = error_set(err, "it is still starting");
        else if (!claim_session(out, session))
            ok = error_set(err, "%d other recordings have them; stop one", CULPRIT_SESSIONS_MAX_);
    }
    if (!ok) {
        release_area(out);
        return false;
    }
    for (size_t i = 0; i < CULPRIT_RINGS_; i++)
        out->rings[i] = (struct provider_ring){
            &out->shared->sessions[out->session].rings[i],
            (uint8_t *)out->shared + rings_offset(out) + i * CULPRIT_RING_SIZE_, CULPRIT_RING_SIZE_};
    provider_area_renew(out);
    return true;
}

static bool is_still_ours(const struct provider_area *area)
{
    return CULPRIT_LOAD_(area->shared->sessions[area->session].serial) == area->serial;
}

bool provider_area_renew(struct provider_area *area)
{
    if (!is_still_ours(area))
        return false;
    CULPRIT_STORE_(area->shared->sessions[area->session].lease, culprit_lease_());
    __atomic_fetch_or(&area->shared->active, 1U << area->session, __ATOMIC_RELEASE);
    return flock(area->fd, LOCK_EX | LOCK_NB) != 0 || flock(area->fd, LOCK_UN) != 0;
}

void provider_area_silence(struct provider_area *area)
{
    if (is_still_ours(area))
        __atomic_fetch_and(&area->shared->active, ~(1U << area->session), __ATOMIC_RELEASE);
}

void provider_area_close(struct provider_area *area)
{
    provider_area_silence(area);
    if (is_still_ours(area)) {
        discard_rings(area);
        CULPRIT_STORE_(area->shared->sessions[area->session].serial, 0);
        CULPRIT_STORE_(area->shared->sessions[area->session].lease, 0);
    }
    release_area(area);
}

// Another recorder has the area open too, but without the program's lock.
static bool holds_lock(uint32_t pid, const char *descriptor)
{
    struct buffer info = {0};
    bool holds = procfs_read(&info, "/proc/%" PRIu32 "/fdinfo/%s", pid, descriptor) &&
                 strstr(buffer_text(&info), "FLOCK");
    buffer_free(&info);
    return holds;
}

// False if the folder has no area, of the process's own or not.
static bool search_folder(uint32_t pid, const char *name, text_array *paths)
{
    struct arena arena = {0};
    struct error ignored;
    text_array entries = {0};
    bool has_area = false;
    const char *folder = arena_format(&arena, "/proc/%" PRIu32 "/%s", pid, name);
    folder_list(folder, &arena, &entries, &ignored);
    ARRAY_EACH (entry, &entries) {
        const char *path = arena_format(&arena, "%s/%s", folder, *entry);
        if (!provider_area_inode(path))
            continue;
        has_area = true;
        if (strcmp(name, "fd") != 0 || holds_lock(pid, *entry))
            array_push(paths, xstrdup(path));
    }
    array_free(&entries);
    arena_free(&arena);
    return has_area;
}

// The list of mappings is one read, where a server's descriptors are thousands.
void provider_area_search(uint32_t pid, text_array *paths)
{
    struct buffer maps = {0};
    if (procfs_read_process(&maps, pid, "maps") && strstr(buffer_text(&maps), AREA_LINK)) {
        uint32_t tid = procfs_live_thread(pid);
        if (!search_folder(tid, "fd", paths)) // it has closed it, as daemons do; only root can go on
            search_folder(tid, "map_files", paths);
    }
    buffer_free(&maps);
}

int provider_listen(uint64_t serial, struct error *err)
{
    struct sockaddr_un address;
    socklen_t size = culprit_address_(serial, &address);
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (listener >= 0 && bind(listener, (struct sockaddr *)&address, size) == 0 &&
        listen(listener, SOMAXCONN) == 0)
        return listener;
    error_set(err, "cannot listen for providers: %s", strerror(errno));
    if (listener >= 0)
        close(listener);
    return -1;
}

bool provider_receive(int connection, uint32_t *pid, int *area_fd)
{
    union {
        struct cmsghdr header;
        char bytes[CMSG_LEN(sizeof(int))]; // no padding, which would let a second descriptor in
    } control;
    char byte;
    struct msghdr message = {.msg_iov = &(struct iovec){&byte, 1},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control.bytes};
    struct ucred peer = {0};
    getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    *pid = (uint32_t)peer.pid;
    *area_fd = -1;
    ssize_t size = recvmsg(connection, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    const struct cmsghdr *header = size > 0 ? CMSG_FIRSTHDR(&message) : NULL;
    if (header && header->cmsg_type == SCM_RIGHTS && header->cmsg_len == CMSG_LEN(sizeof(int)))
        memcpy(area_fd, CMSG_DATA(header), sizeof(int));
    return size >= 0 || errno != EAGAIN;
}
