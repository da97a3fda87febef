// The numbers of the perf.data format, from the kernel's perf_event.h and perf's own description of its file.
// They are restated here because such files are read on every platform.
#ifndef CULPRIT_FORMATS_PERF_ABI_H
#define CULPRIT_FORMATS_PERF_ABI_H

#include <stdint.h>

enum record_type {
    RECORD_MMAP = 1,
    RECORD_LOST = 2,
    RECORD_COMM = 3,
    RECORD_EXIT = 4,
    RECORD_THROTTLE = 5,
    RECORD_FORK = 7,
    RECORD_SAMPLE = 9,
    RECORD_MMAP2 = 10,
    RECORD_LOST_SAMPLES = 13,
    RECORD_SWITCH = 14,
    RECORD_SWITCH_CPU_WIDE = 15,
    RECORD_KSYMBOL = 17,
    RECORD_ATTR = 64, // the first that perf makes, not the kernel
    RECORD_TRACING_DATA = 66,
    RECORD_BUILD_ID = 67,
    RECORD_FINISHED_ROUND = 68,
    RECORD_AUXTRACE = 71,
    RECORD_EVENT_UPDATE = 78,
    RECORD_FEATURE = 80,
    RECORD_COMPRESSED = 81,
    RECORD_COMPRESSED_ALIGNED = 83,
    RECORD_TYPE_LIMIT = 256, // with room for perf to grow
};

enum {
    RECORD_HEADER_SIZE = 8,
    WORD_SIZE = 8,
    BUILD_ID_SIZE = 20,
};

// Bits of a record's `misc`. The high ones mean something else in each type of record.
enum {
    MISC_MODE_MASK = 7,
    MISC_KERNEL = 1,
    MISC_USER = 2,
    MISC_GUEST_USER = 5,
    MISC_MMAP_DATA = 1 << 13,
    MISC_COMM_EXEC = 1 << 13,
    MISC_SWITCH_OUT = 1 << 13,
    MISC_SWITCH_PREEMPTED = 1 << 14,
    MISC_MMAP_BUILD_ID = 1 << 14,
    MISC_BUILD_ID_HAS_SIZE = 1 << 15,
    MISC_LOST_BY_FILTER = 1 << 15,
};

enum sample_field {
    SAMPLE_IP = 1 << 0,
    SAMPLE_TID = 1 << 1,
    SAMPLE_TIME = 1 << 2,
    SAMPLE_ADDR = 1 << 3,
    SAMPLE_READ = 1 << 4,
    SAMPLE_CALLCHAIN = 1 << 5,
    SAMPLE_ID = 1 << 6,
    SAMPLE_CPU = 1 << 7,
    SAMPLE_PERIOD = 1 << 8,
    SAMPLE_STREAM_ID = 1 << 9,
    SAMPLE_RAW = 1 << 10,
    SAMPLE_BRANCH_STACK = 1 << 11,
    SAMPLE_REGS_USER = 1 << 12,
    SAMPLE_STACK_USER = 1 << 13,
    SAMPLE_IDENTIFIER = 1 << 16,
};

enum read_field {
    READ_TIME_ENABLED = 1 << 0,
    READ_TIME_RUNNING = 1 << 1,
    READ_ID = 1 << 2,
    READ_GROUP = 1 << 3,
    READ_LOST = 1 << 4,
};

enum {
    BRANCH_CALL_STACK = 1 << 11,
    BRANCH_HAS_INDEX = 1 << 17,
    BRANCH_HAS_COUNTERS = 1 << 19,
    BRANCH_ENTRY_SIZE = 24,
    REGISTERS_64_BIT = 2,
};

enum attr_flag {
    ATTR_INHERIT = 1 << 1,
    ATTR_FREQUENCY = 1 << 10,
    ATTR_SAMPLE_ID_ALL = 1 << 18,
    ATTR_CONTEXT_SWITCH = 1 << 26,
};

enum event_type {
    TYPE_HARDWARE,
    TYPE_SOFTWARE,
    TYPE_TRACEPOINT
};

enum feature {
    FEATURE_TRACING_DATA = 1,
    FEATURE_BUILD_ID = 2,
    FEATURE_HOSTNAME = 3,
    FEATURE_OS_RELEASE = 4,
    FEATURE_VERSION = 5,
    FEATURE_ARCHITECTURE = 6,
    FEATURE_CPU_COUNT = 7,
    FEATURE_CPU_NAME = 8,
    FEATURE_EVENT_NAMES = 12,
    FEATURE_FOLDER_FORMAT = 24,
    FEATURE_CLOCK = 29,
    FEATURE_BITS = 64, // of 256; perf defines none beyond these
};

// A time from here up is no time: it sorts the totals of `perf record --off-cpu` after all other records.
#define TIME_OF_TOTALS (UINT64_MAX << 32)

// A call chain entry from here up is no address, and says whose addresses follow.
#define CONTEXT_FIRST ((uint64_t)-4095)
#define CONTEXT_KERNEL ((uint64_t)-128)
#define CONTEXT_USER ((uint64_t)-512)
#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

#endif
