// void run_natively(const Start* start): see rig.cpp. Its signal handler comes back through native_return.
.text
.globl run_natively, native_return
run_natively:
    .irp name, rbx, rbp, r12, r13, r14, r15
    push %\name
    .endr
    mov %rsp, native_stack(%rip)
    mov 144(%rdi), %rsi
    mov 152(%rdi), %eax
    xor %edx, %edx
    xrstor64 (%rsi)
    mov %ss, %eax
    push %rax
    push 32(%rdi)
    push 136(%rdi)
    mov %cs, %eax
    push %rax
    push 128(%rdi)
    .set offset, 0
    .irp name, rax, rcx, rdx, rbx, rsi, rbp, rsi, rsi, r8, r9, r10, r11, r12, r13, r14, r15
    mov offset(%rdi), %\name
    .set offset, offset + 8
    .endr
    mov 48(%rdi), %rsi
    mov 56(%rdi), %rdi
    iretq

native_return:
    mov native_stack(%rip), %rsp
    fninit
    ldmxcsr first_control(%rip)
    .irp name, r15, r14, r13, r12, rbp, rbx
    pop %\name
    .endr
    ret

.data
native_stack:
    .quad 0
first_control:
    .long 0x1f80

.section .note.GNU-stack, "", @progbits
