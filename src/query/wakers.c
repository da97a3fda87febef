// `wakers`: the chain of threads behind one long wait.
#include <inttypes.h>

#include "analysis/wait_chain.h"
#include "base/units.h"
#include "query/query.h"

struct waker_settings {
    struct stack_settings filters;
    const char *at;
    const char *reason;
};

#define SETTING(member) offsetof(struct waker_settings, member)

static const struct option waker_options[] = {
    {"process", OPTION_LIST, SETTING(filters.processes), "NAME|PID", "Start from a wait of this process"},
    {"thread", OPTION_LIST, SETTING(filters.threads), "NAME|TID", "Start from a wait of this thread"},
    {"at", OPTION_TEXT, SETTING(at), "TIME", "Start from a wait that was in progress at this time"},
    {"reason", OPTION_TEXT, SETTING(reason), "REASON",
     "Start from a wait of this kind: lock, disk, pipe, ..."},
    {0},
};

static const struct option_group waker_groups[] = {{waker_options, 0}, {0}};

static const struct result_column link_columns[] = {
    {"process", NULL, NULL, "The thread's process"},
    {"thread", NULL, NULL, "Its name"},
    {"tid", NULL, NULL, "Its id"},
    {"state", NULL, NULL, "Why it waited; or running, for the thread at the end of the chain"},
    {"start_ms", NULL, "ms", "From when it held up the row before"},
    {"ms", NULL, "ms", "For how long"},
    {"ready_ms", NULL, "ms", "The part of that in which it needed only a CPU"},
    {"stack", NULL, NULL, "Where it waited, or ran most"},
    {"waker_tid", NULL, NULL, "The thread that ended the wait"},
    {"waker_stack", NULL, NULL, "What that thread, or the interrupt, was running"},
};

static const char *process_name(const struct trace *trace, thread_id thread)
{
    return trace_text(trace, trace_process(trace, trace_thread(trace, thread)->process)->name);
}

static struct value stack_value(const struct trace *trace, stack_id stack, struct arena *arena)
{
    return value_from_column(trace, &(struct column){.type = COLUMN_STACK}, stack, arena);
}

static void add_row(const struct trace *trace, const struct chain_link *link, struct result *result)
{
    const struct thread *thread = trace_thread(trace, link->thread);
    RESULT_ROW(result, 0, TEXT_VALUE(process_name(trace, link->thread)),
               TEXT_VALUE(trace_text(trace, thread->name)), INTEGER_VALUE(thread->tid),
               TEXT_VALUE(link->is_wait ? trace_text(trace, link->reason) : "running"),
               REAL_VALUE(ns_to_ms(link->start)), REAL_VALUE(ns_to_ms(link->length)),
               link->ready == NO_VALUE ? NULL_VALUE : REAL_VALUE(ns_to_ms(link->ready)),
               stack_value(trace, link->stack, &result->arena),
               link->waker ? INTEGER_VALUE(trace_thread(trace, link->waker)->tid) : NULL_VALUE,
               stack_value(trace, link->waker_stack, &result->arena));
}

static void append_thread(const struct trace *trace, thread_id id, struct buffer *out)
{
    const struct thread *thread = trace_thread(trace, id);
    buffer_printf(out, "%s (%" PRId64 ")", thread->name ? trace_text(trace, thread->name) : "thread",
                  thread->tid);
    string_id process = trace_process(trace, thread->process)->name;
    if (process && process != thread->name)
        buffer_printf(out, " of %s", trace_text(trace, process));
}

// Innermost first. Of the kernel's frames only `kernel_count` are shown, unless there are no others.
static void append_stack(const struct trace *trace, stack_id stack, size_t kernel_count, struct buffer *out)
{
    u32_array frames = {0};
    trace_stack_frames(trace, stack, &frames);
    size_t user_count = frames.count;
    while (user_count > 0 &&
           trace_module(trace, trace_frame(trace, frames.items[user_count - 1])->module)->is_kernel)
        user_count--;
    for (size_t i = frames.count; i-- > 0;)
        if (i < user_count || i + kernel_count >= frames.count || user_count == 0)
            buffer_printf(out, "      %s\n", trace_frame_name(trace, frames.items[i]));
    array_free(&frames);
}

static void describe_waker(const struct trace *trace, const struct chain_link *link, struct buffer *out)
{
    if (link->waker) {
        buffer_puts(out, "    woken by ");
        append_thread(trace, link->waker, out);
        buffer_putc(out, '\n');
    } else if (link->waker_stack) {
        buffer_puts(out, "    woken by a timer or interrupt\n");
    } else if (link->ready != link->length) {
        buffer_printf(out, "    %s\n",
                      link->is_open ? "nothing woke it in the recording" : "no waker was recorded");
    }
    append_stack(trace, link->waker_stack, 0, out);
}

static void describe(const struct trace *trace, const struct chain_link *link, bool is_first,
                     struct buffer *out)
{
    buffer_puts(out, is_first ? "" : "\nMeanwhile ");
    append_thread(trace, link->thread, out);
    buffer_printf(out, " %s %s from %s", link->is_wait ? "waited" : "was busy for",
                  format_duration(link->length).text, format_duration(link->start).text);
    if (link->reason)
        buffer_printf(out, ": %s", trace_text(trace, link->reason));
    if (link->ready >= NS_PER_MS)
        buffer_printf(out, " (%s of it ready, but without a CPU)", format_duration(link->ready).text);
    buffer_putc(out, '\n');
    append_stack(trace, link->stack, 1, out);
    if (link->is_wait)
        describe_waker(trace, link, out);
}

static bool run_wakers(struct query *query, struct result *result, struct error *err)
{
    const struct waker_settings *settings = query->settings;
    struct wait_choice choice = {&settings->filters, NO_VALUE, settings->reason};
    if (settings->at && !parse_duration(settings->at, &choice.time, err)) {
        err->option = "at";
        return error_context(err, "--at");
    }
    const struct trace *trace = query_trace(query, result, err);
    if (!trace)
        return false;
    if (!trace_find_table(trace, "waits"))
        return error_set(err, "the trace has no waits; record with --profile cpu,waits");
    struct chain_link first;
    if (!wait_chain_choose(trace, choice, &first))
        return error_set(err,
                         "no wait passes --process, --thread, --at and --reason; `culprit table FILE waits` "
                         "shows what there is");
    wait_chain chain = {0};
    array_push(&chain, first);
    wait_chain_follow(trace, &chain);
    result_add_columns(result, link_columns, COUNT_OF(link_columns));
    ARRAY_EACH (link, &chain) {
        add_row(trace, link, result);
        describe(trace, link, link == chain.items, &result->prose);
    }
    if (array_last(&chain)->waker)
        result_hint(result,
                    "The chain is not followed past that waker. If it was not recorded, add it with --pid "
                    "or --all.");
    else if (!array_last(&chain)->is_wait && !trace_find_table(trace, "cpu"))
        result_hint(result,
                    "The last stack is where it woke the other. To see what it ran, add --profile cpu.");
    array_free(&chain);
    return true;
}

const struct query_kind wakers_query = {
    {"wakers", SECTION_EXPLORE, "[FILE...]", "Follow the chain of wakers behind one long wait",
     "It starts from the longest wait that another thread ended, among those that the options choose. If "
     "that thread was mostly blocked meanwhile, it follows its longest wait in turn, and so on to a thread "
     "that was busy, or to a timer or device.\n\n"
     "  culprit wakers --reason lock\n"
     "  culprit wakers --thread 4242 --at 2.5s"},
    waker_groups,
    sizeof(struct waker_settings),
    .run = run_wakers,
};
