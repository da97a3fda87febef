// A program whose allocator is part of itself, where no preloaded library can come before it.
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define UNUSED __attribute__((unused))

void *malloc(size_t size)
{
    return calloc(1, size);
}

void *calloc(size_t nmemb, size_t size)
{
    static max_align_t arena[1 << 16];
    static size_t used;
    void *block = &arena[used];
    used += nmemb * size / sizeof *arena + 1;
    return block;
}

void *realloc(void *ptr, size_t size)
{
    return ptr ? memmove(malloc(size), ptr, size) : malloc(size);
}

void free(void *ptr UNUSED)
{
}

void free_sized(void *ptr UNUSED, size_t size UNUSED)
{
}

void free_aligned_sized(void *ptr UNUSED, size_t alignment UNUSED, size_t size UNUSED)
{
}

// With an argument, it writes a dot and waits for a byte. Then it frees a block in each way, and keeps a
// fourth.
int main(int argc, char **argv UNUSED)
{
    char byte;
    if (argc < 2 || write(STDOUT_FILENO, ".", 1) != 1 || read(STDIN_FILENO, &byte, 1) != 1)
        return 0;
    free(malloc(1));
    free_sized(malloc(2), 2);
    free_aligned_sized(malloc(3), 1, 3);
    return malloc(4) == NULL;
}
