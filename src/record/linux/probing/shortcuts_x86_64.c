#include <errno.h>
#include <unistd.h>

#include "record/linux/bpf/return_stub_x86_64.h"
#include "record/linux/probing/loaded_file.h"
#include "record/linux/probing/padding.h"
#include "record/linux/probing/shortcuts.h"
#include "symbols/encoding_x86_64.h"

#define TEXT_OF(value) #value
#define FOR_ASSEMBLER(name) __asm__(".set " #name ", " TEXT_OF(name))

FOR_ASSEMBLER(STUB_SYSCALL);
FOR_ASSEMBLER(STUB_SIZE);
FOR_ASSEMBLER(STUB_MARK);

// It keeps every register and flag, and leaves the stack pointer alone, as a signal does not touch the 128
// bytes below it. The system call's argument is the return address.
__asm__(".pushsection .rodata\n"
        "return_stub: mov %rcx, -8(%rsp)\n"
        "  movzbl 0(%rip), %ecx\n"
        "return_stub_after_switch: lea -0xcc(%rcx), %ecx\n"
        "  jrcxz 2f\n"
        "1:mov -8(%rsp), %rcx\n"
        "  ret\n"
        "2:mov %rax, -16(%rsp)\n"
        "  mov %r11, -24(%rsp)\n"
        "  mov %rdi, -32(%rsp)\n"
        "  mov (%rsp), %rdi\n"
        "  mov $STUB_SYSCALL, %eax\n"
        "  syscall\n"
        "  mov -16(%rsp), %rax\n"
        "  mov -24(%rsp), %r11\n"
        "  mov -32(%rsp), %rdi\n"
        "  jmp 1b\n"
        "  .org return_stub + STUB_SIZE - 8, 0xcc\n"
        "  .quad STUB_MARK\n"
        ".popsection");
__attribute__((visibility("hidden"))) extern const uint8_t return_stub[STUB_SIZE], return_stub_after_switch[];

// Bytes to write, at an address that the file was linked for.
struct edit {
    uint64_t address;
    size_t size;
    uint8_t bytes[STUB_SIZE], original[STUB_SIZE];
};

// In the order of writing: nothing leads to any of them until the last, which is one byte.
enum {
    EDIT_STUB,
    EDIT_NEAR_JUMP,
    EDIT_SHORT_DISTANCE,
    EDIT_RETURN,
    EDITS
};

static uint64_t page_end(uint64_t address)
{
    return (address + STUB_PAGE_SIZE - 1) / STUB_PAGE_SIZE * STUB_PAGE_SIZE;
}

bool shortcuts_suit(const struct elf_image *code)
{
    const struct elf_segment *first = &code->loads[0];
    return code->load_count > 0 && first->offset == 0 && !(first->flags & ELF_SEGMENT_IS_WRITABLE) &&
           code->data[SHORTCUT_SWITCH_OFFSET] == 0 && code->data[SHORTCUT_SWITCH_OFFSET + 1] == 0 &&
           kernel_is_at_least("6.18") && syscall(STUB_SYSCALL) < 0 && errno != ENOSYS;
}

static uint64_t switch_address(const struct elf_image *code)
{
    return code->loads[0].address + SHORTCUT_SWITCH_OFFSET;
}

// The stub goes in what is left of the last page of the return's segment.
static bool plan_stub(const struct elf_image *code, uint64_t site, struct edit *edit)
{
    const struct elf_segment *segment = code->loads, *last = code->loads + code->load_count - 1;
    while (segment < last && site - segment->address >= segment->file_size)
        segment++;
    uint64_t end = page_end(segment->address + segment->file_size), start = end - STUB_SIZE;
    uint64_t offset = segment->offset + start - segment->address;
    if (start < segment->address + segment->memory_size || (segment < last && segment[1].address < end) ||
        end - switch_address(code) > INT32_MAX || offset > code->size || code->size - offset < STUB_SIZE)
        return false;
    *edit = (struct edit){start, STUB_SIZE};
    memcpy(edit->original, code->data + offset, STUB_SIZE);
    memcpy(edit->bytes, return_stub, STUB_SIZE);
    size_t after_switch = (uintptr_t)return_stub_after_switch - (uintptr_t)return_stub;
    int32_t distance = (int32_t)(switch_address(code) - (start + after_switch));
    memcpy(edit->bytes + after_switch - sizeof distance, &distance, sizeof distance);
    return true;
}

// Padding's first byte may hold a short jump's distance, and its last five a near jump that any return
// within reach can share. So no two shortcuts want different bytes in one place. Elsewhere in a function,
// a signal handler that walks the stack from the near jump would follow the wrong unwind rule, and crash.
static uint64_t find_near_jump(const struct landings *landings, uint64_t site)
{
    padding_array around = {0};
    padding_find(landings, site - MIN(site, SHORT_JUMP_REACH + 2 * PADDING_ALIGNMENT),
                 site + SHORT_JUMP_REACH, &around);
    uint64_t found = 0;
    bool is_padded = false;
    ARRAY_EACH (padding, &around) {
        uint64_t place = padding->end - sizeof(struct near_jump);
        int64_t distance = (int64_t)(place - site - SHORT_JUMP_SIZE);
        bool is_own = padding->start == site + 1;
        is_padded |= is_own;
        if ((is_own || !padding->is_in_function) && place > padding->start && distance == (int8_t)distance)
            found = place;
    }
    array_free(&around);
    return is_padded ? found : 0;
}

static struct edit edit_of(const struct elf_image *code, uint64_t address, const void *bytes, size_t size)
{
    struct edit edit = {address, size};
    struct cursor original = elf_image_bytes_at(code, address);
    memcpy(edit.bytes, bytes, size);
    memcpy(edit.original, original.data + original.pos, size);
    return edit;
}

// Of the one-byte kind.
static bool find_return(const struct elf_image *code, uint64_t file_offset, uint64_t *site)
{
    return file_offset < code->size && code->data[file_offset] == OPCODE_RETURN &&
           elf_image_offset_to_address(code, file_offset, site);
}

static bool plan_edits(const struct landings *landings, uint64_t site, struct edit edits[EDITS])
{
    const struct elf_image *code = landings->image;
    uint64_t place = find_near_jump(landings, site);
    if (!place || !plan_stub(code, site, &edits[EDIT_STUB]))
        return false;
    struct near_jump jump = {OPCODE_NEAR_JUMP, (int32_t)(edits[EDIT_STUB].address - place - sizeof jump)};
    edits[EDIT_NEAR_JUMP] = edit_of(code, place, &jump, sizeof jump);
    edits[EDIT_SHORT_DISTANCE] = edit_of(code, site + 1, &(uint8_t){place - site - SHORT_JUMP_SIZE}, 1);
    edits[EDIT_RETURN] = (struct edit){site, 1, {OPCODE_SHORT_JUMP}, {OPCODE_BREAKPOINT}};
    return true;
}

static bool holds(const struct loaded_file *file, uint64_t address, const uint8_t *bytes, size_t size)
{
    uint8_t found[STUB_SIZE];
    return loaded_file_read(file, address, found, size) && memcmp(found, bytes, size) == 0;
}

static bool is_switched_on(const struct loaded_file *file, const struct elf_image *code)
{
    return holds(file, switch_address(code), &(uint8_t){OPCODE_BREAKPOINT}, 1);
}

// Nothing is written unless every place holds what the file does, or what another shortcut has put there.
static void apply(const struct loaded_file *file, const struct edit edits[EDITS])
{
    bool is_due[EDITS];
    for (int i = 0; i < EDITS; i++) {
        is_due[i] = !holds(file, edits[i].address, edits[i].bytes, edits[i].size);
        if (is_due[i] && !holds(file, edits[i].address, edits[i].original, edits[i].size))
            return;
    }
    for (int i = 0; i < EDITS; i++)
        if (is_due[i] && !loaded_file_write(file, edits[i].address, edits[i].bytes, edits[i].size))
            return;
}

// A tracer would stop the thread at each of the stub's system calls, and a sandbox might refuse them.
static bool is_traced(uint32_t pid)
{
    struct buffer status = {0};
    bool is_free =
        procfs_read_process(&status, pid, "status") && strstr(buffer_text(&status), "\nTracerPid:\t0\n");
    buffer_free(&status);
    return !is_free;
}

void shortcut_write(const struct binary *binary, const struct landings *landings, uint64_t file_offset,
                    uint32_t pid)
{
    uint64_t site;
    struct edit edits[EDITS];
    struct loaded_file file;
    if (!find_return(&binary->code, file_offset, &site) || is_traced(pid) ||
        !plan_edits(landings, site, edits) || !loaded_file_open(binary, pid, &file))
        return;
    if (is_switched_on(&file, &binary->code))
        apply(&file, edits);
    loaded_file_close(&file);
}

void shortcuts_remove(const struct binary *binary, const u64_array *file_offsets, uint32_t pid)
{
    struct loaded_file file;
    if (!loaded_file_open(binary, pid, &file))
        return;
    ARRAY_EACH (offset, file_offsets) {
        uint64_t site;
        if (find_return(&binary->code, *offset, &site) &&
            holds(&file, site, &(uint8_t){OPCODE_SHORT_JUMP}, 1) && !is_switched_on(&file, &binary->code))
            loaded_file_write(&file, site, &(uint8_t){OPCODE_RETURN}, 1);
    }
    loaded_file_close(&file);
}
