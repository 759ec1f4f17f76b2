// The parts of the proxy that C++ cannot express. See entry.h.
#include <asm/unistd.h>

// With the number in x8.
.macro load_arguments from
    ldp x4, x5, [\from, 32]
    ldp x0, x1, [\from]
    ldp x2, x3, [\from, 16]
.endm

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
    mov x9, x0
    mov x8, x1
    load_arguments x2
guard_start:
    ldr w9, [x9]
    cbnz w9, guard_abort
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

.globl return_from_signal
return_from_signal:
    movz x5, 0x6e61, lsl 48 // own_mark
    movk x5, 0x6769, lsl 32
    mov x8, __NR_rt_sigreturn
    svc 0

.section .note.GNU-stack, "", @progbits
