// Turns one program's SDK records into rows of `events` and `counters`.
#ifndef CULPRIT_RECORD_LINUX_PROVIDERS_ROWS_H
#define CULPRIT_RECORD_LINUX_PROVIDERS_ROWS_H

#include "record/linux/providers/area.h"
#include "record/linux/source.h"

// Zeroed but for the first two.
struct provider_rows {
    struct source *source;
    struct provider_area area;
    struct map open_spans; // the keys of their rows

    // These hold ids, and so last for a segment.
    struct table *events;
    struct map site_numbers; // a site's id -> its place in `sites`, plus one
    ARRAY(struct provider_site) sites;

    struct map outer_tids; // for a program in a container: its own tid -> ours
    uint32_t taken;        // from the ring in hand
    uint32_t last_tid;
    thread_id last_thread;
    uint64_t threads_known_until;
    bool has_left_records; // in the latest drain
    uint64_t latest_time;  // that a record could truly have
    uint64_t misfits;      // records that contradict their site
};

// It may leave records, such as those whose threads it cannot yet know.
void provider_rows_drain(struct provider_rows *rows, bool writers_are_gone);
// Ends the spans that are still open: when their program ended, or else now.
void provider_rows_end_spans(struct provider_rows *rows, int64_t now);
// Adds the names of the providers that the program has defined.
void provider_rows_list_providers(struct provider_rows *rows, struct string_pool *names);
void provider_rows_forget_ids(struct provider_rows *rows);
// Closes the area too.
void provider_rows_free(struct provider_rows *rows);

#endif
