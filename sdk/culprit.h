// The culprit SDK: events, spans and counters on the same timeline as a recording's samples and waits.
// One header for C99 and C++11, with nothing to link. SPDX-License-Identifier: MIT
//
//     CULPRIT_PROVIDER(shop, "Shop");
//
//     void serve(const struct order *order)
//     {
//         CULPRIT_SCOPE(shop, "order", CULPRIT_TEXT("item", order->item));
//         CULPRIT_EVENT(shop, "priced", CULPRIT_INT("cents", price(order)));
//     }
//
//     $ culprit record --provider Shop -- ./server
//
// Fields are evaluated only while a recording wants them. Any thread may write, and none ever waits.
// With CULPRIT_DISABLE defined, or on anything but 64-bit Linux, it all compiles to nothing.
// Names that end in an underscore are not for programs.
#ifndef CULPRIT_SDK_H
#define CULPRIT_SDK_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

// As in ETW. `--provider NAME:LEVEL` takes the events at that level and below.
enum {
    CULPRIT_CRITICAL = 1,
    CULPRIT_ERROR,
    CULPRIT_WARNING,
    CULPRIT_INFO,
    CULPRIT_VERBOSE
};

// Defines a provider, in one file. Other files of the same program or shared library declare it.
#define CULPRIT_PROVIDER(provider, name)                                                                     \
    CULPRIT_DECLARE_PROVIDER(provider);                                                                      \
    __attribute__((constructor(101))) static void culprit_register_##provider(void)                          \
    {                                                                                                        \
        culprit_register_(name);                                                                             \
    }                                                                                                        \
    struct culprit_provider provider = {name, {0}, {0}, {0}}
#define CULPRIT_DECLARE_PROVIDER(provider) CULPRIT_EXTERN_ CULPRIT_HIDDEN_ struct culprit_provider provider

// Each takes a name, and then any number of fields. Names of events and fields are string literals.
#define CULPRIT_EVENT(provider, ...) CULPRIT_EVENT_AT(provider, CULPRIT_INFO, 0, __VA_ARGS__)
#define CULPRIT_EVENT_AT(provider, level, keywords, ...)                                                     \
    CULPRIT_EMIT_(provider, level, keywords, CULPRIT_KIND_EVENT_, NULL, __VA_ARGS__, culprit_last_field_())
// Begins a `struct culprit_span`, which any thread may end with culprit_span_end.
#define CULPRIT_SPAN_BEGIN(provider, span, ...)                                                              \
    do {                                                                                                     \
        (span)->sessions_ = 0;                                                                               \
        CULPRIT_EMIT_(provider, CULPRIT_INFO, 0, CULPRIT_KIND_BEGIN_, span, __VA_ARGS__,                     \
                      culprit_last_field_());                                                                \
    } while (0)
// A span that lasts until the enclosing block is left.
#define CULPRIT_SCOPE(provider, ...)                                                                         \
    CULPRIT_SCOPE_(CULPRIT_JOIN_(culprit_scope_, __LINE__), provider, __VA_ARGS__)
#define CULPRIT_COUNTER(provider, name, value)                                                               \
    CULPRIT_EMIT_(provider, CULPRIT_INFO, 0, CULPRIT_KIND_COUNTER_, NULL, name,                              \
                  CULPRIT_REAL("value", value), culprit_last_field_())
// For work that only serves events.
#define CULPRIT_ENABLED(provider, level, keywords) (CULPRIT_SESSIONS_(provider, level, keywords) != 0)

#define CULPRIT_INT(name, value)                                                                             \
    culprit_make_field_("" name, CULPRIT_TYPE_INT_, (uint64_t)(int64_t)(value), NULL)
#define CULPRIT_UINT(name, value) culprit_make_field_("" name, CULPRIT_TYPE_UINT_, (uint64_t)(value), NULL)
#define CULPRIT_HEX(name, value) culprit_make_field_("" name, CULPRIT_TYPE_HEX_, (uint64_t)(value), NULL)
#define CULPRIT_BOOL(name, value) culprit_make_field_("" name, CULPRIT_TYPE_BOOL_, (value) ? 1 : 0, NULL)
#define CULPRIT_REAL(name, value) culprit_real_field_("" name, (double)(value))
#define CULPRIT_TEXT(name, text) culprit_text_field_("" name, text)
#define CULPRIT_TEXT_N(name, text, size) culprit_sized_field_("" name, CULPRIT_TYPE_TEXT_, text, size)
#define CULPRIT_BYTES(name, bytes, size) culprit_sized_field_("" name, CULPRIT_TYPE_BYTES_, bytes, size)

struct culprit_span {
    uint64_t id_;
    uint32_t sessions_, ring_;
    void (*end_)(const struct culprit_span *span); // of the binary that began it
};
static inline void culprit_span_end(struct culprit_span *span);

// A thread's events and spans carry its current request id, 0 for none. To follow a request to another
// thread, pass the id with the work and set it there.
static inline uint64_t culprit_request_new(void);
static inline uint64_t culprit_request_get(void);
static inline void culprit_request_set(uint64_t request);

// The shared memory. A program makes one sealed memfd for each binary that has providers; a recorder maps it
// and claims a session in it. The recorder trusts none of it.

#define CULPRIT_AREA_NAME_ "culprit-sdk-1"         // the number changes with this layout
#define CULPRIT_VARIABLE_ "CULPRIT_RECORDINGS"     // "SERIAL OWNER STACKS FILTER;" for each, in hex
#define CULPRIT_SOCKET_PREFIX_ "culprit-provider-" // abstract; the session's serial follows, in hex

enum {
    CULPRIT_SESSIONS_MAX_ = 4,
    CULPRIT_RINGS_ = 4, // in a session; threads take them in turn
    CULPRIT_RING_SIZE_ = 32 << 20,
    CULPRIT_HEAD_SIZE_ = 1 << 20, // what comes before the rings
    CULPRIT_NAMES_SIZE_ = CULPRIT_HEAD_SIZE_ - (16 << 10),
    CULPRIT_FILTER_SIZE_ = 1024,
    CULPRIT_FIELD_SIZE_MAX_ = 4096, // longer text is cut
    CULPRIT_FIELDS_MAX_ = 64,
    CULPRIT_FRAMES_MAX_ = 256,
    CULPRIT_LEASE_SECONDS_ = 10,
    CULPRIT_SEALS_ = 7, // no shrinking, growing or further seals
};
#define CULPRIT_SESSION_SIZE_ ((size_t)CULPRIT_RINGS_ * CULPRIT_RING_SIZE_)
#define CULPRIT_AREA_SIZE_ (CULPRIT_HEAD_SIZE_ + CULPRIT_SESSIONS_MAX_ * CULPRIT_SESSION_SIZE_)

enum {
    CULPRIT_KIND_PROVIDER_ = 1,
    CULPRIT_KIND_EVENT_,
    CULPRIT_KIND_BEGIN_,
    CULPRIT_KIND_END_,
    CULPRIT_KIND_COUNTER_
};
enum {
    CULPRIT_TYPE_INT_ = 1,
    CULPRIT_TYPE_UINT_,
    CULPRIT_TYPE_HEX_,
    CULPRIT_TYPE_BOOL_,
    CULPRIT_TYPE_REAL_,
    CULPRIT_TYPE_TEXT_,
    CULPRIT_TYPE_BYTES_
};

// Positions count bytes for ever. Writers move `head`; the recorder zeroes what it has read and moves `tail`.
struct culprit_ring_ {
    __attribute__((aligned(64))) uint64_t head;
    uint64_t lost;
    __attribute__((aligned(64))) uint64_t tail;
};

struct culprit_session_ {
    uint64_t serial; // random; 0 while the session is free
    uint64_t lease;  // CLOCK_MONOTONIC time after which the recorder is taken for dead
    uint32_t owner, wants_stacks;
    char filter[CULPRIT_FILTER_SIZE_]; // "NAME:LEVEL:KEYWORDS," for each provider, in hex; NAME may end in *
    struct culprit_ring_ rings[CULPRIT_RINGS_];
};

// `names` holds a site for each provider and each place that has emitted: its kind, the provider's name, its
// own, then a type and a name for each field, and a zero. A site's id is its offset plus one.
struct culprit_area_ {
    uint32_t active;                                  // a bit for each session
    __attribute__((aligned(64))) uint32_t names_used; // 0 while the program is starting sessions of its own
    struct culprit_session_ sessions[CULPRIT_SESSIONS_MAX_];
    char names[CULPRIT_NAMES_SIZE_];
};

// 8-byte words follow: the request id if it has one, a span's id, each field (text as its size and then
// its bytes), and the return addresses.
struct culprit_record_ {
    uint32_t size; // with CULPRIT_WHOLE_ once it is written
    uint32_t site;
    uint64_t time;
    uint32_t tid;
    uint16_t frames;
    uint8_t kind, has_request;
};
enum {
    CULPRIT_WHOLE_ = 1,
    CULPRIT_PADDING_ = 2
}; // low bits of `size`

// The implementation.

struct culprit_provider {
    const char *name;
    uint64_t serials_[CULPRIT_SESSIONS_MAX_]; // of the session that the next two were read from
    uint64_t levels_[CULPRIT_SESSIONS_MAX_], keywords_[CULPRIT_SESSIONS_MAX_];
};

struct culprit_field_ {
    const char *name;
    int type;
    uint64_t word; // the value, or the size of `bytes`
    const void *bytes;
};

#ifdef __cplusplus
extern "C++" {
template <size_t count>
static inline const culprit_field_ *culprit_field_list_(const culprit_field_ (&fields)[count])
{
    return fields;
}

// An inline function's own static variable would be one for all binaries, whose sites differ.
template <class place> static inline uint32_t &culprit_site_of_()
{
    static uint32_t site;
    return site;
}
}
#define CULPRIT_EXTERN_ extern "C"
#define CULPRIT_FIELDS_(...) culprit_field_list_({__VA_ARGS__})
#define CULPRIT_DEFINE_SITE_                                                                                 \
    struct culprit_place_;                                                                                   \
    uint32_t &culprit_site_ = culprit_site_of_<culprit_place_>()
#else
#define CULPRIT_EXTERN_ extern
#define CULPRIT_FIELDS_(...) ((const struct culprit_field_[]){__VA_ARGS__})
#define CULPRIT_DEFINE_SITE_ static uint32_t culprit_site_
#endif

// Each binary has its own shared memory, so none may borrow another's provider.
#ifdef __ELF__
#define CULPRIT_HIDDEN_ __attribute__((visibility("hidden")))
#else
#define CULPRIT_HIDDEN_
#endif

#define CULPRIT_JOIN_(a, b) CULPRIT_PASTE_(a, b)
#define CULPRIT_PASTE_(a, b) a##b
#define CULPRIT_SCOPE_(span, provider, ...)                                                                  \
    __attribute__((cleanup(culprit_span_end))) struct culprit_span span;                                     \
    CULPRIT_SPAN_BEGIN(provider, &(span), __VA_ARGS__)
// Fields are made in the expression that writes them, since they may point into temporary objects.
#define CULPRIT_EMIT_(provider, level, keywords, kind, span, name, ...)                                      \
    do {                                                                                                     \
        uint32_t culprit_to_ = CULPRIT_SESSIONS_(provider, level, keywords);                                 \
        if (culprit_to_) {                                                                                   \
            CULPRIT_DEFINE_SITE_;                                                                            \
            culprit_emit_(&(provider), culprit_to_, &culprit_site_, kind, "" name,                           \
                          CULPRIT_FIELDS_(__VA_ARGS__), span);                                               \
        }                                                                                                    \
    } while (0)

static inline struct culprit_field_ culprit_make_field_(const char *name, int type, uint64_t word,
                                                        const void *bytes)
{
    struct culprit_field_ field = {name, type, word, bytes};
    return field;
}

static inline struct culprit_field_ culprit_last_field_(void)
{
    return culprit_make_field_(NULL, 0, 0, NULL);
}

static inline struct culprit_field_ culprit_real_field_(const char *name, double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return culprit_make_field_(name, CULPRIT_TYPE_REAL_, bits, NULL);
}

static inline struct culprit_field_ culprit_sized_field_(const char *name, int type, const void *bytes,
                                                         size_t size)
{
    const size_t most = CULPRIT_FIELD_SIZE_MAX_;
    return bytes ? culprit_make_field_(name, type, size < most ? size : most, bytes)
                 : culprit_make_field_(name, type, 0, "");
}

static inline struct culprit_field_ culprit_text_field_(const char *name, const char *text)
{
    return culprit_sized_field_(name, CULPRIT_TYPE_TEXT_, text, text ? strlen(text) : 0);
}

#if defined(CULPRIT_DISABLE) || !defined(__linux__) || !defined(__LP64__)

#define CULPRIT_SESSIONS_(provider, level, keywords) 0U
#define culprit_register_(name) (void)0
#define culprit_emit_(provider, to, site, kind, name, fields, span) ((void)(site), (void)(fields))

static inline void culprit_span_end(struct culprit_span *span)
{
    (void)span;
}

static inline uint64_t culprit_request_new(void)
{
    return 0;
}

static inline uint64_t culprit_request_get(void)
{
    return 0;
}

static inline void culprit_request_set(uint64_t request)
{
    (void)request;
}

#else

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

// Under names of our own, since a strict -std= hides these and what they take.
CULPRIT_EXTERN_ long culprit_syscall_(long number, ...) __asm__("syscall");
CULPRIT_EXTERN_ int culprit_clock_(int clock, int64_t *seconds_and_ns) __asm__("clock_gettime");
CULPRIT_EXTERN_ int culprit_backtrace_(void **frames, int most) __asm__("backtrace") __attribute__((weak));
enum {
    CULPRIT_MONOTONIC_ = 1,
    CULPRIT_MEMFD_FLAGS_ = 3,
    CULPRIT_ADD_SEALS_ = 1033,
    CULPRIT_DONT_DUMP_ = 16,
    CULPRIT_PEER_ = 17
};

#define CULPRIT_LOAD_(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define CULPRIT_STORE_(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)
#define CULPRIT_ADD_(place, value) __atomic_fetch_add(&(place), value, __ATOMIC_RELAXED)
#define CULPRIT_EACH_SESSION_(index, mask)                                                                   \
    for (uint32_t index = 0, culprit_rest_ = (mask) & ((1U << CULPRIT_SESSIONS_MAX_) - 1); culprit_rest_;    \
         (index)++, culprit_rest_ >>= 1)                                                                     \
        if (culprit_rest_ & 1)
#define CULPRIT_OUT_OF_LINE_ __attribute__((noinline, unused)) static
#define CULPRIT_PER_BINARY_ __attribute__((weak)) CULPRIT_HIDDEN_

struct culprit_state_ {
    const uint32_t *active; // the area's, or `mapped` until there is one
    struct culprit_area_ *area;
    uint32_t mapped; // sessions whose rings can be written; the rest cost no memory, even under mlockall
    uint32_t threads;
    int fd;
    uint64_t inode;
};

struct culprit_thread_ {
    uint64_t request;
    uint32_t spans;
    uint32_t tid, ring;
    // The last reading of the clock, the CPU's counter then, and its ns a tick in fixed point; 0 if unknown.
    uint64_t clock_time, clock_ticks, clock_scale;
    uint64_t last_time;
};

// NOLINTBEGIN(misc-definitions-in-headers): they are weak, so that there is nothing to link.
extern struct culprit_state_ culprit_state_;
CULPRIT_PER_BINARY_ struct culprit_state_ culprit_state_ = {&culprit_state_.mapped, NULL, 0, 0, -1, 0};
__attribute__((weak, visibility("default"))) __thread struct culprit_thread_ culprit_thread_;
__attribute__((weak, visibility("default"))) uint32_t culprit_requests_;
// NOLINTEND(misc-definitions-in-headers)

#define CULPRIT_SESSIONS_(provider, level, keywords)                                                         \
    (__builtin_expect(__atomic_load_n(culprit_state_.active, __ATOMIC_RELAXED) != 0, 0)                      \
         ? culprit_sessions_(&(provider), level, keywords)                                                   \
         : 0)

static inline uint64_t culprit_now_(void)
{
    int64_t now[2];
    culprit_clock_(CULPRIT_MONOTONIC_, now);
    return (uint64_t)(now[0] * 1000000000 + now[1]);
}

#ifdef __x86_64__
enum {
    CULPRIT_CLOCK_TICKS_ = 1 << 16, // for which a reading of the clock is carried on: about 20 us
    CULPRIT_SCALE_BITS_ = 24,
};

CULPRIT_OUT_OF_LINE_ uint64_t culprit_read_clock_(struct culprit_thread_ *thread, uint64_t ticks)
{
    uint64_t time = culprit_now_();
    uint64_t passed_ticks = ticks - thread->clock_ticks;
    uint64_t passed_time = time - thread->clock_time;
    if (passed_ticks < CULPRIT_CLOCK_TICKS_) // too soon to learn the scale
        return time;
    int is_prompt = __builtin_ia32_rdtsc() - ticks < CULPRIT_CLOCK_TICKS_ / 128;
    int is_steady = passed_ticks < UINT32_MAX && passed_time < 2 * passed_ticks;
    thread->clock_scale = 0; // a signal handler may emit at any point
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    thread->clock_time = time;
    thread->clock_ticks = is_prompt ? ticks : 0;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    thread->clock_scale = is_prompt && is_steady ? (passed_time << CULPRIT_SCALE_BITS_) / passed_ticks : 0;
    return time;
}

// Reading the clock is half the cost of an event, so in a burst the CPU's counter bridges the readings. A
// counter that jumps leads to a new one.
static inline uint64_t culprit_event_time_(struct culprit_thread_ *thread)
{
    uint64_t ticks = __builtin_ia32_rdtsc();
    uint64_t passed = ticks - thread->clock_ticks;
    uint64_t time = passed < CULPRIT_CLOCK_TICKS_ && thread->clock_scale
                        ? thread->clock_time + (passed * thread->clock_scale >> CULPRIT_SCALE_BITS_)
                        : culprit_read_clock_(thread, ticks);
    return thread->last_time = time > thread->last_time ? time : thread->last_time;
}
#else
#define culprit_event_time_(thread) culprit_now_()
#endif

static inline uint64_t culprit_lease_(void)
{
    return culprit_now_() + CULPRIT_LEASE_SECONDS_ * UINT64_C(1000000000);
}

static inline socklen_t culprit_address_(uint64_t serial, struct sockaddr_un *address)
{
    memset(address, 0, sizeof *address);
    address->sun_family = AF_UNIX;
    memcpy(address->sun_path + 1, CULPRIT_SOCKET_PREFIX_, sizeof CULPRIT_SOCKET_PREFIX_);
    size_t size = sizeof CULPRIT_SOCKET_PREFIX_;
    for (int shift = 60; shift >= 0; shift -= 4)
        address->sun_path[size++] = "0123456789abcdef"[serial >> shift & 15];
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + size);
}

static inline int culprit_send_area_(int connection)
{
    union {
        size_t alignment;
        char bytes[CMSG_SPACE(sizeof(int))];
    } control = {0};
    struct iovec data = {&control.alignment, 1};
    struct msghdr message;
    memset(&message, 0, sizeof message);
    message.msg_iov = &data;
    message.msg_iovlen = 1;
    message.msg_control = control.bytes;
    message.msg_controllen = sizeof control.bytes;
    struct cmsghdr *header = (struct cmsghdr *)message.msg_control;
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    header->cmsg_len = CMSG_LEN(sizeof(int));
    memcpy(CMSG_DATA(header), &culprit_state_.fd, sizeof(int));
    return sendmsg(connection, &message, MSG_NOSIGNAL) == 1;
}

// Starts a session for a recording that was there before us, and hands it the area, so that even a
// process that is gone in a moment is recorded.
static inline void culprit_join_(uint32_t index, uint64_t serial, uint32_t owner, uint32_t wants_stacks,
                                 const char *filter, size_t filter_size)
{
    struct culprit_session_ *session = &culprit_state_.area->sessions[index];
    struct sockaddr_un address;
    socklen_t address_size = culprit_address_(serial, &address);
    uint32_t peer[3]; // pid, uid, gid
    socklen_t peer_size = sizeof peer;
    int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (connection < 0)
        return;
    if (filter_size < CULPRIT_FILTER_SIZE_ &&
        connect(connection, (struct sockaddr *)&address, address_size) == 0 &&
        getsockopt(connection, SOL_SOCKET, CULPRIT_PEER_, peer, &peer_size) == 0 && peer[1] == owner) {
        session->owner = owner;
        session->wants_stacks = wants_stacks;
        memcpy(session->filter, filter, filter_size);
        CULPRIT_STORE_(session->lease, culprit_lease_());
        CULPRIT_STORE_(session->serial, serial);
        __atomic_fetch_or(&culprit_state_.area->active, 1U << index, __ATOMIC_RELEASE);
        culprit_send_area_(connection);
    }
    close(connection);
}

static inline void culprit_join_launchers_(void)
{
    const char *list = getauxval(AT_SECURE) ? NULL : getenv(CULPRIT_VARIABLE_);
    for (uint32_t index = 0; list && strchr(list, ';') && index < CULPRIT_SESSIONS_MAX_; index++) {
        char *rest;
        uint64_t serial = strtoull(list, &rest, 16);
        uint32_t owner = (uint32_t)strtoul(rest, &rest, 16);
        uint32_t wants_stacks = (uint32_t)strtoul(rest, &rest, 16);
        rest += *rest == ' ';
        list = strchr(rest, ';') + 1;
        culprit_join_(index, serial, owner, wants_stacks, rest, (size_t)(list - 1 - rest));
    }
}

// The lock lasts as long as the mapping, which is how a recorder learns of exit and exec.
static inline struct culprit_area_ *culprit_create_area_(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < CULPRIT_AREA_SIZE_) // SIGXFSZ would follow
        return NULL;
    int fd = (int)culprit_syscall_(SYS_memfd_create, CULPRIT_AREA_NAME_, CULPRIT_MEMFD_FLAGS_);
    struct stat status;
    void *area = MAP_FAILED;
    if (fd >= 0 && culprit_syscall_(SYS_ftruncate, fd, CULPRIT_AREA_SIZE_) == 0 &&
        fcntl(fd, CULPRIT_ADD_SEALS_, CULPRIT_SEALS_) == 0 && flock(fd, LOCK_SH) == 0 &&
        fstat(fd, &status) == 0)
        area = mmap(NULL, CULPRIT_AREA_SIZE_, PROT_NONE, MAP_SHARED, fd, 0);
    if (area == MAP_FAILED || mprotect(area, CULPRIT_HEAD_SIZE_, PROT_READ | PROT_WRITE) != 0) {
        close(fd);
        return NULL;
    }
    culprit_syscall_(SYS_madvise, area, CULPRIT_AREA_SIZE_, CULPRIT_DONT_DUMP_);
    culprit_state_.fd = fd;
    culprit_state_.inode = status.st_ino;
    return (struct culprit_area_ *)area;
}

static inline void culprit_use_area_(struct culprit_area_ *area)
{
    culprit_state_.area = area;
    culprit_state_.mapped = 0;
    culprit_state_.active = area ? &area->active : &culprit_state_.mapped;
}

// A child gets an area of its own, with its parent's sites and sessions.
static inline void culprit_after_fork_(void)
{
    struct culprit_area_ *parent = culprit_state_.area;
    if (!parent)
        return;
    int saved_errno = errno;
    struct stat status;
    if (fstat(culprit_state_.fd, &status) == 0 &&
        status.st_ino == culprit_state_.inode) // not closed and reused
        close(culprit_state_.fd);
    culprit_thread_.tid = 0;
    struct culprit_area_ *area = culprit_create_area_();
    culprit_use_area_(area);
    if (area) {
        uint32_t used = CULPRIT_LOAD_(parent->names_used);
        used = used < CULPRIT_NAMES_SIZE_ ? used : (uint32_t)CULPRIT_NAMES_SIZE_;
        memcpy(area->names, parent->names, used);
        uint32_t active = CULPRIT_LOAD_(parent->active);
        CULPRIT_EACH_SESSION_ (index, active) {
            const struct culprit_session_ *session = &parent->sessions[index];
            culprit_join_(index, session->serial, session->owner, session->wants_stacks, session->filter,
                          CULPRIT_FILTER_SIZE_ - 1);
        }
        CULPRIT_STORE_(area->names_used, used);
    }
    munmap(parent, CULPRIT_AREA_SIZE_);
    errno = saved_errno;
}

static inline char *culprit_put_name_(char *to, const char *name)
{
    size_t size = strlen(name) + 1;
    return (char *)memcpy(to, name, size) + size;
}

// 0 if there is no room.
CULPRIT_OUT_OF_LINE_ uint32_t culprit_add_site_(int kind, const char *provider, const char *name,
                                                const struct culprit_field_ *fields)
{
    struct culprit_area_ *area = culprit_state_.area;
    size_t size = 1 + strlen(provider) + 1 + strlen(name) + 1 + 1;
    for (const struct culprit_field_ *field = fields; field->name; field++)
        size += 1 + strlen(field->name) + 1;
    if (!area || CULPRIT_LOAD_(area->names_used) + size > CULPRIT_NAMES_SIZE_)
        return 0;
    uint32_t offset = CULPRIT_ADD_(area->names_used, (uint32_t)size);
    if (offset + size > CULPRIT_NAMES_SIZE_)
        return 0;
    char *to = area->names + offset;
    *to++ = (char)kind;
    to = culprit_put_name_(culprit_put_name_(to, provider), name);
    for (; fields->name; fields++) {
        *to++ = (char)fields->type;
        to = culprit_put_name_(to, fields->name);
    }
    return offset + 1;
}

// Runs among the binary's constructors, so on one thread.
static inline void culprit_register_(const char *provider)
{
    int saved_errno = errno;
    const struct culprit_field_ no_fields = culprit_last_field_();
    if (!culprit_state_.area) {
        culprit_use_area_(culprit_create_area_());
        if (culprit_state_.area) {
            pthread_atfork(NULL, NULL, culprit_after_fork_);
            culprit_join_launchers_();
        }
    }
    culprit_add_site_(CULPRIT_KIND_PROVIDER_, provider, "", &no_fields);
    errno = saved_errno;
}

// Whether a filter's item, which ends in a colon, names the provider. Letter case does not matter.
static inline int culprit_names_provider_(const char *item, const char *provider)
{
    for (; *item != '*'; item++, provider++) {
        if (*item == ':' || !*item || !*provider)
            return *item == ':' && !*provider;
        int is_letter = (*item | ' ') >= 'a' && (*item | ' ') <= 'z';
        if (*item != *provider && !(is_letter && (*item ^ ' ') == *provider))
            return 0;
    }
    return 1;
}

CULPRIT_OUT_OF_LINE_ void culprit_read_filter_(struct culprit_provider *provider, uint32_t index,
                                               uint64_t serial)
{
    int saved_errno = errno;
    char filter[CULPRIT_FILTER_SIZE_];
    memcpy(filter, culprit_state_.area->sessions[index].filter, sizeof filter);
    filter[sizeof filter - 1] = '\0';
    uint64_t level = 0;
    uint64_t keywords = 0;
    for (char *item = filter, *numbers; (numbers = strchr(item, ':')) != NULL;
         item = numbers + (*numbers == ',')) {
        uint64_t item_level = strtoull(numbers + 1, &numbers, 16);
        uint64_t item_keywords = strtoull(numbers + (*numbers == ':'), &numbers, 16);
        if (culprit_names_provider_(item, provider->name)) {
            level = item_level;
            keywords = item_keywords;
        }
    }
    char *rings = (char *)culprit_state_.area + CULPRIT_HEAD_SIZE_ + index * CULPRIT_SESSION_SIZE_;
    if (level && mprotect(rings, CULPRIT_SESSION_SIZE_, PROT_READ | PROT_WRITE) == 0)
        __atomic_fetch_or(&culprit_state_.mapped, 1U << index, __ATOMIC_RELEASE);
    CULPRIT_STORE_(provider->levels_[index], level);
    CULPRIT_STORE_(provider->keywords_[index], keywords);
    CULPRIT_STORE_(provider->serials_[index], serial);
    errno = saved_errno;
}

// The sessions that want an event. One with no keywords passes every mask.
CULPRIT_OUT_OF_LINE_ uint32_t culprit_sessions_(struct culprit_provider *provider, uint64_t level,
                                                uint64_t keywords)
{
    struct culprit_area_ *area = culprit_state_.area;
    uint32_t active = area ? CULPRIT_LOAD_(area->active) : 0;
    uint32_t wanting = 0;
    CULPRIT_EACH_SESSION_ (index, active) {
        uint64_t serial = CULPRIT_LOAD_(area->sessions[index].serial);
        if (CULPRIT_LOAD_(provider->serials_[index]) != serial ||
            (CULPRIT_LOAD_(provider->levels_[index]) && !(CULPRIT_LOAD_(culprit_state_.mapped) >> index & 1)))
            culprit_read_filter_(provider, index, serial);
        uint64_t most = CULPRIT_LOAD_(provider->levels_[index]);
        if (most && level <= most && (!keywords || (keywords & CULPRIT_LOAD_(provider->keywords_[index]))))
            wanting |= 1U << index;
    }
    return wanting & CULPRIT_LOAD_(culprit_state_.mapped);
}

// Claims `size` bytes of a ring, or counts the loss. Only the end of a span may use the last part, so that
// a span that began is seen to end.
static inline struct culprit_record_ *culprit_reserve_(uint32_t index, uint32_t ring_index, uint32_t size,
                                                       int kind)
{
    struct culprit_session_ *session = &culprit_state_.area->sessions[index];
    struct culprit_ring_ *ring = &session->rings[ring_index];
    char *data = (char *)culprit_state_.area + CULPRIT_HEAD_SIZE_ + index * CULPRIT_SESSION_SIZE_ +
                 (size_t)ring_index * CULPRIT_RING_SIZE_;
    uint64_t room = CULPRIT_RING_SIZE_ - (kind == CULPRIT_KIND_END_ ? 0 : CULPRIT_RING_SIZE_ / 16);
    uint64_t tail = CULPRIT_LOAD_(ring->tail);
    uint64_t head = CULPRIT_LOAD_(ring->head);
    uint32_t offset;
    uint32_t padding;
    do {
        offset = (uint32_t)(head % CULPRIT_RING_SIZE_) & ~7U;
        padding = offset + size > CULPRIT_RING_SIZE_ ? CULPRIT_RING_SIZE_ - offset : 0;
        if (head + padding + size - tail > room) {
            CULPRIT_ADD_(ring->lost, 1);
            if (culprit_now_() > CULPRIT_LOAD_(session->lease))
                __atomic_fetch_and(&culprit_state_.area->active, ~(1U << index), __ATOMIC_RELAXED);
            return NULL;
        }
    } while (!__atomic_compare_exchange_n(&ring->head, &head, head + padding + size, 1, __ATOMIC_ACQ_REL,
                                          __ATOMIC_ACQUIRE));
    if (padding)
        CULPRIT_STORE_(*(uint32_t *)(void *)(data + offset), padding | CULPRIT_PADDING_ | CULPRIT_WHOLE_);
    struct culprit_record_ *record = (struct culprit_record_ *)(void *)(data + (padding ? 0 : offset));
    CULPRIT_STORE_(record->size, size);
#ifdef __x86_64__ // the recorder's CPU touched it last, and compilers would only ask to read it
    __asm__ volatile("prefetchw %0" : : "m"(data[(offset + 1024) % CULPRIT_RING_SIZE_]));
#endif
    return record;
}

static inline uint32_t culprit_words_(uint64_t bytes)
{
    return (uint32_t)((bytes + 7) / 8);
}

// A ring is written again only after the recorder has read it, in another process, where TSan cannot see.
#ifdef __has_feature
#if __has_feature(thread_sanitizer)
#define CULPRIT_UNDER_TSAN_
#endif
#endif
#if defined(CULPRIT_UNDER_TSAN_) || defined(__SANITIZE_THREAD__)
__attribute__((no_sanitize("thread")))
#else
__attribute__((always_inline))
#endif
static inline int
culprit_write_(uint32_t index, const struct culprit_span *span, const struct culprit_record_ *header,
               const struct culprit_field_ *fields, void *const *frames)
{
    uint32_t size = header->size + header->frames * (uint32_t)sizeof(uint64_t);
    struct culprit_record_ *record =
        culprit_reserve_(index, span ? span->ring_ : culprit_thread_.ring, size, header->kind);
    if (!record)
        return 0;
    record->site = header->site;
    record->time = header->time;
    record->tid = header->tid;
    record->frames = header->frames;
    record->kind = header->kind;
    record->has_request = header->has_request;
    uint64_t *word = (uint64_t *)(record + 1);
    if (header->has_request)
        *word++ = culprit_thread_.request;
    if (span)
        *word++ = span->id_;
    for (; fields->name; fields++) {
        *word++ = fields->word;
        for (uint64_t done = 0; fields->bytes && done < fields->word; done += sizeof *word) {
            uint64_t piece = 0;
            if (fields->word - done >= sizeof piece)
                memcpy(&piece, (const char *)fields->bytes + done, sizeof piece);
            else
                memcpy(&piece, (const char *)fields->bytes + done, fields->word - done);
            *word++ = piece;
        }
    }
    for (uint32_t i = 0; i < header->frames; i++)
        *word++ = (uintptr_t)frames[i];
    CULPRIT_STORE_(record->size, size | CULPRIT_WHOLE_);
    return 1;
}

__attribute__((always_inline)) static inline struct culprit_record_
culprit_header_(int kind, uint32_t site, const struct culprit_span *span, const struct culprit_field_ *fields)
{
    struct culprit_thread_ *thread = &culprit_thread_;
    if (!thread->tid) {
        thread->tid = (uint32_t)culprit_syscall_(SYS_gettid);
        thread->ring = CULPRIT_ADD_(culprit_state_.threads, 1) % CULPRIT_RINGS_;
    }
    uint8_t has_request = thread->request != 0;
    uint32_t words = has_request + (span ? 1U : 0U);
    for (; fields->name; fields++)
        words += 1 + (fields->bytes ? culprit_words_(fields->word) : 0);
    struct culprit_record_ header = {(uint32_t)(sizeof header + words * sizeof(uint64_t)),
                                     site,
                                     culprit_event_time_(thread),
                                     thread->tid,
                                     0,
                                     (uint8_t)kind,
                                     has_request};
    return header;
}

// Apart, so that other events need no room for frames. The stack starts at `caller`.
CULPRIT_OUT_OF_LINE_ int culprit_write_with_stack_(uint32_t index, const struct culprit_span *span,
                                                   struct culprit_record_ header,
                                                   const struct culprit_field_ *fields, const void *caller)
{
    void *frames[CULPRIT_FRAMES_MAX_];
    int count = culprit_backtrace_(frames, CULPRIT_FRAMES_MAX_);
    int first = 0;
    while (first < count && frames[first] != caller)
        first++;
    if (count == CULPRIT_FRAMES_MAX_) // a zero marks it as cut
        frames[count - 1] = NULL;
    header.frames = (uint16_t)(count - first);
    return culprit_write_(index, span, &header, fields, frames + first);
}

CULPRIT_OUT_OF_LINE_ void culprit_emit_end_(const struct culprit_span *span)
{
    const struct culprit_field_ no_fields = culprit_last_field_();
    struct culprit_record_ header = culprit_header_(CULPRIT_KIND_END_, 0, span, &no_fields);
    uint32_t sessions =
        span->sessions_ & CULPRIT_LOAD_(*culprit_state_.active) & CULPRIT_LOAD_(culprit_state_.mapped);
    CULPRIT_EACH_SESSION_ (index, sessions)
        culprit_write_(index, span, &header, &no_fields, NULL);
}

CULPRIT_OUT_OF_LINE_ void culprit_emit_(const struct culprit_provider *provider, uint32_t sessions,
                                        uint32_t *site, int kind, const char *name,
                                        const struct culprit_field_ *fields, struct culprit_span *span)
{
    if (!CULPRIT_LOAD_(*site))
        CULPRIT_STORE_(*site, culprit_add_site_(kind, provider->name, name, fields));
    struct culprit_record_ header = culprit_header_(kind, CULPRIT_LOAD_(*site), span, fields);
    if (span) {
        span->id_ = (uint64_t)header.tid << 32 | ++culprit_thread_.spans;
        span->ring_ = culprit_thread_.ring; // its end must not overtake it
        span->end_ = culprit_emit_end_;
    }
    CULPRIT_EACH_SESSION_ (index, sessions) {
        int with_stack = kind != CULPRIT_KIND_COUNTER_ &&
                         CULPRIT_LOAD_(culprit_state_.area->sessions[index].wants_stacks) &&
                         culprit_backtrace_;
        int is_written =
            with_stack ? culprit_write_with_stack_(index, span, header, fields, __builtin_return_address(0))
                       : culprit_write_(index, span, &header, fields, NULL);
        if (span && is_written)
            span->sessions_ |= 1U << index;
    }
}

static inline void culprit_span_end(struct culprit_span *span)
{
    if (__builtin_expect(span->sessions_ != 0, 0))
        span->end_(span);
    span->sessions_ = 0;
}

// Below 2^53, so that it is exact in JSON.
static inline uint64_t culprit_request_new(void)
{
    return (uint64_t)getpid() << 31 | (CULPRIT_ADD_(culprit_requests_, 1) & INT32_MAX);
}

static inline uint64_t culprit_request_get(void)
{
    return culprit_thread_.request;
}

static inline void culprit_request_set(uint64_t request)
{
    culprit_thread_.request = request;
}

#endif

#endif
