// Finds the files that one recording was cut into, and reads each run of them as one trace. Each restates the
// processes, waits and allocations that were open at its start, so as separate traces they would count those
// again.
#ifndef CULPRIT_CLI_DATED_PARTS_H
#define CULPRIT_CLI_DATED_PARTS_H

#include "query/session.h"

// Appends `paths` to `out`, with one name in place of each such run. The session then has a trace of that
// name. `arena` holds the names.
bool dated_parts_join(struct session *session, const text_array *paths, struct arena *arena, text_array *out,
                      struct error *err);

#endif
