/* SPDX-License-Identifier: GPL-2.0 */
/* A thread's registers, as the driver reads them for a tracer or a core dump. */
#ifndef NAGI_ARM64_REGISTERS_H
#define NAGI_ARM64_REGISTERS_H

#include <linux/types.h>

/* As the LWK's entry code stores them. They start like a struct user_pt_regs. */
struct nagi_registers {
    __u64 x[31], sp, pc, pstate;
    __u64 syndrome;       /* Or how far a system call has come. Zero after an interrupt. */
    __u64 fault_address;  /* With its tag. */
    __u64 first_argument; /* Of a system call, whose result takes its place in x0. */
    __u64 call;
};

#define NAGI_CALL_BEGUN (~0ULL)
#define NAGI_CALL_FORWARDED (~1ULL)
#define NAGI_CALL_ENDED (~2ULL)

/* What a program may change in PSTATE: NZCV, TCO, DIT, SSBS and BTYPE. */
#define NAGI_FLAGS_OF_A_PROGRAM 0xf3001c00ULL

#define NAGI_LONGEST_VECTOR 256 /* Bytes. */

/*
 * With SVE, `registers` has Z0 to Z31, P0 to P15 and FFR, packed for the thread's vector length as in a
 * signal frame. Without, it has V0 to V31. Only as much exists as the processor's longest vectors need.
 */
struct nagi_vectors {
    __u32 fpsr, fpcr;
    __u8 registers[32 * NAGI_LONGEST_VECTOR + 17 * NAGI_LONGEST_VECTOR / 8] __attribute__((aligned(16)));
};

#define NAGI_VECTOR_PIECE 4096
#define NAGI_VECTOR_PIECES 3

/* Linux's facts about a thread, which its shadow holds. */
struct nagi_thread_controls {
    __u64 keys[5][2];   /* For pointer authentication: IA, IB, DA, DB and GA, the low half first. */
    __u64 enabled_keys; /* As in SCTLR_EL1. */

    __u32 vector_length;    /* Bytes, or zero without SVE. */
    __u16 bypasses_stores;  /* PSTATE.SSBS, in its place. */
    __u16 tagged_addresses; /* Whether system calls accept them. */
};

#define NAGI_DEBUG_SLOTS 16
#define NAGI_BYTES_AND_ACCESS 0x1ff8 /* In DBGBCR<n>_EL1 and DBGWCR<n>_EL1. */

struct nagi_debug_slots {
    __u64 addresses[NAGI_DEBUG_SLOTS];
    __u16 controls[NAGI_DEBUG_SLOTS]; /* Zero for one that is not in use. */
};

/* The driver writes to it only while the thread has a request out. But for the controls, its shadow is
 * stopped. */
struct nagi_thread_state {
    /* While it is set aside, these hold what the processor had, and the LWK does not write them. */
    __u32 is_aside;
    __u32 has_new_controls;
    __u32 must_be_loaded; /* A tracer may have changed them. */
    __u32 vector_length;  /* For which the vectors are packed. */
    __u64 thread_pointer;
    __u64
        vectors[NAGI_VECTOR_PIECES]; /* Physical addresses of a struct nagi_vectors, or zero past its end. */

    struct nagi_thread_controls controls;

    __u64 has_breakpoints; /* Of either kind. */
    struct nagi_debug_slots breakpoints, watchpoints;

    /* For the driver alone: the SVC of the last call that a tracer saw as interrupted, and how it was. */
    __u64 interrupted_at;
    __s64 interruption;

    __u64 is_steered;
    struct nagi_registers steered; /* What a tracer has made of them, until the LWK takes that. */
};

/* A utility thread's, in the proxy's memory. */
struct nagi_lent_state {
    __u64 general[34]; /* A struct user_pt_regs. */
    __u64 thread_pointer;
    __u64 vector_length; /* Zero if the vectors are in the form without SVE. */
    struct nagi_vectors vectors;
};

#endif
