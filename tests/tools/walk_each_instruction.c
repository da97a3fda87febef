// walk_each_instruction LIBRARY: calls the library's `run` one instruction at a time. At each, it walks its
// own stack, and counts the walks that are cut or miss the true return address.
#include <dlfcn.h>
#include <inttypes.h>
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <ucontext.h>

#include "base/array.h"
#include "base/mapped_file.h"
#include "symbols/elf_image.h"
#include "symbols/linux/vdso.h"
#include "unwind/table.h"
#include "unwind/walk.h"

enum {
    RED_ZONE = 128,
    FRAMES_MAX = 128,
    FAILURES_SHOWN = 20
};

struct loaded {
    uint64_t bias;
    const char *path;
    struct elf_image image;
    struct unwind_table table;
};

static ARRAY(struct loaded) modules;
static uint64_t stack_top, true_return_address;
static uint64_t steps, failures, failed_at[FAILURES_SHOWN];

static int load_table(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    (void)context;
    struct loaded module = {.bias = info->dlpi_addr,
                            .path = *info->dlpi_name ? info->dlpi_name : "/proc/self/exe"};
    struct cursor vdso = vdso_bytes();
    struct mapped_file file = {vdso.data, vdso.size};
    struct error err;
    (void)mapped_file_open(module.path, &file, &err);
    if (elf_image_parse(file.data, file.size, &module.image, &err) &&
        unwind_table_compile(&module.image, &module.table, &err)) {
        unwind_table_infer(&module.table, &module.image);
        array_push(&modules, module);
    }
    return 0;
}

static const struct loaded *module_at(uint64_t address, uint64_t *offset)
{
    ARRAY_EACH (module, &modules) {
        if (elf_image_address_to_offset(&module->image, address - module->bias, offset))
            return module;
    }
    return NULL;
}

static bool find_rule(void *context, uint64_t address, uint32_t *rule)
{
    (void)context;
    uint64_t offset = 0;
    const struct loaded *module = module_at(address, &offset);
    if (module)
        *rule = unwind_table_find(&module->table, offset);
    return module != NULL;
}

static bool walk_is_right(struct unwind_registers registers)
{
    uint64_t sp = registers.value[UNWIND_RSP] - RED_ZONE; // OpenSSL keeps a frame's address there
    uint64_t addresses[FRAMES_MAX];
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    struct unwind_input input = {registers, (const uint8_t *)sp, stack_top - sp, sp, .find_rule = find_rule};
    struct unwind_output output = {addresses, .capacity = FRAMES_MAX};
    bool is_whole = unwind_walk(&input, &output) == UNWIND_WHOLE;
    for (size_t i = 0; i < output.count; i++) {
        if (addresses[i] + 1 == true_return_address)
            return is_whole;
    }
    return false;
}

static struct unwind_registers registers_of(const ucontext_t *context)
{
    static const int order[] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP,
                                REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
    struct unwind_registers registers = {.pc = (uint64_t)context->uc_mcontext.gregs[REG_RIP],
                                         .known = UNWIND_ALL_KNOWN};
    for (size_t i = 0; i < COUNT_OF(order); i++)
        registers.value[i] = (uint64_t)context->uc_mcontext.gregs[order[i]];
    return registers;
}

static void on_step(int signal, siginfo_t *info, void *context)
{
    (void)signal;
    (void)info;
    struct unwind_registers interrupted = registers_of(context);
    bool is_right = walk_is_right(interrupted);
    if (steps++ == 0) { // once, from in here and through the signal's frame
        ucontext_t here;
        (void)getcontext(&here);
        is_right &= walk_is_right(registers_of(&here));
    }
    if (!is_right && failures++ < FAILURES_SHOWN)
        failed_at[failures - 1] = interrupted.pc;
}

__attribute__((naked, noinline)) static void toggle_stepping(void)
{
    __asm__("pushfq; .cfi_adjust_cfa_offset 8; xorq $0x100, (%rsp); popfq; .cfi_adjust_cfa_offset -8; ret");
}

__attribute__((noinline)) static void step_through(void (*run)(void))
{
    true_return_address = (uintptr_t)__builtin_return_address(0);
    toggle_stepping();
    run();
    toggle_stepping();
    __asm__ volatile(""); // not a tail call
}

int main(int argc, char **argv)
{
    void *library = argc == 2 ? dlopen(argv[1], RTLD_LAZY) : NULL;
    void (*run)(void) = library ? (void (*)(void))dlsym(library, "run") : NULL;
    if (!run) {
        (void)fprintf(stderr, "usage: walk_each_instruction LIBRARY\n");
        return 1;
    }
    stack_top = (uintptr_t)argv;
    (void)dl_iterate_phdr(load_table, NULL);
    (void)sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_step, .sa_flags = SA_SIGINFO}, NULL);
    step_through(run);
    for (size_t i = 0; i < MIN(failures, FAILURES_SHOWN); i++) {
        uint64_t offset = 0;
        const struct loaded *module = module_at(failed_at[i], &offset);
        (void)fprintf(stderr, "wrong at %s+0x%" PRIx64 "\n", module ? module->path : "?", offset);
    }
    printf("{\"steps\": %" PRIu64 ", \"wrong\": %" PRIu64 "}\n", steps, failures);
    return 0;
}
