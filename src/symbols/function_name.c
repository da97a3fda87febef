#include "symbols/function_name.h"

#include "base/text.h"

static bool marks_a_copy(const char *suffix)
{
    static const char *const marks[] = {".cold", ".part",       ".isra",   ".constprop",   ".lto_priv",
                                        ".llvm", ".localalias", ".__uniq", ".specialized", ".__part"};
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        if (!text_starts_with(suffix, marks[i]))
            continue;
        char next = suffix[strlen(marks[i])];
        if (next == '\0' || next == '.')
            return true;
    }
    return false;
}

size_t function_name_length(const char *symbol)
{
    size_t length = *symbol ? 1 : 0;
    while (symbol[length] && symbol[length] != '@' &&
           !(symbol[length] == '.' && marks_a_copy(symbol + length)))
        length++;
    return length;
}
