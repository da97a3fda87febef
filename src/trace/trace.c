#include "trace/trace.h"

#include "base/system.h"
#include "base/text.h"
#include "trace/scan.h"
#include "trace/scripts.h"
#include "trace/table_private.h"

struct trace *trace_create(void)
{
    struct trace *trace = xcalloc(1, sizeof *trace);
    trace->format = "culprit";
    trace->recording_id = system_random();
    stack_store_init(&trace->stacks);
    entity_store_init(&trace->entities);
    fields_store_init(&trace->fields);
    return trace;
}

void trace_destroy(struct trace *trace)
{
    if (!trace)
        return;
    ARRAY_EACH (table, &trace->tables)
        table_free(*table);
    ARRAY_EACH (owned, &trace->owned)
        owned->release(owned->resource);
    string_pool_free(&trace->strings);
    stack_store_free(&trace->stacks);
    entity_store_free(&trace->entities);
    fields_store_free(&trace->fields);
    array_free(&trace->tables);
    array_free(&trace->facts);
    array_free(&trace->losses);
    array_free(&trace->warnings);
    array_free(&trace->attachments);
    array_free(&trace->owned);
    arena_free(&trace->arena);
    free(trace);
}

void trace_finish(struct trace *trace)
{
    int64_t last_row_end = 0;
    ARRAY_EACH (table, &trace->tables) {
        table_seal(*table);
        last_row_end = MAX(last_row_end, table_end_time(*table));
    }
    trace->duration = clamp_time(trace->duration > 0 ? trace->duration : last_row_end);
    ARRAY_EACH (table, &trace->tables) {
        table_settle_open_rows(*table, trace->duration);
        table_seal(*table);
    }
    entity_tables_build(trace);
    scripts_tell_apart(trace);
}

string_id trace_intern(struct trace *trace, const char *text)
{
    return text ? trace_intern_bytes(trace, text, strlen(text)) : 0;
}

string_id trace_intern_bytes(struct trace *trace, const void *bytes, size_t size)
{
    size = MIN(size, MAX_STRING_SIZE);
    string_id id = string_pool_find(&trace->strings, bytes, size);
    if (id || text_is_clean(bytes, size))
        return id ? id : string_pool_intern(&trace->strings, bytes, size);
    struct buffer clean = {0};
    text_append_clean(&clean, bytes, size);
    id = string_pool_intern(&trace->strings, clean.data, clean.size);
    buffer_free(&clean);
    return id;
}

static string_id intern_and_free(struct trace *trace, struct buffer *text)
{
    string_id id = trace_intern_bytes(trace, text->data, text->size);
    buffer_free(text);
    return id;
}

string_id trace_intern_utf16(struct trace *trace, struct cursor units)
{
    struct buffer text = {0};
    text_append_utf16(&text, units);
    return intern_and_free(trace, &text);
}

string_id trace_intern_format(struct trace *trace, const char *format, ...)
{
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    return intern_and_free(trace, &text);
}

string_id trace_find_text(const struct trace *trace, const char *text)
{
    return string_pool_find(&trace->strings, text, strlen(text));
}

void trace_set_fact(struct trace *trace, const char *name, const char *value)
{
    enum {
        MAX_FACTS = 1000
    };
    struct fact new_fact = {trace_intern(trace, name), trace_intern(trace, value)};
    ARRAY_EACH (fact, &trace->facts) {
        if (fact->name == new_fact.name) {
            *fact = new_fact;
            return;
        }
    }
    if (trace->facts.count < MAX_FACTS)
        array_push(&trace->facts, new_fact);
}

const char *trace_fact(const struct trace *trace, const char *name)
{
    string_id id = trace_find_text(trace, name);
    ARRAY_EACH (fact, &trace->facts)
        if (id && fact->name == id)
            return trace_text(trace, fact->value);
    return "";
}

void trace_own(struct trace *trace, void *resource, void (*release)(void *resource))
{
    array_push(&trace->owned, (struct owned_resource){resource, release});
}

size_t trace_dictionary_size(const struct trace *trace)
{
    enum {
        USUAL_STRING_SIZE = 96,
        INDEX_COST = 2 * sizeof(struct id_slot)
    };
    const struct stack_store *stacks = &trace->stacks;
    return string_pool_count(&trace->strings) * (USUAL_STRING_SIZE + INDEX_COST) +
           stacks->nodes.count * (sizeof(struct stack_node) + INDEX_COST) +
           stacks->locations.count * (sizeof(struct location) + INDEX_COST) +
           stacks->lines.count * sizeof(struct source_line) +
           trace->entities.processes.count * sizeof(struct process) +
           trace->entities.threads.count * sizeof(struct thread) + fields_store_size(&trace->fields);
}
