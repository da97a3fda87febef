// The trace that a recorder is filling: its facts, its flushes, and the step from one segment to the next.
#include <sys/utsname.h>

#include "base/system.h"
#include "base/units.h"
#include "record/linux/recorder.h"
#include "trace/file.h"

enum {
    ROWS_PER_FLUSH = 256 * 1024,
    LARGE_ROW_SIZE = 16, // in the file
};

// How long a task's last events may trail its exit. Freeing a large address space takes seconds.
static const int64_t exit_grace = 3 * NS_PER_S;

static void set_owned_fact(struct trace *trace, const char *name, char *value)
{
    trace_set_fact(trace, name, value);
    free(value);
}

void recorder_create_trace(struct recorder *recorder)
{
    struct trace *trace = recorder->trace = trace_create();
    trace->recording_id = system_random();
    struct utsname system;
    uname(&system);
    set_owned_fact(trace, FACT_HOST, system_host_name());
    set_owned_fact(trace, FACT_SYSTEM, xformat("%s %s", system.sysname, system.release));
    set_owned_fact(trace, FACT_FINGERPRINT, system_fingerprint());
    trace_set_fact(trace, FACT_MACHINE, system.machine);
    recorder->writer = segment_writer_create(trace);
}

static void count_ring_losses(struct recorder *recorder)
{
    const struct settings *settings = probes_settings(recorder->probes);
    for (size_t number = 0; number <= recorder->sources.count; number++) {
        uint64_t lost = __atomic_load_n(&settings->lost[number], __ATOMIC_RELAXED);
        if (lost == recorder->lost_counted[number])
            continue;
        const char *profile =
            number == CORE_SOURCE ? "process" : recorder->sources.items[number - 1].type->profile;
        char *cause = xformat("%s events came faster than they could be read; raise --buffer-size",
                              profile ? profile : "probe");
        trace_count_loss(recorder->trace, LOSS_EVENTS, cause, lost - recorder->lost_counted[number]);
        recorder->lost_counted[number] = lost;
        free(cause);
    }
}

void recorder_tick(struct recorder *recorder)
{
    if (recorder->phase == PHASE_RECORDING) {
        recorder->trace->duration = recorder_now(recorder);
        ARRAY_EACH (source, &recorder->sources)
            if (source->type->tick)
                source->type->tick(source, recorder->trace->duration);
    }
    stacks_tick(recorder);
    if (recorder->probes)
        count_ring_losses(recorder);
    tasks_forget_exited(&recorder->tasks, recorder->unread_since - recorder->origin - exit_grace);
}

uint64_t recorder_lost(const struct recorder *recorder)
{
    return recorder->lost + trace_loss_total(recorder->trace, LOSS_EVENTS);
}

// Those that the next flush will write, leaving out modules.
static size_t count_new_rows(const struct recorder *recorder)
{
    size_t rows = 0;
    ARRAY_EACH (table, &recorder->trace->tables)
        rows += strcmp((*table)->name, modules_schema.name) != 0 ? (*table)->row_count : 0;
    return rows;
}

static bool exceeds_largest_flush(const struct recorder *recorder, size_t new_rows)
{
    size_t size = new_rows * LARGE_ROW_SIZE + trace_dictionary_size(recorder->trace);
    return size > recorder->flushed_dictionary + store_largest_flush(recorder->store);
}

bool recorder_must_flush(const struct recorder *recorder)
{
    return exceeds_largest_flush(recorder, count_new_rows(recorder));
}

bool recorder_has_much_to_flush(const struct recorder *recorder)
{
    size_t new_rows = count_new_rows(recorder);
    return new_rows > ROWS_PER_FLUSH || exceeds_largest_flush(recorder, new_rows);
}

bool recorder_flush(struct recorder *recorder, struct error *err)
{
    size_t rows = count_new_rows(recorder);
    recorder->rows += rows;
    recorder->flushed.size = 0;
    segment_writer_flush(recorder->writer, &recorder->flushed);
    recorder->flushed_dictionary = trace_dictionary_size(recorder->trace);
    bool ok = store_append(recorder->store, &recorder->flushed, recorder->trace->duration, err);
    if (store_is_overfull(recorder->store))
        recorder->dropped += rows;
    return ok;
}

// Lets go of what no stack has needed for a whole segment, so that a long recording stays the same size.
static void release_idle_files(struct recorder *recorder, bool namer_has_settled)
{
    ARRAY(struct code_file *) unused = {0};
    struct map_entry entry;
    for (size_t at = 0; map_next(&recorder->files.by_id, &at, &entry);) {
        struct code_file *file = (struct code_file *)(uintptr_t)entry.value;
        bool is_idle = namer_has_settled && !file->was_in_stack;
        if (is_idle && file->mappings == 0)
            array_push(&unused, file);
        else if (is_idle && file->symbols)
            elf_symbols_trim(file->symbols);
        if (namer_has_settled) {
            elf_symbols_close(file->quick_symbols);
            file->quick_symbols = NULL;
        }
        file->module = 0;
        file->was_in_stack = false;
    }
    ARRAY_EACH (file, &unused) {
        rules_unload(&recorder->rules, *file);
        code_files_remove(&recorder->files, *file);
    }
    if (recorder->probes && unused.count > 0)
        probes_settings(recorder->probes)->rules_epoch++;
    array_free(&unused);
}

void recorder_next_segment(struct recorder *recorder)
{
    struct trace *previous = recorder->trace;
    recorder->lost = recorder_lost(recorder);
    release_idle_files(recorder, namer_exchange(recorder->namer, previous, 0));
    namer_forget(recorder->namer);
    stacks_forget_segment(&recorder->stacks);

    struct copier copier = trace_next_segment(previous);
    recorder->trace = copier.to;
    copier.to->begin =
        MIN(MAX(recorder->unread_since - recorder->origin, previous->begin), previous->duration);
    tasks_change_segment(&recorder->tasks, &copier);
    if (recorder->dropped > 0)
        trace_count_loss(recorder->trace, LOSS_EVENTS,
                         "a moment's events were more than the ring holds; raise --max-size",
                         recorder->dropped);
    recorder->dropped = 0;
    ARRAY_EACH (warning, &recorder->warnings)
        trace_warn(recorder->trace, "%s", *warning);
    ARRAY_EACH (source, &recorder->sources)
        source->trace = copier.to;
    ARRAY_EACH (source, &recorder->sources)
        if (source->type->segment_changed)
            source->type->segment_changed(source, &copier);
    copier_end(&copier);
    fields_store_reuse(&recorder->trace->fields, &previous->fields);

    segment_writer_destroy(recorder->writer);
    trace_destroy(previous);
    recorder->writer = segment_writer_create(recorder->trace);
}
