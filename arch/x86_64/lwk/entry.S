// Every way into and out of the LWK. Interrupts stay off inside it, but for the halt of an idle core.

// Offsets in arch::Cpu and nagi_registers. traps.cpp asserts them.
#define KERNEL_STACK 8
#define USER_STACK 16
#define TASK 24
#define CALLEE_SAVED_SIZE 48

#define MACHINE_CHECK_STATUS 0x17a

.macro push_registers
    .irp name, rdi, rsi, rdx, rcx, rax, r8, r9, r10, r11, rbx, rbp, r12, r13, r14, r15
    push %\name
    .endr
.endm

.macro pop_registers
    .irp name, r15, r14, r13, r12, rbp, rbx, r11, r10, r9, r8, rax, rcx, rdx, rsi, rdi
    pop %\name
    .endr
.endm

.macro if_smap instruction
    cmpb $0, has_smap(%rip)
    je 9f
    \instruction
9:
.endm

.section .text.boot, "ax"
.globl boot_entry
boot_entry:
    // Cores start one at a time, and leave this stack before the next.
    lea boot_stack_top(%rip), %rsp
    cld
    call enter_kernel

// Until a core has its own state. The errors stay in their banks.
.globl early_machine_check, early_nmi
early_machine_check:
    .irp name, rax, rcx, rdx
    push %\name
    .endr
    mov $MACHINE_CHECK_STATUS, %ecx
    xor %eax, %eax
    xor %edx, %edx
    wrmsr
    .irp name, rdx, rcx, rax
    pop %\name
    .endr
early_nmi:
    iretq

.text
.globl system_call_entry
system_call_entry:
    swapgs
    mov %rsp, %gs:USER_STACK
    mov %gs:KERNEL_STACK, %rsp
    push $0x2b
    push %gs:USER_STACK
    push %r11
    push $0x33
    push %rcx
    push $-1
    push %rax
    push_registers
    mov %gs:TASK, %rdi
    mov %rsp, %rsi
    call handle_system_call
    test %al, %al
    jz return_to_program

    // Only the result has changed, so the return address is the canonical one that SYSCALL gave.
    add $CALLEE_SAVED_SIZE, %rsp
    .irp name, r11, r10, r9, r8, rax, rcx, rdx, rsi, rdi
    pop %\name
    .endr
    mov 40(%rsp), %rsp
    swapgs
    sysretq

.balign 16
.globl trap_entries
trap_entries:
    // Each leaves the vector above an error code, real or not.
    .set number, 0
    .rept 256
    .balign 16
    .if number != 8 && (number < 10 || number > 14) && number != 17 && number != 21 && number != 29 && number != 30
    push $0
    .endif
    push $number
    .if number == 1
    jmp debug_trap
    .elseif number == 18
    jmp machine_check
    .elseif number == 2 || number == 8
    jmp critical_trap
    .else
    jmp ordinary_trap
    .endif
    .set number, number + 1
    .endr

machine_check:
    testb $3, 24(%rsp)
    jz critical_trap
    jmp move_to_thread_stack

debug_trap:
    // A step over MOV SS arrives late, on the first instruction of the entry code. It means nothing there.
    testb $3, 24(%rsp)
    jz leave_trap
move_to_thread_stack:
    swapgs
    push %rax
    mov %rsp, %rax
    mov %gs:KERNEL_STACK, %rsp
    .irp offset, 56, 48, 40, 32, 24, 16, 8
    push \offset(%rax)
    .endr
    mov (%rax), %rax
    jmp trap_from_program

ordinary_trap:
    testb $3, 24(%rsp)
    jz trap_from_kernel
    swapgs
trap_from_program:
    push_registers
    cld
    if_smap clac
    mov %gs:TASK, %rdi
    mov %rsp, %rsi
    call handle_program_trap
return_to_program:
    swapgs
restore_registers:
    pop_registers
leave_trap:
    add $16, %rsp
    iretq

trap_from_kernel:
    push_registers
    if_smap clac
    mov %rsp, %rdi
    call handle_kernel_trap
    jmp restore_registers

critical_trap:
    push_registers
    cld
    mov %rsp, %rdi
    call handle_critical_trap
    jmp restore_registers

.globl switch_stack
switch_stack:
    .irp name, rbx, rbp, r12, r13, r14, r15
    push %\name
    .endr
    mov %rsp, (%rdi)
    mov %rsi, %rsp
    .irp name, r15, r14, r13, r12, rbp, rbx
    pop %\name
    .endr
    ret

// A new thread's first switch returns here, with its main function in RBX.
.globl thread_entry
thread_entry:
    call *%rbx
    jmp return_to_program

// See kernel/hal/user.h. None of these uses the stack, so a fault can resume at user_access_failed.
.macro copy_body
    if_smap stac
    mov %rdx, %rcx
    shr $3, %rcx
    rep movsq
    mov %edx, %ecx
    and $7, %ecx
    rep movsb
    jmp user_access_done
.endm

.macro vector_body instruction
    mov %esi, %eax
    mov %rsi, %rdx
    shr $32, %rdx
    if_smap stac
    \instruction (%rdi)
    jmp user_access_done
.endm

.globl user_access_start, user_access_without_faults, user_access_failed
.globl copy_user, compare_exchange_user, try_copy_user, try_load_user
.globl save_vectors_to_user, load_vectors_from_user, load_legacy_vectors_from_user
user_access_start:
copy_user:
    copy_body
compare_exchange_user:
    mov (%rsi), %eax
    if_smap stac
    lock cmpxchg %edx, (%rdi)
    mov %eax, (%rsi)
    jmp user_access_done
save_vectors_to_user:
    vector_body xsave64
load_vectors_from_user:
    vector_body xrstor64
load_legacy_vectors_from_user:
    vector_body fxrstor64

user_access_without_faults:
try_copy_user:
    copy_body
try_load_user:
    if_smap stac
    mov (%rdi), %eax
    mov %eax, (%rsi)
user_access_done:
    if_smap clac
    mov $1, %eax
    ret

user_access_failed:
    if_smap clac
    xor %eax, %eax
    ret

.bss
.balign 16
    .skip 8192
boot_stack_top:

.section .note.GNU-stack, "", @progbits
