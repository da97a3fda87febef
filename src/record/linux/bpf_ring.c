#include "record/linux/bpf_ring.h"

#include <linux/bpf.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "record/linux/bpf/events.h"

enum {
    // Room is given back in this part of the ring at a time, as every writer reads our position.
    PUBLISHED_SHARE = 128,
};

static size_t page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

// Each position has a page. The records follow, and then begin again, so that one which wraps round is in one
// piece.
static size_t written_size(const struct bpf_ring *ring)
{
    return page_size() + ring->size + MIN(ring->size, (size_t)BPF_RECORD_MAX);
}

static void *map_part(int fd, size_t offset, size_t size, int protection)
{
    void *memory = mmap(NULL, size, protection, MAP_SHARED, fd, (off_t)offset);
    return memory == MAP_FAILED ? NULL : memory;
}

bool bpf_ring_open(int map_fd, size_t size, struct bpf_ring *out)
{
    out->size = size;
    out->read_position = map_part(map_fd, 0, page_size(), PROT_READ | PROT_WRITE);
    out->write_position = map_part(map_fd, page_size(), written_size(out), PROT_READ);
    return out->read_position && out->write_position;
}

void bpf_ring_close(struct bpf_ring *ring)
{
    if (ring->read_position)
        munmap(ring->read_position, page_size());
    if (ring->write_position)
        munmap((void *)ring->write_position, written_size(ring));
    *ring = (struct bpf_ring){0};
}

bool bpf_ring_read(const struct bpf_ring *ring, bool (*take)(void *context, const void *record),
                   void *context)
{
    const uint8_t *records = (const uint8_t *)ring->write_position + page_size();
    uint64_t position = *ring->read_position, published = position;
    uint64_t end = __atomic_load_n(ring->write_position, __ATOMIC_ACQUIRE);
    bool wants_more = true;
    while (position < end && wants_more) {
        const uint8_t *header = records + (position & (ring->size - 1));
        uint32_t length = __atomic_load_n((const uint32_t *)header, __ATOMIC_ACQUIRE);
        if (length & BPF_RINGBUF_BUSY_BIT)
            break;
        if (!(length & BPF_RINGBUF_DISCARD_BIT))
            wants_more = take(context, header + BPF_RINGBUF_HDR_SZ);
        size_t size = BPF_RINGBUF_HDR_SZ + (length & (BPF_RINGBUF_DISCARD_BIT - 1));
        position += (size + sizeof(uint64_t) - 1) / sizeof(uint64_t) * sizeof(uint64_t);
        if (position - published >= ring->size / PUBLISHED_SHARE) {
            __atomic_store_n(ring->read_position, position, __ATOMIC_RELEASE);
            published = position;
        }
    }
    __atomic_store_n(ring->read_position, position, __ATOMIC_RELEASE);
    return wants_more;
}
