#include "formats/dotnet/managed_code.h"

#include "base/text.h"
#include "formats/dotnet/clr_events.h"
#include "formats/etw/windows_values.h"

#define UNNAMED_MODULE "managed"

bool method_event_read(struct cursor payload, struct method_event *out)
{
    out->id = cursor_u64(&payload);
    out->module = cursor_u64(&payload);
    out->start = cursor_u64(&payload);
    out->size = cursor_u32(&payload);
    cursor_skip(&payload, sizeof(uint32_t)); // the token
    out->flags = cursor_u32(&payload);
    out->type = cursor_utf16(&payload);
    out->name = cursor_utf16(&payload);
    out->rest = cursor_sub(&payload, cursor_left(&payload));
    return !payload.failed;
}

string_id method_event_name(struct trace *trace, const struct method_event *method)
{
    struct buffer name = {0};
    text_append_utf16(&name, method->type);
    if (name.size)
        buffer_putc(&name, '.');
    text_append_utf16(&name, method->name);
    string_id id = trace_intern(trace, buffer_text(&name));
    buffer_free(&name);
    return id;
}

static void add_method(struct managed_code *code, process_id process, const struct method_event *event)
{
    size_t size = (size_t)(event->name.data - event->type.data) + event->name.size;
    array_push(&code->methods,
               (struct managed_method){event->module, arena_memdup(&code->arena, event->type.data, size),
                                       (uint32_t)event->type.size, (uint32_t)event->name.size});
    code_map_add(&code->map,
                 (struct code_range){event->start, event->size, process, (uint32_t)code->methods.count});
}

static void add_module(struct managed_code *code, process_id process, struct cursor payload, bool replaces)
{
    uint64_t key = hash_combine(process, cursor_u64(&payload));
    cursor_skip(&payload, sizeof(uint64_t) + 2 * sizeof(uint32_t)); // the assembly, flags and a spare
    struct cursor units = cursor_utf16(&payload);
    if (units.size == 0 || (!replaces && map_get(&code->modules, key)))
        return;
    string_id path = trace_intern_utf16(code->trace, units);
    string_id name = windows_module_name(code->trace, trace_text(code->trace, path));
    map_put(&code->modules, key, trace_add_module(code->trace, (struct module){MODULE_JIT, name, path}));
}

static void survey_method(struct managed_code *code, process_id process, struct cursor payload, bool is_load)
{
    struct method_event event;
    if (!method_event_read(payload, &event))
        return;
    uint64_t *is_described = map_slot(&code->described, hash_combine(process, event.start));
    if (!*is_described && !is_load)
        add_method(code, process, &event);
    *is_described = true;
}

void managed_code_survey(struct managed_code *code, uint32_t event_code, process_id process,
                         struct cursor payload)
{
    switch (event_code) {
    case CLR_METHOD_LOAD:
    case CLR_METHOD_UNLOAD:
    case CLR_METHOD_AT_START:
    case CLR_METHOD_AT_END:
    case CLR_2_METHOD_AT_START:
    case CLR_2_METHOD_AT_END:
        survey_method(code, process, payload, event_code == CLR_METHOD_LOAD);
        break;
    case CLR_MODULE_LOAD:
    case CLR_MODULE_UNLOAD:
    case CLR_MODULE_AT_START:
    case CLR_MODULE_AT_END:
    case CLR_2_MODULE_AT_START:
    case CLR_2_MODULE_AT_END:
        add_module(code, process, payload, false);
        break;
    default:
        break;
    }
}

// An unload is not acted on: at shutdown the runtime announces it for methods that still run.
bool managed_code_load(struct managed_code *code, uint32_t event_code, process_id process,
                       struct cursor payload)
{
    struct method_event event;
    if (event_code == CLR_MODULE_LOAD)
        add_module(code, process, payload, true);
    if (event_code != CLR_METHOD_LOAD || !method_event_read(payload, &event))
        return false;
    add_method(code, process, &event);
    return true;
}

module_id managed_code_module(const struct managed_code *code, process_id process, uint64_t id)
{
    return (module_id)map_get(&code->modules, hash_combine(process, id));
}

static location_id name_method(struct trace *trace, const struct managed_method *method, module_id module)
{
    const struct method_event event = {
        .type = cursor_over(method->units, method->type_size),
        .name = cursor_over(method->units + method->type_size + sizeof(uint16_t), method->name_size),
    };
    if (!module)
        module = trace_add_module(trace, (struct module){MODULE_JIT, trace_intern(trace, UNNAMED_MODULE)});
    return trace_line_location(
        trace, (struct source_line){trace_add_frame(trace, module, method_event_name(trace, &event))});
}

location_id managed_code_find(struct managed_code *code, process_id process, uint64_t address,
                              bool needs_module)
{
    uint32_t id = code_map_find(&code->map, process, address);
    if (!id)
        return 0;
    struct managed_method *method = &code->methods.items[id - 1];
    if (!method->location) {
        module_id module = managed_code_module(code, process, method->module);
        if (module || !needs_module)
            method->location = name_method(code->trace, method, module);
    }
    return method->location;
}

void managed_code_free(struct managed_code *code)
{
    code_map_free(&code->map);
    array_free(&code->methods);
    map_free(&code->described);
    map_free(&code->modules);
    arena_free(&code->arena);
}
