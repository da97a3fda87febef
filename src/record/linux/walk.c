// Gathers a stack's frames from each form that it may come in: a BPF event, a perf sample, a list of
// addresses or a copy of its memory.
#include "unwind/walk.h"

#include "base/units.h"
#include "record/linux/mappings.h"
#include "record/linux/recorder.h"

enum {
    LARGEST_PERF_COPY = 65528, // the kernel's limit
    SMALLEST_PERF_COPY = 4 * KIB,
    COPIES_PER_RING = 16,
    SCAN_SHARE = 50, // at most this part of the time goes on rereading one process's mappings
};

static const int64_t time_between_scans = 100 * NS_PER_MS;

// What follows an event's own bytes.
struct event_stack {
    const uint64_t *kernel, *user, *interpreter;
    const uint32_t *stack_pointers;
    const struct unfinished_stack *unfinished;
};

static size_t words_in(size_t bytes)
{
    return (bytes + sizeof(uint64_t) - 1) / sizeof(uint64_t);
}

static struct event_stack split_event(const struct event_header *event)
{
    struct event_stack parts = {.kernel = (const uint64_t *)event + words_in(event->size)};
    parts.user = parts.kernel + event->kernel_frames;
    parts.interpreter = parts.user + event->user_frames;
    const uint64_t *next = parts.interpreter + event->interpreter_words;
    if (event->interpreter_words > 0) {
        parts.stack_pointers = (const uint32_t *)next;
        next += words_in(event->user_frames * sizeof(uint32_t));
    }
    if (event->flags & EVENT_UNFINISHED)
        parts.unfinished = (const struct unfinished_stack *)next;
    return parts;
}

static void rescan(struct recorder *recorder, struct recorded_process *process)
{
    int64_t now = recorder_now(recorder);
    if (now < process->next_scan)
        return;
    mappings_scan(&recorder->tasks, process);
    int64_t after = recorder_now(recorder);
    process->next_scan = after + MAX(time_between_scans, SCAN_SHARE * (after - now));
}

static const struct mapping *find_mapping(struct recorder *recorder, struct recorded_process *process,
                                          uint64_t address)
{
    if (!mappings_find(process, address))
        rescan(recorder, process);
    return mappings_find(process, address);
}

static bool find_rule(void *context, uint64_t address, uint32_t *rule)
{
    struct recorder *recorder = context;
    const struct mapping *mapping = find_mapping(recorder, recorder->stacks.raw.process, address);
    *rule = UNWIND_NONE;
    if (mapping && mapping->file) {
        rules_load(&recorder->rules, mapping->file);
        *rule = unwind_table_find(&mapping->file->table, address - mapping->start + mapping->file_offset);
    }
    return mapping != NULL;
}

static void add_address(struct recorder *recorder, struct raw_stack *raw, uint64_t address)
{
    const struct mapping *mapping = find_mapping(recorder, raw->process, address);
    uint64_t frame = address & (FRAME_TEXT - 1);
    if (mapping && mapping->file && !mapping->file->is_jit)
        frame = frame_in_file(mapping->file->id, address - mapping->start + mapping->file_offset);
    array_push(&raw->user.frames, frame);
}

// Adds to the frames that `raw` has.
static void walk(struct recorder *recorder, struct raw_stack *raw, struct unwind_input input)
{
    uint64_t addresses[USER_FRAMES_MAX];
    uint64_t stack_pointers[USER_FRAMES_MAX];
    struct unwind_output output = {addresses, stack_pointers, USER_FRAMES_MAX - raw->user.frames.count};
    input.find_rule = find_rule;
    input.context = recorder;
    raw->end = unwind_walk(&input, &output);
    for (size_t i = 0; i < output.count; i++) {
        add_address(recorder, raw, addresses[i]);
        array_push(&raw->user.stack_pointers, (uint32_t)stack_pointers[i]);
    }
}

static uint8_t *held_piece(struct stacks *stacks, const struct event_header *event, uint64_t place)
{
    uint64_t *pieces = map_slot(&stacks->pieces, map_pair(event->cpu, event->slot));
    if (!*pieces)
        *pieces = (uintptr_t)xcalloc(STACK_PIECES, STACK_PIECE_SIZE);
    return (uint8_t *)(uintptr_t)*pieces + place * STACK_PIECE_SIZE;
}

void stacks_take_piece(struct stacks *stacks, const struct stack_piece_event *piece)
{
    memcpy(held_piece(stacks, &piece->header, piece->place), piece->bytes, sizeof piece->bytes);
}

static void answer(struct recorder *recorder, struct recorded_process *process,
                   const struct unfinished_stack *unfinished)
{
    uint64_t address = unwind_lookup_pc(&unfinished->registers);
    const struct mapping *mapping = find_mapping(recorder, process, address);
    if (mapping && mapping->file && rules_answer(&recorder->rules, mapping->file, &unfinished->file))
        return;
    rescan(recorder, process); // another file may have taken its place unreported
    mapping = mappings_find(process, address);
    if (mapping && mapping->file)
        rules_answer(&recorder->rules, mapping->file, &unfinished->file);
}

bool stacks_answer(struct recorder *recorder, const struct event_header *event)
{
    const struct unfinished_stack *unfinished = split_event(event).unfinished;
    struct recorded_process *process = tasks_find_process(&recorder->tasks, event->pid);
    if (process && unfinished && unfinished->file.inode != 0)
        answer(recorder, process, unfinished);
    return process != NULL;
}

static void finish_walk(struct recorder *recorder, struct raw_stack *raw, const struct event_header *event,
                        const struct unfinished_stack *unfinished)
{
    struct stacks *stacks = &recorder->stacks;
    uint64_t start = unfinished->registers.value[UNWIND_RSP] / STACK_PIECE_SIZE * STACK_PIECE_SIZE;
    stacks->copy.size = 0;
    for (uint64_t i = 0; i < unfinished->pieces; i++)
        buffer_append(&stacks->copy,
                      held_piece(stacks, event, stack_piece_place(start + i * STACK_PIECE_SIZE)),
                      STACK_PIECE_SIZE);
    walk(recorder, raw,
         (struct unwind_input){
             .registers = unfinished->registers,
             .stack = (const uint8_t *)stacks->copy.data,
             .stack_size = stacks->copy.size,
             .stack_address = start,
             .start_stack = unfinished->start_stack,
         });
}

static void add_kernel_frame(struct raw_stack *raw, uint64_t address, bool is_return_address)
{
    if (address & FRAME_KERNEL)
        array_push(&raw->kernel, address - is_return_address);
}

static void take_kernel_frames(struct recorder *recorder, struct raw_stack *raw,
                               const struct event_header *event, const uint64_t *frames)
{
    size_t first = 0;
    while (!(event->flags & EVENT_SAMPLED) && first < event->kernel_frames &&
           kernel_frames_is_probe(&recorder->kernel, frames[first]))
        first++;
    for (size_t i = first; i < event->kernel_frames; i++)
        add_kernel_frame(raw, frames[i], i > 0);
}

static void splice(struct recorder *recorder, struct raw_stack *raw, const uint64_t *words, size_t count)
{
    ARRAY_EACH (source, &recorder->sources)
        if (source->type->splice && source->type->splice(source, raw->process, words, count, &raw->user))
            return;
}

stack_id source_stack(struct source *source, const struct event_header *event)
{
    if (!(event->flags & (EVENT_USER_STACK | EVENT_KERNEL_STACK)))
        return 0;
    struct recorder *recorder = source->recorder;
    struct event_stack parts = split_event(event);
    struct raw_stack *raw = stacks_begin(
        recorder, (struct task_moment){event->pid, event->tid, source_time(source, event->time)});
    take_kernel_frames(recorder, raw, event, parts.kernel);
    array_reserve(&raw->user.frames, USER_FRAMES_MAX);
    memcpy(raw->user.frames.items, parts.user, event->user_frames * sizeof *parts.user);
    raw->user.frames.count = event->user_frames;
    for (size_t i = 0; parts.stack_pointers && i < event->user_frames; i++)
        array_push(&raw->user.stack_pointers, parts.stack_pointers[i]);
    raw->end = event->stack_end;
    if (parts.unfinished)
        finish_walk(recorder, raw, event, parts.unfinished);
    if (event->interpreter_words > 0)
        splice(recorder, raw, parts.interpreter, event->interpreter_words);
    return stacks_intern(recorder, raw);
}

stack_id source_kernel_stack(struct source *source, const struct event_header *event, struct task_moment task)
{
    struct raw_stack *raw = stacks_begin(source->recorder, task);
    take_kernel_frames(source->recorder, raw, event, split_event(event).kernel);
    return stacks_intern(source->recorder, raw);
}

void source_watch_stacks(const struct source *source, struct perf_event_attr *attr)
{
    // Each sample takes its full size in the ring, so a small ring must have small copies.
    size_t size = MAX(source->recorder->perf.size / COPIES_PER_RING, (size_t)SMALLEST_PERF_COPY);
    attr->sample_type |= PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attr->sample_regs_user = UNWIND_PERF_REGISTER_MASK;
    attr->sample_stack_user = (uint32_t)MIN(size, (size_t)LARGEST_PERF_COPY);
    attr->exclude_callchain_user = true;
    attr->exclude_callchain_kernel = attr->exclude_kernel;
}

static void walk_perf_sample(struct recorder *recorder, struct raw_stack *raw, struct cursor *in)
{
    uint64_t abi = cursor_u64(in);
    if (abi == PERF_SAMPLE_REGS_ABI_NONE)
        return;
    struct unwind_input input = {.start_stack = raw->process->start_stack};
    size_t registers_size = (size_t)__builtin_popcountll(UNWIND_PERF_REGISTER_MASK) * sizeof(uint64_t);
    const uint8_t *registers = cursor_take(in, registers_size);
    uint64_t room = cursor_u64(in);
    input.stack = cursor_take(in, room);
    uint64_t filled = room > 0 ? cursor_u64(in) : 0;
    if (in->failed ||
        !unwind_registers_from_perf(UNWIND_PERF_REGISTER_MASK, registers, registers_size, &input.registers))
        return;
    // In the kernel, a process that is exiting or inside exec has registers but no stack.
    if (raw->kernel.count > 0 && filled == 0)
        return;
    input.stack_size = abi == PERF_SAMPLE_REGS_ABI_64 ? MIN(filled, room) : 0;
    input.stack_address = input.registers.value[UNWIND_RSP];
    walk(recorder, raw, input);
}

stack_id source_perf_stack(struct source *source, const struct perf_record *sample)
{
    struct recorder *recorder = source->recorder;
    struct raw_stack *raw =
        stacks_begin(recorder, (struct task_moment){sample->pid, sample->tid,
                                                    source_time(source, (uint64_t)sample->time)});
    struct cursor in = sample->body;
    for (uint64_t left = cursor_u64(&in); left > 0 && !in.failed; left--) {
        uint64_t address = cursor_u64(&in);
        if (address < (uint64_t)PERF_CONTEXT_MAX)
            add_kernel_frame(raw, address, raw->kernel.count > 0);
    }
    walk_perf_sample(recorder, raw, &in);
    return stacks_intern(recorder, raw);
}

static struct raw_stack *begin_at(struct source *source, struct stack_origin origin)
{
    return stacks_begin(source->recorder, (struct task_moment){origin.pid, origin.pid,
                                                               source_time(source, origin.monotonic_ns)});
}

stack_id source_stack_of_addresses(struct source *source, struct stack_origin origin,
                                   const uint64_t *addresses, size_t count, enum unwind_end end)
{
    struct raw_stack *raw = begin_at(source, origin);
    for (size_t i = 0; i < MIN(count, (size_t)USER_FRAMES_MAX); i++)
        add_address(source->recorder, raw, addresses[i]);
    raw->end = count > USER_FRAMES_MAX ? UNWIND_END_TOO_DEEP : end;
    return stacks_intern(source->recorder, raw);
}

stack_id source_stack_of_memory(struct source *source, struct stack_origin origin,
                                const struct unwind_registers *registers, uint64_t thread_pointer,
                                const uint8_t *memory, size_t size)
{
    struct raw_stack *raw = begin_at(source, origin);
    walk(source->recorder, raw,
         (struct unwind_input){*registers, memory, size, registers->value[UNWIND_RSP],
                               raw->process->start_stack});
    ARRAY_EACH (each, &source->recorder->sources)
        if (each->type->splice_blocked)
            each->type->splice_blocked(each, raw->process, thread_pointer, &raw->user);
    return stacks_intern(source->recorder, raw);
}
