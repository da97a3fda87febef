#include "trace/scan.h"

#include <inttypes.h>
#include <limits.h>

#include "base/units.h"
#include "trace/chunk_column.h"
#include "trace/trace.h"

enum {
    WORD_BITS = 64
};

// A pass over all the rows for each step, so that their cache misses overlap.
static void derive_from_stacks(const struct stack_store *store, enum derivation derivation, int64_t *values,
                               size_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] = store->nodes.items[values[i]].location;
    for (size_t i = 0; i < count; i++) {
        const struct location *location = &store->locations.items[values[i]];
        int64_t address = location->is_text ? NO_VALUE : (int64_t)location->address;
        values[i] = derivation == DERIVE_LEAF_ADDRESS ? address : location->first_line;
    }
    for (size_t i = 0; i < count && derivation != DERIVE_LEAF_ADDRESS; i++) {
        const struct source_line *line = &store->lines.items[values[i]];
        const struct frame *frame = &store->frames.items[line->frame];
        if (derivation == DERIVE_LEAF_MODULE)
            values[i] = store->modules.items[frame->module].name;
        else if (derivation == DERIVE_LEAF_FUNCTION)
            values[i] = frame->function;
        else if (derivation == DERIVE_LEAF_FILE)
            values[i] = line->file;
        else
            values[i] = line->line ? (int64_t)line->line : NO_VALUE;
    }
}

static inline int64_t derive_from_module(const struct module *module, enum derivation derivation)
{
    switch (derivation) {
    case DERIVE_MODULE_NAME:
        return module->name;
    case DERIVE_MODULE_PATH:
        return module->path;
    case DERIVE_MODULE_BUILD_ID:
        return module->build_id;
    default:
        return module->symbol_status;
    }
}

static inline int64_t derive_from_process(const struct trace *trace, enum derivation derivation,
                                          process_id id, string_id own_host)
{
    const struct process *process = trace_process(trace, id);
    switch (derivation) {
    case DERIVE_PROCESS_KEY:
        return id;
    case DERIVE_PROCESS_NAME:
        return process->name;
    case DERIVE_PID:
        return process->pid;
    default:
        return process->host ? process->host : own_host;
    }
}

static void derive(const struct trace *trace, enum column_type source, enum derivation derivation,
                   int64_t *values, size_t count)
{
    string_id host = derivation == DERIVE_HOST ? trace_find_text(trace, trace_fact(trace, FACT_HOST)) : 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t id = (uint32_t)values[i];
        if (source == COLUMN_MODULE)
            values[i] = derive_from_module(trace_module(trace, id), derivation);
        else if (derivation == DERIVE_THREAD_NAME)
            values[i] = trace_thread(trace, id)->name;
        else if (derivation == DERIVE_TID)
            values[i] = trace_thread(trace, id)->tid;
        else
            values[i] = derive_from_process(
                trace, derivation, source == COLUMN_THREAD ? trace_thread(trace, id)->process : id, host);
    }
}

// Where the rows far outnumber the threads, each thread is looked up once.
static void derive_from_threads(const struct trace *trace, enum derivation derivation, int64_t *values,
                                size_t count)
{
    size_t thread_count = trace->entities.threads.count;
    int64_t *by_thread = xreallocarray(NULL, thread_count, sizeof *by_thread);
    for (size_t id = 0; id < thread_count; id++)
        by_thread[id] = (int64_t)id;
    derive(trace, COLUMN_THREAD, derivation, by_thread, thread_count);
    for (size_t i = 0; i < count; i++)
        values[i] = by_thread[values[i]];
    free(by_thread);
}

void table_derive(const struct table *table, const struct column *column, int64_t *values, size_t count)
{
    enum column_type source = table->slots.items[column->slot]->type;
    if (column->derivation == STORED)
        return;
    if (source == COLUMN_STACK)
        derive_from_stacks(&table->trace->stacks, column->derivation, values, count);
    else if (source == COLUMN_THREAD && table->trace->entities.threads.count < count / 2)
        derive_from_threads(table->trace, column->derivation, values, count);
    else
        derive(table->trace, source, column->derivation, values, count);
}

size_t table_count_ids(const struct table *table, const struct column *column)
{
    const struct trace *trace = table->trace;
    const size_t counts[COLUMN_TYPES] = {
        [COLUMN_STRING] = string_pool_count(&trace->strings),
        [COLUMN_STACK] = trace->stacks.nodes.count,
        [COLUMN_THREAD] = trace->entities.threads.count,
        [COLUMN_PROCESS] = trace->entities.processes.count,
        [COLUMN_MODULE] = trace->stacks.modules.count,
    };
    return counts[table->slots.items[column->slot]->type];
}

void table_read(const struct table *table, size_t chunk, const struct column *column, int64_t *values)
{
    const struct chunk *rows = &table->chunks.items[chunk];
    enum column_type type = table->slots.items[column->slot]->type;
    struct chunk_column missing = chunk_column_of_missing(type);
    chunk_column_read(column->slot < rows->column_count ? &rows->columns[column->slot] : &missing, type,
                      values, rows->row_count);
    table_derive(table, column, values, rows->row_count);
}

void table_read_places(const struct table *table, size_t chunk, const struct column *column,
                       const uint32_t *places, size_t count, int64_t *values)
{
    const struct chunk *rows = &table->chunks.items[chunk];
    if (column->slot < rows->column_count && count < rows->row_count / 2 &&
        chunk_column_is_in_memory(&rows->columns[column->slot])) {
        chunk_column_gather(&rows->columns[column->slot], places, count, values);
    } else {
        table_read(table, chunk, table->slots.items[column->slot], values);
        for (size_t i = 0; count < rows->row_count && i < count; i++)
            values[i] = values[places[i]];
    }
    table_derive(table, column, values, count);
}

// A bit for each of 64 bytes that are 0 or 1.
static inline uint64_t bits_of_flags(const uint8_t *flags)
{
    const uint64_t gatherer = 0x0102040810204080; // moves the lowest bit of each byte into the top byte
    uint64_t bits = 0;
    for (size_t at = 0; at < WORD_BITS; at += sizeof bits) {
        uint64_t word;
        memcpy(&word, flags + at, sizeof word);
        bits |= word * gatherer >> (WORD_BITS - CHAR_BIT) << at;
    }
    return bits;
}

size_t list_kept_places(const uint8_t *keep, size_t count, uint32_t *places)
{
    size_t kept = 0;
    uint32_t first = 0;
    for (; first + WORD_BITS <= count; first += WORD_BITS) {
        uint64_t bits = bits_of_flags(keep + first);
        if (bits == UINT64_MAX) {
            for (uint32_t i = 0; i < WORD_BITS; i++)
                places[kept + i] = first + i;
            kept += WORD_BITS;
            continue;
        }
        for (; bits; bits &= bits - 1)
            places[kept++] = first + (uint32_t)__builtin_ctzll(bits);
    }
    for (; first < count; first++)
        if (keep[first])
            places[kept++] = first;
    return kept;
}

struct scan scan_begin(const struct table *table, int64_t start, int64_t end)
{
    return (struct scan){.table = table, .start = start, .end = end};
}

struct scan scan_all(const struct table *table)
{
    return scan_begin(table, INT64_MIN, INT64_MAX);
}

const int64_t *scan_column(struct scan *scan, const struct column *column)
{
    ARRAY_EACH (scanned, &scan->columns)
        if (scanned->column == column)
            return scanned->values;
    size_t room = scan->table ? MIN(scan->table->row_count, CHUNK_ROWS) : 0;
    array_push(&scan->columns, (struct scanned_column){column, xcalloc(room, sizeof(int64_t))});
    return array_last(&scan->columns)->values;
}

const int64_t *scan_named(struct scan *scan, const char *name)
{
    return scan_column(scan, scan->table ? table_find_column(scan->table, name) : NULL);
}

bool scan_load(struct scan *scan, size_t chunk)
{
    const struct chunk *rows = &scan->table->chunks.items[chunk];
    if (scan->table->time && (rows->last_time < scan->start || rows->first_time > scan->end))
        return false;
    ARRAY_EACH (scanned, &scan->columns)
        if (scanned->column)
            table_read(scan->table, chunk, scanned->column, scanned->values);
    scan->first_row = rows->first_row;
    scan->count = rows->row_count;
    return true;
}

bool scan_next(struct scan *scan)
{
    while (scan->table && scan->next_chunk < scan->table->chunks.count)
        if (scan_load(scan, scan->next_chunk++))
            return true;
    return false;
}

void scan_end(struct scan *scan)
{
    ARRAY_EACH (scanned, &scan->columns)
        free(scanned->values);
    array_free(&scan->columns);
}

int64_t table_end_time(const struct table *table)
{
    int64_t end = 0;
    ARRAY_EACH (chunk, &table->chunks)
        end = MAX(end, chunk->last_time);
    return end;
}

bool table_has_times(const struct table *table)
{
    struct scan scan = scan_all(table);
    const int64_t *times = scan_column(&scan, table->time);
    bool is_found = false;
    while (!is_found && scan_next(&scan))
        for (size_t i = 0; i < scan.count; i++)
            is_found |= times[i] != 0 && times[i] != NO_VALUE;
    scan_end(&scan);
    return is_found || (table->row_count == 1 && table->trace->duration > 0);
}

void column_append_text(const struct trace *trace, const struct column *column, int64_t value,
                        struct buffer *out)
{
    if (value == column_missing_value(column->type))
        return;
    switch (column->type) {
    case COLUMN_ADDRESS:
        buffer_printf(out, "0x%" PRIx64, (uint64_t)value);
        break;
    case COLUMN_TIME:
    case COLUMN_DURATION:
    case COLUMN_REAL:
        buffer_puts(out, format_number(column_number(column, value)).text);
        break;
    case COLUMN_STRING:
        buffer_puts(out, trace_text(trace, (string_id)value));
        break;
    case COLUMN_STACK:
        trace_stack_text(trace, (stack_id)value, out);
        break;
    case COLUMN_FIELDS:
        fields_append_json(trace, (fields_id)value, out);
        break;
    default:
        if (column->is_unsigned)
            buffer_printf(out, "%" PRIu64, (uint64_t)value);
        else
            buffer_printf(out, "%" PRId64, value);
    }
}
