#include "symbols/linux/dwarf_name.h"

#include <dwarf.h>

#include "symbols/linux/demangle.h"

enum {
    REFERENCES_MAX = 16,
    NESTING_MAX = 32,
    FUNCTION_NESTING_MAX = 8
};

// libdw 0.188 looks for the target of a DW_FORM_ref_sup in the file that refers to it.
bool dwarf_follow(Dwarf_Die *entry, unsigned name, Dwarf_Die *out)
{
    Dwarf_Attribute reference;
    if (!dwarf_attr(entry, name, &reference))
        return false;
    if (reference.form != DW_FORM_ref_sup4 && reference.form != DW_FORM_ref_sup8)
        return dwarf_formref_die(&reference, out) != NULL;
    Dwarf *shared = dwarf_getalt(dwarf_cu_getdwarf(reference.cu));
    reference.form = reference.form == DW_FORM_ref_sup4 ? DW_FORM_data4 : DW_FORM_data8;
    Dwarf_Word offset = 0;
    return shared && dwarf_formudata(&reference, &offset) == 0 && dwarf_offdie(shared, offset, out);
}

static bool move_to_origin(Dwarf_Die *entry)
{
    Dwarf_Die origin;
    if (!dwarf_follow(entry, DW_AT_abstract_origin, &origin) &&
        !dwarf_follow(entry, DW_AT_specification, &origin))
        return false;
    *entry = origin;
    return true;
}

// The entry's own, or one that it inherits.
static const char *text_attribute(const Dwarf_Die *entry, unsigned name)
{
    Dwarf_Die holder = *entry;
    Dwarf_Attribute attribute;
    for (size_t i = 0; !dwarf_attr(&holder, name, &attribute); i++) {
        if (i == REFERENCES_MAX || !move_to_origin(&holder))
            return NULL;
    }
    return dwarf_formstring(&attribute);
}

// The entry that stands inside the function's namespace or class.
static Dwarf_Die declaration_of(Dwarf_Die entry)
{
    for (size_t i = 0; i < REFERENCES_MAX; i++) {
        if (!move_to_origin(&entry))
            break;
    }
    return entry;
}

// Moves `scope` to its child that is, or holds, the entry at `target`.
static bool descend_towards(Dwarf_Die *scope, const void *target)
{
    Dwarf_Die child;
    if (dwarf_child(scope, &child) != 0)
        return false;
    for (Dwarf_Die next; dwarf_siblingof(&child, &next) == 0 && next.addr <= target;)
        child = next;
    *scope = child;
    return true;
}

static void append_qualifier(struct buffer *out, Dwarf_Die *scope)
{
    int tag = dwarf_tag(scope);
    const char *name = text_attribute(scope, DW_AT_name);
    if (tag == DW_TAG_lexical_block)
        return;
    if (!name)
        name = tag == DW_TAG_namespace ? "(anonymous namespace)" : "{unnamed}";
    buffer_printf(out, "%s::", name);
}

// The partial units that dwz makes name no language.
static bool has_namespaces(Dwarf_Die *unit, Dwarf_Die *user)
{
    int language = dwarf_srclang(dwarf_hasattr(unit, DW_AT_language) ? unit : user);
    return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
           language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14 ||
           language == DW_LANG_Rust;
}

static void append_name(struct buffer *out, Dwarf_Die *function, Dwarf_Die *user, size_t depth);

// gcc gives no mangled name to a function that is private to its file, such as a lambda.
static void append_qualifiers(struct buffer *out, Dwarf_Die *function, Dwarf_Die *user, size_t depth)
{
    Dwarf_Die declaration = declaration_of(*function);
    Dwarf_Die scope;
    if (!dwarf_diecu(&declaration, &scope, NULL, NULL) || !has_namespaces(&scope, user))
        return;
    Dwarf_Die scopes[NESTING_MAX];
    size_t count = 0;
    for (size_t i = 0; i < NESTING_MAX; i++) {
        if (!descend_towards(&scope, declaration.addr) || scope.addr == declaration.addr)
            break;
        if (dwarf_tag(&scope) == DW_TAG_subprogram) // its definition may lie outside its namespace or class
            count = 0;
        scopes[count++] = scope;
    }
    for (size_t i = 0; i < count; i++) {
        if (dwarf_tag(&scopes[i]) == DW_TAG_subprogram && depth < FUNCTION_NESTING_MAX) {
            append_name(out, &scopes[i], user, depth + 1);
            buffer_puts(out, "::");
        } else {
            append_qualifier(out, &scopes[i]);
        }
    }
}

static void append_name(struct buffer *out, Dwarf_Die *function, Dwarf_Die *user, size_t depth)
{
    const char *symbol = text_attribute(function, DW_AT_linkage_name);
    if (!symbol)
        symbol = text_attribute(function, DW_AT_MIPS_linkage_name);
    if (symbol && symbol_is_mangled(symbol)) {
        demangle_append(out, symbol);
        return;
    }
    const char *name = text_attribute(function, DW_AT_name);
    if (name) {
        append_qualifiers(out, function, user, depth);
        buffer_puts(out, name);
    }
}

void dwarf_name_append(struct buffer *out, Dwarf_Die *function, Dwarf_Die *user)
{
    append_name(out, function, user, 0);
}
