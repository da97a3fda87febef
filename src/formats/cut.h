// Copies the part of a trace that belongs to some processes and a range of time. No state is kept.
#ifndef CULPRIT_FORMATS_CUT_H
#define CULPRIT_FORMATS_CUT_H

#include "base/options.h"
#include "formats/format.h"

struct cut_settings {
    text_array processes; // names or pids; none keeps all
    int64_t start;
    const char *end; // as typed; NULL for the trace's
};
extern const struct option cut_options[];

static inline bool cut_is_whole(const struct cut_settings *settings)
{
    return !settings->processes.count && !settings->start && !settings->end;
}

// Times keep their values. As in the stack views, a duration that crosses an end of the range is clipped,
// and an allocation that is freed after it counts as held. NULL on failure, as when a name matches nothing.
// The rows that `samples` chooses last as long as the weight that it chooses.
struct trace *cut_trace(const struct trace *trace, const struct cut_settings *settings,
                        struct sample_choice samples, struct error *err);

#endif
