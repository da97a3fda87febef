#include "symbols/jit/name.h"

#include <ctype.h>
#include <stdio.h>

#include "base/text.h"

enum {
    NAME_SIZE_MAX = 4096,
    DECIMAL = 10,
    HEX = 16,
};

// Each parser cuts up a copy of the name, and leaves it alone if the name is not of its kind.
struct parts {
    const char *module, *function, *file;
    uint32_t line;
    char spare[NAME_SIZE_MAX];
};

static size_t javascript_prefix_size(const char *text, size_t size)
{
    static const char *const prefixes[] = {
        "JS:", "LazyCompile:", "Function:", "InterpretedFunction:", "Script:", "Eval:"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (size >= strlen(prefixes[i]) && memcmp(text, prefixes[i], strlen(prefixes[i])) == 0)
            return strlen(prefixes[i]);
    }
    return 0;
}

bool jit_name_is_javascript(struct cursor name)
{
    return javascript_prefix_size((const char *)name.data, name.size) > 0;
}

// Removes a final ":123".
static uint32_t cut_number(char *text)
{
    char *colon = strrchr(text, ':');
    if (!colon || !colon[1] || colon[1 + strspn(colon + 1, "0123456789")])
        return 0;
    *colon = '\0';
    return (uint32_t)strtoull(colon + 1, NULL, DECIMAL);
}

// Both a function's name ("get size") and a path can hold spaces.
static char *space_before_script(char *text)
{
    static const char *const beginnings[] = {" /", " file://", " node:"};
    for (size_t i = 0; i < COUNT_OF(beginnings); i++) {
        char *space = strstr(text, beginnings[i]);
        if (space)
            return space;
    }
    return strrchr(text, ' ');
}

void jit_name_unescape(char *text)
{
    char *out = text;
    for (const char *in = text; *in; in++) {
        if (in[0] == '%' && isxdigit((unsigned char)in[1]) && isxdigit((unsigned char)in[2])) {
            *out++ = (char)strtoul((char[]){in[1], in[2], '\0'}, NULL, HEX);
            in += 2;
        } else {
            *out++ = *in;
        }
    }
    *out = '\0';
}

char *jit_name_script_path(char *script)
{
    if (!text_starts_with(script, "file://"))
        return script;
    jit_name_unescape(script);
    return script + strlen("file://");
}

static bool parse_javascript(char *text, struct parts *parts)
{
    size_t prefix = javascript_prefix_size(text, strlen(text));
    if (!prefix)
        return false;
    char *function = text + prefix;
    if (text_starts_with(function, "o*") || text_starts_with(function, "o+")) // entered within a loop
        function++;
    function += strspn(function, "~^+*'"); // the tier
    char *space = space_before_script(function);
    parts->module = "js";
    parts->function = function;
    if (space) {
        *space = '\0';
        char *script = space + 1;
        uint32_t column = cut_number(script);
        uint32_t line = cut_number(script);
        parts->line = line ? line : column;
        parts->file = script = jit_name_script_path(script);
        if (*script)
            parts->module = text_starts_with(script, "node:") ? "node.js" : text_base_name(script);
    }
    if (!*function) {
        (void)snprintf(parts->spare, sizeof parts->spare, "(anonymous:%u)", (unsigned)parts->line);
        parts->function = parts->spare;
    }
    return true;
}

static bool parse_python(char *text, struct parts *parts)
{
    char *colon = text_starts_with(text, "py::") ? strchr(text + strlen("py::"), ':') : NULL;
    if (!colon)
        return false;
    *colon = '\0';
    parts->function = text + strlen("py::");
    parts->file = colon + 1;
    parts->module = text_base_name(parts->file);
    return true;
}

// The assembly is the last " [NAME] " before the method: a return type can name assemblies too.
static bool parse_dotnet(char *text, struct parts *parts)
{
    char *method = strstr(text, "::");
    char *type = method ? strstr(text, "] ") : NULL;
    if (!type || type > method)
        return false;
    for (char *next = type; next && next < method; next = strstr(next + 1, "] "))
        type = next;
    char *assembly = type;
    while (assembly > text && assembly[-1] != '[')
        assembly--;
    if (assembly == text || assembly == type)
        return false;
    char *tier = strrchr(method, ')');
    if (tier && tier[1] == '[')
        tier[1] = '\0';
    *type = '\0';
    *method = '.';
    memmove(method + 1, method + 2, strlen(method + 2) + 1);
    parts->module = assembly;
    parts->function = type + strlen("] ");
    return true;
}

static bool parse_java(const char *text, struct parts *parts)
{
    const char *space = strchr(text, ' ');
    const char *arguments = strchr(text, '(');
    if (!space || !arguments || space > arguments || !text_ends_with(text, ")"))
        return false;
    size_t size = (size_t)(arguments - space) - 1;
    if (!memchr(space + 1, '.', size) || memchr(space + 1, ' ', size) ||
        memchr(text, ':', (size_t)(arguments - text)))
        return false;
    parts->module = "java";
    parts->function = space + 1;
    return true;
}

static uint32_t intern(struct string_pool *strings, const char *text)
{
    return string_pool_intern(strings, text, strlen(text));
}

void jit_name_parse(struct cursor name, struct string_pool *strings, struct jit_function *out)
{
    char text[NAME_SIZE_MAX];
    size_t size = MIN(name.size, sizeof text - 1);
    memcpy(text, name.data, size);
    text[size] = '\0';
    out->is_replacement = text_ends_with(text, "OSR]");
    struct parts parts;
    parts.module = "jit";
    parts.function = text;
    parts.file = "";
    parts.line = 0;
    if (!parse_javascript(text, &parts) && !parse_python(text, &parts) && !parse_dotnet(text, &parts))
        (void)parse_java(text, &parts);
    out->module = intern(strings, parts.module);
    out->name = intern(strings, parts.function);
    out->file = intern(strings, parts.file);
    out->line = parts.line;
}
