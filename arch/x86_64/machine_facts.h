/* SPDX-License-Identifier: GPL-2.0 */
/*
 * This architecture's part of ihk/abi/boot.h.
 *
 * A core enters the image in 64-bit mode with four-level paging. Its hardware id is its APIC id, the route of
 * its doorbell is Linux's APIC id << 32 | vector, and the alarm is an NMI.
 */
#ifndef NAGI_X86_MACHINE_FACTS_H
#define NAGI_X86_MACHINE_FACTS_H

#include <linux/types.h>

#define NAGI_IMAGE_BASE 0xffffffff80000000ULL
#define NAGI_DIRECT_MAP 0xffff800000000000ULL
#define NAGI_CRASH_REGISTERS 27
#define NAGI_VECTOR_CHANNEL 0xe0 /* Linux interrupts a core with it. */
#define NAGI_RUNS_CARDS 1

/* What Linux shows only on its command line. The commands pass it on when they reserve a CPU. */
enum nagi_linux_option { NAGI_BUS_LOCKS_ARE_FATAL = 1 << 0 };

struct nagi_machine_traits {
    __u64 apic_base;      /* Of the xAPIC's registers, or 0 if Linux runs in x2APIC mode. */
    __u64 pat;            /* Linux's page attribute table. */
    __u64 xsave_features; /* Linux's XCR0. */
    __u32 tagged_tlb;     /* Whether Linux, which knows the errata, trusts PCIDs here. */
    __u32 counts_frequency;
    __u32 traps_split_locks;
    __u32 error_traits; /* enum nagi_error_trait */
};

struct nagi_core_traits {
    __u32 bus_locks_are_fatal;
};

#endif
