// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Finds the mapping, and so the file, that holds an address, by reading the kernel's maple tree with no
// lock. bpf_find_vma cannot do it: with interrupts off it answers only once for each event.
#ifndef CULPRIT_RECORD_LINUX_BPF_MAPPINGS_H
#define CULPRIT_RECORD_LINUX_BPF_MAPPINGS_H

#include "record/linux/bpf/maps.h"

// A pointer to a node carries the node's type. A node is its parent, its pivots, then its slots.
enum {
    MAPLE_DEPTH_MAX = 8,
    MAPLE_TAG_MASK = 255,
    MAPLE_TYPE_SHIFT = 3,
    MAPLE_TYPE_MASK = 15,
    MAPLE_LEAF = 1,
    MAPLE_BRANCH_WITH_GAPS = 3,
    MAPLE_PIVOTS = 15,
    MAPLE_PIVOTS_WITH_GAPS = 9,
    NANOSECOND_BITS = 30,
};

enum mapping_search {
    MAPPING_FOUND,
    MAPPING_NOT_CODE,
    MAPPING_UNKNOWN_FILE,
};

// The index in capture->node of the slot that covers `address`.
__noinline int maple_slot(struct capture *capture, uint64_t pivots, uint64_t address)
{
    if (!capture)
        return 0;
    uint64_t slot = 0;
    for (; slot < MAPLE_PIVOTS && slot < pivots; slot++) {
        uint64_t pivot = capture->node[1 + slot];
        if (pivot >= address || (pivot == 0 && slot > 0)) // a zero ends the node
            break;
    }
    return 1 + pivots + slot;
}

// The tree may be changing, so the caller checks the bounds of what comes back.
static __always_inline struct vm_area_struct *maple_find(struct capture *capture, uint64_t address)
{
    struct mm_struct *mm = (struct mm_struct *)capture->mm;
    if (!bpf_core_field_exists(mm->mm_mt))
        return NULL;
    uint64_t entry = (uint64_t)BPF_CORE_READ(mm, mm_mt.ma_root);
    for (int depth = 0; depth < MAPLE_DEPTH_MAX; depth++) {
        uint64_t type = entry >> MAPLE_TYPE_SHIFT & MAPLE_TYPE_MASK;
        if (bpf_probe_read_kernel(capture->node, sizeof capture->node, (void *)(entry & ~MAPLE_TAG_MASK)))
            return NULL;
        uint64_t pivots = type == MAPLE_BRANCH_WITH_GAPS ? MAPLE_PIVOTS_WITH_GAPS : MAPLE_PIVOTS;
        entry = capture->node[maple_slot(capture, pivots, address) & (MAPLE_NODE_WORDS - 1)];
        if (type == MAPLE_LEAF)
            return (struct vm_area_struct *)entry;
    }
    return NULL;
}

static __always_inline uint64_t inode_modified(struct inode *inode)
{
    struct inode___until_6_6 *oldest = (void *)inode;
    struct inode___until_6_10 *older = (void *)inode;
    if (bpf_core_field_exists(oldest->i_mtime))
        return BPF_CORE_READ(oldest, i_mtime.tv_sec) << NANOSECOND_BITS |
               BPF_CORE_READ(oldest, i_mtime.tv_nsec);
    if (bpf_core_field_exists(older->__i_mtime))
        return BPF_CORE_READ(older, __i_mtime.tv_sec) << NANOSECOND_BITS |
               BPF_CORE_READ(older, __i_mtime.tv_nsec);
    return BPF_CORE_READ(inode, i_mtime_sec) << NANOSECOND_BITS | BPF_CORE_READ(inode, i_mtime_nsec);
}

static __always_inline void file_key_read(struct file_key *key, struct file *file)
{
    struct inode *inode = BPF_CORE_READ(file, f_inode);
    key->inode = BPF_CORE_READ(inode, i_ino);
    key->size = BPF_CORE_READ(inode, i_size);
    key->modified = inode_modified(inode);
    key->device = BPF_CORE_READ(inode, i_sb, s_dev);
    key->generation = BPF_CORE_READ(inode, i_generation);
}

// Adds the mapping at `address` to those that the capture knows, and makes it the current one.
__noinline int mapping_look_up(struct capture *capture, uint64_t address)
{
    const struct settings *settings = settings_get();
    if (!capture || !settings || !settings->walk_mappings)
        return MAPPING_UNKNOWN_FILE;
    struct vm_area_struct *area = maple_find(capture, address);
    uint32_t index = capture->oldest_mapping % KNOWN_MAPPINGS;
    struct code_mapping *mapping = &capture->mappings[index];
    mapping->address_space = 0;
    mapping->start = BPF_CORE_READ(area, vm_start);
    mapping->end = BPF_CORE_READ(area, vm_end);
    if (address < mapping->start || address >= mapping->end || !(BPF_CORE_READ(area, vm_flags) & VM_EXEC))
        return MAPPING_NOT_CODE;

    struct mm_struct *mm = (struct mm_struct *)capture->mm;
    struct file *file = BPF_CORE_READ(area, vm_file);
    mapping->file_offset = 0;
    if (file) {
        file_key_read(&capture->walk.file, file);
        struct file_key key = capture->walk.file; // 6.1 takes a key only from the stack or a map
        const struct file_rules *rules = bpf_map_lookup_elem(&shared_files, &key);
        if (!rules)
            return MAPPING_UNKNOWN_FILE;
        mapping->rules = *rules;
        mapping->file_offset = BPF_CORE_READ(area, vm_pgoff) << PAGE_SHIFT;
    } else if (mapping->start == (uint64_t)BPF_CORE_READ(mm, context.vdso)) {
        mapping->rules = settings->vdso;
    } else {
        mapping->rules = (struct file_rules){0};
    }
    mapping->address_space = capture->address_space;
    capture->current_mapping = index;
    capture->oldest_mapping++;
    return MAPPING_FOUND;
}

static __always_inline bool mapping_holds(const struct capture *capture, uint32_t index, uint64_t address)
{
    const struct code_mapping *mapping = &capture->mappings[index % KNOWN_MAPPINGS];
    return address - mapping->start < mapping->end - mapping->start &&
           mapping->address_space == capture->address_space;
}

// Makes the mapping at `address` the current one.
__noinline int mapping_find(struct capture *capture, uint64_t address)
{
    if (!capture)
        return MAPPING_NOT_CODE;
    if (mapping_holds(capture, capture->current_mapping, address))
        return MAPPING_FOUND;
    for (uint32_t index = 0; index < KNOWN_MAPPINGS; index++) {
        if (mapping_holds(capture, index, address)) {
            capture->current_mapping = index;
            return MAPPING_FOUND;
        }
    }
    return mapping_look_up(capture, address);
}

static __always_inline bool kernel_counts_mapping_changes(void)
{
    struct mm_struct *mm = NULL;
    return bpf_core_field_exists(mm->mm_lock_seq) ||
           bpf_core_field_exists(((struct mm_struct___until_6_13 *)mm)->mm_lock_seq);
}

// A number that differs whenever the task's mappings may. Kernels that count changes to them let a
// lookup serve later stacks too; on the others it serves one.
static __always_inline uint64_t address_space_version(const struct capture *capture, struct task_struct *task,
                                                      struct mm_struct *mm, const struct settings *settings)
{
    struct mm_struct___until_6_13 *older = (void *)mm;
    uint64_t changes = 0;
    if (bpf_core_field_exists(mm->mm_lock_seq))
        changes = mm->mm_lock_seq.sequence;
    else if (bpf_core_field_exists(older->mm_lock_seq))
        changes = (uint32_t)older->mm_lock_seq;
    else
        return capture->address_space + 1;
    uint64_t image = task->group_leader->start_time * HASH_SCATTER + task->self_exec_id;
    return ((image * HASH_SCATTER + task->tgid) * HASH_SCATTER + settings->rules_epoch) * HASH_SCATTER +
           changes;
}

#endif
