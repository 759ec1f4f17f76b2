.arch_extension sve

#define ALL_VECTORS 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, \
                    16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
#define ALL_PREDICATES 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15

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
