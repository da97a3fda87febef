// The `html` format of `export`: works out what the report shows.
#include <inttypes.h>

#include "analysis/timeline/graphs.h"
#include "formats/format.h"
#include "query/stack_query.h"
#include "query/tree_outline.h"
#include "report/flame_svg.h"
#include "report/html_report.h"
#include "trace/schemas.h"

// These keep the file small whatever the trace's size.
enum {
    TOP_ROWS = 20,
    FINDING_ROWS = 5,
    FLAME_FRAMES = 1500,
    PROCESSES = 8,
    BUCKETS = 300,
};

struct draft {
    const struct write_request *request;
    struct html_report report;
    struct diagnosis diagnosis;
    struct series_set cpu;
    ARRAY(struct html_top) finding_tops;
    ARRAY(struct stack_view *) views;
    struct result scratch; // for its warnings and its arena
};

static const struct stack_view *add_view(struct draft *draft, const struct stack_settings *settings,
                                         size_t rows, struct html_top *top, struct error *err)
{
    struct stack_view *view = stack_view_create(draft->request->trace, settings, err);
    if (!view)
        return NULL;
    array_push(&draft->views, view);
    top->summary = stack_view_summary(view);
    stack_view_top(view, (struct top_request){.limit = rows, .hides_owners = true}, &top->rows);
    return view;
}

static bool has_stacks(const struct trace *trace)
{
    ARRAY_EACH (table, &trace->tables)
        if ((*table)->stack && (*table)->row_count)
            return true;
    return false;
}

static bool add_stacks(struct draft *draft, struct error *err)
{
    const struct sample_choice *samples = &draft->request->samples;
    if (!samples->of && !has_stacks(draft->request->trace))
        return true;
    struct stack_settings settings = {samples->of, samples->weight, samples->counts_freed};
    array_push(&settings.presets, "no-threads");
    const struct stack_view *view = add_view(draft, &settings, TOP_ROWS, &draft->report.top, err);
    array_free(&settings.presets);
    struct tree_request request = {.min_percent = FLAME_MIN_PERCENT};
    if (!view || !stack_view_tree(view, &request, &draft->report.flame, err))
        return false;
    tree_keep_largest(&draft->report.flame, FLAME_FRAMES);
    stack_query_warn(view, &draft->scratch);
    return true;
}

static void add_finding_top(struct draft *draft, const struct finding *finding, struct html_top *top)
{
    struct stack_settings settings = {
        .of = finding->table,
        .start = finding->start,
        .end = finding->end,
        .has_end = finding->end > finding->start,
    };
    if (finding->pid > 0)
        array_push(&settings.processes, arena_format(&draft->scratch.arena, "%" PRId64, finding->pid));
    struct error no_stacks; // a finding about counters has only its words
    add_view(draft, &settings, FINDING_ROWS, top, &no_stacks);
    array_free(&settings.processes);
}

static bool add_findings(struct draft *draft, struct error *err)
{
    struct diagnosis_request request = {0};
    array_push(&request.paths, draft->request->title);
    bool ok = diagnose(draft->request->trace, &request, &draft->diagnosis, err);
    array_free(&request.paths);
    ARRAY_EACH (warning, &draft->diagnosis.warnings)
        result_warn(&draft->scratch, "%s", *warning);
    array_resize(&draft->finding_tops, draft->diagnosis.findings.count);
    for (size_t i = 0; i < draft->finding_tops.count; i++)
        add_finding_top(draft, &draft->diagnosis.findings.items[i], &draft->finding_tops.items[i]);
    draft->report.finding_tops = draft->finding_tops.items;
    return ok;
}

static bool add_cpu_graph(struct draft *draft, struct error *err)
{
    const struct trace *trace = draft->request->trace;
    const struct table *cpu = trace_measures_cpu(trace) ? trace_find_table(trace, cpu_schema.name) : NULL;
    if (!cpu || !cpu->time || !cpu->weight || cpu->weight->type != COLUMN_DURATION || !table_has_times(cpu))
        return true;
    struct series_request request = {
        .table = cpu,
        .measure = MEASURE_BUSY,
        .value = cpu->weight,
        .by = cpu->process,
        .axis = draft->report.axis,
        .limit = PROCESSES,
    };
    return series_set_build(&request, &draft->cpu, err);
}

static void draft_free(struct draft *draft)
{
    ARRAY_EACH (top, &draft->finding_tops)
        array_free(&top->rows);
    array_free(&draft->finding_tops);
    array_free(&draft->report.top.rows);
    array_free(&draft->report.flame);
    ARRAY_EACH (view, &draft->views)
        stack_view_release(*view);
    array_free(&draft->views);
    series_set_free(&draft->cpu);
    diagnosis_free(&draft->diagnosis);
    result_free(&draft->scratch);
}

static bool write_html(const struct write_request *request, struct output_file *file, struct error *err)
{
    const struct trace *trace = request->trace;
    struct draft draft = {request};
    draft.report = (struct html_report){
        .trace = trace,
        .title = request->title,
        .shows_arguments = request->keeps_arguments,
        .warnings = &draft.scratch.warnings,
        .diagnosis = &draft.diagnosis,
        .axis = {trace->begin, MAX(trace->duration, trace->begin + 1), BUCKETS},
        .cpu = &draft.cpu,
    };
    result_warn_of_loss(&draft.scratch, trace);
    bool ok = add_findings(&draft, err) && add_cpu_graph(&draft, err) && add_stacks(&draft, err);
    if (ok) {
        struct buffer page = {0};
        html_report_render(&draft.report, &page);
        ok = output_file_write(file, page.data, page.size, err);
        buffer_free(&page);
    }
    draft_free(&draft);
    return ok;
}

const struct format_writer html_writer = {
    .name = "html",
    .description = "a report that stands alone",
    .endings = (const char *const[]){".html", ".htm", NULL},
    .write = write_html,
};
