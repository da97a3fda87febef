#include "formats/speedscope_salvage.h"

#include "formats/json_salvage.h"

enum {
    // Less than the members that every profile has, so damage cannot hide the step from one to the next.
    MENDING_REACH = 80,
    MAX_MENDINGS = 256, // each may read far ahead
};

static bool is_profile(const json_t *object)
{
    return json_object_get(object, "unit") || json_object_get(object, "samples") ||
           json_object_get(object, "weights") || json_object_get(object, "events");
}

static bool may_be_profile(const json_t *object)
{
    const char *type = json_string_value(json_object_get(object, "type"));
    return is_profile(object) || (type && (strcmp(type, "sampled") == 0 || strcmp(type, "evented") == 0));
}

static const char *last_key(json_t *object)
{
    const char *last = "";
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        last = json_object_iter_key(at);
    return last;
}

static bool shares_key(json_t *a, const json_t *b)
{
    for (void *at = json_object_iter(a); at; at = json_object_iter_next(a, at))
        if (json_object_get(b, json_object_iter_key(at)))
            return true;
    return false;
}

// There is a weight for each stack, so the list that is whole tells how many the other has lost.
static void append_tail(json_t *profile, const char *damaged_key, json_t *tail)
{
    bool has_stacks = json_is_array(json_array_get(tail, 0));
    if (strcmp(damaged_key, has_stacks ? "samples" : "weights") != 0)
        return;
    json_t *list = json_object_get(profile, damaged_key);
    size_t whole_size = json_array_size(json_object_get(profile, has_stacks ? "weights" : "samples"));
    if (json_array_size(list) + json_array_size(tail) > whole_size)
        return;
    for (size_t lost = whole_size - json_array_size(list) - json_array_size(tail); lost > 0; lost--)
        json_array_append_new(list, json_null());
    json_array_extend(list, tail);
}

static void mend(json_t *profile, struct cursor *text)
{
    struct cursor after = *text;
    json_t *rest = json_salvage_rest(&after, MENDING_REACH);
    if (rest && !json_object_get(rest, "shared") && !shares_key(rest, profile)) {
        const char *damaged_key = last_key(profile);
        json_object_update_missing(profile, rest);
        append_tail(profile, damaged_key, json_object_get(rest, JSON_SALVAGE_TAIL));
        *text = after;
    }
    json_decref(rest);
}

// The frames and each profile are objects of their own, so damage to one leaves the others readable.
json_t *speedscope_salvage(struct cursor text)
{
    json_t *document = json_pack("{s[]}", "profiles");
    size_t mendings = 0;
    bool is_whole;
    cursor_skip(&text, strlen("{"));
    for (json_t *object; (object = json_salvage_next(&text, &is_whole)); json_decref(object)) {
        if (!is_whole && may_be_profile(object) && mendings++ < MAX_MENDINGS)
            mend(object, &text);
        json_object_del(object, "endValue"); // frames that are left open may have closed at any time
        if (json_object_get(object, "frames") && !json_object_get(document, "shared"))
            json_object_set(document, "shared", object);
        else if (is_profile(object))
            json_array_append(json_object_get(document, "profiles"), object);
    }
    return document;
}
