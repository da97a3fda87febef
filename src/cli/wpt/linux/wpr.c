// culprit wpr: Windows Performance Recorder's command line, over named recordings.
#include <inttypes.h>

#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/wpt/linux/wprp.h"
#include "record/backend.h"

// The first are the things that wpr can be asked to do.
enum {
    START = 1,
    STOP,
    CANCEL,
    STATUS,
    MARKER,
    PROFILES,
    DETAILS,
    MERGE,
    FLUSH,
    LAST_VERB = FLUSH,
    FILE_MODE,
    INSTANCE,
};

#define NO_BOOT "culprit cannot record a boot; packaging/culprit-ring.service starts a ring early in one"

static const struct switch_kind kinds[] = {
    {"start", START, 1, 1},
    {"stop", STOP, 1, 2},
    {"cancel", CANCEL},
    {"status", STATUS, 0, ANY_NUMBER},
    {"marker", MARKER, 1, 1},
    {"markerflush", MARKER, 1, 1},
    {"profiles", PROFILES, 0, 1},
    {"profiledetails", DETAILS, 1, 1},
    {"merge", MERGE, 2, ANY_NUMBER},
    {"flush", FLUSH, .ignored = "rows are written twice a second"},
    {"filemode", FILE_MODE},
    {"instancename", INSTANCE, 1, 1},
    {"force"},
    {"compress", .ignored = "a recording is always compressed"},
    {"skippdbgen", .ignored = "names are stored while recording"},
    {"recordtempto", SWITCH_OTHER, 1, 1, .ignored = "use --output, or set CULPRIT_STATE_DIR"},
    {"boottrace", .refused = NO_BOOT},
    {"onoffscenario", .refused = NO_BOOT},
    {"shutdown", .refused = NO_BOOT},
    {"exportprofile", .refused = "the built-in profiles are not XML; -profiledetails shows what they record"},
    {"providers", .refused = "Linux keeps no list of providers; `xperf -providers` lists the kernel's flags"},
    {"heaptracingconfig", .refused = "it needs no setting up: wpr -start Heap --pid N"},
    {"snapshotconfig", .refused = "it needs no setting up: wpr -start HeapSnapshot --pid N"},
    {0},
};

struct request {
    struct switches switches;
    const char *name; // of the recording
    struct arena arena;
    int *exit_status;
};

// Takes ".Light" or ".Verbose", and a mode after it, off the end of a name.
static const char *cut_detail(char *name)
{
    for (char *dot = name; (dot = strchr(dot, '.')); dot++) {
        char *level = xmemdup(dot + 1, strcspn(dot + 1, "."));
        bool is_light = text_equal_nocase(level, "Light");
        bool is_detail = is_light || text_equal_nocase(level, "Verbose");
        free(level);
        if (is_detail) {
            *dot = '\0';
            return is_light ? "Light" : "Verbose";
        }
    }
    return NULL;
}

// Scripts write paths with backslashes, as in .\My.wprp.
static const struct wprp_element *read_profiles(const char *typed, struct arena *arena, struct error *err)
{
    char *path = arena_strdup(arena, typed);
    for (char *slash = path; (slash = strchr(slash, '\\'));)
        *slash = '/';
    return wprp_read(path, arena, err);
}

// `typed` is NAME[.DETAIL] or FILE.wprp[!NAME[.DETAIL]].
static bool add_profile(struct order *order, const char *typed, bool in_file_mode, struct error *err)
{
    char *text = arena_strdup(&order->arena, typed);
    char *mark = strrchr(text, '!');
    if (!mark && !text_find_nocase(text, ".wprp")) {
        cut_detail(text);
        const struct meaning *meaning = meaning_find(wpr_profiles, text);
        if (!meaning)
            return error_usage(err, "there is no profile named %s; `wpr -profiles` lists them", text);
        order_add(order, meaning, text);
        return true;
    }
    struct wprp_choice choice = {.in_file_mode = in_file_mode};
    if (mark) {
        *mark = '\0';
        choice.name = mark + 1;
        choice.detail = cut_detail(mark + 1);
    }
    const struct wprp_element *profiles = read_profiles(text, &order->arena, err);
    return profiles && (wprp_add_profile(profiles, choice, order, err) || error_context(err, "%s", typed));
}

static bool start(struct request *request, struct error *err)
{
    const struct switches *switches = &request->switches;
    bool in_file_mode = switches_find(switches, FILE_MODE) != NULL;
    struct order order = {0};
    bool ok = true;
    ARRAY_EACH (given, &switches->given)
        if (ok && given->kind->id == START)
            ok = add_profile(&order, given->values[0], in_file_mode, err);
    if (!in_file_mode)
        order_use_memory(&order, switches, MEMORY_RING_SIZE);
    if (ok)
        *request->exit_status = order_start(&order, request->name, switches);
    order_free(&order);
    return ok;
}

static int stop(struct request *request, const struct given_switch *given)
{
    struct error failure;
    if (given->count > 1 && !backend_mark(request->name, given->values[1], &failure))
        log_note("the description was not saved: %s", failure.message);
    int status = RUN_CULPRIT(&request->switches, "stop", "--name", request->name, "-o", given->values[0]);
    if (status == EXIT_SUCCESS)
        note_format(given->values[0]);
    return status;
}

static void print_status(const struct recording_status *status)
{
    const int64_t sixty = 60;
    int64_t seconds = status->elapsed / NS_PER_S;
    printf("WPR recording is in progress...\n\n"
           "Time since start        : %02" PRId64 ":%02" PRId64 ":%02" PRId64 "\n"
           "Dropped event           : %" PRId64 "\n"
           "Logging mode            : %s\n"
           "Profiles                : %s\n",
           seconds / sixty / sixty, seconds / sixty % sixty, seconds % sixty, status->lost_events,
           *status->path ? "File" : "Memory", status->profiles);
}

// As on Windows, it succeeds either way: scripts read the words.
static bool show_status(struct request *request, struct error *err)
{
    recording_statuses all = {0};
    bool ok = backend_status(NULL, &request->arena, &all, err);
    const struct recording_status *found = NULL;
    ARRAY_EACH (status, &all)
        if (strcmp(status->name, request->name) == 0)
            found = status;
    if (found && found->state == RECORDING_RUNNING)
        print_status(found);
    else if (ok)
        printf("WPR is not recording\n%s", found ? "One has ended, and -stop FILE saves it\n" : "");
    array_free(&all);
    return ok;
}

static bool list_profiles(struct request *request, const char *path, struct error *err)
{
    if (!path) {
        meanings_print(wpr_profiles);
        return true;
    }
    const struct wprp_element *profiles = read_profiles(path, &request->arena, err);
    if (!profiles)
        return false;
    struct map seen = {0};
    struct buffer text = {0};
    for (const struct wprp_element *profile = profiles->first_child; profile; profile = profile->next) {
        char *name = arena_format(&request->arena, "%s.%s", wprp_attribute(profile, "Name"),
                                  wprp_attribute(profile, "DetailLevel"));
        if (!wprp_is(profile, "Profile") || (*map_slot(&seen, hash_bytes(name, strlen(name))))++ > 0)
            continue;
        text_append_printable(
            &text, arena_format(&request->arena, "  %-32s %s", name, wprp_attribute(profile, "Description")));
        buffer_putc(&text, '\n');
    }
    fputs(buffer_text(&text), stdout);
    buffer_free(&text);
    map_free(&seen);
    return true;
}

static bool show_details(struct request *request, const char *list, struct error *err)
{
    text_array names = {0};
    text_split(list, '+', &request->arena, &names);
    struct order order = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < names.count; i++)
        ok = add_profile(&order, names.items[i], switches_find(&request->switches, FILE_MODE) != NULL, err);
    if (ok)
        order_print(&order);
    order_free(&order);
    array_free(&names);
    return ok;
}

// The last file is the one to write.
static int merge(struct request *request, const struct given_switch *given)
{
    text_array words = {0};
    array_push(&words, "merge");
    for (size_t i = 0; i < given->count; i++) {
        if (i == given->count - 1)
            array_push(&words, "-o");
        array_push(&words, given->values[i]);
    }
    int status = switches_run(&request->switches, &words);
    if (status == EXIT_SUCCESS)
        note_format(*array_last(&words));
    array_free(&words);
    return status;
}

static bool obey(struct request *request, const struct given_switch *verb, struct error *err)
{
    switch (verb->kind->id) {
    case START:
        return start(request, err);
    case STOP:
        *request->exit_status = stop(request, verb);
        return true;
    case MERGE:
        *request->exit_status = merge(request, verb);
        return true;
    case CANCEL:
        return backend_cancel(request->name, err);
    case STATUS:
        return show_status(request, err);
    case MARKER:
        return backend_mark(request->name, verb->values[0], err);
    case PROFILES:
        return list_profiles(request, verb->count > 0 ? verb->values[0] : NULL, err);
    case DETAILS:
        return show_details(request, verb->values[0], err);
    default:
        return true;
    }
}

static bool carry_out(struct request *request, struct error *err)
{
    const struct given_switch *verb = NULL;
    ARRAY_EACH (given, &request->switches.given) {
        if (given->kind->id == SWITCH_OTHER || given->kind->id > LAST_VERB)
            continue;
        if (verb && (verb->kind->id != START || given->kind->id != START))
            return error_usage(err, "give -%s and -%s in separate commands", verb->kind->name,
                               given->kind->name);
        verb = given;
    }
    if (!verb)
        return error_usage(err, "say what to do, such as -start CPU or -stop FILE; -help lists the switches");
    if (verb->kind->id != START && verb->kind->id != STOP && verb->kind->id != MERGE &&
        request->switches.own.count > 0)
        return error_usage(err, "-%s takes no %s", verb->kind->name, request->switches.own.items[0]);
    request->name = recording_named(switches_value(&request->switches, INSTANCE), &request->arena);
    return recording_name_check(request->name, err) && obey(request, verb, err);
}

static bool run(struct invocation *invocation, struct error *err)
{
    struct request request = {.exit_status = &invocation->exit_status};
    bool ok = switches_parse(kinds, invocation->argv, &request.switches, err);
    if (ok && request.switches.wants_help)
        invocation->exit_status = print_manual("wpr");
    else if (ok)
        ok = carry_out(&request, err);
    switches_free(&request.switches);
    arena_free(&request.arena);
    return ok;
}

const struct command wpr_command = {
    .manual = {"wpr", SECTION_RECORD, "-start PROFILE... [-filemode] | -stop FILE | -cancel | -status",
               "Record with the command line of Windows Performance Recorder",
               "Letter case does not matter, and the options of `culprit start` may be mixed in. What Linux "
               "cannot record is named. The file is a culprit file, whatever its name.\n\n"
               "  -start PROFILE           NAME or FILE.wprp!NAME; it may be repeated\n"
               "  -filemode                keep everything, not only the newest " MEMORY_RING_SIZE "\n"
               "  -stop FILE [TEXT]        end it and save it, with TEXT as a mark\n"
               "  -cancel                  end it and throw it away\n"
               "  -status                  say whether it is recording\n"
               "  -marker TEXT             note this moment\n"
               "  -instancename NAME       tell it from other recordings\n"
               "  -profiles [FILE.wprp]    list the profiles\n"
               "  -profiledetails A+B      show what they come to here\n"
               "  -merge FILE... OUT       join recordings\n"
               "\n"
               "For example:\n"
               "\n"
               "  sudo wpr -start CPU -start DiskIO -filemode\n"
               "  sudo wpr -stop slow.etl"},
    .parses_itself = true,
    .run = run,
};
