// Facts about this machine, its clocks and its terminal. Any thread may call these.
#ifndef CULPRIT_BASE_SYSTEM_H
#define CULPRIT_BASE_SYSTEM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

int64_t clock_monotonic_ns(void);
int64_t clock_unix_ns(void);
void clock_sleep(int64_t ns);

// CPUs that this process may run on.
size_t system_cpu_count(void);
// For a process that asks for large blocks again and again: they are reused, not given back and cleared.
void system_keep_freed_memory(void);
// For a block from malloc that will be mostly used: it then takes fewer faults and TLB misses.
void system_prefer_large_pages(void *block);
// Fit for secrets.
uint64_t system_random(void);
// For free().
char *system_host_name(void);
// Names this machine without giving away its id: a trace with the same value was recorded here. For free().
char *system_fingerprint(void);
// An environment variable, or NULL. It lasts as long as the program.
const char *system_variable(const char *name);

// Call it first. It sets the standard streams to carry UTF-8, and returns main's arguments in UTF-8.
char **terminal_start(char **argv);
// If the window was opened for this program alone, and would take its last message with it, waits for Enter.
void terminal_linger(void);

// Columns, or 0 if the stream is not a terminal.
size_t terminal_width(FILE *stream);
// True for a terminal, unless NO_COLOR is set or TERM is "dumb".
bool terminal_has_colour(FILE *stream);

#endif
