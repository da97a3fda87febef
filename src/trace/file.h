// Writing and reading .culprit files, which docs/file-format.md specifies.
// A file is a run of segments. Each is the whole of one `struct trace`, written in one or many flushes,
// so any run of whole segments, followed by trace_file_end, is a complete file.
#ifndef CULPRIT_TRACE_FILE_H
#define CULPRIT_TRACE_FILE_H

#include "base/cursor.h"
#include "trace/trace.h"

struct segment_writer;

// Borrows `trace`, and works on the thread that builds it.
struct segment_writer *segment_writer_create(struct trace *trace);
// Appends to `out` all that is new or changed, up to trace->duration, and drops the tables' rows.
void segment_writer_flush(struct segment_writer *writer, struct buffer *out);
// Accepts NULL.
void segment_writer_destroy(struct segment_writer *writer);

// Appends the mark of a recording that ended properly. Without it, a file opens as truncated.
void trace_file_end(struct buffer *out);

struct output_file;
// Writes a finished trace as a complete file.
bool trace_file_write(const struct trace *trace, struct output_file *file, struct error *err);
// Appends to `out` a segment that holds only the trace's names, to add to the file that it came from.
void trace_file_names(const struct trace *trace, struct buffer *out);

bool trace_file_detect(const uint8_t *data, size_t size);
// Reads a whole file, or consecutive files of one recording, into an empty trace. That borrows their bytes,
// and then needs trace_finish. What is damaged or cut off is skipped and counted.
bool trace_file_read(const struct cursor *parts, size_t count, struct trace *trace, struct error *err);

struct recording_place {
    uint64_t recording_id;
    int64_t begin; // on that recording's clock
};

// Where a file begins, from its first block alone. Zeroed if it is no .culprit file.
struct recording_place trace_file_place(const uint8_t *data, size_t size);

// Reads a file as it arrives. Rows may be scanned, and tables cleared, between calls.
struct trace_loader;
struct trace_loader *trace_loader_create(struct trace *trace);
// Takes the whole blocks at the start of `pending` out of it, copying what it needs.
bool trace_loader_feed(struct trace_loader *loader, struct buffer *pending, struct error *err);
// Accepts NULL.
void trace_loader_destroy(struct trace_loader *loader);

#endif
