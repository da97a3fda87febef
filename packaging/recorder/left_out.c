// What culprit-record does in place of using HTTP or SQLite, or opening archives.
#include <sqlite3.h>

#include "base/http.h"
#include "formats/push/pusher.h"
#include "formats/unpack.h"
#include "symbols/linux/debuginfod.h"

bool http_send(const struct http_request *request, struct http_reply *reply, struct error *err)
{
    *reply = (struct http_reply){0};
    return error_set(err, "culprit-record has no HTTP client; use the whole culprit");
}

const struct option push_options[] = {{0}};

struct pusher *pusher_create(const struct push_settings *settings, enum push_mode mode, int64_t patience,
                             struct error *err)
{
    error_set(err, "culprit-record has no HTTP client; use the whole culprit for --push");
    return NULL;
}

bool pusher_add(struct pusher *pusher, const struct trace *trace, struct sample_choice choice,
                int64_t start_unix_ns, struct error *err)
{
    return false;
}

void pusher_progress(struct pusher *pusher, struct push_outcome *out)
{
}

void pusher_finish(struct pusher *pusher, struct push_outcome *out)
{
}

char *debuginfod_fetch(enum debuginfod_kind kind, const char *build_id, bool retries_miss,
                       int64_t patience_ns)
{
    return NULL;
}

void debuginfod_give_up(void)
{
}

bool unpack_detect(const struct input *input)
{
    return false;
}

struct unpacked *unpack(const struct input *input, struct error *err)
{
    error_set(err, "culprit-record opens no archives; use the whole culprit");
    return NULL;
}

void unpacked_destroy(struct unpacked *unpacked)
{
}

// For --where, which no recording command takes.
int sqlite3_strlike(const char *zGlob, const char *zStr, unsigned int cEsc)
{
    abort();
}
