#include "analysis/diagnosis/blame.h"

// The function that the others at this node are inlined in.
static frame_id function_at(const struct trace *trace, stack_id stack)
{
    location_id location = trace_node(trace, stack)->location;
    return trace_location_lines(trace, location)[trace_location(trace, location)->line_count - 1].frame;
}

// The allocator's frames are in any stack that allocates, and those further out in any that the interpreter
// runs. 0 if the function cannot be told from others.
static frame_id allocating_function(const struct code_roles *roles, stack_id stack)
{
    const struct trace *trace = roles->trace;
    while (stack && (roles->stacks[stack].concern == CONCERN_ALLOCATE ||
                     roles->frames[function_at(trace, stack)].concern == CONCERN_ALLOCATE))
        stack = trace_node(trace, stack)->parent;
    frame_id function = function_at(trace, stack);
    return strcmp(trace_text(trace, trace_frame(trace, function)->function), UNKNOWN_NAME) ? function : 0;
}

// Anywhere in `function` will do, since filling a block takes far longer than getting it.
static bool own_code_calls(const struct code_roles *roles, stack_id stack, frame_id function)
{
    frame_id unused;
    stack_id own = innermost_own_node(roles, stack, &unused);
    if (!own || roles->stacks[stack].concern == CONCERN_START_UP)
        return false;
    for (; stack != own; stack = trace_node(roles->trace, stack)->parent)
        if (function_at(roles->trace, stack) == function)
            return true;
    return false;
}

struct costs costs_alike(const struct code_roles *roles, const struct costs *samples, stack_id allocation)
{
    frame_id function = allocating_function(roles, allocation);
    struct costs alike = {0};
    ARRAY_EACH (cost, &samples->stacks)
        if (own_code_calls(roles, cost->stack, function))
            costs_add(&alike, cost->thread, cost->stack, cost->usage);
    return alike;
}
