#include "unwind/frame_x86_64.h"

#include <stdlib.h>

#include "unwind/cfa_x86_64.h"

enum {
    SAVED_ELSEWHERE = 1, // no true place is above the CFA
    SAVED_AT_BP,
};

struct frame_state frame_at_entry(void)
{
    return (struct frame_state){.base = RSP, .offset = UNWIND_WORD};
}

static bool is_at(const struct frame_state *frame, uint8_t base)
{
    return frame->base == base && !frame->is_loaded;
}

bool frame_is_aligned(struct frame_state frame)
{
    return !is_at(&frame, RSP) || frame.offset % CALL_ALIGNMENT == 0;
}

static bool is_sound(const struct frame_state *frame)
{
    return abs(frame->offset) <= FRAME_SIZE_MAX && (!is_at(frame, RSP) || frame->offset >= UNWIND_WORD);
}

static int32_t *saved_place(struct frame_state *frame, uint8_t reg)
{
    return &frame->saved[reg == RBP ? KEPT_BP : reg == RBX ? KEPT_BX : KEPT_OTHER];
}

// Of the word that a load or a store reaches, from the CFA.
static int32_t place_of(const struct frame_state *frame, struct effect effect)
{
    return is_at(frame, effect.base) ? effect.offset - frame->offset : SAVED_ELSEWHERE;
}

static bool undo_load(struct frame_state *frame, struct effect effect)
{
    if (frame->base == effect.reg) {
        bool was_loaded = frame->is_loaded;
        frame->is_loaded = true;
        frame->loaded_into = effect.reg;
        frame->added = frame->offset;
        frame->base = effect.base;
        frame->offset = effect.offset;
        return !was_loaded;
    }
    int32_t *saved = saved_place(frame, effect.reg);
    if (!*saved && (effect.base == RSP || effect.base == frame->base)) {
        *saved = place_of(frame, effect);
    } else if (!*saved && effect.reg == RBP && effect.base == RBP && !effect.offset && is_at(frame, RSP)) {
        // V8 leaves a frame in this way before a tail call.
        frame->base = RBP;
        frame->offset = 2 * UNWIND_WORD;
        *saved = -frame->offset;
    }
    return true;
}

static void take_from_register(struct frame_state *frame, uint8_t reg)
{
    frame->is_loaded = false;
    frame->base = reg;
    frame->offset = frame->added;
}

static void undo_store(struct frame_state *frame, struct effect effect)
{
    int32_t *saved = saved_place(frame, effect.reg);
    if (frame->is_loaded && frame->base == effect.base && frame->offset == effect.offset)
        take_from_register(frame, effect.reg);
    else if (*saved == place_of(frame, effect))
        *saved = 0;
}

// Under a frame pointer, where a push goes is not known. It is taken to save what is later restored.
static void undo_unplaced_push(struct frame_state *frame, uint8_t reg)
{
    int32_t *saved = saved_place(frame, reg);
    if (frame->is_loaded && frame->loaded_into == reg)
        take_from_register(frame, reg);
    else if (frame->offset + *saved <= 0)
        *saved = 0;
}

static void undo_set(struct frame_state *frame, struct effect effect)
{
    if (frame->base == effect.reg) {
        frame->base = effect.base;
        frame->offset += effect.offset;
    }
    // gcc may align the stack first, and only then set up a frame pointer.
    int32_t *saved_bp = &frame->saved[KEPT_BP];
    if (effect.reg == RSP && effect.base == RBP && *saved_bp == SAVED_ELSEWHERE)
        *saved_bp = SAVED_AT_BP;
    else if (effect.reg == RBP && *saved_bp == SAVED_AT_BP)
        *saved_bp = 0;
}

static bool undo(struct frame_state *frame, struct effect effect)
{
    if (effect.kind == EFFECT_LOAD)
        return undo_load(frame, effect);
    if (effect.kind == EFFECT_STORE)
        undo_store(frame, effect);
    if (effect.kind == EFFECT_SET)
        undo_set(frame, effect);
    return effect.kind != EFFECT_SPOIL || frame->base != effect.reg;
}

static bool follow(struct frame_state *frame, struct effect effect)
{
    int32_t *saved = saved_place(frame, effect.reg), place = place_of(frame, effect);
    if (effect.kind == EFFECT_STORE) {
        if (!*saved && place < 0)
            *saved = place;
        return true;
    }
    if (effect.kind == EFFECT_LOAD && *saved == place)
        *saved = 0;
    bool is_frame_pointer = effect.reg == RBP && frame->offset == 2 * UNWIND_WORD &&
                            frame->saved[KEPT_BP] == -frame->offset && !effect.offset;
    if (effect.kind == EFFECT_SET && frame->base == effect.base &&
        (effect.reg == frame->base || effect.reg == RSP || is_frame_pointer)) {
        frame->base = effect.reg;
        frame->offset -= effect.offset;
        return true;
    }
    return effect.reg != frame->base;
}

bool frame_step_back(struct frame_state *frame, struct effect effect)
{
    struct effect steps[EFFECT_STEPS_MAX];
    if (effect.kind == EFFECT_PUSH && frame->base != RSP)
        undo_unplaced_push(frame, effect.reg);
    for (size_t i = effect_steps(effect, steps); i > 0; i--)
        if (!undo(frame, steps[i - 1]))
            return false;
    return is_sound(frame);
}

bool frame_step_forward(struct frame_state *frame, struct effect effect)
{
    struct effect steps[EFFECT_STEPS_MAX];
    int32_t *saved = saved_place(frame, effect.reg);
    if (effect.kind == EFFECT_PUSH && !*saved && !is_at(frame, RSP))
        *saved = SAVED_ELSEWHERE;
    size_t count = effect_steps(effect, steps);
    for (size_t i = 0; i < count; i++)
        if (!follow(frame, steps[i]))
            return false;
    return is_sound(frame);
}

static uint32_t slot_of(int32_t saved)
{
    if (saved == SAVED_AT_BP)
        return UNWIND_SLOT_AT_BP;
    return saved ? cfa_slot(saved) : UNWIND_SLOT_UNCHANGED;
}

uint32_t frame_rule(struct frame_state frame)
{
    static const uint8_t low_numbers[] = {UNWIND_RAX, UNWIND_RCX, UNWIND_RDX, UNWIND_RBX,
                                          UNWIND_RSP, UNWIND_RBP, UNWIND_RSI, UNWIND_RDI};
    struct cfa cfa = {frame.is_loaded ? UNWIND_LOAD_PLUS : UNWIND_FROM_OTHER,
                      frame.base < sizeof low_numbers ? low_numbers[frame.base] : frame.base, frame.offset,
                      frame.added};
    uint32_t rule = cfa_rule(cfa, slot_of(frame.saved[KEPT_BP]), slot_of(frame.saved[KEPT_BX]));
    return rule == UNWIND_UNSUPPORTED ? UNWIND_NONE : rule;
}
