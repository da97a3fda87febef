// culprit xperf: its switches, and what it does to loggers that are running.
#include "cli/wpt/linux/xperf.h"

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "record/backend.h"

#define SIZED_BY_ITSELF "culprit sizes its own buffers; see --buffer-size"

static const struct switch_kind kinds[] = {
    {"start", XPERF_START, 0, 1},
    {"on", XPERF_ON, 1, 1},
    {"heap", XPERF_HEAP},
    {"pids", XPERF_PIDS, 1, ANY_NUMBER},
    {"stackwalk", XPERF_STACKWALK, 1, 1},
    {"f", XPERF_FILE, 1, 1},
    {"maxfile", XPERF_MAX_FILE, 1, 1},
    {"filemode", XPERF_FILE_MODE, 1, 1},
    {"buffering", XPERF_BUFFERING},
    {"setprofint", XPERF_INTERVAL, 1, 2},
    {"stop", XPERF_STOP, 0, ANY_NUMBER},
    {"stopall", XPERF_STOP_ALL},
    {"d", XPERF_DESTINATION, 1, 1},
    {"flush", XPERF_FLUSH, 0, 1},
    {"m", XPERF_MARK, 1, 1},
    {"mark", XPERF_MARK, 1, 1},
    {"merge", XPERF_MERGE, 2, ANY_NUMBER},
    {"loggers", XPERF_LOGGERS, 0, ANY_NUMBER},
    {"providers", XPERF_PROVIDERS, 0, ANY_NUMBER},
    {"buffersize", SWITCH_OTHER, 1, 1, .ignored = SIZED_BY_ITSELF},
    {"minbuffers", SWITCH_OTHER, 1, 1, .ignored = SIZED_BY_ITSELF},
    {"maxbuffers", SWITCH_OTHER, 1, 1, .ignored = SIZED_BY_ITSELF},
    {"flushtimer", SWITCH_OTHER, 1, 1, .ignored = "rows are written twice a second"},
    {"clocktype", SWITCH_OTHER, 1, 1, .ignored = "times come from the kernel's monotonic clock"},
    {"stackcaching", SWITCH_OTHER, 0, 2, .ignored = "each stack is stored once anyway"},
    {"compress", .ignored = "a recording is always compressed"},
    {"realtime", .ignored = "`culprit live --name NAME` follows any recording"},
    {"capturestate", .refused = "a provider of culprit's SDK has no state to capture"},
    {"pidnewprocess", .refused = "put the command last, after --"},
    {"pmc", .refused = "use --event, as in --event cache-misses"},
    {"pmcprofile", .refused = "use --event, as in --event cache-misses"},
    {"boottrace", .refused = "culprit cannot record a boot"},
    {0},
};

struct request {
    struct switches switches;
    struct arena arena;
    int *exit_status;
};

static void add_name(text_array *names, const char *name)
{
    ARRAY_EACH (earlier, names)
        if (strcmp(*earlier, name) == 0)
            return;
    array_push(names, name);
}

static bool list_to_stop(struct request *request, text_array *names, struct error *err)
{
    ARRAY_EACH (given, &request->switches.given)
        for (size_t i = 0; given->kind->id == XPERF_STOP && i < MAX(given->count, 1); i++)
            add_name(names, recording_named(given->count > 0 ? given->values[i] : NULL, &request->arena));
    if (!switches_find(&request->switches, XPERF_STOP_ALL)) {
        if (names->count == 0)
            add_name(names, DEFAULT_RECORDING_NAME);
        return true;
    }
    recording_statuses all = {0};
    bool ok = backend_status(NULL, &request->arena, &all, err);
    ARRAY_EACH (status, &all)
        add_name(names, status->name);
    array_free(&all);
    return ok && (names->count > 0 || error_set(err, "no recording is running"));
}

static int merge(const struct switches *switches, const char *const *files, size_t count, const char *output)
{
    text_array words = {0};
    array_push(&words, "merge");
    array_push(&words, "-o");
    array_push(&words, output);
    for (size_t i = 0; i < count; i++)
        array_push(&words, files[i]);
    int status = switches_run(switches, &words);
    if (status == EXIT_SUCCESS)
        note_format(output);
    array_free(&words);
    return status;
}

// One that fails does not keep the others from being saved. The parts stay until they are merged.
static void stop_and_merge(struct request *request, const text_array *names, const char *output)
{
    text_array parts = {0};
    ARRAY_EACH (name, names) {
        const char *part = arena_format(&request->arena, "%s.%s.culprit", output, *name);
        struct recording_status status;
        struct error failure;
        bool is_saved = recording_name_check(*name, &failure) &&
                        backend_stop(*name, part, &request->arena, &status, &failure);
        if (is_saved)
            array_push(&parts, part);
        if (!is_saved || *status.failure) {
            log_note("%s", is_saved ? status.failure : failure.message);
            *request->exit_status = EXIT_FAILURE;
        }
    }
    bool is_merged =
        parts.count > 0 && merge(&request->switches, parts.items, parts.count, output) == EXIT_SUCCESS;
    ARRAY_EACH (part, &parts) {
        if (is_merged)
            file_remove(*part);
        else
            log_note("a logger's rows are in %s", *part);
    }
    if (!is_merged)
        *request->exit_status = EXIT_FAILURE;
    array_free(&parts);
}

static int stop_one(struct request *request, const char *name, const char *output)
{
    recording_statuses found = {0};
    struct error ignored; // `stop` reports it
    if (!output && recording_name_check(name, &ignored))
        backend_status(name, &request->arena, &found, &ignored);
    int status = output ? RUN_CULPRIT(&request->switches, "stop", "--name", name, "-o", output)
                        : RUN_CULPRIT(&request->switches, "stop", "--name", name);
    if (status == EXIT_SUCCESS && (output || found.count > 0))
        note_format(output ? output : found.items->destination);
    array_free(&found);
    return status;
}

static bool stop(struct request *request, struct error *err)
{
    const char *output = switches_value(&request->switches, XPERF_DESTINATION);
    text_array names = {0};
    bool ok = list_to_stop(request, &names, err);
    if (ok && output && names.count > 1) {
        stop_and_merge(request, &names, output);
    } else if (ok) {
        ARRAY_EACH (name, &names) {
            int status = stop_one(request, *name, output);
            *request->exit_status = MAX(*request->exit_status, status);
        }
    }
    array_free(&names);
    return ok;
}

static bool flush(struct request *request, struct error *err)
{
    const char *name = recording_named(switches_value(&request->switches, XPERF_FLUSH), &request->arena);
    const char *output = switches_value(&request->switches, XPERF_FILE);
    if (!output)
        return error_usage(err, "say where to save it: xperf -flush -f FILE");
    *request->exit_status = RUN_CULPRIT(&request->switches, "save", "--name", name, "-o", output);
    if (*request->exit_status == EXIT_SUCCESS)
        note_format(output);
    return true;
}

static void list_providers(void)
{
    puts("Kernel flags:");
    meanings_print(kernel_flags);
    puts("\nKernel groups:");
    meanings_print(kernel_groups);
}

static bool carry_out(struct request *request, struct error *err)
{
    const struct switches *switches = &request->switches;
    const struct given_switch *files = switches_find(switches, XPERF_MERGE);
    const char *mark = switches_value(switches, XPERF_MARK);
    bool starts = false;
    ARRAY_EACH (given, &switches->given)
        starts |= given->kind->id != SWITCH_OTHER && given->kind->id <= XPERF_LAST_OF_LOGGER;
    bool stops = switches_find(switches, XPERF_STOP) || switches_find(switches, XPERF_STOP_ALL) ||
                 switches_find(switches, XPERF_DESTINATION);
    if (mark && !backend_mark(DEFAULT_RECORDING_NAME, mark, err))
        return false;
    if (switches_find(switches, XPERF_FLUSH))
        return flush(request, err) && (!stops || *request->exit_status != EXIT_SUCCESS || stop(request, err));
    if (starts && stops)
        return error_usage(err, "start and stop in separate commands");
    if (starts)
        return xperf_start(switches, request->exit_status, err);
    if (stops)
        return stop(request, err);
    if (files)
        *request->exit_status = merge(switches, (const char *const *)files->values, files->count - 1,
                                      files->values[files->count - 1]);
    else if (switches_find(switches, XPERF_LOGGERS))
        *request->exit_status = RUN_CULPRIT(switches, "status");
    else if (switches_find(switches, XPERF_PROVIDERS))
        list_providers();
    else if (!mark)
        return error_usage(err, "say what to do, such as -on Base or -d FILE; -help lists the switches");
    return true;
}

static bool names_an_input(char **argv)
{
    for (; *argv && strcmp(*argv, "--") != 0; argv++)
        if (text_equal_nocase(*argv, "-i"))
            return true;
    return false;
}

static bool run(struct invocation *invocation, struct error *err)
{
    if (names_an_input(invocation->argv))
        return xperf_report(invocation, err);
    struct request request = {.exit_status = &invocation->exit_status};
    bool ok = switches_parse(kinds, invocation->argv, &request.switches, err);
    if (ok && request.switches.wants_help)
        invocation->exit_status = print_manual("xperf");
    else if (ok)
        ok = carry_out(&request, err);
    switches_free(&request.switches);
    arena_free(&request.arena);
    return ok;
}

const struct command xperf_command = {
    .manual =
        {"xperf", SECTION_RECORD, "[-start NAME] -on A+B ... | -stop [NAME...] [-d FILE] | -i FILE -a ACTION",
         "Record and report with the command line of xperf",
         "Letter case does not matter, and culprit's own options may be mixed in. What Linux cannot record "
         "is named. The file is a culprit file, whatever its name.\n\n"
         "  -on A+B                     kernel flags and groups, which -providers lists\n"
         "  -start NAME -on PROVIDER    an application's events: PROVIDER[:KEYWORDS[:LEVEL[:'stack']]]\n"
         "  -start NAME -heap -pids N   every allocation of these processes\n"
         "  -stackwalk A+B | @FILE      is checked; every event has its stack anyway\n"
         "  -setprofint N               between samples, in units of 100 ns\n"
         "  -f FILE, -maxfile MB        where it goes, and its limit\n"
         "  -filemode MODE              Sequential, Circular, Append or NewFile\n"
         "  -buffering, -flush -f FILE  keep a ring in memory; save it\n"
         "  -m TEXT                     note this moment\n"
         "  -stop [NAME...], -stopall   end loggers; with -d FILE, merge them into it\n"
         "  -loggers                    list them\n"
         "  -merge FILE... OUT          join recordings\n"
         "  -i FILE [-o OUT] -a ACTION  dumper, profile, stack, cswitch, readythread, diskio, filename,\n"
         "                              hardfault, dpcisr, heap, virtualalloc, process, marks, tracestats\n\n"
         "For example:\n\n"
         "  sudo xperf -on Latency -stackwalk Profile+CSwitch+ReadyThread\n"
         "  sudo xperf -d out.etl\n"
         "  xperf -i out.etl -a profile -detail"},
    .parses_itself = true,
    .run = run,
};
