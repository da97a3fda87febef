#include "symbols/jit/files.h"

#include "base/mapped_file.h"
#include "base/text.h"
#include "symbols/jit/name.h"
#include "symbols/jit/v8_lines.h"
#include "symbols/naming.h"
#include "symbols/sorted.h"
#include "symbols/text_fields.h"

enum {
    DUMP_MAGIC = 0x4A695444,
    DUMP_HEADER_SIZE = 40,
    DUMP_FLAGS_AT = 32,
    DUMP_TIMES_ARE_CYCLES = 1,
    RECORD_HEADER_SIZE = 16,
    RECORD_SIZE_MAX = 1 << 27,
    RECORD_LOAD = 0,
    RECORD_MOVE = 1,
    RECORD_LINES = 2,
};

size_t perf_map_read(struct jit_code *code, const void *text, size_t size, int64_t since, bool is_final)
{
    while (!is_final && size && ((const char *)text)[size - 1] != '\n')
        size--;
    struct cursor in = cursor_over(text, size);
    for (struct cursor line; text_next_line(&in, &line);) {
        uint64_t start = 0;
        uint64_t code_size = 0;
        if (!field_take_hex(&line, &start) || !field_take_hex(&line, &code_size))
            continue;
        struct cursor name = field_take_rest(&line);
        if (name.size)
            (void)jit_code_add(code, start, code_size, since, name);
    }
    return size;
}

bool jitdump_detect(const void *data, size_t size)
{
    struct cursor in = cursor_over(data, size);
    return cursor_u32(&in) == DUMP_MAGIC;
}

// They come just before the code that they describe.
static void read_lines(struct jitdump_reader *reader, struct jit_code *code, struct cursor in)
{
    reader->lines_address = cursor_u64(&in);
    reader->first_line = (uint32_t)code->lines.count;
    struct jit_line line = {0};
    for (uint64_t left = cursor_u64(&in); left; left--) {
        line.start = cursor_u64(&in) - reader->lines_address;
        line.line = cursor_u32(&in);
        cursor_skip(&in, sizeof(uint32_t)); // column
        const char *file_end =
            v8_take_spoilt_name(&in, reader->lines_address, left == 1, line.has_only_file_end);
        const char *file = file_end ? file_end : cursor_string(&in);
        if (in.failed)
            break;
        line.has_only_file_end = file_end != NULL;
        if (strcmp(file, "\xff") != 0) // which means the same file again
            line.file = string_pool_intern(&code->strings, file, strlen(file));
        array_push(&code->lines, line);
    }
}

static void attach_lines(const struct jitdump_reader *reader, struct jit_code *code,
                         struct jit_function *function, bool is_from_v8)
{
    function->first_line = reader->first_line;
    function->line_count = (uint32_t)code->lines.count - reader->first_line;
    if (function->line_count == 0)
        return;
    struct jit_line *lines = &code->lines.items[function->first_line];
    for (size_t i = 0; is_from_v8 && i < function->line_count; i++)
        v8_mend_line(code, function, &lines[i]);
    sorted_sort(lines, function->line_count, sizeof *lines);
}

static void read_load(struct jitdump_reader *reader, struct jit_code *code, struct cursor in, int64_t time)
{
    cursor_skip(&in, 2 * sizeof(uint64_t)); // pid and tid, address of the mapping
    uint64_t start = cursor_u64(&in);
    uint64_t size = cursor_u64(&in);
    cursor_skip(&in, sizeof(uint64_t)); // serial number
    const char *text = cursor_string(&in);
    struct cursor name = cursor_over(text, strlen(text));
    struct jit_function *function = in.failed ? NULL : jit_code_add(code, start, size, time, name);
    if (function)
        function->is_from_dump = true;
    if (function && reader->lines_address && reader->lines_address == start)
        attach_lines(reader, code, function, jit_name_is_javascript(name));
    reader->lines_address = 0;
}

static void read_move(struct jit_code *code, struct cursor in, int64_t time)
{
    cursor_skip(&in, 2 * sizeof(uint64_t));
    const struct jit_function *old = jit_code_find(code, cursor_u64(&in), JIT_LATEST);
    if (!old)
        return;
    struct jit_function moved = *old;
    moved.start = cursor_u64(&in);
    moved.size = cursor_u64(&in);
    moved.since = time;
    if (!in.failed)
        (void)jit_code_add_function(code, moved);
}

static bool read_header(struct jitdump_reader *reader, struct cursor *in)
{
    if (in->size < DUMP_HEADER_SIZE)
        return false;
    struct cursor header = *in;
    bool has_magic = cursor_u32(&header) == DUMP_MAGIC;
    cursor_skip(&header, sizeof(uint32_t)); // version
    uint32_t size = cursor_u32(&header);
    cursor_seek(&header, DUMP_FLAGS_AT);
    reader->has_times = !(cursor_u64(&header) & DUMP_TIMES_ARE_CYCLES);
    reader->is_damaged = !has_magic || size < DUMP_HEADER_SIZE || size > RECORD_SIZE_MAX;
    reader->has_header = cursor_take(in, size) != NULL;
    return reader->has_header;
}

size_t jitdump_read(struct jitdump_reader *reader, struct jit_code *code, const void *data, size_t size)
{
    struct cursor in = cursor_over(data, size);
    if (!reader->has_header && !read_header(reader, &in))
        return 0;
    size_t used = in.pos;
    while (!reader->is_damaged && cursor_left(&in) >= RECORD_HEADER_SIZE) {
        uint32_t kind = cursor_u32(&in);
        uint32_t record_size = cursor_u32(&in);
        int64_t time = (int64_t)cursor_u64(&in);
        reader->is_damaged = record_size < RECORD_HEADER_SIZE || record_size > RECORD_SIZE_MAX;
        struct cursor body = cursor_sub(&in, (uint64_t)record_size - RECORD_HEADER_SIZE);
        if (in.failed)
            break;
        used = in.pos;
        if (kind == RECORD_LINES)
            read_lines(reader, code, body);
        else if (kind == RECORD_LOAD)
            read_load(reader, code, body, reader->has_times ? time : JIT_ALWAYS);
        else if (kind == RECORD_MOVE)
            read_move(code, body, reader->has_times ? time : JIT_ALWAYS);
    }
    return used;
}

static void read_either(struct jit_code *code, const void *data, size_t size)
{
    if (jitdump_detect(data, size))
        (void)jitdump_read(&(struct jitdump_reader){0}, code, data, size);
    else
        (void)perf_map_read(code, data, size, JIT_ALWAYS, true);
}

bool jit_file_load(struct jit_code *code, const struct trace *trace, const char *path, struct error *err)
{
    for (size_t i = 0; i < trace->attachments.count; i++) {
        const struct attachment *attachment = &trace->attachments.items[i];
        if (strcmp(text_base_name(attachment->name), text_base_name(path)) == 0) {
            read_either(code, attachment->data, attachment->size);
            return true;
        }
    }
    if (!trace_is_local(trace))
        return error_set(err, "%s is on the machine that recorded it; copy it and name it with --symbols",
                         path);
    return jit_file_read(code, path, err);
}

bool jit_file_read(struct jit_code *code, const char *path, struct error *err)
{
    struct mapped_file file;
    if (!mapped_file_open(path, &file, err))
        return false;
    read_either(code, file.data, file.size);
    mapped_file_close(&file);
    return true;
}
