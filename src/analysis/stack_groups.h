// Sums samples by stack and owner. Each stack has a small table of its owners, found by the stack's id, so a
// sample costs one miss of the cache and the groups need no sorting by stack.
#ifndef CULPRIT_ANALYSIS_STACK_GROUPS_H
#define CULPRIT_ANALYSIS_STACK_GROUPS_H

#include "analysis/stack_samples.h"

struct stack_groups;

struct stack_groups *stack_groups_create(size_t stack_count, struct time_range range, bool is_time);

// Groups are numbered from 0 as they are first seen. Puts each row's number in `numbers`.
void stack_groups_add(struct stack_groups *groups, const struct source_row *rows, size_t count,
                      uint32_t *numbers);

// Destroys it, and hands its groups to `samples`. Returns the number of each of them, for free().
uint32_t *stack_groups_finish(struct stack_groups *groups, struct stack_samples *samples);

#endif
