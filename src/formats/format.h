// Every file format that culprit reads or writes, behind one table of readers and one of writers.
// Readers and writers keep no state of their own, so several may run at once on different traces.
#ifndef CULPRIT_FORMATS_FORMAT_H
#define CULPRIT_FORMATS_FORMAT_H

#include "base/output_file.h"
#include "base/registry.h"
#include "trace/trace.h"

// A file's bytes, or those of one member of an archive, already expanded.
struct input {
    const char *name; // for messages only: a format is found from content
    const uint8_t *data;
    size_t size;
    bool is_mapped;  // so a reader may pass what it has finished with to mapped_pages_release
    bool is_suspect; // it unpacked with a fault, so what follows its first damage may be noise
};

struct symbol_settings;

struct read_settings {
    text_array manifests;                  // paths of ETW manifests that the user named
    const struct symbol_settings *symbols; // for a reader that needs binaries; may be NULL
};

// The bytes are valid only during the read, unless the reader sets `borrows_input`.
// A zip's other members become the trace's attachments, before the read.
struct read_request {
    const struct input *inputs; // those that this reader claimed: one, unless it `joins_inputs`
    size_t input_count;
    const struct read_settings *settings;
};

enum confidence {
    NOT_MINE,
    MAYBE_MINE,
    SURELY_MINE
};

struct format_reader {
    const char *name; // `info` shows it: "culprit", "etl", "perf", ...
    const char *description;
    bool joins_inputs;
    bool borrows_input;
    bool wins_ties; // in an archive that holds one recording in two formats
    enum confidence (*detect)(const struct input *input);
    // Fills an empty trace; the caller finishes it. Damage is counted as loss, and fails the read
    // only if nothing is readable.
    bool (*read)(const struct read_request *request, struct trace *trace, struct error *err);
};
REGISTRY(format_reader, format_readers);

// Each gives a finished trace, or NULL.
struct trace *format_open(const char *path, const struct read_settings *settings, struct error *err);
// The same for consecutive .culprit files of one recording.
struct trace *format_open_parts(const char *const *paths, size_t count, struct error *err);
// The bytes must outlive the trace.
struct trace *format_read(const struct input *input, const struct read_settings *settings, struct error *err);

// Which rows and weights become the samples of a format that holds only stacks.
struct sample_choice {
    const char *of;     // a table, or "wall"; NULL for "cpu"
    const char *weight; // a column, or "count"; NULL for the table's own
    bool counts_freed;  // allocations that were freed count too
};

struct write_request {
    const struct trace *trace; // finished, named, and already cut to the processes and times asked for
    const char *title;         // the name of the file that it came from
    struct sample_choice samples;
    bool keeps_arguments; // a format meant for sharing leaves out command lines without this
};

struct format_writer {
    const char *name; // for --format
    const char *description;
    const char *const *endings; // of file names, ending with NULL; the longest match picks the writer
    // The caller commits the file.
    bool (*write)(const struct write_request *request, struct output_file *file, struct error *err);
};
REGISTRY(format_writer, format_writers);

// By `name`, or if that is NULL by how `path` ends. Fails with a usage error that lists the formats.
const struct format_writer *format_find_writer(const char *name, const char *path, struct error *err);

#endif
