// The model that every recorder and reader fills and every analysis reads: column tables that share
// strings, stacks, processes and threads.
//
// Ids are indexes into the trace's arrays, and 0 is "none" for every kind. Times are nanoseconds from
// the start of the trace. One thread builds a trace and calls trace_finish; after that any number
// may read it, as long as none adds to it or names a location.
#ifndef CULPRIT_TRACE_TRACE_H
#define CULPRIT_TRACE_TRACE_H

#include "base/string_pool.h"
#include "trace/entities.h"
#include "trace/fields.h"
#include "trace/ids.h"
#include "trace/loss.h"
#include "trace/stacks.h"
#include "trace/table.h"

// Facts with a meaning of their own. A producer may add any others, which `info` lists.
#define FACT_HOST "host"
#define FACT_SYSTEM "system"           // "Linux 6.1.0", "Windows 10.0.19041"
#define FACT_MACHINE "architecture"    // "x86_64", "i686", "armv7l"
#define FACT_FINGERPRINT "fingerprint" // system_fingerprint() of the machine that recorded it
#define FACT_PROFILES "profiles"       // "cpu,waits"
#define FACT_DURATION "duration"       // "unknown" if the file does not say how long the run took
#define FACT_MEASURE "measure"         // what `cpu` holds, if the file does not say that it is CPU: "delay"
#define UNSTATED_MEASURE "not stated"

struct fact {
    string_id name, value;
};

// A file that came with the trace, such as a PDB in the same zip. It is not saved.
struct attachment {
    const char *name;
    const uint8_t *data;
    size_t size;
};

struct owned_resource {
    void *resource;
    void (*release)(void *resource);
};

struct trace {
    const char *format;    // the reader's name; a static string
    uint64_t recording_id; // shared by the segments of one recording
    int64_t start_unix_ns; // wall-clock time at time 0, or 0 if it is not known
    int64_t begin;         // where a later segment takes over; otherwise 0
    int64_t duration;      // the end, from time 0; if left at 0, the end of the last row
    int64_t interval;      // between CPU samples, or 0
    uint32_t cpu_count;    // or 0
    uint64_t record_count; // records in a foreign file; if left at 0, the rows are counted
    bool is_truncated;

    struct string_pool strings;
    struct stack_store stacks;
    struct entity_store entities;
    struct fields_store fields;
    ARRAY(struct table *) tables;
    ARRAY(struct fact) facts;
    ARRAY(struct loss) losses;
    u32_array warnings; // string ids
    ARRAY(struct attachment) attachments;

    struct spill *spill; // NULL if all of it is in memory
    struct arena arena;  // for what lives as long as the trace
    ARRAY(struct owned_resource) owned;
};

struct trace *trace_create(void);
// Accepts NULL.
void trace_destroy(struct trace *trace);

// Makes the trace readable: seals the tables, turns rows that are still open into rows, and builds
// `processes` and `threads`. It may be called again after adding more.
void trace_finish(struct trace *trace);

// Longer text is cut to this many bytes.
enum {
    MAX_STRING_SIZE = 1 << 20
};

// Bytes that are not UTF-8 are replaced, so text from a trace is always valid. NULL gives 0.
string_id trace_intern(struct trace *trace, const char *text);
string_id trace_intern_bytes(struct trace *trace, const void *bytes, size_t size);
string_id trace_intern_utf16(struct trace *trace, struct cursor units);
string_id trace_intern_format(struct trace *trace, const char *format, ...) PRINTF_LIKE(2);

static inline const char *trace_text(const struct trace *trace, string_id id)
{
    return string_pool_text(&trace->strings, id);
}

// 0 if the trace has no such string.
string_id trace_find_text(const struct trace *trace, const char *text);

void trace_set_fact(struct trace *trace, const char *name, const char *value);
// "" if it is not set.
const char *trace_fact(const struct trace *trace, const char *name);

// False if `duration` is only where the last row ends, in a file whose rows have no true times.
static inline bool trace_knows_duration(const struct trace *trace)
{
    return !trace_fact(trace, FACT_DURATION)[0];
}

// False if the rows of `cpu` may be of something else, such as waits.
static inline bool trace_measures_cpu(const struct trace *trace)
{
    return !trace_fact(trace, FACT_MEASURE)[0];
}

// Calls `release` when the trace is destroyed.
void trace_own(struct trace *trace, void *resource, void (*release)(void *resource));

// Roughly, the bytes that its strings, stacks, entities and fields take: what only a new segment frees.
size_t trace_dictionary_size(const struct trace *trace);

static inline const struct stack_node *trace_node(const struct trace *trace, stack_id id)
{
    return &trace->stacks.nodes.items[id];
}

static inline struct location *trace_location(const struct trace *trace, location_id id)
{
    return &trace->stacks.locations.items[id];
}

// The location's `line_count` lines, innermost first.
static inline const struct source_line *trace_location_lines(const struct trace *trace, location_id id)
{
    return &trace->stacks.lines.items[trace_location(trace, id)->first_line];
}

static inline const struct frame *trace_frame(const struct trace *trace, frame_id id)
{
    return &trace->stacks.frames.items[id];
}

static inline struct module *trace_module(const struct trace *trace, module_id id)
{
    return &trace->stacks.modules.items[id];
}

// Fields may be changed through these two. A pointer lasts until the next entity is added.
static inline struct process *trace_process(const struct trace *trace, process_id id)
{
    return &trace->entities.processes.items[id];
}

static inline struct thread *trace_thread(const struct trace *trace, thread_id id)
{
    return &trace->entities.threads.items[id];
}

#endif
