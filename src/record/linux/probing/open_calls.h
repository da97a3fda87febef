// Pairs the entries and exits of one process's probed calls, by their stack pointers. It knows nothing of
// the kernel or of tables. A struct with only its first two members set is empty. One thread at a time.
#ifndef CULPRIT_RECORD_LINUX_PROBING_OPEN_CALLS_H
#define CULPRIT_RECORD_LINUX_PROBING_OPEN_CALLS_H

#include "record/linux/probing/sites.h"
#include "trace/trace.h"

enum call_ending {
    CALL_RUNNING,
    CALL_RETURNED,
    CALL_LEFT,    // by a tail call whose return was not seen
    CALL_UNWOUND, // by an exception, longjmp or panic
    CALL_EXITED,  // with its thread
    CALL_ENDINGS,
};

struct call {
    uint64_t position, return_address;
    uint64_t caller_position; // of a parked call's probed caller, or 0
    struct call *earlier;     // parked with it, in one chain of tail calls whose first item is the latest
    int64_t start, end;       // until it has ended, `end` is when it was last seen
    int64_t in_callees, cost; // in probed calls that it made; of its own probes
    uint64_t row_key;         // the owner's
    thread_id thread;
    stack_id stack;
    stack_id caller;       // 0 unless the stack is whole
    uint32_t losses;       // as at its entry
    uint32_t chain_length; // of the latest
    uint16_t function;
    bool spans_loss;
    enum site_action last_action;
    enum call_ending ending;
};

// A thread's pass through a site.
struct hit {
    const struct site *site;
    uint64_t strand; // the thread or goroutine
    uint64_t position, top_word, address;
    int64_t time, cost;
    uint32_t losses;
    bool is_goroutine;
    bool takes_action; // false for a jump that is not taken
    thread_id thread;
    const struct trace *trace;
    stack_id stack;
    bool stack_is_whole;
};

typedef void call_visitor(void *context, struct call *call);

struct open_calls {
    call_visitor *ended; // given each call once
    void *context;
    struct map strands; // -> its calls, outermost first
    // Calls that their thread has been seen outside of. Most were unwound, but a coroutine's may yet return.
    struct map parked;
};

void open_calls_hit(struct open_calls *calls, const struct hit *hit);
void open_calls_end_strand(struct open_calls *calls, uint64_t strand, int64_t time);
// Ends them all, those still running as `ending`, and leaves the set empty.
void open_calls_end(struct open_calls *calls, int64_t time, enum call_ending ending);
void open_calls_each(struct open_calls *calls, call_visitor *visit, void *context);

#endif
