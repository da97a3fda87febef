// Takes apart single lines of `perf script` output. Every span borrows from its line. No state is kept.
#ifndef CULPRIT_FORMATS_PERF_SCRIPT_LINE_H
#define CULPRIT_FORMATS_PERF_SCRIPT_LINE_H

#include "formats/perf/switches.h"
#include "formats/perf/tasks.h"

// "NAME [PID/]TID [[CPU]] SECONDS: [PERIOD] [EVENT:] REST"
struct script_heading {
    struct cursor name, event, rest;
    struct task_ids ids; // the pid is the tid where the line has only one number
    int64_t cpu;         // or NO_VALUE
    int64_t time;
    uint64_t period;
    bool has_ids, has_period;
};

// "ADDRESS [FUNCTION[+OFFSET]] [(FILE)]"
struct script_frame {
    uint64_t address;
    struct cursor function, file; // empty where perf did not know them
    bool is_unmapped;             // perf said that it lies in no file
    bool is_inlined;              // so its file is that of the next frame
};

bool script_parse_heading(struct cursor line, struct script_heading *out);
bool script_parse_frame(struct cursor line, struct script_frame *out);
// Whether it ends as a frame does: in " (FILE)".
bool script_ends_in_file(struct cursor line);

// The text of a sched:sched_switch event, as the kernel prints it or as perf's plugin does.
bool script_parse_switch(struct cursor text, enum wait_reason *reason, int32_t *next_tid);
// Takes the next "(A:B)" from the text of a fork or exit record.
bool script_take_ids(struct cursor *text, struct task_ids *out);
// Adds each "name=value" of a tracepoint's text, or the whole as "text" if it is not of that form.
void script_parse_fields(struct cursor text, struct fields_builder *out);

#endif
