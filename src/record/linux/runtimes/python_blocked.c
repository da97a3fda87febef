// Reads the Python frames of a thread that was blocked before the recording began, which BPF never sees run.
#include "record/linux/runtimes/python.h"

struct python_output {
    u64_array words;
};

struct reading {
    const struct guest *guest;
    struct python_codes *codes;
};

#define PYTHON_STEP static
#define OPAQUE(value)
#include "record/linux/bpf/python_walk.h"

static bool python_read(const struct python_walk *walk, void *out, uint64_t size, uint64_t address)
{
    return size == 0 || guest_read(((const struct reading *)walk->process)->guest, address, out, size);
}

static bool python_add_word(struct python_output *output, uint64_t word)
{
    array_push(&output->words, word);
    return true;
}

static void python_note_code(struct python_walk *walk, const struct python_state *python, uint64_t key)
{
    struct python_codes *codes = ((const struct reading *)walk->process)->codes;
    if (!map_get(&codes->current, key) && python_describe(walk, python, key))
        python_codes_add(codes, &walk->event.header);
}

// A search notes each state that it passes, or a process's threads would take quadratic time.
static void find_thread(struct python_walk *walk, const struct python_state *python, struct map *states)
{
    walk->thread = map_get(states, walk->thread_pointer);
    if (python_try_thread(walk, python))
        return;
    walk->thread = 0;
    walk->interpreter = python_word(walk, python->interpreters);
    for (int turn = 0; turn < PYTHON_THREADS_MAX && python_search(walk, python); turn++)
        if (walk->thread)
            map_put(states, python_word(walk, walk->thread + python->at.thread_id), walk->thread);
}

u64_array python_read_blocked(struct python_codes *codes, const struct guest *guest, uint64_t thread_pointer)
{
    const struct python_state *python = guest->python;
    struct reading reading = {guest, codes};
    struct python_walk walk = {&reading, thread_pointer};
    struct python_output output = {0};
    find_thread(&walk, python, &codes->thread_states);
    for (int turn = 0; walk.frame && turn < INTERPRETER_WORDS_MAX && python_step(&output, &walk, python);)
        turn++;
    return output.words;
}
