// Exits with 0 if it starts with no old data in any register, and otherwise with 1.
    .globl _start
_start:
    .irp register, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15
    or %\register, %rax
    .endr
    .irp selector, ds, es, fs, gs
    mov %\selector, %ebx
    or %rbx, %rax
    .endr
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7
    movq %mm\n, %rbx
    or %rbx, %rax
    .endr
    .irp n, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    vorps %ymm\n, %ymm0, %ymm0
    .endr
    vptest %ymm0, %ymm0
    setnz %bl
    or %bl, %al
    xor %edi, %edi
    test %rax, %rax
    setnz %dil
    mov $231, %eax // exit_group
    syscall

    .section .note.GNU-stack, "", @progbits
