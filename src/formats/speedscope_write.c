// Writes speedscope's JSON: a sampled profile for each thread, in time order.
// Frames and weights come before the stacks, so that those of a cut file can still be read.
#include <inttypes.h>

#include "base/text.h"
#include "formats/name_tree.h"
#include "formats/samples.h"
#include "formats/sink.h"

static const char *unit_name(const struct sample_source *source)
{
    if (source->is_time)
        return "milliseconds";
    return strcmp(source->unit, "bytes") == 0 ? "bytes" : "none";
}

static void write_name(struct buffer *out, const struct name_tree *tree, const struct sample_source *source,
                       thread_id thread)
{
    const char *process = tree->owners.processes[trace_thread(tree->trace, thread)->process];
    char *name = process ? xformat("%s, %s", process, tree->owners.threads[thread]) : xstrdup(source->name);
    text_append_json(out, name);
    free(name);
}

static void append_indexes(struct buffer *out, const struct name_tree *tree, uint32_t node)
{
    u32_array path = {0};
    name_tree_path(tree, node, &path);
    for (size_t depth = 0; depth < path.count; depth++)
        buffer_printf(out, "%s%" PRIu32, depth ? "," : "", tree->nodes.items[path.items[depth]].name - 1);
    array_free(&path);
}

// Most samples repeat a stack, so each stack's text is made once.
static void write_stacks(struct sink *sink, struct name_tree *tree, const struct sample *samples,
                         size_t count)
{
    struct buffer texts = {0};
    struct map starts = {0}; // stack -> where its text is in `texts`, plus 1
    for (size_t i = 0; i < count; i++) {
        uint64_t *start = map_slot(&starts, samples[i].stack);
        if (!*start) {
            *start = texts.size + 1;
            append_indexes(&texts, tree, name_tree_add(tree, 0, samples[i].stack));
            buffer_putc(&texts, '\0');
        }
        buffer_puts(&sink->text, i ? ",[" : "[");
        buffer_puts(&sink->text, buffer_text(&texts) + *start - 1);
        buffer_putc(&sink->text, ']');
        sink_drain(sink);
    }
    map_free(&starts);
    buffer_free(&texts);
}

static void write_profile(struct sink *sink, struct name_tree *tree, const struct sample_source *source,
                          const struct sample *samples, size_t count)
{
    buffer_puts(&sink->text, "{\"type\":\"sampled\",\"name\":");
    write_name(&sink->text, tree, source, samples->thread);
    buffer_printf(&sink->text, ",\"unit\":\"%s\",\"startValue\":0,\n\"weights\":[", unit_name(source));
    double total = 0;
    for (size_t i = 0; i < count; i++) {
        buffer_printf(&sink->text, "%s%s", i ? "," : "", format_number(samples[i].weight).text);
        total += samples[i].weight;
        sink_drain(sink);
    }
    buffer_printf(&sink->text, "],\n\"endValue\":%s,\n\"samples\":[", format_number(total).text);
    write_stacks(sink, tree, samples, count);
    buffer_puts(&sink->text, "]}");
}

static void write_frames(struct sink *sink, struct name_tree *tree, const sample_array *samples)
{
    ARRAY_EACH (sample, samples)
        name_tree_add(tree, 0, sample->stack);
    for (uint32_t name = 1; name < string_pool_count(&tree->names); name++) {
        buffer_puts(&sink->text, name > 1 ? ",\n{\"name\":" : "\n{\"name\":");
        text_append_json(&sink->text, string_pool_text(&tree->names, name));
        buffer_putc(&sink->text, '}');
        sink_drain(sink);
    }
}

static bool write_speedscope(const struct write_request *request, struct output_file *file, struct error *err)
{
    struct sample_source source;
    if (!sample_source_open(request->trace, request->samples, &source, err))
        return false;
    struct name_tree tree = name_tree_create(request->trace, false);
    sample_array samples = samples_by_thread(&source);
    struct sink sink = {file, err};
    buffer_puts(&sink.text, "{\"$schema\":\"https://www.speedscope.app/"
                            "file-format-schema.json\",\"exporter\":\"culprit\",\"name\":");
    text_append_json(&sink.text, request->title);
    buffer_puts(&sink.text, ",\n\"shared\":{\"frames\":[");
    write_frames(&sink, &tree, &samples);
    buffer_puts(&sink.text, "]},\n\"profiles\":[");
    for (size_t first = 0, count; (count = samples_of_thread(&samples, first)); first += count) {
        buffer_puts(&sink.text, first ? ",\n" : "\n");
        write_profile(&sink, &tree, &source, samples.items + first, count);
    }
    buffer_puts(&sink.text, "]}\n");
    array_free(&samples);
    name_tree_free(&tree);
    return sink_finish(&sink);
}

const struct format_writer speedscope_writer = {
    .name = "speedscope",
    .description = "each thread's samples in order, for speedscope",
    .endings = (const char *const[]){".speedscope.json", ".speedscope", NULL},
    .write = write_speedscope,
};
