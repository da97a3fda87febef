#include "cli/live/linux/terminal.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "base/error.h"
#include "base/system.h"
#include "base/text.h"

#define ESCAPE '\033'
#define DELETE '\177'
// The alternate screen, with no cursor and no wrapping, in case the terminal counts widths differently.
#define ENTER_SCREEN "\033[?1049h\033[?25l\033[?7l"
#define LEAVE_SCREEN "\033[m\033[?7h\033[?25h\033[?1049l"

enum {
    USUAL_WIDTH = 80,
    USUAL_HEIGHT = 24,
    SEQUENCE_WAIT_MS = 25,
};

static struct termios original;
static int unread_byte = KEY_NONE;
static volatile sig_atomic_t is_taken, needs_redraw;

static void put(const char *bytes, size_t size)
{
    for (ssize_t written;
         size > 0 && (written = TEMP_FAILURE_RETRY(write(STDOUT_FILENO, bytes, size))) > 0;) {
        bytes += written;
        size -= (size_t)written;
    }
}

static void enter(void)
{
    struct termios keys = original;
    keys.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    keys.c_iflag &= ~(tcflag_t)IXON;
    keys.c_cc[VMIN] = 1;
    keys.c_cc[VTIME] = 0;
    tcsetattr(STDIN_FILENO, TCSANOW, &keys);
    is_taken = needs_redraw = true;
    put(ENTER_SCREEN, strlen(ENTER_SCREEN));
}

void terminal_give_back(void)
{
    if (!is_taken)
        return;
    is_taken = false;
    put(LEAVE_SCREEN, strlen(LEAVE_SCREEN));
    tcsetattr(STDIN_FILENO, TCSANOW, &original);
}

// Lets the signal do what it would have done. Only a suspension returns from that.
static void step_aside(int number)
{
    int saved_errno = errno;
    bool was_taken = is_taken;
    terminal_give_back();
    struct sigaction ours;
    sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, &ours);
    raise(number);
    sigaction(number, &ours, NULL);
    if (was_taken)
        enter();
    errno = saved_errno;
}

static void note_resize(int number)
{
    needs_redraw = true;
}

bool terminal_is_usable(void)
{
    const char *kind = getenv("TERM");
    return isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) && !(kind && strcmp(kind, "dumb") == 0);
}

void terminal_take(void)
{
    static const int disruptive[] = {SIGTSTP, SIGQUIT, SIGSEGV, SIGBUS,  SIGABRT, SIGFPE,
                                     SIGILL,  SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU, SIGXFSZ};
    tcgetattr(STDIN_FILENO, &original);
    for (size_t i = 0; i < COUNT_OF(disruptive); i++)
        sigaction(disruptive[i],
                  &(struct sigaction){.sa_handler = step_aside, .sa_flags = SA_NODEFER | SA_RESTART}, NULL);
    sigaction(SIGWINCH, &(struct sigaction){.sa_handler = note_resize, .sa_flags = SA_RESTART}, NULL);
    atexit(terminal_give_back);
    enter();
}

static int read_byte(int wait_ms)
{
    int unread = unread_byte;
    unread_byte = KEY_NONE;
    if (unread != KEY_NONE)
        return unread;
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    unsigned char byte;
    return poll(&input, 1, wait_ms) > 0 && read(STDIN_FILENO, &byte, 1) == 1 ? byte : KEY_NONE;
}

// After an escape byte, which alone is the Esc key.
static int read_sequence(void)
{
    static const int arrows[] = {KEY_UP, KEY_DOWN, KEY_IN, KEY_OUT};
    int byte = read_byte(SEQUENCE_WAIT_MS);
    if (byte != '[' && byte != 'O') {
        unread_byte = byte; // the next key, since a slow link delivers several at once
        return KEY_OUT;
    }
    do
        byte = read_byte(SEQUENCE_WAIT_MS);
    while (byte != KEY_NONE && byte < '@');
    return byte >= 'A' && byte <= 'D' ? arrows[byte - 'A'] : KEY_NONE;
}

int terminal_read_key(void)
{
    int byte = read_byte(0);
    switch (byte) {
    case ESCAPE:
        return read_sequence();
    case 'k':
        return KEY_UP;
    case 'j':
        return KEY_DOWN;
    case '\r':
    case '\n':
    case 'l':
        return KEY_IN;
    case DELETE:
    case '\b':
    case 'h':
        return KEY_OUT;
    default:
        return byte;
    }
}

bool terminal_needs_redraw(void)
{
    bool needs = needs_redraw;
    needs_redraw = false;
    return needs;
}

struct frame_text terminal_frame(void)
{
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    return (struct frame_text){size.ws_col ? size.ws_col : USUAL_WIDTH,
                               size.ws_row ? size.ws_row : USUAL_HEIGHT};
}

void frame_add_line(struct frame_text *frame, enum line_style style, const char *text)
{
    static const char *const styles[] = {
        [STYLE_PLAIN] = "", [STYLE_HEADING] = "\033[1m", [STYLE_CHOSEN] = "\033[7m"};
    if (frame->lines == frame->height)
        return;
    frame->lines++;
    struct buffer safe = {0};
    text_append_printable(&safe, text);
    safe.size = text_fit(buffer_text(&safe), frame->width);
    if (frame->is_plain)
        buffer_printf(&frame->bytes, "%s\n", buffer_text(&safe));
    else
        buffer_printf(&frame->bytes, "\033[%zuH\033[K%s%s\033[m", frame->lines, styles[style],
                      buffer_text(&safe));
    buffer_free(&safe);
}

void frame_show(struct frame_text *frame)
{
    put(frame->bytes.data, frame->bytes.size);
    buffer_free(&frame->bytes);
}
