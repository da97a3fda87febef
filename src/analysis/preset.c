#include "analysis/preset.h"

#include "base/buffer.h"
#include "base/text.h"

#define ANY_FOLDER "@^(?:[^!]*[/\\\\](?=[^!]*!))?+"
#define MODULE ANY_FOLDER "([^!]+)!"

// The scope runs up to the last :: or . that is outside template arguments and before the parameters.
// Go and .NET put those arguments in square brackets.
// What a compiler adds to the name of a copy, as in f.part.0, is no scope.
#define TEMPLATE_ARGUMENTS "(<(?:[^<>]++|(?2))*+>|\\[(?:[^][]++|(?2))*+])"
#define SCOPE "(?:[^<>([]|" TEMPLATE_ARGUMENTS "|\\(anonymous namespace\\)|\\(\\*[^()[]++(?2)?\\))+?"
#define COPY_SUFFIX "(?:cold|part|isra|constprop|lto_priv|llvm|localalias)\\b"
#define METHOD_NAME "(?:operator\\W.*|\\.?(?:[^:.<>([]++|(?2))++)"
#define METHOD "(?!\\d|" COPY_SUFFIX ")" METHOD_NAME "(?:\\." COPY_SUFFIX ".*|\\(.*)?$"

// What differs between builds of one function: the mark of a compiler's copy, Rust's hash, an offset.
#define BUILD_SUFFIX "(?:\\." COPY_SUFFIX "(?:\\.\\d+)*| \\[clone [^]]*\\]|::h[0-9a-f]{16}|\\+0x[0-9a-f]+)"

const struct preset presets[] = {
    {"ignore-ids", .groups = "@^Process\\d* ([^!]*?) \\(\\d+\\)->Process $1;"
                             "@^Thread \\(\\d+\\)(?: CPU=\\S+)?(.*?)(?: #\\d+)?$->Thread$1"},
    {"no-threads", .folds = "@^Thread(?:$| )"},
    {"ignore-builds", .groups = MODULE "\\+?0x[0-9a-f]+$->$1!?;" ANY_FOLDER "(.+?)" BUILD_SUFFIX "+$->$1"},
    {"just-my-app", .groups = "!=>OTHER", .spares_app = true},
    {"classes", .groups = ANY_FOLDER "([^!]+!" SCOPE ")(?:::|\\.)" METHOD "->class $1"},
    {"module-entries", .groups = MODULE "=>module $1"},
    {"modules", .groups = MODULE "->module $1"},
    {0},
};

const struct preset *preset_find(const char *name, struct error *err)
{
    for (const struct preset *preset = presets; preset->name; preset++)
        if (text_equal_nocase(name, preset->name))
            return preset;
    struct buffer known = {0};
    for (const struct preset *preset = presets; preset->name; preset++)
        buffer_printf(&known, "%s%s", known.size ? ", " : "", preset->name);
    error_usage(err, "'%s' is not one of %s", name, buffer_text(&known));
    buffer_free(&known);
    return NULL;
}
