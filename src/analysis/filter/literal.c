#include "analysis/filter/condition.h"

#include <ctype.h>
#include <errno.h>

#include "base/text.h"
#include "trace/trace.h"

static struct value all_bits(const char *text, int base)
{
    char *end;
    errno = 0;
    uint64_t bits = strtoull(text, &end, base);
    return *end || errno ? NULL_VALUE : INTEGER_VALUE(bits);
}

// Hex is read as 64 bits, so that a kernel address fits.
static struct value plain_number(const char *text)
{
    struct error ignored;
    int64_t integer;
    double real;
    if (text[0] == '0' && tolower((unsigned char)text[1]) == 'x')
        return all_bits(text, 16);
    if (parse_integer(text, &integer, &ignored))
        return INTEGER_VALUE(integer);
    return parse_number(text, &real, &ignored) ? REAL_VALUE(real) : NULL_VALUE;
}

static bool parse_signed(bool (*parse)(const char *, int64_t *, struct error *), const char *text,
                         int64_t *out, struct error *err)
{
    bool is_negative = text[0] == '-';
    if (!parse(text + is_negative, out, err))
        return false;
    *out = is_negative ? -*out : *out;
    return true;
}

// A unit may stand apart from its number: "10 ms".
static void join_unit(struct scanner *in, struct literal *literal)
{
    static const char *const units[] = {"ns", "us", "µs", "ms", "s",   "sec", "min", "h",  "b",
                                        "kb", "mb", "gb", "tb", "kib", "mib", "gib", "tib"};
    if (literal->is_quoted || plain_number(literal->text).kind == VALUE_NULL)
        return;
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (scanner_take_word(in, units[i])) {
            literal->text = arena_format(in->arena, "%s%s", literal->text, units[i]);
            return;
        }
    }
}

static bool read_column_number(const struct term *term, struct literal *literal, struct error *err)
{
    const char *unit = term_unit(term);
    if (term_is_in_ms(term)) {
        literal->has_raw = true;
        return parse_signed(parse_duration, literal->text, &literal->raw, err);
    }
    bool is_id = column_is_unsigned(term->column) && isdigit((unsigned char)literal->text[0]);
    literal->number = is_id ? all_bits(literal->text, 10) : NULL_VALUE;
    if (literal->number.kind == VALUE_NULL)
        literal->number = plain_number(literal->text);
    // A real column, such as a counter's value, has its unit in the row.
    bool may_be_size = (unit && strcmp(unit, "bytes") == 0) || !term_is_integer(term);
    if (literal->number.kind == VALUE_NULL && may_be_size) {
        literal->number = INTEGER_VALUE(0);
        if (!parse_signed(parse_size, literal->text, &literal->number.integer, err))
            return false;
    }
    if (literal->number.kind == VALUE_NULL)
        return error_usage(err, "%s holds plain numbers, and '%s' is not one", term->name, literal->text);
    literal->has_raw = term_is_integer(term) && literal->number.kind == VALUE_INTEGER;
    literal->raw = literal->number.integer;
    return true;
}

// A field may hold anything, so the literal keeps both its text and its number.
static bool read_field_value(const struct term *term, struct literal *literal, struct error *err)
{
    int64_t quantity;
    struct error ignored;
    literal->number = plain_number(literal->text);
    if (literal->number.kind != VALUE_NULL || literal->is_quoted)
        return true;
    if (text_equal_nocase(literal->text, "true") || text_equal_nocase(literal->text, "false"))
        literal->number = INTEGER_VALUE(text_equal_nocase(literal->text, "true"));
    else if (parse_size(literal->text, &quantity, &ignored))
        literal->number = INTEGER_VALUE(quantity);
    else if (parse_duration(literal->text, &quantity, &ignored))
        return error_usage(err, "the unit of %s is not known; give a plain number, or text in quotes",
                           term->name);
    return true;
}

// Times compare as text, which is right for any start of 2026-01-31T09:30:00.000000Z.
static bool read_utc(const struct term *term, struct literal *literal, struct arena *arena, struct error *err)
{
    static const char form[] = "0000-00-00T00:00:00.000000";
    if (!term->table->trace->start_unix_ns)
        return error_usage(err, "this trace has no wall-clock time; use time_ms");
    char *text = arena_strdup(arena, "0000-00-00T00:00:00.000000Z");
    const char *typed = literal->text;
    size_t size = 0;
    for (; form[size]; size++) {
        bool is_digit = isdigit((unsigned char)typed[size]);
        if (form[size] == '0' ? !is_digit
                              : typed[size] != form[size] && !(form[size] == 'T' && typed[size] == ' '))
            break;
        if (is_digit)
            text[size] = typed[size];
    }
    if (size < strlen("0000-00-00") || (typed[size] && strcmp(typed + size, "Z") != 0))
        return error_usage(err, "write a time in UTC like '2026-01-31 09:30:00.5'");
    literal->text = text;
    return true;
}

bool literal_parse(struct scanner *in, const struct term *term, struct literal *out)
{
    size_t place = scanner_place(in);
    *out = (struct literal){0};
    if (!scanner_value(in, &out->text, &out->is_quoted))
        return false;
    bool ok = true;
    if (!term_is_text(term))
        join_unit(in, out);
    if (term->kind == TERM_UTC)
        ok = read_utc(term, out, in->arena, in->err);
    else if (term->kind == TERM_FIELD)
        ok = read_field_value(term, out, in->err);
    else if (!term_is_text(term))
        ok = read_column_number(term, out, in->err);
    if (!ok)
        scanner_point_at(in, place);
    return ok;
}
