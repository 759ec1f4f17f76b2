/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The headers in this folder are the private contract between the module, the LWK and the commands.
 * They compile as Linux C and as C++. NAGI_BUILD_ID is their hash, so unlike builds refuse each other.
 */
#ifndef NAGI_ABI_BASE_H
#define NAGI_ABI_BASE_H

#include <linux/types.h>
#ifdef __KERNEL__
#include <linux/build_bug.h>
#include <linux/stddef.h>
#else
#include <stddef.h> /* NOLINT(modernize-deprecated-headers) */
#endif

#include "ihk/abi/page.h"

#define NAGI_MAX_CPUS 1024 /* Bounds Linux's CPU numbers. */
#define NAGI_MAX_NODES 64  /* Bounds Linux's node numbers. */
#define NAGI_MAX_THREADS 32768

#define NAGI_WINDOW_START 0x10000ULL /* The lowest address that a program can map. */

#define NAGI_OWN_LINE __attribute__((aligned(64)))

/* Bit N stands for Linux's CPU N. */
struct nagi_cpu_mask {
    __u64 words[NAGI_MAX_CPUS / 64];
};

#endif
