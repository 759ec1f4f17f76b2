// The functions that the compiler expects of any environment, for the LWK and the proxy. They leave the
// vector registers alone.
.text

.globl memcpy, memmove, memset, memcmp, memchr, strlen, __popcountdi2

memmove:
    sub x3, x0, x1
    cmp x3, x2
    b.hs memcpy
1:  sub x2, x2, #1
    ldrb w3, [x1, x2]
    strb w3, [x0, x2]
    cbnz x2, 1b
    ret

// memmove relies on its going upwards.
memcpy:
    mov x3, x0
    subs x2, x2, #32
    b.lo 2f
1:  ldp x6, x7, [x1, #16]
    ldp x4, x5, [x1], #32
    stp x6, x7, [x3, #16]
    stp x4, x5, [x3], #32
    subs x2, x2, #32
    b.hs 1b
2:  tbz x2, #4, 3f
    ldp x4, x5, [x1], #16
    stp x4, x5, [x3], #16
3:  tbz x2, #3, 4f
    ldr x4, [x1], #8
    str x4, [x3], #8
4:  ands x2, x2, #7
    b.eq 6f
5:  ldrb w4, [x1], #1
    strb w4, [x3], #1
    subs x2, x2, #1
    b.ne 5b
6:  ret

memset:
    and x1, x1, #0xff
    mov x3, #0x0101010101010101
    mul x1, x1, x3
    mov x3, x0
    subs x2, x2, #32
    b.lo 2f
1:  stp x1, x1, [x3, #16]
    stp x1, x1, [x3], #32
    subs x2, x2, #32
    b.hs 1b
2:  tbz x2, #4, 3f
    stp x1, x1, [x3], #16
3:  tbz x2, #3, 4f
    str x1, [x3], #8
4:  ands x2, x2, #7
    b.eq 6f
5:  strb w1, [x3], #1
    subs x2, x2, #1
    b.ne 5b
6:  ret

memcmp:
    mov w3, #0
    cbz x2, 2f
1:  ldrb w3, [x0], #1
    ldrb w4, [x1], #1
    subs w3, w3, w4
    b.ne 2f
    subs x2, x2, #1
    b.ne 1b
2:  mov w0, w3
    ret

memchr:
    cbz x2, 2f
1:  ldrb w3, [x0]
    cmp w3, w1, uxtb
    b.eq 3f
    add x0, x0, #1
    subs x2, x2, #1
    b.ne 1b
2:  mov x0, #0
3:  ret

strlen:
    mov x1, x0
    mov x0, #-1
1:  add x0, x0, #1
    ldrb w2, [x1, x0]
    cbnz w2, 1b
    ret

// libgcc's uses CNT, a vector instruction. This sums pairs of bits, then nibbles, then bytes.
__popcountdi2:
    lsr x1, x0, #1
    and x1, x1, #0x5555555555555555
    sub x0, x0, x1
    lsr x1, x0, #2
    and x1, x1, #0x3333333333333333
    and x0, x0, #0x3333333333333333
    add x0, x0, x1
    add x0, x0, x0, lsr #4
    and x0, x0, #0x0f0f0f0f0f0f0f0f
    mov x1, #0x0101010101010101
    mul x0, x0, x1
    lsr x0, x0, #56
    ret

.section .note.GNU-stack, "", %progbits
