/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The page in which a core wakes. It is a table of exception vectors too: the data lies where
 * those for SP_EL0 would, which the core never uses here.
 */
#ifndef NAGI_ARM64_TRAMPOLINE_H
#define NAGI_ARM64_TRAMPOLINE_H

#define TRAMPOLINE_MAIR 0x00
#define TRAMPOLINE_TCR 0x08
#define TRAMPOLINE_TTBR0 0x10
#define TRAMPOLINE_TTBR1 0x18
#define TRAMPOLINE_ENTRY 0x20
#define TRAMPOLINE_BOOT_RECORD 0x28
#define TRAMPOLINE_CORE_INDEX 0x30
#define TRAMPOLINE_HAS_SVE 0x38
#define TRAMPOLINE_BY_HVC 0x3c
#define TRAMPOLINE_IS_AWAKE 0x40
#define TRAMPOLINE_ERRAND 0x44
#define TRAMPOLINE_SYNDROME 0x48
#define TRAMPOLINE_INSTRUCTION 0x50
#define TRAMPOLINE_START 0x480
#define TRAMPOLINE_SIZE 0x800

#define ERRAND_WAIT 0
#define ERRAND_BOOT 1
#define ERRAND_TURN_OFF 2

#ifndef __ASSEMBLY__

#include <linux/build_bug.h>
#include <linux/stddef.h>
#include <linux/types.h>

struct nagi_trampoline {
	u64 mair, tcr, ttbr0, ttbr1;
	u64 entry, boot_record, core_index;
	u32 has_sve, by_hvc;

	/* These are used only with the caches on. */
	u32 is_awake;
	u32 errand;
	u64 syndrome, instruction; /* Of the exception that turned the core off. */
};

#define TRAMPOLINE_HAS(field, offset)                                                              \
	static_assert(offsetof(struct nagi_trampoline, field) == offset)
TRAMPOLINE_HAS(mair, TRAMPOLINE_MAIR);
TRAMPOLINE_HAS(tcr, TRAMPOLINE_TCR);
TRAMPOLINE_HAS(ttbr0, TRAMPOLINE_TTBR0);
TRAMPOLINE_HAS(ttbr1, TRAMPOLINE_TTBR1);
TRAMPOLINE_HAS(entry, TRAMPOLINE_ENTRY);
TRAMPOLINE_HAS(boot_record, TRAMPOLINE_BOOT_RECORD);
TRAMPOLINE_HAS(core_index, TRAMPOLINE_CORE_INDEX);
TRAMPOLINE_HAS(has_sve, TRAMPOLINE_HAS_SVE);
TRAMPOLINE_HAS(by_hvc, TRAMPOLINE_BY_HVC);
TRAMPOLINE_HAS(is_awake, TRAMPOLINE_IS_AWAKE);
TRAMPOLINE_HAS(errand, TRAMPOLINE_ERRAND);
TRAMPOLINE_HAS(syndrome, TRAMPOLINE_SYNDROME);
TRAMPOLINE_HAS(instruction, TRAMPOLINE_INSTRUCTION);

extern const u8 nagi_trampoline_code[TRAMPOLINE_SIZE];

#endif

#endif
