// Tells an application's own code from that of the system, by the names and folders of modules.
#ifndef CULPRIT_ANALYSIS_CODE_KIND_H
#define CULPRIT_ANALYSIS_CODE_KIND_H

#include "analysis/stack_view.h"

// The kind of every module, by id, for free(). Module 0, which plain text frames have, is the application's.
enum name_kind *code_kinds_of_modules(const struct trace *trace);

// For a frame with no module: a process or thread that an imported stack names, BROKEN, or a function.
enum name_kind code_kind_of_text(const char *text);

// The frame stands for code that has no symbol: "module!?" or "module!+0x1a2b0".
bool code_is_unnamed(const struct trace *trace, frame_id frame);

// Whether such a frame makes its stack count towards its module's share of missing names. Code of the system
// is often unnamed at the outer end of every stack, where that does no harm.
static inline bool code_needs_name(enum name_kind kind, bool is_innermost)
{
    return is_innermost || kind == NAME_APP;
}

#endif
