// Passes a marker string constants that nothing reads, so that their page is never faulted in.
#include <sys/sdt.h>

static const char far_away[1 << 20] __attribute__((aligned(1 << 16))) = "done";

int main(void)
{
    DTRACE_PROBE1(app, state, "starting");
    DTRACE_PROBE1(app, state, (const char *)far_away);
    DTRACE_PROBE1(app, state, (const char *)0);
    return 0;
}
