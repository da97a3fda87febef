// Built with -Os, so that one function begins at the byte after another's return. Usage: packed COUNT
#include <stdlib.h>

#define PROBED __attribute__((noipa))

static volatile int sink;

PROBED void inner(void)
{
    sink++;
}

PROBED int probed(int number)
{
    inner();
    return number + sink;
}

PROBED void never_called(void)
{
    sink--;
}

int main(int count, char **arguments)
{
    for (int left = atoi(arguments[count - 1]); left > 0; left--)
        sink = probed(left);
    return 0;
}
