// Opens zip and tar archives and gzip, zstd and xz streams. Nothing is written under a member's name.
// The result owns its bytes and keeps no pointer to the input.
#ifndef CULPRIT_FORMATS_UNPACK_H
#define CULPRIT_FORMATS_UNPACK_H

#include "formats/expansion.h"
#include "formats/format.h"

struct member {
    char *name; // a stream's is that of the input
    struct expansion bytes;
    char *damage;       // why it ends early, or NULL
    bool is_in_damaged; // what held it did not unpack cleanly
};

struct unpacked {
    ARRAY(struct member) members;
    char *damage; // why later members may be missing, or NULL
};

bool unpack_detect(const struct input *input);

// Members that are themselves packed are opened too. What precedes damage is kept. NULL on failure.
struct unpacked *unpack(const struct input *input, struct error *err);
// Accepts NULL.
void unpacked_destroy(struct unpacked *unpacked);

static inline struct input member_input(const struct member *member)
{
    return (struct input){member->name, member->bytes.data, member->bytes.size,
                          member->bytes.mapping.data != NULL, member->damage || member->is_in_damaged};
}

#endif
