// Writes to /dev/null from stacks that end at the same instruction with the same stack pointer. The size of a
// write tells its route. The direct route leaves the return addresses of the others in place, below its own.
#include <alloca.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#include "work.h"

enum {
    DEPTH = 4096,
    ROOM = 512,
    ROUTES = 3,
};

static int output;
static uintptr_t bottom;

SEPARATE static void descend(size_t route)
{
    void *volatile gap = alloca((uintptr_t)__builtin_frame_address(0) - bottom);
    (void)gap;
    if (write(output, "abc", route + 1) < 0)
        exit(1);
}

SEPARATE static void by_left(size_t route)
{
    volatile char room[ROOM];
    descend(route);
    room[0] = 'l';
    (void)room;
}

SEPARATE static void by_right(size_t route)
{
    volatile char room[ROOM];
    descend(route);
    room[0] = 'r';
    (void)room;
}

int main(int count, char **arguments)
{
    static void (*const volatile routes[ROUTES])(size_t) = {descend, by_left, by_right};
    output = open("/dev/null", O_WRONLY);
    bottom = (uintptr_t)__builtin_frame_address(0) - DEPTH;
    for (int left = atoi(arguments[count - 1]); left > 0; left--) {
        size_t route = (size_t)random() % ROUTES;
        routes[route](route);
    }
    return 0;
}
