// From the patterns of --probe to the functions and instructions to probe. A zeroed plan is empty.
// One thread at a time.
#ifndef CULPRIT_RECORD_LINUX_PROBING_PLAN_H
#define CULPRIT_RECORD_LINUX_PROBING_PLAN_H

#include "record/linux/probing/binaries.h"
#include "record/linux/probing/sites.h"

struct planned_binary {
    const struct binary *binary;
    struct function_table chosen;
    struct landings landings;
    u64_array file_offsets, cookies; // of its sites
    bool takes_shortcuts;
};

struct probe_plan {
    struct binaries binaries;
    ARRAY(struct planned_binary) by_binary;
    text_array functions; // names, by number
    site_array sites;
    struct arena arena;
};

// Each pattern is BINARY:GLOB. Fails if one matches nothing, or all together match too much.
bool probe_plan_make(struct probe_plan *plan, struct source *source, const text_array *patterns,
                     struct error *err);
void probe_plan_free(struct probe_plan *plan);

#endif
