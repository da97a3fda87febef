#include "formats/json_salvage.h"

#include "base/buffer.h"
#include "base/error.h"

enum {
    FLAGS = JSON_ALLOW_NUL | JSON_DISABLE_EOF_CHECK | JSON_REJECT_DUPLICATES
};

// A comma after a member, or after an element of one.
struct ending {
    size_t at;
    const char *closers; // NULL if there is no such comma
};

// `text` is the valid start of an object. Damage can pass for the end of a value, as when 123 turns into
// 12], so the last value is trusted only in a text that was simply cut.
static struct ending find_ending(const char *text, size_t size, bool is_cut)
{
    struct ending last = {0};
    struct ending previous = {0};
    const char *member_closers = NULL;
    size_t depth = 0;
    bool is_quoted = false;
    for (size_t at = 0; at < size; at++) {
        if (text[at] == '"') {
            is_quoted = !is_quoted;
        } else if (is_quoted) {
            at += text[at] == '\\';
        } else if (text[at] == '[' || text[at] == '{') {
            if (++depth == 2)
                member_closers = text[at] == '[' ? "]}" : "}}";
        } else if (text[at] == ']' || text[at] == '}') {
            depth--;
        } else if (text[at] == ',' && depth <= 2) {
            previous = last;
            last = (struct ending){at, depth == 2 ? member_closers : "}"};
        }
    }
    return is_cut ? last : previous;
}

static json_t *load_up_to(const char *text, struct ending ending)
{
    if (!ending.closers)
        return NULL;
    struct buffer closed = {0};
    buffer_append(&closed, text, ending.at);
    buffer_puts(&closed, ending.closers);
    json_t *object = json_loadb(closed.data, closed.size, FLAGS, NULL);
    buffer_free(&closed);
    return object;
}

json_t *json_salvage_next(struct cursor *in, bool *is_whole)
{
    for (const uint8_t *brace; (brace = memchr(in->data + in->pos, '{', cursor_left(in)));) {
        cursor_seek(in, (size_t)(brace - in->data));
        const char *text = (const char *)brace;
        json_error_t stop;
        json_t *object = json_loadb(text, cursor_left(in), FLAGS, &stop);
        size_t used = (size_t)stop.position;
        *is_whole = object != NULL;
        if (!object) {
            bool is_cut =
                used >= cursor_left(in) && json_error_code(&stop) == json_error_premature_end_of_input;
            if (!is_cut && used)
                used--; // the byte at fault may open the next object
            object = load_up_to(text, find_ending(text, used, is_cut));
        }
        cursor_skip(in, MAX(used, 1U));
        if (object)
            return object;
    }
    return NULL;
}

// A made-up start of an object, then the text.
struct splice {
    struct cursor opening, text;
};

static size_t read_splice(void *buffer, size_t room, void *context)
{
    struct splice *splice = context;
    struct cursor *from = cursor_left(&splice->opening) ? &splice->opening : &splice->text;
    size_t size = MIN(room, cursor_left(from));
    memcpy(buffer, from->data + from->pos, size);
    cursor_skip(from, size);
    return size;
}

// Moves `in` past the object, if there is one.
static json_t *load_after(const char *opening, struct cursor *in)
{
    struct splice splice = {cursor_over(opening, strlen(opening)), *in};
    json_error_t stop;
    json_t *object = json_load_callback(read_splice, &splice, FLAGS, &stop);
    if (object)
        cursor_skip(in, (size_t)stop.position - strlen(opening));
    return object;
}

static void skip_any(struct cursor *in, const char *bytes)
{
    while (cursor_left(in) && in->data[in->pos] && strchr(bytes, in->data[in->pos]))
        cursor_skip(in, 1);
}

// NULL unless `at` is just before a comma between members, or between the elements of one.
static json_t *load_after_comma(struct cursor at, struct cursor *end)
{
    if (cursor_u8(&at) != ',')
        return NULL;
    skip_any(&at, " \t\r\n");
    if (cursor_left(&at) && at.data[at.pos] == '{') // it may be the next object, and no part of this one
        return NULL;
    json_t *rest = load_after("{", &at);
    if (!rest)
        rest = load_after("{\"" JSON_SALVAGE_TAIL "\":[", &at);
    if (rest) {
        json_array_remove(json_object_get(rest, JSON_SALVAGE_TAIL), 0); // damage may pass for its start
        *end = at;
    }
    return rest;
}

json_t *json_salvage_rest(struct cursor *in, size_t reach)
{
    struct cursor at = *in;
    for (size_t i = 0; i < reach && cursor_left(&at); i++, cursor_skip(&at, 1)) {
        json_t *rest = load_after_comma(at, in);
        if (rest)
            return rest;
    }
    // The damage may lie in a list of numbers that is longer than the reach.
    skip_any(&at, "0123456789, \t\r\n");
    skip_any(&at, "] \t\r\n");
    return load_after_comma(at, in);
}
