// Calls functions with several kinds of return, 1,000 times each for every byte of its input, and aborts if a
// call changes a register. It first prints the address of each return. Usage: returns [sandbox|LIBRARY]
// At an `f`, a child takes over. With -DLIBRARY it is only the functions, and with -DPROGRAM only their
// caller.
#include <dlfcn.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef PROGRAM
// None changes a register or a flag. `borrows` has one byte of padding, `tight` none, and `runs_padding` runs
// its. Another function jumps into `lends_padding`'s, the only room near `lonely` is within another function,
// and `forwards` jumps to a function that is only a return.
__asm__(".text\n"
        ".macro begin name\n"
        "  .globl \\name, \\name\\()_return\n"
        "  .type \\name, @function\n"
        "  .p2align 4\n"
        "\\name: .cfi_startproc; push %rbx; .cfi_adjust_cfa_offset 8; pop %rbx; .cfi_adjust_cfa_offset -8\n"
        ".endm\n"
        ".macro end name; .cfi_endproc; .size \\name, . - \\name; .endm\n"

        "begin padded; padded_return: ret; end padded\n"
        "begin borrows; .skip 12, 0x90; borrows_return: ret; end borrows\n"
        "begin early; jrcxz 1f; early_return: ret; .p2align 4; 1: ret; end early\n"
        "begin runs_padding; jrcxz 1f; jmp 2f; runs_padding_return: ret; 2: .p2align 4; 1: ret\n"
        "end runs_padding\n"
        "begin tight; .skip 13, 0x90; tight_return: ret; end tight\n"
        ".type begins_with_nops, @function; begins_with_nops: .skip 16, 0x90; ret\n"
        ".size begins_with_nops, . - begins_with_nops\n"
        "begin lends_padding; lends_padding_return: ret; end lends_padding\n"
        "3: .p2align 4; .skip 256, 0x90; begin jumps_in; jumps_in_return: jmp 3b; end jumps_in\n"
        ".skip 256, 0x90; begin lonely; .skip 12, 0x90; lonely_return: ret; end lonely\n"
        "begin has_room; jmp 1f; .p2align 4; 1: .skip 256, 0x90; has_room_return: ret; end has_room\n"
        "begin forwards; jmp 4f; end forwards; .p2align 4\n"
        ".type forwards_return, @function; forwards_return: 4: ret; .size forwards_return, 1; .p2align 4\n");
#endif

#ifndef LIBRARY
enum {
    CALLS = 1000
};

static void call_checked(void *function)
{
    long a = 1, c = 2, di = 3, r11;
    char carry;
    __asm__ volatile("mov $4, %%r11; stc; call *%5; setc %4; mov %%r11, %3"
                     : "+a"(a), "+c"(c), "+D"(di), "=d"(r11), "=b"(carry)
                     : "S"(function)
                     : "r11", "cc", "memory");
    if (a != 1 || c != 2 || di != 3 || r11 != 4 || !carry)
        abort();
}

int main(int argc, char **argv)
{
    static const char *const names[] = {"padded", "borrows",       "early",  "runs_padding",
                                        "tight",  "lends_padding", "lonely", "forwards"};
    const char *mode = argc > 1 ? argv[1] : "";
    void *library = dlopen(strchr(mode, '/') ? mode : NULL, RTLD_NOW),
         *functions[sizeof names / sizeof *names];
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        char label[64];
        snprintf(label, sizeof label, "%s_return", names[i]);
        functions[i] = dlsym(library, names[i]);
        printf("%s=%p ", names[i], dlsym(library, label));
    }
    puts("");
    fflush(stdout);
    if (strcmp(mode, "sandbox") == 0 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) != 0)
        abort();
    for (char byte; read(STDIN_FILENO, &byte, 1) == 1; write(STDOUT_FILENO, &byte, 1)) {
        if (byte == 'f' && fork() != 0)
            return wait(NULL) < 0;
        for (int call = 0; call < CALLS; call++)
            for (size_t i = 0; i < sizeof functions / sizeof *functions; i++)
                call_checked(functions[i]);
    }
    syscall(SYS_exit, 0);
}
#endif
