// The names of the rows that the counters profile can write.
#ifndef CULPRIT_RECORD_LINUX_COUNTERS_NAMES_H
#define CULPRIT_RECORD_LINUX_COUNTERS_NAMES_H

// Ends with NULL.
extern const char *const counter_names[];

#endif
