// `diff`, and its gate.
#include <math.h>

#include "analysis/focus.h"
#include "base/text.h"
#include "base/units.h"
#include "query/diff_report.h"

enum {
    DIFF_ROWS = 20,
    PERCENT = 100
};

struct diff_settings {
    struct stack_options stacks;
    text_array sides[SIDES];
    const char *per, *focus;
    const char *limit, *percentile; // as typed, since 0 is a valid value of each
};

#define SETTING(member) offsetof(struct diff_settings, member)

static const struct option diff_options[] = {
    {"before", OPTION_LIST, SETTING(sides[BEFORE]), "FILE", "One more earlier run", .is_local = true},
    {"after", OPTION_LIST, SETTING(sides[AFTER]), "FILE", "One more later run", .is_local = true},
    {"per", OPTION_TEXT, SETTING(per), "second|SPAN",
     "Divide each run by its duration, or by its number of spans of this name"},
    {"fail-above", OPTION_TEXT, SETTING(limit), "PERCENT",
     "Exit with status 3 if the total grew by more than this, and more than the noise"},
    {"focus", OPTION_TEXT, SETTING(focus), "NAME",
     "Watch this function, with its callees, in place of the total"},
    {"percentile", OPTION_TEXT, SETTING(percentile), "P",
     "Watch this percentile of the length of --span, in place of the total"},
    {0},
};

static const struct option_group diff_groups[] = {
    {diff_options, 0}, STACK_OPTION_GROUP(struct diff_settings, stacks), {0}};

struct gate {
    double limit, percentile; // NaN if they are not set
};

static bool read_gate(const struct diff_settings *settings, struct gate *gate, struct error *err)
{
    *gate = (struct gate){NAN, NAN};
    if (settings->limit && !(parse_number(settings->limit, &gate->limit, err) && gate->limit >= 0))
        return error_usage(err, "--fail-above: '%s' is not a percentage such as 10%%", settings->limit);
    if (!settings->percentile)
        return true;
    const char *number = settings->percentile + (settings->percentile[0] == 'p');
    if (!parse_number(number, &gate->percentile, err) || gate->percentile < 0 || gate->percentile > PERCENT)
        return error_usage(err, "--percentile: '%s' is not a number from 0 to 100", settings->percentile);
    if (!settings->stacks.settings.span)
        return error_usage(err, "--percentile needs --span NAME; `culprit requests` lists the names");
    return !settings->focus || error_usage(err, "give --focus or --percentile, not both");
}

static bool list_all(const struct run_reader *reader, const text_array *paths, text_array *out,
                     struct error *err)
{
    ARRAY_EACH (path, paths)
        if (!run_reader_list(reader, *path, out, err))
            return false;
    return true;
}

// Two words are the two sides. Once an option has named one side, all words belong to the other.
static bool list_sides(struct comparison *comparison, const struct diff_settings *settings, struct error *err)
{
    const struct run_reader *reader = &comparison->reader;
    const text_array *words = &reader->query->paths;
    text_array *paths = comparison->paths;
    if (!list_all(reader, &settings->sides[BEFORE], &paths[BEFORE], err) ||
        !list_all(reader, &settings->stacks.baselines, &paths[BEFORE], err) ||
        !list_all(reader, &settings->sides[AFTER], &paths[AFTER], err))
        return false;
    bool has_one_side = !paths[BEFORE].count != !paths[AFTER].count;
    if (has_one_side && !list_all(reader, words, &paths[paths[BEFORE].count ? AFTER : BEFORE], err))
        return false;
    bool words_are_sides = !has_one_side && words->count == SIDES;
    for (enum side side = BEFORE; words_are_sides && side < SIDES; side++)
        if (!run_reader_list(reader, words->items[side], &paths[side], err))
            return false;
    return (paths[BEFORE].count && paths[AFTER].count &&
            (has_one_side || words_are_sides || !words->count)) ||
           error_usage(err,
                       "diff takes BEFORE and AFTER; for several runs a side, name two folders or repeat "
                       "--before and --after");
}

static bool check_run(struct comparison *comparison, const struct run_profile *run, const char *side,
                      bool needs_spans, struct error *err)
{
    const char *span = comparison->reader.settings.span;
    if (run->unit && comparison->unit && strcmp(run->unit, comparison->unit) != 0)
        return error_set(err,
                         "one run is weighted in %s and another in %s; --weight count compares their "
                         "samples, and takes a folded file's numbers for counts",
                         comparison->unit, run->unit);
    if (run->unit) {
        comparison->unit = run->unit;
        comparison->measure = run->measure;
    }
    if (needs_spans && !(run->span_quantiles.count && run_profile_span_count(run, span) > 0))
        return error_set(err, "%s run has no spans named '%s'; `culprit requests` lists the names", side,
                         span);
    if (run_scale(run, comparison->per) > 0)
        return true;
    if (text_equal_nocase(comparison->per, PER_SECOND))
        return error_set(err,
                         "--per second: %s run has no duration; its file does not say how long it took, or "
                         "the range is empty",
                         side);
    return error_set(err, "--per: %s run has no spans named '%s'; `culprit requests` lists the names", side,
                     comparison->per);
}

static bool read_sides(struct comparison *comparison, bool needs_spans, struct error *err)
{
    static const char *const side_names[] = {[BEFORE] = "an earlier", [AFTER] = "a later"};
    comparison->reader.needs_samples = !needs_spans;
    for (enum side side = BEFORE; side < SIDES; side++) {
        if (!run_reader_read(&comparison->reader, &comparison->paths[side], &comparison->runs[side], err))
            return false;
        ARRAY_EACH (run, &comparison->runs[side])
            if (!check_run(comparison, run, side_names[side], needs_spans, err))
                return false;
    }
    comparison->unit = comparison->unit ? comparison->unit : "ms";
    comparison->measure = comparison->measure ? comparison->measure : "Cost";
    if (comparison->per)
        comparison->measure = arena_format(&comparison->reader.result->arena, "%s per %s",
                                           comparison->measure, comparison->per);
    return true;
}

static bool watch_function(const struct comparison *comparison, const char *typed, struct watched *watched,
                           struct error *err)
{
    const struct diff *diff = &comparison->diff;
    focus_candidates candidates = {0};
    for (size_t i = 0; i < diff->names.count; i++)
        array_push(&candidates,
                   (struct focus_candidate){diff->names.items[i].name, diff->names.items[i].inc.after, i});
    const struct focus_candidate *chosen = focus_choose(&candidates, typed, err);
    if (chosen) {
        watched->what = chosen->name;
        watched->change = diff->names.items[chosen->index].inc;
    }
    array_free(&candidates);
    return chosen;
}

static bool judge(const struct comparison *comparison, const struct diff_settings *settings, struct gate gate,
                  struct error *err)
{
    struct watched watched = {comparison->measure, comparison->unit, comparison->diff.total};
    const char *span = settings->stacks.settings.span;
    if (settings->percentile)
        watched = (struct watched){
            arena_format(&comparison->reader.result->arena, "p%g of %s", gate.percentile, span), "ms",
            diff_percentile(comparison->runs, span, gate.percentile)};
    if (settings->focus && !watch_function(comparison, settings->focus, &watched, err))
        return false;
    // A gate that watches nothing would pass for ever.
    if (settings->limit && watched.change.before == 0 && watched.change.after == 0)
        return error_set(err,
                         "--fail-above has nothing to watch: the options select no samples on either side");
    if (settings->limit || settings->focus || settings->percentile)
        diff_report_verdict(comparison, watched, gate.limit);
    return true;
}

static bool wants_flame(const struct report_settings *report)
{
    return report->format == REPORT_SVG ||
           (report->format == REPORT_TEXT && report->output && text_ends_with(report->output, ".svg"));
}

static bool run_diff(struct query *query, struct result *result, struct error *err)
{
    const struct diff_settings *settings = query->settings;
    struct comparison comparison = {.per = settings->per};
    struct gate gate;
    bool ok = run_reader_open(&comparison.reader, query, &settings->stacks, result, err) &&
              read_gate(settings, &gate, err) && list_sides(&comparison, settings, err) &&
              read_sides(&comparison, settings->percentile, err);
    if (ok) {
        diff_compute(comparison.runs, comparison.per, &comparison.diff);
        diff_report_table(&comparison);
        ok = judge(&comparison, settings, gate, err) &&
             (!wants_flame(&query->report) || diff_report_flame(&comparison, err));
    }
    diff_free(&comparison.diff);
    for (enum side side = BEFORE; side < SIDES; side++) {
        runs_free(&comparison.runs[side]);
        array_free(&comparison.paths[side]);
    }
    run_reader_close(&comparison.reader);
    return ok;
}

const struct query_kind diff_query = {
    {"diff", SECTION_STACKS, "BEFORE AFTER", "Compare runs, and fail a build that got slower",
     "Each side is a trace, a saved baseline, or a folder of several runs. Functions are matched across "
     "process ids, folders, addresses and rebuilds, and ranked by the change in their own cost.\n\n"
     "  culprit diff old.culprit new.culprit\n"
     "  culprit diff perf/baseline.json runs/ --fail-above 10% --format markdown\n"
     "  culprit diff old/ new/ --span checkout --percentile 95 --fail-above 10%\n"
     "  culprit diff old.culprit new.culprit --per second -o change.svg"},
    diff_groups,
    sizeof(struct diff_settings),
    .needs_no_trace = true,
    .text_limit = DIFF_ROWS,
    .run = run_diff,
};
