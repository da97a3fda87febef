#include "query/stack_report.h"

#include <math.h>

#include "base/text.h"
#include "base/units.h"
#include "report/describe.h"

enum {
    PERCENT = 100,
    FILES_NAMED = 3,
    FILES_WITH_WHEN = 2, // When needs every sample in memory, so more files get it only when asked
};

const struct option stack_report_option_table[] = {
    {"when", OPTION_FLAG, offsetof(struct stack_report_options, shows_when), NULL,
     "Show the When, First and Last columns in text too"},
    {0},
};

bool error_needs_focus(const struct query *query, struct error *err)
{
    error_usage(err, "%s needs --focus NAME; `culprit top` lists the names", query->kind->manual.name);
    err->option = "focus";
    return false;
}

static void add_heading(const struct stack_report *report)
{
    const struct stack_summary *summary = report->summary;
    struct arena *arena = &report->result->arena;
    struct buffer line = {0};
    buffer_printf(&line, "%s in %s", describe_measure(summary, arena),
                  describe_files(&report->query->paths, arena));
    if (summary->has_baseline)
        buffer_printf(&line, " minus %s: %s - %s =", describe_files(&report->options->baselines, arena),
                      describe_amount(summary->total + summary->baseline_total, summary->unit, arena),
                      describe_amount(summary->baseline_total, summary->unit, arena));
    else
        buffer_putc(&line, ':');
    buffer_printf(&line, " %s", describe_amount(summary->total, summary->unit, arena));
    if (!summary->has_baseline && strcmp(summary->weight, "count") != 0)
        buffer_printf(&line, " (%s %s%s)", format_count(llround(summary->count)).text,
                      summary->rows_are_totals ? "row" : "sample", summary->count == 1 ? "" : "s");
    if (summary->start)
        buffer_printf(&line, " from %s to %s", format_duration(summary->start).text,
                      format_duration(summary->end).text);
    else if (summary->length)
        buffer_printf(&line, " over %s", format_duration(summary->length).text);
    result_note(report->result, "%s", buffer_text(&line));
    if (summary->has_baseline)
        result_note(report->result, "Each figure is a change, and percentages are of the baseline's total.");
    buffer_free(&line);
}

bool stack_report_begin(struct stack_report *report, struct query *query,
                        const struct stack_report_options *options, struct result *result, struct error *err)
{
    enum report_format format = query->report.format;
    bool is_for_people = format != REPORT_JSON && format != REPORT_CSV;
    size_t files = query->paths.count + options->stacks.baselines.count;
    *report = (struct stack_report){query, &options->stacks, result, .is_for_people = is_for_people};
    report->wants_when =
        options->shows_when || (!is_for_people && !options->omits_when && files <= FILES_WITH_WHEN);
    report->view = stack_query_view(query, &options->stacks, report->wants_when, result, err);
    if (!report->view)
        return false;
    const struct stack_summary *summary = report->summary = stack_view_summary(report->view);
    result_add_field(result, "count", REAL_VALUE(summary->count));
    if (summary->has_baseline)
        result_add_field(result, "baseline_total", REAL_VALUE(summary->baseline_total));
    result_add_field(result, "start_ms", REAL_VALUE(ns_to_ms(summary->start)));
    result_add_field(result, "end_ms", REAL_VALUE(ns_to_ms(summary->end)));
    add_heading(report);
    return true;
}

enum row_field {
    ROW_NAME,
    ROW_ROLE,
    ROW_EXC,
    ROW_INC,
    ROW_EXC_PERCENT,
    ROW_INC_PERCENT,
    ROW_EXC_COUNT,
    ROW_INC_COUNT,
    ROW_FOLD,
    ROW_BASELINE,
    ROW_WHEN,
    ROW_FIRST,
    ROW_LAST,
    ROW_MODULE,
    ROW_KIND,
    ROW_HAS_CHILDREN,
    ROW_FIELDS
};

// A unit of "" stands for the view's own.
static const struct result_column columns[ROW_FIELDS] = {
    [ROW_NAME] = {"name", "Name", NULL, "The function, group, process or thread"},
    [ROW_ROLE] = {"role", "Role", NULL, "caller, focus or callee"},
    [ROW_EXC] = {"exc", "Self", "", "Exclusive: what it cost itself, without what it called"},
    [ROW_INC] = {"inc", "Total", "", "Inclusive: what it cost with all that it called"},
    [ROW_EXC_PERCENT] = {"exc_percent", "Self %", "%", "Its exclusive share of the total"},
    [ROW_INC_PERCENT] = {"inc_percent", "Total %", "%", "Its inclusive share of the total"},
    [ROW_EXC_COUNT] = {"exc_count", NULL, NULL, "Samples that end in it"},
    [ROW_INC_COUNT] = {"inc_count", NULL, NULL, "Samples that have it on their stack"},
    [ROW_FOLD] = {"fold", "Folded", "",
                  "The part of its exclusive cost that came from frames folded into it"},
    [ROW_BASELINE] = {"baseline_inc", "Before", "", "Its inclusive cost in the baseline"},
    [ROW_WHEN] = {"when", "When", NULL,
                  "Its cost in 32 slices of time: _ is none, 0-9 tenths of a CPU, A one CPU", SHOW_WHOLE},
    [ROW_FIRST] = {"first_ms", "First ms", "ms", "When its first sample began"},
    [ROW_LAST] = {"last_ms", "Last ms", "ms", "When its last sample ended"},
    [ROW_MODULE] = {"module", NULL, NULL, "The program or library that it is in"},
    [ROW_KIND] = {"kind", NULL, NULL, "app, system, kernel, unknown, process, thread or root"},
    [ROW_HAS_CHILDREN] = {"has_children", NULL, NULL, "Whether it can be unfolded"},
};

static struct value time_value(int64_t time)
{
    return time == NO_VALUE ? NULL_VALUE : REAL_VALUE(ns_to_ms(MAX(time, 0)));
}

static void fill_fields(const struct stack_report *report, const struct stack_row *row, struct value *values)
{
    static const char *const roles[] = {
        [ROLE_FOCUS] = "focus", [ROLE_CALLER] = "caller", [ROLE_CALLEE] = "callee"};
    // A share of the difference, as PerfView has it, misleads a reader where the totals are close.
    bool is_of_baseline = report->is_for_people && report->summary->has_baseline;
    double total = fabs(is_of_baseline ? report->summary->baseline_total : report->summary->total);
    values[ROW_NAME] = TEXT_VALUE(row->name->text);
    values[ROW_ROLE] = TEXT_VALUE(roles[row->role]);
    values[ROW_EXC] = REAL_VALUE(row->exc);
    values[ROW_INC] = REAL_VALUE(row->inc);
    values[ROW_EXC_PERCENT] = total > 0 ? REAL_VALUE(PERCENT * row->exc / total) : NULL_VALUE;
    values[ROW_INC_PERCENT] = total > 0 ? REAL_VALUE(PERCENT * row->inc / total) : NULL_VALUE;
    values[ROW_EXC_COUNT] = REAL_VALUE(row->exc_count);
    values[ROW_INC_COUNT] = REAL_VALUE(row->inc_count);
    values[ROW_FOLD] = REAL_VALUE(row->fold);
    values[ROW_BASELINE] = REAL_VALUE(row->baseline_inc);
    values[ROW_WHEN] =
        row->when[0] ? TEXT_VALUE(arena_strdup(&report->result->arena, row->when)) : NULL_VALUE;
    values[ROW_FIRST] = time_value(row->first);
    values[ROW_LAST] = time_value(row->last);
    values[ROW_MODULE] = TEXT_VALUE(row->name->module);
    values[ROW_KIND] = TEXT_VALUE(name_kind_text(row->name->kind));
    values[ROW_HAS_CHILDREN] = BOOL_VALUE(row->has_children);
}

static bool has_field(const struct stack_report *report, enum row_layout layout, const stack_rows *rows,
                      enum row_field field)
{
    bool is_folded = false;
    switch (field) {
    case ROW_ROLE:
        return layout == LAYOUT_ROLES;
    case ROW_BASELINE:
        return report->summary->has_baseline;
    case ROW_HAS_CHILDREN:
        return layout == LAYOUT_TREE || layout == LAYOUT_CALLERS;
    case ROW_EXC:
    case ROW_EXC_PERCENT:
        return !report->is_for_people || layout != LAYOUT_CALLERS;
    case ROW_WHEN:
    case ROW_FIRST:
    case ROW_LAST:
        return !report->is_for_people || report->wants_when;
    case ROW_FOLD:
        ARRAY_EACH (row, rows)
            is_folded |= row->fold != 0;
        return !report->is_for_people || (is_folded && layout == LAYOUT_LIST);
    default:
        return true;
    }
}

// People read the numbers first, and the name last, where its length disturbs nothing.
static u32_array choose_fields(const struct stack_report *report, enum row_layout layout,
                               const stack_rows *rows)
{
    static const enum row_field list_order[] = {ROW_EXC_PERCENT, ROW_EXC,  ROW_INC_PERCENT, ROW_INC,
                                                ROW_BASELINE,    ROW_FOLD, ROW_WHEN,        ROW_FIRST,
                                                ROW_LAST,        ROW_NAME};
    static const enum row_field tree_order[] = {ROW_INC_PERCENT, ROW_INC,  ROW_BASELINE, ROW_EXC_PERCENT,
                                                ROW_EXC,         ROW_WHEN, ROW_FIRST,    ROW_LAST,
                                                ROW_ROLE,        ROW_NAME};
    const enum row_field *order = layout == LAYOUT_LIST ? list_order : tree_order;
    u32_array fields = {0};
    for (uint32_t i = 0; i < (report->is_for_people ? COUNT_OF(list_order) : ROW_FIELDS); i++) {
        enum row_field field = report->is_for_people ? order[i] : i;
        if (has_field(report, layout, rows, field))
            array_push(&fields, field);
    }
    return fields;
}

// A tree is mostly zeros in its exclusive columns, and reads better without them.
static bool is_left_blank(const struct stack_report *report, enum row_layout layout, enum row_field field,
                          struct value value)
{
    bool is_exclusive = field == ROW_EXC || field == ROW_EXC_PERCENT;
    return report->is_for_people && (field == ROW_FOLD || (is_exclusive && layout != LAYOUT_LIST)) &&
           value.kind == VALUE_REAL && value.real == 0;
}

void stack_report_rows(struct stack_report *report, enum row_layout layout, const stack_rows *rows,
                       const char *const *labels)
{
    struct result *result = report->result;
    if (report->is_for_people && report->summary->why_empty) {
        result->notes.count = 1;
        result->hints.count = 0;
        return;
    }
    u32_array fields = choose_fields(report, layout, rows);
    ARRAY_EACH (field, &fields) {
        struct result_column column = columns[*field];
        if (column.unit && !column.unit[0]) {
            column.unit = report->summary->unit;
            column.title = arena_format(&result->arena, "%s %s", column.title, column.unit);
        }
        if (*field == ROW_NAME && !labels && has_field(report, layout, rows, ROW_HAS_CHILDREN))
            column.flags |= SHOW_AS_TREE;
        result_add_column(result, column);
    }
    for (size_t i = 0; i < rows->count; i++) {
        struct value values[ROW_FIELDS] = {0};
        if (rows->items[i].name)
            fill_fields(report, &rows->items[i], values);
        if (labels)
            values[ROW_NAME] = TEXT_VALUE(labels[i]);
        struct value *cell = result_add_row(result, rows->items[i].depth);
        ARRAY_EACH (field, &fields)
            *cell++ = is_left_blank(report, layout, *field, values[*field]) ? NULL_VALUE : values[*field];
    }
    array_free(&fields);
}

void stack_report_hint(const struct stack_report *report, const char *purpose, const char *command,
                       const struct stack_name *focus)
{
    const text_array *paths = &report->query->paths;
    struct buffer line = {0};
    const char *own_options = strchr(command, ' ');
    buffer_printf(&line, "%-20s culprit %.*s", purpose, (int)strcspn(command, " "), command);
    for (size_t i = 0; paths->count <= FILES_NAMED && i < paths->count; i++) {
        buffer_putc(&line, ' ');
        text_append_shell_word(&line, paths->items[i]);
    }
    if (paths->count > FILES_NAMED)
        buffer_puts(&line, " FILE...");
    stack_options_append(report->options, &line);
    if (focus) {
        buffer_puts(&line, " --focus ");
        text_append_shell_word(&line, focus->text);
    }
    result_hint(report->result, "%s%s", buffer_text(&line), own_options ? own_options : "");
    buffer_free(&line);
}
