// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Adds an interpreter's own frames to a stack, for the processes that a runtime has described in
// `shared_runtimes`. The words mean nothing to the recorder: it hands them to the runtime's `splice`.
#ifndef CULPRIT_RECORD_LINUX_BPF_INTERPRETER_H
#define CULPRIT_RECORD_LINUX_BPF_INTERPRETER_H

#include "record/linux/bpf/dotnet_x86_64.h"
#include "record/linux/bpf/java_x86_64.h"
#include "record/linux/bpf/python.h"

// The current process's, or NULL.
static __always_inline const struct interpreter_state *interpreter_state_find(void)
{
    const struct settings *settings = settings_get();
    if (!settings || !settings->any_interpreter)
        return NULL;
    uint32_t pid = task_pid(bpf_get_current_task_btf());
    return bpf_map_lookup_elem(&shared_runtimes, &pid);
}

// Runs after the native walk. Fills capture->interpreter and sets capture->interpreter_words.
__noinline int interpreter_stack_take(struct capture *capture)
{
    const struct interpreter_state *state = interpreter_state_find();
    if (!capture || !state || capture->user_frames == 0)
        return 0;
    if (state->words[0] == INTERPRETER_PYTHON)
        python_stack_take(capture, (const struct python_state *)state);
    else if (state->words[0] == INTERPRETER_JAVA)
        java_stack_take(capture, (const struct java_state *)state);
    else
        dotnet_stack_take(capture, (const struct dotnet_state *)state);
    return 0;
}

#endif
