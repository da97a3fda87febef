#include "base/units.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "base/text.h"

#define LARGEST_QUANTITY ((double)(INT64_MAX / 4))

struct unit {
    const char *suffix;
    int64_t scale;
};

static int64_t round_clamped(double value)
{
    return isnan(value) ? 0 : llround(fmax(-LARGEST_QUANTITY, fmin(value, LARGEST_QUANTITY)));
}

int64_t ms_to_ns(double ms)
{
    return round_clamped(ms * (double)NS_PER_MS);
}

bool parse_integer(const char *text, int64_t *out, struct error *err)
{
    char *end;
    errno = 0;
    *out = strtoll(text, &end, text_find_nocase(text, "0x") ? 16 : 10);
    if (end == text || *end || errno)
        return error_usage(err, "'%s' is not a whole number", text);
    return true;
}

// Reads a finite number and returns what follows it, or NULL.
static const char *read_number(const char *text, double *out)
{
    char *end;
    *out = strtod(text, &end);
    return end != text && isfinite(*out) ? end + strspn(end, " ") : NULL;
}

bool parse_number(const char *text, double *out, struct error *err)
{
    const char *rest = read_number(text, out);
    if (!rest || (*rest && strcmp(rest, "%") != 0))
        return error_usage(err, "'%s' is not a number; write it like 2.5", text);
    return true;
}

static bool parse_quantity(const char *text, const struct unit *units, size_t unit_count, int64_t *out)
{
    double number;
    const char *suffix = read_number(text, &number);
    for (size_t i = 0; suffix && number >= 0 && i < unit_count; i++) {
        if (text_equal_nocase(suffix, units[i].suffix)) {
            *out = round_clamped(number * (double)units[i].scale);
            return true;
        }
    }
    return false;
}

bool parse_duration(const char *text, int64_t *ns, struct error *err)
{
    static const struct unit units[] = {
        {"", NS_PER_MS},         {"ns", 1},
        {"us", NS_PER_US},       {"µs", NS_PER_US},
        {"ms", NS_PER_MS},       {"s", NS_PER_S},
        {"sec", NS_PER_S},       {"m", 60 * NS_PER_S},
        {"min", 60 * NS_PER_S},  {"h", 3600 * NS_PER_S},
        {"d", 86400 * NS_PER_S},
    };
    if (!parse_quantity(text, units, COUNT_OF(units), ns))
        return error_usage(err, "'%s' is not a time; write it like 250us, 500ms, 2.5s or 10min", text);
    return true;
}

bool parse_size(const char *text, int64_t *bytes, struct error *err)
{
    static const struct unit units[] = {
        {"", 1},      {"b", 1},   {"k", KIB},  {"kb", KIB},  {"kib", KIB},     {"m", MIB},        {"mb", MIB},
        {"mib", MIB}, {"g", GIB}, {"gb", GIB}, {"gib", GIB}, {"t", GIB * KIB}, {"tb", GIB * KIB},
    };
    if (!parse_quantity(text, units, COUNT_OF(units), bytes))
        return error_usage(err, "'%s' is not a size; write it like 4096, 256KB or 1.5GB", text);
    return true;
}

// Three figures in the largest unit that the value reaches. `units` ascend.
static struct short_text format_quantity(int64_t value, const struct unit *units, size_t unit_count)
{
    const struct unit *unit = &units[unit_count - 1];
    while (unit > units && fabs((double)value) < (double)unit->scale)
        unit--;
    double scaled = (double)value / (double)unit->scale;
    int decimals = unit->scale == 1 ? 0 : (fabs(scaled) < 100) + (fabs(scaled) < 10);
    struct short_text out;
    snprintf(out.text, sizeof out.text, "%.*f %s", decimals, scaled, unit->suffix);
    return out;
}

struct short_text format_duration(int64_t ns)
{
    static const struct unit units[] = {{"ns", 1}, {"us", NS_PER_US}, {"ms", NS_PER_MS}, {"s", NS_PER_S}};
    return format_quantity(ns, units, COUNT_OF(units));
}

struct short_text format_size(int64_t bytes)
{
    static const struct unit units[] = {{"B", 1}, {"KB", KIB}, {"MB", MIB}, {"GB", GIB}, {"TB", GIB * KIB}};
    return format_quantity(bytes, units, COUNT_OF(units));
}

struct short_text format_count(int64_t count)
{
    char digits[sizeof "-9223372036854775808"];
    int length = snprintf(digits, sizeof digits, "%" PRId64, count);
    struct short_text out = {0};
    for (int i = 0, size = 0; i < length; i++) {
        if (i > 0 && digits[i - 1] != '-' && (length - i) % 3 == 0)
            out.text[size++] = ',';
        out.text[size++] = digits[i];
    }
    return out;
}

struct short_text format_number(double number)
{
    const double largest_plain = 1e21;
    const double smallest_plain = 0.5e-6;
    struct short_text out;
    if (!(fabs(number) < largest_plain)) {
        snprintf(out.text, sizeof out.text, "%.17g", number);
        return out;
    }
    if (fabs(number) < INT32_MAX && number == (int32_t)number) { // much quicker
        snprintf(out.text, sizeof out.text, "%d", (int32_t)number);
        return out;
    }
    int length = snprintf(out.text, sizeof out.text, "%.6f", fabs(number) <= smallest_plain ? 0 : number);
    while (out.text[length - 1] == '0')
        length--;
    out.text[out.text[length - 1] == '.' ? length - 1 : length] = '\0';
    return out;
}

struct short_text format_utc(int64_t unix_ns)
{
    unix_ns = MAX(unix_ns, 0);
    time_t seconds = (time_t)(unix_ns / NS_PER_S);
    struct tm date;
    struct short_text out;
    size_t length = strftime(out.text, sizeof out.text, "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &date));
    snprintf(out.text + length, sizeof out.text - length, ".%06dZ", (int)(unix_ns % NS_PER_S / NS_PER_US));
    return out;
}
