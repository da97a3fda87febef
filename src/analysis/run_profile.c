#include "analysis/run_profile.h"

#include <math.h>

#include "analysis/noise.h"
#include "analysis/spans.h"
#include "base/text.h"
#include "base/units.h"

static bool heap_is_sampled(const struct trace *trace)
{
    const char *profiles = trace_fact(trace, FACT_PROFILES);
    return strstr(profiles, "heap") && !strstr(profiles, "heap-exact");
}

// Formats that add like samples up have fewer rows than samples, so the mean of the rows is the last resort.
static double sample_weight_of(const struct trace *trace, const struct stack_summary *summary)
{
    double mean = summary->count > 0 ? fabs(summary->total) / summary->count : 0;
    if (strcmp(summary->weight, "period") == 0 ||
        (strcmp(summary->table, "heap") == 0 && heap_is_sampled(trace)))
        return mean;
    if (strcmp(summary->table, "cpu") != 0)
        return 0;
    if (summary->is_time)
        return trace->interval ? ns_to_ms(trace->interval) : mean;
    return MIN(mean, 1);
}

void run_profile_add_costs(struct run_profile *run, const struct trace *trace, const struct stack_view *view)
{
    const struct stack_summary *summary = stack_view_summary(view);
    run->unit = arena_strdup(&run->arena, summary->unit);
    run->total = summary->total;
    run->sample_weight = sample_weight_of(trace, summary);
    stack_rows rows = {0};
    stack_view_top(view, (struct top_request){.hides_owners = true}, &rows);
    ARRAY_EACH (row, &rows)
        array_push(&run->names,
                   (struct name_cost){arena_strdup(&run->arena, row->name->text), row->exc, row->inc});
    array_free(&rows);
}

static void keep_quantiles(struct run_profile *run, real_array *lengths)
{
    array_sort(lengths, compare_reals);
    size_t count = MIN(lengths->count, MAX_QUANTILES);
    for (size_t i = 0; i < count; i++)
        array_push(&run->span_quantiles,
                   lengths->items[count > 1 ? i * (lengths->count - 1) / (count - 1) : 0]);
}

void run_profile_add_spans(struct run_profile *run, const struct trace *trace,
                           const struct stack_settings *settings)
{
    int64_t end = settings->has_end ? MIN(settings->end, trace->duration) : trace->duration;
    run->duration_ms = trace_knows_duration(trace) ? ns_to_ms(MAX(end - settings->start, 0)) : 0;

    span_array spans = {0};
    spans_read(trace, &spans);
    spans_filter(trace, settings, &spans);
    struct map places = {0};
    real_array lengths = {0};
    ARRAY_EACH (span, &spans) {
        const char *name = trace_text(trace, span->name);
        uint64_t *place = map_slot(&places, span->name);
        if (!*place) {
            array_push(&run->span_counts, (struct span_count){arena_strdup(&run->arena, name)});
            *place = run->span_counts.count;
        }
        run->span_counts.items[*place - 1].count++;
        if (settings->span && text_equal_nocase(name, settings->span))
            array_push(&lengths, ns_to_ms(span->duration));
    }
    keep_quantiles(run, &lengths);
    array_free(&lengths);
    map_free(&places);
    array_free(&spans);
}

double run_profile_span_count(const struct run_profile *run, const char *name)
{
    double count = 0;
    ARRAY_EACH (span, &run->span_counts)
        count += text_equal_nocase(span->name, name) ? span->count : 0;
    return count;
}

void run_profile_free(struct run_profile *run)
{
    array_free(&run->names);
    array_free(&run->span_counts);
    array_free(&run->span_quantiles);
    arena_free(&run->arena);
}
