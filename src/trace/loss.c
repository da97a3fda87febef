#include "trace/loss.h"

#include "trace/trace.h"

#define COPY_AGAIN "Copy it again from where it was made"

enum {
    MAX_CAUSES = 100,
    MAX_WARNINGS = 100
};

static uint64_t add_saturating(uint64_t a, uint64_t b)
{
    return a > INT64_MAX || b > INT64_MAX - a ? INT64_MAX : a + b;
}

void trace_count_loss(struct trace *trace, enum loss_kind kind, const char *cause, uint64_t count)
{
    if (count == 0)
        return;
    string_id id = trace_intern(trace, cause);
    ARRAY_EACH (loss, &trace->losses) {
        if (loss->kind == kind && (loss->cause == id || trace->losses.count >= MAX_CAUSES)) {
            loss->count = add_saturating(loss->count, count);
            return;
        }
    }
    array_push(&trace->losses, (struct loss){kind, id, add_saturating(0, count)});
}

bool trace_refuse_empty(const struct trace *trace, const char *things, struct error *err)
{
    ARRAY_EACH (loss, &trace->losses)
        if (loss->kind == LOSS_RECORDS)
            return error_set(
                err, "the trace is empty: it has no %s, and some records could not be read: %s. " COPY_AGAIN,
                things, trace_text(trace, loss->cause));
    if (trace->is_truncated)
        return error_set(err,
                         "the trace is empty: it was cut short before any %s. " COPY_AGAIN
                         ", or wait if it is still being written",
                         things);
    return error_set(err, "the trace is empty: it has no %s. Record for longer, while the program is busy",
                     things);
}

uint64_t trace_loss_total(const struct trace *trace, enum loss_kind kind)
{
    uint64_t total = 0;
    ARRAY_EACH (loss, &trace->losses)
        if (loss->kind == kind)
            total = add_saturating(total, loss->count);
    return total;
}

void trace_warn(struct trace *trace, const char *format, ...)
{
    if (trace->warnings.count >= MAX_WARNINGS)
        return;
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    string_id id = trace_intern_bytes(trace, text.data, text.size);
    buffer_free(&text);
    ARRAY_EACH (warning, &trace->warnings)
        if (*warning == id)
            return;
    array_push(&trace->warnings, id);
}
