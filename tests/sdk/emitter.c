// Uses the SDK in the way that its first argument names. It is built as C99 and as C++.
#include <culprit.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>

CULPRIT_PROVIDER(shop, "Shop");
CULPRIT_PROVIDER(other, "Other");

enum {
    THREADS = 6,
    EVENTS_PER_THREAD = 20000
};

static int evaluations;

static void pause_ms(long ms)
{
    struct timespec time = {0, ms * 1000000};
    nanosleep(&time, NULL);
}

// Linked in place of connect, it gives recorders time to find a program that is still joining them.
int slow_connect(int connection, const struct sockaddr *address, socklen_t size);
int slow_connect(int connection, const struct sockaddr *address, socklen_t size)
{
    pause_ms(100);
    return (int)syscall(SYS_connect, connection, address, size);
}

__attribute__((noinline)) static void emit_each_kind(void)
{
    CULPRIT_EVENT(shop, "typed", CULPRIT_INT("int", -5), CULPRIT_UINT("uint", UINT64_MAX),
                  CULPRIT_HEX("hex", 255), CULPRIT_BOOL("bool", 7), CULPRIT_REAL("real", 0.5),
                  CULPRIT_TEXT("text", "more than 8: 茶"), CULPRIT_TEXT("null", NULL),
                  CULPRIT_BYTES("bytes", "\x01\xff", 2));
    CULPRIT_EVENT_AT(shop, CULPRIT_ERROR, 0x1, "error");
    CULPRIT_EVENT_AT(shop, CULPRIT_VERBOSE, 0x2, "verbose");
    CULPRIT_EVENT(other, "other", CULPRIT_INT("evaluations", ++evaluations));
    CULPRIT_COUNTER(shop, "queue", 3);
    printf("%d\n", evaluations);
}

struct job {
    uint64_t request;
    struct culprit_span span;
};

static void *finish_job(void *argument)
{
    struct job *job = (struct job *)argument;
    culprit_request_set(job->request);
    {
        CULPRIT_SCOPE(shop, "work");
        pause_ms(20);
    }
    culprit_span_end(&job->span);
    return NULL;
}

static void hand_over_request(void)
{
    struct job job;
    pthread_t worker;
    culprit_request_set(job.request = culprit_request_new());
    CULPRIT_SPAN_BEGIN(shop, &job.span, "request", CULPRIT_TEXT("path", "/"));
    pthread_create(&worker, NULL, finish_job, &job);
    pthread_join(worker, NULL);
}

static void *count(void *unused)
{
    for (int i = 0; i < EVENTS_PER_THREAD; i++)
        CULPRIT_EVENT(shop, "count", CULPRIT_INT("i", i));
    return unused;
}

static void count_on_threads(void)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, count, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static void count_in_children(void)
{
    count(NULL);
    for (int i = 0; i < 3; i++) {
        if (fork() == 0) {
            count(NULL);
            _exit(0);
        }
    }
    while (wait(NULL) > 0)
        continue;
}

static void crash_in_span(void)
{
    CULPRIT_SCOPE(shop, "doomed");
    count(NULL);
    raise(SIGKILL);
}

static void exec_in_span(void)
{
    CULPRIT_SCOPE(shop, "replaced");
    execl("/proc/self/exe", "emitter", "request", (char *)NULL);
}

// With its recorder stopped, writes more than the ring holds.
static void flood(void)
{
    kill(getppid(), SIGSTOP);
    for (int i = 0; i < 1500000; i++)
        CULPRIT_EVENT(shop, "count", CULPRIT_INT("i", i));
    kill(getppid(), SIGCONT);
}

// Events that do not compress, so that the fewest a recorder takes at once fill a fifth of a 64 KB ring.
static void emit_bulky(void)
{
    char text[400] = "";
    const char *count_text = getenv("EVENT_COUNT");
    uint32_t noise = 1;
    for (long i = 0; count_text && i < strtol(count_text, NULL, 10); i++) {
        for (size_t at = 0; at + 1 < sizeof text; at++) {
            noise = noise * 1664525 + 1013904223;
            text[at] = (char)('!' + (noise >> 16) % 94);
        }
        CULPRIT_EVENT(shop, "count", CULPRIT_INT("i", i), CULPRIT_TEXT("noise", text));
    }
}

static void *speak_once(void *unused)
{
    CULPRIT_EVENT(shop, "quiet");
    return unused;
}

// Its recorder wakes to a backlog in the first ring, and one event in the second.
static void crowd(void)
{
    pthread_t quiet;
    kill(getppid(), SIGSTOP);
    for (int i = 0; i < 10; i++)
        count(NULL);
    pthread_create(&quiet, NULL, speak_once, NULL);
    pthread_join(quiet, NULL);
    kill(getppid(), SIGCONT);
}

// Each event carries the clock as it was just before, and so just after the one before it.
static void emit_clock_readings(void)
{
    for (int i = 0; i < 100000; i++) {
        struct timespec now;
        clock_gettime(CLOCK_MONOTONIC, &now);
        CULPRIT_EVENT(shop, "clock", CULPRIT_INT("ns", now.tv_sec * 1000000000 + now.tv_nsec));
        if (i % 10000 == 0)
            pause_ms(1);
    }
}

// Writes over the first ring, the sites and the ring's positions, in turn.
static void scribble(void)
{
    struct culprit_area_ *area = culprit_state_.area;
    uint64_t random = 1;
    for (int round = 0; round < 12; round++) {
        count(NULL);
        uint8_t *const places[] = {(uint8_t *)area + CULPRIT_HEAD_SIZE_ +
                                       area->sessions[0].rings[0].head % (1 << 23) / 2,
                                   (uint8_t *)area->names, (uint8_t *)area->sessions[0].rings};
        const size_t sizes[] = {1 << 20, 256, sizeof area->sessions[0].rings};
        for (size_t i = 0; i < sizes[round / 4]; i += 1 + (random >> 60)) {
            random = random * 6364136223846793005U + 1;
            places[round / 4][i] = (uint8_t)(random >> 33);
        }
        pause_ms(30);
    }
}

static void tick_until_told(void)
{
    printf("%d\n", getpid());
    fflush(stdout);
    for (int i = 0; i < 6000; i++) {
        CULPRIT_EVENT(shop, "tick", CULPRIT_INT("i", i));
        CULPRIT_EVENT(other, "tock");
        pause_ms(10);
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {{"kinds", emit_each_kind},      {"request", hand_over_request},
                 {"threads", count_on_threads},  {"fork", count_in_children},
                 {"crash", crash_in_span},       {"flood", flood},
                 {"scribble", scribble},         {"tick", tick_until_told},
                 {"clock", emit_clock_readings}, {"crowd", crowd},
                 {"exec", exec_in_span},         {"bulky", emit_bulky}};
    for (size_t i = 0; argc > 1 && i < sizeof modes / sizeof *modes; i++)
        if (strcmp(argv[1], modes[i].name) == 0)
            modes[i].run();
    return 0;
}
