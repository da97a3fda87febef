// Folded stacks: a line for each stack, "outer;inner 12".
#include "base/text.h"
#include "formats/import.h"

// Takes the next line that is neither blank nor a comment.
static bool next_line(struct cursor *in, struct cursor *line)
{
    while (text_next_line(in, line)) {
        *line = span_trim(*line);
        if (line->size && !span_equals(*line, "#") && !span_starts_with(*line, "# "))
            return true;
    }
    return false;
}

// Leaves `line` with its frames.
static bool take_weight(struct cursor *line, double *weight)
{
    return span_to_number(span_take_last_word(line), weight);
}

static enum confidence detect_folded(const struct input *input)
{
    struct cursor head = input_text_head(input);
    size_t good = 0;
    size_t bad = 0;
    double weight;
    for (struct cursor in = input_document(input), line; in.pos < head.size && next_line(&in, &line);) {
        if (!span_has_nul(line) && take_weight(&line, &weight))
            good += line.size > 0;
        else
            bad++;
    }
    return good && good >= bad ? MAYBE_MINE : NOT_MINE;
}

static stack_id read_frames(struct trace *trace, struct cursor frames)
{
    stack_id stack = 0;
    while (frames.size) {
        size_t end = span_find(frames, ";");
        struct cursor name = span_trim(span_part(frames, 0, end));
        if (name.size)
            stack = trace_push_stack(trace, stack,
                                     trace_text_location(trace, (const char *)name.data, name.size));
        frames = span_part(frames, end + 1, frames.size);
    }
    return stack;
}

static void add_row(struct table *table, stack_id stack, double number)
{
    TABLE_APPEND(table, [EVENT_STACK] = stack, [CPU_WEIGHT] = real_to_value(number), [CPU_CPU] = NO_VALUE,
                 [CPU_SLOTS] = real_to_value(number));
}

static bool read_folded(const struct read_request *request, struct trace *trace, struct error *err)
{
    (void)err;
    struct table *table = import_data_table(trace, "cpu", "Stacks and their weights, with no times", NULL);
    table_add_column(
        table, &(struct column_schema){SAMPLE_COUNT_COLUMN, COLUMN_REAL, "count", "The weight, as a count"});
    struct cursor in = input_document(request->inputs);
    double weight;
    for (struct cursor line; next_line(&in, &line);) {
        if (span_has_nul(line))
            trace_count_loss(trace, LOSS_RECORDS, LINE_WITH_NUL, 1);
        else if (take_weight(&line, &weight))
            add_row(table, read_frames(trace, line), weight);
        else
            trace_count_loss(trace, LOSS_RECORDS,
                             "a line does not end in a space and a number such as 12 or 0.5", 1);
    }
    import_lacks_duration(trace);
    trace_set_fact(trace, FACT_MEASURE, UNSTATED_MEASURE);
    if (input_ends_within_line(request->inputs))
        trace_warn(trace, UNENDED_LINE_WARNING);
    return true;
}

const struct format_reader folded_reader = {
    .name = "folded",
    .description = "folded stacks, as flame graph tools take them",
    .detect = detect_folded,
    .read = read_folded,
};
