#include "base/text.h"
#include "cli/transfer.h"

struct export_settings {
    const char *output, *format;
    bool keeps_arguments;
    struct sample_choice samples;
    struct cut_settings cut;
    struct session_settings session;
};

#define SETTING(member) offsetof(struct export_settings, member)

static const struct option export_options[] = {
    {"output", OPTION_TEXT, SETTING(output), "FILE", "The file to write; - is standard output",
     .letter = 'o'},
    {"format", OPTION_TEXT, SETTING(format), "NAME",
     "One of those above; by default the output's name decides"},
    {"with-arguments", OPTION_FLAG, SETTING(keeps_arguments), NULL,
     "For html: include the command lines of processes"},
    {0},
};

static void bind_session(option_bindings *bindings, void *settings)
{
    options_bind_groups(bindings, session_option_groups, &((struct export_settings *)settings)->session);
}

static bool run_export(struct invocation *invocation, struct error *err)
{
    const struct export_settings *settings = invocation->settings;
    if (!check_output(settings->output, &invocation->arguments.words, err))
        return false;
    const struct format_writer *writer = format_find_writer(settings->format, settings->output, err);
    if (!writer)
        return false;
    struct chosen_trace chosen;
    bool ok = chosen_trace_open(&invocation->arguments.words, &settings->session, &settings->cut,
                                settings->samples, &chosen, err) &&
              write_trace(writer,
                          &(struct write_request){chosen.trace, text_base_name(chosen.path),
                                                  settings->samples, settings->keeps_arguments},
                          settings->output, err);
    chosen_trace_free(&chosen);
    return ok;
}

const struct command export_command = {
    .manual = {"export", SECTION_FILES, "[FILE] -o OUT [--format NAME]",
               "Write a trace, or a part of it, in another format",
               "The formats, and the endings of OUT that choose them:\n\n"
               "  culprit     .culprit          every table, with its names\n"
               "  html        .html             a report that stands alone\n"
               "  folded      .folded           for flame graph tools\n"
               "  pprof       .pprof, .pb.gz    for pprof\n"
               "  speedscope  .speedscope.json  for speedscope\n"
               "  chrome      .json             a timeline, for Perfetto\n"
               "  perfview    .perfView.xml     for PerfView\n"
               "  csv         .csv              every row of one table, freed allocations too\n\n"
               "For example:\n\n"
               "  culprit export perf.data -o run.culprit\n"
               "  culprit export run.culprit --of waits --process nginx --end 2s -o waits.folded"},
    .options =
        (const struct option_group[]){
            {export_options, 0}, {sample_choice_options, SETTING(samples)}, {cut_options, SETTING(cut)}, {0}},
    .settings_size = sizeof(struct export_settings),
    .bind_more = bind_session,
    .run = run_export,
};
