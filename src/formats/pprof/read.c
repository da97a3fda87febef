// Reads pprof profiles. The default measure weighs the `cpu` table; the other measures and the labels
// become columns of it.
#include "base/text.h"
#include "base/units.h"
#include "formats/import.h"
#include "formats/perf/tasks.h"
#include "formats/pprof/decode.h"
#include "formats/pprof/drop_rule.h"
#include "trace/limits.h"

enum {
    MAX_PROFILE_SIZE = GIB,
    NODE_SIZE = 24, // with its place in the index
    MAX_MEASURES = 32,
    MAX_LABEL_COLUMNS = 32,
    FIELDS_TO_SUSPECT = 8, // before damage, for it to pass as a damaged profile
};

// What the profile's drop rule makes of a location.
enum fate {
    KEPT,
    ENDS_STACK, // a function inlined in it was dropped
    DROPPED
};

// A pprof location is a run of the trace's, one for each inlined function.
struct place {
    uint32_t first, count;
    enum fate fate;
};

struct measure {
    size_t index; // among a sample's values
    size_t slot;
    double ms; // in one of its unit; 0 unless it is time
};

struct reader {
    struct trace *trace;
    const Pprof__Profile *profile;
    u32_array strings;
    bool lacks_strings;
    struct map mappings, functions; // id -> index, plus 1
    struct map place_indexes;       // location id -> index in `places`
    ARRAY(struct place) places;
    u32_array locations;
    struct drop_rule *drop_rule;
    struct perf_tasks tasks;
    struct table *table;
    ARRAY(struct measure) measures;
    struct map label_slots; // key and unit -> slot
    uint64_t file_size, expanded_size;
};

static bool is_within_limit(const struct reader *reader)
{
    struct error left_to_the_end;
    return limits_check_expansion(reader->expanded_size, reader->file_size, &left_to_the_end);
}

// Inlined frames and shared strings let a small file stand for much. False once that is too much.
static bool expand(struct reader *reader, uint64_t size)
{
    reader->expanded_size += size;
    return is_within_limit(reader);
}

static bool has_string(const struct reader *reader, int64_t index)
{
    return index >= 0 && (uint64_t)index < reader->strings.count;
}

static string_id string_at(struct reader *reader, int64_t index)
{
    if (reader->strings.items && has_string(reader, index))
        return reader->strings.items[index];
    reader->lacks_strings = true;
    return 0;
}

static const char *text_at(struct reader *reader, int64_t index)
{
    return trace_text(reader->trace, string_at(reader, index));
}

static module_id module_of(struct reader *reader, const Pprof__Mapping *mapping, enum module_kind kind)
{
    if (!mapping || !string_at(reader, mapping->path) ||
        !expand(reader, string_pool_size(&reader->trace->strings, string_at(reader, mapping->path))))
        return 0;
    return trace_add_module(
        reader->trace,
        (struct module){kind, trace_intern(reader->trace, text_base_name(text_at(reader, mapping->path))),
                        string_at(reader, mapping->path), string_at(reader, mapping->build_id)});
}

// 0 if the line's function has no name.
static location_id read_line(struct reader *reader, module_id module, const Pprof__Line *line)
{
    struct trace *trace = reader->trace;
    uint64_t number = map_get(&reader->functions, line->function);
    if (!number && line->function)
        trace_count_loss(trace, LOSS_RECORDS, "a location's function is not listed", 1);
    if (!number || !is_within_limit(reader))
        return 0;
    const Pprof__Function *function = reader->profile->functions[number - 1];
    const char *name = text_at(reader, string_at(reader, function->name) ? function->name : function->symbol);
    const char *module_name = trace_text(trace, trace_module(trace, module)->name);
    if (module && text_starts_with(name, module_name) && name[strlen(module_name)] == '!')
        name += strlen(module_name) + 1;
    if (!*name ||
        !expand(reader, strlen(name) + strlen(trace_text(trace, trace_module(trace, module)->path))))
        return 0;
    frame_id frame = module ? trace_add_frame(trace, module, trace_intern(trace, name))
                            : trace_text_frame(trace, name, strlen(name));
    uint32_t line_number = line->line > 0 && line->line <= UINT32_MAX ? (uint32_t)line->line : 0;
    return trace_line_location(trace,
                               (struct source_line){frame, string_at(reader, function->file), line_number});
}

// How many of its lines, from the innermost, are dropped or are called by one that is.
static size_t dropped_lines(struct reader *reader, const Pprof__Location *location)
{
    size_t count = reader->drop_rule ? location->n_lines : 0;
    for (; count > 0; count--) {
        uint64_t number = map_get(&reader->functions, location->lines[count - 1]->function);
        if (number && drop_rule_drops(reader->drop_rule,
                                      string_at(reader, reader->profile->functions[number - 1]->name)))
            break;
    }
    return count;
}

static void put_id(struct reader *reader, struct map *ids, uint64_t id, uint64_t value)
{
    if (map_find(ids, id))
        trace_count_loss(reader->trace, LOSS_RECORDS, "two records have one id, so some names may be wrong",
                         1);
    map_put(ids, id, value);
}

// For the symbols to name, if its module is known.
static location_id locate_address(struct reader *reader, const Pprof__Location *location,
                                  const Pprof__Mapping *mapping)
{
    module_id module = module_of(reader, mapping, MODULE_ELF);
    if (mapping && module)
        return trace_code_location(reader->trace, module,
                                   location->address - mapping->start + mapping->file_offset);
    bool has_lost_module = mapping ? !has_string(reader, mapping->path) : location->mapping != 0;
    return location->n_lines || has_lost_module ? import_lost_location(reader->trace, location->address)
                                                : trace_unknown_location(reader->trace);
}

static void read_location(struct reader *reader, const Pprof__Location *location)
{
    uint64_t number = map_get(&reader->mappings, location->mapping);
    const Pprof__Mapping *mapping = number ? reader->profile->mappings[number - 1] : NULL;
    module_id module = location->n_lines ? module_of(reader, mapping, MODULE_TEXT) : 0;
    size_t first = reader->locations.count;
    size_t dropped = dropped_lines(reader, location);
    enum fate fate = KEPT;
    if (dropped)
        fate = dropped == location->n_lines ? DROPPED : ENDS_STACK;
    for (size_t i = fate == ENDS_STACK ? dropped : 0; i < location->n_lines; i++) {
        location_id named = read_line(reader, module, location->lines[i]);
        if (named)
            array_push(&reader->locations, named);
    }
    if (reader->locations.count == first)
        array_push(&reader->locations, locate_address(reader, location, mapping));
    put_id(reader, &reader->place_indexes, location->id, reader->places.count);
    array_push(&reader->places,
               (struct place){(uint32_t)first, (uint32_t)(reader->locations.count - first), fate});
}

static void read_dictionaries(struct reader *reader)
{
    const Pprof__Profile *profile = reader->profile;
    for (size_t i = 0; i < profile->n_strings; i++)
        array_push(&reader->strings,
                   profile->strings[i].len
                       ? trace_intern_bytes(reader->trace, profile->strings[i].data, profile->strings[i].len)
                       : 0);
    for (size_t i = 0; i < profile->n_mappings; i++)
        put_id(reader, &reader->mappings, profile->mappings[i]->id, i + 1);
    for (size_t i = 0; i < profile->n_functions; i++)
        put_id(reader, &reader->functions, profile->functions[i]->id, i + 1);
    if (has_string(reader, profile->drop_frames) && has_string(reader, profile->keep_frames))
        reader->drop_rule = drop_rule_create(reader->trace, text_at(reader, profile->drop_frames),
                                             text_at(reader, profile->keep_frames));
    else if (!reader->trace->is_truncated)
        trace_count_loss(reader->trace, LOSS_RECORDS,
                         "the file's last strings are missing, so it is cut off or damaged; copy it again",
                         1);
    for (size_t i = 0; i < profile->n_locations; i++)
        read_location(reader, profile->locations[i]);
}

// `name` is freed.
static size_t add_column(struct reader *reader, char *name, enum column_type type, const char *unit,
                         const char *help)
{
    while (table_find_column(reader->table, name)) {
        char *longer = xformat("%s_", name);
        free(name);
        name = longer;
    }
    size_t slot = table_add_column(reader->table, &(struct column_schema){name, type, unit, help});
    free(name);
    return slot;
}

static bool is_readable(const struct reader *reader, const Pprof__Measure *measure)
{
    return (measure->name || measure->unit) && has_string(reader, measure->name) &&
           has_string(reader, measure->unit);
}

// The first that has the default's name, or else the last. If none is readable, the first: by custom a count.
static size_t choose_measure(struct reader *reader)
{
    const Pprof__Profile *profile = reader->profile;
    string_id wanted = string_at(reader, profile->default_measure);
    size_t chosen = 0;
    for (size_t i = 0; i < profile->n_measures; i++) {
        if (!is_readable(reader, profile->measures[i]))
            continue;
        chosen = i;
        if (wanted && string_at(reader, profile->measures[i]->name) == wanted)
            break;
    }
    return chosen;
}

struct measure_words {
    const char *name, *unit;
};

// One that has lost either is named for its place, and has no unit.
static struct measure_words describe_measure(struct reader *reader, size_t index)
{
    const Pprof__Measure *measure = reader->profile->measures[index];
    if (is_readable(reader, measure))
        return (struct measure_words){text_at(reader, measure->name), text_at(reader, measure->unit)};
    trace_count_loss(reader->trace, LOSS_RECORDS,
                     "a sample type has lost its name or unit, so its values are plain numbers", 1);
    return (struct measure_words){arena_format(&reader->trace->arena, "value %zu", index + 1), ""};
}

// With no type named "samples", a count is the weight itself or, by custom, the type before it:
// inuse_objects for inuse_space, contentions for delay.
static void add_sample_counts(struct reader *reader, size_t chosen)
{
    for (size_t back = 0; back <= MIN(chosen, 1U); back++) {
        const Pprof__Measure *measure = reader->profile->measures[chosen - back];
        if (table_find_column(reader->table, SAMPLE_COUNT_COLUMN) || !is_readable(reader, measure) ||
            strcmp(text_at(reader, measure->unit), "count") != 0)
            continue;
        size_t slot = add_column(reader, xstrdup(SAMPLE_COUNT_COLUMN), COLUMN_INTEGER, "count",
                                 "How many samples the row stands for");
        array_push(&reader->measures, (struct measure){chosen - back, slot});
    }
}

static void make_table(struct reader *reader, size_t chosen)
{
    struct measure_words words = describe_measure(reader, chosen);
    const char *help =
        arena_format(&reader->trace->arena, "Totals of %s by stack, with no times", words.name);
    if (!text_starts_with(words.name, "cpu"))
        trace_set_fact(reader->trace, FACT_MEASURE, words.name);
    struct column_schema weight = {"weight", COLUMN_INTEGER, words.unit, help};
    double ms = import_unit_ms(words.unit);
    reader->table = import_table(reader->trace, "cpu", help, ms > 0 ? NULL : &weight);
    array_push(&reader->measures, (struct measure){chosen, CPU_WEIGHT, ms});
    for (size_t i = 0; i < reader->profile->n_measures; i++) {
        if (i != chosen && reader->measures.count == MAX_MEASURES) {
            trace_warn(reader->trace, "only %d of the sample types became columns", MAX_MEASURES);
        } else if (i != chosen) {
            words = describe_measure(reader, i);
            ms = import_unit_ms(words.unit);
            size_t slot =
                add_column(reader, import_identifier(words.name), ms > 0 ? COLUMN_DURATION : COLUMN_INTEGER,
                           ms > 0 ? NULL : words.unit, "Another of the profile's measures");
            array_push(&reader->measures, (struct measure){i, slot, ms});
        }
    }
    add_sample_counts(reader, chosen);
}

// As in pprof, nothing is dropped until a location was kept, so that no stack is left empty.
static stack_id read_stack(struct reader *reader, const Pprof__Sample *sample)
{
    stack_id stack = 0;
    bool may_drop = false;
    for (size_t i = sample->n_locations; i-- > 0 && is_within_limit(reader);) {
        const uint64_t *index = map_find(&reader->place_indexes, sample->locations[i]);
        if (index && *index < reader->places.count) {
            struct place place = reader->places.items[*index];
            if (may_drop && place.fate == DROPPED)
                break;
            if (expand(reader, (uint64_t)place.count * NODE_SIZE))
                stack = trace_push_frames(reader->trace, stack, reader->locations.items + place.first,
                                          place.count);
            if (may_drop && place.fate == ENDS_STACK)
                break;
            may_drop |= place.fate == KEPT;
        } else {
            trace_count_loss(reader->trace, LOSS_RECORDS, "a sample's location is not listed", 1);
            stack = trace_push_stack(reader->trace, stack, import_lost_location(reader->trace, 0));
        }
    }
    return stack;
}

static const Pprof__Label *find_label(struct reader *reader, const Pprof__Sample *sample, const char *key)
{
    static const Pprof__Label absent = PPROF__LABEL__INIT;
    for (size_t i = 0; i < sample->n_labels; i++)
        if (strcmp(text_at(reader, sample->labels[i]->key), key) == 0)
            return sample->labels[i];
    return &absent;
}

// From the labels that culprit writes; 0 without them.
static thread_id read_thread(struct reader *reader, const Pprof__Sample *sample)
{
    struct task_ids ids = {(int32_t)find_label(reader, sample, "pid")->number,
                           (int32_t)find_label(reader, sample, "tid")->number};
    if (!ids.pid || !ids.tid)
        return 0;
    struct thread *thread = trace_thread(reader->trace, perf_tasks_get(&reader->tasks, ids));
    thread->name = string_at(reader, find_label(reader, sample, "thread")->text);
    trace_process(reader->trace, thread->process)->name =
        string_at(reader, find_label(reader, sample, "process")->text);
    return perf_tasks_find(&reader->tasks, ids.tid);
}

// NULL if it has none. pprof takes three keys for sizes.
static const char *label_unit(struct reader *reader, const Pprof__Label *label)
{
    const char *key = text_at(reader, label->key);
    if (label->text)
        return NULL;
    if (label->unit)
        return text_at(reader, label->unit);
    return !strcmp(key, "bytes") || !strcmp(key, "request") || !strcmp(key, "alignment") ? "bytes" : NULL;
}

// 0 for a label that has no column. As in pprof, one with no text, number or unit is no label.
static size_t label_slot(struct reader *reader, const Pprof__Label *label, bool has_thread)
{
    const char *key = text_at(reader, label->key);
    uint64_t kind =
        map_pair(string_at(reader, label->key), label->text ? UINT32_MAX : string_at(reader, label->unit));
    if (!has_string(reader, label->key) || (!label->text && !label->number && !label->unit))
        return 0;
    if (has_thread &&
        (!strcmp(key, "process") || !strcmp(key, "pid") || !strcmp(key, "thread") || !strcmp(key, "tid")))
        return 0;
    if (!map_get(&reader->label_slots, kind) && reader->label_slots.count == MAX_LABEL_COLUMNS)
        trace_warn(reader->trace, "only the first %d labels became columns", MAX_LABEL_COLUMNS);
    else if (!map_get(&reader->label_slots, kind))
        map_put(&reader->label_slots, kind,
                add_column(reader, import_identifier(key), label->text ? COLUMN_STRING : COLUMN_INTEGER,
                           label_unit(reader, label), "A label of the profile's"));
    return map_get(&reader->label_slots, kind);
}

static void read_sample(struct reader *reader, const Pprof__Sample *sample)
{
    if (sample->n_values != reader->profile->n_measures) {
        trace_count_loss(reader->trace, LOSS_RECORDS, "a sample does not have one value for each measure", 1);
        return;
    }
    thread_id thread = read_thread(reader, sample);
    for (size_t i = 0; i < sample->n_labels; i++)
        label_slot(reader, sample->labels[i], thread);
    int64_t row[MAX_TABLE_SLOTS];
    for (size_t slot = 0; slot < reader->table->slots.count; slot++)
        row[slot] = column_missing_value(reader->table->slots.items[slot]->type);
    for (size_t i = 0; i < sample->n_labels; i++) {
        const Pprof__Label *label = sample->labels[i];
        size_t slot = label_slot(reader, label, thread);
        if (slot && row[slot] != column_missing_value(reader->table->slots.items[slot]->type))
            trace_warn(reader->trace, "a sample has several values for one label; only the last is shown");
        row[slot] = label->text ? string_at(reader, label->text) : label->number;
    }
    ARRAY_EACH (measure, &reader->measures) {
        int64_t value = sample->values[measure->index];
        row[measure->slot] = measure->ms > 0 ? ms_to_ns((double)value * measure->ms) : value;
    }
    row[EVENT_TIME] = 0; // also undoes what a label with no column wrote
    row[EVENT_THREAD] = thread;
    row[EVENT_STACK] = read_stack(reader, sample);
    table_append(reader->table, row, reader->table->slots.count);
}

static bool read_samples(struct reader *reader, struct error *err)
{
    const Pprof__Profile *profile = reader->profile;
    struct trace *trace = reader->trace;
    bool is_damaged = trace->is_truncated || trace_loss_total(trace, LOSS_RECORDS);
    if (!profile->n_measures || (is_damaged && !profile->n_samples))
        return error_set(
            err, "it is a pprof profile that is cut off or damaged, and no sample is left; copy it again");
    make_table(reader, choose_measure(reader));
    for (size_t i = 0; i < profile->n_samples; i++)
        read_sample(reader, profile->samples[i]);
    trace->start_unix_ns = clamp_time(MAX(profile->start_unix_ns, 0));
    trace->duration = clamp_time(MAX(profile->duration_ns, 0));
    if (!trace->duration)
        import_lacks_duration(trace);
    if (profile->period_measure && profile->period > 1)
        trace->interval = ms_to_ns((double)profile->period *
                                   import_unit_ms(text_at(reader, profile->period_measure->unit)));
    trace_count_loss(trace, LOSS_RECORDS, "the list of strings ends early, so names are missing",
                     reader->lacks_strings);
    return limits_check_expansion(reader->expanded_size, reader->file_size, err);
}

static bool read_profile(const Pprof__Profile *profile, size_t size, struct trace *trace, struct error *err)
{
    struct reader reader = {.trace = trace, .profile = profile, .tasks.trace = trace, .file_size = size};
    read_dictionaries(&reader);
    bool ok = read_samples(&reader, err);
    drop_rule_destroy(reader.drop_rule);
    array_free(&reader.measures);
    array_free(&reader.strings);
    array_free(&reader.places);
    array_free(&reader.locations);
    map_free(&reader.mappings);
    map_free(&reader.functions);
    map_free(&reader.place_indexes);
    map_free(&reader.label_slots);
    perf_tasks_free(&reader.tasks);
    return ok;
}

static bool read_pprof(const struct read_request *request, struct trace *trace, struct error *err)
{
    const struct input *input = request->inputs;
    if (input->size > MAX_PROFILE_SIZE)
        return error_set(err, "it is a pprof profile of more than %s; cut it down with pprof",
                         format_size(MAX_PROFILE_SIZE).text);
    Pprof__Profile *profile = pprof_decode(input, trace, err);
    if (!profile)
        return false;
    bool ok = read_profile(profile, request->inputs->size, trace, err);
    pprof__profile__free_unpacked(profile, NULL);
    return ok;
}

static enum confidence detect_pprof(const struct input *input)
{
    struct pprof_outline outline = pprof_outline_of(input);
    if (outline.has_measures && outline.has_strings && outline.whole_size == input->size)
        return SURELY_MINE;
    return outline.has_measures && outline.field_count >= FIELDS_TO_SUSPECT ? MAYBE_MINE : NOT_MINE;
}

const struct format_reader pprof_reader = {
    .name = "pprof",
    .description = "pprof's protobuf profiles",
    .detect = detect_pprof,
    .read = read_pprof,
};
