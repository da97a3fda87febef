// Making tables from schemas, with the columns that derive from threads, stacks and modules.
#include <assert.h>

#include "base/text.h"
#include "trace/table_private.h"
#include "trace/trace.h"

struct derived_schema {
    enum column_type source;
    const char *name;
    enum column_type type;
    enum derivation derivation;
    const char *help;
    bool is_hidden;
};

static const struct derived_schema derived_schemas[] = {
    {COLUMN_THREAD, "process", COLUMN_STRING, DERIVE_PROCESS_NAME, "The process's name"},
    {COLUMN_THREAD, "pid", COLUMN_INTEGER, DERIVE_PID, "The process's id"},
    {COLUMN_THREAD, "thread", COLUMN_STRING, DERIVE_THREAD_NAME, "The thread's name"},
    {COLUMN_THREAD, "tid", COLUMN_INTEGER, DERIVE_TID, "The thread's id"},
    {COLUMN_THREAD, "process_key", COLUMN_PROCESS, DERIVE_PROCESS_KEY,
     "The process's lifetime, as in `processes`", true},
    {COLUMN_THREAD, "host", COLUMN_STRING, DERIVE_HOST, "The machine", true},
    {COLUMN_PROCESS, "process", COLUMN_STRING, DERIVE_PROCESS_NAME, "The process's name"},
    {COLUMN_PROCESS, "pid", COLUMN_INTEGER, DERIVE_PID, "The process's id"},
    {COLUMN_PROCESS, "host", COLUMN_STRING, DERIVE_HOST, "The machine", true},
    {COLUMN_STACK, "module", COLUMN_STRING, DERIVE_LEAF_MODULE, "The module of the innermost frame"},
    {COLUMN_STACK, "function", COLUMN_STRING, DERIVE_LEAF_FUNCTION, "The innermost function"},
    {COLUMN_STACK, "address", COLUMN_ADDRESS, DERIVE_LEAF_ADDRESS,
     "The innermost address, within its module"},
    {COLUMN_STACK, "file", COLUMN_STRING, DERIVE_LEAF_FILE, "The source file of the innermost frame", true},
    {COLUMN_STACK, "line", COLUMN_INTEGER, DERIVE_LEAF_LINE, "The source line of the innermost frame", true},
    {COLUMN_MODULE, "name", COLUMN_STRING, DERIVE_MODULE_NAME, "The module's name, as in frames"},
    {COLUMN_MODULE, "path", COLUMN_STRING, DERIVE_MODULE_PATH, "Its file"},
    {COLUMN_MODULE, "build_id", COLUMN_STRING, DERIVE_MODULE_BUILD_ID,
     "Its ELF build id, or its PDB's GUID and age"},
    {COLUMN_MODULE, "symbols", COLUMN_STRING, DERIVE_MODULE_SYMBOLS,
     "Where its names came from, or why it has none", true},
};

static const char *keep_text(struct trace *trace, const char *text)
{
    struct buffer clean = {0};
    text_append_clean(&clean, text, text ? strlen(text) : 0);
    const char *kept = arena_memdup(&trace->arena, clean.data, clean.size);
    buffer_free(&clean);
    return kept;
}

static struct column *find_column(const struct table *table, const char *name)
{
    ARRAY_EACH (column, &table->columns)
        if (strcmp((*column)->name, name) == 0)
            return *column;
    return NULL;
}

const struct column *table_find_column(const struct table *table, const char *name)
{
    return find_column(table, name);
}

const struct column *table_sample_counts(const struct table *table)
{
    const struct column *column = find_column(table, SAMPLE_COUNT_COLUMN);
    bool is_number = column && (column->type == COLUMN_INTEGER || column->type == COLUMN_REAL);
    return is_number && strcmp(column->unit, "count") == 0 ? column : NULL;
}

static struct column *new_column(struct table *table)
{
    array_push(&table->columns, arena_alloc(&table->trace->arena, sizeof(struct column)));
    return *array_last(&table->columns);
}

static void add_derived_columns(struct table *table, const struct column *source)
{
    static const char *const source_names[COLUMN_TYPES] = {
        [COLUMN_THREAD] = "thread_key",
        [COLUMN_PROCESS] = "process_key",
        [COLUMN_MODULE] = "module_key",
        [COLUMN_STACK] = "stack",
    };
    const char *suffix = source_names[source->type];
    if (!suffix || !text_ends_with(source->name, suffix))
        return;
    int prefix_size = (int)(strlen(source->name) - strlen(suffix));
    for (size_t i = 0; i < COUNT_OF(derived_schemas); i++) {
        const struct derived_schema *schema = &derived_schemas[i];
        if (schema->source != source->type || (prefix_size && schema->derivation == DERIVE_HOST))
            continue;
        const char *name =
            arena_format(&table->trace->arena, "%.*s%s", prefix_size, source->name, schema->name);
        bool is_hidden = schema->is_hidden || (prefix_size && source->type == COLUMN_STACK);
        if (!find_column(table, name))
            *new_column(table) = (struct column){
                name, "", schema->help, schema->type, schema->derivation, source->slot, is_hidden};
    }
}

static const struct column *column_of_type(const struct table *table, const char *name, enum column_type type)
{
    const struct column *column = find_column(table, name);
    return column && column->type == type ? column : NULL;
}

static void find_meaningful_columns(struct table *table)
{
    table->time = column_of_type(table, "time_ms", COLUMN_TIME);
    table->thread = column_of_type(table, "thread_key", COLUMN_THREAD);
    table->process = column_of_type(table, "process_key", COLUMN_PROCESS);
    table->stack = column_of_type(table, "stack", COLUMN_STACK);
}

static size_t add_stored_column(struct table *table, const struct column_schema *schema)
{
    assert(table->slots.count < MAX_TABLE_SLOTS);
    table_seal(table);
    free(table->tail.columns); // it has the old width
    table->tail = (struct tail){0};
    const char *name = keep_text(table->trace, schema->name);
    struct column *column = find_column(table, name);
    if (!column || column->derivation == STORED)
        column = new_column(table);
    bool is_time = schema->type == COLUMN_TIME || schema->type == COLUMN_DURATION;
    *column = (struct column){
        .name = name,
        .unit = is_time ? "ms" : keep_text(table->trace, schema->unit),
        .help = keep_text(table->trace, schema->help),
        .type = schema->type,
        .slot = table->slots.count,
        .is_hidden = schema->type >= COLUMN_THREAD,
        .is_unsigned = schema->type == COLUMN_INTEGER && strcmp(name, "request") == 0,
    };
    array_push(&table->slots, column);
    table_widen_open_rows(table);
    add_derived_columns(table, column);
    find_meaningful_columns(table);
    return column->slot;
}

size_t table_add_column(struct table *table, const struct column_schema *schema)
{
    const struct column *column = find_column(table, schema->name);
    return column && column->derivation == STORED ? column->slot : add_stored_column(table, schema);
}

static struct column *take_column(struct table *table, size_t index)
{
    struct column *column = table->columns.items[index];
    memmove(&table->columns.items[index], &table->columns.items[index + 1],
            (--table->columns.count - index) * sizeof(struct column *));
    return column;
}

// A table's own columns say more than its stack's, and a stack is too wide to come before anything.
static void move_stack_to_end(struct table *table)
{
    for (size_t i = 0, left = table->columns.count; table->stack && left > 0; left--) {
        const struct column *column = table->columns.items[i];
        if (column->slot == table->stack->slot && column != table->stack)
            array_push(&table->columns, take_column(table, i));
        else
            i++;
    }
    for (size_t i = 0; i < table->columns.count; i++) {
        if (table->columns.items[i] == table->stack) {
            array_push(&table->columns, take_column(table, i));
            return;
        }
    }
}

struct table *trace_find_table(const struct trace *trace, const char *name)
{
    ARRAY_EACH (table, &trace->tables)
        if (strcmp((*table)->name, name) == 0)
            return *table;
    return NULL;
}

struct table *trace_table(struct trace *trace, const struct table_schema *schema)
{
    struct table *table = trace_find_table(trace, schema->name);
    if (table)
        return table;
    table = arena_alloc(&trace->arena, sizeof *table);
    *table = (struct table){
        .trace = trace,
        .name = keep_text(trace, schema->name),
        .help = keep_text(trace, schema->help),
        .category = keep_text(trace, schema->category),
        .default_by = keep_text(trace, schema->default_by),
    };
    for (size_t i = 0; i < schema->column_count; i++)
        add_stored_column(table, &schema->columns[i]);
    move_stack_to_end(table);
    const struct column *weight = schema->weight ? find_column(table, schema->weight) : NULL;
    if (weight && weight->derivation == STORED && !column_type_is_id(weight->type))
        table->weight = weight;
    array_push(&trace->tables, table);
    return table;
}

static bool can_take(const struct table *table, const struct table_schema *schema)
{
    const char *weight = schema->weight ? schema->weight : "";
    if (table->is_generated || strcmp(table->weight ? table->weight->name : "", weight) != 0)
        return false;
    size_t slot_count = table->slots.count;
    for (size_t i = 0; i < schema->column_count; i++) {
        const struct column_schema *wanted = &schema->columns[i];
        const struct column *column = find_column(table, wanted->name);
        if (!column || column->derivation != STORED)
            slot_count++;
        else if (column->type != wanted->type ||
                 (column == table->weight && wanted->unit && strcmp(column->unit, wanted->unit) != 0))
            return false;
    }
    return slot_count <= MAX_TABLE_SLOTS;
}

struct table *trace_matching_table(struct trace *trace, const struct table_schema *schema, size_t *slots)
{
    enum {
        MAX_VARIANTS = 16
    };
    struct table_schema variant = *schema;
    struct table *table = trace_find_table(trace, variant.name);
    for (int number = 2; table && !can_take(table, schema); number++) {
        if (number > MAX_VARIANTS)
            return NULL;
        variant.name = arena_format(&trace->arena, "%s_%d", schema->name, number);
        table = trace_find_table(trace, variant.name);
    }
    if (!table && trace->tables.count >= MAX_TABLES)
        return NULL;
    for (size_t i = 0; i < schema->column_count; i++)
        slots[i] = table ? table_add_column(table, &schema->columns[i]) : i;
    return table ? table : trace_table(trace, &variant);
}

void table_free(struct table *table)
{
    table_clear(table);
    table_free_open_rows(table);
    array_free(&table->columns);
    array_free(&table->slots);
    array_free(&table->chunks);
    free(table->tail.columns);
}
