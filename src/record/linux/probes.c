#include "record/linux/probes.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/system.h"
#include "base/text.h"
#include "base/units.h"
#include "record/linux/bpf_ring.h"
#include "record/linux/core.skel.h"
#include "record/linux/fewer_types.h"

enum {
    TARGET_BITMAP_SIZE = PID_LIMIT / 8,
    EVENTS_PER_CLOCK_CHECK = 64,
};

static const int64_t longest_drain = 20 * NS_PER_MS;

struct probes {
    struct core_bpf *core;
    struct btf *kernel_types; // only while objects are being loaded
    int types_fd;             // those that the next object needs
    char *types_path;
    struct bpf_object_open_opts open_options;
    struct bpf_ring ring;
    struct settings *settings;
    uint64_t *target_pids;
    event_handler *handle;
    void *context;
    uint64_t handled;
    int64_t drain_deadline;
};

// libbpf's log, the verifier's included, is for developers.
static int print_libbpf(enum libbpf_print_level level, const char *format, va_list arguments)
{
    return level != LIBBPF_DEBUG && getenv("CULPRIT_BPF_LOG") ? vfprintf(stderr, format, arguments) : 0;
}

bool probes_are_possible(struct error *err)
{
    libbpf_set_print(print_libbpf);
    if (libbpf_probe_bpf_prog_type(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL) != 1)
        return error_set(err, "%s",
                         geteuid() != 0
                             ? "root; run it with sudo"
                             : "BPF, which is denied here; a container needs CAP_BPF and CAP_PERFMON");
    if (access("/sys/kernel/btf/vmlinux", R_OK) != 0)
        return error_set(err, "a kernel built with CONFIG_DEBUG_INFO_BTF");
    if (libbpf_probe_bpf_helper(BPF_PROG_TYPE_RAW_TRACEPOINT, BPF_FUNC_dynptr_write, NULL) != 1)
        return error_set(err, "Linux 5.19 or later");
    return true;
}

static bool load_error(const char *name, struct error *err)
{
    return error_set(err, "the kernel refused the BPF object %s (%s); CULPRIT_BPF_LOG=1 shows why", name,
                     strerror(errno));
}

static void *map_shared(const struct bpf_map *map, size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(map), 0);
    return memory == MAP_FAILED ? NULL : memory;
}

// Runs a program with this thread as its current task, and returns its result, or 0.
static uint32_t run_here(const struct bpf_program *program)
{
    struct bpf_test_run_opts run = {.sz = sizeof run};
    return bpf_prog_test_run_opts(bpf_program__fd(program), &run) == 0 ? run.retval : 0;
}

bool probes_identify_file(struct probes *probes, int fd, struct file_key *out)
{
    void *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, fd, 0);
    if (page == MAP_FAILED)
        return false;
    probes->core->bss->asked_address = (uintptr_t)page;
    bool found = run_here(probes->core->progs.identify_file);
    *out = probes->core->bss->answered_key;
    munmap(page, 1);
    return found;
}

bool probes_name_kernel_address(struct probes *probes, uint64_t address, struct kernel_name *out)
{
    probes->core->bss->asked_address = address;
    bool found = run_here(probes->core->progs.name_kernel_address);
    *out = probes->core->bss->answered_name;
    return found;
}

// The tree's layout is no promise of the kernel's, so try it on a file of known size.
static bool can_walk_mappings(struct probes *probes)
{
    int fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    struct file_key key;
    bool works = probes_identify_file(probes, fd, &key) && key.size == (uint64_t)lseek(fd, 0, SEEK_END);
    close(fd);
    return works;
}

static bool on_event(void *context, const void *data)
{
    struct probes *probes = context;
    bool wants_more = probes->handle(probes->context, data);
    bool is_late =
        ++probes->handled % EVENTS_PER_CLOCK_CHECK == 0 && clock_monotonic_ns() > probes->drain_deadline;
    return wants_more && !is_late;
}

const struct bpf_object_open_opts *probes_open_options(const struct probes *probes)
{
    return &probes->open_options;
}

static bool load_object(struct probes *probes, struct bpf_object_skeleton *skeleton, struct error *err)
{
    if (!probes->kernel_types)
        probes->kernel_types = btf__load_vmlinux_btf();
    if (!probes->kernel_types ||
        !fewer_types_write(probes->kernel_types, bpf_object__btf(*skeleton->obj), probes->types_fd))
        return error_set(err, "cannot read the kernel's types: %s", strerror(errno));
    return bpf_object__load_skeleton(skeleton) == 0 || load_error(skeleton->name, err);
}

static bool load_core(struct probes *probes, size_t ring_size, struct error *err)
{
    struct core_bpf *core = probes->core = core_bpf__open_opts(&probes->open_options);
    if (!core || bpf_map__set_max_entries(core->maps.shared_ring, (uint32_t)ring_size) != 0)
        return load_error("core", err);
    if (!load_object(probes, core->skeleton, err))
        return false;
    probes->settings = map_shared(core->maps.shared_settings, sizeof *probes->settings);
    probes->target_pids = map_shared(core->maps.shared_pids, TARGET_BITMAP_SIZE);
    if (!probes->settings || !probes->target_pids ||
        !bpf_ring_open(probes_wake_fd(probes), ring_size, &probes->ring))
        return error_set(err, "cannot map BPF's memory: %s", strerror(errno));
    probes->settings->ring_size = (uint32_t)ring_size;
    probes->settings->recorder_pid = (uint32_t)getpid();
    run_here(core->progs.identify_recorder);
    probes->settings->walk_mappings = can_walk_mappings(probes);
    return true;
}

struct probes *probes_open(size_t ring_size, event_handler *handle, void *context, struct error *err)
{
    struct probes *probes = xcalloc(1, sizeof *probes);
    probes->handle = handle;
    probes->context = context;
    probes->types_fd = memfd_create("types", MFD_CLOEXEC);
    probes->types_path = xformat("/proc/self/fd/%d", probes->types_fd);
    probes->open_options = (struct bpf_object_open_opts){.sz = sizeof probes->open_options,
                                                         .btf_custom_path = probes->types_path};
    if (load_core(probes, ring_size, err))
        return probes;
    probes_close(probes);
    return NULL;
}

void probes_close(struct probes *probes)
{
    if (!probes)
        return;
    bpf_ring_close(&probes->ring);
    if (probes->settings)
        munmap(probes->settings, sizeof *probes->settings);
    if (probes->target_pids)
        munmap(probes->target_pids, TARGET_BITMAP_SIZE);
    core_bpf__destroy(probes->core);
    btf__free(probes->kernel_types);
    if (probes->types_fd >= 0)
        close(probes->types_fd);
    free(probes->types_path);
    free(probes);
}

struct settings *probes_settings(struct probes *probes)
{
    return probes->settings;
}

void probes_add_target(struct probes *probes, uint32_t pid)
{
    if (pid < PID_LIMIT)
        __atomic_fetch_or(&probes->target_pids[pid / PIDS_PER_WORD], UINT64_C(1) << pid % PIDS_PER_WORD,
                          __ATOMIC_SEQ_CST);
}

bool probes_attach(struct probes *probes, struct error *err)
{
    btf__free(probes->kernel_types);
    probes->kernel_types = NULL;
    return core_bpf__attach(probes->core) == 0 ||
           error_set(err, "cannot attach to the scheduler's tracepoints: %s", strerror(errno));
}

static bool share_map(struct probes *probes, struct bpf_map *map, uint32_t source_number)
{
    const char *name = bpf_map__name(map);
    if (strcmp(name, ".rodata.source") == 0)
        return bpf_map__set_initial_value(map, &source_number, sizeof source_number) == 0;
    if (!text_starts_with(name, "shared_"))
        return true;
    return bpf_map__reuse_fd(map, bpf_object__find_map_fd_by_name(probes->core->obj, name)) == 0;
}

bool probes_load(struct probes *probes, struct bpf_object_skeleton *skeleton, uint32_t source_number,
                 struct error *err)
{
    const struct bpf_object *object = *skeleton->obj;
    for (struct bpf_map *map = NULL; (map = bpf_object__next_map(object, map));)
        if (!share_map(probes, map, source_number))
            return load_error(skeleton->name, err);
    return load_object(probes, skeleton, err);
}

int probes_wake_fd(const struct probes *probes)
{
    return bpf_map__fd(probes->core->maps.shared_ring);
}

bool probes_drain(struct probes *probes)
{
    probes->drain_deadline = clock_monotonic_ns() + longest_drain;
    return bpf_ring_read(&probes->ring, on_event, probes);
}

static bool set_entry(const struct bpf_map *map, const void *key, const void *value)
{
    int fd = bpf_map__fd(map);
    return (value ? bpf_map_update_elem(fd, key, value, BPF_ANY) : bpf_map_delete_elem(fd, key)) == 0;
}

bool probes_set_file(struct probes *probes, const struct file_key *key, const struct file_rules *rules)
{
    return set_entry(probes->core->maps.shared_files, key, rules);
}

void probes_set_interpreter(struct probes *probes, uint32_t pid, const struct interpreter_state *state)
{
    probes->settings->any_interpreter |= state != NULL;
    set_entry(probes->core->maps.shared_runtimes, &pid, state);
}

bool probes_set_chunk(struct probes *probes, uint32_t index, int chunk_fd)
{
    return set_entry(probes->core->maps.shared_chunks, &index, chunk_fd >= 0 ? &chunk_fd : NULL);
}
