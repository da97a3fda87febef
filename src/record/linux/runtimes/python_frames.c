// Turns the words that BPF took from CPython into frames with files and lines.
#include <utf8proc.h>

#include "base/text.h"
#include "record/linux/runtimes/python.h"

#define CUT_FRAME "python!(more frames)"

enum {
    // An entry of a line table begins with a byte that holds a form and a length.
    ENTRY_BEGINS = 0x80,
    ENTRY_FORM_SHIFT = 3,
    ENTRY_FORM_MASK = 15,
    ENTRY_LENGTH_MASK = 7,
    FORM_SAME_LINE = 10, // and the next two, for one and two lines on
    FORM_NO_COLUMNS = 13,
    FORM_NO_LINE = 15,
    NUMBER_BITS = 6,
    NUMBER_GOES_ON = 1 << NUMBER_BITS,
    NUMBER_BITS_MAX = 30,

    NATIVE_FRAME_MAX = 1 << 20,
};

struct python_code {
    char *name, *file;
    uint32_t first_line;
    size_t line_table_size;
    uint8_t line_table[];
};

static struct python_code *code_from(uint64_t value)
{
    return (struct python_code *)(uintptr_t)value; // NOLINT(performance-no-int-to-ptr)
}

static char *decode_text(const struct python_text *text)
{
    struct buffer utf8 = {0};
    struct cursor in = cursor_over(text->bytes, MIN(text->size, sizeof text->bytes));
    while (text->width && cursor_left(&in)) {
        utf8proc_uint8_t bytes[sizeof(uint32_t)];
        utf8proc_int32_t character = (utf8proc_int32_t)cursor_uint(&in, text->width);
        buffer_append(&utf8, bytes, (size_t)utf8proc_encode_char(character, bytes));
    }
    return buffer_take(&utf8);
}

void python_codes_add(struct python_codes *codes, const struct event_header *event)
{
    const struct python_code_event *described = (const struct python_code_event *)event;
    uint64_t *slot = map_slot(&codes->current, described->key);
    if (*slot)
        return;
    struct python_code *code = xmalloc(sizeof *code + described->line_table_size);
    code->name = decode_text(&described->name);
    code->file = decode_text(&described->file);
    code->first_line = described->first_line;
    code->line_table_size = described->line_table_size;
    memcpy(code->line_table, described->line_table, code->line_table_size);
    *slot = (uintptr_t)code;
}

static uint32_t take_line_change(struct cursor *in)
{
    uint32_t number = 0;
    uint8_t byte = NUMBER_GOES_ON;
    for (unsigned shift = 0; (byte & NUMBER_GOES_ON) && shift < NUMBER_BITS_MAX; shift += NUMBER_BITS) {
        byte = cursor_u8(in);
        number |= (uint32_t)(byte % NUMBER_GOES_ON) << shift;
    }
    return number & 1 ? -(number >> 1) : number >> 1;
}

// An instruction that has no line, such as a loop's jump back, gets the one before it.
static uint32_t line_at(const struct python_code *code, uint64_t instruction)
{
    uint32_t line = code->first_line;
    uint64_t end = 0;
    for (struct cursor in = cursor_over(code->line_table, code->line_table_size); cursor_left(&in);) {
        uint8_t byte = cursor_u8(&in);
        if (!(byte & ENTRY_BEGINS))
            continue;
        unsigned form = byte >> ENTRY_FORM_SHIFT & ENTRY_FORM_MASK;
        if (form >= FORM_NO_COLUMNS && form != FORM_NO_LINE)
            line += take_line_change(&in);
        else if (form >= FORM_SAME_LINE && form != FORM_NO_LINE)
            line += form - FORM_SAME_LINE;
        end += (byte & ENTRY_LENGTH_MASK) + 1U;
        if (instruction < end)
            return line;
    }
    return 0;
}

// A package goes by its folder's name, since every one has an __init__.py.
static string_id module_name(struct trace *trace, const char *file)
{
    const char *name = text_base_name(file);
    if (name == file || strcmp(name, "__init__.py") != 0)
        return trace_intern(trace, *name ? name : "python");
    const char *folder = name - 1;
    while (folder > file && folder[-1] != '/')
        folder--;
    return trace_intern_bytes(trace, folder, (size_t)(name - 1 - folder));
}

static location_id locate(struct python_codes *codes, struct trace *trace, uint64_t word)
{
    location_id location = (location_id)map_get(&codes->locations, word);
    if (location)
        return location;
    uint64_t key = word >> PYTHON_INSTRUCTION_BITS;
    const struct python_code *code = code_from(map_get(&codes->current, key));
    if (!code)
        code = code_from(map_get(&codes->previous, key));
    if (!code)
        return trace_text_location(trace, "python!?", strlen("python!?"));
    string_id file = trace_intern(trace, code->file);
    module_id module = trace_add_module(
        trace, (struct module){.kind = MODULE_JIT, .name = module_name(trace, code->file), .path = file});
    frame_id frame =
        trace_add_frame(trace, module, trace_intern(trace, *code->name ? code->name : UNKNOWN_NAME));
    location = trace_line_location(
        trace, (struct source_line){frame, file, line_at(code, word & PYTHON_INSTRUCTION_MAX)});
    map_put(&codes->locations, word, location);
    return location;
}

// The native frame, from `first` on, whose part of the stack holds the address; SIZE_MAX if none does.
static size_t frame_holding(const struct user_frames *stack, size_t first, uint32_t address)
{
    const uint32_t *sp = stack->stack_pointers.items;
    for (size_t i = first; i + 1 < MIN(stack->stack_pointers.count, stack->frames.count); i++) {
        uint32_t size = sp[i + 1] - sp[i];
        if (address - sp[i] < size && size < NATIVE_FRAME_MAX)
            return i;
    }
    return SIZE_MAX;
}

// The loop without its address. Otherwise the functions that are inlined there would seem to call the
// Python function, and scatter it over the call tree.
static uint64_t plain_loop_frame(struct python_codes *codes, struct source *source, uint64_t frame)
{
    if (!(frame & FRAME_IN_FILE))
        return frame;
    uint32_t file_id = frame >> FRAME_OFFSET_BITS & FRAME_FILE_MASK;
    uint64_t *location = map_slot(&codes->locations, PYTHON_ENTRY | file_id);
    struct code_file *file = *location ? NULL : code_files_find(source_tasks(source)->files, file_id);
    if (file) {
        struct trace *trace = source->trace;
        frame_id loop = trace_add_frame(trace, code_file_module(file, trace),
                                        trace_intern(trace, "_PyEval_EvalFrameDefault"));
        *location = trace_line_location(trace, (struct source_line){.frame = loop});
    }
    return *location ? FRAME_TEXT | *location : frame;
}

// Each run of Python frames goes just inside the call of the interpreter's loop that is running it, so the
// loop's own time falls to the Python function. Frames whose loop was not reached go outermost.
void python_splice(struct python_codes *codes, struct source *source, const uint64_t *words, size_t count,
                   struct user_frames *stack)
{
    struct trace *trace = source->trace;
    u64_array *out = &codes->spliced;
    out->count = 0;
    size_t native = 0;
    for (size_t first = 0, end = 0; first < count; first = ++end) {
        while (end < count && !(words[end] & PYTHON_ENTRY))
            end++;
        size_t loop = end < count ? frame_holding(stack, native, (uint32_t)words[end]) : SIZE_MAX;
        bool is_cut = end == count;
        if (loop != SIZE_MAX)
            stack->frames.items[loop] = plain_loop_frame(codes, source, stack->frames.items[loop]);
        if (is_cut) // its loop is unknown, but lies outside all that came before
            loop = first ? native + 1 : 0;
        for (; native < MIN(loop, stack->frames.count); native++)
            array_push(out, stack->frames.items[native]);
        for (size_t i = first; i < end; i++)
            array_push(out, FRAME_TEXT | locate(codes, trace, words[i]));
        if (is_cut)
            array_push(out, FRAME_TEXT | trace_text_location(trace, CUT_FRAME, strlen(CUT_FRAME)));
    }
    for (; native < stack->frames.count; native++)
        array_push(out, stack->frames.items[native]);
    u64_array native_frames = stack->frames;
    stack->frames = *out;
    *out = native_frames;
}

static void free_codes(struct map *codes)
{
    struct map_entry entry;
    for (size_t position = 0; map_next(codes, &position, &entry);) {
        free(code_from(entry.value)->name);
        free(code_from(entry.value)->file);
        free(code_from(entry.value));
    }
    map_free(codes);
}

void python_codes_age(struct python_codes *codes)
{
    free_codes(&codes->previous);
    codes->previous = codes->current;
    codes->current = (struct map){0};
    map_clear(&codes->locations);
    map_clear(&codes->thread_states);
}

void python_codes_free(struct python_codes *codes)
{
    free_codes(&codes->previous);
    free_codes(&codes->current);
    map_free(&codes->locations);
    map_free(&codes->thread_states);
    array_free(&codes->spliced);
}
