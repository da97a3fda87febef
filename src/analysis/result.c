#include "analysis/result.h"

#include <inttypes.h>

#include "base/units.h"
#include "trace/scan.h"
#include "trace/trace.h"

void result_add_column(struct result *result, struct result_column column)
{
    array_push(&result->columns, column);
}

void result_add_columns(struct result *result, const struct result_column *columns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        result_add_column(result, columns[i]);
}

struct value *result_add_row(struct result *result, uint32_t depth)
{
    array_resize(&result->cells, result->cells.count + result->columns.count);
    array_push(&result->depths, depth);
    return result_row(result, result_row_count(result) - 1);
}

void result_limit(struct result *result, size_t limit)
{
    if (result_row_count(result) <= limit)
        return;
    result->omitted_rows += result_row_count(result) - limit;
    result->depths.count = limit;
    result->cells.count = limit * result->columns.count;
}

void result_clear_rows(struct result *result)
{
    result->depths.count = result->cells.count = 0;
    arena_free(&result->row_arena);
}

void result_add_field(struct result *result, const char *name, struct value value)
{
    array_push(&result->fields, (struct result_field){name, value});
}

static void add_line(struct result *result, text_array *lines, const char *format, va_list arguments)
{
    struct buffer line = {0};
    buffer_vprintf(&line, format, arguments);
    bool is_repeat = false;
    ARRAY_EACH (earlier, lines)
        is_repeat |= line.size > 0 && strcmp(*earlier, buffer_text(&line)) == 0;
    if (!is_repeat)
        array_push(lines, arena_memdup(&result->arena, line.data, line.size));
    buffer_free(&line);
}

void result_note(struct result *result, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_line(result, &result->notes, format, arguments);
    va_end(arguments);
}

void result_hint(struct result *result, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_line(result, &result->hints, format, arguments);
    va_end(arguments);
}

void result_warn(struct result *result, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_line(result, &result->warnings, format, arguments);
    va_end(arguments);
}

static void warn_of(struct result *result, const struct trace *trace, const struct loss *loss)
{
    static const char *const phrases[LOSS_KINDS][2] = {
        [LOSS_EVENTS] = {"event was lost", "events were lost"},
        [LOSS_STACKS] = {"stack is incomplete (BROKEN)", "stacks are incomplete (BROKEN)"},
        [LOSS_RECORDS] = {"record could not be read", "records could not be read"},
        [LOSS_THINNED] = {"event has the stack of a like event in place of its own",
                          "events have the stack of a like event in place of their own"},
    };
    result_warn(result, "%s %s: %s", format_count((int64_t)loss->count).text,
                phrases[loss->kind][loss->count != 1], trace_text(trace, loss->cause));
}

void result_warn_of_lost_rows(struct result *result, const struct trace *trace)
{
    bool has_length = trace->duration && trace_knows_duration(trace);
    if (trace->is_truncated)
        result_warn(result, "the trace is truncated: it was cut short or is still being written%s%s",
                    has_length ? ", and holds " : "",
                    has_length ? format_duration(trace->duration).text : "");
    ARRAY_EACH (loss, &trace->losses)
        if (loss->kind != LOSS_STACKS)
            warn_of(result, trace, loss);
    ARRAY_EACH (warning, &trace->warnings)
        result_warn(result, "%s", trace_text(trace, *warning));
}

void result_warn_of_broken_stacks(struct result *result, const struct trace *trace)
{
    ARRAY_EACH (loss, &trace->losses)
        if (loss->kind == LOSS_STACKS)
            warn_of(result, trace, loss);
}

void result_warn_of_loss(struct result *result, const struct trace *trace)
{
    result_warn_of_lost_rows(result, trace);
    result_warn_of_broken_stacks(result, trace);
}

struct result *result_add_section(struct result *result, const char *name)
{
    struct result *section = arena_alloc(&result->arena, sizeof *section);
    section->name = name;
    array_push(&result->sections, section);
    return section;
}

struct value value_from_unsigned(uint64_t number, struct arena *arena)
{
    return number <= INT64_MAX ? INTEGER_VALUE(number) : JSON_VALUE(arena_format(arena, "%" PRIu64, number));
}

struct value value_from_column(const struct trace *trace, const struct column *column, int64_t value,
                               struct arena *arena)
{
    if (column->type == COLUMN_STRING)
        return TEXT_VALUE(trace_text(trace, (string_id)value));
    if (value == column_missing_value(column->type))
        return NULL_VALUE;
    if (column->type == COLUMN_TIME || column->type == COLUMN_DURATION || column->type == COLUMN_REAL)
        return REAL_VALUE(column_number(column, value));
    if (column->is_unsigned)
        return value_from_unsigned((uint64_t)value, arena);
    if (column->type == COLUMN_INTEGER || column->type >= COLUMN_THREAD)
        return INTEGER_VALUE(value);
    struct buffer text = {0};
    column_append_text(trace, column, value, &text);
    const char *kept = arena_memdup(arena, text.data, text.size);
    buffer_free(&text);
    return column->type == COLUMN_FIELDS ? JSON_VALUE(kept) : TEXT_VALUE(kept);
}

void result_free(struct result *result)
{
    if (result->release_source)
        result->release_source(result->source);
    ARRAY_EACH (section, &result->sections)
        result_free(*section);
    array_free(&result->columns);
    array_free(&result->cells);
    array_free(&result->depths);
    array_free(&result->fields);
    array_free(&result->notes);
    array_free(&result->hints);
    array_free(&result->warnings);
    array_free(&result->sections);
    buffer_free(&result->prose);
    buffer_free(&result->document);
    arena_free(&result->arena);
    arena_free(&result->row_arena);
    *result = (struct result){0};
}
