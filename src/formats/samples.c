#include "formats/samples.h"

#include <math.h>

#include "base/units.h"
#include "trace/scan.h"

static bool has_samples(const struct table *table)
{
    return table && table->stack && table->row_count;
}

static const struct table *default_table(const struct trace *trace)
{
    const struct table *table = trace_find_table(trace, "cpu");
    for (size_t i = 0; i < trace->tables.count && !has_samples(table); i++)
        table = trace->tables.items[i];
    return table;
}

static bool refuse_table(const struct trace *trace, const char *name, struct error *err)
{
    struct buffer names = {0};
    for (size_t i = 0; i < trace->tables.count; i++)
        if (has_samples(trace->tables.items[i]))
            buffer_printf(&names, "%s%s", names.size ? ", " : "", trace->tables.items[i]->name);
    if (names.size)
        error_fill(err, true, "there are no stacks of \"%s\"; --of takes %s", name, buffer_text(&names));
    else
        error_fill(err, false, "there are no stacks to write; `culprit info` shows what the trace holds");
    buffer_free(&names);
    return false;
}

static bool choose_weight(const struct table *table, const char *name, const struct column **out,
                          struct error *err)
{
    *out = name ? table_find_column(table, name) : table->weight;
    if (!name || (!*out && strcmp(name, "count") == 0))
        return true;
    if (!*out || column_type_is_id((*out)->type))
        return error_usage(err,
                           "%s has no column of numbers named \"%s\"; `culprit table FILE` lists the columns",
                           table->name, name);
    return true;
}

static const char *unit_of(const struct column *weight)
{
    if (!weight)
        return "count";
    return weight->type == COLUMN_DURATION ? "ms" : weight->unit;
}

bool sample_source_open(const struct trace *trace, struct sample_choice choice, struct sample_source *out,
                        struct error *err)
{
    bool is_wall = choice.of && strcmp(choice.of, "wall") == 0;
    const struct table *tables[] = {
        choice.of ? trace_find_table(trace, is_wall ? "cpu" : choice.of) : default_table(trace),
        is_wall ? trace_find_table(trace, "waits") : NULL,
    };
    *out = (struct sample_source){.trace = trace, .counts_freed = choice.counts_freed};
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        if (!has_samples(tables[i]))
            continue;
        const struct column **weight = &out->weights[out->table_count];
        if (!choose_weight(tables[i], choice.weight, weight, err))
            return false;
        if (out->unit && strcmp(out->unit, unit_of(*weight)) != 0)
            return error_usage(err,
                               "the CPU samples are not weighted by time, so they cannot be added to waits");
        out->unit = unit_of(*weight);
        out->is_time = *weight && (*weight)->type == COLUMN_DURATION;
        out->name = is_wall ? "wall" : tables[i]->name;
        out->tables[out->table_count++] = tables[i];
    }
    return out->table_count || refuse_table(trace, choice.of ? choice.of : "cpu", err);
}

// As in the views, nothing lies before time 0: an instant moves there, and a duration is cut there.
static bool clip_to_start(struct sample *sample, bool is_time)
{
    double before = is_time && sample->time != NO_VALUE ? -ns_to_ms(sample->time) : 0;
    sample->time = MAX(sample->time, 0);
    if (before <= 0)
        return true;
    double left = fabs(sample->weight) - before;
    sample->weight = copysign(left, sample->weight);
    return left > 0;
}

void samples_each(const struct sample_source *source,
                  void (*visit)(void *context, const struct sample *sample), void *context)
{
    for (size_t t = 0; t < source->table_count; t++) {
        const struct table *table = source->tables[t];
        const struct column *weight = source->weights[t];
        const struct column *freed = source->counts_freed ? NULL : table_find_column(table, "freed_ms");
        struct scan scan = scan_all(table);
        const int64_t *times = scan_column(&scan, table->time);
        const int64_t *threads = scan_column(&scan, table->thread);
        const int64_t *stacks = scan_column(&scan, table->stack);
        const int64_t *weights = scan_column(&scan, weight);
        const int64_t *freed_times = scan_column(&scan, freed);
        const struct column *count = table_sample_counts(table);
        const int64_t *counts = scan_column(&scan, count);
        while (scan_next(&scan))
            for (size_t i = 0; i < scan.count; i++) {
                double samples = count && counts[i] != NO_VALUE ? column_number(count, counts[i]) : 1;
                struct sample sample = {times[i], weight ? column_number(weight, weights[i]) : samples,
                                        (thread_id)threads[i], (stack_id)stacks[i],
                                        count ? (uint64_t)llround(samples) : 1};
                if ((!freed || freed_times[i] == NO_VALUE) && clip_to_start(&sample, source->is_time))
                    visit(context, &sample);
            }
        scan_end(&scan);
    }
}

static void keep_sample(void *context, const struct sample *sample)
{
    sample_array *samples = context;
    array_push(samples, *sample);
}

static int compare_samples(const void *left, const void *right)
{
    const struct sample *a = left;
    const struct sample *b = right;
    if (a->thread != b->thread)
        return COMPARE(a->thread, b->thread);
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->stack, b->stack);
}

sample_array samples_by_thread(const struct sample_source *source)
{
    sample_array samples = {0};
    samples_each(source, keep_sample, &samples);
    array_sort(&samples, compare_samples);
    return samples;
}

size_t samples_of_thread(const sample_array *samples, size_t first)
{
    size_t end = first;
    while (end < samples->count && samples->items[end].thread == samples->items[first].thread)
        end++;
    return end - first;
}

void sample_totals_add(void *totals, const struct sample *sample)
{
    struct sample_totals *into = totals;
    uint64_t *number = map_slot(&into->numbers, map_pair(sample->thread, sample->stack));
    if (*number) {
        into->samples.items[*number - 1].weight += sample->weight;
        into->samples.items[*number - 1].count += sample->count;
    } else {
        array_push(&into->samples, *sample);
        *number = into->samples.count;
    }
}

void sample_totals_free(struct sample_totals *totals)
{
    array_free(&totals->samples);
    map_free(&totals->numbers);
}
