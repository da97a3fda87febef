// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The network profile: calls that move data on a TCP or UDP socket, or that connect or accept one.
#include <linux/in.h>
#include <linux/in6.h>

#include "record/linux/bpf/calls.h"
#include "record/linux/bpf/descriptors.h"

enum {
    NONE = -1,
    FAMILY_UNSPECIFIED = 0,
    FAMILY_IPV4 = 2,
    FAMILY_IPV6 = 10,
    TYPE_RAW = 3,
    RECEIVE_PEEK = 0x2,
    RECEIVE_ERRORS = 0x2000,
    IPV4_IN_IPV6 = 12, // where a mapped address has its four bytes, after two of 0xff
};

struct sock_common {
    uint32_t skc_daddr;
    uint32_t skc_rcv_saddr;
    uint16_t skc_dport;
    unsigned short skc_family;
    struct in6_addr skc_v6_daddr;
    struct in6_addr skc_v6_rcv_saddr;
} KERNEL_TYPE;

struct sock {
    struct sock_common __sk_common; // NOLINT(bugprone-reserved-identifier): the kernel's name
    uint16_t sk_type;
    uint16_t sk_protocol;
} KERNEL_TYPE;

struct inet_sock {
    uint16_t inet_sport;
} KERNEL_TYPE;

struct socket {
    struct sock *sk;
} KERNEL_TYPE;

// The user's struct mmsghdr, which begins with a struct msghdr.
struct message {
    struct message_name {
        uint64_t address;
        uint32_t size;
    } name;
    uint64_t rest_of_header[5];
    uint32_t size;
};

// Which arguments hold what, counting from 1.
struct layout {
    int operation;
    int descriptor; // 0 if the call returns it
    int address;
    int message;
    int receive_flags;
    bool is_batch;
};

static __always_inline struct layout layout_of(long number)
{
    switch (number) {
    case __NR_write:
    case __NR_writev:
    case __NR_pwritev2:
    case __NR_sendfile:
        return (struct layout){.operation = NETWORK_SEND, .descriptor = 1};
    case __NR_sendto:
        return (struct layout){.operation = NETWORK_SEND, .descriptor = 1, .address = 5};
    case __NR_sendmsg:
        return (struct layout){.operation = NETWORK_SEND, .descriptor = 1, .message = 2};
    case __NR_sendmmsg:
        return (struct layout){.operation = NETWORK_SEND, .descriptor = 1, .message = 2, .is_batch = true};
    case __NR_read:
    case __NR_readv:
    case __NR_preadv2:
    case __NR_splice:
        return (struct layout){.operation = NETWORK_RECEIVE, .descriptor = 1};
    case __NR_recvfrom:
        return (struct layout){
            .operation = NETWORK_RECEIVE, .descriptor = 1, .address = 5, .receive_flags = 4};
    case __NR_recvmsg:
        return (struct layout){
            .operation = NETWORK_RECEIVE, .descriptor = 1, .message = 2, .receive_flags = 3};
    case __NR_recvmmsg:
        return (struct layout){.operation = NETWORK_RECEIVE,
                               .descriptor = 1,
                               .message = 2,
                               .receive_flags = 4,
                               .is_batch = true};
    case __NR_connect:
        return (struct layout){.operation = NETWORK_CONNECT, .descriptor = 1, .address = 2};
    case __NR_accept:
    case __NR_accept4:
        return (struct layout){.operation = NETWORK_ACCEPT};
    default:
        return (struct layout){.operation = NONE};
    }
}

static __always_inline void endpoint_set_ipv4(struct endpoint *endpoint, uint32_t address)
{
    __builtin_memset(endpoint->address, 0, sizeof endpoint->address);
    endpoint->address[IPV4_IN_IPV6 - 2] = endpoint->address[IPV4_IN_IPV6 - 1] = 0xff;
    __builtin_memcpy(endpoint->address + IPV4_IN_IPV6, &address, sizeof address);
}

// Returns the family of a TCP or UDP socket, and 0 for any other descriptor.
__noinline int endpoints_find(struct network_event *event, uint32_t descriptor)
{
    struct file___opened *file = descriptor_file(descriptor);
    if (!event || file_type(file) != MODE_SOCKET)
        return 0;
    struct socket *socket = BPF_CORE_READ(file, private_data);
    struct sock *sock = BPF_CORE_READ(socket, sk);
    uint16_t protocol = BPF_CORE_READ(sock, sk_protocol),
             family = BPF_CORE_READ(sock, __sk_common.skc_family);
    event->is_tcp = protocol == IPPROTO_TCP || protocol == IPPROTO_MPTCP;
    if ((!event->is_tcp && protocol != IPPROTO_UDP) || BPF_CORE_READ(sock, sk_type) == TYPE_RAW)
        return 0;
    event->local.port = BPF_CORE_READ((struct inet_sock *)sock, inet_sport);
    event->remote.port = BPF_CORE_READ(sock, __sk_common.skc_dport);
    if (family == FAMILY_IPV6 && bpf_core_field_exists(sock->__sk_common.skc_v6_daddr)) {
        bpf_core_read(event->local.address, IPV6_ADDRESS_SIZE, &sock->__sk_common.skc_v6_rcv_saddr);
        bpf_core_read(event->remote.address, IPV6_ADDRESS_SIZE, &sock->__sk_common.skc_v6_daddr);
        return FAMILY_IPV6;
    }
    endpoint_set_ipv4(&event->local, BPF_CORE_READ(sock, __sk_common.skc_rcv_saddr));
    endpoint_set_ipv4(&event->remote, BPF_CORE_READ(sock, __sk_common.skc_daddr));
    return family == FAMILY_IPV4 ? FAMILY_IPV4 : 0;
}

static __always_inline void endpoint_read(struct endpoint *endpoint, uint64_t user_address,
                                          bool defaults_to_ipv4)
{
    union {
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } given;
    if (bpf_probe_read_user(&given.v4, sizeof given.v4, (void *)user_address) != 0)
        return;
    if (given.v4.sin_family == FAMILY_IPV4 ||
        (given.v4.sin_family == FAMILY_UNSPECIFIED && defaults_to_ipv4)) {
        endpoint_set_ipv4(endpoint, given.v4.sin_addr.s_addr);
        endpoint->port = given.v4.sin_port;
    } else if (given.v4.sin_family == FAMILY_IPV6) {
        bpf_probe_read_user(endpoint->address, IPV6_ADDRESS_SIZE,
                            (void *)user_address + offsetof(struct sockaddr_in6, sin6_addr));
        endpoint->port = given.v4.sin_port;
    }
}

// One call's events.
struct batch {
    struct network_event event;
    struct endpoint connected;
    uint32_t operation;
    uint32_t has_sizes;        // each message has its own
    uint32_t defaults_to_ipv4; // an IPv4 socket sends to an address that has no family
    uint64_t address;          // these two are the user's pointers, or 0
    uint64_t messages;
};

// A datagram's other end, and that of a connection that failed, is only in the call's own arguments.
__noinline int message_read(struct batch *batch, uint64_t index)
{
    if (!batch)
        return false;
    const struct message *message = (const struct message *)batch->messages + index;
    if (batch->messages) {
        struct message_name name;
        bpf_probe_read_user(&name, sizeof name, &message->name);
        batch->address = name.size ? name.address : 0;
    }
    if (batch->has_sizes)
        bpf_probe_read_user(&batch->event.result, sizeof batch->event.result, &message->size);
    batch->event.remote = batch->connected;
    if (batch->address && (!batch->event.is_tcp || batch->connected.port == 0))
        endpoint_read(&batch->event.remote, batch->address, batch->defaults_to_ipv4);
    return true;
}

static long message_send(uint32_t index, struct batch **argument)
{
    struct batch *batch = *argument;
    if (message_read(batch, index))
        call_send(&batch->event.cached, sizeof batch->event, batch->operation);
    return 0;
}

// The unwinder needs nearly all of a program's stack.
struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct batch);
} batches SEC(".maps");

static __always_inline bool has_effect(const struct pt_regs *saved, struct layout layout, long result)
{
    if (syscall_argument(saved, layout.receive_flags) & (RECEIVE_PEEK | RECEIVE_ERRORS))
        return false;
    return result >= 0 || layout.operation == NETWORK_CONNECT;
}

SEC("tp_btf/sys_exit")
int BPF_PROG(on_return, struct pt_regs *saved, long result)
{
    count_if_foreign(saved);
    struct layout layout = layout_of(syscall_number(saved));
    if (layout.operation == NONE || !call_is_wanted(saved) || !has_effect(saved, layout, result))
        return 0;
    struct batch *batch =
        bpf_task_storage_get(&batches, bpf_get_current_task_btf(), NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
    if (!batch) {
        event_count_lost();
        return 0;
    }
    batch->operation = layout.operation;
    batch->has_sizes = layout.is_batch;
    batch->address = syscall_argument(saved, layout.address);
    batch->messages = syscall_argument(saved, layout.message);
    batch->event.result = result;
    int family = endpoints_find(&batch->event,
                                layout.descriptor ? syscall_argument(saved, layout.descriptor) : result);
    batch->defaults_to_ipv4 = family == FAMILY_IPV4 && layout.operation == NETWORK_SEND;
    if (!family) {
        // A splice has a pipe at one end, and may have its socket at either.
        if (syscall_number(saved) != __NR_splice ||
            !endpoints_find(&batch->event, syscall_argument(saved, 3)))
            return 0;
        batch->operation = NETWORK_SEND;
    }
    batch->connected = batch->event.remote;
    struct batch *argument = batch;
    bpf_loop(batch->has_sizes ? batch->event.result : 1, message_send, &argument, 0);
    return 0;
}
