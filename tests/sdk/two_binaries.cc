// Built twice: as a program, and with LIBRARY defined as a shared library that the program calls.
#include <culprit.h>
#include <string>

#ifdef LIBRARY
CULPRIT_PROVIDER(provider, "Library");
#else
CULPRIT_PROVIDER(provider, "Program");
#endif

void work_in_library(culprit_span *span);

// As in a header that both include. The loader gives such a function's static variables one place.
__attribute__((always_inline)) inline void shared(const char *text)
{
    CULPRIT_EVENT(provider, "shared", CULPRIT_TEXT("text", text));
}

#ifdef LIBRARY
void work_in_library(culprit_span *span)
{
    CULPRIT_EVENT(provider, "own", CULPRIT_TEXT("text", (std::string(20, 'a') + "b").c_str()));
    shared("library");
    culprit_span_end(span);
}
#else
int main()
{
    culprit_span span;
    shared("program");
    CULPRIT_SPAN_BEGIN(provider, &span, "handed");
    work_in_library(&span);
}
#endif
