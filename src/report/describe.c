#include "report/describe.h"

#include <math.h>

#include "base/units.h"

const char *describe_measure(const struct stack_summary *summary, struct arena *arena)
{
    static const struct {
        const char *table, *weight, *description;
    } known[] = {
        {"cpu", "weight_ms", "CPU time"},
        {"cpu", "count", "CPU samples"},
        {"waits", "wait_ms", "Time spent waiting"},
        {"waits", "ready_ms", "Time spent waiting for a CPU"},
        {WALL_TABLE, "wait_ms", "Wall-clock time of threads (CPU plus waits)"},
        {"files", "duration_ms", "Time in file calls"},
        {"disk", "duration_ms", "Time in disk requests"},
    };
    if (summary->may_not_be_cpu && strcmp(summary->weight, "weight_ms") == 0)
        return "Time";
    if (summary->may_not_be_cpu && strcmp(summary->weight, "count") == 0)
        return "Samples";
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (strcmp(summary->table, known[i].table) == 0 && strcmp(summary->weight, known[i].weight) == 0)
            return known[i].description;
    const char *held = summary->is_held ? " still held" : "";
    if (strcmp(summary->weight, "count") == 0)
        return arena_format(arena, "Rows of %s%s", summary->table, held);
    return arena_format(arena, "Sum of %s.%s%s", summary->table, summary->weight, held);
}

const char *describe_amount(double amount, const char *unit, struct arena *arena)
{
    const double largest = 1e18, plenty = 100;
    double size = fmin(fabs(amount), largest);
    const char *sign = amount < 0 ? "-" : "";
    if (size == 0)
        return arena_format(arena, "0 %s", unit);
    if (strcmp(unit, "ms") == 0)
        return arena_format(arena, "%s%s", sign, format_duration(ms_to_ns(size)).text);
    if (strcmp(unit, "bytes") == 0)
        return arena_format(arena, "%s%s", sign, format_size(llround(size)).text);
    bool is_whole = size >= plenty || size == nearbyint(size);
    return arena_format(arena, "%s%s %s", sign,
                        is_whole ? format_count(llround(size)).text : format_number(size).text, unit);
}

const char *describe_files(const text_array *paths, struct arena *arena)
{
    return paths->count == 1 ? paths->items[0] : arena_format(arena, "%zu files", paths->count);
}
