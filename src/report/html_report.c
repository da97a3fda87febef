#include "report/html_report.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "base/units.h"
#include "report/describe.h"
#include "report/flame_svg.h"

#define PERCENT 100.0
#define LEAST_PERCENT 0.05 // what would be shown as 0.0
#define OTHERS_COLOUR "#b9c0ca"

enum {
    GRAPH_HEIGHT = 1000 // in the SVG's own units
};

static const char *const series_colours[] = {"#4c82ee", "#f0893c", "#35b08b", "#e5606a",
                                             "#9a76e0", "#e3b92f", "#3fb4d6", "#dd74b8"};

struct page {
    const struct html_report *report;
    struct buffer *out;
    struct arena arena;
};

// Text between two pieces of markup.
static void put(struct page *page, const char *before, const char *text, const char *after)
{
    buffer_puts(page->out, before);
    text_append_markup(page->out, text);
    buffer_puts(page->out, after);
}

static void put_if_any(struct page *page, const char *before, const char *text, const char *after)
{
    if (*text)
        put(page, before, text, after);
}

static void put_head(struct page *page)
{
    const struct trace *trace = page->report->trace;
    buffer_puts(page->out,
                "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
                "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                "<meta http-equiv=\"Content-Security-Policy\" "
                "content=\"default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n");
    put(page, "<title>", page->report->title, " · culprit</title>\n");
    buffer_printf(page->out, "<style>\n%s</style>\n", html_report_style);
    put(page, "<h1>", page->report->title, "</h1>\n");
    put(page, "<p class=\"muted\">",
        trace_knows_duration(trace) ? format_duration(trace->duration - trace->begin).text
                                    : "Duration unknown",
        "");
    if (trace->start_unix_ns)
        put(page, " · ", format_utc(trace->start_unix_ns).text, "");
    put_if_any(page, " · ", trace_fact(trace, FACT_HOST), "");
    put_if_any(page, " · ", trace_fact(trace, FACT_SYSTEM), "");
    if (trace->cpu_count)
        buffer_printf(page->out, " · %" PRIu32 " CPU%s", trace->cpu_count, trace->cpu_count == 1 ? "" : "s");
    buffer_puts(page->out, "</p>\n");
}

static void put_findings(struct page *page)
{
    const struct diagnosis *diagnosis = page->report->diagnosis;
    buffer_puts(page->out, "<section id=\"findings\"><h2>Findings</h2>\n");
    if (!diagnosis->findings.count)
        buffer_puts(page->out, "<p>Nothing stands out.</p>\n");
    buffer_puts(page->out, "<ol>\n");
    for (size_t i = 0; i < diagnosis->findings.count; i++) {
        put(page, "<li>", diagnosis->findings.items[i].summary, "");
        buffer_printf(page->out, " <a href=\"#finding-%zu\">See the evidence</a></li>\n", i + 1);
    }
    buffer_puts(page->out, "</ol>\n");
    ARRAY_EACH (advice, &diagnosis->advice)
        put(page, "<p class=\"muted\">", *advice, "</p>\n");
    buffer_puts(page->out, "</section>\n");
}

static void put_warnings(struct page *page)
{
    if (!page->report->warnings->count)
        return;
    buffer_puts(page->out, "<section class=\"warnings\"><h2>Warnings</h2><ul>\n");
    ARRAY_EACH (warning, page->report->warnings)
        put(page, "<li>", *warning, "</li>\n");
    buffer_puts(page->out, "</ul></section>\n");
}

static void put_share(struct page *page, double percent)
{
    buffer_printf(page->out, "<td class=\"bar\" style=\"--share: %.0f%%\">%.1f%%</td>",
                  fmin(fabs(percent), PERCENT), percent);
}

// The series come first, and the others last.
static const struct series *layer_at(const struct series_set *cpu, size_t index)
{
    return index < cpu->series.count ? &cpu->series.items[index] : &cpu->rest;
}

static const char *layer_colour(const struct series_set *cpu, size_t index)
{
    return index < cpu->series.count ? series_colours[index % COUNT_OF(series_colours)] : OTHERS_COLOUR;
}

static double height_through(const struct series_set *cpu, size_t last_layer, size_t bucket)
{
    double height = 0;
    for (size_t i = 0; i <= last_layer; i++)
        height += layer_at(cpu, i)->values[bucket];
    return height;
}

// Each layer is filled down to the axis, the tallest first.
static void put_cpu_graph(struct page *page)
{
    const struct series_set *cpu = page->report->cpu;
    const struct time_axis *axis = &page->report->axis;
    double peak = 0;
    for (size_t bucket = 0; bucket < axis->buckets; bucket++)
        peak = fmax(peak, height_through(cpu, cpu->series.count, bucket));
    buffer_printf(page->out,
                  "<h2>CPU over time <span class=\"muted\">· the peak is %.0f%% of one CPU</span></h2>\n"
                  "<svg class=\"graph\" viewBox=\"0 -%d %zu %d\" preserveAspectRatio=\"none\">\n",
                  peak * PERCENT, GRAPH_HEIGHT, axis->buckets, GRAPH_HEIGHT);
    for (size_t layer = cpu->series.count + 1; layer-- > 0;) {
        buffer_printf(page->out, "<path fill=\"%s\" d=\"M0 0", layer_colour(cpu, layer));
        for (size_t bucket = 0; bucket < axis->buckets; bucket++)
            buffer_printf(page->out, "V%.0fh1", -GRAPH_HEIGHT * height_through(cpu, layer, bucket) / peak);
        buffer_puts(page->out, "V0z\"/>\n");
    }
    buffer_printf(
        page->out, "</svg><div class=\"axis muted\"><span>%s</span><span>%s</span><span>%s</span></div>\n",
        axis->start ? format_duration(axis->start).text : "0",
        format_duration(axis->start + (axis->end - axis->start) / 2).text, format_duration(axis->end).text);
}

static void put_process_name(struct page *page, process_id id)
{
    const struct trace *trace = page->report->trace;
    const struct process *process = trace_process(trace, id);
    if (!id) {
        buffer_puts(page->out, "All");
        return;
    }
    put(page, "", trace_text(trace, process->name),
        arena_format(&page->arena, " (%" PRId64 ")", process->pid));
    if (page->report->shows_arguments)
        put_if_any(page, " <code class=\"muted\">", trace_text(trace, process->command_line), "</code>");
}

static void put_processes(struct page *page)
{
    const struct series_set *cpu = page->report->cpu;
    if (!cpu->series.count)
        return;
    buffer_puts(page->out, "<section id=\"processes\">");
    put_cpu_graph(page);
    buffer_puts(page->out, "<table><tr><th>Process</th><th>Of one CPU</th><th>CPU time</th></tr>\n");
    double length_ms = ns_to_ms(page->report->axis.end - page->report->axis.start);
    for (size_t layer = 0; layer < cpu->series.count + (cpu->rest_count > 0); layer++) {
        const struct series *series = layer_at(cpu, layer);
        buffer_printf(page->out, "<tr><td><i class=\"swatch\" style=\"background: %s\"></i>",
                      layer_colour(cpu, layer));
        if (series == &cpu->rest)
            buffer_printf(page->out, "%zu more", cpu->rest_count);
        else
            put_process_name(page, (process_id)series->key);
        buffer_puts(page->out, "</td>");
        put_share(page, PERCENT * series->total / length_ms);
        put(page, "<td>", describe_amount(series->total, "ms", &page->arena), "</td></tr>\n");
    }
    buffer_puts(page->out, "</table></section>\n");
}

static void put_top(struct page *page, const struct html_top *top)
{
    if (!top->summary || top->summary->total == 0)
        return;
    put(page, "<table><tr><th>", describe_measure(top->summary, &page->arena),
        "</th><th>Self %</th><th>Self</th><th>Total %</th><th>Total</th></tr>\n");
    ARRAY_EACH (row, &top->rows) {
        if (fabs(PERCENT * row->exc / top->summary->total) < LEAST_PERCENT)
            continue;
        put(page, "<tr><td>", row->name->text, "</td>");
        const double amounts[] = {row->exc, row->inc};
        for (size_t i = 0; i < COUNT_OF(amounts); i++) {
            put_share(page, PERCENT * amounts[i] / top->summary->total);
            put(page, "<td>", describe_amount(amounts[i], top->summary->unit, &page->arena), "</td>");
        }
        buffer_puts(page->out, "</tr>\n");
    }
    buffer_puts(page->out, "</table>\n");
}

static void put_stacks(struct page *page)
{
    const struct html_report *report = page->report;
    const struct stack_summary *summary = report->top.summary;
    if (!summary || summary->total == 0) {
        buffer_puts(page->out, "<section><p>This trace has no stacks to show.</p></section>\n");
        return;
    }
    buffer_puts(page->out, "<section id=\"top\"><h2>Top functions</h2>\n");
    put_top(page, &report->top);
    buffer_puts(page->out, "</section>\n<section id=\"flame\">\n");
    flame_svg_render(&report->flame, &(struct flame_style){"Flame graph", summary->unit, .is_icicle = true},
                     page->out);
    buffer_puts(page->out, "</section>\n");
}

static void put_evidence(struct page *page, size_t index)
{
    const struct finding *finding = &page->report->diagnosis->findings.items[index];
    buffer_printf(page->out, "<section id=\"finding-%zu\"><h2>%zu. ", index + 1, index + 1);
    put(page, "", finding->summary, "</h2>\n");
    put_if_any(page, "<p>", finding->evidence, "</p>\n");
    if (finding->line)
        put(page, "<p>At <code>", finding->file,
            arena_format(&page->arena, ":%" PRIu32 "</code></p>\n", finding->line));
    put_if_any(page, "<p><code class=\"muted\">", finding->path, "</code></p>\n");
    put_top(page, &page->report->finding_tops[index]);
    put_if_any(page, "<pre>", finding->command, "</pre>\n");
    buffer_puts(page->out, "</section>\n");
}

void html_report_render(const struct html_report *report, struct buffer *out)
{
    struct page page = {report, out};
    put_head(&page);
    put_findings(&page);
    put_warnings(&page);
    put_processes(&page);
    put_stacks(&page);
    for (size_t i = 0; i < report->diagnosis->findings.count; i++)
        put_evidence(&page, i);
    buffer_puts(out, "</html>\n");
    arena_free(&page.arena);
}
