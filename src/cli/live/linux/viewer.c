#include "cli/live/linux/viewer.h"

#include "base/units.h"
#include "cli/live/linux/terminal.h"

#define KEYS "q quit  arrows move  Enter in  Esc out  space pause  t self/total  s save"

enum {
    PLAIN_WIDTH = 200,
    PLAIN_HEIGHT = 40,
    CRAMPED_SECTION = 2, // lines: a heading and a row
    SPACED_SECTION = 4,  // a blank line, a heading and two rows
};

static void free_place(struct place *place)
{
    free((char *)place->function);
    *place = (struct place){0};
}

static struct place copy_place(struct place place)
{
    place.function = place.function ? xstrdup(place.function) : NULL;
    return place;
}

static void rebuild(struct viewer *viewer)
{
    page_free(&viewer->page);
    struct place place = viewer->trail.count > 0 ? *array_last(&viewer->trail) : (struct place){0};
    if (viewer->snapshot)
        viewer->page = page_build(viewer->snapshot, place, viewer->by_total);
}

void viewer_update(struct viewer *viewer, const struct window *window)
{
    if (viewer->is_paused || window->parts.count == 0)
        return;
    trace_destroy(viewer->snapshot);
    viewer->snapshot = window_snapshot(window);
    viewer->time = window->end;
    rebuild(viewer);
}

// The row that is `step` away from the chosen one, among those that lead somewhere. If the chosen one has
// gone, the first stands for it. NULL if there are none.
static const struct page_row *row_near_choice(const struct viewer *viewer, int step)
{
    ARRAY(const struct page_row *) rows = {0};
    size_t at = SIZE_MAX;
    ARRAY_EACH (section, &viewer->page.sections) {
        ARRAY_EACH (row, &section->rows) {
            if (place_equal(row->leads_to, (struct place){0}) ||
                (at != SIZE_MAX && place_equal(row->leads_to, viewer->chosen))) // both caller and callee
                continue;
            if (place_equal(row->leads_to, viewer->chosen))
                at = rows.count;
            array_push(&rows, row);
        }
    }
    int64_t wanted = MIN(MAX((at == SIZE_MAX ? 0 : (int64_t)at) + step, 0), (int64_t)rows.count - 1);
    const struct page_row *row = rows.count > 0 ? rows.items[wanted] : NULL;
    array_free(&rows);
    return row;
}

static void move(struct viewer *viewer, int key)
{
    const struct page_row *row = row_near_choice(viewer, (key == KEY_DOWN) - (key == KEY_UP));
    if (!row)
        return;
    free_place(&viewer->chosen);
    if (key == KEY_IN)
        array_push(&viewer->trail, copy_place(row->leads_to));
    else
        viewer->chosen = copy_place(row->leads_to);
}

void viewer_press(struct viewer *viewer, int key)
{
    free(viewer->message);
    viewer->message = NULL;
    if (key == KEY_UP || key == KEY_DOWN || key == KEY_IN) {
        move(viewer, key);
    } else if (key == KEY_OUT && viewer->trail.count > 0) {
        free_place(&viewer->chosen);
        viewer->chosen = viewer->trail.items[--viewer->trail.count];
    }
    viewer->is_paused ^= key == ' ' || key == 'p';
    viewer->by_total ^= key == 't';
    if (key == KEY_IN || key == KEY_OUT || key == 't')
        rebuild(viewer);
}

static void draw_top(const struct viewer *viewer, struct frame_text *frame)
{
    const struct trace *snapshot = viewer->snapshot;
    const char *state = viewer->is_paused ? "PAUSED  " : "";
    char *line =
        xformat("%s%s%s  %s", viewer->has_ended ? "ENDED  " : "", state,
                snapshot ? format_duration(viewer->time).text : "waiting for samples", viewer->target);
    frame_add_line(frame, STYLE_HEADING, line);
    free(line);
    if (!snapshot)
        return;
    line = xformat("%s  (last %s; 100%% is one core)", viewer->page.title,
                   format_duration(snapshot->duration).text);
    frame_add_line(frame, STYLE_PLAIN, line);
    free(line);
    int64_t lost = (int64_t)trace_loss_total(snapshot, LOSS_EVENTS);
    if (lost == 0 && snapshot->warnings.count == 0)
        return;
    line = lost > 0 ? xformat("warning: %s events were lost", format_count(lost).text)
                    : xformat("warning: %s", trace_text(snapshot, *array_last(&snapshot->warnings)));
    frame_add_line(frame, STYLE_PLAIN, line);
    free(line);
}

// Deals out the lines one at a time, so that what a short section does not need goes to the others.
static size_t *share_lines(const struct page_section *sections, size_t count, size_t lines)
{
    size_t *shares = xcalloc(count + 1, sizeof *shares);
    for (size_t round = 0, rounds = lines; round < rounds; round++) {
        for (size_t i = 0; i < count && lines > 0; i++) {
            bool wants_one = shares[i] < sections[i].rows.count;
            shares[i] += wants_one;
            lines -= wants_one;
        }
    }
    return shares;
}

static void draw_section(const struct page_section *section, size_t lines, const struct page_row *chosen,
                         struct frame_text *frame)
{
    size_t first = 0;
    for (size_t i = lines; i < section->rows.count; i++)
        if (&section->rows.items[i] == chosen)
            first = i + 1 - lines;
    char *heading = lines < section->rows.count
                        ? xformat("%s (%zu of %zu)", section->heading, lines, section->rows.count)
                        : xstrdup(section->heading);
    frame_add_line(frame, STYLE_HEADING, heading);
    free(heading);
    ARRAY_EACH (row, &section->rows)
        if (row >= section->rows.items + first && row < section->rows.items + first + lines)
            frame_add_line(frame, row == chosen ? STYLE_CHOSEN : STYLE_PLAIN, row->text);
}

// A short terminal goes without blank lines, and then shows the last sections, or those from the chosen
// row's.
static void draw_sections(const struct viewer *viewer, size_t lines, struct frame_text *frame)
{
    const struct page *page = &viewer->page;
    const struct page_row *chosen = row_near_choice(viewer, 0);
    size_t count = MIN(page->sections.count, lines / CRAMPED_SECTION);
    if (count == 0)
        return;
    const struct page_section *first = page->sections.items + page->sections.count - count;
    ARRAY_EACH (section, &page->sections)
        ARRAY_EACH (row, &section->rows)
            if (row == chosen && section < first)
                first = section;
    bool is_spaced = lines >= count * SPACED_SECTION;
    size_t *shares = share_lines(first, count, lines - count * (1 + is_spaced));
    for (size_t i = 0; i < count; i++) {
        if (is_spaced)
            frame_add_line(frame, STYLE_PLAIN, "");
        draw_section(&first[i], shares[i], chosen, frame);
    }
    free(shares);
}

void viewer_draw(struct viewer *viewer)
{
    struct frame_text frame =
        viewer->is_plain ? (struct frame_text){PLAIN_WIDTH, PLAIN_HEIGHT, true} : terminal_frame();
    draw_top(viewer, &frame);
    draw_sections(viewer, frame.height - MIN(frame.lines + 1, frame.height), &frame);
    while (!frame.is_plain && frame.lines + 1 < frame.height)
        frame_add_line(&frame, STYLE_PLAIN, "");
    const char *keys = frame.is_plain ? "" : KEYS;
    frame_add_line(&frame, STYLE_HEADING, viewer->message ? viewer->message : keys);
    frame_show(&frame);
}

void viewer_free(struct viewer *viewer)
{
    ARRAY_EACH (place, &viewer->trail)
        free_place(place);
    array_free(&viewer->trail);
    free_place(&viewer->chosen);
    page_free(&viewer->page);
    trace_destroy(viewer->snapshot);
    free(viewer->message);
}
