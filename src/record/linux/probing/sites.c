#include "record/linux/probing/sites.h"

#include "base/text.h"
#include "record/linux/probing/functions.h"
#include "symbols/plt_x86_64.h"

enum {
    PIECES_MAX = 32,      // followed from one function; jumps to more count as leaving
    SKIPPED_MAX = 8,      // instructions before an entry's probe
    AFTER_CALLS_MAX = 64, // for one function
};

struct planner {
    const struct landings *landings;
    const struct elf_image *image;
    struct function_table names;
    ARRAY(const struct function_symbol *) fragments; // among `names`
    struct map entries;    // a chosen function's start -> the address of its entry site
    struct map leavers;    // the start of one that may leave -> how many more of its callers to probe
    struct map by_address; // -> index in `sites`, plus 1
    site_array sites;
};

// One chosen function, and the code that it reaches by jumps.
struct walk {
    piece_array pieces;
    bool may_leave;
};

static bool piece_decode_around(struct planner *planner, uint64_t address, struct piece *out)
{
    uint64_t start, size;
    return !plt_target(planner->image, &planner->names, address) &&
           elf_symbols_function_extent(planner->landings->symbols, address, &start, &size) &&
           piece_decode(planner->image, start, size, out);
}

// Valid until the next one is made.
static struct site *site_at(struct planner *planner, const struct instruction *instruction)
{
    uint64_t *number = map_slot(&planner->by_address, instruction->address);
    if (*number == 0) {
        struct site site = {.condition = instruction->condition, .is_emulated = instruction->is_emulated};
        elf_image_address_to_offset(planner->image, instruction->address, &site.file_offset);
        array_push(&planner->sites, site);
        *number = planner->sites.count;
    }
    return &planner->sites.items[*number - 1];
}

static const struct instruction *first_to_take_probe(const struct piece *piece)
{
    const struct instruction *first = piece->code.items;
    while (first < array_last(&piece->code) && first->takes_no_probe && first->flow == FLOW_NEXT)
        first++;
    return first;
}

// Code that two functions reach may be planned twice; the surer action, which is the earlier, stands.
static void add_action(struct planner *planner, const struct piece *piece,
                       const struct instruction *instruction, enum site_action action)
{
    if (instruction->takes_no_probe)
        return;
    struct site *site = site_at(planner, instruction);
    site->may_be_entry |= instruction == first_to_take_probe(piece);
    if (site->action == SITE_PASSES || action < site->action)
        site->action = action;
}

// Many functions reach a push or a branch within a few trivial instructions, and it is much cheaper to probe.
// But a jump to there would pass for a call.
static const struct instruction *choose_entry(const struct planner *planner, const struct piece *piece)
{
    const struct instruction *first = first_to_take_probe(piece), *cheaper = first;
    while (cheaper < array_last(&piece->code) && cheaper - first < SKIPPED_MAX && cheaper->is_trivial)
        cheaper++;
    if (cheaper == first || !cheaper->is_emulated || cheaper->takes_no_probe)
        return first;
    uint64_t start = first->address + 1, end = cheaper->address + 1;
    piece_array neighbours = landings_neighbours(planner->landings, start, end);
    bool is_jumped_to = landings_within(planner->landings, &neighbours, start, end);
    pieces_free(&neighbours);
    return is_jumped_to ? first : cheaper;
}

static bool add_entry(struct planner *planner, const struct function_symbol *function, size_t number)
{
    struct piece piece;
    if (!piece_decode(planner->image, function->start, function->size, &piece))
        return false;
    const struct instruction *first = choose_entry(planner, &piece);
    bool ok = !first->takes_no_probe;
    if (ok) {
        struct site *site = site_at(planner, first);
        site->is_entry = true;
        site->function = (uint16_t)number;
        map_put(&planner->entries, function->start, first->address);
    }
    array_free(&piece.code);
    return ok;
}

static bool unwinds_stack(const struct planner *planner, uint64_t address)
{
    static const char *const beginnings[] = {
        "__cxa_throw", "__cxa_rethrow", "_Unwind_Resume", "_Unwind_RaiseException", "longjmp",
        "_longjmp",    "siglongjmp",    "__longjmp_chk",  "runtime.gopanic",
    };
    const char *name = plt_target(planner->image, &planner->names, address);
    const struct function_symbol *symbol = name ? NULL : function_table_find(&planner->names, address);
    if (symbol)
        name = symbol->name;
    for (size_t i = 0; name && i < COUNT_OF(beginnings); i++)
        if (text_starts_with(name, beginnings[i]))
            return true;
    return false;
}

// Whether the returns of the code at `address` will be probed.
static bool follow(struct planner *planner, struct walk *walk, uint64_t address)
{
    ARRAY_EACH (piece, &walk->pieces)
        if (piece_holds(piece, address))
            return true;
    struct piece piece;
    if (walk->pieces.count == PIECES_MAX || !piece_decode_around(planner, address, &piece))
        return false;
    array_push(&walk->pieces, piece);
    return true;
}

static enum site_action action_of_jump(struct planner *planner, struct walk *walk, const struct piece *piece,
                                       uint64_t target)
{
    if (piece_holds(piece, target))
        return target <= map_get(&planner->entries, piece->start) ? SITE_LOOPS : SITE_PASSES;
    bool is_followed = follow(planner, walk, target);
    walk->may_leave |= !is_followed;
    if (map_get(&planner->entries, target))
        return SITE_HANDS_OVER;
    return is_followed ? SITE_PASSES : SITE_LEAVES;
}

static enum site_action action_of(struct planner *planner, struct walk *walk, const struct piece *piece,
                                  const struct instruction *instruction)
{
    switch (instruction->flow) {
    case FLOW_RETURN:
        return SITE_RETURNS;
    case FLOW_CALL:
        return unwinds_stack(planner, instruction->target) ? SITE_THROWS : SITE_PASSES;
    case FLOW_JUMP:
        return action_of_jump(planner, walk, piece, instruction->target);
    case FLOW_INDIRECT_JUMP: {
        bool is_switch = instruction->takes_no_probe ||
                         (instruction > piece->code.items && instruction[-1].adds_registers);
        walk->may_leave |= !is_switch;
        return is_switch ? SITE_PASSES : SITE_LEAVES;
    }
    default:
        return SITE_PASSES;
    }
}

// Only a `switch`'s table or an exception may lead to one.
static void follow_fragments(struct planner *planner, struct walk *walk, const char *name)
{
    size_t length = strlen(name);
    ARRAY_EACH (fragment, &planner->fragments)
        if (text_starts_with((*fragment)->name, name) && (*fragment)->name[length] == '.')
            follow(planner, walk, (*fragment)->start);
}

// A return ends the calls that began at its stack pointer, whichever function it is in.
static void add_exits(struct planner *planner, const struct function_symbol *function)
{
    struct walk walk = {0};
    array_resize(&walk.pieces, 1);
    (void)piece_decode(planner->image, function->start, function->size, walk.pieces.items);
    follow_fragments(planner, &walk, function->name);
    for (size_t i = 0; i < walk.pieces.count; i++) {
        struct piece piece = walk.pieces.items[i]; // the array grows meanwhile
        ARRAY_EACH (instruction, &piece.code) {
            enum site_action action = action_of(planner, &walk, &piece, instruction);
            if (action != SITE_PASSES)
                add_action(planner, &piece, instruction, action);
        }
    }
    if (walk.may_leave)
        map_put(&planner->leavers, function->start, AFTER_CALLS_MAX);
    pieces_free(&walk.pieces);
}

static void add_after_calls_in(struct planner *planner, const struct piece *piece)
{
    for (size_t i = 1; i < piece->code.count; i++) {
        const struct instruction *after = &piece->code.items[i], *call = after - 1;
        uint64_t *left = call->flow == FLOW_CALL ? map_find(&planner->leavers, call->target) : NULL;
        if (left && *left > 0 && !after->takes_no_probe) {
            site_at(planner, after)->is_after_call = true;
            --*left;
        }
    }
}

// Only a function that has the bytes of such a call is decoded.
static void add_after_calls(struct planner *planner, const struct elf_segment *segment)
{
    const struct cursor bytes = elf_image_bytes_at(planner->image, segment->address);
    for (size_t at = bytes.pos; at < bytes.size; at++) {
        if (bytes.data[at] != OPCODE_CALL)
            continue;
        uint64_t address = segment->address + at - bytes.pos;
        struct cursor code = {.data = bytes.data, .size = bytes.size, .pos = at};
        struct instruction call;
        struct piece caller;
        if (!instruction_decode(&code, address, &call) || !map_get(&planner->leavers, call.target) ||
            !piece_decode_around(planner, address, &caller))
            continue;
        add_after_calls_in(planner, &caller);
        at += caller.start + caller.size - address - 1;
        array_free(&caller.code);
    }
}

// Probes are set in this order, so that no call is seen to begin whose end could be missed.
static int compare_sites(const void *left, const void *right)
{
    const struct site *a = left, *b = right;
    return a->is_entry != b->is_entry ? COMPARE(a->is_entry, b->is_entry)
                                      : COMPARE(a->file_offset, b->file_offset);
}

void sites_plan(const struct landings *landings, const struct function_table *chosen, size_t first_function,
                site_array *sites, u32_array *refused)
{
    struct planner planner = {landings, landings->image};
    function_table_add(&planner.names, planner.image);
    function_table_finish(&planner.names);
    ARRAY_EACH (symbol, &planner.names.functions)
        if (function_is_fragment(symbol->name))
            array_push(&planner.fragments, symbol);
    for (size_t i = 0; i < chosen->functions.count; i++)
        if (!add_entry(&planner, &chosen->functions.items[i], first_function + i))
            array_push(refused, (uint32_t)(first_function + i));
    ARRAY_EACH (function, &chosen->functions)
        if (map_get(&planner.entries, function->start))
            add_exits(&planner, function);
    for (size_t i = 0; i < planner.image->load_count && planner.leavers.count > 0; i++)
        if (planner.image->loads[i].flags & ELF_SEGMENT_IS_CODE)
            add_after_calls(&planner, &planner.image->loads[i]);
    array_sort(&planner.sites, compare_sites);
    ARRAY_EACH (site, &planner.sites)
        array_push(sites, *site);
    array_free(&planner.sites);
    array_free(&planner.fragments);
    map_free(&planner.by_address);
    map_free(&planner.leavers);
    map_free(&planner.entries);
    function_table_free(&planner.names);
}
