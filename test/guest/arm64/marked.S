// A program that is marked for branch target identification. It calls a function through a pointer, and
// exits with 0. With an argument, it calls past the function's landing pad.
    .globl _start
_start:
    ldr x0, [sp]
    adr x1, function - 4
    add x1, x1, x0, lsl #2
    blr x1
    mov x0, #0
    mov x8, #94 // exit_group
    svc #0

function:
    bti c
    ret

    .section .note.gnu.property, "a"
    .balign 8
    .long 4, 16, 5 // NT_GNU_PROPERTY_TYPE_0
    .asciz "GNU"
    .long 0xc0000000, 4, 1, 0 // GNU_PROPERTY_AARCH64_FEATURE_1_AND, with BTI

    .section .note.GNU-stack, "", @progbits
