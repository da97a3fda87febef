#include "formats/perf/sample.h"

#include "base/units.h"

// Three days of a clock, or most of a day of cycles. No sampling is that slow.
#define MAX_CPU_PERIOD (UINT64_C(1) << 48)

static size_t size_of_words(uint64_t fields)
{
    return (size_t)__builtin_popcountll(fields) * WORD_SIZE;
}

static uint64_t word_if(struct cursor *in, uint64_t is_present)
{
    return is_present ? cursor_u64(in) : 0;
}

static struct cursor take_items(struct cursor *in, uint64_t count, size_t size)
{
    return cursor_sub(in, count <= UINT32_MAX ? count * size : UINT64_MAX);
}

// perf puts the id at the same place for all events, so the first one says where.
static struct perf_attr *find_attr(const struct perf_header *header, const struct perf_record *record)
{
    if (header->attrs.count == 0)
        return NULL;
    struct perf_attr *first = header->attrs.items;
    uint64_t fields = first->sample_fields;
    bool is_sample = record->type == RECORD_SAMPLE;
    if (header->attrs.count == 1 || !(fields & (SAMPLE_ID | SAMPLE_IDENTIFIER)) ||
        !(is_sample || first->flags & ATTR_SAMPLE_ID_ALL))
        return first;
    struct cursor in = record->body;
    uint64_t between =
        is_sample ? SAMPLE_IP | SAMPLE_TID | SAMPLE_TIME | SAMPLE_ADDR : SAMPLE_STREAM_ID | SAMPLE_CPU;
    size_t distance = fields & SAMPLE_IDENTIFIER ? 0 : size_of_words(fields & between);
    cursor_seek(&in, is_sample ? distance : in.size - WORD_SIZE - distance);
    uint64_t id = cursor_u64(&in);
    const uint64_t *index = map_find(&header->attr_indexes, id);
    if (index)
        return &header->attrs.items[*index];
    return id && is_sample ? NULL : first; // perf gives no id to the records that it makes up
}

static void take_origin(struct cursor *in, uint64_t fields, struct perf_origin *out)
{
    out->ip = word_if(in, fields & SAMPLE_IP);
    out->has_ids = fields & SAMPLE_TID;
    if (out->has_ids) {
        out->ids.pid = (int32_t)cursor_u32(in);
        out->ids.tid = (int32_t)cursor_u32(in);
    }
    out->time = word_if(in, fields & SAMPLE_TIME);
    if (out->time == UINT64_MAX)
        out->time = 0;
    cursor_skip(in, size_of_words(fields & (SAMPLE_ADDR | SAMPLE_ID | SAMPLE_STREAM_ID)));
    int32_t cpu = fields & SAMPLE_CPU ? (int32_t)cursor_u64(in) : -1;
    out->cpu = cpu < 0 ? NO_VALUE : cpu;
}

// Leaves `in` after a sample's origin.
static bool find_origin(const struct perf_header *header, const struct perf_record *record, struct cursor *in,
                        struct perf_origin *out)
{
    *out = (struct perf_origin){.attr = find_attr(header, record)};
    if (!out->attr)
        return false;
    uint64_t fields = out->attr->sample_fields;
    *in = record->body;
    if (record->type == RECORD_SAMPLE) {
        cursor_skip(in, size_of_words(fields & SAMPLE_IDENTIFIER));
    } else {
        uint64_t in_trailer =
            SAMPLE_TID | SAMPLE_TIME | SAMPLE_ID | SAMPLE_STREAM_ID | SAMPLE_CPU | SAMPLE_IDENTIFIER;
        fields &= out->attr->flags & ATTR_SAMPLE_ID_ALL ? in_trailer : 0;
        cursor_seek(in, in->size - size_of_words(fields));
    }
    take_origin(in, fields, out);
    return !in->failed;
}

bool perf_origin_parse(const struct perf_header *header, const struct perf_record *record,
                       struct perf_origin *out)
{
    struct cursor in;
    return find_origin(header, record, &in, out);
}

static uint64_t implied_period(const struct perf_attr *attr)
{
    if (!(attr->flags & ATTR_FREQUENCY))
        return attr->period_or_frequency;
    return series_is_clock(&attr->series) ? (uint64_t)NS_PER_S / MAX(attr->period_or_frequency, 1) : 1;
}

static void take_counters(struct cursor *in, uint64_t fields, struct perf_sample *out)
{
    uint64_t count = cursor_u64(in); // or, outside a group, the only value
    cursor_skip(in, size_of_words(fields & (READ_TIME_ENABLED | READ_TIME_RUNNING)));
    size_t after_value = size_of_words(fields & (READ_ID | READ_LOST));
    if (!(fields & READ_GROUP)) {
        cursor_skip(in, after_value);
        return;
    }
    out->counter_size = WORD_SIZE + after_value;
    struct cursor counters = take_items(in, count, out->counter_size);
    if (fields & READ_ID)
        out->counters = counters;
}

static void take_branches(struct cursor *in, uint64_t flags, struct perf_sample *out)
{
    uint64_t count = cursor_u64(in);
    word_if(in, flags & BRANCH_HAS_INDEX);
    out->branches = take_items(in, count, BRANCH_ENTRY_SIZE);
    if (flags & BRANCH_HAS_COUNTERS)
        take_items(in, count, WORD_SIZE);
}

static void take_stack(struct cursor *in, struct perf_sample *out)
{
    struct cursor room = cursor_sub(in, cursor_u64(in));
    uint64_t used = word_if(in, room.size);
    out->stack = cursor_over(room.data, MIN(used, room.size));
}

// Newer versions of perf leave such a sample's own fields empty, or fill them for the thread that ran before.
static bool take_off_cpu_payload(struct perf_sample *out)
{
    struct cursor in = out->payload;
    out->origin.has_ids = true;
    out->origin.ids.pid = (int32_t)cursor_u32(&in);
    out->origin.ids.tid = (int32_t)cursor_u32(&in);
    out->period = cursor_u64(&in);
    out->chain = take_items(&in, cursor_u64(&in), WORD_SIZE);
    return !in.failed;
}

bool perf_sample_parse(const struct perf_header *header, const struct perf_record *record,
                       struct perf_sample *out)
{
    *out = (struct perf_sample){.mode = record->misc & MISC_MODE_MASK};
    struct cursor in;
    if (!find_origin(header, record, &in, &out->origin))
        return false;
    const struct perf_attr *attr = out->origin.attr;
    uint64_t fields = attr->sample_fields;
    out->period = fields & SAMPLE_PERIOD ? cursor_u64(&in) : implied_period(attr);
    if (out->period > MAX_CPU_PERIOD &&
        (series_is_clock(&attr->series) || attr->series.kind == SERIES_CYCLES))
        return false;
    if (fields & SAMPLE_READ)
        take_counters(&in, attr->read_fields, out);
    if (fields & SAMPLE_CALLCHAIN)
        out->chain = take_items(&in, cursor_u64(&in), WORD_SIZE);
    if (fields & SAMPLE_RAW)
        out->payload = cursor_sub(&in, cursor_u32(&in));
    if (fields & SAMPLE_BRANCH_STACK)
        take_branches(&in, attr->branch_flags, out);
    out->register_kind = word_if(&in, fields & SAMPLE_REGS_USER);
    if (out->register_kind)
        out->registers = cursor_sub(&in, size_of_words(attr->user_registers));
    if (fields & SAMPLE_STACK_USER)
        take_stack(&in, out);
    if (attr->series.kind == SERIES_OFF_CPU && fields & SAMPLE_RAW && !take_off_cpu_payload(out))
        return false;
    return !in.failed;
}
