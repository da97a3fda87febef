// Frames as hand-written assembly makes them, with no call-frame information. `run` calls each shape, and each
// calls `leaf`, so that it is unwound both as the innermost frame and as a caller.
#ifndef ROUNDS
#define ROUNDS 3
#endif
    .text

leaf:
    mov $ROUNDS, %ecx
1:  dec %ecx
    jnz 1b
    ret

// As in OpenBLAS: registers are saved by moves, and rbx keeps the stack pointer.
aligned_with_register:
    sub $0x60, %rsp
    mov %rbx, (%rsp)
    mov %rbp, 8(%rsp)
    mov %rsp, %rbx
    sub $0x700, %rsp
    and $-256, %rsp
    mov $1, %ebp
    call leaf
    mov %rbx, %rsp
    mov (%rsp), %rbx
    mov 8(%rsp), %rbp
    add $0x60, %rsp
    ret

// As in x264: the stack pointer is kept in the frame, and a call need not be aligned.
aligned_with_slot:
    push %rbx
    push %rbp
    push %r12
    mov %rsp, %rax
    and $-32, %rsp
    sub $0x48, %rsp
    mov %rax, 0x40(%rsp)
    xor %eax, %eax
    xor %ebp, %ebp
    xor %ebx, %ebx
    call leaf
    mov 0x40(%rsp), %rsp
    pop %r12
    pop %rbp
    pop %rbx
    ret

// As in libjpeg-turbo.
pops_the_stack_pointer:
    push %rbp
    mov %rsp, %rax
    sub $4, %rsp
    and $-16, %rsp
    mov %rax, (%rsp)
    mov %rsp, %rbp
    lea -0x20(%rbp), %rsp
    push %rbx
    mov $1, %ebx
    call leaf
    pop %rbx
    mov %rbp, %rsp
    pop %rsp
    pop %rbp
    ret

// A jump through a register, a path that never returns, data among the code, and a tail call.
branches:
    push %rbp
    mov $1, %ebp
    lea 2f(%rip), %rax
    test %ebp, %ebp
    jz 1f
    jmp *%rax
1:  call abort@plt
2:  call leaf
    pop %rbp
    jmp leaf
    .byte 0x06, 0xc3, 0x50, 0x90

// As V8's built-in functions do. After the jump is a function that is known by its return.
drops_its_frame:
    push %rbp
    mov %rsp, %rbp
    sub $0x20, %rsp
    call leaf
    mov (%rbp), %rbp
    add $0x28, %rsp
    jmp 1f
1:  ret

// Its own frame can be found only if theirs restore rbp.
    .globl run
run:
    push %rbp
    mov %rsp, %rbp
    and $-64, %rsp
    call aligned_with_register
    call aligned_with_slot
    call pops_the_stack_pointer
    call branches
    call drops_its_frame
    leave
    ret

    .section .note.GNU-stack, "", @progbits
