// What a query produces and every renderer takes: rows of values, with totals and warnings beside them.
// A zeroed result is empty. Its text is static, in its arena, or borrowed from a trace that outlives it.
#ifndef CULPRIT_ANALYSIS_RESULT_H
#define CULPRIT_ANALYSIS_RESULT_H

#include "base/arena.h"
#include "base/array.h"
#include "base/buffer.h"
#include "trace/table.h"

enum value_kind {
    VALUE_NULL,
    VALUE_BOOL,
    VALUE_INTEGER,
    VALUE_REAL,
    VALUE_TEXT,
    VALUE_JSON, // text that JSON output embeds as it is
};

struct value {
    enum value_kind kind;
    union {
        int64_t integer;
        double real;
        const char *text;
    };
};

#define NULL_VALUE ((struct value){.kind = VALUE_NULL})
#define BOOL_VALUE(x) ((struct value){VALUE_BOOL, .integer = (x)})
#define INTEGER_VALUE(x) ((struct value){VALUE_INTEGER, .integer = (int64_t)(x)})
#define REAL_VALUE(x) ((struct value){VALUE_REAL, .real = (x)})
#define TEXT_VALUE(x) ((struct value){VALUE_TEXT, .text = (x)})
#define JSON_VALUE(x) ((struct value){VALUE_JSON, .text = (x)})

enum result_column_flags {
    SHOW_NOT_IN_TEXT = 1, // too much detail for a terminal
    SHOW_ONLY_IN_TEXT = 2,
    SHOW_AS_TREE = 4, // text indents it by the row's depth; JSON adds "path" and CSV "depth"
    SHOW_WHOLE = 8,   // never cut to fit the terminal
};

struct result_column {
    const char *name;  // in JSON and CSV
    const char *title; // in text; NULL for the name
    const char *unit;  // or NULL. Text shows "%" to one decimal, and groups the digits of any other unit
    const char *help;  // or NULL
    unsigned flags;
};

// A member of the JSON object, such as "total". Text shows notes instead.
struct result_field {
    const char *name;
    struct value value;
};

struct result {
    const char *name; // of the rows in JSON; NULL for "rows"
    ARRAY(struct result_column) columns;
    ARRAY(struct value) cells; // row by row
    u32_array depths;          // by row
    uint64_t omitted_rows;     // left out by a limit

    ARRAY(struct result_field) fields;
    text_array notes; // lines above the table, in text
    text_array hints; // lines below it
    text_array warnings;
    ARRAY(struct result *) sections; // more tables, each with a name; CSV leaves them out

    struct buffer prose;       // if not empty, text output shows this in place of the table
    struct buffer document;    // if not empty, it is the whole output, such as an SVG
    const char *document_type; // its media type
    int exit_status;

    // For more rows than should be held at once. Renderers clear the rows and call `more`, until it
    // adds none. Text for such rows belongs in `row_arena`, which is cleared with them.
    bool (*more)(struct result *result, struct error *err);
    void *source;
    void (*release_source)(void *source);

    struct arena arena, row_arena;
};

// Add every column before the first row.
void result_add_column(struct result *result, struct result_column column);
void result_add_columns(struct result *result, const struct result_column *columns, size_t count);
// The new row's cells, all null; valid until the next row is added.
struct value *result_add_row(struct result *result, uint32_t depth);
// RESULT_ROW(result, depth, TEXT_VALUE(name), REAL_VALUE(ms), ...)
#define RESULT_ROW(result, depth, ...)                                                                       \
    memcpy(result_add_row(result, depth), (struct value[]){__VA_ARGS__},                                     \
           sizeof((struct value[]){__VA_ARGS__}))

static inline size_t result_row_count(const struct result *result)
{
    return result->depths.count;
}

static inline struct value *result_row(const struct result *result, size_t row)
{
    return &result->cells.items[row * result->columns.count];
}

// Keeps the first `limit` rows, and counts the rest as omitted.
void result_limit(struct result *result, size_t limit);
void result_clear_rows(struct result *result);

void result_add_field(struct result *result, const char *name, struct value value);
void result_note(struct result *result, const char *format, ...) PRINTF_LIKE(2);
void result_hint(struct result *result, const char *format, ...) PRINTF_LIKE(2);
// Repeats are dropped.
void result_warn(struct result *result, const char *format, ...) PRINTF_LIKE(2);
// Warns of the trace's truncation, losses and stored warnings.
void result_warn_of_loss(struct result *result, const struct trace *trace);
// The two parts of that: what affects any result, and what affects only one that uses stacks.
void result_warn_of_lost_rows(struct result *result, const struct trace *trace);
void result_warn_of_broken_stacks(struct result *result, const struct trace *trace);
struct result *result_add_section(struct result *result, const char *name);

// Above the greatest integer that a value holds, it is kept as its digits in `arena`.
struct value value_from_unsigned(uint64_t number, struct arena *arena);

// A table's value as it is shown: times in ms, ids as text. New text goes in `arena`.
struct value value_from_column(const struct trace *trace, const struct column *column, int64_t value,
                               struct arena *arena);

void result_free(struct result *result);

#endif
