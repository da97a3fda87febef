// Does things that the kernel reports in a way of its own: corners KIND.
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    ALARM_US = 50000,
    HELD_BYTES = 64 << 20,
};

static void on_alarm(int number)
{
    (void)number;
}

static bool is_interrupted(int result)
{
    return result < 0 && errno == EINTR;
}

static int bound_socket(int type, struct sockaddr_in *place)
{
    *place = (struct sockaddr_in){.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof *place;
    int fd = socket(AF_INET, type, 0);
    if (fd < 0 || bind(fd, (struct sockaddr *)place, size) != 0 ||
        getsockname(fd, (struct sockaddr *)place, &size) != 0)
        exit(EXIT_FAILURE);
    return fd;
}

// A listener whose queue is full does not answer.
static bool connect_is_interrupted(void)
{
    struct sockaddr_in place;
    if (listen(bound_socket(SOCK_STREAM, &place), 0) != 0)
        return false;
    while (connect(socket(AF_INET, SOCK_STREAM, 0), (struct sockaddr *)&place, sizeof place) == 0)
        continue;
    return errno == EINTR;
}

static bool interrupt_calls(void)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, ALARM_US}, {0, ALARM_US}}, NULL);
    return mkfifo("fifo", S_IRWXU) == 0 && is_interrupted(open("fifo", O_RDONLY)) &&
           is_interrupted(pause()) && is_interrupted(nanosleep(&(struct timespec){.tv_sec = 60}, NULL)) &&
           connect_is_interrupted();
}

static bool append_despite_offsets(void)
{
    int plain = open("log", O_RDWR | O_CREAT, S_IRWXU);
    int appending = open("log", O_RDWR | O_APPEND);
    char byte = 0;
    return pwrite(plain, &byte, 1, 9) == 1 && pwrite(appending, &byte, 1, 1) == 1 &&
           pwritev2(plain, &(struct iovec){&byte, 1}, 1, 2, RWF_APPEND) == 1 &&
           pread(appending, &byte, 1, 3) == 1;
}

// Prints the ports of the sender's peer and of another socket. One byte reaches the first, and two the
// second.
static bool send_to_odd_addresses(void)
{
    struct sockaddr_in own_place, peer_place, other_place;
    int sender = bound_socket(SOCK_DGRAM, &own_place);
    int peer = bound_socket(SOCK_DGRAM, &peer_place), other = bound_socket(SOCK_DGRAM, &other_place);
    printf("%d %d\n", ntohs(peer_place.sin_port), ntohs(other_place.sin_port));
    char bytes[2] = {0};
    struct msghdr no_length = {
        .msg_name = &other_place, .msg_iov = &(struct iovec){bytes, 1}, .msg_iovlen = 1};
    struct sockaddr_in no_family = other_place;
    no_family.sin_family = AF_UNSPEC;
    return connect(sender, (struct sockaddr *)&peer_place, sizeof peer_place) == 0 &&
           sendmsg(sender, &no_length, 0) == 1 && read(peer, bytes, sizeof bytes) == 1 &&
           sendto(sender, bytes, 2, 0, (struct sockaddr *)&no_family, sizeof no_family) == 2 &&
           read(other, bytes, sizeof bytes) == 2;
}

// Returns in both when the sibling has ended.
static bool make_sibling(void)
{
    int ends[2];
    char byte;
    if (pipe(ends) != 0)
        return false;
    long pid = syscall(SYS_clone, CLONE_PARENT | SIGCHLD, 0, 0, 0, 0);
    close(pid == 0 ? ends[0] : ends[1]);
    return pid == 0 || (pid > 0 && read(ends[0], &byte, 1) == 0);
}

// Writes a dot once it is alone, and ends with its input.
static void *hold_memory(void *first_thread)
{
    pthread_join(*(pthread_t *)first_thread, NULL);
    static char *volatile held;
    held = malloc(HELD_BYTES);
    memset(held, 1, HELD_BYTES);
    char byte = '.';
    _exit(write(STDOUT_FILENO, &byte, 1) != 1 || read(STDIN_FILENO, &byte, 1) < 0);
}

static void end_first_thread(void)
{
    static pthread_t first, second;
    first = pthread_self();
    pthread_create(&second, NULL, hold_memory, &first);
    pthread_exit(NULL);
}

int main(int argc, char **argv)
{
    const char *kind = argc > 1 ? argv[1] : "";
    if (strcmp(kind, "headless") == 0)
        end_first_thread();
    bool ok = (strcmp(kind, "interrupted") == 0 && interrupt_calls()) ||
              (strcmp(kind, "append") == 0 && append_despite_offsets()) ||
              (strcmp(kind, "addresses") == 0 && send_to_odd_addresses()) ||
              (strcmp(kind, "sibling") == 0 && make_sibling());
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
