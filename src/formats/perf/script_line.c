#include "formats/perf/script_line.h"

#include <ctype.h>

#include "base/units.h"
#include "formats/import.h"
#include "formats/perf/abi.h"

enum {
    DECIMAL = 10,
    HEX = 16,
    MAX_DIGITS = 16, // so that neither base can overflow
    MAX_HEADING_WORDS = 24,
    MAX_FIELD_NAME = 64,
};

static bool to_unsigned(struct cursor span, unsigned base, uint64_t *out)
{
    *out = 0;
    for (size_t i = 0; i < span.size && i < MAX_DIGITS; i++) {
        uint8_t digit = span.data[i];
        if (base == HEX ? !isxdigit(digit) : !isdigit(digit))
            return false;
        *out = *out * base + (uint64_t)(isdigit(digit) ? digit - '0' : tolower(digit) - 'a' + DECIMAL);
    }
    return span.size && span.size <= MAX_DIGITS;
}

static bool to_id(struct cursor span, int32_t *out)
{
    uint64_t id = UINT32_MAX;
    bool ok = span_equals(span, "-1") || to_unsigned(span, DECIMAL, &id);
    *out = (int32_t)id;
    return ok;
}

static bool ends_in(struct cursor span, char byte)
{
    return span.size && span.data[span.size - 1] == (uint8_t)byte;
}

// "264874.155353:"
static bool to_time(struct cursor word, int64_t *out)
{
    size_t point = span_find(word, ".");
    struct cursor decimals = span_part(word, point + 1, word.size - 1);
    uint64_t seconds;
    uint64_t fraction;
    if (!ends_in(word, ':') || !to_unsigned(span_part(word, 0, point), DECIMAL, &seconds) ||
        !to_unsigned(decimals, DECIMAL, &fraction))
        return false;
    *out = 0;
    if (seconds > MAX_TIME / NS_PER_S * 2)
        return seconds == TIME_OF_TOTALS / NS_PER_S;
    int64_t unit = NS_PER_S;
    for (size_t i = 0; i < decimals.size; i++)
        unit /= DECIMAL;
    *out = (int64_t)seconds * NS_PER_S + (int64_t)fraction * unit;
    return true;
}

// The name may hold spaces and digits, so this part is read from its end.
static void parse_task(struct cursor text, struct script_heading *out)
{
    struct cursor before = text;
    struct cursor word = span_take_last_word(&before);
    uint64_t cpu;
    if (span_starts_with(word, "[") && ends_in(word, ']')) {
        if (to_unsigned(span_part(word, 1, word.size - 1), DECIMAL, &cpu))
            out->cpu = (int64_t)cpu;
        text = before;
        word = span_take_last_word(&before);
    }
    size_t slash = span_find(word, "/");
    out->has_ids = to_id(span_part(word, 0, slash), &out->ids.pid) &&
                   to_id(slash < word.size ? span_part(word, slash + 1, word.size) : word, &out->ids.tid);
    out->name = out->has_ids ? before : text;
}

static void parse_event(struct cursor text, struct script_heading *out)
{
    out->rest = text;
    struct cursor word = span_take_first_word(&text);
    out->has_period = to_unsigned(word, DECIMAL, &out->period);
    if (out->has_period)
        word = span_take_first_word(&text);
    if (ends_in(word, ':') && !span_starts_with(word, "PERF_RECORD_")) {
        out->event = span_part(word, 0, word.size - 1);
        out->rest = text;
    } else if (out->has_period && !word.size) {
        out->rest = text;
    } else {
        out->has_period = false; // it was an address with no letters
    }
}

bool script_parse_heading(struct cursor line, struct script_heading *out)
{
    *out = (struct script_heading){.cpu = NO_VALUE, .event = cursor_over(NULL, 0)};
    line = span_trim(line);
    struct cursor rest = line;
    for (size_t words = 0; rest.size && words < MAX_HEADING_WORDS; words++) {
        struct cursor word = span_take_first_word(&rest);
        if (words && ends_in(word, ':') && to_time(word, &out->time)) {
            parse_task(span_trim(span_part(line, 0, (size_t)(word.data - line.data))), out);
            parse_event(rest, out);
            return true;
        }
    }
    return false;
}

// Takes "(FILE)" off the end. Both a function and a file may hold brackets of their own.
static struct cursor take_file(struct cursor *text)
{
    size_t depth = 0;
    for (size_t at = text->size; ends_in(*text, ')') && at-- > 0;) {
        depth += text->data[at] == ')';
        if (text->data[at] != '(' || --depth)
            continue;
        if (at && text->data[at - 1] != ' ')
            break;
        struct cursor file = span_part(*text, at + 1, text->size - 1);
        *text = span_trim(span_part(*text, 0, at));
        return file;
    }
    return cursor_over(NULL, 0);
}

static struct cursor without_offset(struct cursor function)
{
    size_t end = function.size;
    while (end && isxdigit(function.data[end - 1]))
        end--;
    size_t mark = end - MIN(end, strlen("+0x"));
    return span_equals(span_part(function, mark, end), "+0x") ? span_part(function, 0, mark) : function;
}

static struct cursor unless_unknown(struct cursor span)
{
    return span_equals(span, "[unknown]") || span_equals(span, "unknown") ? cursor_over(NULL, 0) : span;
}

bool script_ends_in_file(struct cursor line)
{
    line = span_trim(line);
    return take_file(&line).size > 0;
}

bool script_parse_frame(struct cursor line, struct script_frame *out)
{
    line = span_trim(line);
    if (!to_unsigned(span_take_first_word(&line), HEX, &out->address))
        return false;
    struct cursor file = take_file(&line);
    out->file = unless_unknown(file);
    out->is_unmapped = out->file.size < file.size;
    out->is_inlined = span_equals(out->file, "inlined");
    out->function = unless_unknown(without_offset(line));
    return true;
}

bool script_parse_switch(struct cursor text, enum wait_reason *reason, int32_t *next_tid)
{
    size_t arrow = span_find(text, "==>");
    struct cursor before = span_trim(span_part(text, 0, arrow));
    struct cursor after = span_trim(span_part(text, arrow + strlen("==>"), text.size));
    struct cursor state = span_take_last_word(&before);
    if (span_starts_with(state, "prev_state="))
        state = span_part(state, strlen("prev_state="), state.size);
    *reason = span_starts_with(state, "R") ? WAIT_PREEMPTED : WAIT_BLOCKED;
    if (span_starts_with(state, "D"))
        *reason = WAIT_UNINTERRUPTIBLE;

    // It ends in "next_pid=7 next_prio=120" or in "name:7 [120]".
    size_t priority = MIN(span_find(after, " next_prio="), span_find(after, " ["));
    size_t start = priority;
    while (start && isdigit(after.data[start - 1]))
        start--;
    return to_id(span_part(after, start, priority), next_tid);
}

bool script_take_ids(struct cursor *text, struct task_ids *out)
{
    size_t close = span_find(*text, ")");
    struct cursor pair = span_part(*text, span_find(*text, "(") + 1, close);
    size_t colon = span_find(pair, ":");
    *text = span_part(*text, close + 1, text->size);
    return to_id(span_part(pair, 0, colon), &out->pid) &&
           to_id(span_part(pair, colon + 1, pair.size), &out->tid);
}

// The size of the name in "name=value", or 0.
static size_t field_name_size(struct cursor word)
{
    size_t size = 0;
    while (size < word.size && (isalnum(word.data[size]) || word.data[size] == '_'))
        size++;
    return size < word.size && size < MAX_FIELD_NAME && word.data[size] == '=' ? size : 0;
}

static void add_field(struct cursor field, struct fields_builder *out)
{
    char name[MAX_FIELD_NAME] = {0};
    size_t name_size = field_name_size(field);
    memcpy(name, field.data, name_size);
    struct cursor value = span_part(field, name_size + 1, field.size);
    bool is_negative = span_starts_with(value, "-");
    uint64_t number;
    if (to_unsigned(span_part(value, is_negative, value.size), DECIMAL, &number))
        fields_int(out, name, is_negative ? -(int64_t)number : (int64_t)number);
    else
        fields_text(out, name, (const char *)value.data, value.size);
}

void script_parse_fields(struct cursor text, struct fields_builder *out)
{
    if (text.size && !field_name_size(text)) {
        fields_text(out, "text", (const char *)text.data, text.size);
        return;
    }
    while (text.size) {
        struct cursor field = span_take_first_word(&text);
        while (text.size && !field_name_size(text)) { // a value with spaces
            struct cursor word = span_take_first_word(&text);
            if (!span_equals(word, "==>") && !span_starts_with(word, "[ns]"))
                field.size = (size_t)(word.data + word.size - field.data);
        }
        add_field(field, out);
    }
}
