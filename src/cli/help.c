#include "cli/help.h"

#include "base/text.h"

enum {
    HELP_WIDTH = 100,
    COMMAND_INDENT = 19,
    OPTION_INDENT = 28
};

const char *const manual_section_titles[SECTION_COUNT] = {
    [SECTION_RECORD] = "Record",
    [SECTION_EXPLORE] = "Explore",
    [SECTION_STACKS] = "Stack views",
    [SECTION_FILES] = "Files and symbols",
};

// Prints `label`, and beside it `text` wrapped into a column.
static void print_entry(FILE *stream, const char *label, int indent, const char *text)
{
    bool label_fits = !*label || (int)strlen(label) + 2 <= indent;
    fprintf(stream, "%-*s%s", label_fits ? indent : 0, label, label_fits ? "" : "\n");
    for (bool is_indented = label_fits; *text; is_indented = false) {
        size_t size = MIN(text_fit(text, (size_t)(HELP_WIDTH - indent)), strcspn(text, "\n"));
        size_t word_end = size;
        while (text[size] && word_end > 0 && !strchr(" \n", text[word_end]))
            word_end--;
        size = word_end ? word_end : size;
        fprintf(stream, "%*s%.*s\n", is_indented ? 0 : indent, "", (int)size, text);
        text += size + (text[size] == ' ' || text[size] == '\n');
    }
}

void help_print_commands(FILE *stream, const command_catalog *catalog, const char *prefix)
{
    if (!*prefix)
        fputs("culprit records what a machine is doing and shows which code is to blame.\n\n"
              "  culprit record -- COMMAND    record a program, or use --pid, --process or --all\n"
              "  culprit top                  show the hot functions of the newest recording here\n",
              stream);
    enum manual_section section = SECTION_NONE;
    ARRAY_EACH (entry, catalog) {
        const struct manual *manual = entry->manual;
        if (manual->section == SECTION_NONE || !text_starts_with(manual->name, prefix))
            continue;
        if (manual->section != section)
            fprintf(stream, "\n%s:\n", manual_section_titles[manual->section]);
        section = manual->section;
        char *label = xformat("  %s", manual->name);
        print_entry(stream, label, COMMAND_INDENT, manual->summary);
        free(label);
    }
    fputs("\n`culprit COMMAND --help` lists a command's options.\n", stream);
}

static void print_option(const struct option *option)
{
    struct buffer label = {0};
    if (option->letter)
        buffer_printf(&label, "  -%c, --%s", option->letter, option->name);
    else
        buffer_printf(&label, "      --%s", option->name);
    if (option->argument)
        buffer_printf(&label, " %s", option->argument);
    char *text =
        option->initial ? xformat("%s (default: %s)", option->help, option->initial) : xstrdup(option->help);
    print_entry(stdout, buffer_text(&label), OPTION_INDENT, text);
    free(text);
    buffer_free(&label);
}

void help_print_command(const struct prepared_command *command)
{
    const struct manual *manual = command->entry.manual;
    printf("Usage: culprit %s %s\n\n%s.\n", manual->name, manual->usage ? manual->usage : "",
           manual->summary);
    if (manual->details) {
        putchar('\n');
        print_entry(stdout, "", 0, manual->details);
    }
    if (command->options.count > 0)
        puts("\nOptions:");
    bool (*refuses)(const struct option *) = command->entry.command ? command->entry.command->refuses : NULL;
    ARRAY_EACH (binding, &command->options)
        for (const struct option *option = binding->options; option->name; option++)
            if (option->help && options_find(&command->options, option->name) == option &&
                !(refuses && refuses(option)))
                print_option(option);
}
