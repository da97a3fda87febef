// A table of typed columns, kept in chunks that carry time bounds and are decoded on demand.
// Every value passes through an int64_t: a number, nanoseconds, an id, or the bits of a double.
// Producers use this header; readers use scan.h.
#ifndef CULPRIT_TRACE_TABLE_H
#define CULPRIT_TRACE_TABLE_H

#include "base/array.h"
#include "base/map.h"
#include "trace/ids.h"

// Stored in files: add only at the end. Missing is NO_VALUE for numbers, and 0 for ids.
enum column_type {
    COLUMN_INTEGER,
    COLUMN_ADDRESS,  // shown in hex
    COLUMN_TIME,     // nanoseconds from the start; shown in ms
    COLUMN_DURATION, // nanoseconds; shown in ms
    COLUMN_REAL,     // see real_to_value
    COLUMN_STRING,   // the first of the ids
    COLUMN_STACK,
    COLUMN_FIELDS,
    COLUMN_THREAD,  // "Xthread_key" brings Xprocess, Xpid, Xthread, Xtid and Xprocess_key with it
    COLUMN_PROCESS, // "process_key" brings process and pid
    COLUMN_MODULE,  // "module_key" brings name, path and build_id
    COLUMN_TYPES,
};

static inline bool column_type_is_id(enum column_type type)
{
    return type >= COLUMN_STRING;
}

static inline int64_t column_missing_value(enum column_type type)
{
    return column_type_is_id(type) ? 0 : NO_VALUE;
}

static inline int64_t real_to_value(double real)
{
    int64_t bits;
    memcpy(&bits, &real, sizeof bits);
    return bits == NO_VALUE ? 0 : bits; // those bits are -0.0
}

static inline double value_to_real(int64_t value)
{
    double real;
    memcpy(&real, &value, sizeof real);
    return real;
}

struct column_schema {
    const char *name;
    enum column_type type;
    const char *unit; // "ms" is implied for times; otherwise "bytes", "cycles", ... or NULL
    const char *help;
};

// These column names have a meaning: "time_ms", "thread_key", "process_key", "request", which is unsigned,
// and "stack", which brings module, function and address with it. A stored column replaces a derived one of
// its name.
struct table_schema {
    const char *name;
    const char *help;
    const char *category;   // System Activity, Computation, Storage, Memory, Network or Power
    const char *weight;     // the column that stack views add up; NULL counts rows
    const char *default_by; // how `table` groups it unless told otherwise: "process,path"; NULL lists rows
    const struct column_schema *columns;
    size_t column_count;
};

enum derivation {
    STORED,
    DERIVE_THREAD_NAME,
    DERIVE_TID,
    DERIVE_PROCESS_KEY,
    DERIVE_PROCESS_NAME,
    DERIVE_PID,
    DERIVE_HOST,
    DERIVE_LEAF_MODULE,
    DERIVE_LEAF_FUNCTION,
    DERIVE_LEAF_ADDRESS,
    DERIVE_LEAF_FILE,
    DERIVE_LEAF_LINE,
    DERIVE_MODULE_NAME,
    DERIVE_MODULE_PATH,
    DERIVE_MODULE_BUILD_ID,
    DERIVE_MODULE_SYMBOLS,
};

struct column {
    const char *name, *unit, *help; // never NULL
    enum column_type type;
    enum derivation derivation;
    size_t slot;      // its place in a row of values; for a derived column, its source's
    bool is_hidden;   // left out of listings unless asked for: the keys, host, file and line
    bool is_unsigned; // an integer whose 64 bits are an id
};

static inline bool column_is_unsigned(const struct column *column)
{
    return column->is_unsigned || column->type == COLUMN_ADDRESS;
}

enum {
    CHUNK_ROWS = 16384,
    MAX_TABLE_SLOTS = 256
};

struct chunk {
    size_t first_row, row_count; // at most CHUNK_ROWS rows
    // Bounds of time_ms, with the weight added where that is a duration. 0 if there is no time.
    int64_t first_time, last_time;
    struct chunk_column *columns; // private, by slot
    size_t column_count;
    bool is_changed;
};

// Rows that are not yet in a chunk, column by column.
struct tail {
    int64_t *columns;
    size_t count, stride;
};

struct open_rows {
    struct map rows;    // key -> its values, one for each slot
    struct map changed; // keys that the writer has not seen in this state
    struct map written; // keys that the file holds as open
};

struct table {
    struct trace *trace;
    const char *name, *help, *category, *default_by;               // never NULL
    ARRAY(struct column *) columns;                                // in the order to show them
    ARRAY(struct column *) slots;                                  // the stored ones
    const struct column *weight, *time, *thread, *process, *stack; // each may be NULL
    size_t row_count;
    ARRAY(struct chunk) chunks; // rows are in the order appended, which need not be time order
    struct tail tail;
    struct open_rows open;
    bool is_generated; // rebuilt by trace_finish, and not saved
};

// The table of that name, made from `schema` if the trace has none. The schema is copied.
struct table *trace_table(struct trace *trace, const struct table_schema *schema);
// NULL if there is none.
struct table *trace_find_table(const struct trace *trace, const char *name);

// Adds a stored column, unless one has that name, and returns its slot. Earlier rows lack it.
size_t table_add_column(struct table *table, const struct column_schema *schema);
// NULL if there is none.
const struct column *table_find_column(const struct table *table, const char *name);

// Where a file has added like samples up, this column, in the unit "count", says how many a row stands for.
// A row that lacks the value stands for one.
#define SAMPLE_COUNT_COLUMN "samples"
// NULL if each row is one sample.
const struct column *table_sample_counts(const struct table *table);

// Takes values by slot; slots past `count` are missing. Returns the row's number.
size_t table_append(struct table *table, const int64_t *values, size_t count);

// TABLE_APPEND(cpu, [CPU_TIME] = time, [CPU_THREAD] = thread, ...). A slot that is skipped is 0.
#define TABLE_VALUES(...)                                                                                    \
    (const int64_t[]){__VA_ARGS__}, sizeof((const int64_t[]){__VA_ARGS__}) / sizeof(int64_t)
#define TABLE_APPEND(table, ...) table_append(table, TABLE_VALUES(__VA_ARGS__))

// For a producer that learns more of a row later. Quick at any distance.
int64_t table_get(struct table *table, size_t row, size_t slot);
void table_set(struct table *table, size_t row, size_t slot, int64_t value);

// An open row is something that has begun and not ended: a wait, an allocation, a mapping. It is saved
// and restated in each new segment, so it survives a crash or a ring. If it is never closed it becomes
// an ordinary row, with a missing duration weight run to the trace's end and its "open" column, if
// there is one, set to 1. Opening a key again replaces its row.
void table_open_row(struct table *table, uint64_t key, const int64_t *values, size_t count);
// NULL if that key is not open. Valid until the key is opened again or closed.
const int64_t *table_find_open_row(const struct table *table, uint64_t key);
// Forgets the key; the caller appends the finished row. Copies the values to `out`, if given, which has
// room for every slot. False if it was not open.
bool table_close_row(struct table *table, uint64_t key, int64_t *out);

// Moves appended rows into a chunk, where scans see them.
void table_seal(struct table *table);
// Drops every row but the open ones.
void table_clear(struct table *table);
// Decodes chunks that are still in the file, trading memory for quicker scans.
void table_unpack(struct table *table);

#endif
