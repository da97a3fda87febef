#include "analysis/diagnosis/code_roles.h"

#include "analysis/code_kind.h"
#include "base/text_regex.h"

// The frames that the recorder invents for CPU time that it could not sample.
#define UNSAMPLED_MODULE "unsampled"

struct classifier {
    const struct trace *trace;
    enum name_kind *module_kinds;
    string_id *files; // by frame
    struct text_regex *concerns[CONCERNS];
    struct text_regex *plumbing, *plumbing_files, *glue, *entry, *anonymous, *logging, *waiting, *javascript;
    ARRAY(struct text_regex *) compiled;
};

static struct text_regex *compile(struct classifier *classifier, const char *pattern)
{
    struct error ignored;
    size_t offset;
    struct text_regex *regex = pattern ? text_regex_compile(pattern, &offset, &ignored) : NULL;
    array_push(&classifier->compiled, regex);
    return regex;
}

static bool matches(const struct text_regex *regex, const char *text)
{
    return regex && text_regex_search(regex, text) == REGEX_MATCH;
}

static void classifier_init(struct classifier *classifier, const struct trace *trace)
{
    *classifier = (struct classifier){trace, code_kinds_of_modules(trace)};
    classifier->files = xcalloc(trace->stacks.frames.count, sizeof *classifier->files);
    ARRAY_EACH (line, &trace->stacks.lines)
        if (!classifier->files[line->frame])
            classifier->files[line->frame] = line->file;
    for (size_t concern = 0; concern < CONCERNS; concern++)
        classifier->concerns[concern] = compile(classifier, concern_rules[concern].pattern);
    classifier->plumbing = compile(classifier, plumbing_names);
    classifier->plumbing_files = compile(classifier, plumbing_files);
    classifier->glue = compile(classifier, glue_names);
    classifier->entry = compile(classifier, entry_names);
    classifier->anonymous = compile(classifier, anonymous_names);
    classifier->logging = compile(classifier, logging_names);
    classifier->javascript = compile(classifier, javascript_names);
    classifier->waiting = compile(classifier, waiting_names);
}

static void classifier_free(struct classifier *classifier)
{
    ARRAY_EACH (regex, &classifier->compiled)
        text_regex_destroy(*regex);
    array_free(&classifier->compiled);
    free(classifier->files);
    free(classifier->module_kinds);
}

static enum code_role role_of(const struct classifier *classifier, frame_id id, const char *name)
{
    const struct trace *trace = classifier->trace;
    module_id in_module = trace_frame(trace, id)->module;
    const struct module *module = trace_module(trace, in_module);
    enum name_kind kind =
        in_module ? classifier->module_kinds[in_module] : code_kind_of_text(trace_frame_name(trace, id));
    if (!in_module && trace_frame_name(trace, id)[0] == '[') // a label, such as "[waiting to start]"
        return CODE_NONE;
    if (kind == NAME_KERNEL)
        return CODE_KERNEL;
    if ((kind != NAME_APP && kind != NAME_SYSTEM) ||
        strcmp(trace_text(trace, module->name), UNSAMPLED_MODULE) == 0)
        return CODE_NONE;
    if (kind == NAME_APP && !matches(classifier->plumbing, name) &&
        !matches(classifier->plumbing_files, trace_text(trace, classifier->files[id])))
        return CODE_OWN;
    return module->kind == MODULE_JIT ? CODE_PACKAGE : CODE_NATIVE;
}

// The kernel copies, locks and allocates too, but that is part of the call that entered it.
static enum concern concern_of(const struct classifier *classifier, enum code_role role, const char *name)
{
    if (role == CODE_OWN || role == CODE_NONE)
        return CONCERN_NONE;
    for (enum concern concern = 0; concern < CONCERNS; concern++) {
        bool applies = role != CODE_KERNEL || concern == CONCERN_START_UP || concern == CONCERN_PAGE_FAULT;
        if (applies && matches(classifier->concerns[concern], name))
            return concern;
    }
    return CONCERN_NONE;
}

static struct frame_traits classify(const struct classifier *classifier, frame_id id, struct buffer *scratch)
{
    scratch->size = 0;
    if (!trace_frame(classifier->trace, id)->module)
        buffer_putc(scratch, '!');
    buffer_puts(scratch, trace_frame_bare_name(classifier->trace, id));
    const char *name = buffer_text(scratch);
    enum code_role role = role_of(classifier, id, name);
    return (struct frame_traits){
        .role = role,
        .concern = concern_of(classifier, role, name),
        .is_glue = role != CODE_OWN && matches(classifier->glue, name),
        .is_entry = matches(classifier->entry, name),
        .is_anonymous = matches(classifier->anonymous, name),
        .is_unnamed = code_is_unnamed(classifier->trace, id),
        .is_logging = role < CODE_KERNEL && matches(classifier->logging, name),
        .is_javascript = role == CODE_OWN && matches(classifier->javascript, name),
        .is_waiting = role == CODE_OWN && matches(classifier->waiting, name),
    };
}

// What a sort calls back is part of the sort.
static struct stack_traits enter_frame(struct stack_traits stack, struct frame_traits frame)
{
    stack.nearest = MIN(stack.nearest, frame.role);
    stack.is_logging |= frame.is_logging;
    if (frame.role == CODE_OWN && stack.concern != CONCERN_SORT)
        stack.concern = CONCERN_NONE;
    else if (concern_rules[frame.concern].strength > concern_rules[stack.concern].strength)
        stack.concern = frame.concern;
    return stack;
}

static void classify_stacks(struct code_roles *roles)
{
    const struct trace *trace = roles->trace;
    roles->stacks = xcalloc(trace->stacks.nodes.count, sizeof *roles->stacks);
    roles->stacks[0].nearest = CODE_NONE;
    for (stack_id id = 1; id < trace->stacks.nodes.count; id++) {
        const struct stack_node *node = trace_node(trace, id);
        const struct source_line *lines = trace_location_lines(trace, node->location);
        struct stack_traits traits = roles->stacks[node->parent];
        for (size_t i = trace_location(trace, node->location)->line_count; i-- > 0;)
            traits = enter_frame(traits, roles->frames[lines[i].frame]);
        roles->stacks[id] = traits;
    }
}

struct code_roles code_roles_create(const struct trace *trace)
{
    struct code_roles roles = {trace, xcalloc(trace->stacks.frames.count, sizeof *roles.frames)};
    struct classifier classifier;
    struct buffer scratch = {0};
    classifier_init(&classifier, trace);
    roles.frames[0].role = CODE_NONE;
    for (frame_id id = 1; id < trace->stacks.frames.count; id++)
        roles.frames[id] = classify(&classifier, id, &scratch);
    classifier_free(&classifier);
    buffer_free(&scratch);
    classify_stacks(&roles);
    return roles;
}

void code_roles_free(struct code_roles *roles)
{
    free(roles->frames);
    free(roles->stacks);
}

stack_id innermost_own_node(const struct code_roles *roles, stack_id stack, frame_id *frame)
{
    for (; roles->stacks[stack].nearest == CODE_OWN; stack = trace_node(roles->trace, stack)->parent) {
        location_id location = trace_node(roles->trace, stack)->location;
        for (size_t i = 0; i < trace_location(roles->trace, location)->line_count; i++) {
            *frame = trace_location_lines(roles->trace, location)[i].frame;
            if (roles->frames[*frame].role == CODE_OWN)
                return stack;
        }
    }
    *frame = 0;
    return 0;
}
