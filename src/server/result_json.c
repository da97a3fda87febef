#include "server/result_json.h"

#include <float.h>
#include <inttypes.h>

#include "base/text.h"
#include "report/report.h"

#define DIGITS "0123456789"
// A browser would round a larger integer, such as an id, so that is sent as text.
#define LARGEST_EXACT (INT64_C(1) << DBL_MANT_DIG)

static void separate(struct buffer *out)
{
    char last = out->data[out->size - 1];
    if (last != '[' && last != '{')
        buffer_putc(out, ',');
}

static void append_key(struct buffer *out, const char *name)
{
    separate(out);
    text_append_json(out, name);
    buffer_putc(out, ':');
}

static void append_text(struct buffer *out, const char *name, const char *text)
{
    append_key(out, name);
    text_append_json(out, text ? text : "");
}

static void append_texts(struct buffer *out, const char *name, const text_array *texts)
{
    append_key(out, name);
    buffer_putc(out, '[');
    ARRAY_EACH (text, texts) {
        separate(out);
        text_append_json(out, *text);
    }
    buffer_putc(out, ']');
}

static void append_columns(struct buffer *out, const struct result *result)
{
    append_key(out, "columns");
    buffer_putc(out, '[');
    ARRAY_EACH (column, &result->columns) {
        separate(out);
        buffer_putc(out, '{');
        append_text(out, "name", column->name);
        append_text(out, "title", column->title ? column->title : column->name);
        append_text(out, "unit", column->unit);
        append_text(out, "help", column->help);
        append_key(out, "isDetail");
        json_append_value(out, BOOL_VALUE((column->flags & SHOW_NOT_IN_TEXT) != 0));
        buffer_putc(out, '}');
    }
    buffer_putc(out, ']');
}

// A string, a number, or all up to the next of those.
static size_t token_size(const char *json)
{
    if (*json != '"')
        return strchr("-" DIGITS, *json) ? strspn(json, "-+.eE" DIGITS) : strcspn(json, "\"-" DIGITS);
    size_t size = 1;
    while (json[size] && json[size] != '"')
        size += json[size] == '\\' && json[size + 1] ? 2 : 1;
    return size + (json[size] != '\0');
}

static void append_keeping_ids(struct buffer *out, const char *json)
{
    for (size_t size; *json; json += size) {
        size = token_size(json);
        const char *digits = json + (*json == '-');
        bool is_large =
            digits + strspn(digits, DIGITS) == json + size && strtoull(digits, NULL, 10) > LARGEST_EXACT;
        if (is_large)
            buffer_printf(out, "\"%.*s\"", (int)size, json);
        else
            buffer_append(out, json, size);
    }
}

// A list holds amounts to be drawn, and no ids.
static void append_cell(struct buffer *out, struct value cell)
{
    if (cell.kind == VALUE_INTEGER && (cell.integer > LARGEST_EXACT || cell.integer < -LARGEST_EXACT))
        buffer_printf(out, "\"%" PRId64 "\"", cell.integer);
    else if (cell.kind == VALUE_JSON && cell.text && cell.text[0] != '[')
        append_keeping_ids(out, cell.text);
    else
        json_append_value(out, cell);
}

// Each row is its depth, and then its cells.
static void append_loaded_rows(struct buffer *out, const struct result *result)
{
    for (size_t row = 0; row < result_row_count(result); row++) {
        separate(out);
        buffer_printf(out, "[%" PRIu32, result->depths.items[row]);
        for (size_t column = 0; column < result->columns.count; column++) {
            buffer_putc(out, ',');
            append_cell(out, result_row(result, row)[column]);
        }
        buffer_putc(out, ']');
    }
}

static bool append_rows(struct buffer *out, struct result *result, struct error *err)
{
    append_key(out, "rows");
    buffer_putc(out, '[');
    append_loaded_rows(out, result);
    while (result->more) {
        result_clear_rows(result);
        if (!result->more(result, err))
            return false;
        if (!result_row_count(result))
            break;
        append_loaded_rows(out, result);
    }
    buffer_putc(out, ']');
    return true;
}

static bool append_table(struct buffer *out, struct result *result, struct error *err)
{
    append_columns(out, result);
    if (!append_rows(out, result, err))
        return false;
    append_key(out, "omitted");
    json_append_value(out, INTEGER_VALUE(result->omitted_rows));
    append_key(out, "fields");
    buffer_putc(out, '{');
    ARRAY_EACH (field, &result->fields) {
        append_key(out, field->name);
        json_append_value(out, field->value);
    }
    buffer_putc(out, '}');
    return true;
}

bool result_json_append(struct result *result, struct buffer *out, struct error *err)
{
    buffer_putc(out, '{');
    if (!append_table(out, result, err))
        return false;
    append_texts(out, "notes", &result->notes);
    append_texts(out, "warnings", &result->warnings);
    append_key(out, "sections");
    buffer_putc(out, '{');
    ARRAY_EACH (section, &result->sections) {
        append_key(out, (*section)->name);
        buffer_putc(out, '{');
        if (!append_table(out, *section, err))
            return false;
        buffer_putc(out, '}');
    }
    buffer_puts(out, "}}");
    return true;
}
