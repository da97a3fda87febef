// The one way to ask something of a trace. The command line and the analyzer both name a kind of query,
// set its options, run it, and render the result.
#ifndef CULPRIT_QUERY_QUERY_H
#define CULPRIT_QUERY_QUERY_H

#include <stdatomic.h>

#include "analysis/result.h"
#include "base/options.h"
#include "base/registry.h"
#include "query/session.h"
#include "report/report.h"

enum manual_section {
    SECTION_NONE,
    SECTION_RECORD,
    SECTION_EXPLORE,
    SECTION_STACKS,
    SECTION_FILES,
    SECTION_COUNT
};

// What help and the manual pages say of a command.
struct manual {
    const char *name;
    enum manual_section section; // a query with none is only for the analyzer
    const char *usage;           // what follows the name: "[FILE...] --focus NAME"
    const char *summary;         // one line
    const char *details;         // paragraphs, and examples indented by two spaces; or NULL
};

struct query;

struct query_kind {
    struct manual manual;
    const struct option_group *options; // within `settings`
    size_t settings_size;
    // The option that the command line's last word sets, if it is not a file: TABLE in `table FILE TABLE`.
    const char *last_word;
    bool (*is_last_word)(const char *word); // for values that look like a file's name; may be NULL
    bool needs_no_trace;
    int64_t text_limit; // rows that text shows by default; 0 for all
    bool (*run)(struct query *query, struct result *result, struct error *err);
};
REGISTRY(query_kind, query_kinds);

// Options that every report takes.
struct report_settings {
    enum report_format format;
    int64_t limit; // 0 for all; NO_VALUE until it is set
    const char *output;
};
extern const struct option report_options[];

struct query {
    const struct query_kind *kind;
    void *settings; // the kind's own
    struct report_settings report;
    option_bindings options; // pass to options_set or options_parse
    struct session *session;
    text_array paths;             // the traces that it is about
    const atomic_bool *cancelled; // may be NULL
};

// NULL if there is none.
const struct query_kind *query_find_kind(const char *name);

// With every option at its default. Set the session and paths before running it.
struct query *query_create(const struct query_kind *kind);
// The result may borrow from the query and its session. It is limited, and warns of the trace's losses.
bool query_run(struct query *query, struct result *result, struct error *err);
// Accepts NULL.
void query_destroy(struct query *query);

// For a kind's `run`: its traces as one. NULL on failure.
const struct trace *query_trace(struct query *query, struct result *result, struct error *err);
// The same, for a report that need not use stacks: it does not warn of those that are broken.
const struct trace *query_trace_for_rows(struct query *query, struct result *result, struct error *err);
// Rows that will be kept: SIZE_MAX for all. A kind may use it to save work, or to choose which rows stay.
size_t query_limit(const struct query *query);

#endif
