#include "record/linux/perf_rings.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/system.h"
#include "base/units.h"
#include "record/linux/procfs.h"

enum {
    SMALLEST_RING = 16 * KIB,
    BACKLOG_MAX = 64 * MIB,
    WAKE_SHARE = 8, // the recorder is woken when a ring is this part full
    PARANOID_ALLOWS_OWN_TASKS = 2,
    // Where the time lies: from the start of a sample, and from the end of any other record.
    SAMPLE_TIME_OFFSET = 32,
    TRAILER_TIME_OFFSET = 24,
    TRAILER_SIZE = 32,
};

int perf_event_open(struct perf_event_attr *attr, int pid, int cpu, unsigned flags)
{
    attr->size = sizeof *attr;
    return (int)syscall(SYS_perf_event_open, attr, pid, cpu, -1, (unsigned long)flags | PERF_FLAG_FD_CLOEXEC);
}

bool perf_may_sample_kernel(void)
{
    struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY, .disabled = true};
    int fd = perf_event_open(&attr, 0, -1, 0);
    if (fd >= 0)
        close(fd);
    return fd >= 0;
}

bool perf_event_error(int code, struct error *err)
{
    int64_t paranoid = procfs_kernel_setting("perf_event_paranoid", 0);
    bool denied = code == EACCES || code == EPERM;
    if (code == EACCES && paranoid > PARANOID_ALLOWS_OWN_TASKS)
        return error_set(err,
                         "kernel.perf_event_paranoid is %" PRId64
                         ", which forbids recording; use sudo, or allow "
                         "it with: sudo sysctl kernel.perf_event_paranoid=2",
                         paranoid);
    if (denied)
        return error_set(err, "perf events are denied here, as in a container; run it with --cap-add PERFMON "
                              "--cap-add BPF, or record from the host");
    if (code == ENOSYS)
        return error_set(err, "this kernel has no perf events; record on one built with CONFIG_PERF_EVENTS");
    if (code == EMFILE)
        return error_set(err, "perf events need more open files than the limit allows; raise ulimit -n");
    return error_set(err, "cannot open a perf event: %s", strerror(code));
}

void perf_rings_prepare(struct perf_event_attr *attr)
{
    attr->sample_type |=
        PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;
    attr->sample_id_all = true;
    attr->use_clockid = true;
    attr->clockid = CLOCK_MONOTONIC;
}

static size_t mapped_size(const struct perf_rings *rings)
{
    return rings->size + (size_t)getpagesize();
}

static void close_rings(struct perf_rings *rings)
{
    ARRAY_EACH (ring, &rings->rings) {
        munmap(ring->page, mapped_size(rings));
        close(ring->fd);
        buffer_free(&ring->backlog);
    }
    rings->rings.count = 0;
}

// The ring belongs to an idle event on the recorder itself, so it outlives any task that writes to it.
static bool open_ring(struct perf_rings *rings, uint32_t cpu, bool *too_large, struct error *err)
{
    struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .disabled = true,
        .exclude_kernel = true,
        .watermark = true,
        .wakeup_watermark = (uint32_t)(rings->size / WAKE_SHARE),
    };
    perf_rings_prepare(&attr);
    int fd = perf_event_open(&attr, 0, (int)cpu, 0);
    if (fd < 0)
        return perf_event_error(errno, err);
    void *page = mmap(NULL, mapped_size(rings), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (page == MAP_FAILED) {
        *too_large = errno == EPERM || errno == ENOMEM;
        error_set(err,
                  "cannot lock memory for perf's buffers (%s); raise ulimit -l or kernel.perf_event_mlock_kb",
                  strerror(errno));
        close(fd);
        return false;
    }
    array_push(&rings->rings, (struct perf_ring){.cpu = cpu, .fd = fd, .page = page, .next_time = INT64_MAX});
    return true;
}

bool perf_rings_open(struct perf_rings *rings, size_t size, perf_record_handler *handle, void *context,
                     struct error *err)
{
    u32_array cpus = {0};
    procfs_list_online_cpus(&cpus);
    if (cpus.count == 0)
        return error_set(err, "cannot list the CPUs; mount sysfs on /sys");
    *rings = (struct perf_rings){
        .size = size, .handle = handle, .context = context, .record = xmalloc(UINT16_MAX)};
    bool ok = true;
    while (ok && rings->rings.count < cpus.count) {
        bool too_large = false;
        ok = open_ring(rings, cpus.items[rings->rings.count], &too_large, err);
        if (too_large && rings->size > SMALLEST_RING) {
            close_rings(rings);
            rings->size /= 2;
            ok = true;
        }
    }
    array_free(&cpus);
    return ok;
}

static void read_ring(const struct perf_rings *rings, const struct perf_ring *ring, uint64_t offset,
                      void *out, size_t size)
{
    const uint8_t *data = (const uint8_t *)ring->page + ring->page->data_offset;
    size_t start = (ring->tail + offset) & (rings->size - 1), before_end = MIN(size, rings->size - start);
    memcpy(out, data + start, before_end);
    memcpy((uint8_t *)out + before_end, data, size - before_end);
}

static void give_back(struct perf_ring *ring, size_t size)
{
    ring->tail += size;
    __atomic_store_n(&ring->page->data_tail, ring->tail, __ATOMIC_RELEASE);
}

// Copies bytes from `offset` into the oldest record. That is in the backlog, if there is one.
static void read_ahead(const struct perf_rings *rings, const struct perf_ring *ring, uint64_t offset,
                       void *out, size_t size)
{
    if (ring->backlog.size)
        memcpy(out, ring->backlog.data + ring->backlog_taken + offset, size);
    else
        read_ring(rings, ring, offset, out, size);
}

static void peek(const struct perf_rings *rings, struct perf_ring *ring)
{
    ring->next_time = INT64_MAX;
    if (ring->tail == ring->head && !ring->backlog.size)
        return;
    struct perf_event_header header;
    read_ahead(rings, ring, 0, &header, sizeof header);
    uint64_t offset =
        header.type == PERF_RECORD_SAMPLE ? SAMPLE_TIME_OFFSET : header.size - TRAILER_TIME_OFFSET;
    read_ahead(rings, ring, offset, &ring->next_time, sizeof ring->next_time);
}

static void read_origin(struct cursor *in, struct perf_record *record)
{
    record->pid = cursor_u32(in);
    record->tid = cursor_u32(in);
    record->time = (int64_t)cursor_u64(in);
    record->cpu = (uint32_t)cursor_u64(in);
}

static struct perf_record parse(const struct perf_event_header *header, const uint8_t *bytes)
{
    struct perf_record record = {.type = header->type, .misc = header->misc};
    struct cursor in = cursor_over(bytes + sizeof *header, header->size - sizeof *header);
    if (header->type == PERF_RECORD_SAMPLE) {
        record.event_id = cursor_u64(&in);
        record.ip = cursor_u64(&in);
        read_origin(&in, &record);
        record.body = cursor_sub(&in, cursor_left(&in));
    } else {
        record.body = cursor_sub(&in, cursor_left(&in) - TRAILER_SIZE);
        read_origin(&in, &record);
        record.event_id = cursor_u64(&in);
    }
    return record;
}

// The record is copied, as its handler may have the rings set aside.
static void handle_next(struct perf_rings *rings, struct perf_ring *ring)
{
    struct perf_event_header header;
    read_ahead(rings, ring, 0, &header, sizeof header);
    read_ahead(rings, ring, 0, rings->record, header.size);
    if (!ring->backlog.size) {
        give_back(ring, header.size);
    } else if ((ring->backlog_taken += header.size) == ring->backlog.size) {
        buffer_free(&ring->backlog);
        ring->backlog_taken = 0;
    }
    peek(rings, ring);
    struct perf_record record = parse(&header, rings->record);
    rings->handle(rings->context, &record);
}

static void look_again(struct perf_rings *rings)
{
    rings->seen_until = clock_monotonic_ns();
    ARRAY_EACH (ring, &rings->rings) {
        ring->head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
        peek(rings, ring);
    }
}

void perf_rings_drain(struct perf_rings *rings, int64_t time)
{
    if (time < rings->quiet_until || rings->rings.count == 0)
        return;
    if (time > rings->seen_until)
        look_again(rings);
    for (;;) {
        struct perf_ring *earliest = &rings->rings.items[0];
        ARRAY_EACH (ring, &rings->rings)
            if (ring->next_time < earliest->next_time)
                earliest = ring;
        if (earliest->next_time > time) {
            rings->quiet_until = MIN(earliest->next_time, rings->seen_until);
            return;
        }
        handle_next(rings, earliest);
    }
}

void perf_rings_set_aside(struct perf_rings *rings)
{
    size_t held = 0;
    ARRAY_EACH (ring, &rings->rings)
        held += ring->backlog.size;
    ARRAY_EACH (ring, &rings->rings) {
        ring->head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
        size_t size = ring->head - ring->tail;
        if (size >= rings->size / WAKE_SHARE && (held += size) <= BACKLOG_MAX) {
            read_ring(rings, ring, 0, buffer_extend(&ring->backlog, size), size);
            give_back(ring, size);
        }
        peek(rings, ring);
    }
}

void perf_rings_close(struct perf_rings *rings)
{
    close_rings(rings);
    array_free(&rings->rings);
    free(rings->record);
    rings->record = NULL;
}
