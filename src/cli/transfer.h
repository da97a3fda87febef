// What export, merge and push share: opening traces, choosing a part, and writing a file. No state is kept.
#ifndef CULPRIT_CLI_TRANSFER_H
#define CULPRIT_CLI_TRANSFER_H

#include "cli/command.h"
#include "formats/cut.h"

// Fills a struct sample_choice.
extern const struct option sample_choice_options[];

// The trace that the command's words name, or else the newest here, cut as asked. Its losses are printed.
struct chosen_trace {
    const struct trace *trace;
    const char *path;
    struct session *session; // private
    struct trace *part;      // private
};

// Free `out` after a failure too.
bool chosen_trace_open(const text_array *paths, const struct session_settings *settings,
                       const struct cut_settings *cut, struct sample_choice samples, struct chosen_trace *out,
                       struct error *err);
void chosen_trace_free(struct chosen_trace *chosen);

void warn_of_loss(const struct trace *trace);
// Fails with a usage error if `output` is missing or is one of the inputs.
bool check_output(const char *output, const text_array *inputs, struct error *err);
bool write_trace(const struct format_writer *writer, const struct write_request *request, const char *output,
                 struct error *err);

#endif
