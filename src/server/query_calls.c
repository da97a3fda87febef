// The calls that take a query: its result for the page, its result as a file, and its command line.
#include "base/text.h"
#include "base/workers.h"
#include "server/api.h"
#include "server/page_query.h"
#include "server/result_json.h"

// What a browser can hold with ease. The command line has no limit.
enum {
    MAX_PAGE_ROWS = 20000,
    MAX_DOWNLOAD_ROWS = 200000,
    MAX_QUERIES = 32, // in one call
};

typedef bool query_action(struct query *query, json_t *words, struct buffer *out, struct error *err);

static bool with_query(const struct api_request *request, query_action *action, struct buffer *out,
                       struct error *err)
{
    struct lease *lease = workspace_lease(request->analyzer->workspace);
    struct query *query = page_query_create(request->body, lease->session, err);
    if (query)
        query->cancelled = request->cancelled;
    bool ok = query && action(query, request->body, out, err);
    query_destroy(query);
    workspace_release(request->analyzer->workspace, lease);
    return ok;
}

static void limit_rows(struct query *query, int64_t most)
{
    if (query->report.limit <= 0 || query->report.limit > most)
        query->report.limit = most;
}

static bool append_result(struct query *query, json_t *words, struct buffer *out, struct error *err)
{
    (void)words;
    query->report.format = REPORT_JSON;
    limit_rows(query, MAX_PAGE_ROWS);
    struct result result = {0};
    bool ok = query_run(query, &result, err) && result_json_append(&result, out, err);
    result_free(&result);
    return ok;
}

// A query that stops at the limit, as SQL does, cannot count what it left out.
static bool is_cut_short(const struct result *result)
{
    ARRAY_EACH (field, &result->fields)
        if (strcmp(field->name, "has_more") == 0 && field->value.integer)
            return true;
    return result->omitted_rows > 0;
}

static bool append_download(struct query *query, json_t *words, struct buffer *out, struct error *err)
{
    (void)words;
    limit_rows(query, MAX_DOWNLOAD_ROWS);
    struct result result = {0};
    struct buffer text = {0};
    bool ok = query_run(query, &result, err) &&
              report_render(&result, (struct report_style){query->report.format}, &text, err);
    if (ok && is_cut_short(&result))
        ok = error_set(err,
                       "that is more rows than a page can hold; narrow the view, or run its command line");
    if (ok) {
        buffer_puts(out, "{\"text\":");
        text_append_json(out, buffer_text(&text));
        buffer_putc(out, '}');
    }
    buffer_free(&text);
    result_free(&result);
    return ok;
}

static bool append_command(struct query *query, json_t *words, struct buffer *out, struct error *err)
{
    (void)err;
    struct buffer command = {0};
    page_query_append_command(query, words, &command);
    buffer_puts(out, "{\"text\":");
    text_append_json(out, buffer_text(&command));
    buffer_putc(out, '}');
    buffer_free(&command);
    return true;
}

static bool answer_query(const struct api_request *request, struct buffer *out, struct error *err)
{
    return with_query(request, append_result, out, err);
}

struct query_list {
    const struct api_request *request;
    json_t *words;
    struct buffer answers[MAX_QUERIES];
};

static void answer_listed(void *context, size_t index, size_t worker)
{
    (void)worker;
    struct query_list *list = context;
    struct api_request request = *list->request;
    request.body = json_array_get(list->words, index);
    struct error err = {0};
    if (!answer_query(&request, &list->answers[index], &err))
        api_answer_error(&list->answers[index], &err);
}

static bool answer_queries(const struct api_request *request, struct buffer *out, struct error *err)
{
    struct query_list list = {request, json_object_get(request->body, "queries")};
    size_t count = json_array_size(list.words);
    if (count == 0 || count > MAX_QUERIES)
        return error_set(err, "give a list of 1 to %d queries", MAX_QUERIES);
    workers_run(workers_available(), count, answer_listed, &list);
    buffer_puts(out, "{\"answers\":[");
    for (size_t i = 0; i < count; i++) {
        buffer_printf(out, "%s%s", buffer_text(&list.answers[i]), i + 1 < count ? "," : "]}");
        buffer_free(&list.answers[i]);
    }
    return true;
}

static bool answer_download(const struct api_request *request, struct buffer *out, struct error *err)
{
    return with_query(request, append_download, out, err);
}

static bool answer_command(const struct api_request *request, struct buffer *out, struct error *err)
{
    return with_query(request, append_command, out, err);
}

const struct api_call query_call = {"query", answer_query};
const struct api_call queries_call = {"queries", answer_queries};
const struct api_call download_call = {"download", answer_download};
const struct api_call command_call = {"command", answer_command};
