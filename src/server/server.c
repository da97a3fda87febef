#include "server/server.h"

#include <inttypes.h>
#include <microhttpd.h>

#include "base/listener.h"
#include "base/system.h"
#include "base/text.h"
#include "base/units.h"
#include "server/assets.h"
#include "server/guard.h"
#include "server/job.h"

#define API_PREFIX "api/"
#define MAX_BODY_SIZE (4 * MIB)
#define REPLY_BLOCK_SIZE (256 * KIB)

enum {
    MAX_CONNECTIONS = 128,
    IDLE_SECONDS = 60,
};

struct server {
    const struct analyzer *analyzer;
    struct MHD_Daemon *daemon;
    char *token, *url;
    uint16_t port;
};

static const struct {
    const char *name, *value;
} safety_headers[] = {
    {"Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
                                "connect-src 'self'; base-uri 'none'; form-action 'none'; "
                                "frame-ancestors 'none'"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Cross-Origin-Opener-Policy", "same-origin"},
    {"X-Content-Type-Options", "nosniff"},
    {"Referrer-Policy", "same-origin"}, // the path holds the token
};

static enum MHD_Result reply(struct MHD_Connection *connection, unsigned status, const char *media_type,
                             struct MHD_Response *response)
{
    if (!response)
        return MHD_NO;
    MHD_add_response_header(response, "Content-Type", media_type);
    // A browser asks for the icon again at every change of address. Nothing else may be kept.
    MHD_add_response_header(response, "Cache-Control",
                            text_starts_with(media_type, "image/") ? "private, max-age=86400" : "no-store");
    for (size_t i = 0; i < COUNT_OF(safety_headers); i++)
        MHD_add_response_header(response, safety_headers[i].name, safety_headers[i].value);
    enum MHD_Result queued = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return queued;
}

static struct MHD_Response *static_response(const void *data, size_t size)
{
    return MHD_create_response_from_buffer(size, (void *)data, MHD_RESPMEM_PERSISTENT);
}

static enum MHD_Result refuse(struct MHD_Connection *connection, unsigned status, const char *reason)
{
    return reply(connection, status, "text/plain; charset=utf-8", static_response(reason, strlen(reason)));
}

static enum MHD_Result serve_asset(struct MHD_Connection *connection, const char *name)
{
    for (const struct asset *asset = assets; asset->name; asset++)
        if (strcmp(asset->name, *name ? name : "index.html") == 0)
            return reply(connection, MHD_HTTP_OK, asset->media_type,
                         static_response(asset->data, asset->size));
    return refuse(connection, MHD_HTTP_NOT_FOUND, "There is no such page.\n");
}

static ssize_t read_job(void *job, uint64_t position, char *out, size_t capacity)
{
    (void)position;
    size_t size = job_read(job, out, capacity);
    return size ? (ssize_t)size : MHD_CONTENT_READER_END_OF_STREAM;
}

// Also called when a heartbeat cannot be sent: that is how closing a connection cancels its query.
static void end_job(void *job)
{
    job_destroy(job);
}

static const struct api_call *find_call(const char *path)
{
    if (!text_starts_with(path, API_PREFIX))
        return NULL;
    for (const struct api_call *const *call = api_calls; *call; call++)
        if (strcmp((*call)->name, path + strlen(API_PREFIX)) == 0)
            return *call;
    return NULL;
}

static enum MHD_Result serve_call(const struct server *server, struct MHD_Connection *connection,
                                  const char *path, struct buffer *text)
{
    const struct api_call *call = find_call(path);
    if (!call)
        return refuse(connection, MHD_HTTP_NOT_FOUND, "There is no such call.\n");
    if (text->size > MAX_BODY_SIZE)
        return refuse(connection, MHD_HTTP_CONTENT_TOO_LARGE, "The request is over 4 MB.\n");
    json_t *body = json_loadb(buffer_text(text), text->size, 0, NULL);
    if (!json_is_object(body)) {
        json_decref(body);
        return refuse(connection, MHD_HTTP_BAD_REQUEST, "The request is not a JSON object.\n");
    }
    struct job *job = job_start(call, server->analyzer, body);
    struct MHD_Response *response =
        MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, REPLY_BLOCK_SIZE, read_job, job, end_job);
    if (!response)
        job_destroy(job);
    return reply(connection, MHD_HTTP_OK, "application/x-ndjson", response);
}

static const char *admit(const struct server *server, struct MHD_Connection *connection, const char *url)
{
    struct request_origin request = {
        .path = url,
        .host = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Host"),
        .origin = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Origin"),
    };
    return guard_admit(server->token, &request);
}

// Called once for the headers, once for each piece of the body, and once more at its end.
static enum MHD_Result handle(void *context, struct MHD_Connection *connection, const char *url,
                              const char *method, const char *version, const char *piece, size_t *piece_size,
                              void **state)
{
    (void)version;
    const struct server *server = context;
    const char *path = admit(server, connection, url);
    if (!path)
        return refuse(connection, MHD_HTTP_FORBIDDEN,
                      "Open the whole address that `culprit view` printed.\n");
    struct buffer *body = *state;
    if (!body) {
        *state = xcalloc(1, sizeof *body);
        return MHD_YES;
    }
    if (*piece_size) {
        if (body->size <= MAX_BODY_SIZE)
            buffer_append(body, piece, *piece_size);
        *piece_size = 0;
        return MHD_YES;
    }
    if (strcmp(method, "POST") == 0)
        return serve_call(server, connection, path, body);
    if (strcmp(method, "GET") == 0 || strcmp(method, "HEAD") == 0)
        return serve_asset(connection, path);
    return refuse(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "Only GET and POST are served.\n");
}

static void forget_request(void *context, struct MHD_Connection *connection, void **state,
                           enum MHD_RequestTerminationCode reason)
{
    (void)context;
    (void)connection;
    (void)reason;
    if (*state)
        buffer_free(*state);
    free(*state);
    *state = NULL;
}

struct server *server_start(const struct analyzer *analyzer, uint16_t port, struct error *err)
{
    struct listener listener;
    if (!listener_open(port, &listener, err))
        return NULL;
    struct server *server = xcalloc(1, sizeof *server);
    server->analyzer = analyzer;
    server->port = listener.port;
    server->token = xformat("%016" PRIx64 "%016" PRIx64, system_random(), system_random());
    server->url = xformat("http://127.0.0.1:%u/%s/", listener.port, server->token);

    struct MHD_OptionItem options[] = {
        {MHD_OPTION_LISTEN_SOCKET, listener.socket},
        {MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS},
        {MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS},
        {MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)forget_request},
        {MHD_OPTION_END},
    };
    unsigned flags = MHD_USE_THREAD_PER_CONNECTION | MHD_USE_INTERNAL_POLLING_THREAD | MHD_USE_AUTO;
    server->daemon =
        MHD_start_daemon(flags, 0, NULL, NULL, handle, server, MHD_OPTION_ARRAY, options, MHD_OPTION_END);
    if (server->daemon)
        return server;
    error_set(err, "cannot start the HTTP server on port %u", listener.port);
    server_stop(server);
    return NULL;
}

const char *server_url(const struct server *server)
{
    return server->url;
}

uint16_t server_port(const struct server *server)
{
    return server->port;
}

void server_stop(struct server *server)
{
    if (!server)
        return;
    if (server->daemon)
        MHD_stop_daemon(server->daemon);
    free(server->token);
    free(server->url);
    free(server);
}
