#include "trace/stacks.h"

#include "base/text.h"
#include "trace/scripts.h"
#include "trace/trace.h"

void stack_store_init(struct stack_store *store)
{
    array_resize(&store->modules, 1);
    array_resize(&store->frames, 1);
    array_resize(&store->lines, 1);
    array_push(&store->locations, (struct location){.line_count = 1, .is_named = true, .is_text = true});
    array_resize(&store->nodes, 1);
}

void stack_store_free(struct stack_store *store)
{
    array_free(&store->modules);
    array_free(&store->frames);
    array_free(&store->lines);
    array_free(&store->locations);
    array_free(&store->nodes);
    array_free(&store->naming_order);
    id_index_free(&store->module_index);
    id_index_free(&store->location_index);
    id_index_free(&store->node_index);
    map_free(&store->frame_index);
}

static bool same_module(const struct module *a, const struct module *b)
{
    return a->kind == b->kind && a->name == b->name && a->path == b->path && a->build_id == b->build_id &&
           a->debug_name == b->debug_name && a->is_kernel == b->is_kernel;
}

module_id trace_add_module(struct trace *trace, struct module module)
{
    struct stack_store *store = &trace->stacks;
    uint64_t hash =
        hash_combine(map_pair(module.name, module.path), map_pair(module.build_id, module.debug_name));
    struct id_probe probe = id_index_probe(&store->module_index, hash);
    for (module_id id; (id = id_index_next(&store->module_index, &probe));)
        if (same_module(trace_module(trace, id), &module))
            return id;
    module_id id = (module_id)store->modules.count;
    module.unnamed_line = 0;
    array_push(&store->modules, module);
    id_index_add(&store->module_index, hash, id);
    return id;
}

static string_id full_name(struct trace *trace, module_id id, string_id function)
{
    if (!id)
        return function;
    const struct module *module = trace_module(trace, id);
    const char *path = trace_text(trace, module->path);
    struct buffer name = {0};
    buffer_append(&name, path, (size_t)(text_base_name(path) - path));
    buffer_puts(&name, trace_text(trace, module->name));
    buffer_putc(&name, '!');
    buffer_puts(&name, trace_text(trace, function));
    string_id interned = string_pool_intern(&trace->strings, name.data, name.size);
    buffer_free(&name);
    return interned;
}

frame_id trace_add_frame(struct trace *trace, module_id module, string_id function)
{
    struct stack_store *store = &trace->stacks;
    uint64_t *id = map_slot(&store->frame_index, map_pair(module, function));
    if (!*id) {
        *id = store->frames.count;
        array_push(&store->frames, (struct frame){module, function, full_name(trace, module, function)});
    }
    return (frame_id)*id;
}

static uint32_t add_lines(struct stack_store *store, const struct source_line *lines, size_t count)
{
    size_t first = store->lines.count;
    for (size_t i = 0; i < count; i++)
        array_push(&store->lines, lines[i]);
    return (uint32_t)first;
}

static location_id add_location(struct stack_store *store, uint64_t hash, struct location location)
{
    location_id id = (location_id)store->locations.count;
    array_push(&store->locations, location);
    id_index_add(&store->location_index, hash, id);
    return id;
}

static uint32_t unnamed_line(struct trace *trace, module_id module)
{
    if (!trace_module(trace, module)->unnamed_line) {
        struct source_line line = {trace_add_frame(trace, module, trace_intern(trace, UNKNOWN_NAME))};
        trace_module(trace, module)->unnamed_line = add_lines(&trace->stacks, &line, 1);
    }
    return trace_module(trace, module)->unnamed_line;
}

location_id trace_code_location(struct trace *trace, module_id module, uint64_t offset)
{
    if (!module)
        return trace_unknown_location(trace);
    struct stack_store *store = &trace->stacks;
    uint64_t hash = hash_combine(module, offset);
    struct id_probe probe = id_index_probe(&store->location_index, hash);
    for (location_id id; (id = id_index_next(&store->location_index, &probe));) {
        const struct location *known = trace_location(trace, id);
        if (known->offset == offset && known->module == module && !known->is_text)
            return id;
    }
    return add_location(
        store, hash, (struct location){offset, offset, module, unnamed_line(trace, module), .line_count = 1});
}

location_id trace_line_location(struct trace *trace, struct source_line line)
{
    struct stack_store *store = &trace->stacks;
    uint64_t hash = hash_combine(map_pair(line.frame, line.file), line.line);
    struct id_probe probe = id_index_probe(&store->location_index, hash);
    for (location_id id; (id = id_index_next(&store->location_index, &probe));)
        if (trace_location(trace, id)->is_text &&
            memcmp(trace_location_lines(trace, id), &line, sizeof line) == 0)
            return id;
    struct location location = {
        .module = trace_frame(trace, line.frame)->module,
        .first_line = add_lines(store, &line, 1),
        .line_count = 1,
        .is_named = true,
        .is_text = true,
    };
    return add_location(store, hash, location);
}

// NULL if the "!" is the function's own, as in C++'s operator!=, Ruby's save! and Rust's Result<T, !>.
static const char *find_module_mark(const char *text, size_t size)
{
    const char *mark = size ? memchr(text, '!', size) : NULL;
    if (!mark || mark + 1 == text + size || strchr(" >,)", mark[1]))
        return NULL;
    const char *keyword = mark[1] == '=' ? "operator" : "::operator"; // a program may be called "operator"
    size_t length = strlen(keyword);
    return (size_t)(mark - text) >= length && memcmp(mark - length, keyword, length) == 0 ? NULL : mark;
}

frame_id trace_text_frame(struct trace *trace, const char *text, size_t size)
{
    const char *mark = find_module_mark(text, size);
    if (!mark)
        return trace_add_frame(trace, 0, trace_intern_bytes(trace, text, size));
    size_t path_size = (size_t)(mark - text);
    struct module module = {MODULE_TEXT, .path = trace_intern_bytes(trace, text, path_size)};
    module.name = trace_intern(trace, text_base_name(trace_text(trace, module.path)));
    module_id id = trace_add_module(trace, module);
    return trace_add_frame(trace, id, trace_intern_bytes(trace, mark + 1, size - path_size - 1));
}

location_id trace_text_location(struct trace *trace, const char *text, size_t size)
{
    return trace_line_location(trace, (struct source_line){trace_text_frame(trace, text, size)});
}

location_id trace_unknown_location(struct trace *trace)
{
    static const char name[] = UNKNOWN_NAME "!" UNKNOWN_NAME;
    return trace_text_location(trace, name, strlen(name));
}

static uint64_t hash_node(struct stack_node node)
{
    return hash_u64(map_pair(node.parent, node.location));
}

// A file's first segment is loaded with no index, since most files have no second.
static void index_loaded_nodes(struct stack_store *store)
{
    id_index_reserve(&store->node_index, store->nodes.count);
    for (size_t id = store->node_index.count + 1; id < store->nodes.count; id++)
        id_index_add(&store->node_index, hash_node(store->nodes.items[id]), (stack_id)id);
}

stack_id trace_push_stack(struct trace *trace, stack_id caller, location_id location)
{
    struct stack_store *store = &trace->stacks;
    if (store->node_index.count + 1 < store->nodes.count)
        index_loaded_nodes(store);
    struct stack_node node = {caller, location};
    uint64_t hash = hash_node(node);
    struct id_probe probe = id_index_probe(&store->node_index, hash);
    for (stack_id id; (id = id_index_next(&store->node_index, &probe));)
        if (trace_node(trace, id)->parent == caller && trace_node(trace, id)->location == location)
            return id;
    stack_id id = (stack_id)store->nodes.count;
    array_push(&store->nodes, node);
    id_index_add(&store->node_index, hash, id);
    return id;
}

stack_id trace_push_frames(struct trace *trace, stack_id caller, const location_id *locations, size_t count)
{
    while (count > 0)
        caller = trace_push_stack(trace, caller, locations[--count]);
    return caller;
}

stack_id trace_broken_stack(struct trace *trace)
{
    return trace_push_stack(trace, 0, trace_text_location(trace, BROKEN_FRAME, strlen(BROKEN_FRAME)));
}

void trace_name_location(struct trace *trace, location_id location, uint64_t address,
                         const struct source_line *lines, size_t count)
{
    struct location *named = trace_location(trace, location);
    count = MIN(count, MAX_INLINE_DEPTH);
    if (count == 0 || named->is_text)
        return;
    if (named->is_named && named->address == address && named->line_count == count &&
        memcmp(trace_location_lines(trace, location), lines, count * sizeof *lines) == 0)
        return;
    named->address = address;
    named->first_line = add_lines(&trace->stacks, lines, count);
    named->line_count = (uint16_t)count;
    named->is_named = true;
    array_push(&trace->stacks.naming_order, location);
}

const struct source_line *trace_leaf_line(const struct trace *trace, stack_id stack)
{
    return trace_location_lines(trace, trace_node(trace, stack)->location);
}

const char *trace_frame_name(const struct trace *trace, frame_id frame)
{
    const struct frame *named = trace_frame(trace, frame);
    return name_with_folders(trace_text(trace, named->full_name), trace_frame_bare_name(trace, frame),
                             named->folders);
}

const char *trace_frame_bare_name(const struct trace *trace, frame_id frame)
{
    const struct frame *named = trace_frame(trace, frame);
    const char *path = trace_text(trace, trace_module(trace, named->module)->path);
    return trace_text(trace, named->full_name) + (text_base_name(path) - path);
}

void trace_stack_frames(const struct trace *trace, stack_id stack, u32_array *out)
{
    trace_stack_frames_cached(trace, stack, NULL, out);
}

void trace_prefetch_stacks(const struct trace *trace, stack_id *stacks, size_t count)
{
    for (stack_id any = 1; any;) {
        any = 0;
        for (size_t i = 0; i < count; i++)
            any |= stacks[i] = trace_node(trace, stacks[i])->parent;
    }
}

void trace_stack_frames_cached(const struct trace *trace, stack_id stack, frame_id *only_frames,
                               u32_array *out)
{
    size_t first = out->count;
    for (; stack; stack = trace_node(trace, stack)->parent) {
        location_id location = trace_node(trace, stack)->location;
        if (only_frames && only_frames[location]) {
            array_push(out, only_frames[location]);
            continue;
        }
        const struct source_line *lines = trace_location_lines(trace, location);
        size_t count = trace_location(trace, location)->line_count;
        for (size_t i = 0; i < count; i++)
            array_push(out, lines[i].frame);
        if (only_frames && count == 1)
            only_frames[location] = lines->frame;
    }
    for (size_t end = out->count; first + 1 < end; first++, end--) {
        frame_id inner = out->items[first];
        out->items[first] = out->items[end - 1];
        out->items[end - 1] = inner;
    }
}

void trace_stack_text(const struct trace *trace, stack_id stack, struct buffer *out)
{
    u32_array frames = {0};
    trace_stack_frames(trace, stack, &frames);
    ARRAY_EACH (frame, &frames) {
        if (frame != frames.items)
            buffer_putc(out, ';');
        buffer_puts(out, trace_frame_name(trace, *frame));
    }
    array_free(&frames);
}
