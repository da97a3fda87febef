// Reads speedscope's JSON: sampled and evented profiles over one list of frames.
#include <jansson.h>

#include "base/units.h"
#include "formats/import.h"
#include "formats/speedscope_salvage.h"

enum {
    MAX_DOCUMENT_SIZE = 256 * MIB // parsed, it takes some 15 times as much
};

struct reader {
    struct trace *trace;
    u32_array locations; // by the file's index
    const char *cpu_unit;
    double first_ms; // where the earliest profile of time starts
    bool has_samples, is_damaged;
    u32_array unweighted; // stacks whose weight, or its unit, is lost

    // The profile in hand.
    const char *unit;
    struct table *table; // NULL until it has a sample
    double ms_per_unit;  // 0 unless it is of time
    stack_id root;
};

static const char *text_member(const json_t *object, const char *name)
{
    const char *text = json_string_value(json_object_get(object, name));
    return text ? text : "";
}

static double number_member(const json_t *object, const char *name)
{
    return json_number_value(json_object_get(object, name));
}

static void read_frames(struct reader *reader, const json_t *frames)
{
    for (size_t i = 0; i < json_array_size(frames); i++) {
        const json_t *frame = json_array_get(frames, i);
        const char *name = *text_member(frame, "name") ? text_member(frame, "name") : "(anonymous)";
        double line = number_member(frame, "line");
        array_push(
            &reader->locations,
            trace_line_location(reader->trace, (struct source_line){
                                                   trace_text_frame(reader->trace, name, strlen(name)),
                                                   trace_intern(reader->trace, text_member(frame, "file")),
                                                   line > 0 && line <= UINT32_MAX ? (uint32_t)line : 0,
                                               }));
    }
}

static location_id location_at(struct reader *reader, const json_t *index)
{
    double number = json_is_number(index) ? json_number_value(index) : -1;
    if (number >= 0 && number < (double)reader->locations.count)
        return reader->locations.items[(size_t)number];
    trace_count_loss(reader->trace, LOSS_RECORDS, "a frame is not in the shared list", 1);
    return import_lost_location(reader->trace, 0);
}

// The first profile's kind of unit fills `cpu`. The other two kinds cannot be added to it.
static struct table *table_for(struct reader *reader, const char *unit)
{
    const char *kind = strcmp(unit, "bytes") == 0 ? "bytes" : "counts";
    if (reader->ms_per_unit > 0)
        kind = "times";
    if (!reader->cpu_unit)
        reader->cpu_unit = kind;
    const char *name = strcmp(kind, reader->cpu_unit) == 0 ? "cpu" : kind;
    const char *help = "The samples of the file's profiles";
    if (reader->ms_per_unit > 0)
        return import_table(reader->trace, name, help, NULL);
    return import_data_table(reader->trace, name, help, strcmp(kind, "bytes") == 0 ? kind : NULL);
}

static void add_sample(struct reader *reader, double at, stack_id stack, double weight)
{
    reader->has_samples = true;
    if (!reader->table)
        reader->table = table_for(reader, reader->unit);
    if (reader->ms_per_unit > 0)
        import_sample(reader->table, ms_to_ns(at * reader->ms_per_unit - reader->first_ms), 0, stack,
                      weight * reader->ms_per_unit);
    else
        import_sample(reader->table, 0, 0, stack, weight);
}

// NULL if the profile does not say.
static const json_t *start_of(const json_t *profile)
{
    const json_t *start = json_object_get(profile, "startValue");
    return start ? start : json_object_get(json_array_get(json_object_get(profile, "events"), 0), "at");
}

static stack_id read_stack(struct reader *reader, const json_t *frames)
{
    stack_id stack = reader->root;
    for (size_t depth = 0; depth < json_array_size(frames); depth++)
        stack = trace_push_stack(reader->trace, stack, location_at(reader, json_array_get(frames, depth)));
    return stack;
}

static bool has_lost_unit(const struct reader *reader, const json_t *profile)
{
    return reader->is_damaged && !json_object_get(profile, "unit");
}

static void read_sampled(struct reader *reader, const json_t *profile)
{
    const json_t *samples = json_object_get(profile, "samples");
    const json_t *weights = json_object_get(profile, "weights");
    import_lacks_duration(reader->trace); // the samples lie end to end, with no gap for idle time
    double at = json_number_value(start_of(profile));
    if (!start_of(profile) && reader->ms_per_unit > 0)
        at = reader->first_ms / reader->ms_per_unit;
    for (size_t i = 0; i < MAX(json_array_size(samples), json_array_size(weights)); i++) {
        const json_t *frames = json_array_get(samples, i);
        const json_t *weight = json_array_get(weights, i);
        if (json_is_array(frames) && json_is_number(weight) && !has_lost_unit(reader, profile))
            add_sample(reader, at, read_stack(reader, frames), json_number_value(weight));
        else if (json_is_array(frames) && reader->is_damaged)
            array_push(&reader->unweighted, read_stack(reader, frames));
        else
            trace_count_loss(reader->trace, LOSS_RECORDS,
                             "a sample has no list of frames, or no number in \"weights\"", 1);
        at += json_number_value(weight);
    }
}

// What passes between two events belongs to the frames that are open then.
static void read_evented(struct reader *reader, const json_t *profile)
{
    const json_t *events = json_object_get(profile, "events");
    stack_id stack = reader->root;
    double last = number_member(profile, "startValue");
    for (size_t i = 0; i < json_array_size(events); i++) {
        const json_t *event = json_array_get(events, i);
        double at = number_member(event, "at");
        if (stack != reader->root && at > last)
            add_sample(reader, last, stack, at - last);
        last = i ? MAX(last, at) : at;
        location_id location = location_at(reader, json_object_get(event, "frame"));
        if (strcmp(text_member(event, "type"), "O") == 0)
            stack = trace_push_stack(reader->trace, stack, location);
        else if (stack != reader->root && trace_node(reader->trace, stack)->location == location)
            stack = trace_node(reader->trace, stack)->parent;
        else
            trace_count_loss(reader->trace, LOSS_RECORDS, "an event closes a frame that is not the innermost",
                             1);
    }
    const json_t *end = json_object_get(profile, "endValue");
    if (stack != reader->root && end && json_number_value(end) > last)
        add_sample(reader, last, stack, json_number_value(end) - last);
}

// Several profiles are usually threads, so each hangs under its name. culprit writes "PROCESS, THREAD".
static stack_id root_of(struct trace *trace, const json_t *profile, bool is_alone)
{
    struct cursor name = cursor_over(text_member(profile, "name"), strlen(text_member(profile, "name")));
    size_t comma = span_starts_with(name, "Process ") ? span_find(name, ", Thread") : name.size;
    if (!name.size || (is_alone && comma == name.size))
        return 0;
    stack_id root = trace_push_stack(trace, 0, trace_text_location(trace, (const char *)name.data, comma));
    struct cursor thread = span_part(name, comma + strlen(", "), name.size);
    return thread.size ? trace_push_stack(trace, root,
                                          trace_text_location(trace, (const char *)thread.data, thread.size))
                       : root;
}

static void read_profiles(struct reader *reader, const json_t *profiles)
{
    bool has_start = false;
    for (size_t i = 0; i < json_array_size(profiles); i++) {
        const json_t *profile = json_array_get(profiles, i);
        double ms_per_unit = start_of(profile) ? import_unit_ms(text_member(profile, "unit")) : 0;
        double start = json_number_value(start_of(profile)) * ms_per_unit;
        if (ms_per_unit > 0 && (!has_start || start < reader->first_ms))
            reader->first_ms = start;
        has_start |= ms_per_unit > 0;
    }
    for (size_t i = 0; i < json_array_size(profiles); i++) {
        const json_t *profile = json_array_get(profiles, i);
        reader->ms_per_unit = import_unit_ms(text_member(profile, "unit"));
        reader->unit = text_member(profile, "unit");
        reader->table = NULL;
        reader->root = root_of(reader->trace, profile, json_array_size(profiles) == 1);
        if (json_is_array(json_object_get(profile, "events")) && !has_lost_unit(reader, profile))
            read_evented(reader, profile);
        else if (json_is_array(json_object_get(profile, "samples")))
            read_sampled(reader, profile);
        else
            trace_count_loss(reader->trace, LOSS_RECORDS, "a profile has neither \"samples\" nor \"events\"",
                             1);
    }
}

// They can be counted, but not added to samples that have weights.
static void add_unweighted(struct reader *reader)
{
    if (!reader->unweighted.count)
        return;
    struct table *table = import_data_table(reader->trace, reader->has_samples ? "unweighted" : "cpu",
                                            "Samples whose weights are lost, each counted as 1", "count");
    ARRAY_EACH (stack, &reader->unweighted)
        import_sample(table, 0, 0, *stack, 1);
    trace_count_loss(
        reader->trace, LOSS_RECORDS,
        reader->has_samples
            ? "a sample's weight or unit is lost, so it is left out; --of unweighted counts such samples"
            : "a sample's weight or unit is lost, so each sample counts as 1",
        reader->unweighted.count);
    reader->has_samples = true;
}

static void read_remains(struct reader *reader, struct cursor text)
{
    json_t *document = speedscope_salvage(text);
    reader->is_damaged = true;
    read_frames(reader, json_object_get(json_object_get(document, "shared"), "frames"));
    read_profiles(reader, json_object_get(document, "profiles"));
    add_unweighted(reader);
    json_decref(document);
}

static bool read_damaged(struct reader *reader, struct cursor text, const json_error_t *fault,
                         struct error *err)
{
    reader->trace->is_truncated |= (size_t)fault->position >= text.size;
    trace_count_loss(reader->trace, LOSS_RECORDS,
                     "the JSON is cut off or damaged, so samples or names may be missing", 1);
    trace_warn(reader->trace, "the JSON is damaged at line %d, column %d (%s)", fault->line, fault->column,
               fault->text);
    read_remains(reader, text);
    return reader->has_samples ||
           error_set(
               err,
               "the JSON is damaged at line %d, column %d (%s), and no sample is left; copy or save it again",
               fault->line, fault->column, fault->text);
}

static bool read_whole(struct reader *reader, const json_t *document, struct error *err)
{
    const json_t *frames = json_object_get(json_object_get(document, "shared"), "frames");
    const json_t *profiles = json_object_get(document, "profiles");
    if (!json_is_array(frames) || !json_is_array(profiles))
        return error_set(
            err, "it is JSON, but lacks the \"profiles\" and \"shared\" frames of speedscope's format");
    read_frames(reader, frames);
    read_profiles(reader, profiles);
    return true;
}

static bool read_speedscope(const struct read_request *request, struct trace *trace, struct error *err)
{
    struct cursor text = input_document(request->inputs);
    if (text.size > MAX_DOCUMENT_SIZE)
        return error_set(err, "it is JSON of more than %s; have its profiler write pprof or folded stacks",
                         format_size(MAX_DOCUMENT_SIZE).text);
    json_error_t fault;
    json_t *document = json_loadb((const char *)text.data, text.size, JSON_ALLOW_NUL, &fault);
    struct reader reader = {.trace = trace};
    trace_set_fact(trace, FACT_MEASURE, UNSTATED_MEASURE);
    bool ok = document ? read_whole(&reader, document, err) : read_damaged(&reader, text, &fault, err);
    array_free(&reader.locations);
    array_free(&reader.unweighted);
    json_decref(document);
    return ok;
}

static enum confidence detect_speedscope(const struct input *input)
{
    struct cursor head = input_head(input);
    if (!span_starts_with(input_document(input), "{"))
        return NOT_MINE;
    if (span_find(head, "speedscope.app/file-format-schema") < head.size)
        return SURELY_MINE;
    return MIN(span_find(head, "\"profiles\""), span_find(head, "\"shared\"")) < head.size ? MAYBE_MINE
                                                                                           : NOT_MINE;
}

const struct format_reader speedscope_reader = {
    .name = "speedscope",
    .description = "speedscope's JSON",
    .detect = detect_speedscope,
    .read = read_speedscope,
};
