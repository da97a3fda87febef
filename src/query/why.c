// `why`: the findings of automatic diagnosis, as rows for programs and as paragraphs for people.
#include "analysis/diagnosis/diagnosis.h"
#include "base/text.h"
#include "base/units.h"
#include "query/query.h"
#include "report/describe.h"

enum {
    FINDINGS_SHOWN = 5,
    TEXT_WIDTH = 100,
    LABEL_WIDTH = 13 // with the indent
};

static const struct option why_options[] = {
    {"process", OPTION_LIST, offsetof(struct diagnosis_request, processes), "NAME|PID", "Only this process"},
    {"start", OPTION_DURATION, offsetof(struct diagnosis_request, start), "TIME",
     "From this time: ms, or with a unit as in 2.5s"},
    {"end", OPTION_DURATION, offsetof(struct diagnosis_request, end), "TIME", "Up to this time"},
    {0},
};

static const struct option_group why_groups[] = {{why_options, 0}, {0}};

static const struct result_column columns[] = {
    {"kind", NULL, NULL, "What sort of problem it is"},
    {"summary", NULL, NULL, "What happened, and who is to blame"},
    {"culprit", NULL, NULL, "The frame to blame"},
    {"file", NULL, NULL, "Its source file"},
    {"line", NULL, NULL, "The line where the cost arises"},
    {"process", NULL, NULL, "The culprit's process"},
    {"pid", NULL, NULL, "Its id"},
    {"start_ms", NULL, "ms", "When it began"},
    {"end_ms", NULL, "ms", "When it ended"},
    {"cost", NULL, NULL, "What it cost, in `unit`"},
    {"unit", NULL, NULL, "ms or bytes"},
    {"evidence", NULL, NULL, "The figures behind it"},
    {"path", NULL, NULL, "The calls that lead to the culprit, and on from it"},
    {"table", NULL, NULL, "The table that the evidence is in"},
    {"command", NULL, NULL, "Shows the evidence"},
};

static void add_row(struct result *result, const struct finding *finding)
{
    RESULT_ROW(result, 0, TEXT_VALUE(finding->kind), TEXT_VALUE(finding->summary),
               TEXT_VALUE(finding->culprit), TEXT_VALUE(finding->file),
               finding->line ? INTEGER_VALUE(finding->line) : NULL_VALUE, TEXT_VALUE(finding->process),
               finding->pid == NO_VALUE ? NULL_VALUE : INTEGER_VALUE(finding->pid),
               REAL_VALUE(ns_to_ms(finding->start)), REAL_VALUE(ns_to_ms(finding->end)),
               REAL_VALUE(finding->cost), TEXT_VALUE(finding->unit), TEXT_VALUE(finding->evidence),
               TEXT_VALUE(finding->path), TEXT_VALUE(finding->table), TEXT_VALUE(finding->command));
}

// A name with a line break in it must not begin a line of its own.
static void append_line(struct buffer *out, const char *label, const char *text)
{
    buffer_printf(out, "   %-*s", LABEL_WIDTH - 3, label);
    text_append_printable(out, text);
    buffer_putc(out, '\n');
}

// Goes on from column `indent`, breaking lines between words.
static void append_wrapped(struct buffer *out, size_t indent, const char *text, struct arena *arena)
{
    text_array words = {0};
    text_split(text, ' ', arena, &words);
    size_t column = indent;
    ARRAY_EACH (word, &words) {
        if (column > indent && column + text_width(*word) >= TEXT_WIDTH) {
            buffer_putc(out, '\n');
            buffer_repeat(out, ' ', column = indent);
        } else if (column > indent) {
            buffer_putc(out, ' ');
            column++;
        }
        text_append_printable(out, *word);
        column += text_width(*word);
    }
    buffer_putc(out, '\n');
    array_free(&words);
}

static void append_paragraph(struct result *result, const char *label, const char *text)
{
    if (!text[0])
        return;
    buffer_printf(&result->prose, "   %-*s", LABEL_WIDTH - 3, label);
    append_wrapped(&result->prose, LABEL_WIDTH, text, &result->arena);
}

static void append_finding(struct result *result, size_t number, const struct finding *finding)
{
    struct buffer *out = &result->prose;
    struct arena *arena = &result->arena;
    buffer_printf(out, "%s%zu. ", number > 1 ? "\n" : "", number);
    append_wrapped(out, 3, finding->summary, arena);
    append_line(out, "Culprit",
                finding->line ? arena_format(arena, "%s at %s:%u", finding->culprit, finding->file,
                                             (unsigned)finding->line)
                              : finding->culprit);
    if (strstr(finding->path, " > "))
        append_paragraph(result, "Calls", finding->path);
    if (finding->unit[0])
        append_line(out, "Cost",
                    arena_format(arena, "%s, from %s to %s (%s)",
                                 describe_amount(finding->cost, finding->unit, arena),
                                 format_duration(finding->start).text, format_duration(finding->end).text,
                                 finding->kind));
    append_paragraph(result, "Evidence", finding->evidence);
    append_line(out, "See", finding->command);
}

static void add_advice(struct result *result, const struct diagnosis *diagnosis)
{
    struct buffer list = {0};
    buffer_putc(&list, '[');
    ARRAY_EACH (advice, &diagnosis->advice) {
        result_hint(result, "%s", *advice);
        buffer_puts(&list, list.size > 1 ? ", " : "");
        text_append_json(&list, *advice);
    }
    buffer_putc(&list, ']');
    result_add_field(result, "advice", JSON_VALUE(arena_strdup(&result->arena, buffer_text(&list))));
    buffer_free(&list);
}

static void release_diagnosis(void *diagnosis)
{
    diagnosis_free(diagnosis);
}

static bool check_not_empty(const struct trace *trace, struct error *err)
{
    ARRAY_EACH (table, &trace->tables)
        if ((*table)->time && (*table)->row_count)
            return true;
    return trace_refuse_empty(trace, "events", err);
}

static bool run_why(struct query *query, struct result *result, struct error *err)
{
    struct diagnosis_request request = *(const struct diagnosis_request *)query->settings;
    request.paths = query->paths;
    const struct trace *trace = query_trace(query, result, err);
    struct diagnosis *diagnosis = result->source = arena_alloc(&result->arena, sizeof *diagnosis);
    result->release_source = release_diagnosis;
    if (!trace || !check_not_empty(trace, err) || !diagnose(trace, &request, diagnosis, err))
        return false;
    result->name = "findings";
    result_add_columns(result, columns, COUNT_OF(columns));
    for (size_t i = 0; i < diagnosis->findings.count; i++) {
        add_row(result, &diagnosis->findings.items[i]);
        if (i < query_limit(query))
            append_finding(result, i + 1, &diagnosis->findings.items[i]);
    }
    if (!diagnosis->findings.count)
        buffer_puts(&result->prose, "Nothing stands out in what was recorded.\n");
    ARRAY_EACH (warning, &diagnosis->warnings)
        result_warn(result, "%s", *warning);
    add_advice(result, diagnosis);
    return true;
}

const struct query_kind why_query = {
    {"why", SECTION_EXPLORE, "[FILE...]", "Find what went wrong, and name the code to blame",
     "It looks for hot paths, CPU spikes and climbs, spinning, starved and stalled threads, contended locks, "
     "wasteful file calls, a saturated disk, paging, growing memory, and heavy GC or JIT. Findings come "
     "worst first, each with a command that shows its evidence. It says what else to record.\n\n"
     "  culprit record --profile cpu,waits,files -- ./server\n"
     "  culprit why\n"
     "  culprit why trace.etl.zip --process Server --start 10s"},
    why_groups,
    sizeof(struct diagnosis_request),
    .text_limit = FINDINGS_SHOWN,
    .run = run_why,
};
