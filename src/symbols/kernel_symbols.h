// Names kernel addresses from the text of /proc/kallsyms: the kernel, its modules and BPF programs.
// Reading that file costs the kernel tens of milliseconds, so load it when the first kernel frame is seen.
// The table owns its strings and never changes: any number of threads may read it.
#ifndef CULPRIT_SYMBOLS_KERNEL_SYMBOLS_H
#define CULPRIT_SYMBOLS_KERNEL_SYMBOLS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define KERNEL_MODULE_NAME "vmlinux"

struct error;
struct kernel_symbols;

struct kernel_symbol {
    const char *module; // "vmlinux", "ext4", "bpf"
    const char *function;
    uint64_t start;
    uint64_t module_start; // the module's lowest symbol: subtract it to keep the kernel's layout private
};

// Reads the running kernel's. Fails, naming the setting, where the addresses are hidden from this user.
struct kernel_symbols *kernel_symbols_load(struct error *err);

struct kernel_symbols *kernel_symbols_parse(const char *text, size_t size, struct error *err);

bool kernel_symbols_lookup(const struct kernel_symbols *symbols, uint64_t address, struct kernel_symbol *out);

// 0 if there is no such module.
uint64_t kernel_symbols_module_start(const struct kernel_symbols *symbols, const char *module);

// Accepts NULL.
void kernel_symbols_free(struct kernel_symbols *symbols);

// Turns one of the kernel's symbols into the name of its function, in place.
void kernel_symbol_shorten(char *name);

#endif
