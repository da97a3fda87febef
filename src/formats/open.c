// Finds the reader for a file from its content, looking inside archives.
#include "base/mapped_file.h"
#include "formats/format.h"
#include "formats/unpack.h"
#include "trace/limits.h"

extern const struct format_reader culprit_reader;

struct claim {
    const struct format_reader *reader; // NULL if there is none
    enum confidence confidence;
};

static struct claim find_reader(const struct input *input)
{
    struct claim best = {0};
    for (const struct format_reader *const *reader = format_readers; *reader && input->size; reader++) {
        enum confidence confidence = (*reader)->detect(input);
        if (confidence > best.confidence)
            best = (struct claim){*reader, confidence};
    }
    return best;
}

static bool refuse(const struct input *input, struct error *err)
{
    if (input->size == 0)
        return error_set(err, "it is empty");
    if (input->size >= 2 &&
        (memcmp(input->data, "\xff\xfe", 2) == 0 || memcmp(input->data, "\xfe\xff", 2) == 0))
        return error_set(err, "it is UTF-16 text; save it as UTF-8");
    struct buffer names = {0};
    for (const struct format_reader *const *reader = format_readers; *reader; reader++)
        buffer_printf(&names, "%s%s", names.size ? ", " : "", (*reader)->name);
    error_fill(err, false, "it is not a trace in a format that culprit reads (%s)", buffer_text(&names));
    buffer_free(&names);
    return false;
}

static bool run_reader(const struct format_reader *reader, const struct read_request *request,
                       struct trace *trace, struct error *err)
{
    trace->format = reader->name;
    if (!reader->read(request, trace, err))
        return false;
    trace_finish(trace);
    uint64_t size = 0;
    for (size_t i = 0; i < request->input_count; i++)
        size += request->inputs[i].size;
    return limits_check_stacks(trace, size, err);
}

static bool outranks(struct claim a, size_t a_size, struct claim b, size_t b_size)
{
    if (!a.reader || !b.reader || a.confidence != b.confidence)
        return a.confidence > b.confidence;
    return a.reader->wins_ties != b.reader->wins_ties ? a.reader->wins_ties : a_size > b_size;
}

// Fills `claims` for every member, and returns the index of the one to read.
static size_t choose_member(const struct unpacked *unpacked, struct claim *claims)
{
    const struct member *members = unpacked->members.items;
    size_t best = 0;
    for (size_t i = 0; i < unpacked->members.count; i++) {
        struct input input = member_input(&members[i]);
        claims[i] = find_reader(&input);
        if (outranks(claims[i], input.size, claims[best], members[best].bytes.size))
            best = i;
    }
    return best;
}

static bool refuse_archive(struct unpacked *unpacked, struct error *err)
{
    const char *damage = unpacked->damage;
    ARRAY_EACH (member, &unpacked->members)
        damage = member->damage ? member->damage : damage;
    if (damage)
        return error_set(err, "it cannot be unpacked (%s); copy it again, or unpack it with another tool",
                         damage);
    if (unpacked->members.count > 1)
        return error_set(err, "none of the %zu files in it is a trace that culprit reads",
                         unpacked->members.count);
    struct input only = unpacked->members.count ? member_input(unpacked->members.items) : (struct input){0};
    return refuse(&only, err);
}

static void report_damage(struct trace *trace, const char *name, const char *damage)
{
    if (!damage)
        return;
    trace->is_truncated = true;
    trace_warn(trace, "%s could be unpacked only in part (%s)", name, damage);
    trace_warn(trace, "if the packed file is damaged, and not just cut, some names and numbers may be wrong");
}

static bool read_members(struct unpacked *unpacked, struct claim *claims,
                         const struct read_settings *settings, struct trace *trace, struct error *err)
{
    size_t best = choose_member(unpacked, claims);
    struct claim chosen = claims[best];
    if (!chosen.reader)
        return refuse_archive(unpacked, err);

    ARRAY(struct input) inputs = {0};
    ARRAY(struct member *) used = {0};
    for (size_t i = 0; i < unpacked->members.count; i++) {
        struct member *member = &unpacked->members.items[i];
        bool is_alike = claims[i].reader == chosen.reader && claims[i].confidence == chosen.confidence;
        report_damage(trace, member->name, member->damage);
        if (i == best || (is_alike && chosen.reader->joins_inputs)) {
            array_push(&inputs, member_input(member));
            array_push(&used, member);
            continue;
        }
        if (is_alike)
            trace_warn(trace, "only %s was read, not %s; unpack the archive and name both",
                       unpacked->members.items[best].name, member->name);
        array_push(&trace->attachments,
                   (struct attachment){member->name, member->bytes.data, member->bytes.size});
    }
    bool ok =
        run_reader(chosen.reader, &(struct read_request){inputs.items, inputs.count, settings}, trace, err);
    for (size_t i = 0; i < used.count && !chosen.reader->borrows_input; i++)
        expansion_free(&used.items[i]->bytes);
    array_free(&inputs);
    array_free(&used);
    return ok;
}

static void release_unpacked(void *unpacked)
{
    unpacked_destroy(unpacked);
}

static bool read_archive(const struct input *input, const struct read_settings *settings, struct trace *trace,
                         struct error *err)
{
    struct unpacked *unpacked = unpack(input, err);
    if (!unpacked)
        return false;
    trace_own(trace, unpacked, release_unpacked);
    report_damage(trace, input->name, unpacked->damage);
    struct claim *claims = xcalloc(unpacked->members.count + 1, sizeof *claims);
    bool ok = read_members(unpacked, claims, settings, trace, err);
    free(claims);
    return ok;
}

static struct trace *read_input(const struct input *input, const struct read_settings *settings,
                                bool *is_borrowed, struct error *err)
{
    static const struct read_settings no_settings;
    settings = settings ? settings : &no_settings;
    struct trace *trace = trace_create();
    struct claim claim = find_reader(input);
    bool ok;
    if (claim.confidence != SURELY_MINE && unpack_detect(input)) {
        ok = read_archive(input, settings, trace, err);
    } else if (claim.reader) {
        *is_borrowed = claim.reader->borrows_input;
        ok = run_reader(claim.reader, &(struct read_request){input, 1, settings}, trace, err);
    } else {
        ok = refuse(input, err);
    }
    if (!ok) {
        error_prepend(err, "cannot read %s", input->name);
        trace_destroy(trace);
        return NULL;
    }
    return trace;
}

struct trace *format_read(const struct input *input, const struct read_settings *settings, struct error *err)
{
    bool is_borrowed;
    return read_input(input, settings, &is_borrowed, err);
}

static void release_mapping(void *file)
{
    mapped_file_close(file);
    free(file);
}

struct trace *format_open(const char *path, const struct read_settings *settings, struct error *err)
{
    struct mapped_file *file = xcalloc(1, sizeof *file);
    bool is_borrowed = false;
    struct trace *trace = NULL;
    if (mapped_file_open(path, file, err))
        trace = read_input(&(struct input){path, file->data, file->size, true}, settings, &is_borrowed, err);
    if (trace && is_borrowed)
        trace_own(trace, file, release_mapping);
    else
        release_mapping(file);
    return trace;
}

struct trace *format_open_parts(const char *const *paths, size_t count, struct error *err)
{
    struct trace *trace = trace_create();
    ARRAY(struct input) inputs = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        struct mapped_file *file = xcalloc(1, sizeof *file);
        trace_own(trace, file, release_mapping);
        ok = mapped_file_open(paths[i], file, err);
        array_push(&inputs, (struct input){paths[i], file->data, file->size, true});
    }
    ok = ok && (run_reader(&culprit_reader, &(struct read_request){inputs.items, count}, trace, err) ||
                error_context(err, "cannot read %s to %s", paths[0], paths[count - 1]));
    array_free(&inputs);
    if (ok)
        return trace;
    trace_destroy(trace);
    return NULL;
}
