#include "formats/pprof/encode.h"

#include <math.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/text.h"
#include "base/units.h"
#include "formats/pprof.pb-c.h"

enum {
    GZIP_WINDOW = MAX_WBITS + 16, // zlib's way of asking for a gzip wrapper
    GZIP_MEMORY_LEVEL = 8,
    GZIP_STEP = MIB,
    MAX_LABELS = 4,
    VALUE_COUNT = 2,
};

struct encoder {
    const struct trace *trace;
    struct arena arena;
    struct string_pool strings;
    ARRAY(Pprof__Sample *) samples;
    ARRAY(Pprof__Mapping *) mappings;
    ARRAY(Pprof__Location *) locations;
    ARRAY(Pprof__Function *) functions;
    struct map mapping_ids, location_ids, function_ids; // the trace's ids -> the profile's
    bool has_program;                                   // as the first mapping
    double remainder; // of the weights so far, which pprof holds as integers
};

static int64_t intern(struct encoder *encoder, const char *text)
{
    return string_pool_intern(&encoder->strings, text, strlen(text));
}

static int64_t intern_id(struct encoder *encoder, string_id id)
{
    return intern(encoder, trace_text(encoder->trace, id));
}

static bool is_program(const struct trace *trace, const struct module *module)
{
    const char *file = text_base_name(trace_text(trace, module->path));
    const char *ending = strrchr(file, '.');
    if (module->kind == MODULE_PE)
        return !module->is_kernel && ending && text_equal_nocase(ending, ".exe");
    return !module->is_kernel && module->kind != MODULE_JIT && *file && *file != '[' &&
           !strstr(file, ".so") && strcmp(file, UNKNOWN_NAME) != 0;
}

static uint64_t add_mapping(struct encoder *encoder, module_id id)
{
    if (!id || map_get(&encoder->mapping_ids, id))
        return map_get(&encoder->mapping_ids, id);
    const struct module *module = trace_module(encoder->trace, id);
    Pprof__Mapping *mapping = arena_alloc(&encoder->arena, sizeof *mapping);
    pprof__mapping__init(mapping);
    array_push(&encoder->mappings, mapping);
    mapping->id = encoder->mappings.count;
    if (!encoder->has_program && is_program(encoder->trace, module)) { // pprof names a profile for its first
        encoder->has_program = true;
        encoder->mappings.items[mapping->id - 1] = encoder->mappings.items[0];
        encoder->mappings.items[0] = mapping;
    }
    // A reader takes the module's name from the end of the path.
    bool path_has_name = strcmp(text_base_name(trace_text(encoder->trace, module->path)),
                                trace_text(encoder->trace, module->name)) == 0;
    mapping->path = intern_id(encoder, path_has_name ? module->path : module->name);
    mapping->build_id = intern_id(encoder, module->build_id);
    // Otherwise pprof looks for the binary, to name the addresses again.
    mapping->has_functions = mapping->has_files = mapping->has_lines = mapping->has_inlined_frames = true;
    map_put(&encoder->mapping_ids, id, mapping->id);
    return mapping->id;
}

static uint64_t add_function(struct encoder *encoder, struct source_line line)
{
    uint64_t *id = map_slot(&encoder->function_ids, map_pair(line.frame, line.file));
    if (*id)
        return *id;
    const char *name = trace_text(encoder->trace, trace_frame(encoder->trace, line.frame)->function);
    // pprof joins functions by name, so one with no name of its own keeps its module's.
    if (strcmp(name, UNKNOWN_NAME) == 0 || text_starts_with(name, "+0x"))
        name = trace_frame_name(encoder->trace, line.frame);
    Pprof__Function *function = arena_alloc(&encoder->arena, sizeof *function);
    pprof__function__init(function);
    array_push(&encoder->functions, function);
    function->name = intern(encoder, name);
    function->file = intern_id(encoder, line.file);
    return *id = function->id = encoder->functions.count;
}

static uint64_t add_location(struct encoder *encoder, location_id id)
{
    uint64_t *known = map_slot(&encoder->location_ids, id);
    if (*known)
        return *known;
    const struct location *from = trace_location(encoder->trace, id);
    const struct source_line *lines = trace_location_lines(encoder->trace, id);
    Pprof__Location *location = arena_alloc(&encoder->arena, sizeof *location);
    pprof__location__init(location);
    array_push(&encoder->locations, location);
    location->mapping = add_mapping(encoder, trace_frame(encoder->trace, lines->frame)->module);
    location->n_lines = from->line_count;
    location->lines = (Pprof__Line **)arena_alloc(&encoder->arena, from->line_count * sizeof(Pprof__Line *));
    for (size_t i = 0; i < from->line_count; i++) {
        Pprof__Line *line = location->lines[i] = arena_alloc(&encoder->arena, sizeof *line);
        pprof__line__init(line);
        line->function = add_function(encoder, lines[i]);
        line->line = lines[i].line;
    }
    return *known = location->id = encoder->locations.count;
}

static void add_label(struct encoder *encoder, Pprof__Sample *sample, const char *key, string_id text,
                      int64_t number)
{
    if (!text && (number == NO_VALUE || number == 0))
        return;
    Pprof__Label *label = sample->labels[sample->n_labels++] = arena_alloc(&encoder->arena, sizeof *label);
    pprof__label__init(label);
    label->key = intern(encoder, key);
    label->text = intern_id(encoder, text);
    label->number = number;
}

static void add_labels(struct encoder *encoder, Pprof__Sample *sample, thread_id id)
{
    const struct thread *thread = trace_thread(encoder->trace, id);
    const struct process *process = trace_process(encoder->trace, thread->process);
    sample->labels = (Pprof__Label **)arena_alloc(&encoder->arena, MAX_LABELS * sizeof(Pprof__Label *));
    add_label(encoder, sample, "process", process->name, 0);
    add_label(encoder, sample, "pid", 0, process->pid);
    add_label(encoder, sample, "thread", thread->name, 0);
    add_label(encoder, sample, "tid", 0, thread->tid);
}

// Carries what rounding drops to the next sample, so that the total stays.
static int64_t whole_weight(struct encoder *encoder, double weight)
{
    double wanted = fmin(fmax(weight + encoder->remainder, (double)-MAX_TIME), (double)MAX_TIME);
    encoder->remainder = wanted - round(wanted);
    return llround(wanted);
}

static void add_sample(struct encoder *encoder, const struct sample *from, bool is_time)
{
    Pprof__Sample *sample = arena_alloc(&encoder->arena, sizeof *sample);
    pprof__sample__init(sample);
    array_push(&encoder->samples, sample);
    size_t depth = 0;
    for (stack_id node = from->stack; node; node = trace_node(encoder->trace, node)->parent)
        depth++;
    sample->locations = arena_alloc(&encoder->arena, depth * sizeof *sample->locations);
    for (stack_id node = from->stack; node; node = trace_node(encoder->trace, node)->parent)
        sample->locations[sample->n_locations++] =
            add_location(encoder, trace_node(encoder->trace, node)->location);
    sample->n_values = VALUE_COUNT;
    sample->values = arena_alloc(&encoder->arena, VALUE_COUNT * sizeof *sample->values);
    sample->values[0] = (int64_t)from->count;
    sample->values[1] = is_time ? ms_to_ns(from->weight) : whole_weight(encoder, from->weight);
    if (from->thread)
        add_labels(encoder, sample, from->thread);
}

static Pprof__Measure measure_of(struct encoder *encoder, const char *name, const char *unit)
{
    Pprof__Measure measure = PPROF__MEASURE__INIT;
    measure.name = intern(encoder, name);
    measure.unit = intern(encoder, unit);
    return measure;
}

static void append_gzipped(struct buffer *out, const uint8_t *bytes, size_t size)
{
    z_stream stream = {.next_in = bytes};
    int status = deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, GZIP_MEMORY_LEVEL,
                              Z_DEFAULT_STRATEGY);
    while (status == Z_OK) {
        size_t left = size - (size_t)(stream.next_in - bytes);
        stream.avail_in = (uInt)MIN(left, (size_t)GZIP_STEP);
        stream.avail_out = GZIP_STEP;
        stream.next_out = buffer_extend(out, GZIP_STEP);
        status = deflate(&stream, stream.avail_in == left ? Z_FINISH : Z_NO_FLUSH);
        out->size -= stream.avail_out;
    }
    deflateEnd(&stream);
}

// Messages that are joined end to end read as one, which lets the fields be put in any order.
static void append_part(struct buffer *out, const Pprof__Profile *part)
{
    pprof__profile__pack(part, buffer_extend(out, pprof__profile__get_packed_size(part)));
}

// The samples follow all that they refer to, so those of a cut file keep their units and names. After them
// comes one more string, the empty pattern of `keep_frames`, whose absence shows a cut between two samples.
static size_t pack(struct encoder *encoder, Pprof__Profile *heading, struct buffer *out)
{
    heading->n_strings = string_pool_count(&encoder->strings);
    heading->strings = arena_alloc(&encoder->arena, heading->n_strings * sizeof *heading->strings);
    for (uint32_t id = 0; id < heading->n_strings; id++)
        heading->strings[id] = (ProtobufCBinaryData){string_pool_size(&encoder->strings, id),
                                                     (uint8_t *)string_pool_text(&encoder->strings, id)};
    heading->keep_frames = (int64_t)heading->n_strings;
    Pprof__Profile code = PPROF__PROFILE__INIT;
    code.n_mappings = encoder->mappings.count;
    code.mappings = encoder->mappings.items;
    code.n_locations = encoder->locations.count;
    code.locations = encoder->locations.items;
    code.n_functions = encoder->functions.count;
    code.functions = encoder->functions.items;
    Pprof__Profile samples = PPROF__PROFILE__INIT;
    samples.n_samples = encoder->samples.count;
    samples.samples = encoder->samples.items;
    samples.n_strings = 1;
    samples.strings = heading->strings; // the first is empty

    struct buffer bytes = {0};
    append_part(&bytes, heading);
    append_part(&bytes, &code);
    append_part(&bytes, &samples);
    size_t size = bytes.size;
    append_gzipped(out, (const uint8_t *)bytes.data, size);
    buffer_free(&bytes);
    return size;
}

// Readers take a sample type named "cpu" for CPU time, so only that gets the name.
static const char *measure_name(const struct sample_source *source)
{
    const struct column *weight = source->weights[0];
    if (strcmp(source->name, "cpu") != 0 || trace_measures_cpu(source->trace))
        return source->name;
    if (weight != source->tables[0]->weight)
        return weight ? weight->name : "samples";
    const char *stated = trace_fact(source->trace, FACT_MEASURE);
    return strcmp(stated, UNSTATED_MEASURE) != 0 ? stated : "weight";
}

size_t pprof_encode(const struct pprof_content *content, struct buffer *out)
{
    const struct sample_source *source = content->source;
    struct encoder encoder = {.trace = source->trace};
    const char *unit = *source->unit ? source->unit : "count";
    Pprof__Measure count = measure_of(&encoder, "samples", "count");
    Pprof__Measure weight =
        measure_of(&encoder, measure_name(source), source->is_time ? "nanoseconds" : unit);
    for (size_t i = 0; i < content->sample_count; i++)
        add_sample(&encoder, &content->samples[i], source->is_time);
    Pprof__Measure *measures[VALUE_COUNT] = {&count, &weight};
    Pprof__Profile profile = PPROF__PROFILE__INIT;
    profile.n_measures = VALUE_COUNT;
    profile.measures = measures;
    profile.default_measure = weight.name == count.name ? 0 : weight.name; // 0 is the last
    profile.period_measure = &weight;
    profile.period =
        source->is_time && strcmp(source->name, "cpu") == 0 ? MAX(source->trace->interval, 1) : 1;
    profile.start_unix_ns = content->start_unix_ns;
    profile.duration_ns = content->duration;
    size_t size = pack(&encoder, &profile, out);

    arena_free(&encoder.arena);
    string_pool_free(&encoder.strings);
    array_free(&encoder.samples);
    array_free(&encoder.mappings);
    array_free(&encoder.locations);
    array_free(&encoder.functions);
    map_free(&encoder.mapping_ids);
    map_free(&encoder.location_ids);
    map_free(&encoder.function_ids);
    return size;
}

static bool write_pprof(const struct write_request *request, struct output_file *file, struct error *err)
{
    const struct trace *trace = request->trace;
    struct sample_source source;
    if (!sample_source_open(trace, request->samples, &source, err))
        return false;
    struct sample_totals totals = {0};
    samples_each(&source, sample_totals_add, &totals);
    struct buffer bytes = {0};
    int64_t start = trace->start_unix_ns ? trace->start_unix_ns + trace->begin : 0;
    pprof_encode(&(struct pprof_content){&source, totals.samples.items, totals.samples.count, start,
                                         trace_knows_duration(trace) ? trace->duration - trace->begin : 0},
                 &bytes);
    bool ok = output_file_write(file, bytes.data, bytes.size, err);
    buffer_free(&bytes);
    sample_totals_free(&totals);
    return ok;
}

const struct format_writer pprof_writer = {
    .name = "pprof",
    .description = "totals by thread and stack, with source lines, for pprof",
    .endings = (const char *const[]){".pprof", ".pprof.gz", ".pb.gz", ".pb", ".prof", NULL},
    .write = write_pprof,
};
