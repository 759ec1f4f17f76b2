// The parts of the proxy that C++ cannot express. See entry.h.
#include <asm/unistd.h>

.text
.globl _start
_start:
    xor %ebp, %ebp
    mov %rsp, %rdi
    call start_proxy

.globl run_on_stack
run_on_stack:
    lea -16(%rdi), %rsp
    call *%rsi

.globl guarded_call, guard_start, guard_end, guard_abort
guarded_call:
    mov %rdi, %r11
    mov %rsi, %rax
    mov (%rdx), %rdi
    mov 8(%rdx), %rsi
    mov 24(%rdx), %r10
    mov 32(%rdx), %r8
    mov 40(%rdx), %r9
    mov 16(%rdx), %rdx
guard_start:
    cmpl $0, (%r11)
    jne guard_abort
guard_end:
    syscall
    ret
guard_abort:
    mov $-512, %rax // NAGI_NOT_STARTED
    ret

.globl return_from_signal
return_from_signal:
    movabs $0x6e616769 << 32, %r9 // own_mark
    mov $__NR_rt_sigreturn, %eax
    syscall

.globl return_to_context
return_to_context:
    mov %rdi, %rsp
    jmp return_from_signal

// From nagi_divert_call(). It lays the registers out as a signal's frame has them.
.globl enter_from_call
enter_from_call:
    pushq $0
    pushq $0x33
    movw $0x2b, 6(%rsp)
    pushfq
    push %rcx
    push %r11
    mov 16(%rsp), %r11
    .irp name, rcx, rax, rdx, rbx, rbp, rsi, rdi, r15, r14, r13, r12, r11, r10, r9, r8
    push %\name
    .endr
    cld
    mov %rsp, %rdi
    call serve_utility_call

// A signal's frame goes below the stack pointer, and so spares the registers that are still to be loaded.
.globl resume_after_call, last_resuming_step
resume_after_call:
    cmpl $0, (%rsi)
    jne 1f
    test %ecx, (%rdx)
    jnz 1f
    pushq 17 * 8(%rdi)
    popfq
    mov %rdi, %rsp
    .set index, 0
    .irp name, r8, r9, r10, r11, r12, r13, r14, r15, rdi, rsi, rbp, rbx, rdx, rax
    mov index * 8(%rsp), %\name
    .set index, index + 1
    .endr
    mov 16 * 8(%rsp), %rcx
    mov 15 * 8(%rsp), %rsp
last_resuming_step:
    jmp *%rcx
1:  ret

.section .note.GNU-stack, "", @progbits
