// The part of a walk's tree that has been unfolded so far. Its form is the same for every time range, so a
// zoom only weighs it again, and an unfolding goes on from where the last one stopped.
#ifndef CULPRIT_ANALYSIS_STACK_TRIE_H
#define CULPRIT_ANALYSIS_STACK_TRIE_H

#include "analysis/stack_walk.h"

struct trie_link {
    uint32_t parent;
    uint32_t first_child, child_count; // the first is 0 until it is unfolded
};

struct trie_leaf {
    uint32_t place : 31;  // from 1: where it ends, or the folded node that holds it; 0 if it lacks the focus
    uint32_t goes_on : 1; // below that node
};

struct stack_trie {
    struct shared shared;
    struct shelf *shelf; // NULL if it is not kept
    const struct stack_name *focus;
    struct stack_walk walk;
    struct time_range range; // that the branches are weighed for
    size_t stale_count;      // of the nodes whose walkers may have another range's weights

    // By place. The root is at 0, and a child comes after its parent.
    branch_array branches;
    ARRAY(struct trie_link) links;

    struct trie_leaf *leaves;
    size_t settled_count; // of the nodes that `leaves` knows
};

// The trie of that walk, weighed for the view. Other threads that want it wait until it is given back.
struct stack_trie *stack_trie_take(const struct stack_view *view, const struct stack_name *focus,
                                   bool is_outwards);
struct trie_link stack_trie_unfold(struct stack_trie *trie, uint32_t place);
// Brings `leaves` up to date. Call it before giving the trie back.
void stack_trie_settle(struct stack_trie *trie);
void stack_trie_give_back(struct stack_trie *trie);

#endif
