#include "record/linux/stacks.h"

#include "record/linux/mappings.h"
#include "record/linux/recorder.h"
#include "unwind/walk.h"

struct raw_stack *stacks_begin(struct recorder *recorder, struct task_moment task)
{
    struct raw_stack *raw = &recorder->stacks.raw;
    raw->process = tasks_find_process(&recorder->tasks, task.pid);
    if (!raw->process)
        raw->process = tasks_thread(&recorder->tasks, task.pid, task.tid)->process;
    if (raw->process->is_borrowing)
        mappings_claim(&recorder->tasks, raw->process);
    raw->tid = task.tid;
    raw->time = task.time;
    raw->kernel.count = raw->user.frames.count = raw->user.stack_pointers.count = 0;
    raw->end = UNWIND_WHOLE;
    return raw;
}

static struct jit_answer ask_runtimes(struct recorder *recorder, const struct unnamed_code *code)
{
    struct jit_answer answer = {0};
    ARRAY_EACH (source, &recorder->sources)
        if (!answer.location && source->type->locate)
            answer = source->type->locate(source, code->process, code->address, code->time);
    return answer;
}

static bool is_final(struct jit_answer answer)
{
    return answer.location && !answer.is_provisional;
}

static bool has_same_function(const struct trace *trace, location_id a, location_id b)
{
    return trace_location_lines(trace, a)->frame == trace_location_lines(trace, b)->frame;
}

static void name_like(struct trace *trace, struct unnamed_code *code, location_id named)
{
    if (!named || named == code->named_like)
        return;
    struct source_line lines[SYMBOL_CHAIN_MAX]; // a copy, because naming may move the trace's lines
    size_t count = MIN((size_t)trace_location(trace, named)->line_count, COUNT_OF(lines));
    memcpy(lines, trace_location_lines(trace, named), count * sizeof *lines);
    trace_name_location(trace, code->location, code->address, lines, count);
    code->named_like = named;
}

// Each process has a module of its own, since the same address holds other code in the next.
static module_id anonymous_module(struct trace *trace, const struct unnamed_code *code)
{
    const struct mapping *mapping = mappings_find(code->process, code->address);
    string_id name = mapping && mapping->file
                         ? trace_module(trace, code_file_module(mapping->file, trace))->name
                         : trace_intern(trace, "[anonymous]");
    string_id path = trace_intern_format(trace, "memory of process %u", code->process->pid);
    return trace_add_module(trace, (struct module){.kind = MODULE_JIT, .name = name, .path = path});
}

static location_id locate_anonymous(struct recorder *recorder, const struct raw_stack *raw, uint64_t address)
{
    struct unnamed_code code = {raw->process, address, raw->time};
    struct jit_answer answer = ask_runtimes(recorder, &code);
    if (is_final(answer))
        return answer.location;
    struct stacks *stacks = &recorder->stacks;
    uint64_t *known = map_slot(&stacks->jit_locations, hash_combine(raw->process->identity, address));
    if (*known && answer.location &&
        !has_same_function(recorder->trace, (location_id)*known, answer.location))
        return answer.location; // the address has been reused
    if (!*known) {
        *known = code.location =
            trace_code_location(recorder->trace, anonymous_module(recorder->trace, &code), address);
        name_like(recorder->trace, &code, answer.location);
        array_push(&stacks->unnamed, code);
    }
    return (location_id)*known;
}

static location_id locate_in_file(struct recorder *recorder, uint64_t frame)
{
    struct trace *trace = recorder->trace;
    struct code_file *file = code_files_find(&recorder->files, frame >> FRAME_OFFSET_BITS & FRAME_FILE_MASK);
    if (!file)
        return trace_unknown_location(trace);
    location_id location =
        trace_code_location(trace, code_file_module(file, trace), frame & FRAME_OFFSET_MASK);
    if (file->symbols)
        namer_ask(recorder->namer, file, frame & FRAME_OFFSET_MASK, location);
    else if (!file->was_in_stack)
        trace_warn(trace,
                   "%s could not be read while it ran, so its functions have no names; `culprit symbols "
                   "apply` may add them",
                   file->path);
    file->was_in_stack = true;
    return location;
}

static location_id locate(struct recorder *recorder, uint64_t frame)
{
    if (!(frame & (FRAME_KERNEL | FRAME_IN_FILE)))
        return (location_id)frame;
    uint64_t *known = map_slot(&recorder->stacks.locations, frame);
    if (!*known)
        *known = frame & FRAME_KERNEL ? kernel_frames_locate(&recorder->kernel, recorder->trace, frame)
                                      : locate_in_file(recorder, frame);
    return (location_id)*known;
}

// Lists all the frames, outermost first, in a form that means the same in any process.
static void join_frames(struct recorder *recorder, const struct raw_stack *raw, u64_array *joined)
{
    array_reserve(joined, raw->user.frames.count + raw->kernel.count + 1);
    uint64_t *out = joined->items;
    if (raw->end != UNWIND_WHOLE)
        *out++ = FRAME_TEXT | trace_node(recorder->trace, trace_broken_stack(recorder->trace))->location;
    for (size_t i = raw->user.frames.count; i-- > 0;) {
        uint64_t frame = raw->user.frames.items[i];
        bool is_address = !(frame & (FRAME_KERNEL | FRAME_IN_FILE | FRAME_TEXT));
        *out++ = is_address ? FRAME_TEXT | locate_anonymous(recorder, raw, frame) : frame;
    }
    for (size_t i = raw->kernel.count; i-- > 0;)
        *out++ = raw->kernel.items[i];
    joined->count = (size_t)(out - joined->items);
}

static stack_id push_frames(struct recorder *recorder, const u64_array *frames, struct last_stack *last)
{
    size_t depth = 0;
    while (depth < MIN(frames->count, last->frames.count) &&
           frames->items[depth] == last->frames.items[depth])
        depth++;
    array_reserve(&last->frames, frames->count);
    array_reserve(&last->nodes, frames->count);
    stack_id stack = depth > 0 ? last->nodes.items[depth - 1] : 0;
    for (; depth < frames->count; depth++) {
        stack = trace_push_stack(recorder->trace, stack, locate(recorder, frames->items[depth]));
        last->frames.items[depth] = frames->items[depth];
        last->nodes.items[depth] = stack;
    }
    last->frames.count = last->nodes.count = depth;
    return stack;
}

stack_id stacks_intern(struct recorder *recorder, struct raw_stack *raw)
{
    struct stacks *stacks = &recorder->stacks;
    stacks->broken[raw->end % UNWIND_END_COUNT]++;
    join_frames(recorder, raw, &stacks->joined);
    uint64_t hash = hash_bytes(stacks->joined.items, stacks->joined.count * sizeof(uint64_t));
    size_t slot = hash % RECENT_STACKS;
    if (stacks->recent[slot].hash != hash) {
        stacks->recent[slot].hash = hash;
        stacks->recent[slot].stack =
            push_frames(recorder, &stacks->joined, &stacks->last[raw->tid % LAST_STACKS]);
    }
    return stacks->recent[slot].stack;
}

// Returns whether the name is final.
static bool name_late(struct recorder *recorder, struct unnamed_code *code)
{
    struct jit_answer answer = ask_runtimes(recorder, code);
    if (code->named_like && answer.location &&
        !has_same_function(recorder->trace, code->named_like, answer.location))
        return false; // late word of what was at the address before
    name_like(recorder->trace, code, answer.location);
    return is_final(answer);
}

// With `leaving`, asks only about that process, and drops its entries whatever the answer.
static void retry_unnamed(struct recorder *recorder, const struct recorded_process *leaving)
{
    struct stacks *stacks = &recorder->stacks;
    size_t kept = 0;
    ARRAY_EACH (code, &stacks->unnamed) {
        bool is_named = (!leaving || code->process == leaving) && name_late(recorder, code);
        if (!is_named && code->process != leaving)
            stacks->unnamed.items[kept++] = *code;
    }
    stacks->unnamed.count = kept;
}

void stacks_tick(struct recorder *recorder)
{
    uint64_t *broken = recorder->stacks.broken;
    for (enum unwind_end end = UNWIND_WHOLE + 1; end < UNWIND_END_COUNT; end++)
        if (broken[end] > 0)
            trace_count_loss(recorder->trace, LOSS_STACKS, unwind_end_text(end), broken[end]);
    memset(broken, 0, sizeof recorder->stacks.broken);
    retry_unnamed(recorder, NULL);
}

void stacks_forget_process(struct recorder *recorder, const struct recorded_process *process)
{
    retry_unnamed(recorder, process);
}

void stacks_forget_segment(struct stacks *stacks)
{
    map_clear(&stacks->locations);
    map_clear(&stacks->jit_locations);
    stacks->unnamed.count = 0;
    for (size_t i = 0; i < LAST_STACKS; i++)
        stacks->last[i].frames.count = 0;
    memset(stacks->recent, 0, sizeof stacks->recent);
}

void stacks_free(struct stacks *stacks)
{
    struct map_entry entry;
    for (size_t at = 0; map_next(&stacks->pieces, &at, &entry);)
        free((void *)(uintptr_t)entry.value);
    map_free(&stacks->pieces);
    buffer_free(&stacks->copy);
    map_free(&stacks->locations);
    map_free(&stacks->jit_locations);
    array_free(&stacks->unnamed);
    array_free(&stacks->joined);
    array_free(&stacks->raw.kernel);
    array_free(&stacks->raw.user.frames);
    array_free(&stacks->raw.user.stack_pointers);
    for (size_t i = 0; i < LAST_STACKS; i++) {
        array_free(&stacks->last[i].frames);
        array_free(&stacks->last[i].nodes);
    }
}
