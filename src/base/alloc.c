#include "base/alloc.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "base/buffer.h"
#include "base/system.h"

enum {
    LARGE_ARRAY = 4 << 20
};

static void *checked(void *memory)
{
    if (!memory) {
        fputs("culprit: out of memory; free some, or work on a smaller trace\n", stderr);
        _Exit(EXIT_FAILURE);
    }
    return memory;
}

void *xmalloc(size_t size)
{
    return checked(malloc(size ? size : 1));
}

void *xcalloc(size_t count, size_t size)
{
    return checked(calloc(count ? count : 1, size ? size : 1));
}

void *xreallocarray(void *memory, size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes))
        return checked(NULL);
    memory = checked(realloc(memory, bytes ? bytes : 1));
    if (bytes >= LARGE_ARRAY)
        system_prefer_large_pages(memory);
    return memory;
}

void *xcalloc_dense(size_t count, size_t size)
{
    void *volatile memory =
        xreallocarray(NULL, count, size); // volatile, or the compiler makes a calloc of it
    return memset(memory, 0, count * size);
}

char *xstrdup(const char *text)
{
    return xmemdup(text, strlen(text));
}

char *xmemdup(const void *bytes, size_t size)
{
    char *copy = xmalloc(size + 1);
    if (size)
        memcpy(copy, bytes, size);
    copy[size] = '\0';
    return copy;
}

char *xformat(const char *format, ...)
{
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    return buffer_take(&text);
}
