// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Unwinds the current task's user stack by the rules that the recorder has published. On meeting a file
// that has none yet, it sends the rest of the stack's memory for the recorder to finish.
#ifndef CULPRIT_RECORD_LINUX_BPF_USER_STACK_H
#define CULPRIT_RECORD_LINUX_BPF_USER_STACK_H

#include "record/linux/bpf/mappings.h"
#include "record/linux/bpf/probe_trap_x86_64.h"
#include "record/linux/bpf/registers_x86_64.h"
#include "record/linux/bpf/syscall_x86_64.h"
#include "record/linux/bpf/trail_x86_64.h"
#include "unwind/step_x86_64.h"

enum {
    STACK_WINDOW_SIZE = STACK_WINDOW_WORDS * sizeof(uint64_t),
    RULE_SEARCH_STEPS = 26,
    RING_KEPT_FROM_COPIES = 4, // this part of it
};

// A window lies within an aligned kilobyte, so it never reaches into a page that the word is not on. It is
// also kept within `low` and `high`, which enclose the word. All three are multiples of a word.
static __always_inline bool stack_window_read(struct unwind_memory *memory, uint64_t address, uint64_t low,
                                              uint64_t high, uint64_t *value)
{
    uint64_t window = address / STACK_WINDOW_SIZE % STACK_WINDOWS;
    if (address - memory->address[window] >= memory->size[window]) {
        uint64_t aligned = address & ~(uint64_t)(STACK_WINDOW_SIZE - 1);
        uint64_t start = aligned > low ? aligned : low;
        uint64_t size = (aligned + STACK_WINDOW_SIZE < high ? aligned + STACK_WINDOW_SIZE : high) - start;
        memory->size[window] = 0;
        OPAQUE(size);
        if (size > STACK_WINDOW_SIZE || bpf_probe_read_user(memory->words[window], size, (void *)start))
            return false;
        memory->address[window] = start;
        memory->size[window] = size;
    }
    *value = memory->words[window][(address - memory->address[window]) / UNWIND_WORD % STACK_WINDOW_WORDS];
    return true;
}

__noinline int stack_word_read(struct unwind_memory *memory, uint64_t address, uint64_t *value)
{
    if (!memory || !value)
        return false;
    if (address % sizeof *value != 0)
        return bpf_probe_read_user(value, sizeof *value, (void *)address) == 0;
    return stack_window_read(memory, address, 0, UINT64_MAX, value);
}

static __always_inline bool unwind_read(struct unwind_memory *memory, uint64_t address, uint64_t *value)
{
    return stack_word_read(memory, address, value);
}

// The rule of the last row at or before `offset`. The search has no branch for the verifier to follow.
__noinline int rule_search(const struct file_rules *rules, uint64_t offset)
{
    if (!rules || rules->row_count == 0)
        return UNWIND_NONE;
    uint32_t chunk_index = rules->chunk;
    void *chunk = bpf_map_lookup_elem(&shared_chunks, &chunk_index);
    if (!chunk)
        return UNWIND_NONE;
    uint32_t first = rules->first_row, count = rules->row_count;
    for (int step = 0; step < RULE_SEARCH_STEPS && count > 1; step++) {
        uint32_t half = count / 2, middle = first + half;
        const struct unwind_row *row = bpf_map_lookup_elem(chunk, &middle);
        if (!row)
            return UNWIND_NONE;
        int64_t beyond = offset - row->offset;
        OPAQUE(beyond);
        beyond >>= 63;
        OPAQUE(beyond);
        first += half & ~beyond;
        count -= half;
    }
    const struct unwind_row *row = bpf_map_lookup_elem(chunk, &first);
    return row && row->offset <= offset ? row->rule : UNWIND_NONE;
}

static __always_inline uint32_t rule_find(const struct file_rules *rules, uint64_t frame)
{
    uint32_t index = frame * HASH_SCATTER >> (64 - RULE_CACHE_BITS);
    volatile struct cached_rule *cached = bpf_map_lookup_elem(&shared_rules, &index);
    if (!cached)
        return UNWIND_NONE;
    uint64_t rule = cached->rule;
    if (cached->check == frame + rule * HASH_SCATTER)
        return rule;
    rule = (uint32_t)rule_search(rules, frame & FRAME_OFFSET_MASK);
    cached->rule = rule;
    cached->check = frame + rule * HASH_SCATTER;
    return rule;
}

__noinline int rule_apply(struct capture *capture, uint32_t rule)
{
    return capture ? unwind_step(rule, &capture->walk.registers, &capture->memory) : UNWIND_END_NO_RULE;
}

// Adds the frame that the registers are in and moves them to its caller. Returns whether to stop.
__noinline int user_frame_add(struct capture *capture)
{
    if (!capture)
        return true;
    uint64_t depth = capture->user_frames;
    OPAQUE(depth);
    if (depth >= USER_FRAMES_MAX)
        return true;
    uint64_t into_trampoline = capture->walk.registers.pc - capture->trampoline;
    if (capture->trampoline && into_trampoline < TRAMPOLINE_SIZE) {
        capture->trail.count = TRAIL_LOST;
        if (probe_return_undo(&capture->walk.registers, into_trampoline))
            return false;
        capture->end = UNWIND_END_NOT_CODE;
        return true;
    }
    uint64_t frame = unwind_lookup_pc(&capture->walk.registers);
    int found = mapping_find(capture, frame);
    if (found != MAPPING_FOUND) {
        // The thread is at its first address, so a failure there means that the tree was changing.
        capture->end = found == MAPPING_NOT_CODE && depth > 0
                           ? unwind_end_outside_code(&capture->walk.registers)
                           : UNWIND_CONTINUE;
        return true;
    }
    const struct code_mapping *mapping = &capture->mappings[capture->current_mapping % KNOWN_MAPPINGS];
    uint32_t rule = UNWIND_NONE;
    if (mapping->rules.id != 0) {
        frame = frame_in_file(mapping->rules.id, frame - mapping->start + mapping->file_offset);
        rule = rule_find(&mapping->rules, frame);
    }
    uint64_t stack_pointer = registers_stack_pointer(&capture->walk.registers);
    capture->user[depth] = frame;
    capture->stack_pointers[depth] = stack_pointer;
    capture->user_frames = depth + 1;
    if (stack_pointer == capture->walk.start_stack)
        rule = UNWIND_OUTERMOST;
    uint64_t frame_pointer = registers_frame_pointer(&capture->walk.registers);
    int end = rule_apply(capture, rule);
    if (end == UNWIND_CONTINUE) {
        trail_add_step(capture, rule, frame_pointer);
        return false;
    }
    trail_end(capture, rule);
    capture->end = end;
    return true;
}

static long user_frame_step(uint32_t index, struct capture **capture)
{
    return user_frame_add(*capture) ? 1 : 0;
}

struct stack_copy {
    struct capture *capture;
    uint64_t start;
    uint64_t end;
};

_Static_assert((int)STACK_PIECE_SIZE == STACK_WINDOW_SIZE, "a piece is read through a window");

// Returns whether the recorder holds the piece, or will.
__noinline int stack_piece_send(struct capture *capture, uint64_t address)
{
    const struct settings *settings = settings_get();
    if (!capture || !settings)
        return false;
    // A piece that cannot be read comes as zeros: a large frame may never have touched it.
    uint64_t *words = capture->memory.words[0];
    capture->memory.size[0] = 0;
    bpf_probe_read_user(words, STACK_PIECE_SIZE, (void *)address);
    uint64_t hash = capture->mm;
    for (int i = 0; i < STACK_WINDOW_WORDS; i++)
        hash = (hash ^ hash >> 32 ^ words[i]) * HASH_SCATTER;
    uint64_t place = stack_piece_place(address);
    if (capture->sent_pieces[place] == hash)
        return true;

    if (bpf_ringbuf_query(&shared_ring, BPF_RB_AVAIL_DATA) >
        settings->ring_size - settings->ring_size / RING_KEPT_FROM_COPIES)
        return false;
    struct stack_piece_event *piece = bpf_ringbuf_reserve(&shared_ring, sizeof *piece, 0);
    if (!piece)
        return false;
    piece->header = (struct event_header){
        .source = CORE_SOURCE,
        .kind = CORE_STACK_PIECE,
        .size = sizeof *piece,
        .cpu = bpf_get_smp_processor_id(),
        .slot = capture->slot,
    };
    piece->place = place;
    bpf_probe_read_kernel(piece->bytes, sizeof piece->bytes, words);
    bpf_ringbuf_submit(piece, BPF_RB_NO_WAKEUP);
    capture->sent_pieces[place] = hash;
    return true;
}

static long stack_piece_step(uint32_t index, struct stack_copy *copy)
{
    uint64_t address = copy->start + (uint64_t)index * STACK_PIECE_SIZE;
    if (address >= copy->end || !stack_piece_send(copy->capture, address))
        return 1;
    copy->capture->walk.pieces++;
    return 0;
}

__noinline int stack_memory_send(struct capture *capture)
{
    if (!capture)
        return 0;
    uint64_t stack_pointer = registers_stack_pointer(&capture->walk.registers);
    struct vm_area_struct *area = maple_find(capture, stack_pointer);
    struct stack_copy copy = {capture, stack_pointer & ~(uint64_t)(STACK_PIECE_SIZE - 1), -1};
    uint64_t area_end = BPF_CORE_READ(area, vm_end);
    if (area_end > stack_pointer)
        copy.end = area_end;
    if (capture->walk.start_stack >= stack_pointer && capture->walk.start_stack < copy.end)
        copy.end = capture->walk.start_stack + 1; // what lies above is arguments and environment
    capture->walk.pieces = 0;
    bpf_loop(STACK_PIECES, stack_piece_step, &copy, 0);
    return 0;
}

enum walk_start {
    WALK_NOTHING, // the task has no user stack just now
    WALK_FIRST_FRAME,
    WALK_ALL,
};

// Puts the capture at the current task's innermost frame. Returns an enum walk_start.
__noinline int user_stack_begin(struct capture *capture)
{
    const struct settings *settings = settings_get();
    struct task_struct *task = bpf_get_current_task_btf();
    if (!capture || !settings || (task->flags & (PF_KTHREAD | PF_IO_WORKER)))
        return WALK_NOTHING;
    struct mm_struct *mm = task->mm; // once, as the verifier takes milliseconds over each such load
    capture->mm = (uint64_t)mm;
    // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): the macro has a case for every size of field
    if (!capture->mm || BPF_CORE_READ_BITFIELD(task, in_execve))
        return WALK_NOTHING;
    const struct pt_regs *saved = (struct pt_regs *)bpf_task_pt_regs(task);
    bool supported = registers_load(&capture->walk.registers, saved);
    if (capture->walk.registers.pc == 0) // a worker that the kernel runs inside the process
        return WALK_NOTHING;
    if (!capture->registers_are_exact && syscall_number(saved) < 0)
        probe_trap_undo(&capture->walk.registers);
    struct uprobe_task *probed = probed_task(task);
    capture->trampoline = 0;
    if (probed) {
        leave_probe_copy(probed, &capture->walk.registers);
        shortcut_finish(&capture->walk.registers);
        capture->trampoline = probe_trampoline(mm);
    }
    capture->address_space = address_space_version(capture, task, mm, settings);
    capture->walk.start_stack = mm->start_stack;
    capture->walk.file.inode = 0;
    trail_begin(capture);
    return supported ? WALK_ALL : WALK_FIRST_FRAME;
}

// Leaves no frames, and calls that whole, for a task that has no user stack just now.
__noinline int user_stack_take(struct capture *capture)
{
    int start = user_stack_begin(capture);
    if (!capture || start == WALK_NOTHING)
        return 0;
    capture->end = start == WALK_ALL ? UNWIND_END_TOO_DEEP : UNWIND_END_UNSUPPORTED_RULE;
    struct capture *argument = capture;
    bpf_loop(start == WALK_ALL ? USER_FRAMES_MAX : 1, user_frame_step, &argument, 0);
    if (capture->end == UNWIND_CONTINUE)
        stack_memory_send(capture);
    return 0;
}

#endif
