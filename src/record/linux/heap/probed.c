#include "record/linux/heap/probed.h"

#include <errno.h>
#include <pthread.h>
#include <unistd.h>

#include "base/text.h"
#include "record/linux/bpf/heap_events.h"
#include "record/linux/heap.skel.h"
#include "record/linux/uprobes.h"

struct entry {
    uint64_t file_offset;
    enum heap_function function;
};
typedef ARRAY(struct entry) allocator_entries;

struct probed {
    struct heap_blocks *blocks;
    struct heap_bpf *bpf;
    bool is_running;
    struct map allocators; // code file's id -> allocator_entries
    struct map attached;   // by process and file
    struct map links;      // process's identity, or 0 for every process -> bpf_links
    bpf_links ended;       // of processes that have gone; detaching is slow, so it is done in batches
    pthread_t detacher;
    bpf_links detaching; // the detacher's
    bool has_detacher;
};

enum {
    DETACH_BATCH = 256
};

struct probed *probed_open(struct heap_blocks *blocks, struct error *err)
{
    if (!source_has_bpf(blocks->source)) {
        error_set(err, "for a process that is already running it needs root and BPF; use sudo, or give the "
                       "command after --");
        return NULL;
    }
    struct probed *probed = xcalloc(1, sizeof *probed);
    *probed = (struct probed){blocks, heap_bpf__open()};
    if (probed->bpf)
        probed->bpf->rodata->sample_interval = blocks->interval;
    if (probed->bpf ? source_load_bpf(blocks->source, probed->bpf->skeleton, err)
                    : error_set(err, "%s", strerror(errno)))
        return probed;
    probed_close(probed);
    return NULL;
}

// HEAP_FUNCTIONS if the name is no entry of an allocator.
static enum heap_function function_named(const char *name, bool has_own_operators)
{
    if (has_own_operators && heap_is_operator_new(name))
        return HEAP_NEW;
    static const char *const other_frees[] = {"dallocx", "sdallocx", "free_sized", "free_aligned_sized"};
    for (size_t i = 0; i < COUNT_OF(other_frees); i++)
        if (strcmp(name, other_frees[i]) == 0)
            return HEAP_FREE;
    enum heap_function function = HEAP_FREE;
    while (function < HEAP_NEW && strcmp(name, heap_function_names[function]) != 0)
        function++;
    return function < HEAP_NEW ? function : HEAP_FUNCTIONS;
}

struct entry_search {
    allocator_entries *entries;
    bool has_own_operators; // in a static program they are libstdc++'s, which call malloc
    bool is_found[HEAP_FUNCTIONS];
};

// Two names for one address, as memalign and aligned_alloc can be, get one probe.
static void note_function(void *context, const char *name, uint64_t file_offset, uint64_t size)
{
    struct entry_search *search = context;
    enum heap_function function = function_named(name, search->has_own_operators);
    if (function == HEAP_FUNCTIONS)
        return;
    search->is_found[function] = true;
    ARRAY_EACH (entry, search->entries)
        if (entry->file_offset == file_offset)
            return;
    array_push(search->entries, (struct entry){file_offset, function});
}

// None unless the file defines malloc and free.
static const allocator_entries *allocator_in(struct probed *probed, const struct code_file *file)
{
    allocator_entries *entries = (allocator_entries *)(uintptr_t)map_get(&probed->allocators, file->id);
    if (entries)
        return entries;
    entries = xcalloc(1, sizeof *entries);
    struct entry_search search = {entries, strstr(text_base_name(file->path), "malloc")};
    if (file->symbols && elf_symbols_image(file->symbols)->word_size == sizeof(void *))
        uprobes_each_function(file, note_function, &search);
    if (!search.is_found[HEAP_MALLOC] || !search.is_found[HEAP_FREE])
        array_free(entries);
    map_put(&probed->allocators, file->id, (uintptr_t)entries);
    return entries;
}

static bpf_links *links_of(struct probed *probed, uint64_t owner)
{
    uint64_t *slot = map_slot(&probed->links, owner);
    if (!*slot)
        *slot = (uintptr_t)xcalloc(1, sizeof(bpf_links));
    return (bpf_links *)(uintptr_t)*slot;
}

static bool attach_entry(struct probed *probed, bpf_links *links, struct uprobe_place place,
                         const struct entry *entry, struct error *err)
{
    place.file_offset = entry->file_offset;
    place.cookie = entry->function;
    struct uprobe_place exit = place;
    exit.on_return = true;
    bool needs_result = entry->function != HEAP_FREE && entry->function != HEAP_NEW;
    return (!needs_result || uprobes_attach(links, probed->bpf->progs.on_return, exit, err)) &&
           uprobes_attach(links, probed->bpf->progs.on_entry, place, err);
}

// Frees come first and returns before entries, so that nothing is seen to begin whose end could be missed.
static bool attach_file(struct probed *probed, const struct recorded_process *process,
                        const struct code_file *file, struct error *err)
{
    bool is_everywhere = probed->blocks->source->options->all;
    uint64_t owner = is_everywhere ? 0 : process->identity;
    const allocator_entries *entries = file ? allocator_in(probed, file) : NULL;
    if (!entries || !entries->count || map_get(&probed->attached, hash_combine(owner, file->id)))
        return true;
    map_put(&probed->attached, hash_combine(owner, file->id), true);
    struct uprobe_place place = {file, .pid = is_everywhere ? UPROBE_EVERY_PROCESS : (int)process->pid};
    if (!is_everywhere && !uprobes_claim_process(probed->blocks->source, process->pid, err))
        return false;
    for (enum heap_function function = HEAP_FREE; function < HEAP_FUNCTIONS; function++)
        ARRAY_EACH (entry, entries)
            if (entry->function == function &&
                !attach_entry(probed, links_of(probed, owner), place, entry, err))
                return false;
    return true;
}

static bool attach_process(struct probed *probed, const struct recorded_process *process, struct error *err)
{
    if (!process->is_target || process->has_exited || process->pid == (uint32_t)getpid())
        return true;
    ARRAY_EACH (mapping, &process->mappings)
        if (!attach_file(probed, process, mapping->file, err))
            return false;
    return true;
}

bool probed_start(struct probed *probed, struct error *err)
{
    const struct source *source = probed->blocks->source;
    probed->is_running = true;
    const struct recorded_process *process;
    for (size_t at = 0; (process = tasks_next_process(source_tasks(source), &at));)
        if (!attach_process(probed, process, err))
            return error_context(err, "cannot record the heap");
    return probed->attached.count > 0 || source->options->pids.count == 0 ||
           error_set(err,
                     "cannot record the heap: no file of the process defines malloc and free, so it has "
                     "another allocator, or is static and stripped; the memory profile shows its mappings");
}

void probed_handle(struct probed *probed, const struct event_header *event)
{
    struct heap_blocks *blocks = probed->blocks;
    const struct heap_event *call = (const struct heap_event *)event;
    int64_t row[EVENT_OWN];
    source_begin_row(blocks->source, event, row);
    const struct recorded_process *process = tasks_find_process(source_tasks(blocks->source), event->pid);
    if (process && event->kind == HEAP_FREE)
        heap_blocks_remove(blocks, process, call->address, row[EVENT_TIME]);
    else if (process)
        heap_blocks_add(blocks, &(struct heap_block){
                                    .process = process,
                                    .thread = (thread_id)row[EVENT_THREAD],
                                    .stack = (stack_id)row[EVENT_STACK],
                                    .time = row[EVENT_TIME],
                                    .address = call->address,
                                    .size = (int64_t)call->size,
                                    .bytes = (int64_t)MAX(call->size, blocks->interval),
                                    .function = event->kind,
                                });
}

static void retire_links(struct probed *probed, uint64_t map_value)
{
    bpf_links *links = (bpf_links *)(uintptr_t)map_value;
    if (!links)
        return;
    ARRAY_EACH (link, links)
        array_push(&probed->ended, *link);
    array_free(links);
    free(links);
}

static void *detach_batch(void *links)
{
    bpf_links_detach(links);
    return NULL;
}

static void forget_process(struct probed *probed, const struct recorded_process *process)
{
    retire_links(probed, map_get(&probed->links, process->identity));
    map_remove(&probed->links, process->identity);
    if (probed->ended.count < DETACH_BATCH ||
        (probed->has_detacher && pthread_tryjoin_np(probed->detacher, NULL) != 0))
        return;
    ARRAY_EACH (link, &probed->ended)
        array_push(&probed->detaching, *link);
    probed->ended.count = 0;
    probed->has_detacher = pthread_create(&probed->detacher, NULL, detach_batch, &probed->detaching) == 0;
}

void probed_task_changed(struct probed *probed, const struct task_change *change)
{
    struct error err;
    bool ok = true;
    if (!probed->is_running || change->thread || !change->process->is_target)
        return;
    if (change->kind == TASK_STARTED)
        ok = attach_process(probed, change->process, &err);
    else if (change->kind == TASK_MAPPED)
        ok = attach_file(probed, change->process, change->mapping->file, &err);
    else if (change->kind == TASK_EXITED)
        forget_process(probed, change->process);
    if (!ok)
        source_miss(probed->blocks->source, "part of the heap is missing: %s", err.message);
}

void probed_stop(struct probed *probed)
{
    if (probed->is_running && probed->bpf->bss->missed_new)
        source_miss(
            probed->blocks->source,
            "what C++'s new allocated is missing: the allocator has a new of its own, which cannot be "
            "probed safely; have culprit start the program, with the command after --");
    probed->is_running = false;
    struct map_entry entry;
    for (size_t at = 0; map_next(&probed->links, &at, &entry);)
        retire_links(probed, entry.value);
    map_free(&probed->links);
    bpf_links_detach(&probed->ended);
    if (probed->has_detacher)
        pthread_join(probed->detacher, NULL);
    probed->has_detacher = false;
    bpf_links_detach(&probed->detaching);
}

void probed_close(struct probed *probed)
{
    if (!probed)
        return;
    probed_stop(probed);
    heap_bpf__destroy(probed->bpf);
    struct map_entry entry;
    for (size_t at = 0; map_next(&probed->allocators, &at, &entry);) {
        allocator_entries *entries = (allocator_entries *)(uintptr_t)entry.value;
        array_free(entries);
        free(entries);
    }
    map_free(&probed->allocators);
    map_free(&probed->attached);
    free(probed);
}
