// What the readers of other profilers' files share: tables of weighted stacks, and scanning text.
// These functions keep no state.
#ifndef CULPRIT_FORMATS_IMPORT_H
#define CULPRIT_FORMATS_IMPORT_H

#include "formats/format.h"
#include "trace/schemas.h"

#define UNENDED_LINE_WARNING "the last line has no line end, so the file may be cut short"
#define LINE_WITH_NUL "a line holds NUL bytes, so the file is damaged; copy it again"

// A table with the slots of `cpu` and a weight of the caller's choice. NULL is that of `cpu`: time.
struct table *import_table(struct trace *trace, const char *name, const char *help,
                           const struct column_schema *weight);
// The same with a weight that is not time, in a real column named "weight". `unit` may be NULL.
struct table *import_data_table(struct trace *trace, const char *name, const char *help, const char *unit);
// Appends a row to either kind. `weight` is in ms where the table's is time.
void import_sample(struct table *table, int64_t time, thread_id thread, stack_id stack, double weight);

// For a file that does not say how long the run took.
void import_lacks_duration(struct trace *trace);

// For code whose name the file has lost: `?!?`, or `?!0x…` if `address` is not 0.
location_id import_lost_location(struct trace *trace, uint64_t address);

// A foreign name as a table's or column's: lower-case letters, digits and "_". For free().
char *import_identifier(const char *name);
// The same, made unlike the name of any table that the trace has or that culprit defines.
char *import_table_name(const struct trace *trace, const char *name);

// The first bytes of an input, which are all that detection looks at.
struct cursor input_head(const struct input *input);
// Its lines before the first NUL, which text holds only where it is damaged.
struct cursor input_text_head(const struct input *input);
// Whether it has line ends, but none after its last line.
bool input_ends_within_line(const struct input *input);
// All of it, without a byte-order mark or the blank lines that editors and mail leave around a document.
struct cursor input_document(const struct input *input);

// How many ms one of `unit` is, as pprof and speedscope spell it; 0 if it is not a time.
double import_unit_ms(const char *unit);

// Spans of text. These look at the whole span, whatever its position.
struct cursor span_part(struct cursor span, size_t start, size_t end);
struct cursor span_trim(struct cursor span);
// Up to and with its last line end.
struct cursor span_whole_lines(struct cursor span);
bool span_has_nul(struct cursor span);
bool span_starts_with(struct cursor span, const char *prefix);
bool span_equals(struct cursor span, const char *text);
// The offset of the first `text`, or the span's size.
size_t span_find(struct cursor span, const char *text);
// Each takes a word that spaces delimit off one end of a trimmed span, and leaves it trimmed.
struct cursor span_take_first_word(struct cursor *span);
struct cursor span_take_last_word(struct cursor *span);
// The whole span must be a finite decimal number.
bool span_to_number(struct cursor span, double *out);

#endif
