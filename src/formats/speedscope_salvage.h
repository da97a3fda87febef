// Gathers what survives of a damaged speedscope file. It keeps no state.
#ifndef CULPRIT_FORMATS_SPEEDSCOPE_SALVAGE_H
#define CULPRIT_FORMATS_SPEEDSCOPE_SALVAGE_H

#include <jansson.h>

#include "base/cursor.h"

// A document with "shared" and "profiles", for json_decref. A profile may lack any member. Its stacks and
// weights keep their places, with null for those that are lost between others.
json_t *speedscope_salvage(struct cursor text);

#endif
