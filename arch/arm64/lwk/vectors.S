// See vectors.h. Nothing else in the LWK touches these registers, but for the entry of a system call
// and user_access.S.
#include "arch/arm64/lwk/vectors.inc"

.macro short_vectors instruction, first, second, rest:vararg
    \instruction q\first, q\second, [x0, #16 * \first]
    .ifnb \rest
    short_vectors \instruction, \rest
    .endif
.endm

.text
.globl save_short_vectors, load_short_vectors, save_sve_state, load_sve_state, shorten_vectors, vector_bytes
.globl save_first_fault_register, load_first_fault_register

save_short_vectors:
    short_vectors stp, ALL_VECTORS
    ret

load_short_vectors:
    short_vectors ldp, ALL_VECTORS
    ret

// FFR can only pass through a predicate.
save_sve_state:
    long_vectors str
    predicates str
    rdffr p0.b
    str p0, [x0, #16, mul vl]
    ldr p0, [x0]
    ret

save_first_fault_register:
    str p0, [x0, #1, mul vl]
    rdffr p0.b
    str p0, [x0]
    ldr p0, [x0, #1, mul vl]
    ret

load_first_fault_register:
    ldr p0, [x0]
    wrffr p0.b
    ret

load_sve_state:
    long_vectors ldr
    ldr p0, [x0, #16, mul vl]
    wrffr p0.b
    predicates ldr
    ret

shorten_vectors:
    rdvl x0, #1
    discard_sve_state w0
    ret

vector_bytes:
    rdvl x0, #1
    ret

.section .note.GNU-stack, "", %progbits
