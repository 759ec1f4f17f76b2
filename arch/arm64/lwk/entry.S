// Every way into and out of the LWK. Interrupts are unmasked inside it, for the alarm's sake: see traps.cpp.
#include "arch/arm64/lwk/vectors.inc"

// Offsets in CpuState and nagi_registers. traps.cpp asserts them.
#define TASK 0
#define CRASH_STACK 16
#define HOLDS_INTERRUPTS 24
#define VECTOR_LENGTH 26
#define SAVED_X30 240
#define SAVED_PC 256
#define SYNDROME 272
#define FIRST_ARGUMENT 288
#define FRAME_SIZE 304

#define CLASS_OF_A_CALL 0x15
#define CLASS_OF_A_KERNEL_ABORT 0x25
#define TRANSLATION_FAULT 1
#define ERRORS_AND_INTERRUPTS 6

.macro pairs instruction, first, second, rest:vararg
    \instruction x\first, x\second, [sp, #8 * \first]
    .ifnb \rest
    pairs \instruction, \rest
    .endif
.endm

.macro caller_saved instruction
    pairs \instruction, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19
.endm

.macro callee_saved instruction
    pairs \instruction, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29
.endm

// Leaves x0 and x8 as they were.
.macro push_registers
    sub sp, sp, #FRAME_SIZE
    caller_saved stp
    callee_saved stp
    mrs x2, sp_el0
    mrs x3, elr_el1
    mrs x4, spsr_el1
    stp x30, x2, [sp, #SAVED_X30]
    stp x3, x4, [sp, #SAVED_PC]
.endm

.macro note_syndrome
    mrs x2, esr_el1
    mrs x3, far_el1
    stp x2, x3, [sp, #SYNDROME]
.endm

// With all exceptions masked, and the callee-saved registers as they should be.
.macro return_from_exception
    ldp x30, x2, [sp, #SAVED_X30]
    ldp x3, x4, [sp, #SAVED_PC]
    msr sp_el0, x2
    msr elr_el1, x3
    msr spsr_el1, x4
    caller_saved ldp
    add sp, sp, #FRAME_SIZE
    eret
    // Some processors speculate past it.
    dsb nsh
    isb
.endm

.macro vector target
    .balign 128
    b \target
.endm

.section .text.boot, "ax"
.globl boot_entry
boot_entry:
    // Cores start one at a time, and leave this stack before the next.
    adrp x3, boot_stack_top
    add sp, x3, #:lo12:boot_stack_top
    msr tpidr_el1, xzr
    bl enter_kernel

.text
.balign 2048
.globl exception_vectors
exception_vectors:
    // The LWK never uses SP_EL0, and nothing sends it an FIQ.
    .rept 4
    vector fatal_exception
    .endr

    vector exception_in_kernel
    vector interrupt_in_kernel
    vector fatal_exception
    vector error_in_kernel

    vector exception_in_program
    vector interrupt_in_program
    vector fatal_exception
    vector error_in_program

    // No program runs in AArch32.
    .rept 4
    vector fatal_exception
    .endr

// While a program runs, SP_EL1 is the top of its thread's stack.
exception_in_program:
    push_registers
    mrs x2, esr_el1
    mrs x5, tpidr_el1
    lsr w3, w2, #26
    cmp w3, #CLASS_OF_A_CALL
    b.ne fault_in_program

    mov x2, #-1
    str x2, [sp, #SYNDROME]
    stp x0, x8, [sp, #FIRST_ARGUMENT]
    msr daifclr, #ERRORS_AND_INTERRUPTS
    ldrh w2, [x5, #VECTOR_LENGTH]
    cbz w2, 1f
    discard_sve_state w2
1:  ldr x0, [x5, #TASK]
    mov x1, sp
    bl handle_system_call
    tbnz w0, #0, return_with_result

return_to_program:
    callee_saved ldp
return_with_result:
    msr daifset, #15
    mrs x0, tpidr_el1
    ldrb w1, [x0, #HOLDS_INTERRUPTS]
    cbnz w1, 2f
1:  return_from_exception
2:  bl let_interrupts_go
    b 1b

fault_in_program:
    mrs x3, far_el1
    stp x2, x3, [sp, #SYNDROME]
    msr daifclr, #ERRORS_AND_INTERRUPTS
    ldr x0, [x5, #TASK]
    mov x1, sp
    bl handle_program_exception
    b return_to_program

interrupt_in_program:
    push_registers
    str xzr, [sp, #SYNDROME]
    mov x0, sp
    bl handle_program_interrupt
    b return_to_program

error_in_program:
    push_registers
    note_syndrome
    mov x0, sp
    bl handle_error
    b return_to_program

// The only one that may be survived is a fault on a program's memory. A fault on the LWK's own may be on the
// stack, so nothing is stored before that is settled. TPIDRRO_EL0 is zero for every program.
exception_in_kernel:
    msr tpidrro_el0, x0
    mrs x0, far_el1
    tbnz x0, #55, fault_in_own_memory
    mrs x0, tpidrro_el0
    msr tpidrro_el0, xzr
    push_registers
    note_syndrome
    msr daifclr, #ERRORS_AND_INTERRUPTS
    mov x0, sp
    bl handle_kernel_exception
    msr daifset, #15
return_to_kernel:
    return_from_exception

// A walk may miss an entry that has just been written.
fault_in_own_memory:
    at s1e1r, x0
    isb
    mrs x0, par_el1
    tbnz x0, #0, 1f
    mrs x0, esr_el1
    lsr w0, w0, #26
    cmp w0, #CLASS_OF_A_KERNEL_ABORT
    b.ne 1f
    mrs x0, esr_el1
    ubfx w0, w0, #2, #4
    cmp w0, #TRANSLATION_FAULT
    b.ne 1f
    mrs x0, tpidrro_el0
    msr tpidrro_el0, xzr
    eret

fatal_exception:
    msr tpidrro_el0, x0
1:  mov x0, sp
    msr sp_el0, x0
    mrs x0, tpidr_el1
    ldr x0, [x0, #CRASH_STACK]
    mov sp, x0
    mrs x0, tpidrro_el0
    push_registers
    note_syndrome
    mov x0, sp
    bl handle_fatal_exception

interrupt_in_kernel:
    push_registers
    str xzr, [sp, #SYNDROME]
    mov x0, sp
    bl handle_kernel_interrupt
    b return_to_kernel

error_in_kernel:
    push_registers
    note_syndrome
    mov x0, sp
    bl handle_error
    b return_to_kernel

.macro switch_frame instruction
    \instruction x19, x20, [sp]
    \instruction x21, x22, [sp, #16]
    \instruction x23, x24, [sp, #32]
    \instruction x25, x26, [sp, #48]
    \instruction x27, x28, [sp, #64]
    \instruction x29, x30, [sp, #80]
.endm

.globl switch_stack
switch_stack:
    sub sp, sp, #96
    switch_frame stp
    mov x2, sp
    str x2, [x0]
    mov sp, x1
    switch_frame ldp
    add sp, sp, #96
    ret

// A new thread's first switch returns here, with its main function in x19.
.globl thread_entry
thread_entry:
    blr x19
    b return_to_program

.bss
.balign 16
    .skip 8192
boot_stack_top:

.section .note.GNU-stack, "", %progbits
