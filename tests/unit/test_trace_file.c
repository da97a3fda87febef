#include "unit.h"

#include "base/units.h"
#include "trace/block.h"
#include "trace/copy.h"
#include "trace/file.h"
#include "trace/merge.h"
#include "trace/scan.h"
#include "trace/schemas.h"

// A recorder in miniature: one process, whose thread is carried from segment to segment.
struct recording {
    struct trace *trace;
    struct segment_writer *writer;
    thread_id thread;
    struct buffer file;
};

static struct recording start_recording(void)
{
    struct trace *trace = trace_create();
    trace->start_unix_ns = 1000 * NS_PER_S;
    process_id process = trace_add_process(trace, 7, trace_intern(trace, "app"));
    return (struct recording){trace, segment_writer_create(trace), trace_add_thread(trace, process, 8)};
}

static location_id app_location(struct trace *trace, uint64_t offset)
{
    struct module app = {MODULE_ELF, trace_intern(trace, "app"), trace_intern(trace, "/bin/app")};
    return trace_code_location(trace, trace_add_module(trace, app), offset);
}

static void name_location(struct trace *trace, uint64_t offset, const char *function)
{
    location_id location = app_location(trace, offset);
    module_id module = trace_location(trace, location)->module;
    struct source_line line = {trace_add_frame(trace, module, trace_intern(trace, function))};
    trace_name_location(trace, location, offset, &line, 1);
}

static void sample(struct recording *recording, int64_t ms, uint64_t offset)
{
    struct trace *trace = recording->trace;
    name_location(trace, 1, "main");
    stack_id stack =
        trace_push_frames(trace, 0, (location_id[]){app_location(trace, offset), app_location(trace, 1)}, 2);
    TABLE_APPEND(trace_table(trace, &cpu_schema), ms * NS_PER_MS, recording->thread, stack, NS_PER_MS);
}

static void flush(struct recording *recording, int64_t ms)
{
    recording->trace->duration = ms * NS_PER_MS;
    segment_writer_flush(recording->writer, &recording->file);
}

static void next_segment(struct recording *recording)
{
    struct copier copier = trace_next_segment(recording->trace);
    recording->thread = copy_thread(&copier, recording->thread);
    copier_end(&copier);
    segment_writer_destroy(recording->writer);
    trace_destroy(recording->trace);
    recording->trace = copier.to;
    recording->writer = segment_writer_create(copier.to);
}

static void free_recording(struct recording *recording)
{
    segment_writer_destroy(recording->writer);
    trace_destroy(recording->trace);
    buffer_free(&recording->file);
}

// From a copy of exactly that size, so that a sanitizer sees any overread. NULL if it is refused.
static struct trace *load(const char *bytes, size_t size)
{
    struct error err;
    struct trace *trace = trace_create();
    uint8_t *copy = memcpy(xmalloc(size), bytes, size);
    trace_own(trace, copy, free);
    struct cursor file = cursor_over(copy, size);
    if (!trace_file_read(&file, 1, trace, &err)) {
        trace_destroy(trace);
        return NULL;
    }
    trace_finish(trace);
    return trace;
}

// A column's values, joined by spaces.
static const char *column_text(struct trace *trace, const char *table_name, const char *column_name)
{
    const struct table *table = trace_find_table(trace, table_name);
    struct buffer text = {0};
    struct scan scan = scan_all(table);
    const int64_t *values = scan_named(&scan, column_name);
    while (scan_next(&scan)) {
        for (size_t i = 0; i < scan.count; i++) {
            buffer_repeat(&text, ' ', scan.first_row + i > 0);
            column_append_text(trace, table_find_column(table, column_name), values[i], &text);
        }
    }
    scan_end(&scan);
    const char *kept = arena_strdup(&trace->arena, buffer_text(&text));
    buffer_free(&text);
    return kept;
}

// Samples at 1, 2 and 11 ms, the last in a second segment, whose offset is returned.
static size_t record_two_segments(struct recording *recording)
{
    sample(recording, 1, 20);
    flush(recording, 2);
    sample(recording, 2, 30);
    name_location(recording->trace, 20, "early");
    flush(recording, 10);
    size_t second = recording->file.size;
    next_segment(recording);
    sample(recording, 11, 20);
    trace_process(recording->trace, 1)->name = trace_intern(recording->trace, "renamed");
    flush(recording, 20);
    trace_file_end(&recording->file);
    return second;
}

TEST(segments_merge_into_one_trace)
{
    struct recording recording = start_recording();
    record_two_segments(&recording);
    struct trace *trace = load(recording.file.data, recording.file.size);
    assert_false(trace->is_truncated);
    assert_int_equal(trace->duration, 20 * NS_PER_MS);
    assert_string_equal(column_text(trace, "cpu", "stack"),
                        "app!main;app!early app!main;app!? app!main;app!early");
    assert_string_equal(column_text(trace, "cpu", "time_ms"), "1 2 11");
    assert_string_equal(column_text(trace, "threads", "process"), "renamed");
    assert_int_equal(trace->stacks.nodes.count, 4);
    trace_destroy(trace);
    free_recording(&recording);
}

TEST(a_later_segment_stands_alone_and_starts_at_zero)
{
    struct recording recording = start_recording();
    size_t second = record_two_segments(&recording);
    struct trace *trace = load(recording.file.data + second, recording.file.size - second);
    assert_string_equal(column_text(trace, "cpu", "time_ms"), "1");
    assert_string_equal(column_text(trace, "cpu", "tid"), "8");
    assert_int_equal(trace->start_unix_ns, 1000 * NS_PER_S + 10 * NS_PER_MS);
    trace_destroy(trace);
    free_recording(&recording);
}

TEST(every_prefix_opens_as_truncated_with_a_prefix_of_the_rows)
{
    struct recording recording = start_recording();
    record_two_segments(&recording);
    size_t longest = 0;
    for (size_t size = 1; size < recording.file.size; size++) {
        struct trace *trace = load(recording.file.data, size);
        assert_true(trace || size < 100);
        if (!trace)
            continue;
        const char *times = column_text(trace, "cpu", "time_ms");
        assert_true(trace->is_truncated);
        assert_true(strlen(times) >= longest && strncmp(times, "1 2 11", strlen(times)) == 0);
        longest = strlen(times);
        trace_destroy(trace);
    }
    assert_int_equal(longest, strlen("1 2 11"));
    free_recording(&recording);
}

TEST(a_damaged_byte_is_noticed_and_spares_later_segments)
{
    struct recording recording = start_recording();
    size_t second = record_two_segments(&recording);
    for (size_t at = MAGIC_SIZE + sizeof(uint32_t); at < second; at++) {
        recording.file.data[at] ^= 0x10;
        struct trace *trace = load(recording.file.data, recording.file.size);
        assert_true(trace_loss_total(trace, LOSS_RECORDS) > 0);
        assert_non_null(strstr(column_text(trace, "cpu", "process"), "renamed"));
        trace_destroy(trace);
        recording.file.data[at] ^= 0x10;
    }
    free_recording(&recording);
}

TEST(an_open_row_survives_segments_and_is_counted_once)
{
    struct recording recording = start_recording();
    struct table *waits = trace_table(recording.trace, &waits_schema);
    table_open_row(waits, 1, TABLE_VALUES(2 * NS_PER_MS, recording.thread));
    table_open_row(waits, 2, TABLE_VALUES(3 * NS_PER_MS, recording.thread));
    flush(&recording, 10);
    next_segment(&recording);
    flush(&recording, 15);
    int64_t row[WAITS_SLOTS];
    waits = trace_table(recording.trace, &waits_schema);
    assert_true(table_close_row(waits, 2, row));
    row[WAITS_DURATION] = 14 * NS_PER_MS;
    table_append(waits, row, WAITS_SLOTS);
    flush(&recording, 20);

    struct trace *trace = load(recording.file.data, recording.file.size);
    assert_string_equal(column_text(trace, "waits", "wait_ms"), "14 18");
    assert_string_equal(column_text(trace, "waits", "open"), " 1");
    trace_destroy(trace);
    free_recording(&recording);
}

TEST(names_and_recordings_can_be_appended_to_a_cut_file)
{
    struct recording first = start_recording();
    record_two_segments(&first);
    first.file.size -= 3;
    struct trace *trace = load(first.file.data, first.file.size);
    name_location(trace, 30, "late");
    trace_file_names(trace, &first.file);
    trace_destroy(trace);
    struct recording second = start_recording();
    second.trace->start_unix_ns += NS_PER_S;
    record_two_segments(&second);
    buffer_append(&first.file, second.file.data, second.file.size);

    trace = load(first.file.data, first.file.size);
    assert_string_equal(column_text(trace, "cpu", "time_ms"), "1 2 11 1001 1002 1011");
    assert_string_equal(column_text(trace, "cpu", "function"), "early late early early late early");
    assert_string_equal(column_text(trace, "cpu", "process_key"), "1 1 1 2 2 2");
    trace_destroy(trace);
    free_recording(&first);
    free_recording(&second);
}

TEST(a_file_fed_byte_by_byte_reads_the_same)
{
    struct recording recording = start_recording();
    record_two_segments(&recording);
    struct error err;
    struct buffer pending = {0};
    struct trace *trace = trace_create();
    struct trace_loader *loader = trace_loader_create(trace);
    for (size_t at = 0; at < recording.file.size; at++) {
        buffer_putc(&pending, recording.file.data[at]);
        assert_true(trace_loader_feed(loader, &pending, &err));
    }
    assert_int_equal(pending.size, 0);
    assert_string_equal(column_text(trace, "cpu", "function"), "early ? early");
    trace_loader_destroy(loader);
    trace_destroy(trace);
    buffer_free(&pending);
    free_recording(&recording);
}

TEST(a_newer_version_is_refused_by_number)
{
    struct recording recording = start_recording();
    record_two_segments(&recording);
    recording.file.data[MAGIC_SIZE] = 9;
    struct error err;
    struct trace *trace = trace_create();
    struct cursor file = cursor_over(recording.file.data, recording.file.size);
    assert_false(trace_file_read(&file, 1, trace, &err));
    assert_non_null(strstr(err.message, "format version 9"));
    trace_destroy(trace);
    free_recording(&recording);
}

static int64_t random_value(uint64_t *seed, unsigned shape, size_t row)
{
    uint64_t bits = next_random(seed);
    const int64_t shapes[] = {
        (int64_t)bits,
        (int64_t)(row * 1000 + bits % 7 * 100),
        bits % 3 ? (int64_t)(bits % 300) - 9 : NO_VALUE,
        NO_VALUE,
        42,
        bits % 2 ? INT64_MAX : INT64_MIN + 1,
        bits % 2 ? INT64_MAX : NO_VALUE,
    };
    return shapes[shape % COUNT_OF(shapes)];
}

TEST(any_numbers_survive_packing_changes_and_the_file)
{
    static const struct column_schema columns[] = {{"number", COLUMN_INTEGER}};
    for (unsigned shape = 0; shape < 21; shape++) {
        uint64_t seed = shape * UINT64_C(1000000);
        struct recording recording = start_recording();
        struct table *table =
            trace_table(recording.trace, &(struct table_schema){"numbers", SCHEMA_COLUMNS(columns)});
        i64_array expected = {0};
        for (size_t row = 0, count = 1 + next_random(&seed) % 40000; row < count; row++) {
            array_push(&expected, random_value(&seed, shape, row));
            TABLE_APPEND(table, expected.items[row]);
        }
        for (unsigned change = 0; change < shape / 7 * 20; change++) {
            size_t row = next_random(&seed) % expected.count;
            assert_int_equal(table_get(table, row, 0), expected.items[row]);
            table_set(table, row, 0, expected.items[row] = random_value(&seed, change, row));
        }
        flush(&recording, 1);

        struct trace *trace = load(recording.file.data, recording.file.size);
        struct scan scan = scan_all(trace_find_table(trace, "numbers"));
        const int64_t *values = scan_named(&scan, "number");
        while (scan_next(&scan))
            assert_memory_equal(values, expected.items + scan.first_row, scan.count * sizeof *values);
        assert_int_equal(scan.first_row + scan.count, expected.count);
        scan_end(&scan);
        trace_destroy(trace);
        array_free(&expected);
        free_recording(&recording);
    }
}

TEST(fields_stay_typed_through_a_merge_and_the_file)
{
    struct trace *source = trace_create();
    struct fields_builder fields = {0};
    fields_text(&fields, "say", "\"\xff", 2);
    fields_begin_array(&fields, "points");
    fields_begin_object(&fields, NULL);
    fields_int(&fields, "x", -1);
    fields_end(&fields);
    fields_uint(&fields, NULL, UINT64_MAX);
    fields_end(&fields);
    fields_hex(&fields, "at", 255);
    TABLE_APPEND(trace_table(source, &events_schema), [EVENTS_FIELDS] = trace_add_fields(source, &fields));
    trace_finish(source);
    struct recording recording = start_recording();
    trace_merge(recording.trace, source, NS_PER_MS);
    flush(&recording, 1);

    struct trace *trace = load(recording.file.data, recording.file.size);
    assert_string_equal(
        column_text(trace, "events", "fields"),
        "{\"say\":\"\\\"\uFFFD\",\"points\":[{\"x\":-1},18446744073709551615],\"at\":\"0xff\"}");
    assert_string_equal(column_text(trace, "events", "time_ms"), "1");
    trace_destroy(trace);
    trace_destroy(source);
    fields_builder_free(&fields);
    free_recording(&recording);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(segments_merge_into_one_trace),
        cmocka_unit_test(a_later_segment_stands_alone_and_starts_at_zero),
        cmocka_unit_test(every_prefix_opens_as_truncated_with_a_prefix_of_the_rows),
        cmocka_unit_test(a_damaged_byte_is_noticed_and_spares_later_segments),
        cmocka_unit_test(an_open_row_survives_segments_and_is_counted_once),
        cmocka_unit_test(names_and_recordings_can_be_appended_to_a_cut_file),
        cmocka_unit_test(a_file_fed_byte_by_byte_reads_the_same),
        cmocka_unit_test(a_newer_version_is_refused_by_number),
        cmocka_unit_test(any_numbers_survive_packing_changes_and_the_file),
        cmocka_unit_test(fields_stay_typed_through_a_merge_and_the_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
