#include "analysis/sql/sql.h"

#include <inttypes.h>

#include "analysis/sql/functions.h"
#include "analysis/sql/sort_files.h"
#include "analysis/sql/virtual_table.h"
#include "analysis/table_names.h"
#include "analysis/typed_error.h"
#include "base/suggest.h"
#include "base/text.h"
#include "base/units.h"
#include "trace/trace.h"

#define MEMORY_LIMIT (8 * GIB)
#define SORT_MEMORY_KB "8192"
#define LONGEST_VALUE (256 * MIB)
#define READ_ONLY_MESSAGE "sql only reads the trace: begin the query with SELECT or WITH"
#define NO_SUCH_TABLE "no such table: "
#define NO_SUCH_COLUMN "no such column: "

enum {
    BATCH_ROWS = 4096,
    STEPS_BETWEEN_CHECKS = 1000
};

struct sql_source {
    const struct trace *trace;
    struct trace *absent; // the standard tables that the trace lacks, empty
    sqlite3 *db;
    sqlite3_stmt *statement;
    const atomic_bool *cancelled;
    bool is_done, was_refused;
    ARRAY(const struct table *) tables_read;
    ARRAY(const struct column *) namesakes; // by column of the result: a table's of that name, or NULL
};

static void release_source(void *context)
{
    struct sql_source *source = context;
    sqlite3_finalize(source->statement);
    sqlite3_close(source->db);
    trace_destroy(source->absent);
    array_free(&source->tables_read);
    array_free(&source->namesakes);
    free(source);
}

static int is_cancelled(void *context)
{
    const struct sql_source *source = context;
    return source->cancelled && atomic_load(source->cancelled);
}

static bool is_one_of(const char *name, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (text_equal_nocase(name, names[i]))
            return true;
    return false;
}

static void note_table_read(struct sql_source *source, const char *name)
{
    const struct table *table = table_named(source->trace, name);
    if (!table)
        table = table_named(source->absent, name);
    ARRAY_EACH (known, &source->tables_read)
        if (*known == table)
            return;
    if (table)
        array_push(&source->tables_read, table);
}

static bool is_allowed(struct sql_source *source, int action, const char *first, const char *second)
{
    static const char *const unsafe_functions[] = {"load_extension", "fts3_tokenizer"};
    static const char *const describing_pragmas[] = {"table_info", "table_xinfo", "table_list",
                                                     "function_list"};
    switch (action) {
    case SQLITE_READ:
        note_table_read(source, first);
        return true;
    case SQLITE_SELECT:
    case SQLITE_RECURSIVE:
        return true;
    case SQLITE_FUNCTION:
        return !is_one_of(second, unsafe_functions, COUNT_OF(unsafe_functions));
    case SQLITE_PRAGMA:
        return is_one_of(first, describing_pragmas, COUNT_OF(describing_pragmas));
    case SQLITE_UPDATE: // how SQLite declares json_each and its like; a statement that writes is refused
                        // anyway
        return strcmp(first, "sqlite_master") == 0;
    default:
        return false;
    }
}

static int authorize(void *context, int action, const char *first, const char *second, const char *database,
                     const char *view)
{
    (void)database, (void)view;
    struct sql_source *source = context;
    if (is_allowed(source, action, first, second))
        return SQLITE_OK;
    source->was_refused = true;
    return SQLITE_DENY;
}

static void add_tables(struct sql_source *source, struct result *result)
{
    for (const struct table_schema *const *schema = table_schemas; *schema; schema++)
        if (!table_named(source->trace, (*schema)->name))
            trace_table(source->absent, *schema);
    const struct trace *traces[] = {source->trace, source->absent};
    for (size_t i = 0; i < COUNT_OF(traces); i++)
        ARRAY_EACH (table, &traces[i]->tables)
            if (!sql_add_table(source->db, *table))
                result_warn(result, "SQL cannot read the table %s (%s); `culprit table` can", (*table)->name,
                            sqlite3_errmsg(source->db));
}

static bool open_connection(struct sql_source *source, struct result *result, struct error *err)
{
    sqlite3_hard_heap_limit64(MEMORY_LIMIT);
    if (sqlite3_open_v2(":memory:", &source->db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
                        sql_sort_files()) != SQLITE_OK)
        return error_set(err, "cannot start SQLite: %s", sqlite3_errmsg(source->db));
    sqlite3 *db = source->db;
    sql_add_functions(db);
    add_tables(source, result);
    sqlite3_exec(db,
                 "PRAGMA temp_store = FILE; PRAGMA cache_size = -" SORT_MEMORY_KB "; PRAGMA query_only = ON",
                 NULL, NULL, NULL);
    sqlite3_db_config(db, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_LOAD_EXTENSION, 0, NULL);
    sqlite3_limit(db, SQLITE_LIMIT_ATTACHED, 0);
    sqlite3_limit(db, SQLITE_LIMIT_LENGTH, LONGEST_VALUE);
    sqlite3_set_authorizer(db, authorize, source);
    sqlite3_progress_handler(db, STEPS_BETWEEN_CHECKS, is_cancelled, source);
    return true;
}

static void explain_unknown_column(const struct sql_source *source, const char *name, struct error *err)
{
    const char *last_part = strrchr(name, '.') ? strrchr(name, '.') + 1 : name;
    struct suggestion suggestion = {.typed = last_part};
    ARRAY_EACH (table, &source->trace->tables)
        ARRAY_EACH (column, &(*table)->columns)
            if (!text_equal_nocase((*column)->name, last_part))
                suggestion_offer(&suggestion, (*column)->name);
    if (text_starts_with(name, "fields."))
        error_usage(err, NO_SUCH_COLUMN "%s; in SQL, write fields->>'%s'", name, last_part);
    else if (suggestion.best)
        error_usage(err, NO_SUCH_COLUMN "%s; did you mean %s?", name, suggestion.best);
    else
        error_usage(err, NO_SUCH_COLUMN "%s; `culprit table FILE` lists the columns", name);
}

static bool explain_failure(const struct sql_source *source, struct error *err)
{
    const char *message = sqlite3_errmsg(source->db);
    int status = sqlite3_errcode(source->db);
    if (status == SQLITE_INTERRUPT)
        return error_set(err, "the query was cancelled");
    if (status == SQLITE_NOMEM)
        return error_set(
            err, "the query needs more than %s of memory; narrow it with WHERE, or use `culprit table`",
            format_size(MEMORY_LIMIT).text);
    if (status == SQLITE_FULL || status == SQLITE_CANTOPEN || status == SQLITE_IOERR)
        return error_set(
            err,
            "the query could not sort its rows in a scratch file of up to %s (%s); narrow it "
            "with WHERE, use `culprit table`, or set TMPDIR (on Windows, TMP) to a folder with room",
            format_size(SORT_FILE_LIMIT).text, message);
    if (source->was_refused || text_ends_with(message, "may not be modified"))
        return error_usage(err, "%s; " READ_ONLY_MESSAGE, message);
    if (text_starts_with(message, NO_SUCH_TABLE))
        return error_unknown_table(err, source->trace, message + strlen(NO_SUCH_TABLE));
    if (text_starts_with(message, NO_SUCH_COLUMN))
        explain_unknown_column(source, message + strlen(NO_SUCH_COLUMN), err);
    else
        error_usage(err, "%s", message);
    return false;
}

// SQLite gives no place for a missing table or for a statement that ends too soon.
static size_t failure_offset(sqlite3 *db, const char *text)
{
    const char *message = sqlite3_errmsg(db);
    if (sqlite3_error_offset(db) >= 0)
        return (size_t)sqlite3_error_offset(db);
    if (strcmp(message, "incomplete input") == 0)
        return strlen(text);
    const char *name = strstr(message, ": ");
    const char *found = name ? strstr(text, name + strlen(": ")) : NULL;
    return found ? (size_t)(found - text) : 0;
}

static bool prepare(struct sql_source *source, const char *text, struct error *err)
{
    const char *rest;
    if (sqlite3_prepare_v2(source->db, text, -1, &source->statement, &rest) != SQLITE_OK) {
        explain_failure(source, err);
        return error_point_at(err, text, failure_offset(source->db, text));
    }
    if (!source->statement)
        return error_usage(err, "the query is empty; try \"select count(*) from cpu\"");
    if (!sqlite3_stmt_readonly(source->statement) || sqlite3_column_count(source->statement) == 0)
        return error_usage(err, READ_ONLY_MESSAGE);

    sqlite3_stmt *second = NULL;
    bool has_second = sqlite3_prepare_v2(source->db, rest, -1, &second, NULL) != SQLITE_OK || second;
    sqlite3_finalize(second);
    if (!has_second)
        return true;
    error_usage(err, "sql runs one statement; name the steps of a longer query with WITH");
    return error_point_at(err, text, (size_t)(rest - text) + strspn(rest, " \t\r\n"));
}

static const struct column *find_column_read(const struct sql_source *source, const char *name)
{
    ARRAY_EACH (table, &source->tables_read) {
        const struct column *column = table_find_column(*table, name);
        if (column)
            return column;
    }
    return NULL;
}

// A row in JSON is an object, so no two columns may share a name.
static const char *unique_name(struct result *result, const char *wanted)
{
    const char *name = arena_strdup(&result->arena, wanted);
    for (size_t i = 0, copy = 1; i < result->columns.count; i++) {
        if (strcmp(result->columns.items[i].name, name) == 0) {
            name = arena_format(&result->arena, "%s:%zu", wanted, ++copy);
            i = SIZE_MAX;
        }
    }
    return name;
}

static void add_columns(struct sql_source *source, struct result *result)
{
    for (int i = 0; i < sqlite3_column_count(source->statement); i++) {
        const char *name = sqlite3_column_name(source->statement, i);
        const struct column *column = find_column_read(source, name);
        struct result_column shown = {unique_name(result, name)};
        if (column && *column->unit)
            shown.unit = column->unit;
        else if (text_ends_with(name, "_ms"))
            shown.unit = "ms";
        shown.help = column ? column->help : NULL;
        result_add_column(result, shown);
        array_push(&source->namesakes, column);
    }
}

static struct value read_cell(struct sql_source *source, int number, struct arena *arena)
{
    sqlite3_stmt *statement = source->statement;
    int type = sqlite3_column_type(statement, number);
    if (type == SQLITE_NULL)
        return NULL_VALUE;
    if (type == SQLITE_FLOAT)
        return REAL_VALUE(sqlite3_column_double(statement, number));
    const struct column *column = source->namesakes.items[number];
    if (type == SQLITE_INTEGER && column && column->is_unsigned)
        return value_from_unsigned((uint64_t)sqlite3_column_int64(statement, number), arena);
    if (type == SQLITE_INTEGER && column && column->type == COLUMN_ADDRESS)
        return TEXT_VALUE(
            arena_format(arena, "0x%" PRIx64, (uint64_t)sqlite3_column_int64(statement, number)));
    if (type == SQLITE_INTEGER)
        return INTEGER_VALUE(sqlite3_column_int64(statement, number));

    const char *bytes = sqlite3_column_blob(statement, number);
    size_t size = (size_t)sqlite3_column_bytes(statement, number);
    struct buffer text = {0};
    if (type == SQLITE_BLOB)
        buffer_hex(&text, bytes, size);
    else if (size)
        text_append_clean(&text, bytes, size);
    struct value value = TEXT_VALUE(arena_strdup(arena, buffer_text(&text)));
    buffer_free(&text);
    return value;
}

// Leaves the statement on its next row, or sets `is_done`.
static bool step(struct sql_source *source, struct error *err)
{
    int status = sqlite3_step(source->statement);
    source->is_done = status != SQLITE_ROW;
    return status == SQLITE_ROW || status == SQLITE_DONE || explain_failure(source, err);
}

static bool read_rows(struct result *result, size_t count, struct error *err)
{
    struct sql_source *source = result->source;
    for (; count > 0 && !source->is_done; count--) {
        struct value *cells = result_add_row(result, 0);
        for (size_t i = 0; i < result->columns.count; i++)
            cells[i] = read_cell(source, (int)i, &result->row_arena);
        if (!step(source, err))
            return false;
    }
    return true;
}

static bool read_batch(struct result *result, struct error *err)
{
    return read_rows(result, BATCH_ROWS, err);
}

bool sql_run(const struct trace *trace, const struct sql_request *request, struct result *result,
             struct error *err)
{
    struct sql_source *source = xmalloc(sizeof *source);
    *source = (struct sql_source){.trace = trace, .absent = trace_create(), .cancelled = request->cancelled};
    result->source = source;
    result->release_source = release_source;
    if (!open_connection(source, result, err) || !prepare(source, request->text, err))
        return false;
    ARRAY_EACH (table, &source->tables_read)
        if ((*table)->trace == source->absent)
            result_warn(result, "this trace has no %s table, so it reads as empty", (*table)->name);
    add_columns(source, result);

    bool is_limited = request->limit != SIZE_MAX;
    if (!step(source, err) || !read_rows(result, is_limited ? request->limit : BATCH_ROWS, err))
        return false;
    if (source->is_done)
        return true;
    if (is_limited) { // the rest is not counted: a query need not have an end
        result_add_field(result, "has_more", BOOL_VALUE(true));
        result_hint(result, "There are more rows; --limit 0 shows them all.");
    } else {
        result->more = read_batch;
    }
    return true;
}
