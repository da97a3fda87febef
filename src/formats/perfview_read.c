// PerfView's saved stacks, .perfView.xml. Frames, stacks and samples may refer to what comes later, and the
// scaling comes last of all, so the file is first gathered and then turned into rows.
#include <expat.h>

#include "base/text.h"
#include "base/units.h"
#include "formats/import.h"

enum {
    FEED_SIZE = MIB,
    NO_ID = -1,
    MAX_DAMAGED_PLACES = 256,
};

enum text_use {
    TEXT_IGNORED,
    TEXT_FRAME,
    TEXT_SAMPLE,
    TEXT_SCALING
};

enum progress {
    UNRESOLVED,
    RESOLVING,
    RESOLVED
};

struct listed_stack {
    int64_t caller, frame;
    stack_id stack;
    enum progress progress;
};

struct listed_sample {
    int64_t time, listed_stack;
    double metric;
    stack_id written_stack; // of a sample that holds its frames as text
};

struct reader {
    struct trace *trace;
    struct map frames;        // the file's id -> location
    struct map stack_indexes; // the file's id -> its index in `stacks`, plus 1
    ARRAY(struct listed_stack) stacks;
    ARRAY(struct listed_sample) samples;
    bool is_time, has_scaling;

    // The element that is open.
    enum text_use text_use;
    struct buffer text;
    int64_t frame_id;
    struct listed_sample sample;
    bool is_malformed;
    u32_array path;
};

static double number_attribute(struct reader *reader, const char **attributes, const char *name,
                               double absent)
{
    for (; *attributes; attributes += 2) {
        if (!text_equal_nocase(attributes[0], name))
            continue;
        double number;
        if (span_to_number(span_trim(cursor_over(attributes[1], strlen(attributes[1]))), &number))
            return number;
        reader->is_malformed = true;
    }
    return absent;
}

static int64_t id_attribute(struct reader *reader, const char **attributes, const char *name)
{
    double id = number_attribute(reader, attributes, name, NO_ID);
    return id < 0 || id > UINT32_MAX ? NO_ID : (int64_t)id;
}

static void XMLCALL start_element(void *context, const char *name, const char **attributes)
{
    struct reader *reader = context;
    reader->text.size = 0;
    reader->text_use = TEXT_IGNORED;
    reader->is_malformed = false;
    if (text_equal_nocase(name, "Sample")) {
        reader->text_use = TEXT_SAMPLE;
        reader->sample = (struct listed_sample){
            .time = ms_to_ns(number_attribute(reader, attributes, "Time", 0)),
            .listed_stack = id_attribute(reader, attributes, "StackID"),
            .metric = number_attribute(reader, attributes, "Metric", 1),
        };
    } else if (text_equal_nocase(name, "Stack")) {
        array_push(&reader->stacks,
                   (struct listed_stack){.caller = id_attribute(reader, attributes, "CallerID"),
                                         .frame = id_attribute(reader, attributes, "FrameID")});
        map_put(&reader->stack_indexes, (uint64_t)id_attribute(reader, attributes, "ID"),
                reader->stacks.count);
    } else if (text_equal_nocase(name, "Frame")) {
        reader->text_use = TEXT_FRAME;
        reader->frame_id = id_attribute(reader, attributes, "ID");
    } else if (text_equal_nocase(name, "ScalingPolicy")) {
        reader->text_use = TEXT_SCALING;
    }
}

static void XMLCALL gather_text(void *context, const char *text, int size)
{
    struct reader *reader = context;
    if (reader->text_use != TEXT_IGNORED)
        buffer_append(&reader->text, text, (size_t)size);
}

static stack_id read_written_stack(struct reader *reader, struct cursor text)
{
    reader->path.count = 0;
    for (struct cursor line; text_next_line(&text, &line);) {
        line = span_trim(line);
        if (line.size)
            array_push(&reader->path, trace_text_location(reader->trace, (const char *)line.data, line.size));
    }
    return trace_push_frames(reader->trace, 0, reader->path.items, reader->path.count);
}

static void XMLCALL end_element(void *context, const char *name)
{
    (void)name;
    struct reader *reader = context;
    struct cursor text = cursor_over(reader->text.data, reader->text.size);
    if (reader->is_malformed) {
        trace_count_loss(reader->trace, LOSS_RECORDS, "an attribute is not a number such as 12 or 0.5", 1);
    } else if (reader->text_use == TEXT_SAMPLE) {
        reader->sample.written_stack = read_written_stack(reader, text);
        array_push(&reader->samples, reader->sample);
    } else if (reader->text_use == TEXT_FRAME) {
        map_put(&reader->frames, (uint64_t)reader->frame_id,
                trace_text_location(reader->trace, (const char *)text.data, text.size));
    } else if (reader->text_use == TEXT_SCALING) {
        reader->has_scaling = true;
        reader->is_time = text_find_nocase(buffer_text(&reader->text), "TimeMetric") != NULL;
    }
    reader->text_use = TEXT_IGNORED;
    reader->is_malformed = false;
}

// Lists in `path` the stacks from `id` outwards that have no node yet, and returns the node above them.
static stack_id climb(struct reader *reader, int64_t id)
{
    reader->path.count = 0;
    while (id != NO_ID) {
        uint64_t number = map_get(&reader->stack_indexes, (uint64_t)id);
        struct listed_stack *listed = number ? &reader->stacks.items[number - 1] : NULL;
        if (!listed || listed->progress == RESOLVING) {
            trace_count_loss(reader->trace, LOSS_STACKS,
                             "a stack's caller is not listed, or is the stack itself", 1);
            return trace_broken_stack(reader->trace);
        }
        if (listed->progress == RESOLVED)
            return listed->stack;
        listed->progress = RESOLVING;
        array_push(&reader->path, (uint32_t)(number - 1));
        id = listed->caller;
    }
    return 0;
}

static stack_id resolve_stack(struct reader *reader, int64_t id)
{
    stack_id stack = climb(reader, id);
    for (size_t i = reader->path.count; i-- > 0;) {
        struct listed_stack *listed = &reader->stacks.items[reader->path.items[i]];
        location_id location = (location_id)map_get(&reader->frames, (uint64_t)listed->frame);
        if (!location) {
            trace_count_loss(reader->trace, LOSS_RECORDS, "a stack's frame is not listed", 1);
            location = import_lost_location(reader->trace, 0);
        }
        stack = listed->stack = trace_push_stack(reader->trace, stack, location);
        listed->progress = RESOLVED;
    }
    return stack;
}

static void add_rows(struct reader *reader)
{
    struct trace *trace = reader->trace;
    struct table *table = reader->is_time ? trace_table(trace, &cpu_schema)
                                          : import_data_table(trace, "cpu", "Stacks and their weights", NULL);
    bool has_times = false;
    ARRAY_EACH (sample, &reader->samples) {
        has_times |= sample->time != 0;
        stack_id stack =
            sample->written_stack ? sample->written_stack : resolve_stack(reader, sample->listed_stack);
        import_sample(table, sample->time, 0, stack, sample->metric);
    }
    if (!has_times)
        import_lacks_duration(trace);
}

// Gives the offset of the first fault, which `fault` describes, or SIZE_MAX. `opening` is read before `text`.
static size_t parse(struct reader *reader, const char *opening, struct cursor text, struct error *fault)
{
    XML_Parser parser = XML_ParserCreate(NULL);
    XML_SetUserData(parser, reader);
    XML_SetElementHandler(parser, start_element, end_element);
    XML_SetCharacterDataHandler(parser, gather_text);
    bool ok = XML_Parse(parser, opening, (int)strlen(opening), false) == XML_STATUS_OK;
    for (size_t at = 0; ok && at < text.size; at += FEED_SIZE) {
        size_t size = MIN(text.size - at, (size_t)FEED_SIZE);
        ok = XML_Parse(parser, (const char *)text.data + at, (int)size, at + size == text.size) ==
             XML_STATUS_OK;
    }
    size_t offset = SIZE_MAX;
    if (!ok) {
        offset = (size_t)MAX(XML_GetCurrentByteIndex(parser) - (XML_Index)strlen(opening), 0);
        error_fill(fault, false, "the XML is cut off or damaged at line %zu (%s)",
                   (size_t)XML_GetCurrentLineNumber(parser), XML_ErrorString(XML_GetErrorCode(parser)));
    }
    XML_ParserFree(parser);
    return offset;
}

// From the first start tag at or after `offset`; empty if there is none.
static struct cursor from_next_element(struct cursor text, size_t offset)
{
    do {
        text = span_part(text, offset, text.size);
        text = span_part(text, span_find(text, "<"), text.size);
        offset = 1;
    } while (span_starts_with(text, "</"));
    return text;
}

// Each frame, stack and sample stands alone, so parsing starts again after each fault, under a made-up root.
// The end tags of the lists around them are then faults too, which cost nothing.
static void parse_remains(struct reader *reader, struct cursor text, size_t fault_offset)
{
    struct error ignored;
    reader->trace->is_truncated |= span_find(text, "</StackSource>") == text.size;
    for (size_t i = 0; i < MAX_DAMAGED_PLACES && fault_offset != SIZE_MAX; i++) {
        text = from_next_element(text, MAX(fault_offset, 1U));
        if (!text.size)
            return;
        fault_offset = parse(reader, "<remains>", text, &ignored);
    }
    reader->trace->is_truncated |= fault_offset != SIZE_MAX;
}

static bool read_perfview(const struct read_request *request, struct trace *trace, struct error *err)
{
    struct reader reader = {.trace = trace};
    struct cursor text = input_document(request->inputs);
    struct error fault;
    size_t fault_offset = parse(&reader, "", text, &fault);
    bool ok = true;
    if (fault_offset != SIZE_MAX) {
        parse_remains(&reader, text, fault_offset);
        trace_count_loss(trace, LOSS_RECORDS, "the XML is not whole, so samples or names may be missing", 1);
        trace_warn(trace, "%s%s", fault.message,
                   reader.has_scaling ? "" : "; nothing that is left says whether the weights are time");
        ok = reader.samples.count ||
             error_set(err, "%s, and no sample is left; copy or save it again", fault.message);
    }
    add_rows(&reader);
    trace_set_fact(trace, FACT_MEASURE, UNSTATED_MEASURE);
    map_free(&reader.frames);
    map_free(&reader.stack_indexes);
    array_free(&reader.stacks);
    array_free(&reader.samples);
    array_free(&reader.path);
    buffer_free(&reader.text);
    return ok;
}

static enum confidence detect_perfview(const struct input *input)
{
    struct cursor head = input_head(input);
    bool has_root =
        span_find(head, "<StackWindow") < head.size || span_find(head, "<StackSource") < head.size;
    return has_root && span_starts_with(input_document(input), "<") ? SURELY_MINE : NOT_MINE;
}

const struct format_reader perfview_reader = {
    .name = "perfview",
    .description = "PerfView's saved stacks, .perfView.xml",
    .detect = detect_perfview,
    .read = read_perfview,
};
