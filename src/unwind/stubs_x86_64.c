#include "unwind/stubs_x86_64.h"

#include "symbols/function_table.h"
#include "symbols/sorted.h"

enum {
    ANY_BYTE = '?', // in a pattern
    ENTRY_CODE_SIZE = 64,
    PLT_ENTRY_SIZE = 16,
    PLT_HEADER_PUSH_END = 6,
    PLT_PUSH_END = 11,
    PLT_PUSH_END_WITH_ENDBR = 9,
    HELPERS_SIZE_MAX = 320,
    DESTRUCTOR_SIZE_MAX = 80,
    SAVED_BP_SLOT = 2,
};

static const char endbr[] = "\xf3\x0f\x1e\xfa";

struct stub_row {
    uint64_t start, size;
    uint32_t rule;
};
typedef ARRAY(struct stub_row) stub_rows;

static uint32_t words_above_sp(uint32_t words, uint32_t bp_slot)
{
    return unwind_rule_make(UNWIND_FROM_SP, bp_slot, UNWIND_SLOT_UNCHANGED, words);
}

// The rule holds until the next mark. A stub's last mark is UNWIND_NONE.
static void mark(stub_rows *stubs, uint64_t address, uint32_t rule)
{
    if (stubs->count && array_last(stubs)->rule != UNWIND_NONE)
        array_last(stubs)->size = address - array_last(stubs)->start;
    array_push(stubs, (struct stub_row){.start = address, .rule = rule});
}

// Moves past the pattern if the code begins with it.
static bool take_code(struct cursor *code, const char *pattern)
{
    struct cursor in = *code;
    for (; *pattern; pattern++) {
        if (cursor_u8(&in) != (uint8_t)*pattern && *pattern != ANY_BYTE)
            return false;
    }
    if (!in.failed)
        *code = in;
    return !in.failed;
}

// Moves past the pattern's first occurrence within `reach` bytes.
static bool find_code(struct cursor *code, const char *pattern, size_t reach)
{
    for (struct cursor in = *code; cursor_left(&in) && in.pos - code->pos < reach; cursor_skip(&in, 1)) {
        if (take_code(&in, pattern)) {
            *code = in;
            return true;
        }
    }
    return false;
}

// A library's entry address may be any code, so the instructions decide.
static void mark_entry(const struct elf_image *image, stub_rows *stubs)
{
    static const char *const beginnings[] = {
        "\x48\x89\xe7", // mov %rsp, %rdi
        "\x31\xed",     // xor %ebp, %ebp
        "\x48\x31\xed", // xor %rbp, %rbp
    };
    struct cursor code = elf_image_bytes_at(image, image->entry);
    (void)take_code(&code, endbr);
    for (size_t i = 0; i < COUNT_OF(beginnings); i++) {
        if (take_code(&code, beginnings[i])) {
            mark(stubs, image->entry, UNWIND_OUTERMOST);
            mark(stubs, image->entry + MIN(ENTRY_CODE_SIZE, code.size), UNWIND_NONE);
            return;
        }
    }
}

static void mark_plt(const struct elf_section *section, stub_rows *stubs)
{
    struct cursor code = section->bytes;
    if (take_code(&code, "\xff\x35")) { // push GOT+8(%rip): the header that binds lazily
        cursor_seek(&code, PLT_ENTRY_SIZE);
        uint32_t push_end = take_code(&code, endbr) ? PLT_PUSH_END_WITH_ENDBR : PLT_PUSH_END;
        mark(stubs, section->address, words_above_sp(2, UNWIND_SLOT_UNCHANGED));
        mark(stubs, section->address + PLT_HEADER_PUSH_END, words_above_sp(3, UNWIND_SLOT_UNCHANGED));
        mark(stubs, section->address + PLT_ENTRY_SIZE, unwind_rule_make(UNWIND_PLT, 0, 0, push_end));
    } else {
        mark(stubs, section->address, words_above_sp(1, UNWIND_SLOT_UNCHANGED));
    }
    mark(stubs, section->address + section->size, UNWIND_NONE);
}

static void mark_init(const struct elf_section *section, stub_rows *stubs)
{
    struct cursor code = section->bytes;
    (void)take_code(&code, endbr);
    if (!take_code(&code, "\x48\x83\xec\x08") && !take_code(&code, "\x50")) // sub $8, %rsp; push %rax
        return;
    uint64_t end = section->address + section->size;
    mark(stubs, section->address, words_above_sp(1, UNWIND_SLOT_UNCHANGED));
    mark(stubs, section->address + code.pos, words_above_sp(2, UNWIND_SLOT_UNCHANGED));
    mark(stubs, end - 1, words_above_sp(1, UNWIND_SLOT_UNCHANGED)); // ret
    mark(stubs, end, UNWIND_NONE);
}

// gcc's crtbegin.o has four functions in a row. Only __do_global_dtors_aux has a frame.
static bool mark_gcc_helpers(struct cursor code, uint64_t address, stub_rows *stubs)
{
    // cmpb $0, completed(%rip); jne; push %rbp
    if (!find_code(&code, "\x80\x3d?????\x75?\x55", HELPERS_SIZE_MAX))
        return false;
    size_t push_end = code.pos;
    if (!find_code(&code, "\x01\x5d\xc3", DESTRUCTOR_SIZE_MAX)) // the end of movb $1; pop %rbp; ret
        return false;
    mark(stubs, address, words_above_sp(1, UNWIND_SLOT_UNCHANGED));
    mark(stubs, address + push_end, words_above_sp(2, SAVED_BP_SLOT));
    mark(stubs, address + code.pos - 1, words_above_sp(1, UNWIND_SLOT_UNCHANGED));
    size_t end = code.pos;
    if (find_code(&code, "\xf3\x0f\x1e\xfa\xe9????", DESTRUCTOR_SIZE_MAX) || // frame_dummy, with either jmp
        find_code(&code, "\xf3\x0f\x1e\xfa\xeb?", DESTRUCTOR_SIZE_MAX))
        end = code.pos;
    mark(stubs, address + end, UNWIND_NONE);
    return true;
}

static void find_gcc_helpers(const struct elf_image *image, const struct rows *rows, stub_rows *stubs)
{
    struct elf_section text;
    if (!elf_image_find_section(image, ".text", &text))
        return;
    uint64_t text_offset = (uint64_t)(text.bytes.data - image->data), released_at = 0;
    for (size_t i = 0; i < rows->list.count; i++) {
        if (rows->list.items[i].rule != UNWIND_NONE)
            continue;
        elf_image_release_in_passing(image, &released_at, rows->list.items[i].offset);
        uint64_t start = MAX(rows->list.items[i].offset, text_offset) - text_offset;
        uint64_t end = i + 1 < rows->list.count ? rows->list.items[i + 1].offset : UINT32_MAX;
        end = MIN(MAX(end, text_offset) - text_offset, text.bytes.size);
        if (end > start + DESTRUCTOR_SIZE_MAX &&
            mark_gcc_helpers(cursor_over(text.bytes.data + start, end - start), text.address + start, stubs))
            return;
    }
}

// glibc describes clone only up to its system call, since two threads return from that.
static void mark_clone(const struct elf_image *image, const struct rows *rows, stub_rows *stubs)
{
    for (size_t i = 0; i + 1 < rows->list.count; i++) {
        const struct unwind_row *gap = &rows->list.items[i];
        uint64_t address = 0;
        if (gap->rule != UNWIND_NONE || gap[1].rule != UNWIND_OUTERMOST ||
            !elf_image_offset_to_address(image, gap->offset, &address))
            continue;
        struct cursor code = elf_image_bytes_at(image, address);
        if (take_code(&code, "\x0f\x05")) { // syscall
            mark(stubs, address, unwind_rule_make(UNWIND_CLONED, 0, 0, 1));
            mark(stubs, address + gap[1].offset - gap->offset, UNWIND_NONE);
        }
    }
}

// glibc's makecontext plants a return address at the first byte of __start_context, so the "call" before it
// lies in padding.
static void mark_context_start(const struct elf_image *image, const struct rows *rows, stub_rows *stubs)
{
    uint64_t released_at = 0;
    for (size_t i = 1; i < rows->list.count; i++) {
        const struct unwind_row *first = &rows->list.items[i];
        uint64_t address = 0;
        if (first[-1].rule != UNWIND_NONE || !elf_image_offset_to_address(image, first->offset, &address))
            continue;
        elf_image_release_in_passing(image, &released_at, first->offset);
        struct cursor code = elf_image_bytes_at(image, address);
        (void)take_code(&code, endbr);
        if (take_code(&code, "\x48\x89\xdc")) { // mov %rbx, %rsp
            mark(stubs, address - 1, UNWIND_OUTERMOST);
            mark(stubs, address, UNWIND_NONE);
        }
    }
}

// A static program exports nothing, but then it asks for no version of a library either.
static bool may_hold_glibc(const struct elf_image *image)
{
    struct elf_section versions;
    return elf_exported_address(image, "makecontext") ||
           !elf_image_find_section(image, ".gnu.version_r", &versions);
}

static void mark_sections(const struct elf_image *image, stub_rows *stubs)
{
    static const char *const plt_names[] = {".plt", ".plt.got", ".plt.sec", ".iplt"};
    struct elf_section section;
    for (size_t i = 0; i < COUNT_OF(plt_names); i++) {
        if (elf_image_find_section(image, plt_names[i], &section))
            mark_plt(&section, stubs);
    }
    if (elf_image_find_section(image, ".init", &section))
        mark_init(&section, stubs);
    if (elf_image_find_section(image, ".fini", &section))
        mark_init(&section, stubs);
}

void stubs_compile(const struct elf_image *image, struct rows *rows)
{
    stub_rows stubs = {0};
    mark_entry(image, &stubs);
    mark_sections(image, &stubs);
    find_gcc_helpers(image, rows, &stubs);
    mark_clone(image, rows, &stubs);
    if (may_hold_glibc(image))
        mark_context_start(image, rows, &stubs);
    sort_by_start(&stubs);
    struct rows filler = {0};
    ARRAY_EACH (stub, &stubs) {
        if (stub->size && rows_begin(&filler, image, stub->start, stub->size)) {
            rows_add(&filler, stub->start, stub->rule);
            rows_end(&filler);
        }
    }
    rows_fill_gaps(rows, &filler);
    array_free(&stubs);
}
