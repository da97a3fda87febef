// Works out rules from the instructions, for code that has no call-frame information: the assembly of BLAS
// libraries, codecs and GMP, and programs that are built without it. Internal to src/unwind.
//
// At a return, the caller's address is on top of the stack. That fact is carried along the jumps, backwards
// and forwards, so no symbols are needed. Where it cannot be followed, the code gets no rule.
#ifndef CULPRIT_UNWIND_INFERENCE_X86_64_H
#define CULPRIT_UNWIND_INFERENCE_X86_64_H

#include "unwind/rows.h"
#include "unwind/table.h"

// Adds rows for the code that `known` leaves out, unless there is too much of it.
void inference_compile(const struct elf_image *image, const struct unwind_table *known, struct rows *rows);

#endif
