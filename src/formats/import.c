#include "formats/import.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "base/units.h"

enum {
    HEAD_SIZE = 256 * KIB,
    MAX_NUMBER_SIZE = 64,
    MAX_SPELLINGS = 5,
    SECONDS_PER_HOUR = 3600,
};

struct table *import_table(struct trace *trace, const char *name, const char *help,
                           const struct column_schema *weight)
{
    struct column_schema columns[CPU_SLOTS];
    memcpy(columns, cpu_schema.columns, sizeof columns);
    if (weight)
        columns[CPU_WEIGHT] = *weight;
    struct table_schema schema = cpu_schema;
    schema.name = name;
    schema.help = help;
    schema.weight = columns[CPU_WEIGHT].name;
    schema.columns = columns;
    return trace_table(trace, &schema);
}

struct table *import_data_table(struct trace *trace, const char *name, const char *help, const char *unit)
{
    struct column_schema weight = {"weight", COLUMN_REAL, unit,
                                   "What the sample stands for, which is not time"};
    return import_table(trace, name, help, &weight);
}

void import_sample(struct table *table, int64_t time, thread_id thread, stack_id stack, double weight)
{
    TABLE_APPEND(table, [EVENT_TIME] = time, [EVENT_THREAD] = thread, [EVENT_STACK] = stack,
                 [CPU_WEIGHT] =
                     table->weight->type == COLUMN_REAL ? real_to_value(weight) : ms_to_ns(weight));
}

void import_lacks_duration(struct trace *trace)
{
    trace_set_fact(trace, FACT_DURATION, "unknown");
}

location_id import_lost_location(struct trace *trace, uint64_t address)
{
    location_id location = trace_unknown_location(trace);
    module_id module = trace_frame(trace, trace_location_lines(trace, location)->frame)->module;
    trace_module(trace, module)->symbol_status = trace_intern(trace, "the file has lost its names");
    if (!address)
        return location;
    frame_id frame = trace_add_frame(trace, module, trace_intern_format(trace, "0x%" PRIx64, address));
    return trace_line_location(trace, (struct source_line){.frame = frame});
}

char *import_identifier(const char *name)
{
    struct buffer out = {0};
    for (const unsigned char *at = (const unsigned char *)name; *at; at++) {
        if (!isalnum(*at))
            continue;
        bool starts_word = at > (const unsigned char *)name && !isalnum(at[-1]);
        if (out.size ? starts_word : isdigit(*at))
            buffer_putc(&out, '_');
        buffer_putc(&out, (char)tolower(*at));
    }
    if (!out.size)
        buffer_puts(&out, "unnamed");
    return buffer_take(&out);
}

static bool is_taken(const struct trace *trace, const char *name)
{
    static const char *const standard[] = {
        "processes", "threads", "modules",  "cpu",        "runs",     "waits",  "wall",   "disk",
        "files",     "network", "memory",   "heap",       "calls",    "events", "faults", "gc",
        "jit",       "power",   "counters", "interrupts", "syscalls", "marks",  "idle",
    };
    for (size_t i = 0; i < COUNT_OF(standard); i++)
        if (strcmp(name, standard[i]) == 0)
            return true;
    return trace_find_table(trace, name) != NULL;
}

char *import_table_name(const struct trace *trace, const char *name)
{
    char *base = import_identifier(name);
    char *unique = xstrdup(base);
    for (size_t number = 2; is_taken(trace, unique); number++) {
        free(unique);
        unique = xformat("%s_%zu", base, number);
    }
    free(base);
    return unique;
}

struct cursor input_head(const struct input *input)
{
    return cursor_over(input->data, MIN(input->size, (size_t)HEAD_SIZE));
}

struct cursor input_text_head(const struct input *input)
{
    struct cursor head = input_head(input);
    const uint8_t *nul = memchr(head.data, '\0', head.size);
    return nul ? span_whole_lines(span_part(head, 0, (size_t)(nul - head.data))) : head;
}

bool input_ends_within_line(const struct input *input)
{
    size_t size = span_whole_lines(cursor_over(input->data, input->size)).size;
    return size && size < input->size;
}

struct cursor input_document(const struct input *input)
{
    static const char mark[] = "\xEF\xBB\xBF";
    struct cursor text = cursor_over(input->data, input->size);
    return span_trim(span_part(text, span_starts_with(text, mark) ? strlen(mark) : 0, text.size));
}

double import_unit_ms(const char *unit)
{
    static const struct {
        const char *spellings[MAX_SPELLINGS];
        int64_t ns;
    } units[] = {
        {{"nanoseconds", "nanosecond", "ns"}, 1},
        {{"microseconds", "microsecond", "us", "\xCE\xBCs"}, NS_PER_US},
        {{"milliseconds", "millisecond", "ms"}, NS_PER_MS},
        {{"seconds", "second", "secs", "sec", "s"}, NS_PER_S},
        {{"hours", "hour", "hrs", "hr"}, (int64_t)SECONDS_PER_HOUR * NS_PER_S},
    };
    for (size_t i = 0; i < COUNT_OF(units); i++)
        for (size_t j = 0; j < COUNT_OF(units[i].spellings) && units[i].spellings[j]; j++)
            if (text_equal_nocase(unit, units[i].spellings[j]))
                return ns_to_ms(units[i].ns);
    return 0;
}

struct cursor span_part(struct cursor span, size_t start, size_t end)
{
    end = MIN(end, span.size);
    start = MIN(start, end);
    return cursor_over(span.data + start, end - start);
}

static bool is_space(uint8_t byte)
{
    return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n';
}

struct cursor span_trim(struct cursor span)
{
    size_t start = 0;
    size_t end = span.size;
    while (start < end && is_space(span.data[start]))
        start++;
    while (end > start && is_space(span.data[end - 1]))
        end--;
    return span_part(span, start, end);
}

struct cursor span_whole_lines(struct cursor span)
{
    size_t end = span.size;
    while (end && span.data[end - 1] != '\n' && span.data[end - 1] != '\r')
        end--;
    return span_part(span, 0, end);
}

bool span_has_nul(struct cursor span)
{
    return span.size && memchr(span.data, '\0', span.size);
}

bool span_starts_with(struct cursor span, const char *prefix)
{
    return span.size >= strlen(prefix) && memcmp(span.data, prefix, strlen(prefix)) == 0;
}

bool span_equals(struct cursor span, const char *text)
{
    return span.size == strlen(text) && span_starts_with(span, text);
}

size_t span_find(struct cursor span, const char *text)
{
    for (size_t at = 0; at < span.size; at++) {
        const uint8_t *first = memchr(span.data + at, *text, span.size - at);
        if (!first)
            break;
        at = (size_t)(first - span.data);
        if (span_starts_with(span_part(span, at, span.size), text))
            return at;
    }
    return span.size;
}

struct cursor span_take_first_word(struct cursor *span)
{
    size_t end = 0;
    while (end < span->size && !is_space(span->data[end]))
        end++;
    struct cursor word = span_part(*span, 0, end);
    *span = span_trim(span_part(*span, end, span->size));
    return word;
}

struct cursor span_take_last_word(struct cursor *span)
{
    size_t start = span->size;
    while (start > 0 && !is_space(span->data[start - 1]))
        start--;
    struct cursor word = span_part(*span, start, span->size);
    *span = span_trim(span_part(*span, 0, start));
    return word;
}

bool span_to_number(struct cursor span, double *out)
{
    char text[MAX_NUMBER_SIZE];
    if (span.size == 0 || span.size >= sizeof text)
        return false;
    memcpy(text, span.data, span.size);
    text[span.size] = '\0';
    char *end;
    *out = strtod(text, &end);
    return strspn(text, "0123456789+-.eE") == span.size && *end == '\0' && isfinite(*out);
}
