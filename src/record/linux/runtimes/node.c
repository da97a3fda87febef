#include "record/linux/runtimes/node.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "record/linux/runtimes/jit_files.h"

// Without the second, all interpreted functions share one piece of code.
#define NODE_FLAGS "--perf-basic-prof --interpreted-frames-native-stack"

enum {
    FOLDERS_MAX = 16
};

struct node {
    ARRAY(int) folders; // where it was as each thread began
    struct map folder_ids;
    bool wants_logs, wants_map; // by flags of its own
};

static bool asks_for_map(const char *flags)
{
    return strstr(flags, "-perf-basic-prof") || strstr(flags, "-perf_basic_prof");
}

bool node_prepare(struct launch *launch)
{
    const char *present = launch_getenv(launch, "NODE_OPTIONS");
    if (present && asks_for_map(present))
        return false;
    launch_add_words(launch, "NODE_OPTIONS", NODE_FLAGS);
    return true;
}

static void note_folder(struct node *node, const char *path)
{
    int folder = node->folders.count < FOLDERS_MAX ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (folder < 0)
        return;
    struct stat status = {0};
    fstat(folder, &status);
    if ((*map_slot(&node->folder_ids, hash_combine(status.st_dev, status.st_ino)))++ == 0)
        array_push(&node->folders, folder);
    else
        close(folder);
}

void node_thread_started(struct guest *guest)
{
    if (!guest->node)
        return;
    char *path = xformat("/proc/%u/cwd", procfs_live_thread(guest->process->pid));
    note_folder(guest->node, path);
    free(path);
}

void node_found(struct guest *guest)
{
    if (guest->node)
        return;
    struct buffer arguments = {0};
    guest->node = xcalloc(1, sizeof *guest->node);
    node_thread_started(guest);
    note_folder(guest->node, "."); // it may have moved on, or ended, by now
    if (procfs_read_process(&arguments, guest->process->pid, "cmdline")) {
        for (struct cursor in = cursor_over(arguments.data, arguments.size); cursor_left(&in);) {
            const char *word = cursor_string(&in);
            guest->node->wants_logs |= text_starts_with(word, "--prof") || text_starts_with(word, "--log");
            guest->node->wants_map |= text_starts_with(word, "--") && asks_for_map(word);
        }
    }
    char *options = guest_getenv(guest, "NODE_OPTIONS"); // a script on the way here may have changed it
    if (options && (!text_starts_with(options, NODE_FLAGS) || asks_for_map(options + strlen(NODE_FLAGS))))
        guest->node->wants_map = true;
    free(options);
    buffer_free(&arguments);
}

// Before Node 22, the flag also makes each isolate start a log: isolate-ADDRESS-PID-v8.log.
static void remove_logs(const struct guest *guest, DIR *folder)
{
    char *ending = xformat("-%u-v8.log", guest->inner_pid);
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (text_starts_with(entry->d_name, "isolate-") && text_ends_with(entry->d_name, ending))
            guest_remove_own_file(guest, dirfd(folder), entry->d_name);
    }
    free(ending);
}

void node_forget(struct source *source, struct guest *guest, bool we_asked)
{
    if (!guest->node)
        return;
    if (jit_files_are_missing(guest))
        source_warn(source, "JavaScript functions have no names: start node with " NODE_FLAGS);
    else if (jit_files_have_dump(guest) && !guest->process->has_exited)
        source_warn(source,
                    "node was still holding back the end of its jitdump file, so the functions that it "
                    "compiled last have only their first line; record until it exits");
    bool map_is_ours = we_asked && !guest->node->wants_map;
    if (map_is_ours && guest_is_ending(guest, source))
        jit_files_remove(guest, false);
    ARRAY_EACH (fd, &guest->node->folders) {
        DIR *folder = fdopendir(*fd);
        if (folder && map_is_ours && !guest->node->wants_logs)
            remove_logs(guest, folder);
        if (folder)
            closedir(folder);
    }
    array_free(&guest->node->folders);
    map_free(&guest->node->folder_ids);
    free(guest->node);
    guest->node = NULL;
}
