#include "unwind/inference_x86_64.h"

#include "symbols/instruction_x86_64.h"
#include "symbols/sorted.h"
#include "unwind/frame_x86_64.h"

// Code is taken in pieces, which bounds the memory. One ends between functions if it can.
enum {
    PIECE_POINTS = 1 << 14,
    PIECE_POINTS_MAX = 1 << 17,
    NEAR_JUMP = 1 << 18, // a longer one is taken for a tail call
    ALIGNMENT_MAX = 64,  // of a function
    // Of one file, since a recorder reads no events meanwhile. OpenBLAS has 12 MB; Chromium has 230, and
    // frame pointers.
    BYTES_MAX = 32 << 20,
    NO_POINT = UINT32_MAX,
};

// Just before an instruction, or a run of plain ones.
struct point {
    uint64_t start;
    uint64_t target; // of a jump or a call
    struct effect effect;
    struct frame_state frame;
    uint32_t jumps_to, first_jumper, next_jumper;
    uint8_t flow;
    bool falls_through, is_padding, is_known;
};

// Ways to learn of a point, surest first. What follows a call that never returns is other code, so a frame is
// carried across calls last.
enum way {
    BACK,
    FORWARD,
    BACK_OVER_ALIGNED_CALL,
    ENTRY,
    FORWARD_OVER_CALL,
    BACK_OVER_CALL,
    WAYS
};

struct piece {
    const struct elf_image *image;
    const struct unwind_table *known;
    ARRAY(struct point) points;
    uint64_t end, released_at;
    u32_array pending[WAYS];
};

static struct point read_point(struct cursor *code, uint64_t address)
{
    struct point point = {address, .effect.kind = EFFECT_STOP, .jumps_to = NO_POINT,
                          .first_jumper = NO_POINT};
    struct cursor ahead = *code;
    struct encoding encoding;
    bool is_code = encoding_read(&ahead, &encoding);
    cursor_skip(code, is_code ? encoding.size : 1);
    if (!is_code)
        return point;
    struct instruction instruction = instruction_of(&encoding, address);
    point.target = instruction.target;
    point.effect = effect_of(&encoding);
    point.flow = instruction.flow;
    point.falls_through = instruction_falls_through(&instruction) && point.effect.kind != EFFECT_STOP;
    point.is_padding = encoding_is_padding(&encoding);
    return point;
}

static bool is_plain(const struct point *point)
{
    return point->effect.kind == EFFECT_NONE && point->flow == FLOW_NEXT && !point->is_padding;
}

static void read_piece(struct piece *piece, struct cursor *code)
{
    uint64_t furthest = 0;
    piece->points.count = 0;
    while (cursor_left(code) && piece->points.count < PIECE_POINTS_MAX) {
        size_t left = cursor_left(code);
        struct point point = read_point(code, piece->end);
        if (!piece->points.count || !is_plain(&point) || !is_plain(array_last(&piece->points)))
            array_push(&piece->points, point);
        piece->end += left - cursor_left(code);
        if (point.flow == FLOW_JUMP && point.target < point.start + NEAR_JUMP)
            furthest = MAX(furthest, point.target);
        if (piece->points.count >= PIECE_POINTS && point.flow == FLOW_RETURN && piece->end > furthest)
            return;
    }
}

static void learn(struct piece *piece, uint32_t index, struct frame_state frame)
{
    struct point *point = &piece->points.items[index];
    point->frame = frame;
    point->is_known = true;
    array_push(&piece->pending[BACK], index);
    array_push(&piece->pending[point->effect.kind == EFFECT_CALL ? FORWARD_OVER_CALL : FORWARD], index);
    if (index > 0 && point[-1].effect.kind == EFFECT_CALL)
        array_push(&piece->pending[frame_is_aligned(frame) ? BACK_OVER_ALIGNED_CALL : BACK_OVER_CALL], index);
}

static void learn_before(struct piece *piece, uint32_t index, struct frame_state frame)
{
    const struct point *point = &piece->points.items[index];
    if (!point->is_known && frame_step_back(&frame, point->effect))
        learn(piece, index, frame);
}

static void go_back(struct piece *piece, uint32_t index)
{
    const struct point *points = piece->points.items, *point = &points[index];
    for (uint32_t jumper = point->first_jumper; jumper != NO_POINT; jumper = points[jumper].next_jumper)
        learn_before(piece, jumper, point->frame);
    if (index > 0 && point[-1].falls_through && point[-1].effect.kind != EFFECT_CALL)
        learn_before(piece, index - 1, point->frame);
}

static void go_forward(struct piece *piece, uint32_t index)
{
    const struct point *points = piece->points.items, *point = &points[index];
    struct frame_state frame = point->frame;
    if (point->jumps_to != NO_POINT && !points[point->jumps_to].is_known)
        learn(piece, point->jumps_to, frame);
    if (point->falls_through && index + 1 < piece->points.count && !point[1].is_known &&
        frame_step_forward(&frame, point->effect))
        learn(piece, index + 1, frame);
}

static void spread(struct piece *piece)
{
    for (enum way way = BACK; way < WAYS;) {
        if (!piece->pending[way].count) {
            way++;
            continue;
        }
        uint32_t index = piece->pending[way].items[--piece->pending[way].count];
        const struct point *point = &piece->points.items[index];
        if (way == BACK)
            go_back(piece, index);
        else if (way == FORWARD || way == FORWARD_OVER_CALL)
            go_forward(piece, index);
        else if (way != ENTRY)
            learn_before(piece, index - 1, point->frame);
        else if (!point->is_known)
            learn(piece, index, frame_at_entry());
        way = BACK;
    }
}

static uint32_t point_at(const struct piece *piece, uint64_t address)
{
    const struct point *point = last_starting_by(&piece->points, address);
    bool is_found = point && (point->start == address || (is_plain(point) && address < piece->end));
    return is_found ? (uint32_t)(point - piece->points.items) : NO_POINT;
}

static bool begins_known_function(const struct piece *piece, uint64_t address)
{
    uint64_t offset = 0;
    if (!elf_image_address_to_offset(piece->image, address, &offset))
        return false;
    uint32_t rule = unwind_table_find(piece->known, offset);
    return rule == frame_rule(frame_at_entry()) || unwind_rule_kind(rule) == UNWIND_PLT;
}

// Joins jumps to their targets, and notes the returns, tail calls and called functions.
static void link_points(struct piece *piece)
{
    for (uint32_t index = 0; index < piece->points.count; index++) {
        struct point *point = &piece->points.items[index];
        bool is_jump = point->flow == FLOW_JUMP;
        uint32_t target = is_jump || point->flow == FLOW_CALL ? point_at(piece, point->target) : NO_POINT;
        if (target != NO_POINT && is_jump) {
            point->jumps_to = target;
            point->next_jumper = piece->points.items[target].first_jumper;
            piece->points.items[target].first_jumper = index;
        } else if (target != NO_POINT) {
            array_push(&piece->pending[ENTRY], target);
        } else if (point->flow == FLOW_RETURN || (is_jump && begins_known_function(piece, point->target))) {
            learn(piece, index, frame_at_entry());
        }
    }
}

// A function that has no return of its own, and is called only through a pointer, shows by how it begins. It
// may follow a call that never returns.
static void note_prologues(struct piece *piece)
{
    bool is_reached = false;
    for (uint32_t index = 0; index < piece->points.count; index++) {
        const struct point *point = &piece->points.items[index];
        is_reached |= point->first_jumper != NO_POINT;
        if (!is_reached && effect_begins_frame(point->effect))
            array_push(&piece->pending[ENTRY], index);
        if (!point->is_padding)
            is_reached = point->falls_through && point->effect.kind != EFFECT_CALL;
    }
}

static void add_rows(const struct piece *piece, struct rows *rows)
{
    uint64_t start = piece->points.items[0].start;
    if (!rows_begin(rows, piece->image, start, piece->end - start))
        return;
    uint32_t otherwise = UNWIND_NONE;
    ARRAY_EACH (point, &piece->points) {
        uint32_t rule = point->is_known ? frame_rule(point->frame) : otherwise;
        rows_add(rows, point->start, rule);
        // A new thread clears the frame pointer without saving it, and takes over the stack: musl's clone.
        if (point->effect.kind == EFFECT_CLEAR_BP && rule == frame_rule(frame_at_entry()))
            otherwise = UNWIND_OUTERMOST;
        if (!point->falls_through)
            otherwise = UNWIND_NONE;
    }
    rows_end(rows);
}

static void infer_gap(struct piece *piece, struct cursor code, uint64_t address, struct rows *rows)
{
    for (piece->end = address; cursor_left(&code);) {
        read_piece(piece, &code);
        link_points(piece);
        note_prologues(piece);
        spread(piece);
        add_rows(piece, rows);
        elf_image_release_in_passing(piece->image, &piece->released_at, piece->end);
    }
}

// Reading the padding between functions would bring in every page of the file.
static bool may_be_padding(uint64_t start, uint64_t end)
{
    return end - start < MIN(end & -end, (uint64_t)ALIGNMENT_MAX);
}

struct gap {
    struct cursor code;
    uint64_t address;
};

// The table is read once in all, so `next` and `done` only move on.
struct gaps {
    size_t next; // of its rows, the first that is beyond `done`
    uint64_t done;
    ARRAY(struct gap) found;
};

static void find_gaps(const struct piece *piece, const struct elf_section *section, struct gaps *gaps)
{
    const struct unwind_table *known = piece->known;
    uint64_t first = (uint64_t)(section->bytes.data - piece->image->data), end = first + section->bytes.size;
    for (gaps->done = MAX(gaps->done, first); gaps->done < end;) {
        while (gaps->next < known->count && known->rows[gaps->next].offset <= gaps->done)
            gaps->next++;
        uint64_t start = gaps->done;
        gaps->done = gaps->next < known->count ? MIN(known->rows[gaps->next].offset, end) : end;
        bool is_gap = !gaps->next || known->rows[gaps->next - 1].rule == UNWIND_NONE;
        if (is_gap && !may_be_padding(start, gaps->done))
            array_push(&gaps->found, (struct gap){cursor_over(piece->image->data + start, gaps->done - start),
                                                  section->address + start - first});
    }
}

void inference_compile(const struct elf_image *image, const struct unwind_table *known, struct rows *rows)
{
    struct piece piece = {image, known};
    struct gaps gaps = {0};
    for (size_t i = 0; i < image->section_count; i++) {
        struct elf_section section = elf_image_section(image, i);
        if ((section.flags & ELF_SECTION_IS_CODE) && section.bytes.size)
            find_gaps(&piece, &section, &gaps);
    }
    uint64_t bytes = 0;
    ARRAY_EACH (gap, &gaps.found)
        bytes += gap->code.size;
    for (size_t i = 0; bytes <= BYTES_MAX && i < gaps.found.count; i++)
        infer_gap(&piece, gaps.found.items[i].code, gaps.found.items[i].address, rows);
    array_free(&gaps.found);
    array_free(&piece.points);
    for (size_t way = 0; way < WAYS; way++)
        array_free(&piece.pending[way]);
}
