// Reads the BPF ring buffer. libbpf's reader maps it twice, which doubles its share of our resident size. One
// thread at a time.
#ifndef CULPRIT_RECORD_LINUX_BPF_RING_H
#define CULPRIT_RECORD_LINUX_BPF_RING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct bpf_ring {
    uint64_t *read_position;
    const uint64_t *write_position;
    size_t size;
};

// Sets errno on failure. The ring must be closed either way.
bool bpf_ring_open(int map_fd, size_t size, struct bpf_ring *out);
// Accepts a zeroed struct.
void bpf_ring_close(struct bpf_ring *ring);

// Passes on the records that were there at the call. Returns false if `take` stopped it by returning false.
bool bpf_ring_read(const struct bpf_ring *ring, bool (*take)(void *context, const void *record),
                   void *context);

#endif
