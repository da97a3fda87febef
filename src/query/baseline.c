// `baseline`: saves what `diff` needs of some runs.
#include "query/baseline_file.h"
#include "query/diff_runs.h"

static const struct option_group baseline_groups[] = {{stack_option_table, 0}, {0}};

static bool run_baseline(struct query *query, struct result *result, struct error *err)
{
    const struct stack_options *options = query->settings;
    struct run_reader reader;
    text_array paths = {0};
    run_array runs = {0};
    bool ok = run_reader_open(&reader, query, options, result, err) &&
              (!options->baselines.count ||
               error_usage(err, "baseline takes no --baseline; name the runs to save"));
    reader.needs_samples = !options->settings.span;
    ARRAY_EACH (path, &query->paths)
        ok = ok && run_reader_list(&reader, *path, &paths, err);
    ok = ok && run_reader_read(&reader, &paths, &runs, err);
    if (ok) {
        baseline_write(&runs, reader.typed, &result->document);
        result->document_type = "application/json";
    }
    runs_free(&runs);
    array_free(&paths);
    run_reader_close(&reader);
    return ok;
}

const struct query_kind baseline_query = {
    {"baseline", SECTION_STACKS, "[FILE|FOLDER...] -o OUT.json", "Save runs as a small baseline for diff",
     "It keeps each run's total, its cost by function and its span counts, and no paths, arguments or "
     "stacks. Give it the filters and groupings that `culprit diff` will have.\n\n"
     "  culprit baseline run-*.culprit -o perf/baseline.json\n"
     "  culprit diff perf/baseline.json new.culprit --fail-above 10%"},
    baseline_groups,
    sizeof(struct stack_options),
    .run = run_baseline,
};
