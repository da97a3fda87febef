// Splits the names that runtimes give to generated code into module, function, file and line, and drops
// the compiler's tier, so that all the versions of one function add up. No state is kept.
//
//     JS:*parse /app/a.js:3:9                            a.js!parse
//     py::parse:/app/a.py                                a.py!parse
//     int32 [App] Shop.Cart::Total(int32)[Optimized]     App!Shop.Cart.Total(int32)
//     long shop.Cart.total(int)                          java!shop.Cart.total(int)
//     anything else                                      jit!anything else
#ifndef CULPRIT_SYMBOLS_JIT_NAME_H
#define CULPRIT_SYMBOLS_JIT_NAME_H

#include "symbols/jit/code.h"

// Sets `module`, `name`, `file` and `line`.
void jit_name_parse(struct cursor name, struct string_pool *strings, struct jit_function *out);

// Whether V8 wrote it, for a JavaScript function.
bool jit_name_is_javascript(struct cursor name);

// An ES module is named by a URL. Both work in place.
char *jit_name_script_path(char *script);
void jit_name_unescape(char *text);

#endif
