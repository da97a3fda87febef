// Decides which instructions of a file to probe, so that every call of some functions is seen to begin and
// end with no return address changed. The file is untrusted. One thread at a time.
#ifndef CULPRIT_RECORD_LINUX_PROBING_SITES_H
#define CULPRIT_RECORD_LINUX_PROBING_SITES_H

#include "base/map.h"
#include "record/linux/probing/landings.h"
#include "symbols/function_table.h"

enum site_action {
    SITE_PASSES,
    SITE_RETURNS,
    SITE_LOOPS,      // jumps to its own function's entry, which then is no new call
    SITE_HANDS_OVER, // a tail call of a probed function
    SITE_LEAVES,     // perhaps a tail call, of code whose returns are not probed
    SITE_THROWS,     // calls a function that unwinds the stack
};

struct site {
    uint64_t file_offset;
    enum site_action action;
    uint16_t function; // of an entry
    uint8_t condition; // of a jump
    bool is_entry;
    bool is_after_call; // of a function that may leave: the tail call comes back here
    bool may_be_entry;  // in another recording, if not in this one
    bool is_emulated;
    uint16_t binary; // its index
};
typedef ARRAY(struct site) site_array;

// Appends the sites of a finished table's functions, which are numbered from `first_function`. Entries come
// last. The numbers of those that cannot safely be probed go in `refused`.
void sites_plan(const struct landings *landings, const struct function_table *chosen, size_t first_function,
                site_array *sites, u32_array *refused);

#endif
