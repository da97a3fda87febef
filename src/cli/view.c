// `culprit view`: serves the analyzer until Ctrl-C.
#include <inttypes.h>

#include "base/browser.h"
#include "base/file.h"
#include "base/interrupt.h"
#include "base/log.h"
#include "base/output_file.h"
#include "base/system.h"
#include "cli/command.h"
#include "server/server.h"

struct view_settings {
    int64_t port;
    bool stays_closed, as_root;
    struct session_settings session;
};

static const struct option view_options[] = {
    {"port", OPTION_INTEGER, offsetof(struct view_settings, port), "N",
     "Listen on this port of 127.0.0.1, instead of any free one"},
    {"no-open", OPTION_FLAG, offsetof(struct view_settings, stays_closed), NULL,
     "Only print the address; start no browser"},
    {"as-root", OPTION_FLAG, offsetof(struct view_settings, as_root), NULL,
     "Under sudo, run the browser and COMMAND as root too"},
    {0},
};

static const struct option_group view_option_groups[] = {{view_options}, {0}};

static void bind_session(option_bindings *bindings, void *settings)
{
    options_bind_groups(bindings, session_option_groups, &((struct view_settings *)settings)->session);
}

// Other users can read a browser's command line, so it is given a private file that leads to the address.
// Returns the file's path, for free(), or NULL.
static char *write_redirect(const char *url)
{
    char *folder = path_cache_folder();
    if (!folder)
        return NULL;
    char *path = xformat("%s/view-%016" PRIx64 ".html", folder, system_random());
    char *page = xformat("<!doctype html>\n<meta http-equiv=\"refresh\" content=\"0; url=%s\">\n"
                         "<title>culprit</title>\n<a href=\"%s\">Open the analyzer</a>\n",
                         url, url);
    struct error err;
    if (!folder_create(folder, &err) || !output_file_save(path, 0, page, strlen(page), &err)) {
        log_warning("%s", err.message);
        free(path);
        path = NULL;
    }
    free(page);
    free(folder);
    return path;
}

static void show_until_interrupted(const struct server *server, const struct view_settings *settings)
{
    printf("%s\n", server_url(server));
    fflush(stdout);
    char *redirect = settings->stays_closed ? NULL : write_redirect(server_url(server));
    if (redirect && browser_open(redirect, settings->as_root))
        log_note("the analyzer is open in your browser; Ctrl-C ends it");
    else
        log_note("open that address in a browser; Ctrl-C ends the analyzer\n"
                 "from another machine, first run there: ssh -L %u:127.0.0.1:%u THIS_MACHINE",
                 server_port(server), server_port(server));
    interrupt_wait();
    if (redirect)
        file_remove(redirect);
    free(redirect);
}

static bool serve(const struct analyzer *analyzer, const struct view_settings *settings, struct error *err)
{
    interrupt_hold();
    struct server *server = server_start(analyzer, (uint16_t)settings->port, err);
    if (!server)
        return false;
    show_until_interrupted(server, settings);
    server_stop(server);
    return true;
}

static bool run_view(struct invocation *invocation, struct error *err)
{
    const struct view_settings *settings = invocation->settings;
    const struct arguments *arguments = &invocation->arguments;
    if (settings->port > UINT16_MAX)
        return error_usage(err, "--port: the highest port is %u", UINT16_MAX);
    if (arguments->words.count && arguments->rest)
        return error_usage(err, "give traces to look at, or a command to record after --, but not both");

    system_keep_freed_memory();
    struct analyzer analyzer = {workspace_create(&settings->session)};
    if (!arguments->words.count)
        analyzer.recorder = record_panel_create(analyzer.workspace, arguments->rest, settings->as_root);
    bool ok = workspace_add(analyzer.workspace, &arguments->words, err) && serve(&analyzer, settings, err);
    record_panel_destroy(analyzer.recorder);
    workspace_destroy(analyzer.workspace);
    return ok;
}

const struct command view_command = {
    .manual =
        {"view", SECTION_EXPLORE, "[FILE...] [-- COMMAND...]", "Open the analyzer in a web browser",
         "Shows graphs, pivot tables, stacks and source on one timeline. Two files can be compared. With no "
         "file it opens the recorder panel, which can record a process, the machine, or COMMAND.\n\n"
         "The address is printed on standard output. It works only from this machine, or through an SSH "
         "tunnel, and whoever has it can read the traces.\n\n"
         "  culprit view trace.culprit\n"
         "  culprit view before.culprit after.culprit\n"
         "  culprit view -- ./server --port 8080"},
    .options = view_option_groups,
    .settings_size = sizeof(struct view_settings),
    .bind_more = bind_session,
    .run = run_view,
};
