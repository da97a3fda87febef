// Recognises the DWARF expressions that compilers and assembly libraries use to locate a frame.
// Internal to src/unwind.
#ifndef CULPRIT_UNWIND_EXPRESSION_X86_64_H
#define CULPRIT_UNWIND_EXPRESSION_X86_64_H

#include "base/cursor.h"
#include "unwind/cfa_x86_64.h"

// The kind is UNWIND_UNSUPPORTED for any other expression.
struct cfa expression_cfa(struct cursor expression);

// Whether the expression is just the value of rbp.
bool expression_is_bp(struct cursor expression);

#endif
