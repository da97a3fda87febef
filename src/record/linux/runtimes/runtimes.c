// Shows the functions of managed runtimes among the native frames. This file recognises each runtime as its
// code is mapped, and passes the recorder's calls on to it.
#include "base/text.h"
#include "record/linux/runtimes/dotnet.h"
#include "record/linux/runtimes/jit_files.h"
#include "record/linux/runtimes/jvm.h"
#include "record/linux/runtimes/node.h"
#include "record/linux/runtimes/python.h"
#include "symbols/function_table.h"

enum runtime {
    RUNTIME_UNTESTED,
    RUNTIME_NONE,
    RUNTIME_PYTHON,
    RUNTIME_NODE,
    RUNTIME_JVM,
    RUNTIME_DOTNET
};

struct runtime_settings {
    bool is_off;
};

struct runtimes {
    struct map guests;     // by their process's identity
    struct map file_kinds; // a code file's id -> enum runtime
    struct python_codes python;
    bool node_was_asked, dotnet_was_asked;
};

static struct guest *as_guest(uint64_t value)
{
    return (struct guest *)(uintptr_t)value; // NOLINT(performance-no-int-to-ptr)
}

static struct guest *find_guest(const struct source *source, const struct recorded_process *process)
{
    const struct runtimes *runtimes = source->state;
    return process ? as_guest(map_get(&runtimes->guests, process->identity)) : NULL;
}

static struct guest *next_guest(const struct source *source, size_t *position)
{
    const struct runtimes *runtimes = source->state;
    struct map_entry entry;
    return map_next(&runtimes->guests, position, &entry) ? as_guest(entry.value) : NULL;
}

static struct guest *guest_for(struct source *source, struct recorded_process *process)
{
    struct runtimes *runtimes = source->state;
    struct guest *guest = find_guest(source, process);
    if (!guest) {
        guest = xmalloc(sizeof *guest);
        guest_open(guest, source, process);
        map_put(&runtimes->guests, process->identity, (uintptr_t)guest);
    }
    return guest;
}

static void forget_guest(struct source *source, struct guest *guest, int64_t end)
{
    if (!guest)
        return;
    struct runtimes *runtimes = source->state;
    free(guest->python);
    jvm_forget(source, guest);
    node_forget(source, guest, runtimes->node_was_asked);
    dotnet_forget(source, guest, runtimes->dotnet_was_asked, end);
    jit_files_forget(guest);
    guest_close(guest, source);
    map_remove(&runtimes->guests, guest->process->identity);
    free(guest);
}

// By what a file exports, since a runtime can be linked into a program of any name.
static enum runtime recognise(const struct code_file *file)
{
    static const struct {
        const char *symbol;
        enum runtime runtime;
    } marks[] = {
        {"Py_GetVersion", RUNTIME_PYTHON},     {"node_module_register", RUNTIME_NODE},
        {"gHotSpotVMStructs", RUNTIME_JVM},    {"coreclr_initialize", RUNTIME_DOTNET},
        {"DotNetRuntimeInfo", RUNTIME_DOTNET}, // a program published as a single file
    };
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        if (elf_exported_address(elf_symbols_image(file->symbols), marks[i].symbol))
            return marks[i].runtime;
    }
    return RUNTIME_NONE;
}

static void code_mapped(struct source *source, struct recorded_process *process,
                        const struct mapping *mapping)
{
    struct runtimes *runtimes = source->state;
    if (mapping->file && jit_files_is_dump(mapping->file->path))
        jit_files_use_dump(guest_for(source, process), mapping->file->path);
    if (!mapping->file || !mapping->file->symbols || !code_file_is_unchanged(mapping->file))
        return;
    uint64_t *runtime = map_slot(&runtimes->file_kinds, mapping->file->id);
    if (*runtime == RUNTIME_UNTESTED) {
        *runtime = recognise(mapping->file);
        elf_image_release_pages(elf_symbols_image(mapping->file->symbols));
    }
    if (*runtime == RUNTIME_PYTHON)
        python_found(source, guest_for(source, process), mapping);
    else if (*runtime == RUNTIME_NODE)
        node_found(guest_for(source, process));
    else if (*runtime == RUNTIME_JVM)
        jvm_found(guest_for(source, process), mapping);
    else if (*runtime == RUNTIME_DOTNET)
        dotnet_found(source, guest_for(source, process));
}

static void thread_started(struct guest *guest, struct recorded_thread *thread)
{
    node_thread_started(guest);
    dotnet_thread_started(guest, thread);
}

static void task_changed(struct source *source, const struct task_change *change)
{
    struct guest *guest = find_guest(source, change->process);
    const struct guest *parent = find_guest(source, change->parent);
    if (change->kind == TASK_MAPPED)
        code_mapped(source, change->process, change->mapping);
    else if (change->kind == TASK_STARTED && change->thread && guest)
        thread_started(guest, change->thread);
    else if (change->kind == TASK_STARTED && !change->thread && parent && parent->python)
        python_inherit(source, guest_for(source, change->process), parent);
    else if (change->kind == TASK_EXECUTED || (change->kind == TASK_FORGOTTEN && !change->thread))
        forget_guest(source, guest, MAX_TIME);
}

static bool prepare(struct source *source, struct error *err)
{
    (void)err;
    struct runtimes *runtimes = source->state;
    struct launch *launch = source_launch(source);
    if (launch) {
        runtimes->node_was_asked = node_prepare(launch);
        runtimes->dotnet_was_asked = dotnet_prepare(launch);
        jvm_prepare(launch);
    }
    return true;
}

static struct jit_answer locate(struct source *source, struct recorded_process *process, uint64_t address,
                                int64_t time)
{
    struct guest *guest = guest_for(source, process);
    location_id location = jvm_locate(source, guest, address, time);
    const struct jit_function *function =
        location ? NULL : jit_files_find(guest, address, monotonic_moment(source, time));
    if (!function)
        return (struct jit_answer){location};
    dotnet_saw_function(source, guest, function);
    // V8 writes its map at once, but holds megabytes of its dump back.
    bool awaits_lines = guest->node && jit_files_have_dump(guest) && !function->is_from_dump;
    return (struct jit_answer){jit_files_location(guest, function, address, source->trace), awaits_lines};
}

static bool splice(struct source *source, struct recorded_process *process, const uint64_t *words,
                   size_t count, struct user_frames *stack)
{
    struct runtimes *runtimes = source->state;
    struct guest *guest = find_guest(source, process);
    if (words[0] == INTERPRETER_PYTHON)
        python_splice(&runtimes->python, source, words + 1, count - 1, stack);
    else if (words[0] == INTERPRETER_JAVA && guest)
        jvm_splice(source, guest, words + 1, count - 1, stack);
    else if (words[0] == INTERPRETER_DOTNET)
        dotnet_splice(words + 1, count - 1, stack);
    return true;
}

static void splice_blocked(struct source *source, struct recorded_process *process, uint64_t thread_pointer,
                           struct user_frames *stack)
{
    struct runtimes *runtimes = source->state;
    const struct guest *guest = find_guest(source, process);
    if (!guest || !guest->python)
        return;
    u64_array words = python_read_blocked(&runtimes->python, guest, thread_pointer);
    python_splice(&runtimes->python, source, words.items, words.count, stack);
    array_free(&words);
}

static void handle(struct source *source, const struct event_header *event)
{
    struct runtimes *runtimes = source->state;
    python_codes_add(&runtimes->python, event);
}

static void poll_guests(struct source *source)
{
    size_t position = 0;
    for (struct guest *guest; (guest = next_guest(source, &position));) {
        jvm_poll(source, guest);
        dotnet_poll(source, guest);
    }
}

static void segment_changed(struct source *source, struct copier *copier)
{
    struct runtimes *runtimes = source->state;
    python_codes_age(&runtimes->python);
    map_clear(&runtimes->file_kinds);
    size_t position = 0;
    for (struct guest *guest; (guest = next_guest(source, &position));) {
        python_renew(source, guest);
        jvm_segment_changed(guest);
        dotnet_segment_changed(guest, copier);
    }
}

static void finish(struct source *source, int64_t end)
{
    for (struct guest *guest; (guest = next_guest(source, &(size_t){0}));)
        forget_guest(source, guest, end);
}

static void destroy(struct source *source)
{
    struct runtimes *runtimes = source->state;
    finish(source, 0);
    python_codes_free(&runtimes->python);
    map_free(&runtimes->guests);
    map_free(&runtimes->file_kinds);
}

static bool is_wanted(const void *settings)
{
    return !((const struct runtime_settings *)settings)->is_off;
}

static const struct option options[] = {
    {"no-runtimes", OPTION_FLAG, offsetof(struct runtime_settings, is_off), NULL,
     "Show only the native frames of Python, Node, Java and .NET, and leave their settings alone"},
    {0},
};

const struct source_type runtimes_source = {
    .options = options,
    .settings_size = sizeof(struct runtime_settings),
    .state_size = sizeof(struct runtimes),
    .is_wanted = is_wanted,
    .prepare = prepare,
    .handle = handle,
    .poll = poll_guests,
    .segment_changed = segment_changed,
    .finish = finish,
    .destroy = destroy,
    .task_changed = task_changed,
    .locate = locate,
    .splice = splice,
    .splice_blocked = splice_blocked,
};
