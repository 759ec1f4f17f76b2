// Exits with 0 if it starts with no old data in any register, and otherwise with 1.
#define LOW 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
#define HIGH 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30

    .arch_extension sve
    .globl _start
_start:
    .irp n, LOW, HIGH
    orr x0, x0, x\n
    .endr
    .irp register, nzcv, fpcr, fpsr, tpidr_el0, tpidrro_el0
    mrs x1, \register
    orr x0, x0, x1
    .endr
    mrs x1, id_aa64pfr0_el1
    tst x1, #0xf << 32
    b.eq .Lshort_vectors

    .irp n, LOW, HIGH, 31
    orr z0.d, z0.d, z\n\().d
    .endr
    .irp n, 0, LOW
    incp x0, p\n\().b
    .endr
    rdffr p0.b
    incp x0, p0.b
    ptrue p0.b
    orv d0, p0, z0.d
    b .Lreduced

.Lshort_vectors:
    .irp n, LOW, HIGH, 31
    orr v0.16b, v0.16b, v\n\().16b
    .endr
    umaxv b0, v0.16b

.Lreduced:
    fmov x1, d0
    orr x0, x0, x1
    cmp x0, #0
    cset x0, ne
    mov x8, #94 // exit_group
    svc #0

    .section .note.GNU-stack, "", @progbits
