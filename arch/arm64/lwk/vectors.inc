.arch_extension sve

#define ALL_VECTORS 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, \
                    16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
#define ALL_PREDICATES 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15

// Leaves x0 at the predicates.
.macro long_vectors instruction
    .irp number, ALL_VECTORS
    \instruction z\number, [x0, #\number, mul vl]
    .endr
    addvl x0, x0, #16
    addvl x0, x0, #16
.endm

.macro predicates instruction
    .irp number, ALL_PREDICATES
    \instruction p\number, [x0, #\number, mul vl]
    .endr
.endm

// A write to a V register clears the rest of its Z.
.macro clear_upper_bits number
    mov v\number\().16b, v\number\().16b
.endm

.macro clear_predicate number
    pfalse p\number\().b
.endm

// Zeroes all that SVE adds to V0 to V31, as Linux does in each system call.
.macro discard_sve_state length
    cmp \length, #16
    b.eq 9f
    .irp number, ALL_VECTORS
    clear_upper_bits \number
    .endr
9:  .irp number, ALL_PREDICATES
    clear_predicate \number
    .endr
    wrffr p0.b
.endm
