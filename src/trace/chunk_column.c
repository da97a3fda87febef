#include "trace/chunk_column.h"

#include <limits.h>

#include "base/scratch_file.h"
#include "trace/column_codec.h"
#include "trace/value_range.h"

static uint8_t width_for(uint64_t largest_code)
{
    uint8_t width = largest_code > 0;
    while (width < sizeof largest_code && largest_code >> width * CHAR_BIT)
        width *= 2;
    return width;
}

static inline uint64_t code_of(const struct chunk_column *column, int64_t value)
{
    return column->has_missing && value == NO_VALUE ? 0 : (uint64_t)value - column->base;
}

static inline int64_t value_of(const struct chunk_column *column, uint64_t code)
{
    return column->has_missing && code == 0 ? NO_VALUE : (int64_t)(column->base + code);
}

static inline void put_code(struct chunk_column *column, size_t row, uint64_t code)
{
    if (column->width == sizeof(uint8_t))
        ((uint8_t *)column->codes)[row] = (uint8_t)code;
    else if (column->width == sizeof(uint16_t))
        ((uint16_t *)column->codes)[row] = (uint16_t)code;
    else if (column->width == sizeof(uint32_t))
        ((uint32_t *)column->codes)[row] = (uint32_t)code;
    else if (column->width == sizeof(uint64_t))
        ((uint64_t *)column->codes)[row] = code;
}

// Inlined once for each width, so that each loop is a plain narrowing copy.
static inline void narrow(struct chunk_column column, uint8_t width, const int64_t *restrict values,
                          size_t count)
{
    column.width = width;
    for (size_t i = 0; i < count; i++)
        put_code(&column, i, code_of(&column, values[i]));
}

struct chunk_column chunk_column_pack(const int64_t *values, size_t count)
{
    struct value_range range = value_range_of(values, values_are_constant(values, count) ? 1 : count);
    struct chunk_column column = {.base = (uint64_t)range.least - range.has_missing,
                                  .has_missing = range.has_missing};
    column.width = count ? width_for(code_of(&column, range.most)) : 0;
    column.codes = column.width ? xmalloc(count * column.width) : NULL;
    if (column.width == sizeof(uint8_t))
        narrow(column, sizeof(uint8_t), values, count);
    else if (column.width == sizeof(uint16_t))
        narrow(column, sizeof(uint16_t), values, count);
    else if (column.width == sizeof(uint32_t))
        narrow(column, sizeof(uint32_t), values, count);
    else if (column.width == sizeof(uint64_t))
        narrow(column, sizeof(uint64_t), values, count);
    return column;
}

struct chunk_column chunk_column_of_missing(enum column_type type)
{
    return (struct chunk_column){.has_missing = !column_type_is_id(type)};
}

// Inlined once for each width, so that each loop is a plain widening copy.
static inline void widen(const struct chunk_column *column, size_t width, int64_t *restrict values,
                         size_t count)
{
    const struct chunk_column packed = *column;
    for (size_t i = 0; i < count; i++) {
        uint64_t code = 0;
        if (width)
            memcpy(&code, (const char *)packed.codes + i * width, width);
        values[i] = (int64_t)(packed.base + code);
    }
    if (packed.has_missing)
        for (size_t i = 0; i < count; i++)
            values[i] = values[i] == (int64_t)packed.base ? NO_VALUE : values[i];
}

static void read_stored(const struct chunk_column *column, enum column_type type, int64_t *restrict values,
                        size_t count)
{
    column_decode(cursor_over(column->stored, column->stored_size), values, count);
    const struct id_map map = column->ids->by_type[type];
    int64_t shift = type == COLUMN_TIME ? column->ids->time_shift : 0;
    if (column_type_is_id(type) && !values_are_within(values, count, map.last_unchanged))
        for (size_t i = 0; i < count; i++)
            values[i] = id_map_get(&map, values[i]);
    else if ((type == COLUMN_TIME || type == COLUMN_DURATION) &&
             (shift || !values_are_within(values, count, MAX_TIME)))
        for (size_t i = 0; i < count; i++)
            values[i] = shift_time(values[i], shift);
}

static void read_codes(const struct chunk_column *column, int64_t *values, size_t count)
{
    if (column->width == sizeof(uint8_t))
        widen(column, sizeof(uint8_t), values, count);
    else if (column->width == sizeof(uint16_t))
        widen(column, sizeof(uint16_t), values, count);
    else if (column->width == sizeof(uint32_t))
        widen(column, sizeof(uint32_t), values, count);
    else if (column->width == sizeof(uint64_t))
        widen(column, sizeof(uint64_t), values, count);
    else
        widen(column, 0, values, count);
}

static void read_spilled(struct chunk_column column, int64_t *values, size_t count)
{
    column.codes = xmalloc(count * column.width);
    if (!scratch_file_read(column.scratch, column.scratch_offset, column.codes, count * column.width)) {
        fputs("culprit: cannot read a scratch file back; check the disk that holds it\n", stderr);
        _Exit(EXIT_FAILURE); // a scan cannot fail, and no answer is better than a wrong one
    }
    read_codes(&column, values, count);
    free(column.codes);
}

void chunk_column_read(const struct chunk_column *column, enum column_type type, int64_t *values,
                       size_t count)
{
    if (column->ids)
        read_stored(column, type, values, count);
    else if (column->scratch)
        read_spilled(*column, values, count);
    else
        read_codes(column, values, count);
}

void chunk_column_repack(struct chunk_column *column, enum column_type type, size_t count)
{
    int64_t *values = xreallocarray(NULL, count, sizeof *values);
    chunk_column_read(column, type, values, count);
    chunk_column_free(column);
    *column = chunk_column_pack(values, count);
    free(values);
}

static inline uint64_t code_at(const struct chunk_column *column, size_t row)
{
    if (column->width == sizeof(uint8_t))
        return ((const uint8_t *)column->codes)[row];
    if (column->width == sizeof(uint16_t))
        return ((const uint16_t *)column->codes)[row];
    if (column->width == sizeof(uint32_t))
        return ((const uint32_t *)column->codes)[row];
    return column->width ? ((const uint64_t *)column->codes)[row] : 0;
}

int64_t chunk_column_get(const struct chunk_column *column, size_t row)
{
    return value_of(column, code_at(column, row));
}

void chunk_column_gather(const struct chunk_column *column, const uint32_t *rows, size_t count,
                         int64_t *values)
{
    const struct chunk_column packed = *column;
    for (size_t i = 0; i < count; i++)
        values[i] = value_of(&packed, code_at(&packed, rows[i]));
}

void chunk_column_set(struct chunk_column *column, size_t count, size_t row, int64_t value)
{
    uint64_t code = code_of(column, value);
    if (width_for(code) > column->width || value_of(column, code) != value) {
        // Straight to full width, so that a run of changes costs one copy.
        int64_t *values = xreallocarray(NULL, count, sizeof *values);
        chunk_column_read(column, COLUMN_INTEGER, values, count);
        chunk_column_free(column);
        *column = (struct chunk_column){.codes = values, .width = sizeof *values};
        code = (uint64_t)value;
    }
    put_code(column, row, code);
}

void chunk_column_free(struct chunk_column *column)
{
    free(column->codes);
    *column = (struct chunk_column){0};
}
