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

.section .note.GNU-stack, "", @progbits
