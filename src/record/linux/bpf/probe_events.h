// SPDX-License-Identifier: MIT OR GPL-2.0-only
// What the programs of --probe and --usdt send. Plain values, included from both sides.
#ifndef CULPRIT_RECORD_LINUX_BPF_PROBE_EVENTS_H
#define CULPRIT_RECORD_LINUX_BPF_PROBE_EVENTS_H

#include "record/linux/bpf/cached_event.h"

enum {
    PROBED_FUNCTIONS_MAX = 500,
    SITE_OF_STUB = 0x7fffffff, // for a return by a shortcut
    USDT_ARGUMENTS_MAX = 12,
    USDT_TEXT_SIZE = 128,
};

// What a probe's program knows of its place.
union probe_cookie {
    uint64_t word;
    struct {
        uint32_t site;
        uint16_t function; // of an entry
        uint8_t is_entry;
        uint8_t is_go;
    };
};

// A thread is about to run a probed instruction.
struct probe_event {
    struct cached_event cached; // only an entry has a stack
    uint64_t goroutine;         // or 0
    uint64_t position;          // the stack pointer; in a goroutine, counted from the top of its stack
    uint64_t top_word;          // at an entry or an exit, the return address
    uint64_t address;
    uint32_t site;
    uint32_t losses; // how many of these events had been lost before it
    uint32_t flags;  // the processor's
};

// The time that a sample of the program's runs took.
struct probe_timing {
    uint64_t ns, runs;
};

union usdt_cookie {
    uint64_t word;
    struct {
        uint32_t marker;
        uint32_t text_arguments; // a bit for each that points to a string
    };
};

struct usdt_event {
    struct cached_event cached;
    uint64_t address;
    uint32_t marker;
    uint16_t count;
    uint16_t unread; // a bit for each argument whose memory was out of reach
    int64_t values[USDT_ARGUMENTS_MAX];
    char texts[USDT_ARGUMENTS_MAX][USDT_TEXT_SIZE]; // sent only if there are any
};

#endif
