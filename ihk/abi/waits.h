/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Samples of a job's waits for Linux, each of which stands for its weight of waiting. A read of the
 * descriptor from NAGI_WATCH_WAITS blocks for the next, and gives 0 once the job has ended.
 */
#ifndef NAGI_ABI_WAITS_H
#define NAGI_ABI_WAITS_H

#include "ihk/abi/base.h"

#define NAGI_WAIT_REGISTERS 32
#define NAGI_WAIT_STACK_SIZE (24U << 10)
#define NAGI_WAIT_MAPS_SIZE (256U << 10)
#define NAGI_NO_CALL (-1)

/*
 * The top of the thread's stack follows it. Then come the files that have code in its address space, as in
 * /proc/PID/maps, unless an earlier sample had the same.
 */
struct nagi_wait_sample {
    __u64 space; /* Its serial. */
    __u64 weight_ns;
    __u64 wait_ns; /* Of this very request, from when the shadow took it. */
    __s64 result;
    __u32 operation; /* enum nagi_operation */
    __s32 call;      /* The program's, or NAGI_NO_CALL in a fault. */
    __u64 instruction, stack_pointer;
    __u64 registers[NAGI_WAIT_REGISTERS]; /* By their numbers in DWARF. */
    __u32 register_count;
    __u32 stack_size, maps_size;
    char file[256]; /* That a fault, a read or a write was on. Empty if it is not known. */
};

#define NAGI_LARGEST_WAIT_SAMPLE                                                                             \
    (sizeof(struct nagi_wait_sample) + NAGI_WAIT_STACK_SIZE + NAGI_WAIT_MAPS_SIZE)

#endif
