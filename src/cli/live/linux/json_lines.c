#include "cli/live/linux/json_lines.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "trace/scan.h"
#include "trace/schemas.h"

enum {
    WRITE_SIZE = 64 * KIB
};

static void write_out(struct json_lines *lines)
{
    struct buffer *out = &lines->out;
    if (out->size > 0 && !lines->failure &&
        (fwrite(out->data, out->size, 1, stdout) != 1 || fflush(stdout) != 0))
        lines->failure = errno;
    out->size = 0;
}

static void append_value(struct json_lines *lines, struct segment segment, const struct column *column,
                         int64_t value)
{
    struct buffer *out = &lines->out;
    if (value == column_missing_value(column->type) ||
        (column->type == COLUMN_REAL && !isfinite(value_to_real(value)))) {
        buffer_puts(out, "null");
    } else if (column->type == COLUMN_STRING || column->type == COLUMN_STACK ||
               column->type == COLUMN_ADDRESS) {
        lines->text.size = 0;
        column_append_text(segment.trace, column, value, &lines->text);
        text_append_json(out, buffer_text(&lines->text));
    } else {
        column_append_text(segment.trace, column, column->type == COLUMN_TIME ? value + segment.begin : value,
                           out);
    }
}

struct shown_column {
    const struct column *column;
    const int64_t *values;
    char *label; // all that comes before the value
};

static void write_table(struct json_lines *lines, struct segment segment, const struct table *table)
{
    struct scan scan = scan_all(table);
    ARRAY(struct shown_column) shown = {0};
    struct buffer label = {0};
    buffer_puts(&label, "{\"table\":");
    text_append_json(&label, table->name);
    ARRAY_EACH (column, &table->columns) {
        if ((*column)->is_hidden)
            continue;
        buffer_putc(&label, ',');
        text_append_json(&label, (*column)->name);
        buffer_putc(&label, ':');
        array_push(&shown, (struct shown_column){*column, scan_column(&scan, *column), buffer_take(&label)});
    }
    while (!lines->failure && scan_next(&scan)) {
        for (size_t row = 0; row < scan.count; row++) {
            ARRAY_EACH (each, &shown) {
                buffer_puts(&lines->out, each->label);
                append_value(lines, segment, each->column, each->values[row]);
            }
            buffer_puts(&lines->out, "}\n");
            if (lines->out.size >= WRITE_SIZE)
                write_out(lines);
        }
    }
    ARRAY_EACH (each, &shown)
        free(each->label);
    array_free(&shown);
    buffer_free(&label);
    scan_end(&scan);
}

static void write_losses(struct json_lines *lines, struct segment segment)
{
    const struct trace *trace = segment.trace;
    ARRAY_EACH (loss, &trace->losses) {
        uint64_t *told = map_slot(&lines->told_losses, (uint64_t)(loss - trace->losses.items));
        if (loss->kind != LOSS_EVENTS || loss->count == *told)
            continue;
        buffer_printf(&lines->out, "{\"table\":\"lost\",\"time_ms\":%s,\"count\":%" PRIu64 ",\"cause\":",
                      format_number(ns_to_ms(segment.begin + trace->duration)).text, loss->count - *told);
        text_append_json(&lines->out, trace_text(trace, loss->cause));
        buffer_puts(&lines->out, "}\n");
        *told = loss->count;
    }
    ARRAY_EACH (warning, &trace->warnings) {
        const char *text = trace_text(trace, *warning);
        if ((*map_slot(&lines->told_warnings, hash_bytes(text, strlen(text))))++ == 0)
            log_warning("%s", text);
    }
}

static bool is_wanted(const struct json_lines *lines, const struct table *table)
{
    ARRAY_EACH (name, &lines->tables)
        if (strcmp(*name, table->name) == 0)
            return true;
    return lines->tables.count == 0;
}

// A profile's tables are there from the start, so their absence tells; that of these does not.
static bool comes_with_first_row(const char *name)
{
    const struct table_schema *const late[] = {&events_schema, &marks_schema, &modules_schema};
    for (size_t i = 0; i < COUNT_OF(late); i++)
        if (strcmp(name, late[i]->name) == 0)
            return true;
    return false;
}

static void check_tables(struct json_lines *lines, const struct trace *trace)
{
    lines->has_checked_tables = true;
    ARRAY_EACH (name, &lines->tables)
        if (!trace_find_table(trace, *name) && !comes_with_first_row(*name))
            log_warning("the recording has no %s table to stream; check --table and --profile", *name);
}

static void grew(void *context, struct segment segment)
{
    struct json_lines *lines = context;
    if (!lines->has_checked_tables)
        check_tables(lines, segment.trace);
    ARRAY_EACH (table, &segment.trace->tables)
        if ((*table)->row_count > 0 && !(*table)->is_generated && is_wanted(lines, *table))
            write_table(lines, segment, *table);
    write_losses(lines, segment);
    write_out(lines);
}

static void ended(void *context, struct segment segment)
{
    map_clear(&((struct json_lines *)context)->told_losses);
    trace_destroy(segment.trace);
}

struct feed_listener json_lines_listener(struct json_lines *lines)
{
    return (struct feed_listener){grew, ended, lines};
}

void json_lines_free(struct json_lines *lines)
{
    array_free(&lines->tables);
    buffer_free(&lines->out);
    buffer_free(&lines->text);
    map_free(&lines->told_losses);
    map_free(&lines->told_warnings);
}
