// Finds the objects that survive in damaged JSON, in time linear in its size. It keeps no state.
#ifndef CULPRIT_FORMATS_JSON_SALVAGE_H
#define CULPRIT_FORMATS_JSON_SALVAGE_H

#include <jansson.h>

#include "base/cursor.h"

// The next object that starts in what is left of `in`, for json_decref; NULL at the end. One that runs into
// damage is closed before it: later members are missing, and the last one may lack elements. An element is
// never kept in part. `*is_whole` says which it was.
json_t *json_salvage_next(struct cursor *in, bool *is_whole);

#define JSON_SALVAGE_TAIL ""

// The members that follow the damage at `in`, if that ends within `reach` bytes and the rest of the object is
// sound; otherwise NULL. The last elements of a damaged array of numbers or arrays are the member
// JSON_SALVAGE_TAIL.
json_t *json_salvage_rest(struct cursor *in, size_t reach);

#endif
