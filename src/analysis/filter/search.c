// --search, as an expression over a table's columns of text.
#include "analysis/row_filter.h"
#include "analysis/scanner.h"

static char *search_expression(const struct table *table, const char *text)
{
    struct buffer expression = {0};
    ARRAY_EACH (column, &table->columns) {
        struct term term = term_of_column(table, *column);
        bool is_part_of_stack =
            (*column)->derivation == DERIVE_LEAF_MODULE || (*column)->derivation == DERIVE_LEAF_FUNCTION;
        if (!term_is_text(&term) || (*column)->is_hidden || is_part_of_stack)
            continue;
        buffer_puts(&expression, expression.size ? " or " : "");
        append_quoted_name(&expression, term.name);
        buffer_puts(&expression, " contains ");
        append_quoted_text(&expression, text);
    }
    return buffer_take(&expression);
}

struct row_filter *row_filter_of_options(const struct table *table, const text_array *where,
                                         const char *search, struct error *err)
{
    text_array expressions = {0};
    ARRAY_EACH (expression, where)
        array_push(&expressions, *expression);
    char *searching = search && *search ? search_expression(table, search) : NULL;
    if (searching)
        array_push(&expressions, searching);
    struct row_filter *filter = NULL;
    if (searching && !*searching)
        error_usage(err, "%s has no text to search", table->name);
    else
        filter = row_filter_compile(table, expressions.items, expressions.count, err);
    free(searching);
    array_free(&expressions);
    return filter;
}
