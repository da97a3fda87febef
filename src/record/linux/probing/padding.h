// Finds the bytes that only align the code after them, and never run. The file is untrusted.
// One thread at a time.
#ifndef CULPRIT_RECORD_LINUX_PROBING_PADDING_H
#define CULPRIT_RECORD_LINUX_PROBING_PADDING_H

#include "record/linux/probing/landings.h"

struct padding {
    uint64_t start, end; // the end is a multiple of PADDING_ALIGNMENT
    bool is_in_function;
};
typedef ARRAY(struct padding) padding_array;

// Appends each run that begins in the range.
void padding_find(const struct landings *landings, uint64_t start, uint64_t end, padding_array *out);

#endif
