/* SPDX-License-Identifier: GPL-2.0 */
/*
 * This architecture's part of ihk/abi/boot.h.
 *
 * A core enters the image at EL1h, with DAIF masked, the MMU and the caches on, and its redistributor set
 * up. The first page table is in TTBR1. TTBR0 has ASID 0 and maps the image once more, at its physical
 * address, so that the core has a place to stand while it replaces TTBR1. Until the core sets VBAR_EL1, and
 * while it keeps that TTBR0, an exception turns it off.
 * x2 is the exception level at which the firmware started the core: 1 means a hypervisor. An instruction
 * that traps to EL2 comes to the LWK as an illegal execution state.
 *
 * A hardware id is the affinity fields of MPIDR_EL1. The route of a doorbell is a value for ICC_SGI1R_EL1.
 */
#ifndef NAGI_ARM64_MACHINE_FACTS_H
#define NAGI_ARM64_MACHINE_FACTS_H

#include <linux/types.h>

#define NAGI_IMAGE_BASE 0xffffffff80000000ULL
#define NAGI_DIRECT_MAP 0xffff000000000000ULL
#define NAGI_CRASH_REGISTERS 34
#define NAGI_RUNS_CARDS 0

/*
 * The SGIs that an LWK core takes. One may still be pending when Linux gets the core back, so these are
 * the three that only make Linux look for work. Those from 8 up usually belong to the secure world.
 */
#define NAGI_VECTOR_CHANNEL 0 /* From Linux. */
#define NAGI_VECTOR_CORE 1
#define NAGI_VECTOR_ALARM 5 /* The core reports if the LWK no longer runs, and then turns itself off. */

/*
 * The lower, the more urgent. Firmware may squeeze the priorities into the upper half of the range, with or
 * without the masks. These four keep their order in each case.
 */
#define NAGI_PRIORITY_ALARM 0x00
#define NAGI_MASK_ORDINARY 0xa0
#define NAGI_PRIORITY_ORDINARY 0xc0
#define NAGI_MASK_NONE 0xf0

/* The identification registers as Linux has sanitised them: what holds for every CPU. */
struct nagi_id_registers {
    __u64 pfr0, pfr1, zfr0;
    __u64 isar0, isar1, isar2;
    __u64 mmfr0, mmfr1, mmfr2;
    __u64 dfr0, dczid, ctr;
};

struct nagi_machine_traits {
    __u64 hwcap, hwcap2; /* As in the auxiliary vector of Linux's programs. */
    struct nagi_id_registers id;
    __u64 program_ctr;     /* CTR_EL0 as Linux's programs read it. */
    __u64 shows_isar6;     /* Whether they see ID_ISAR6, ID_PFR2 and MVFR1's half precision: not on 6.1. */
    __u32 traps_ctr;       /* Whether they get it by a trap, since the CPUs differ or have an erratum. */
    __u32 hardware_dirty;  /* Whether Linux, which knows the errata, lets all CPUs set the dirty state. */
    __u32 psci_by_hvc;     /* Or else by SMC. */
    __u32 timer_interrupt; /* The PPI of the virtual timer. */
};

struct nagi_core_traits {
    __u32 counter_interrupt; /* The PPI for a counter's overflow, or 0. */
    __u32 branch_flush;      /* The firmware's call that empties the branch predictor, or 0. */
};

/* The value for ICC_SGI1R_EL1 that sends @vector to one core. */
static inline __u64 nagi_sgi_to(__u64 hardware_id, __u32 vector)
{
    const __u64 aff0 = hardware_id & 0xff, aff1 = hardware_id >> 8 & 0xff, aff2 = hardware_id >> 16 & 0xff,
                aff3 = hardware_id >> 32 & 0xff;

    return aff3 << 48 | aff0 / 16 << 44 | aff2 << 32 | (__u64)vector << 24 | aff1 << 16 | 1U << aff0 % 16;
}

#endif
