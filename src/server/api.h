// What the analyzer's page can ask for. A call takes a JSON object and gives one; docs/analyzer.md lists
// them. Calls run on many threads at once.
#ifndef CULPRIT_SERVER_API_H
#define CULPRIT_SERVER_API_H

#include <jansson.h>
#include <stdatomic.h>

#include "base/registry.h"
#include "server/record_panel.h"
#include "server/workspace.h"

struct analyzer {
    struct workspace *workspace;
    struct record_panel *recorder; // NULL if traces were given
};

struct api_request {
    const struct analyzer *analyzer;
    json_t *body;
    const atomic_bool *cancelled;
};

struct api_call {
    const char *name; // follows "api/" in the path
    // Appends one line of JSON.
    bool (*answer)(const struct api_request *request, struct buffer *out, struct error *err);
};
REGISTRY(api_call, api_calls);

// Replaces what a call that failed has written.
void api_answer_error(struct buffer *out, const struct error *err);

#endif
