// The graphs that suit a table, chosen from its schema, so that a new table needs no new code to be drawn.
#ifndef CULPRIT_ANALYSIS_TIMELINE_GRAPHS_H
#define CULPRIT_ANALYSIS_TIMELINE_GRAPHS_H

#include "analysis/timeline/series.h"

// Its text is borrowed from the trace, or is in the arena that it was listed with.
struct graph {
    const char *id; // unique in the trace
    const char *title, *category;
    const struct table *table;
    enum measure measure;
    const struct column *value, *by; // each may be NULL
    const char *where;               // "" for every row
    const char *level_unit;          // for readings, which carry their unit in each row; otherwise NULL
};
typedef ARRAY(struct graph) graph_list;

// Appends the table's graphs, the most useful first. A table of lifetimes, or one with no time, has none.
void graphs_of_table(const struct table *table, struct arena *arena, graph_list *out);
// Whether a standard table may have a graph of this id, whatever the trace.
bool graph_id_is_standard(const char *id);

#endif
