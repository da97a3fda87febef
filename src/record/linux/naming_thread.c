#include "record/linux/naming_thread.h"

#include <pthread.h>

#include "base/cursor.h"
#include "base/system.h"
#include "base/units.h"
#include "symbols/naming.h"

enum {
    ANSWERS_AT_ONCE = 32 // each can bring in megabytes of a large file
};

struct naming_thread {
    pthread_t id;
    bool is_quick;
    struct buffer received; // the recorder's own

    pthread_mutex_t lock; // guards the rest
    pthread_cond_t changed;
    questions waiting;
    struct buffer answers;
    uint64_t generation; // counts calls of naming_thread_forget
    bool is_busy;
    bool should_end;
};

static void append_string(struct buffer *out, const char *text)
{
    buffer_append(out, text, strlen(text) + 1);
}

static void answer(struct elf_symbols *symbols, const struct question *question, struct buffer *out)
{
    struct symbol_chain chain;
    if (!elf_symbols_lookup(symbols, question->offset, &chain))
        chain.count = 0;
    uint64_t address = question->offset;
    elf_image_offset_to_address(elf_symbols_image(symbols), question->offset, &address);
    buffer_u32(out, question->location);
    buffer_u64(out, address);
    append_string(out, elf_symbols_status(symbols));
    buffer_u32(out, (uint32_t)chain.count);
    for (const struct symbol_frame *frame = chain.frames; frame < chain.frames + chain.count; frame++) {
        append_string(out, frame->function);
        append_string(out, frame->file ? frame->file : "");
        buffer_u32(out, frame->line);
    }
}

static void take_answer(struct cursor *in, struct trace *trace, bool is_quick)
{
    location_id location = cursor_u32(in);
    uint64_t address = cursor_u64(in);
    string_id status = trace_intern(trace, cursor_string(in));
    struct module *module = trace_module(trace, trace_location(trace, location)->module);
    if (!is_quick || !module->symbol_status)
        module->symbol_status = status;
    struct symbol_chain chain;
    chain.count = cursor_u32(in);
    for (struct symbol_frame *frame = chain.frames; frame < chain.frames + chain.count; frame++) {
        frame->function = cursor_string(in);
        frame->file = cursor_string(in);
        frame->line = cursor_u32(in);
    }
    if (chain.count > 0)
        naming_improve(trace, location, address, &chain);
}

static int compare_questions(const void *left, const void *right)
{
    const struct question *a = left;
    const struct question *b = right;
    return a->file != b->file ? COMPARE(a->file->id, b->file->id) : COMPARE(a->offset, b->offset);
}

// NULL if the file cannot be read.
static struct elf_symbols *symbols_of(struct code_file *file, bool is_quick)
{
    if (!code_file_is_unchanged(file))
        return NULL;
    struct error ignored;
    struct elf_origin origin = {.path = file->path, .skips_debug_information = true};
    if (is_quick && !file->quick_symbols) {
        const struct elf_image *image = elf_symbols_image(file->symbols);
        file->quick_symbols = file->fd >= 0
                                  ? elf_symbols_open(file->fd, &origin, &ignored)
                                  : elf_symbols_open_memory(image->data, image->size, &origin, &ignored);
    }
    return is_quick ? file->quick_symbols : file->symbols;
}

// Answers some about the first file, and returns how many they were.
static size_t answer_one_file(const struct question *batch, size_t count, bool is_quick, struct buffer *out)
{
    struct elf_symbols *symbols = symbols_of(batch->file, is_quick);
    size_t done = 0;
    for (; done < MIN(count, (size_t)ANSWERS_AT_ONCE) && batch[done].file == batch->file; done++)
        if (symbols)
            answer(symbols, &batch[done], out);
    if (symbols)
        elf_symbols_release_pages(symbols);
    return done;
}

// Holds the lock on entry and exit. Answers go out as they come, in case the next is slow.
static void answer_waiting(struct naming_thread *thread)
{
    questions batch = thread->waiting;
    thread->waiting = (questions){0};
    uint64_t generation = thread->generation;
    struct buffer out = {0};
    for (size_t done = 0; done < batch.count && generation == thread->generation && !thread->should_end;) {
        pthread_mutex_unlock(&thread->lock);
        if (done == 0)
            array_sort(&batch, compare_questions);
        out.size = 0;
        done += answer_one_file(batch.items + done, batch.count - done, thread->is_quick, &out);
        pthread_mutex_lock(&thread->lock);
        if (generation == thread->generation)
            buffer_append(&thread->answers, out.data, out.size);
    }
    buffer_free(&out);
    array_free(&batch);
}

static void *run(void *context)
{
    struct naming_thread *thread = context;
    pthread_mutex_lock(&thread->lock);
    while (!thread->should_end) {
        thread->is_busy = thread->waiting.count > 0;
        if (thread->is_busy) {
            answer_waiting(thread);
        } else {
            pthread_cond_broadcast(&thread->changed);
            pthread_cond_wait(&thread->changed, &thread->lock);
        }
    }
    pthread_mutex_unlock(&thread->lock);
    return NULL;
}

struct naming_thread *naming_thread_create(bool is_quick, struct error *err)
{
    struct naming_thread *thread = xcalloc(1, sizeof *thread);
    thread->is_quick = is_quick;
    pthread_mutex_init(&thread->lock, NULL);
    pthread_cond_init(&thread->changed, NULL);
    int failure = pthread_create(&thread->id, NULL, run, thread);
    if (failure == 0)
        return thread;
    error_set(err, "cannot start a thread: %s", strerror(failure));
    free(thread);
    return NULL;
}

void naming_thread_destroy(struct naming_thread *thread)
{
    if (!thread)
        return;
    pthread_mutex_lock(&thread->lock);
    thread->should_end = true;
    pthread_cond_broadcast(&thread->changed);
    pthread_mutex_unlock(&thread->lock);
    pthread_join(thread->id, NULL);
    array_free(&thread->waiting);
    buffer_free(&thread->received);
    buffer_free(&thread->answers);
    free(thread);
}

void naming_thread_ask(struct naming_thread *thread, const questions *asked)
{
    if (asked->count == 0)
        return;
    pthread_mutex_lock(&thread->lock);
    ARRAY_EACH (question, asked)
        array_push(&thread->waiting, *question);
    pthread_cond_broadcast(&thread->changed);
    pthread_mutex_unlock(&thread->lock);
}

static bool has_settled(const struct naming_thread *thread)
{
    return !thread->is_busy && thread->waiting.count == 0;
}

bool naming_thread_collect(struct naming_thread *thread, struct trace *trace, int64_t patience)
{
    int64_t until = clock_monotonic_ns() + patience;
    struct timespec deadline = {until / NS_PER_S, until % NS_PER_S};
    pthread_mutex_lock(&thread->lock);
    for (bool may_wait = patience > 0; may_wait && !has_settled(thread);)
        may_wait = pthread_cond_clockwait(&thread->changed, &thread->lock, CLOCK_MONOTONIC, &deadline) == 0;
    bool settled = has_settled(thread);
    struct buffer answers = thread->answers;
    thread->answers = thread->received;
    thread->answers.size = 0;
    pthread_mutex_unlock(&thread->lock);

    thread->received = answers;
    for (struct cursor in = cursor_over(answers.data, answers.size); cursor_left(&in) > 0;)
        take_answer(&in, trace, thread->is_quick);
    return settled;
}

void naming_thread_forget(struct naming_thread *thread)
{
    pthread_mutex_lock(&thread->lock);
    thread->generation++;
    thread->waiting.count = thread->answers.size = 0;
    pthread_mutex_unlock(&thread->lock);
}
