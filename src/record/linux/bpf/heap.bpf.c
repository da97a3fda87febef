// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Follows the allocator of a running process. Each probe's cookie is its enum heap_function.
#include "record/linux/bpf/heap_events.h"
#include "record/linux/bpf/stack_cache.h"

enum {
    SAMPLED_BLOCKS_MAX = 1 << 20
};

// A block of fewer bytes than this is taken with a chance of its size over this. 0 takes all.
const volatile uint64_t sample_interval = 0;

// An allocator's own new was called. Its return is not probed, as no exception could pass the probe.
bool missed_new = false;

// A thread's outermost call of the allocator, between its entry and its return.
struct call {
    uint64_t stack_pointer; // at the entry; 0 if there is no call
    uint64_t size;
    uint64_t argument; // realloc's old block, or where posix_memalign puts the new one
    uint64_t entered;  // of realloc
    uint32_t function;
    uint32_t old_was_taken;
};

struct block {
    uint64_t address;
    uint64_t pid;
};

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct call);
} calls SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, SAMPLED_BLOCKS_MAX);
    __type(key, struct block);
    __type(value, uint8_t);
} sampled SEC(".maps");

static __always_inline struct block block_at(uint64_t address)
{
    return (struct block){address, task_pid(bpf_get_current_task_btf())};
}

static __always_inline bool remember(uint64_t address)
{
    struct block block = block_at(address);
    uint8_t present = true;
    if (sample_interval == 0 || bpf_map_update_elem(&sampled, &block, &present, BPF_ANY) == 0)
        return true;
    event_count_lost();
    return false;
}

// Whether the recorder may know of the block.
static __always_inline bool forget(uint64_t address)
{
    struct block block = block_at(address);
    return address != 0 && (sample_interval == 0 || (bpf_map_lookup_elem(&sampled, &block) &&
                                                     bpf_map_delete_elem(&sampled, &block) == 0));
}

static __always_inline bool is_chosen(uint64_t size)
{
    if (size >= sample_interval)
        return true;
    uint64_t random = (uint64_t)bpf_get_prandom_u32() << 32 | bpf_get_prandom_u32();
    return random % sample_interval < size;
}

// A lost free would show as a leak, so these may use the end of the ring.
static __always_inline void send_free(void *ctx, uint64_t address, uint64_t time)
{
    struct heap_event event = {.header = {.time = time, .kind = HEAP_FREE}, .address = address};
    event_send(ctx, &event.header, sizeof event, EVENT_ESSENTIAL);
}

// The thread stands at a return address, which may belong to the next line or another inlined function.
static __always_inline void send_allocation(void *ctx, const struct call *call, uint64_t address)
{
    struct heap_event event = {.address = address, .size = call->size};
    event_begin(&event.header, call->function, bpf_get_current_task_btf());
    event.header.size = sizeof event;
    event.header.flags = EVENT_USER_STACK;
    struct capture *capture = capture_acquire();
    bool sent = false;
    if (capture) {
        uint64_t stack_size = capture_take(ctx, capture, &event.header);
        if (capture->user_frames > 0)
            capture->user[0]--;
        else
            capture->walk.registers.pc_is_return = 1;
        sent = event_write(&event.header, sizeof event, capture, stack_size);
        capture->busy = 0;
    }
    if (!sent)
        event_count_lost();
}

static __always_inline void take_arguments(struct call *call, const struct pt_regs *registers)
{
    uint64_t first = PT_REGS_PARM1(registers), second = PT_REGS_PARM2(registers);
    uint64_t third = PT_REGS_PARM3(registers);
    call->argument = first;
    call->size = first;
    if (call->function == HEAP_CALLOC)
        call->size = first * second;
    else if (call->function == HEAP_POSIX_MEMALIGN)
        call->size = third;
    else if (call->function == HEAP_REALLOC || call->function == HEAP_RALLOCX ||
             call->function == HEAP_ALIGNED_ALLOC || call->function == HEAP_MEMALIGN)
        call->size = second;
}

SEC("uprobe")
int on_entry(struct pt_regs *registers)
{
    struct task_struct *task = bpf_get_current_task_btf();
    if (!task_is_target(task) || task_is_recorder(task))
        return 0;
    probe_hit_note(task, registers);
    uint32_t function = bpf_get_attach_cookie(registers);
    if (function == HEAP_FREE) {
        if (forget(PT_REGS_PARM1(registers)))
            send_free(registers, PT_REGS_PARM1(registers), 0);
        return 0;
    }
    if (function == HEAP_NEW) {
        missed_new = true;
        return 0;
    }
    probe_call_note(task, registers);
    struct call *call = bpf_task_storage_get(&calls, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
    if (!call) {
        event_count_lost();
        return 0;
    }
    if (PT_REGS_SP(registers) <= call->stack_pointer) // the allocator is calling itself
        return 0;
    *call = (struct call){.stack_pointer = PT_REGS_SP(registers), .function = function};
    take_arguments(call, registers);
    // Another thread may be given the old block before this returns.
    if (function == HEAP_REALLOC || function == HEAP_RALLOCX) {
        call->entered = bpf_ktime_get_ns();
        call->old_was_taken = forget(call->argument);
    }
    return 0;
}

SEC("uprobe")
int on_return(struct pt_regs *registers)
{
    struct call *call = bpf_task_storage_get(&calls, bpf_get_current_task_btf(), NULL, 0);
    if (!call || call->stack_pointer == 0 || PT_REGS_SP(registers) <= call->stack_pointer)
        return 0;
    call->stack_pointer = 0;
    uint64_t address = PT_REGS_RC(registers);
    if (call->function == HEAP_POSIX_MEMALIGN &&
        ((int)address != 0 || bpf_probe_read_user(&address, sizeof address, (void *)call->argument) != 0))
        return 0;
    if (call->old_was_taken && address == 0 && call->size != 0)
        remember(call->argument);
    else if (call->old_was_taken)
        send_free(registers, call->argument, call->entered);
    if (address != 0 && is_chosen(call->size) && remember(address))
        send_allocation(registers, call, address);
    return 0;
}
