#include "symbols/jit/v8_lines.h"

#include "base/text.h"
#include "symbols/jit/name.h"

enum {
    RECORD_ALIGNMENT = 8,
    LINE_OFFSET_MAX = 1 << 24,
    SPOILT_NAME_SIZE = 16,
    V8_LINE_BIAS = 0x40, // it allows for the ELF header that `perf inject` puts before the code
};

static bool follows_line(struct cursor rest, uint64_t code_address, bool is_last)
{
    return is_last ? cursor_left(&rest) < RECORD_ALIGNMENT
                   : cursor_u64(&rest) - code_address < LINE_OFFSET_MAX;
}

const char *v8_take_spoilt_name(struct cursor *in, uint64_t code_address, bool is_last, bool follows_spoilt)
{
    struct cursor rest = *in;
    if (strlen(cursor_string(&rest)) >= SPOILT_NAME_SIZE ||
        (follows_line(rest, code_address, is_last) && !(is_last && follows_spoilt)))
        return NULL;
    size_t sound_part = in->pos + SPOILT_NAME_SIZE;
    while (!rest.failed && rest.pos <= sound_part && !follows_line(rest, code_address, is_last))
        cursor_string(&rest);
    if (rest.failed || !follows_line(rest, code_address, is_last))
        return NULL;
    *in = rest;
    return rest.pos > sound_part ? (const char *)in->data + sound_part : "";
}

// V8 writes a name in Latin-1 if it can. For free().
static char *v8_text(const char *bytes)
{
    if (text_is_clean(bytes, strlen(bytes)))
        return xstrdup(bytes);
    struct buffer text = {0};
    for (const char *byte = bytes; *byte; byte++)
        text_append_utf16(&text, cursor_over((uint8_t[]){(uint8_t)*byte, 0}, 2));
    return buffer_take(&text);
}

static bool is_end_of(const char *file, char *end)
{
    if (text_ends_with(file, end))
        return true;
    size_t lead = strcspn(end, "%");
    end += lead < strlen("%00") ? lead : 0; // it may begin within an escape
    jit_name_unescape(end);
    return text_ends_with(file, end);
}

void v8_mend_line(struct jit_code *code, const struct jit_function *function, struct jit_line *line)
{
    line->start -= MIN((uint64_t)V8_LINE_BIAS, line->start);
    char *script = v8_text(string_pool_text(&code->strings, line->file));
    if (line->has_only_file_end) {
        if (!is_end_of(string_pool_text(&code->strings, function->file), script))
            line->line = function->line; // inlined from a file that cannot be told
        line->file = function->file;
    } else {
        const char *path = jit_name_script_path(script);
        line->file = string_pool_intern(&code->strings, path, strlen(path));
    }
    free(script);
}
