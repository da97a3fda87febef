// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Walks one thread's CPython frames. BPF includes it for the running thread, and the recorder for one that is
// blocked. The includer defines `struct python_output`, PYTHON_STEP, OPAQUE and the functions declared here.
#ifndef CULPRIT_RECORD_LINUX_BPF_PYTHON_WALK_H
#define CULPRIT_RECORD_LINUX_BPF_PYTHON_WALK_H

#include "record/linux/bpf/hash.h"
#include "record/linux/bpf/interpreter_layouts.h"

enum {
    PYTHON_THREADS_MAX = 4096,
    PYTHON_FRAME_SIZE = 72,
    PYTHON_CODE_SIZE = 192,
    PYTHON_WORD = 8,
    // These are the same in every version that we read.
    PYTHON_OBJECT_TYPE = 8,
    PYTHON_OBJECT_LENGTH = 16,
    PYTHON_TEXT_HASH = 24,
    PYTHON_TEXT_STATE = 32,
    PYTHON_BYTES_CONTENT = 32,
    PYTHON_CODE_FILE = 112,
    PYTHON_CODE_NAME = 120,
    PYTHON_CODE_QUALIFIED_NAME = 128,
    PYTHON_CODE_LINE_TABLE = 136,
    PYTHON_OWNED_BY_GENERATOR = 1,
    PYTHON_OWNED_BY_C_STACK = 3,
    PYTHON_TEXT_WIDTH_SHIFT = 2,
    PYTHON_TEXT_WIDTH_MASK = 7,
    PYTHON_TEXT_IS_COMPACT = 1 << 5,
    PYTHON_TEXT_IS_ASCII = 1 << 6,
};

struct python_walk {
    const void *process;     // the includer's
    uint64_t thread_pointer; // what pthread_self returns
    uint64_t interpreter, thread, cframe, frame;
    uint8_t frame_bytes[PYTHON_FRAME_SIZE];
    uint8_t code_bytes[PYTHON_CODE_SIZE];
    struct python_code_event event;
};

static __always_inline bool python_read(const struct python_walk *walk, void *out, uint64_t size,
                                        uint64_t address);
// False if there is no room.
static __always_inline bool python_add_word(struct python_output *output, uint64_t word);
// Passes on what python_describe gives, unless the key is known.
static __always_inline void python_note_code(struct python_walk *walk, const struct python_state *python,
                                             uint64_t key);

// 0 if it cannot be read.
static __always_inline uint64_t python_word(const struct python_walk *walk, uint64_t address)
{
    uint64_t word = 0;
    return python_read(walk, &word, sizeof word, address) ? word : 0;
}

// An aligned field of one of the walk's copies.
#define PYTHON_FIELD(type, bytes, offset)                                                                    \
    ({                                                                                                       \
        uint64_t index_ = (offset) / sizeof(type);                                                           \
        OPAQUE(index_);                                                                                      \
        index_ < sizeof(bytes) / sizeof(type) ? ((const type *)(bytes))[index_] : 0;                         \
    })

PYTHON_STEP int python_copy_text(const struct python_walk *walk, struct python_text *out, uint64_t object,
                                 const struct python_state *python)
{
    if (!walk || !out || !python)
        return false;
    uint64_t state = python_word(walk, object + PYTHON_TEXT_STATE);
    out->width = state >> PYTHON_TEXT_WIDTH_SHIFT & PYTHON_TEXT_WIDTH_MASK;
    uint64_t size = python_word(walk, object + PYTHON_OBJECT_LENGTH) * out->width;
    if (size > PYTHON_TEXT_MAX)
        size = PYTHON_TEXT_MAX;
    if (!(state & PYTHON_TEXT_IS_COMPACT)) // an instance of a subclass of str
        size = 0;
    out->size = size;
    uint64_t text = object + (state & PYTHON_TEXT_IS_ASCII ? python->at.ascii_text : python->at.compact_text);
    OPAQUE(size);
    return size <= PYTHON_TEXT_MAX && python_read(walk, out->bytes, size, text);
}

// Fills `walk->event` from `code_bytes`.
PYTHON_STEP int python_describe(struct python_walk *walk, const struct python_state *python, uint64_t key)
{
    if (!walk || !python)
        return false;
    struct python_code_event *event = &walk->event;
    const uint64_t *code = (const uint64_t *)walk->code_bytes;
    if (!python_copy_text(walk, &event->name, code[PYTHON_CODE_QUALIFIED_NAME / PYTHON_WORD], python) ||
        !python_copy_text(walk, &event->file, code[PYTHON_CODE_FILE / PYTHON_WORD], python))
        return false;
    uint64_t table = code[PYTHON_CODE_LINE_TABLE / PYTHON_WORD];
    uint64_t size = python_word(walk, table + PYTHON_OBJECT_LENGTH);
    if (size > PYTHON_LINE_TABLE_MAX)
        size = PYTHON_LINE_TABLE_MAX;
    OPAQUE(size);
    if (size > PYTHON_LINE_TABLE_MAX ||
        !python_read(walk, event->line_table, size, table + PYTHON_BYTES_CONTENT))
        return false;
    event->key = key;
    event->first_line = PYTHON_FIELD(uint32_t, walk->code_bytes, python->at.code_first_line);
    event->line_table_size = size;
    return true;
}

// A freed code object's address is soon used again, so the key covers its content too.
static __always_inline uint64_t python_code_key(const struct python_walk *walk,
                                                const struct python_state *python)
{
    const uint64_t *code = (const uint64_t *)walk->code_bytes;
    uint64_t key =
        hash_mix(python->seed, python_word(walk, code[PYTHON_CODE_NAME / PYTHON_WORD] + PYTHON_TEXT_HASH));
    key = hash_mix(key, code[PYTHON_CODE_QUALIFIED_NAME / PYTHON_WORD]);
    key = hash_mix(key, code[PYTHON_CODE_FILE / PYTHON_WORD]);
    key = hash_mix(key, code[PYTHON_CODE_LINE_TABLE / PYTHON_WORD]);
    key = hash_mix(key, code[PYTHON_OBJECT_LENGTH / PYTHON_WORD]);
    key = hash_mix(key, PYTHON_FIELD(uint32_t, walk->code_bytes, python->at.code_first_line));
    return key >> (PYTHON_INSTRUCTION_BITS + 1);
}

// Adds the frame in `frame_bytes`. False if the walk must end.
static __always_inline bool python_add_frame(struct python_output *output, struct python_walk *walk,
                                             const struct python_state *python, uint8_t owner)
{
    uint64_t code = PYTHON_FIELD(uint64_t, walk->frame_bytes, python->at.frame_code);
    if (!python_read(walk, walk->code_bytes, sizeof walk->code_bytes, code) ||
        *(const uint64_t *)(walk->code_bytes + PYTHON_OBJECT_TYPE) != python->code_type)
        return false;
    uint64_t instruction = PYTHON_FIELD(uint64_t, walk->frame_bytes, python->at.frame_instruction);
    int64_t index = (int64_t)(instruction - code - python->at.code_instructions) >> 1;
    // Python's own tracebacks also leave out a frame that is still being set up.
    if (owner != PYTHON_OWNED_BY_GENERATOR &&
        index < PYTHON_FIELD(uint32_t, walk->code_bytes, python->at.code_first_traceable))
        return true;

    uint64_t key = python_code_key(walk, python);
    python_note_code(walk, python, key);
    uint64_t position = (uint64_t)index < PYTHON_INSTRUCTION_MAX ? (uint64_t)index : PYTHON_INSTRUCTION_MAX;
    return python_add_word(output, key << PYTHON_INSTRUCTION_BITS | position);
}

// Returns whether there is more to do.
PYTHON_STEP int python_step(struct python_output *output, struct python_walk *walk,
                            const struct python_state *python)
{
    if (!output || !walk || !python ||
        !python_read(walk, walk->frame_bytes, sizeof walk->frame_bytes, walk->frame))
        return false;
    uint8_t owner = PYTHON_FIELD(uint8_t, walk->frame_bytes, python->at.frame_owner);
    if (owner == PYTHON_OWNED_BY_C_STACK) {
        python_add_word(output, PYTHON_ENTRY | walk->frame);
    } else if (!python_add_frame(output, walk, python, owner)) {
        return false;
    } else if (python->at.frame_is_entry &&
               PYTHON_FIELD(uint8_t, walk->frame_bytes, python->at.frame_is_entry)) {
        python_add_word(output, PYTHON_ENTRY | walk->cframe);
        walk->cframe = python_word(walk, walk->cframe + python->at.cframe_outer);
    }
    walk->frame = PYTHON_FIELD(uint64_t, walk->frame_bytes, python->at.frame_outer);
    return walk->frame != 0;
}

// Whether `walk->thread` is this thread's state and has a frame, which then starts the walk.
static __always_inline bool python_try_thread(struct python_walk *walk, const struct python_state *python)
{
    if (!walk->thread || python_word(walk, walk->thread + python->at.thread_id) != walk->thread_pointer)
        return false;
    walk->frame = walk->cframe = python_word(walk, walk->thread + python->at.thread_frame);
    if (python->at.cframe_outer)
        walk->frame = python_word(walk, walk->cframe + python->at.cframe_frame);
    return walk->frame != 0;
}

// Searching the interpreters' lists works with any C library, which reading thread-local storage would not.
PYTHON_STEP int python_search(struct python_walk *walk, const struct python_state *python)
{
    if (!walk || !python)
        return false;
    if (walk->thread) {
        walk->thread = python_word(walk, walk->thread + python->at.thread_next);
    } else if (walk->interpreter) {
        walk->thread = python_word(walk, walk->interpreter + python->at.interpreter_threads);
        walk->interpreter = python_word(walk, walk->interpreter + python->at.interpreter_next);
    } else {
        return false;
    }
    return !python_try_thread(walk, python);
}

#endif
