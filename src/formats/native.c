// culprit's own file, as an entry in the tables of readers and writers.
#include "formats/format.h"
#include "trace/file.h"

static enum confidence detect_native(const struct input *input)
{
    return trace_file_detect(input->data, input->size) ? SURELY_MINE : NOT_MINE;
}

static bool read_native(const struct read_request *request, struct trace *trace, struct error *err)
{
    ARRAY(struct cursor) parts = {0};
    for (size_t i = 0; i < request->input_count; i++)
        array_push(&parts, cursor_over(request->inputs[i].data, request->inputs[i].size));
    bool ok = trace_file_read(parts.items, parts.count, trace, err);
    array_free(&parts);
    return ok;
}

static bool write_native(const struct write_request *request, struct output_file *file, struct error *err)
{
    return trace_file_write(request->trace, file, err);
}

const struct format_reader culprit_reader = {
    .name = "culprit",
    .description = "culprit's own recordings",
    .borrows_input = true,
    .detect = detect_native,
    .read = read_native,
};

const struct format_writer culprit_writer = {
    .name = "culprit",
    .description = "every table, with its names",
    .endings = (const char *const[]){".culprit", NULL},
    .write = write_native,
};
