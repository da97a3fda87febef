// Applies the patterns to the stacks of one trace, and adds the outcome to a shape.
#include "analysis/stack_shape.h"

#include <limits.h>
#include <math.h>

#include "analysis/code_kind.h"
#include "analysis/owner_filter.h"
#include "base/units.h"
#include "trace/owners.h"
#include "trace/scripts.h"

// Over all distinct stacks. A few very deep stacks that share their frames could otherwise fill any memory.
#define MAX_FRAME_TOTAL INT64_C(1000000000)
#define LEAST_UNNAMED_SHARE 0.0001

enum {
    STACKS_PREFETCHED = 16
};

// What the patterns make of one frame.
struct label {
    uint32_t name; // NO_NAME until it is judged
    uint32_t identity;
    uint32_t includes, excluded_by;
    module_id unnamed_module;
    bool is_folded;
};

// A head or a body.
struct part {
    uint32_t path;
    uint32_t includes, excluded_by;
    uint32_t first_identity; // of the first frame that was not folded, even if it then merged with the head
    uint32_t last_identity;  // 0 if no frame was kept
    bool is_folded;
};

struct head {
    struct part part;
    bool is_known, passes;
};

// The work on one trace.
struct shaper {
    struct stack_shape *shape;
    const struct trace *trace;
    const struct stack_samples *samples;
    double scale;
    size_t first_leaf;
    uint32_t *leaf_of_group;
    struct label *labels;  // by frame
    frame_id *only_frames; // for trace_stack_frames_cached
    bool *has_lines;       // by frame
    struct head *heads;    // by owner
    struct owner_frames owner_frames;
    enum name_kind *module_kinds;
    double *unnamed_weights; // by module
    struct string_pool identities;
    int64_t frame_total;

    u32_array frames; // of the stack in hand
    u32_array unnamed_modules;
    u32_array names;
};

// Never 0. Its lowest bit keeps a group apart from a frame that has the group's name.
static uint32_t identity_of(struct shaper *shaper, const char *full_name, const char *group)
{
    const char *key = group ? group : full_name;
    return (string_pool_intern(&shaper->identities, key, strlen(key)) + 1) * 2 + (group != NULL);
}

static struct label judge(struct shaper *shaper, const char *full_name, struct stack_name name)
{
    struct stack_shape *shape = shaper->shape;
    const struct frame *frame = trace_frame(shaper->trace, name.frame);
    uint32_t folders = shape->settings->omits_folders ? 0 : frame->folders;
    struct verdict verdict = stack_rules_judge(&shape->rules, full_name, folders, name.kind == NAME_APP);
    bool is_script = !verdict.group && module_is_script(shaper->trace, frame->module);
    name.text = is_script ? full_name : verdict.display_name[0] ? verdict.display_name : UNKNOWN_NAME;
    name.has_lines &= !verdict.group;
    uint32_t id = stack_shape_add_name(shape, name);
    if (is_script) {
        size_t folder_size = (size_t)(trace_frame_bare_name(shaper->trace, name.frame) - full_name);
        array_push(&shape->scripts, (struct script_name){id, (uint32_t)folder_size, folders});
    }
    return (struct label){
        .name = id,
        .identity = identity_of(shaper, full_name, verdict.group),
        .includes = verdict.includes,
        .excluded_by = verdict.excluded_by,
        .is_folded = verdict.is_folded,
    };
}

static void label_frame(struct shaper *shaper, frame_id id)
{
    const struct trace *trace = shaper->trace;
    const struct frame *frame = trace_frame(trace, id);
    const char *full_name = trace_text(trace, frame->full_name);
    struct stack_name name = {
        .module = trace_text(trace, trace_module(trace, frame->module)->name),
        .kind = frame->module ? shaper->module_kinds[frame->module] : code_kind_of_text(full_name),
        .frame = id,
        .has_lines = shaper->has_lines[id],
    };
    shaper->labels[id] = judge(shaper, full_name, name);
    shaper->labels[id].unnamed_module = code_is_unnamed(trace, id) ? frame->module : 0;
}

// Takes the next frame inwards. `part->last_identity` is that of the last frame kept, here or in the head.
static inline void extend(struct shaper *shaper, struct part *part, const struct label *label)
{
    if (!part->excluded_by)
        part->excluded_by = label->excluded_by;
    part->is_folded = label->is_folded && part->last_identity;
    if (!part->is_folded && !part->first_identity)
        part->first_identity = label->identity;
    if (part->is_folded || label->identity == part->last_identity) {
        shaper->shape->census.includes_lost |= label->includes;
        return;
    }
    part->last_identity = label->identity;
    part->includes |= label->includes;
    shaper->names.items[shaper->names.count++] = label->name;
}

static void extend_with_owner(struct shaper *shaper, struct part *part, const char *frame,
                              enum name_kind kind)
{
    struct label label = judge(shaper, frame, (struct stack_name){.module = "", .kind = kind});
    extend(shaper, part, &label);
}

static const struct head *head_of(struct shaper *shaper, uint32_t owner)
{
    struct head *head = &shaper->heads[owner];
    if (head->is_known)
        return head;
    struct stack_shape *shape = shaper->shape;
    thread_id thread = shaper->samples->measure.owners_are_threads ? owner : 0;
    process_id process = thread ? trace_thread(shaper->trace, thread)->process : owner;
    head->is_known = true;
    head->passes = !owner || owners_pass(shaper->trace, shape->settings, process, thread, &shape->census);
    if (!head->passes)
        return head;
    array_reserve(&shaper->names, MAX_HEAD_LENGTH);
    shaper->names.items[0] = ROOT;
    shaper->names.count = 1;
    if (process)
        extend_with_owner(shaper, &head->part, shaper->owner_frames.processes[process], NAME_PROCESS);
    if (thread)
        extend_with_owner(shaper, &head->part, shaper->owner_frames.threads[thread], NAME_THREAD);
    head->part.path = path_pool_intern(&shape->heads, &shaper->names);
    return head;
}

static void note_if_unnamed(struct shaper *shaper, module_id module, bool is_innermost)
{
    if (!code_needs_name(shaper->module_kinds[module], is_innermost))
        return;
    ARRAY_EACH (noted, &shaper->unnamed_modules)
        if (*noted == module)
            return;
    array_push(&shaper->unnamed_modules, module);
}

static struct part shape_body(struct shaper *shaper, uint32_t outer_identity)
{
    struct stack_shape *shape = shaper->shape;
    struct part body = {.last_identity = outer_identity};
    array_reserve(&shaper->names, shaper->frames.count + 1);
    shaper->names.count = shaper->unnamed_modules.count = 0;
    for (size_t i = 0; i < shaper->frames.count; i++) {
        const struct label *label = &shaper->labels[shaper->frames.items[i]];
        if (!label->name)
            label_frame(shaper, shaper->frames.items[i]);
        if (label->unnamed_module)
            note_if_unnamed(shaper, label->unnamed_module, i + 1 == shaper->frames.count);
        extend(shaper, &body, label);
    }
    ARRAY_EACH (name, &shaper->names)
        shape->name_is_in_body.items[*name] = true;
    // Only a compact shape joins leaves that are not neighbours.
    body.path = (shape->is_compact ? path_pool_intern : path_pool_append)(&shape->bodies, &shaper->names);
    return body;
}

static bool passes_patterns(struct stack_shape *shape, const struct part *head, const struct part *body)
{
    struct stack_census *census = &shape->census;
    uint32_t excluded_by = head->excluded_by ? head->excluded_by : body->excluded_by;
    if (excluded_by) {
        census->excluders |= 1U << (MIN(excluded_by, sizeof census->excluders * CHAR_BIT) - 1);
        return false;
    }
    census->has_unexcluded_stacks = true;
    uint32_t includes = head->includes | body->includes;
    census->includes_met |= includes;
    return includes == (UINT64_C(1) << shape->rules.includes.count) - 1;
}

// The leaf that `leaf` can be added to, from 1; or 0.
static size_t find_like_leaf(const struct shaper *shaper, struct leaf leaf)
{
    struct stack_shape *shape = shaper->shape;
    if (shape->is_compact) {
        uint32_t flagged_head = leaf.head << 2 | (uint32_t)leaf.is_folded << 1 | leaf.is_baseline;
        uint64_t *place = map_slot(&shape->leaf_places, map_pair(flagged_head, leaf.body));
        size_t found = *place;
        *place = found ? found : shape->leaves.count + 1;
        return found;
    }
    const struct leaf *last = shape->leaves.count > shaper->first_leaf ? array_last(&shape->leaves) : NULL;
    bool continues =
        last && last->head == leaf.head && last->body == leaf.body && last->is_folded == leaf.is_folded;
    return continues ? shape->leaves.count : 0;
}

static void add_group(struct shaper *shaper, size_t group, const struct part *head, const struct part *body)
{
    struct stack_shape *shape = shaper->shape;
    struct leaf leaf = {
        .head = head->path,
        .body = body->path,
        .is_folded = shaper->frames.count ? body->is_folded : head->is_folded,
        .is_baseline = shaper->scale < 0,
    };
    size_t place = find_like_leaf(shaper, leaf);
    if (!place) {
        array_push(&shape->leaves, leaf);
        array_push(&shape->amounts, NO_AMOUNT);
        place = shape->leaves.count;
    }
    struct amount amount = amount_scaled(shaper->samples->groups[group].amount, shaper->scale);
    shaper->leaf_of_group[group] = (uint32_t)place;
    amount_add(&shape->amounts.items[place - 1], amount);
    shape->census.weight += fabs(amount.weight);
    ARRAY_EACH (module, &shaper->unnamed_modules)
        shaper->unnamed_weights[*module] += fabs(amount.weight);
}

// A body depends on its head only where it has none, or where its first frame merges with the head's last.
static bool heads_are_alike(const struct part *a, const struct part *b, const struct part *body)
{
    return a->last_identity == b->last_identity ||
           (a->last_identity && b->last_identity && a->last_identity != body->first_identity &&
            b->last_identity != body->first_identity);
}

// Shapes the groups from `first` to `end`, which have one stack.
static void add_stack(struct shaper *shaper, size_t first, size_t end)
{
    struct stack_shape *shape = shaper->shape;
    const struct sample_group *groups = shaper->samples->groups;
    const struct part *shaped_under = NULL;
    struct part body = {0};
    shaper->frames.count = 0;
    for (size_t i = first; i < end; i++) {
        const struct head *head = head_of(shaper, groups[i].owner);
        if (!head->passes)
            continue;
        if (!shaper->frames.count)
            trace_stack_frames_cached(shaper->trace, groups[i].stack, shaper->only_frames, &shaper->frames);
        if (!groups[i].owner &&
            !owner_frames_pass(shaper->trace, shape->settings, &shaper->frames, &shape->census))
            continue;
        if (!shaped_under || !heads_are_alike(shaped_under, &head->part, &body)) {
            shaped_under = &head->part;
            body = shape_body(shaper, head->part.last_identity);
        }
        if (passes_patterns(shape, &head->part, &body))
            add_group(shaper, i, &head->part, &body);
    }
    shaper->frame_total += (int64_t)shaper->frames.count;
}

// Returns the first group whose stack it left.
static size_t prefetch_stacks(const struct shaper *shaper, size_t group)
{
    const struct stack_samples *samples = shaper->samples;
    stack_id stacks[STACKS_PREFETCHED];
    size_t count = 0;
    for (; group < samples->group_count && count < STACKS_PREFETCHED; group++)
        if (!count || stacks[count - 1] != samples->groups[group].stack)
            stacks[count++] = samples->groups[group].stack;
    trace_prefetch_stacks(shaper->trace, stacks, count);
    return group;
}

static bool add_stacks(struct shaper *shaper, struct error *err)
{
    const struct stack_samples *samples = shaper->samples;
    struct stack_shape *shape = shaper->shape;
    array_reserve(&shape->leaves, shape->leaves.count + samples->group_count);
    array_reserve(&shape->amounts, shape->amounts.count + samples->group_count);
    for (size_t first = 0, end = 0, prefetched = 0; first < samples->group_count; first = end) {
        if (first >= prefetched)
            prefetched = prefetch_stacks(shaper, first);
        while (end < samples->group_count && samples->groups[end].stack == samples->groups[first].stack)
            end++;
        add_stack(shaper, first, end);
        if (shaper->frame_total > MAX_FRAME_TOTAL)
            return error_set(err,
                             "the distinct stacks have more than %s frames in all; "
                             "choose a part of the trace with --process, --start or --end",
                             format_count(MAX_FRAME_TOTAL).text);
    }
    // Many modules are unnamed for a moment each; looking those up by name would take quadratic time.
    for (module_id id = 1; id < shaper->trace->stacks.modules.count; id++)
        if (shaper->unnamed_weights[id] > shaper->shape->census.weight * LEAST_UNNAMED_SHARE)
            census_add_unnamed(&shaper->shape->census, shaper->trace, id, shaper->unnamed_weights[id]);
    return stack_rules_check(&shaper->shape->rules, err);
}

static bool adopt_measure(struct stack_shape *shape, const struct stack_samples *samples, struct error *err)
{
    const struct measure *measure = &samples->measure;
    if (!shape->measure.unit) {
        shape->measure = measure_copy(measure);
        shape->range = samples->range;
        shape->keeps_samples = !shape->is_compact;
    }
    shape->measure.may_not_be_cpu |= measure->may_not_be_cpu;
    shape->measure.rows_are_totals |= measure->rows_are_totals;
    shape->keeps_samples &= samples->keeps_samples;
    shape->latest = MAX(shape->latest, samples->latest);
    shape->length = MAX(shape->length, samples->length);
    return strcmp(shape->measure.unit, measure->unit) == 0 ||
           error_set(err,
                     "one trace is weighted in %s and another in %s; --weight count compares their samples, "
                     "and takes a folded file's numbers for counts",
                     shape->measure.unit, measure->unit);
}

static bool *find_frames_with_lines(const struct trace *trace)
{
    bool *has_lines = xcalloc(trace->stacks.frames.count, sizeof *has_lines);
    ARRAY_EACH (line, &trace->stacks.lines)
        has_lines[line->frame] |= line->line != 0;
    return has_lines;
}

bool stack_shape_add(struct stack_shape *shape, const struct trace *trace, struct stack_samples *samples,
                     double scale, struct error *err)
{
    if (!adopt_measure(shape, samples, err))
        return false;
    struct shaper shaper = {
        .shape = shape,
        .trace = trace,
        .samples = samples,
        .scale = scale,
        .first_leaf = shape->leaves.count,
        .leaf_of_group = xcalloc(samples->group_count, sizeof *shaper.leaf_of_group),
        .labels = xcalloc(trace->stacks.frames.count, sizeof *shaper.labels),
        .only_frames = xcalloc(trace->stacks.locations.count, sizeof *shaper.only_frames),
        .has_lines = find_frames_with_lines(trace),
        .heads = xcalloc(MAX(trace->entities.threads.count, trace->entities.processes.count),
                         sizeof *shaper.heads),
        .owner_frames = owner_frames_create(trace),
        .module_kinds = code_kinds_of_modules(trace),
        .unnamed_weights = xcalloc(trace->stacks.modules.count, sizeof *shaper.unnamed_weights),
    };
    shape->has_baseline |= scale < 0;
    shape->census.has_stacks |= samples->group_count > 0;
    owners_survey(trace, shape->settings, &shape->census);
    bool ok = add_stacks(&shaper, err);
    if (shape->is_compact)
        free(shaper.leaf_of_group);
    else
        array_push(&shape->inputs, (struct shape_input){shared_retain(samples), scale, shaper.first_leaf,
                                                        shape->leaves.count, shaper.leaf_of_group});

    free(shaper.labels);
    free(shaper.only_frames);
    free(shaper.has_lines);
    free(shaper.heads);
    owner_frames_free(&shaper.owner_frames);
    free(shaper.module_kinds);
    free(shaper.unnamed_weights);
    string_pool_free(&shaper.identities);
    array_free(&shaper.frames);
    array_free(&shaper.unnamed_modules);
    array_free(&shaper.names);
    return ok;
}
