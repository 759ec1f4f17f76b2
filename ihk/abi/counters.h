/* SPDX-License-Identifier: GPL-2.0 */
/* What the LWK counts. Linux reads these from memory, which disturbs no core. */
#ifndef NAGI_ABI_COUNTERS_H
#define NAGI_ABI_COUNTERS_H

#include "ihk/abi/base.h"

/* Nagi's own system calls. */
#define NAGI_SYS_CPU_NUMBER 700
#define NAGI_SYS_MOVE_TO_LINUX 730     /* (attributes): the caller becomes a utility thread. */
#define NAGI_SYS_PLACE_NEXT_THREAD 731 /* (1 for Linux, 0 for the LWK or -1 like the caller, attributes) */
#define NAGI_SYS_ON_LWK 732
#define NAGI_SYS_ON_CARD 733
#define NAGI_SYS_CORE_COUNTERS 740 /* (struct nagi_core_counters *, size): returns the bytes copied. */
#define NAGI_SYS_SEND_TO_LINUX 741 /* (tid): a thread of the caller's process becomes a utility thread. */

#define NAGI_SYSCALL_SLOTS 512

/* Since boot, and written only by the core itself. Programs see this layout: add fields at the end. */
struct nagi_core_counters {
    __u64 syscalls;   /* All of them, forwarded or not. */
    __u64 forwarded;  /* Those that needed Linux. */
    __u64 faults;     /* Exceptions raised by programs. */
    __u64 interrupts; /* All of them, the next three kinds included. */
    __u64 timer_interrupts;
    __u64 core_interrupts; /* From another LWK core: wake-ups and shootdowns. */
    __u64 linux_interrupts;
    __u64 shootdowns; /* TLB flushes done for another core. */
    __u64 switches;
    __u64 doorbells;     /* Interrupts sent to Linux. */
    __u64 linux_wait_ns; /* Summed over the threads that waited for Linux. */
    __u64 bytes_read;
    __u64 bytes_written;
    __u64 huge_pages;      /* Of NAGI_HUGE_PAGE_SIZE, given to programs. */
    __u64 table_loads;     /* Changes of page table. */
    __u64 bytes_paged_out; /* To far memory. */
    __u64 bytes_paged_in;
    __u64 trips; /* Requests to Linux, for calls, faults and signals alike. */
};

/* By system call number. */
struct nagi_call_counters {
    __u64 all[NAGI_SYSCALL_SLOTS];
    __u64 forwarded[NAGI_SYSCALL_SLOTS];
};

enum nagi_page_size { NAGI_PAGE_SMALL, NAGI_PAGE_LARGE, NAGI_PAGE_SIZES };

/*
 * Bytes of LWK memory that a job has mapped. A page shared since a fork counts in each process. Each living
 * process's part may be out by 2 MiB.
 */
struct nagi_job_memory {
    __s64 total;
    __s64 peak_total;
    __s64 resident[NAGI_MAX_NODES][NAGI_PAGE_SIZES];
    __s64 peak[NAGI_MAX_NODES][NAGI_PAGE_SIZES];
};

#endif
