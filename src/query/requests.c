// `requests`: the latency of each kind of span, and where the time of the slowest went.
#include "analysis/requests.h"

#include <inttypes.h>

#include "analysis/code_kind.h"
#include "base/text.h"
#include "base/units.h"
#include "query/stack_query.h"
#include "report/json_object.h"

enum {
    KIND_ROWS = 25,
    KINDS_EXPLAINED_IN_TEXT = 3,
    KINDS_EXPLAINED = 50,
    STACKS_IN_TEXT = 4,
    STACKS_KEPT = 20,
    FRAMES_IN_TEXT = 4,
};

struct request_settings {
    struct stack_options filters; // only those of `request_options` are set
    int64_t slowest;
};

#define FILTER(member) offsetof(struct request_settings, filters.member)

static const struct option request_options[] = {
    {"span", OPTION_TEXT, FILTER(settings.span), "NAME", "Only spans of this name"},
    {"slowest", OPTION_INTEGER, offsetof(struct request_settings, slowest), "N",
     "Explain this many of the slowest spans of each name", .initial = "3"},
    {"process", OPTION_LIST, FILTER(settings.processes), "NAME|PID", "Only this process"},
    {"start", OPTION_DURATION, FILTER(settings.start), "TIME", "Only spans that begin at this time or later"},
    {"end", OPTION_TEXT, FILTER(end), "TIME", "Only spans that begin at this time or earlier"},
    {0},
};

static const struct option_group request_groups[] = {{request_options, 0}, {0}};

static const struct result_column kind_columns[] = {
    {"name", "Span", NULL, "The name of the spans"},
    {"count", "Count", "spans", "How many there were"},
    {"total_ms", "Total ms", "ms", "Their lengths added up"},
    {"mean_ms", "Mean ms", "ms", "Their mean length"},
    {"p50_ms", "p50", "ms", "Half were shorter than this"},
    {"p90_ms", "p90", "ms", "90% were shorter than this"},
    {"p95_ms", "p95", "ms", "95% were shorter than this"},
    {"p99_ms", "p99", "ms", "99% were shorter than this"},
    {"max_ms", "Max", "ms", "The longest"},
};

static const struct result_column slow_columns[] = {
    {"name", NULL, NULL, "The span's name"},
    {"start_ms", NULL, "ms", "When it began"},
    {"duration_ms", NULL, "ms", "Its length"},
    {"request", NULL, NULL, "The id that it shares with work on other threads"},
    {"process", NULL, NULL, "Its process"},
    {"tid", NULL, NULL, "Its thread"},
    {"cpu_ms", NULL, "ms", "CPU time of the threads that worked on it"},
    {"wait_ms", NULL, "ms", "Time that they waited"},
    {"stacks", NULL, NULL, "The largest parts of both: state, reason, ms, tid and stack"},
};

// What threads did during one span, with the stacks that read the same added up.
struct activity_row {
    const char *state, *reason, *stack;
    int64_t tid;
    double ms;
};
typedef ARRAY(struct activity_row) activity_rows;

struct explainer {
    const struct trace *trace;
    struct result *result, *slowest;
    bool is_for_people;
    span_array related; // the spans that share a request with one that is explained
    enum name_kind *module_kinds;
};

// Innermost first, from where the thread entered the kernel, and out as far as the application's own code.
static void append_short_stack(const struct explainer *explainer, stack_id stack, struct buffer *out)
{
    const struct trace *trace = explainer->trace;
    u32_array frames = {0};
    trace_stack_frames(trace, stack, &frames);
    size_t shown = 0;
    bool has_skipped = false;
    for (size_t i = frames.count; i-- > 0 && shown < FRAMES_IN_TEXT;) {
        enum name_kind kind = explainer->module_kinds[trace_frame(trace, frames.items[i])->module];
        bool is_skipped = shown ? kind != NAME_APP || (i == 0 && has_skipped) : kind == NAME_KERNEL && i > 0;
        if (!is_skipped)
            buffer_printf(out, "%s%s",
                          !shown++      ? ""
                          : has_skipped ? " ← … ← "
                                        : " ← ",
                          trace_frame_name(trace, frames.items[i]));
        has_skipped = is_skipped;
    }
    buffer_puts(out, frames.count ? "" : "(no stack)");
    array_free(&frames);
}

// The sum; null if the trace lacks the table.
static struct value add_activity(const struct explainer *explainer, const struct span *span,
                                 const char *table, const char *state, activity_rows *rows)
{
    struct span_activity activity = span_activity_of(explainer->trace, &explainer->related, span, table);
    struct string_pool texts = {0};
    struct map places = {0};
    struct buffer text = {0};
    ARRAY_EACH (time, &activity.stacks) {
        text.size = 0;
        if (explainer->is_for_people)
            append_short_stack(explainer, time->stack, &text);
        else
            trace_stack_text(explainer->trace, time->stack, &text);
        uint64_t *place =
            map_slot(&places, map_pair(time->thread, string_pool_intern(&texts, text.data, text.size)));
        array_reserve(rows, rows->count + 1);
        if (!*place) {
            array_push(rows,
                       (struct activity_row){state, trace_text(explainer->trace, time->reason),
                                             arena_strdup(&explainer->result->arena, buffer_text(&text)),
                                             trace_thread(explainer->trace, time->thread)->tid});
            *place = rows->count;
        }
        rows->items[*place - 1].ms += time->ms;
    }
    string_pool_free(&texts);
    map_free(&places);
    buffer_free(&text);
    array_free(&activity.stacks);
    return activity.is_known ? REAL_VALUE(activity.ms) : NULL_VALUE;
}

static int compare_activity(const void *left, const void *right)
{
    const struct activity_row *a = left, *b = right;
    return a->ms != b->ms ? COMPARE(b->ms, a->ms) : strcmp(a->stack, b->stack);
}

static struct value number_or_null(int64_t number)
{
    return number == NO_VALUE ? NULL_VALUE : INTEGER_VALUE(number);
}

static struct value stacks_as_json(const activity_rows *rows, struct arena *arena)
{
    struct buffer list = {0};
    for (size_t i = 0; i < MIN(rows->count, STACKS_KEPT); i++) {
        const struct activity_row *row = &rows->items[i];
        const struct result_field members[] = {
            {"state", TEXT_VALUE(row->state)},
            {"reason", row->reason[0] ? TEXT_VALUE(row->reason) : NULL_VALUE},
            {"ms", REAL_VALUE(row->ms)},
            {"tid", number_or_null(row->tid)},
            {"stack", TEXT_VALUE(row->stack)}};
        buffer_printf(&list, "%s%s", i ? ", " : "",
                      json_object_value(members, COUNT_OF(members), arena).text);
    }
    struct value value = JSON_VALUE(arena_format(arena, "[%s]", buffer_text(&list)));
    buffer_free(&list);
    return value;
}

static void show_span(const struct explainer *explainer, const struct span *span, struct value cpu,
                      struct value waits, const activity_rows *rows)
{
    static const struct result_column columns[] = {
        {"ms", NULL, "ms"}, {"state", "State"}, {"tid", "Thread"}, {"stack", "Where"}};
    struct result *section = result_add_section(explainer->result, "slow");
    struct buffer line = {0};
    buffer_printf(&line, "%s at %s took %s", trace_text(explainer->trace, span->name),
                  format_duration(span->start).text, format_duration(span->duration).text);
    if (span->request)
        buffer_printf(&line, " (request %" PRIu64 ")", (uint64_t)span->request);
    if (cpu.kind != VALUE_NULL)
        buffer_printf(&line, "; %s on a CPU", format_duration(ms_to_ns(cpu.real)).text);
    if (waits.kind != VALUE_NULL)
        buffer_printf(&line, "; %s waiting", format_duration(ms_to_ns(waits.real)).text);
    result_note(section, "%s", buffer_text(&line));
    buffer_free(&line);
    if (rows->count)
        result_add_columns(section, columns, COUNT_OF(columns));
    for (size_t i = 0; i < MIN(rows->count, STACKS_IN_TEXT); i++)
        RESULT_ROW(section, 0, REAL_VALUE(rows->items[i].ms),
                   TEXT_VALUE(rows->items[i].reason[0] ? rows->items[i].reason : rows->items[i].state),
                   number_or_null(rows->items[i].tid), TEXT_VALUE(rows->items[i].stack));
}

static void explain(const struct explainer *explainer, const struct span *span)
{
    const struct trace *trace = explainer->trace;
    const struct thread *thread = trace_thread(trace, span->thread);
    activity_rows rows = {0};
    struct value cpu = add_activity(explainer, span, "cpu", "cpu", &rows);
    struct value waits = add_activity(explainer, span, "waits", "wait", &rows);
    array_sort(&rows, compare_activity);
    if (waits.kind == VALUE_NULL)
        result_hint(explainer->result, "To see where they waited, record with --profile cpu,waits.");
    if (explainer->is_for_people)
        show_span(explainer, span, cpu, waits, &rows);
    else
        RESULT_ROW(explainer->slowest, 0, TEXT_VALUE(trace_text(trace, span->name)),
                   REAL_VALUE(ns_to_ms(span->start)), REAL_VALUE(ns_to_ms(span->duration)),
                   span->request ? value_from_unsigned((uint64_t)span->request, &explainer->result->arena)
                                 : NULL_VALUE,
                   TEXT_VALUE(trace_text(trace, trace_process(trace, thread->process)->name)),
                   number_or_null(thread->tid), cpu, waits, stacks_as_json(&rows, &explainer->result->arena));
    array_free(&rows);
}

static void explain_slowest(const struct query *query, const struct trace *trace, const span_array *all,
                            const span_kinds *kinds, struct result *result)
{
    const struct request_settings *settings = query->settings;
    struct explainer explainer = {trace, result, .is_for_people = query->report.format != REPORT_JSON,
                                  .module_kinds = code_kinds_of_modules(trace)};
    if (!explainer.is_for_people) {
        explainer.slowest = result_add_section(result, "slowest");
        result_add_columns(explainer.slowest, slow_columns, COUNT_OF(slow_columns));
    }
    span_array chosen = {0};
    struct map requests = {0};
    for (size_t k = 0;
         k < MIN(kinds->count, explainer.is_for_people ? KINDS_EXPLAINED_IN_TEXT : KINDS_EXPLAINED); k++)
        for (size_t i = 0; i < MIN(kinds->items[k].count, (size_t)settings->slowest); i++) {
            array_push(&chosen, kinds->items[k].spans[i]);
            map_put(&requests, (uint64_t)array_last(&chosen)->request, 1);
        }
    ARRAY_EACH (span, all)
        if (span->request && map_get(&requests, (uint64_t)span->request))
            array_push(&explainer.related, *span);
    ARRAY_EACH (span, &chosen)
        explain(&explainer, span);
    array_free(&chosen);
    map_free(&requests);
    array_free(&explainer.related);
    free(explainer.module_kinds);
}

static void add_kinds(const struct trace *trace, const span_kinds *kinds, struct result *result)
{
    static const double percents[] = {50, 90, 95, 99, 100};
    result_add_columns(result, kind_columns, COUNT_OF(kind_columns));
    ARRAY_EACH (kind, kinds) {
        struct value *cell = result_add_row(result, 0);
        *cell++ = TEXT_VALUE(trace_text(trace, kind->spans->name));
        *cell++ = INTEGER_VALUE(kind->count);
        *cell++ = REAL_VALUE(kind->total_ms);
        *cell++ = REAL_VALUE(kind->total_ms / (double)kind->count);
        for (size_t i = 0; i < COUNT_OF(percents); i++)
            *cell++ = REAL_VALUE(span_kind_percentile(kind, percents[i]));
    }
}

static void add_hint(const struct query *query, const char *span, struct result *result)
{
    struct buffer line = {0};
    ARRAY_EACH (path, &query->paths) {
        text_append_shell_word(&line, *path);
        buffer_putc(&line, ' ');
    }
    buffer_puts(&line, "--span ");
    text_append_shell_word(&line, span);
    result_hint(result, "All of the first kind together: culprit tree %s", buffer_text(&line));
    buffer_free(&line);
}

static bool run_requests(struct query *query, struct result *result, struct error *err)
{
    const struct request_settings *settings = query->settings;
    struct stack_settings filters;
    const struct trace *trace =
        stack_options_settings(&settings->filters, &filters, err) ? query_trace(query, result, err) : NULL;
    if (!trace)
        return false;
    span_array all = {0}, chosen = {0};
    spans_read(trace, &all);
    bool ok = spans_select(trace, &all, filters.span, &chosen, err);
    spans_filter(trace, &filters, &chosen);
    span_kinds kinds = requests_by_name(&chosen);
    add_kinds(trace, &kinds, result);
    if (kinds.count) {
        explain_slowest(query, trace, &all, &kinds, result);
        add_hint(query, trace_text(trace, kinds.items[0].spans->name), result);
    } else {
        result_warn(result, "no span passes --process, --start and --end");
    }
    array_free(&kinds);
    array_free(&chosen);
    array_free(&all);
    return ok;
}

const struct query_kind requests_query = {
    {"requests", SECTION_EXPLORE, "[FILE...]", "Show the latency of spans, and explain the slowest",
     "A span is a row of `events` with a duration. The slowest of each name are shown with the stacks on "
     "which their thread ran and waited, and so did any other thread while it worked on the same request "
     "id.\n\n"
     "  culprit requests --span checkout --slowest 10\n"
     "  culprit tree --of wall --span checkout"},
    request_groups,
    sizeof(struct request_settings),
    .text_limit = KIND_ROWS,
    .run = run_requests,
};
