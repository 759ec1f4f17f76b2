// The parts of the proxy that C++ cannot express. See entry.h and lent_state.h.
#include <asm/unistd.h>

// With the number in x8.
.macro load_arguments from
    ldp x4, x5, [\from, 32]
    ldp x0, x1, [\from]
    ldp x2, x3, [\from, 16]
.endm

// With their address in x0.
.macro move_vectors operation
    .irp range, v0.16b-v3.16b, v4.16b-v7.16b, v8.16b-v11.16b, v12.16b-v15.16b, \
                v16.16b-v19.16b, v20.16b-v23.16b, v24.16b-v27.16b, v28.16b-v31.16b
    \operation {\range}, [x0], 64
    .endr
.endm

// See base/own_calls.h.
.macro own_call number
    movz x5, 0x6e61, lsl 48
    movk x5, 0x6769, lsl 32
    mov x8, \number
    svc 0
.endm

.arch_extension simd
.text
.globl _start
_start:
    mov x29, 0
    mov x0, sp
    bl start_proxy

.globl run_on_stack
run_on_stack:
    sub sp, x0, 16
    blr x1

.globl guarded_call, guard_start, guard_end, guard_abort
guarded_call:
    mov x10, x0
    mov x8, x1
    load_arguments x2
    adr x9, guard_end // By this the driver tells a call that Linux has wound back from one that has ended.
guard_start:
    ldr w10, [x10]
    cbnz w10, guard_abort
guard_end:
    svc 0
    ret
guard_abort:
    mov x0, -512 // NAGI_NOT_STARTED
    ret

.globl clone_call
clone_call:
    mov x8, x0
    mov x9, x1
    load_arguments x9
    svc 0
    cbz x0, 1f
    ret
1:  ldr x1, [sp]
    mov x29, 0
    blr x1

.globl return_to_frame, return_from_signal
return_to_frame:
    mov sp, x0
return_from_signal:
    own_call __NR_rt_sigreturn

.globl store_plain_vectors
store_plain_vectors:
    mrs x1, fpsr
    mrs x2, fpcr
    stp w1, w2, [x0], 16
    move_vectors st1
    ret

.globl load_plain_vectors
load_plain_vectors:
    msr fpsr, x1
    msr fpcr, x2
    move_vectors ld1
    ret

// No instruction loads every register and jumps, so the driver does. It knows this call by its place, two
// instructions before enter_from_call.
.globl resume_after_call, last_resuming_step, enter_from_call
resume_after_call:
    ldr w1, [x1]
    ldr w2, [x2]
    and w2, w2, w3
    orr w1, w1, w2
    cbnz w1, 1f
    own_call __NR_getpid
last_resuming_step = . - 4
1:  ret

// From nagi_divert_call(), which has put the program's registers on the stack.
enter_from_call:
    mov x0, sp
    mov x29, 0
    bl serve_utility_call

.section .note.GNU-stack, "", @progbits
