// See kernel/hal/user.h. None of these uses the stack, so a fault can resume at user_access_failed.
//
// LDTR and STTR have a program's rights, so PAN stays on, and a processor without it is as safe.
// Exclusive and vector accesses have no such form. But the LWK has no more right to a program's page than that.
#include "arch/arm64/lwk/vectors.inc"

.macro block_in size, done=0
    .if \done < \size
    ldtr x3, [x1, #\done]
    ldtr x4, [x1, #\done + 8]
    stp x3, x4, [x0], #16
    block_in \size, (\done + 16)
    .else
    add x1, x1, #\size
    .endif
.endm

.macro block_out size, done=0
    .if \done < \size
    ldp x3, x4, [x1], #16
    sttr x3, [x0, #\done]
    sttr x4, [x0, #\done + 8]
    block_out \size, (\done + 16)
    .else
    add x0, x0, #\size
    .endif
.endm

.macro piece bit, load, store, register
    tbz x2, #\bit, 9f
    \load \register, [x1]
    \store \register, [x0]
    add x0, x0, #1 << \bit
    add x1, x1, #1 << \bit
9:
.endm

// x2 is what is left, less the block that is tried next. The long one is for the vectors in signal frames.
.macro copy_body block, load, store
    subs x2, x2, #32
    b.lo 2f
    subs x2, x2, #256 - 32
    b.lo 5f
4:  \block 256
    subs x2, x2, #256
    b.hs 4b
5:  adds x2, x2, #256 - 32
    b.lo 2f
1:  \block 32
    subs x2, x2, #32
    b.hs 1b
2:  tbz x2, #4, 3f
    \load x3, [x1]
    \load x4, [x1, #8]
    \store x3, [x0]
    \store x4, [x0, #8]
    add x0, x0, #16
    add x1, x1, #16
3:  piece 3, \load, \store, x3
    piece 2, \load, \store, w3
    piece 1, \load\()h, \store\()h, w3
    piece 0, \load\()b, \store\()b, w3
    mov w0, #1
    ret
.endm

// MSR PAN, which a processor without it does not know.
.macro set_pan value
    adrp x3, has_pan
    ldrb w3, [x3, #:lo12:has_pan]
    cbz w3, 9f
    .inst 0xd500409f | \value << 8
9:
.endm

.macro vectors_body instruction
    set_pan 0
    long_vectors \instruction
    predicates \instruction
    set_pan 1
    mov w0, #1
    ret
.endm

.text
.globl user_access_start, user_access_without_faults, user_access_failed
.globl copy_from_program, copy_to_program, compare_exchange_user
.globl copy_vectors_from_program, copy_vectors_to_program
.globl try_copy_from_program, try_copy_to_program, try_load_user

user_access_start:
copy_from_program:
    copy_body block_in, ldtr, str
copy_to_program:
    copy_body block_out, ldr, sttr

// As on Linux, it is a full barrier.
compare_exchange_user:
    ldr w5, [x1]
    set_pan 0
1:  ldxr w4, [x0]
    cmp w4, w5
    b.ne 2f
    stlxr w6, w2, [x0]
    cbnz w6, 1b
2:  dmb ish
    set_pan 1
    str w4, [x1]
    mov w0, #1
    ret

copy_vectors_from_program:
    vectors_body ldr
copy_vectors_to_program:
    vectors_body str

user_access_without_faults:
try_copy_from_program:
    copy_body block_in, ldtr, str
try_copy_to_program:
    copy_body block_out, ldr, sttr
try_load_user:
    ldtr w2, [x0]
    str w2, [x1]
    mov w0, #1
    ret

user_access_failed:
    set_pan 1
    mov w0, #0
    ret

.section .note.GNU-stack, "", %progbits
