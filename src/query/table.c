#include "analysis/table_names.h"
#include "base/text.h"
#include "query/cache.h"
#include "query/query.h"
#include "query/saved_views.h"
#include "query/view_batch.h"
#include "trace/trace.h"

#define SETTING(member) offsetof(struct table_settings, member)
#define OWN_DEFAULT_MESSAGE "your default view of %s; --show-view prints it and --forget-default drops it"

struct table_settings {
    struct table_view view;
    bool describes;
    int64_t offset;
    text_array under;
    bool has_selectors;

    const char *view_path, *view_text, *save_path, *view_name, *csv_folder;
    bool shows_view, makes_default, forgets_default;
};

static const struct option table_options[] = {
    {"describe", OPTION_FLAG, SETTING(describes), NULL,
     "List the table's columns and fields, with their meanings"},
    {"offset", OPTION_INTEGER, SETTING(offset), "N", "Skip the first N rows of the result"},
    {"under", OPTION_LIST, SETTING(under), "COLUMN=VALUE",
     "In a tree, only what is below this row; once a level"},
    {"selectors", OPTION_FLAG, SETTING(has_selectors), NULL,
     "In a tree, give each row the --where that selects it"},
    {"view", OPTION_TEXT, SETTING(view_path), "FILE", "Replay the views saved in FILE", .is_local = true},
    {"view-text", OPTION_TEXT, SETTING(view_text), "TEXT", "The same, given the file's content"},
    {"save-view", OPTION_TEXT, SETTING(save_path), "FILE", "Add this view to FILE", .is_local = true},
    {"view-name", OPTION_TEXT, SETTING(view_name), "NAME",
     "The name to save it under; the table's by default"},
    {"show-view", OPTION_FLAG, SETTING(shows_view), NULL, "Print this view as it would be saved"},
    {"make-default", OPTION_FLAG, SETTING(makes_default), NULL, "Make this view your default for its table",
     .is_local = true},
    {"forget-default", OPTION_FLAG, SETTING(forgets_default), NULL, "Go back to the table's built-in view",
     .is_local = true},
    {"csv-folder", OPTION_TEXT, SETTING(csv_folder), "DIR",
     "Write a CSV file for each view, or for each table", .is_local = true},
    {0},
};

static const struct option_group table_option_groups[] = {
    {table_view_options, SETTING(view)}, {table_options}, {0}};

struct table_job {
    const struct query *query;
    const struct table_settings *settings;
    const struct trace *trace;
    struct view_file saved;
    ARRAY(struct named_view) views; // to run, with the command line's changes
};

static bool is_for_people(const struct table_job *job)
{
    enum report_format format = job->query->report.format;
    return !job->settings->csv_folder && (format == REPORT_TEXT || format == REPORT_MARKDOWN);
}

static void add_view(struct table_job *job, const char *name, const char *table,
                     const struct table_view *saved)
{
    struct named_view named = {name};
    if (saved)
        table_view_apply(&named.view, saved);
    table_view_apply(&named.view, &job->settings->view);
    named.view.table = table;
    array_push(&job->views, named);
}

// The last word picks a view by its name, or else the views of a table.
static bool choose_saved_views(struct table_job *job, struct error *err)
{
    const struct table_settings *settings = job->settings;
    if (settings->view_path
            ? !saved_views_load(settings->view_path, &job->saved, err)
            : !view_file_parse(settings->view_text, strlen(settings->view_text), &job->saved, err))
        return false;
    const char *word = settings->view.table;
    const struct named_view *picked = word ? view_file_find(&job->saved, word) : NULL;
    ARRAY_EACH (named, &job->saved.views)
        if (picked ? named == picked : !word || text_equal_nocase(word, named->view.table))
            add_view(job, named->name, named->view.table, &named->view);
    if (job->views.count)
        return true;
    return word ? error_usage(err, "the saved views have none named '%s', and none of such a table", word)
                : error_set(err, "the file holds no views; add one with --save-view");
}

// The user's default stands in for the built-in view, so it too gives way to any choice of shape.
static bool add_table_view(struct table_job *job, const struct table *table, struct result *result,
                           struct error *err)
{
    const struct table_settings *settings = job->settings;
    const struct table_view *given = &settings->view;
    bool wants_default = !given->by.count && !given->columns.count && !given->lists_rows &&
                         !settings->makes_default && !settings->forgets_default;
    if (wants_default && !job->saved.text && !default_views_load(&job->saved, err))
        return false;
    const struct named_view *own = wants_default ? view_file_find(&job->saved, table->name) : NULL;
    if (own && is_for_people(job))
        result_hint(result, "This is " OWN_DEFAULT_MESSAGE, table->name);
    else if (own) // a script may not expect it
        result_warn(result, "this is " OWN_DEFAULT_MESSAGE, table->name);
    add_view(job, table->name, table->name, own ? &own->view : NULL);
    return true;
}

static bool choose_views(struct table_job *job, struct result *result, struct error *err)
{
    const struct table_settings *settings = job->settings;
    if (settings->view_path || settings->view_text)
        return choose_saved_views(job, err);
    if (!settings->view.table && settings->csv_folder && !table_view_has_options(&settings->view)) {
        ARRAY_EACH (table, &job->trace->tables)
            if (!add_table_view(job, *table, result, err))
                return false;
        return true;
    }
    const char *name = settings->view.table ? settings->view.table : "cpu";
    const struct table *table = table_named(job->trace, name);
    return table ? add_table_view(job, table, result, err) : error_unknown_table(err, job->trace, name);
}

static struct pivot_request request_of(const struct table_job *job)
{
    const struct table_settings *settings = job->settings;
    bool is_limited = is_for_people(job) || job->query->report.limit != NO_VALUE;
    return (struct pivot_request){
        .is_for_people = is_for_people(job),
        .offset = (size_t)settings->offset,
        .limit = is_limited ? query_limit(job->query) : SIZE_MAX,
        .under = settings->under,
        .has_selectors = settings->has_selectors,
        .memory = {session_cache(job->query->session, CACHE_GROUPS), cache_get},
        .cancelled = job->query->cancelled,
    };
}

static void add_list_field(struct result *result, const char *name, const text_array *items)
{
    struct buffer json = {0};
    buffer_putc(&json, '[');
    ARRAY_EACH (item, items) {
        buffer_puts(&json, item == items->items ? "" : ",");
        json_append_value(&json, TEXT_VALUE(*item));
    }
    buffer_putc(&json, ']');
    result_add_field(result, name, JSON_VALUE(arena_strdup(&result->arena, buffer_text(&json))));
    buffer_free(&json);
}

// A saved view's filters are not on the command line, so the result says what they were.
static void describe_filters(const struct table_view *view, struct result *result)
{
    add_list_field(result, "where", &view->where);
    result_add_field(result, "search",
                     view->search ? TEXT_VALUE(arena_strdup(&result->arena, view->search)) : NULL_VALUE);
    if (view->allocated)
        result_add_field(result, "allocated", BOOL_VALUE(true));
}

static bool show_one(struct table_job *job, struct result *result, struct error *err)
{
    struct pivot_request request = request_of(job);
    request.view = &job->views.items[0].view;
    const struct table *table = table_named(job->trace, request.view->table);
    if (!table)
        return error_unknown_table(err, job->trace, request.view->table);
    if (job->settings->describes) {
        pivot_describe_table(table, result);
        return true;
    }
    if (job->saved.text)
        describe_filters(request.view, result);
    return pivot_run(table, &request, result, err);
}

static bool show_views(struct table_job *job, struct result *result, struct error *err)
{
    const char *folder = job->settings->csv_folder;
    if (job->views.count == 1 && !folder)
        return show_one(job, result, err);
    if (!folder && job->query->report.format == REPORT_CSV)
        return error_usage(err, "one CSV cannot hold %zu views; name one of them, or give --csv-folder DIR",
                           job->views.count);
    struct view_batch batch = {job->trace, job->views.items, job->views.count, request_of(job), folder};
    return view_batch_run(&batch, result, err);
}

static bool keeps_view(const struct table_settings *settings)
{
    return settings->save_path || settings->shows_view || settings->makes_default ||
           settings->forgets_default;
}

// Only a view that has just run is kept, so a typing mistake is never saved.
static bool keep_view(const struct table_job *job, struct result *result, struct error *err)
{
    const struct table_settings *settings = job->settings;
    if (job->views.count != 1)
        return error_usage(err, "only one view can be saved at a time; name it as the last word");
    const struct table_view *view = &job->views.items[0].view;
    const char *name = settings->view_name ? settings->view_name : job->views.items[0].name;
    if (settings->shows_view)
        view_file_write(&(struct view_file){0}, name, view, &result->document);
    result->document_type = "text/plain; charset=utf-8";
    if (settings->save_path && !saved_views_store(settings->save_path, name, view, err))
        return false;
    if (settings->save_path)
        result_hint(result, "Saved as '%s' in %s; replay it with --view.", name, settings->save_path);
    if (settings->makes_default)
        result_hint(result, "This is now your default view of %s.", view->table);
    return (!settings->makes_default && !settings->forgets_default) ||
           default_views_store(view->table, settings->makes_default ? view : NULL, err);
}

static bool asks_for_no_table(const struct table_settings *settings)
{
    return !settings->view.table && !table_view_has_options(&settings->view) && !settings->view_path &&
           !settings->view_text && !settings->csv_folder && !keeps_view(settings);
}

static bool run_table(struct query *query, struct result *result, struct error *err)
{
    struct table_job job = {query, query->settings, query_trace_for_rows(query, result, err)};
    if (!job.trace)
        return false;
    if (asks_for_no_table(job.settings)) {
        pivot_list_tables(job.trace, query->report.format == REPORT_TEXT, result);
        return true;
    }
    bool ok = choose_views(&job, result, err) && show_views(&job, result, err) &&
              (!keeps_view(job.settings) || keep_view(&job, result, err));
    ARRAY_EACH (named, &job.views)
        table_view_free(&named->view);
    array_free(&job.views);
    view_file_free(&job.saved);
    return ok;
}

const struct query_kind table_query = {
    .manual = {"table", SECTION_EXPLORE, "[FILE...] [TABLE]",
               "Group, filter and add up the rows of any table",
               "With no TABLE it lists the tables and their columns. Each table has a default view, and the "
               "options change it. A stack is a column that unfolds as a tree.\n\n"
               "  culprit table app.culprit files\n"
               "  culprit table app.culprit cpu --by process,module,stack\n"
               "  culprit table app.culprit waits --by reason --columns 'count,wait_ms,p99(wait_ms)'\n"
               "  culprit table app.culprit disk --rows --where 'duration_ms > 10ms and bytes >= 4KB'\n"
               "  culprit table app.etl events --where 'provider contains kernel and fields.Status != 0'\n"
               "  culprit table app.culprit --view nightly.view --csv-folder out"},
    .options = table_option_groups,
    .settings_size = sizeof(struct table_settings),
    .last_word = "table",
    .text_limit = 50,
    .run = run_table,
};
