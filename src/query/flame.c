// `flame`: an SVG for people, and the same pruned tree as rows for the analyzer.
#include "base/output_file.h"
#include "base/system.h"
#include "base/text.h"
#include "query/tree_outline.h"
#include "query/tree_query.h"
#include "report/flame_svg.h"

struct flame_settings {
    struct tree_options tree;
    bool is_callers, is_icicle;
};

static const struct option flame_options[] = {
    {"callers", OPTION_FLAG, offsetof(struct flame_settings, is_callers), NULL,
     "With --focus: draw its callers, not its callees"},
    {"icicle", OPTION_FLAG, offsetof(struct flame_settings, is_icicle), NULL, "Put the root at the top"},
    {0},
};

static const struct option_group flame_groups[] = {
    {flame_options, 0},
    {tree_option_table, offsetof(struct flame_settings, tree)},
    STACK_OPTION_GROUP(struct flame_settings, tree.report.stacks),
    {0},
};

static void add_rows(const struct stack_report *report, const stack_rows *rows)
{
    const char *unit = report->summary->unit;
    const struct result_column columns[] = {
        {"name", NULL, NULL, "The function, group, process or thread"},
        {"depth", NULL, NULL, "Its level; its parent is the nearest earlier row one level up"},
        {"inc", NULL, unit, "What it cost with all that it called"},
        {"exc", NULL, unit, "What it cost itself"},
        {"module", NULL, NULL, "The program or library that it is in"},
        {"kind", NULL, NULL, "app, system, kernel, unknown, process, thread or root"},
        {"baseline_inc", NULL, unit, "Its inclusive cost in the baseline"},
    };
    size_t count = COUNT_OF(columns) - !report->summary->has_baseline;
    result_add_columns(report->result, columns, count);
    ARRAY_EACH (row, rows) {
        const struct value cells[] = {
            TEXT_VALUE(row->name->text),   INTEGER_VALUE(row->depth),
            REAL_VALUE(row->inc),          REAL_VALUE(row->exc),
            TEXT_VALUE(row->name->module), TEXT_VALUE(name_kind_text(row->name->kind)),
            REAL_VALUE(row->baseline_inc),
        };
        memcpy(result_add_row(report->result, row->depth), cells, count * sizeof *cells);
    }
}

// A terminal has no use for the SVG's text.
static bool save_beside_us(const struct query *query, struct result *result, struct error *err)
{
    const char *path = arena_format(&result->arena, "%s.svg", text_base_name(query->paths.items[0]));
    bool ok = output_file_save(path, OUTPUT_SHARED, result->document.data, result->document.size, err);
    result->document.size = 0;
    result_note(result, "Wrote %s; open it in a browser.", path);
    return ok;
}

static bool draw(const struct stack_report *report, const stack_rows *rows, struct error *err)
{
    const struct query *query = report->query;
    const struct flame_settings *settings = query->settings;
    struct result *result = report->result;
    struct flame_style style = {result->notes.items[0], report->summary->unit, report->summary->has_baseline,
                                settings->is_icicle};
    flame_svg_render(rows, &style, &result->document);
    result->document_type = FLAME_MEDIA_TYPE;
    bool is_command = !session_is_closed(query->session);
    if (is_command && query->report.format == REPORT_TEXT && !query->report.output && terminal_width(stdout))
        return save_beside_us(query, result, err);
    return true;
}

static bool run_flame(struct query *query, struct result *result, struct error *err)
{
    struct flame_settings *settings = query->settings;
    if (settings->is_callers && !settings->tree.focus)
        return error_usage(err, "--callers needs --focus NAME");
    settings->tree.report.omits_when = true;
    struct stack_report report;
    struct tree_request request = {.is_callers = settings->is_callers, .min_percent = FLAME_MIN_PERCENT};
    stack_rows rows = {0};
    if (!stack_report_begin(&report, query, &settings->tree.report, result, err) ||
        !tree_request_fill(&request, &report, &settings->tree, err) ||
        !stack_view_tree(report.view, &request, &rows, err))
        return false;
    result->omitted_rows = tree_keep_largest(&rows, query_limit(query));
    bool ok = true;
    if (report.is_for_people)
        ok = draw(&report, &rows, err);
    else
        add_rows(&report, &rows);
    array_free(&rows);
    return ok;
}

const struct query_kind flame_query = {
    {"flame", SECTION_STACKS, "[FILE...] [-o OUT.svg]", "Draw an interactive flame graph",
     "The SVG needs no server. Click a frame to zoom, and type in the box to search. The application's "
     "modules have warm colours and the system's cool ones; with --baseline, red grew and blue shrank. On a "
     "terminal with no -o, it is written to FILE.svg in this folder.\n\n"
     "  culprit flame --preset no-threads -o cpu.svg"},
    flame_groups,
    sizeof(struct flame_settings),
    .run = run_flame,
};
