#include "trace/scripts.h"

#include "base/text.h"

struct script_frame {
    uint64_t name;      // of the module and the function
    const char *folder; // not terminated
    size_t folder_size;
    frame_id id;
};

static bool is_separator(char character)
{
    return character == '/' || character == '\\';
}

bool module_is_script(const struct trace *trace, module_id module)
{
    static const char *const extensions[] = {".py", ".js", ".mjs", ".cjs", ".ts"};
    const char *path = trace_text(trace, trace_module(trace, module)->path);
    for (size_t i = 0; i < COUNT_OF(extensions); i++)
        if (text_ends_with(path, extensions[i]))
            return true;
    return false;
}

// From the ends of the folders backwards. `folders` gets how many it takes to see a difference; 0 if none.
static int compare_folders(const struct script_frame *a, const struct script_frame *b, uint32_t *folders)
{
    size_t i = a->folder_size, j = b->folder_size;
    uint32_t separators = 0;
    for (; i && j && a->folder[i - 1] == b->folder[j - 1]; i--, j--)
        separators += is_separator(a->folder[i - 1]);
    *folders = i || j ? separators + !(i && j) : 0;
    return i && j ? COMPARE(a->folder[i - 1], b->folder[j - 1]) : COMPARE(i, j);
}

static int compare_frames(const void *left, const void *right)
{
    const struct script_frame *a = left, *b = right;
    uint32_t unused;
    return a->name != b->name ? COMPARE(a->name, b->name) : compare_folders(a, b, &unused);
}

void scripts_tell_apart(struct trace *trace)
{
    ARRAY(struct script_frame) frames = {0};
    for (frame_id id = 1; id < trace->stacks.frames.count; id++) {
        const struct frame *frame = trace_frame(trace, id);
        if (!module_is_script(trace, frame->module))
            continue;
        const struct module *module = trace_module(trace, frame->module);
        const char *path = trace_text(trace, module->path);
        array_push(&frames, (struct script_frame){map_pair(module->name, frame->function), path,
                                                  (size_t)(text_base_name(path) - path), id});
    }
    array_sort(&frames, compare_frames); // which puts the folders that are most alike side by side
    for (size_t first = 0, end; first < frames.count; first = end) {
        uint32_t most = 0, folders;
        for (end = first + 1; end < frames.count && frames.items[end].name == frames.items[first].name;
             end++) {
            compare_folders(&frames.items[end - 1], &frames.items[end], &folders);
            most = MAX(most, folders);
        }
        for (size_t i = first; i < end; i++)
            trace->stacks.frames.items[frames.items[i].id].folders = most;
    }
    array_free(&frames);
}

const char *name_with_folders(const char *full_name, const char *name, uint32_t folders)
{
    for (; folders && name > full_name; folders--)
        for (name--; name > full_name && !is_separator(name[-1]);)
            name--;
    return name;
}
