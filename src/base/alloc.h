// Allocation that never returns NULL: running out of memory ends the program with a message.
// A size taken from input must therefore be checked against a limit first. Release with free().
#ifndef CULPRIT_BASE_ALLOC_H
#define CULPRIT_BASE_ALLOC_H

#include <stddef.h>
#include <stdlib.h>

#include "base/error.h"

#define NEVER_NULL __attribute__((returns_nonnull))

void *xmalloc(size_t size) NEVER_NULL;
void *xcalloc(size_t count, size_t size) NEVER_NULL;
// For memory that will all be used. A page from xcalloc that is read before it is written faults twice.
void *xcalloc_dense(size_t count, size_t size) NEVER_NULL;
void *xreallocarray(void *memory, size_t count, size_t size) NEVER_NULL;
char *xstrdup(const char *text) NEVER_NULL;
// Copies exactly `size` bytes and adds a terminator.
char *xmemdup(const void *bytes, size_t size) NEVER_NULL;
char *xformat(const char *format, ...) PRINTF_LIKE(1) NEVER_NULL;

#endif
