// Tells apart functions of one name in scripts of one name, such as two packages' utils.py, by as few of
// their folders as that takes. Binaries of one name are copies or versions of one thing, so they add up.
#ifndef CULPRIT_TRACE_SCRIPTS_H
#define CULPRIT_TRACE_SCRIPTS_H

#include "trace/trace.h"

bool module_is_script(const struct trace *trace, module_id module);

// Sets `folders` in the frames of scripts. Call it again after adding frames.
void scripts_tell_apart(struct trace *trace);

// `name` is the "module!function" that ends `full_name`. Returns it with up to `folders` folders before it.
const char *name_with_folders(const char *full_name, const char *name, uint32_t folders);

#endif
