// Prints a dot and waits for a byte. Then a second thread outlives the first, or calls exec.
// Usage: first_thread exit|exec
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void *volatile block;

static void *linger(void *way)
{
    if (strcmp(way, "exec") == 0)
        execlp("sleep", "sleep", "1", NULL);
    sleep(1);
    return NULL;
}

int main(int count, char **arguments)
{
    char byte;
    if (write(STDOUT_FILENO, ".", 1) != 1 || read(STDIN_FILENO, &byte, 1) != 1)
        return 1;
    block = malloc(1);
    pthread_t thread;
    pthread_create(&thread, NULL, linger, arguments[count - 1]);
    if (strcmp(arguments[count - 1], "exec") == 0)
        pause();
    pthread_exit(NULL);
}
