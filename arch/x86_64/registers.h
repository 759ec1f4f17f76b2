/* SPDX-License-Identifier: GPL-2.0 */
/* A thread's registers, as the driver reads them for a tracer or a core dump. */
#ifndef NAGI_X86_REGISTERS_H
#define NAGI_X86_REGISTERS_H

#include <linux/types.h>

/* As the LWK's entry code pushes them. */
struct nagi_registers {
    __u64 r15, r14, r13, r12, rbp, rbx;
    __u64 r11, r10, r9, r8, rax, rcx, rdx, rsi, rdi;
    __u64 vector; /* Or the number of a system call. */
    __u64 error;  /* Or how far that has come. */
    __u64 rip, cs, rflags, rsp, ss;
};

#define NAGI_CALL_BEGUN (~0ULL)
#define NAGI_CALL_FORWARDED (~1ULL)
#define NAGI_CALL_ENDED (~2ULL)

/* The flags that a program may change. */
#define NAGI_FLAGS_OF_A_PROGRAM 0x50dd5ULL

#define NAGI_BREAKPOINTS 4

/* The driver writes to it only while the thread has a request out, and its shadow is stopped. */
struct nagi_thread_state {
    /* While it is set aside, these hold what the processor had, and the LWK does not write them. */
    __u32 is_aside;
    __u32 must_be_loaded; /* A tracer may have changed them. */
    __u64 fs_base, gs_base;
    __u64 vectors; /* Physical address of an XSAVE area, as far as it lies in one page. */
    __u32 vector_bytes;

    __u32 has_own_trap_flag; /* The LWK has set it, and not the program. */
    __u64 debug_status;      /* DR6 at the last trap, until the driver has it. */
    __u64 debug_control;     /* DR7 */
    __u64 breakpoints[NAGI_BREAKPOINTS];

    __u64 is_steered;
    struct nagi_registers steered; /* What a tracer has made of them, until the LWK takes that. */
};

/* A utility thread's, in the proxy's memory. The first two are as in a signal frame. */
struct nagi_lent_state {
    __u8 vectors[4096] __attribute__((aligned(64)));
    __u64 context[32];
    __u64 fs_base, gs_base;
};

#endif
