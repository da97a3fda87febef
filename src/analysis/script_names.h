// Gives a script's function one name over all the traces of a shape, though only some of them may hold
// another function that it must be told from. It goes by its full name until the last trace is in.
#ifndef CULPRIT_ANALYSIS_SCRIPT_NAMES_H
#define CULPRIT_ANALYSIS_SCRIPT_NAMES_H

#include "base/array.h"

struct stack_shape;

struct script_name {
    uint32_t name;        // in the shape
    uint32_t folder_size; // in bytes, of that name
    uint32_t folders;     // that its own trace needs
};
typedef ARRAY(struct script_name) script_names;

void script_names_shorten(struct stack_shape *shape);

#endif
