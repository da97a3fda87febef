#include "analysis/sql/functions.h"

#include "analysis/percentile.h"
#include "base/text_regex.h"

#define MEDIAN_PERCENT 50.0
#define MOST_VALUES ((size_t)1 << 29) // they lie outside SQLite's own limit on memory

static void destroy_regex(void *regex)
{
    text_regex_destroy(regex);
}

// `TEXT regexp PATTERN` calls regexp(PATTERN, TEXT).
static void regexp(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    const char *pattern = (const char *)sqlite3_value_text(arguments[0]);
    const char *text = (const char *)sqlite3_value_text(arguments[count - 1]);
    if (!pattern || !text)
        return;
    struct text_regex *kept = sqlite3_get_auxdata(context, 0);
    struct error err;
    size_t offset;
    struct text_regex *regex = kept ? kept : text_regex_compile(pattern, &offset, &err);
    if (!regex) {
        error_prepend(&err, "at character %zu of '%s'", offset + 1, pattern);
        sqlite3_result_error(context, err.message, -1);
        return;
    }
    enum regex_outcome outcome = text_regex_search(regex, text);
    if (outcome == REGEX_STOPPED)
        sqlite3_result_error(context, REGEX_STOPPED_MESSAGE, -1);
    else
        sqlite3_result_int(context, outcome == REGEX_MATCH);
    if (!kept)
        sqlite3_set_auxdata(context, 0, regex, destroy_regex);
}

struct percentile_state {
    real_array values;
    double percent;
};

static bool is_number(sqlite3_value *value)
{
    int type = sqlite3_value_numeric_type(value);
    return type == SQLITE_INTEGER || type == SQLITE_FLOAT;
}

static void percentile_step(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    double percent = count == 1 ? MEDIAN_PERCENT : sqlite3_value_double(arguments[1]);
    if ((count > 1 && !is_number(arguments[1])) || percent < 0 || percent > 100) {
        sqlite3_result_error(context, "percentile takes a value and a number from 0 to 100", -1);
        return;
    }
    struct percentile_state *state = sqlite3_aggregate_context(context, sizeof *state);
    if (!state || state->values.count == MOST_VALUES) {
        sqlite3_result_error_nomem(context);
        return;
    }
    state->percent = percent;
    if (is_number(arguments[0]))
        array_push(&state->values, sqlite3_value_double(arguments[0]));
}

static void percentile_final(sqlite3_context *context)
{
    struct percentile_state *state = sqlite3_aggregate_context(context, 0);
    if (!state)
        return;
    if (state->values.count)
        sqlite3_result_double(context, percentile_of(&state->values, state->percent));
    array_free(&state->values);
}

void sql_add_functions(sqlite3 *db)
{
    const int flags = SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_INNOCUOUS;
    sqlite3_create_function(db, "regexp", 2, flags, NULL, regexp, NULL, NULL);
    sqlite3_create_function(db, "median", 1, flags, NULL, NULL, percentile_step, percentile_final);
    sqlite3_create_function(db, "percentile", 2, flags, NULL, NULL, percentile_step, percentile_final);
}
