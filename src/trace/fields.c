// A payload's top-level names are one string, each name ending in NAME_END, which like events share.
// Its values are a type byte each, then the name if it is nested, then the value.
#include "trace/fields.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "trace/trace.h"

#define NAME_END "\x1f"

enum {
    MAX_DEPTH = 64
};

static void append_sized(struct buffer *out, const void *bytes, size_t size)
{
    buffer_uleb(out, size);
    buffer_append(out, bytes, size);
}

static void add_name(struct fields_builder *builder, const char *name)
{
    if (builder->depth > 0) {
        append_sized(&builder->values, name, name ? strlen(name) : 0);
    } else {
        buffer_append(&builder->names, name, name ? strcspn(name, NAME_END) : 0);
        buffer_putc(&builder->names, *NAME_END);
    }
}

static inline struct buffer *begin_field(struct fields_builder *builder, const char *name,
                                         enum field_type type)
{
    buffer_putc(&builder->values, (char)type);
    add_name(builder, name);
    return &builder->values;
}

void fields_null(struct fields_builder *builder, const char *name)
{
    begin_field(builder, name, FIELD_NULL);
}

void fields_bool(struct fields_builder *builder, const char *name, bool value)
{
    buffer_uleb(begin_field(builder, name, FIELD_BOOL), value);
}

void fields_int(struct fields_builder *builder, const char *name, int64_t value)
{
    buffer_zigzag(begin_field(builder, name, FIELD_INT), value);
}

void fields_uint(struct fields_builder *builder, const char *name, uint64_t value)
{
    buffer_uleb(begin_field(builder, name, FIELD_UINT), value);
}

void fields_hex(struct fields_builder *builder, const char *name, uint64_t value)
{
    buffer_uleb(begin_field(builder, name, FIELD_HEX), value);
}

void fields_real(struct fields_builder *builder, const char *name, double value)
{
    buffer_append(begin_field(builder, name, FIELD_REAL), &value, sizeof value);
}

void fields_text(struct fields_builder *builder, const char *name, const char *text, size_t size)
{
    append_sized(begin_field(builder, name, FIELD_TEXT), text, size);
}

void fields_bytes(struct fields_builder *builder, const char *name, const void *bytes, size_t size)
{
    append_sized(begin_field(builder, name, FIELD_BYTES), bytes, size);
}

void fields_begin_array(struct fields_builder *builder, const char *name)
{
    begin_field(builder, name, FIELD_ARRAY);
    builder->depth++;
}

void fields_begin_object(struct fields_builder *builder, const char *name)
{
    begin_field(builder, name, FIELD_OBJECT);
    builder->depth++;
}

void fields_end(struct fields_builder *builder)
{
    if (builder->depth > 0) {
        buffer_putc(&builder->values, FIELD_END);
        builder->depth--;
    }
}

void fields_reset(struct fields_builder *builder)
{
    builder->names.size = builder->values.size = builder->depth = 0;
}

void fields_builder_free(struct fields_builder *builder)
{
    buffer_free(&builder->names);
    buffer_free(&builder->values);
}

fields_id trace_add_fields(struct trace *trace, struct fields_builder *builder)
{
    while (builder->depth > 0)
        fields_end(builder);
    fields_id id = 0;
    if (builder->values.size > MAX_FIELDS_SIZE) {
        trace_count_loss(trace, LOSS_RECORDS, "their fields pass the limit of 4 MB", 1);
    } else if (builder->values.size > 0) {
        string_id names = trace_intern_bytes(trace, builder->names.data, builder->names.size);
        id = fields_store_add(&trace->fields, names, builder->values.data, builder->values.size);
    }
    fields_reset(builder);
    return id;
}

void fields_store_init(struct fields_store *store)
{
    array_resize(&store->ends, 1);
    array_resize(&store->names, 1);
}

void fields_store_free(struct fields_store *store)
{
    if (store->is_borrowed)
        return;
    buffer_free(&store->values);
    array_free(&store->ends);
    array_free(&store->names);
}

static inline fields_id end_payload(struct fields_store *store, string_id names)
{
    array_push(&store->ends, store->spilled_size + store->values.size);
    array_push(&store->names, names);
    return (fields_id)(store->spilled_count + store->ends.count - 1);
}

fields_id fields_store_add(struct fields_store *store, string_id names, const void *values, size_t size)
{
    buffer_append(&store->values, values, size);
    return end_payload(store, names);
}

fields_id fields_store_add_flat(struct fields_store *store, string_id names, const struct flat_field *fields,
                                size_t count)
{
    size_t room = count * (1 + LONGEST_ULEB);
    for (size_t i = 0; i < count; i++)
        room += fields[i].bytes ? fields[i].word : 0;
    uint8_t *out = buffer_extend(&store->values, room);
    for (size_t i = 0; i < count; i++) {
        const struct flat_field field = fields[i];
        *out++ = (uint8_t)field.type;
        if (field.type == FIELD_REAL)
            out = (uint8_t *)memcpy(out, &field.word, sizeof field.word) + sizeof field.word;
        else
            out += uleb_encode(field.type == FIELD_INT ? zigzag_encode(field.word) : field.word, out);
        if (field.bytes)
            out = (uint8_t *)memcpy(out, field.bytes, field.word) + field.word;
    }
    store->values.size = (size_t)((char *)out - store->values.data);
    return end_payload(store, names);
}

void fields_store_reuse(struct fields_store *store, struct fields_store *spent)
{
    if (spent->values.size <= spent->values.capacity / 2) // there was no burst, or it is over
        return;
    struct fields_store roomy = *spent;
    roomy.values.size = 0;
    roomy.ends.count = roomy.names.count = 1;
    for (fields_id id = 1; id < store->ends.count; id++) {
        struct cursor values = fields_store_values(store, id);
        fields_store_add(&roomy, store->names.items[id], values.data, values.size);
    }
    *spent = *store;
    *store = roomy;
}

size_t fields_store_size(const struct fields_store *store)
{
    return store->values.size + store->ends.count * (sizeof *store->ends.items + sizeof *store->names.items);
}

struct cursor fields_store_values(const struct fields_store *store, fields_id id)
{
    size_t start = id ? store->ends.items[id - 1] : 0, size = store->ends.items[id] - start;
    return cursor_over(size ? store->values.data + start : NULL, size);
}

struct fields_reader fields_read(const struct trace *trace, fields_id id)
{
    return (struct fields_reader){trace_text(trace, trace->fields.names.items[id]),
                                  fields_store_values(&trace->fields, id)};
}

static void read_name(struct fields_reader *reader, struct field *field)
{
    if (reader->depth > 0) {
        field->name_size = cursor_uleb(&reader->values);
        field->name = (const char *)cursor_take(&reader->values, field->name_size);
        return;
    }
    field->name = reader->names;
    field->name_size = strcspn(reader->names, NAME_END);
    reader->names += field->name_size + (reader->names[field->name_size] != '\0');
}

static void read_value(struct fields_reader *reader, struct field *field)
{
    struct cursor *in = &reader->values;
    switch (field->type) {
    case FIELD_NULL:
        break;
    case FIELD_INT:
        field->integer = cursor_zigzag(in);
        field->real = (double)field->integer;
        break;
    case FIELD_BOOL:
    case FIELD_UINT:
    case FIELD_HEX:
        field->integer = (int64_t)cursor_uleb(in);
        field->real = (double)(uint64_t)field->integer;
        break;
    case FIELD_REAL:
        field->real = cursor_f64(in);
        break;
    case FIELD_TEXT:
    case FIELD_BYTES:
        field->size = cursor_uleb(in);
        field->bytes = cursor_take(in, field->size);
        break;
    case FIELD_ARRAY:
    case FIELD_OBJECT:
        in->failed |= ++reader->depth >= MAX_DEPTH;
        break;
    default:
        in->failed = true;
    }
}

bool fields_next(struct fields_reader *reader, struct field *out)
{
    *out = (struct field){.name = "", .type = cursor_u8(&reader->values), .depth = reader->depth};
    if (out->type == FIELD_END && reader->depth > 0) {
        out->depth = --reader->depth;
        return true;
    }
    read_name(reader, out);
    read_value(reader, out);
    return !reader->values.failed;
}

bool fields_find(const struct trace *trace, fields_id id, const char *name, struct field *out)
{
    size_t size = strlen(name);
    for (struct fields_reader reader = fields_read(trace, id); fields_next(&reader, out);)
        if (out->depth == 0 && out->type != FIELD_END && out->name_size == size &&
            memcmp(out->name, name, size) == 0)
            return true;
    return false;
}

static void append_json_text(struct buffer *out, const void *bytes, size_t size)
{
    struct buffer clean = {0};
    text_append_clean(&clean, bytes, size);
    text_append_json(out, buffer_text(&clean));
    buffer_free(&clean);
}

static void append_json_value(struct buffer *out, const struct field *field)
{
    if (field->type == FIELD_BOOL) {
        buffer_puts(out, field->integer ? "true" : "false");
    } else if (field->type == FIELD_INT) {
        buffer_printf(out, "%" PRId64, field->integer);
    } else if (field->type == FIELD_UINT) {
        buffer_printf(out, "%" PRIu64, (uint64_t)field->integer);
    } else if (field->type == FIELD_HEX) {
        buffer_printf(out, "\"0x%" PRIx64 "\"", (uint64_t)field->integer);
    } else if (field->type == FIELD_REAL && isfinite(field->real)) {
        buffer_printf(out, "%.15g", field->real);
    } else if (field->type == FIELD_TEXT) {
        append_json_text(out, field->bytes, field->size);
    } else if (field->type == FIELD_BYTES) {
        buffer_putc(out, '"');
        buffer_hex(out, field->bytes, field->size);
        buffer_putc(out, '"');
    } else if (field->type == FIELD_ARRAY || field->type == FIELD_OBJECT) {
        buffer_putc(out, field->type == FIELD_ARRAY ? '[' : '{');
    } else {
        buffer_puts(out, "null");
    }
}

void fields_append_json(const struct trace *trace, fields_id id, struct buffer *out)
{
    char closers[MAX_DEPTH + 1] = {'}'};
    size_t depth = 0;
    bool is_first = true;
    struct field field;
    buffer_putc(out, '{');
    for (struct fields_reader reader = fields_read(trace, id); fields_next(&reader, &field);) {
        if (field.type == FIELD_END) {
            buffer_putc(out, closers[depth--]);
            is_first = false;
            continue;
        }
        if (!is_first)
            buffer_putc(out, ',');
        if (closers[depth] == '}') {
            append_json_text(out, field.name, field.name_size);
            buffer_putc(out, ':');
        }
        append_json_value(out, &field);
        is_first = reader.depth > depth;
        if (is_first)
            closers[++depth] = field.type == FIELD_ARRAY ? ']' : '}';
    }
    for (size_t open = depth + 1; open > 0; open--) // more than one only if the payload is damaged
        buffer_putc(out, closers[open - 1]);
}
