#include "formats/pprof/decode.h"

enum {
    WIRE_TYPE_BITS = 3,
    MEASURES_FIELD = 1,
    STRINGS_FIELD = 6,
    START_FIELD = 9,
    LAST_FIELD = 31,      // with room for pprof to grow
    FIELDS_TO_RESUME = 4, // in a row, for a place after damage to be tried as the start of a record
};

// Passes one outer field and gives its number; 0 at the end, and where no field of pprof's starts.
static uint64_t skip_field(struct cursor *in)
{
    uint64_t key = cursor_uleb(in);
    uint64_t field = key >> WIRE_TYPE_BITS;
    uint64_t value = cursor_uleb(in);
    if (key == (field << WIRE_TYPE_BITS | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED))
        cursor_skip(in, value);
    else if (key != (field << WIRE_TYPE_BITS | PROTOBUF_C_WIRE_TYPE_VARINT) || field <= STRINGS_FIELD)
        return 0;
    return in->failed || field > LAST_FIELD ? 0 : field;
}

struct pprof_outline pprof_outline_of(const struct input *input)
{
    struct pprof_outline outline = {0};
    struct cursor in = cursor_over(input->data, input->size);
    for (uint64_t field; (field = skip_field(&in));) {
        outline.has_measures |= field == MEASURES_FIELD;
        outline.has_strings |= field == STRINGS_FIELD;
        outline.start_count += field == START_FIELD;
        outline.field_count++;
        outline.whole_size = in.pos;
    }
    return outline;
}

static bool is_sound(const uint8_t *field, size_t size)
{
    Pprof__Profile *alone = pprof__profile__unpack(NULL, size, field);
    if (!alone)
        return false;
    pprof__profile__free_unpacked(alone, NULL);
    return true;
}

// A record's inner fields are framed like outer ones, so it must also hold what only a whole record does.
static bool is_whole_record(const uint8_t *field, size_t size)
{
    Pprof__Profile *alone = pprof__profile__unpack(NULL, size, field);
    if (!alone)
        return false;
    bool is_whole = (alone->n_samples && alone->samples[0]->n_locations && alone->samples[0]->n_values) ||
                    (alone->n_locations && alone->locations[0]->id && alone->locations[0]->n_lines) ||
                    (alone->n_functions && alone->functions[0]->id && alone->functions[0]->name) ||
                    (alone->n_strings && !alone->strings[0].len);
    pprof__profile__free_unpacked(alone, NULL);
    return is_whole;
}

static bool starts_run(struct cursor in)
{
    for (size_t i = 0; i < FIELDS_TO_RESUME && cursor_left(&in); i++)
        if (!skip_field(&in))
            return false;
    return true;
}

// Moves to the first record after the damage at `in`. `*budget` bounds the bytes that are tried in vain.
static bool find_record(struct cursor *in, size_t *budget)
{
    for (cursor_skip(in, 1); cursor_left(in); cursor_skip(in, 1)) {
        struct cursor after = *in;
        if (!skip_field(&after) || after.pos - in->pos > *budget || !starts_run(after))
            continue;
        if (is_whole_record(in->data + in->pos, after.pos - in->pos))
            return true;
        *budget -= after.pos - in->pos;
    }
    return false;
}

// Most records carry an id, and can be left out. Measures and strings are known by their places.
struct salvage {
    struct trace *trace;
    struct buffer kept;
    uint64_t previous; // the number of the last field
    bool has_measures;
    bool doubts_strings; // damage may have taken one, so later ones may be out of their places
};

static void keep_if_sound(struct salvage *salvage, uint64_t field, const uint8_t *bytes, size_t size)
{
    static const uint8_t empty_measure[] = {
        MEASURES_FIELD << WIRE_TYPE_BITS | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED, 0};
    if (!is_sound(bytes, size)) {
        trace_count_loss(salvage->trace, LOSS_RECORDS,
                         "a sample, or the name of some code, is damaged; copy the file again", 1);
        salvage->doubts_strings |= salvage->previous == STRINGS_FIELD;
        // Far from the other measures, it is more likely a piece of a sample.
        if (field == MEASURES_FIELD && (!salvage->has_measures || salvage->previous == MEASURES_FIELD))
            buffer_append(&salvage->kept, empty_measure, sizeof empty_measure);
    } else if (field != STRINGS_FIELD || !salvage->doubts_strings) {
        buffer_append(&salvage->kept, bytes, size);
    }
    salvage->has_measures |= field == MEASURES_FIELD;
    salvage->previous = field;
}

static Pprof__Profile *unpack_sound_fields(struct cursor in, struct trace *trace)
{
    struct salvage salvage = {trace};
    size_t budget = in.size;
    while (cursor_left(&in)) {
        struct cursor after = in;
        uint64_t field = skip_field(&after);
        if (field) {
            keep_if_sound(&salvage, field, in.data + in.pos, after.pos - in.pos);
            in = after;
        } else if (find_record(&in, &budget)) {
            trace_count_loss(trace, LOSS_RECORDS,
                             "a stretch of the file is damaged, so samples or names are missing", 1);
            salvage.doubts_strings |= salvage.previous == STRINGS_FIELD;
        } else {
            trace->is_truncated = true;
            trace_count_loss(trace, LOSS_RECORDS,
                             "a field is cut off or damaged, so all that follows it is missing", 1);
        }
    }
    Pprof__Profile *profile =
        pprof__profile__unpack(NULL, salvage.kept.size, (const uint8_t *)buffer_text(&salvage.kept));
    buffer_free(&salvage.kept);
    return profile;
}

Pprof__Profile *pprof_decode(const struct input *input, struct trace *trace, struct error *err)
{
    struct pprof_outline outline = pprof_outline_of(input);
    if (outline.start_count > 1 && outline.whole_size == input->size) {
        error_fill(err, false,
                   "it is several pprof profiles end to end; give them to culprit merge as separate files");
        return NULL;
    }
    Pprof__Profile *profile =
        outline.whole_size == input->size ? pprof__profile__unpack(NULL, input->size, input->data) : NULL;
    if (!profile)
        profile = unpack_sound_fields(cursor_over(input->data, input->size), trace);
    if (profile && profile->n_strings && profile->strings[0].len) { // so every string is out of its place
        pprof__profile__free_unpacked(profile, NULL);
        profile = NULL;
    }
    if (!profile)
        error_fill(err, false,
                   "it looks like a pprof profile, but its list of strings is damaged; copy it again");
    return profile;
}
