// The network profile: TCP and UDP sends, receives, connects and accepts, each with its two ends.
#include <arpa/inet.h>
#include <errno.h>

#include "record/linux/bpf/call_events.h"
#include "record/linux/network.skel.h"
#include "record/linux/sources/calls.h"

static const char *const operation_names[NETWORK_OPERATIONS] = {
    [NETWORK_SEND] = "send",
    [NETWORK_RECEIVE] = "receive",
    [NETWORK_CONNECT] = "connect",
    [NETWORK_ACCEPT] = "accept",
};

static const struct column_schema error_column = {"error", COLUMN_STRING, NULL, "Why a connect failed"};

struct network_state {
    struct calls calls;
    struct network_bpf *bpf;
    struct table *table;
    string_id operations[NETWORK_OPERATIONS], tcp, udp;
    struct map endpoints; // their text, by a hash of their bytes
};

static void find_table(struct source *source)
{
    struct network_state *state = source->state;
    state->table = trace_table(source->trace, &network_schema);
    table_add_column(state->table, &error_column);
    for (size_t i = 0; i < NETWORK_OPERATIONS; i++)
        state->operations[i] = trace_intern(source->trace, operation_names[i]);
    state->tcp = trace_intern(source->trace, "tcp");
    state->udp = trace_intern(source->trace, "udp");
}

static bool prepare(struct source *source, struct error *err)
{
    struct network_state *state = source->state;
    find_table(source);
    state->bpf = network_bpf__open_opts(source_bpf_options(source));
    return state->bpf ? calls_load(source, state->bpf->skeleton, &state->bpf->bss->foreign_calls, err)
                      : error_set(err, "%s", strerror(errno));
}

static string_id format_endpoint(struct trace *trace, const struct endpoint *endpoint)
{
    struct in6_addr address;
    memcpy(&address, endpoint->address, sizeof address);
    char text[INET6_ADDRSTRLEN];
    unsigned port = ntohs(endpoint->port);
    if (IN6_IS_ADDR_V4MAPPED(&address))
        return trace_intern_format(trace, "%s:%u",
                                   inet_ntop(AF_INET, &address.s6_addr32[3], text, sizeof text), port);
    return trace_intern_format(trace, "[%s]:%u", inet_ntop(AF_INET6, &address, text, sizeof text), port);
}

// 0 for an end that is not known.
static string_id endpoint_text(struct source *source, const struct endpoint *endpoint)
{
    struct network_state *state = source->state;
    if (endpoint->port == 0)
        return 0;
    uint64_t *text = map_slot(&state->endpoints,
                              hash_combine(hash_bytes(endpoint->address, IPV6_ADDRESS_SIZE), endpoint->port));
    if (*text == 0)
        *text = format_endpoint(source->trace, endpoint);
    return (string_id)*text;
}

static void handle(struct source *source, const struct event_header *header)
{
    struct network_state *state = source->state;
    const struct network_event *event = (const struct network_event *)header;
    bool moves_bytes = header->kind == NETWORK_SEND || header->kind == NETWORK_RECEIVE;
    bool has_failed = event->result < 0 && event->result != -EINPROGRESS;
    int64_t row[NETWORK_SLOTS + 1];
    calls_begin_row(source, &event->cached, 0, row);
    row[NETWORK_BYTES] = moves_bytes ? event->result : 0;
    row[NETWORK_OPERATION] = state->operations[header->kind];
    row[NETWORK_PROTOCOL] = event->is_tcp ? state->tcp : state->udp;
    row[NETWORK_LOCAL] = endpoint_text(source, &event->local);
    row[NETWORK_REMOTE] = endpoint_text(source, &event->remote);
    row[NETWORK_SLOTS] =
        has_failed ? trace_intern(source->trace, strerror((int)-calls_result(event->result))) : 0;
    table_append(state->table, row, COUNT_OF(row));
}

static void segment_changed(struct source *source, struct copier *copier)
{
    struct network_state *state = source->state;
    find_table(source);
    stack_cache_change_segment(&state->calls.stacks, copier);
    map_clear(&state->endpoints);
}

static void destroy(struct source *source)
{
    struct network_state *state = source->state;
    network_bpf__destroy(state->bpf);
    stack_cache_free(&state->calls.stacks);
    map_free(&state->endpoints);
}

const struct source_type network_source = {
    .profile = "network",
    .description = "TCP and UDP sends, receives, connects and accepts, with endpoints, bytes and stack",
    .cost = "1-2 us for each network call; 0.1 us for any other system call",
    .state_size = sizeof(struct network_state),
    CALLS_SOURCE_FIELDS,
    .prepare = prepare,
    .handle = handle,
    .segment_changed = segment_changed,
    .destroy = destroy,
};
