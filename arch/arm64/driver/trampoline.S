/* SPDX-License-Identifier: GPL-2.0 */
/*
 * From power-on to the image's entry. It runs in a copy, at its physical address. x19 is the page,
 * and x20 the exception level at which the core woke.
 */
#include <linux/linkage.h>
#include <asm/assembler.h>
#include <asm/sysreg.h>

#include "arch/arm64/driver/trampoline.h"

#define CPU_OFF 0x84000002

#define SCTLR_FIXED 0x30d00800		/* What ARMv8.0 reserves as ones. */
#define SCTLR_RUNNING 0x101d		/* The MMU, both caches, and checks of the stack's alignment. */
#define EL1_MASKED 0x3c5		/* PSTATE: EL1h, with DAIF set. */
#define ILLEGAL_STATE (1 << 20)

#define HCR_LWK (1 << 31 | 3 << 40)	/* EL1 is AArch64, and has pointer authentication. */
#define HCR_HOST_LAYOUT (1 << 34)	/* E2H */

/* Each has one layout with E2H, and another without. */
#define CPTR_OPEN_E2H (3 << 16 | 3 << 20)
#define CPTR_OPEN 0x32ff
#define CPTR_NO_SVE 0x100
#define CNTHCTL_OPEN_E2H (3 << 10)
#define CNTHCTL_OPEN 3

/* By number, since older assemblers lack their names. */
#define SCTLR_EL12 s3_5_c1_c0_0
#define ZCR_EL2 s3_4_c1_c2_0
#define HCRX_EL2 s3_4_c1_c2_2
#define LORC_EL1 s3_0_c10_c4_3
#define HFGRTR_EL2 s3_4_c1_c1_4
#define HFGWTR_EL2 s3_4_c1_c1_5
#define HFGITR_EL2 s3_4_c1_c1_6
#define HDFGRTR_EL2 s3_4_c3_c1_4
#define HDFGWTR_EL2 s3_4_c3_c1_5
#define HAFGRTR_EL2 s3_4_c3_c1_6

/* Leaves the field of an identification register in x0. */
.macro skip_unless register, shift, past
	mrs	x0, \register
	ubfx	x0, x0, #\shift, #4
	cbz	x0, \past
.endm

.macro set register, value
	mov_q	x0, \value
	msr	\register, x0
.endm

	.section .rodata
	.balign	8
SYM_DATA_START(nagi_trampoline_code)
.Lpage:

	/* An exception before the LWK has vectors of its own. */
	.org	.Lpage + 0x200
	adr	x19, .Lpage
	mrs	x0, esr_el1
	mrs	x1, elr_el1
	stp	x0, x1, [x19, #TRAMPOLINE_SYNDROME]
.Lturn_off:
	ldr	w1, [x19, #TRAMPOLINE_BY_HVC]
	mov_q	x0, CPU_OFF
	dsb	sy
	cbz	w1, 1f
	hvc	#0
	b	2f
1:	smc	#0
2:	wfi
	b	2b

	/*
	 * A trap to EL2, by a feature that is younger than this code. The instruction is run again in
	 * an illegal state, which makes it an exception for the LWK.
	 */
	.org	.Lpage + 0x400
	msr	tpidr_el2, x0
	mrs	x0, spsr_el2
	orr	x0, x0, #ILLEGAL_STATE
	msr	spsr_el2, x0
	mrs	x0, tpidr_el2
	eret

	.org	.Lpage + TRAMPOLINE_START
	msr	daifset, #15
	msr	spsel, #1
	adr	x19, .Lpage
	mrs	x20, currentel
	lsr	x20, x20, #2
	cmp	x20, #2
	b.ne	.Lat_el1

	/* Some CPUs cannot clear E2H, and not all of those say so. All that have it can set it. */
	msr	vbar_el2, x19
	ldr	w21, [x19, #TRAMPOLINE_HAS_SVE]
	skip_unless id_aa64mmfr1_el1, 8, .Lwithout_e2h
	set	hcr_el2, HCR_LWK | HCR_HOST_LAYOUT
	isb
	set	cptr_el2, CPTR_OPEN_E2H
	set	cnthctl_el2, CNTHCTL_OPEN_E2H
	set	SCTLR_EL12, SCTLR_FIXED
	b	.Lopen_sve
.Lwithout_e2h:
	set	hcr_el2, HCR_LWK
	isb
	set	cnthctl_el2, CNTHCTL_OPEN
	set	sctlr_el1, SCTLR_FIXED
	set	cptr_el2, CPTR_OPEN | CPTR_NO_SVE
	cbz	w21, .Lopen_sve
	set	cptr_el2, CPTR_OPEN

.Lopen_sve:
	isb
	cbz	w21, 1f
	set	ZCR_EL2, 15			/* Every length. */

	/* EL1 gets all the counters, and the debug registers. 15 is a unit of the maker's own. */
1:	skip_unless id_aa64dfr0_el1, 8, 2f
	subs	x0, x0, #15
	b.eq	2f
	mrs	x0, pmcr_el0
	ubfx	x0, x0, #11, #5
2:	msr	mdcr_el2, x0

	/* Zero opens all that the LWK uses. It shuts later features, which the LWK does not offer. */
	skip_unless id_aa64mmfr1_el1, 40, 3f
	msr	HCRX_EL2, xzr
3:	skip_unless id_aa64mmfr1_el1, 16, 4f
	msr	LORC_EL1, xzr
4:	skip_unless id_aa64mmfr0_el1, 56, 5f
	msr	HFGRTR_EL2, xzr
	msr	HFGWTR_EL2, xzr
	msr	HFGITR_EL2, xzr
	msr	HDFGRTR_EL2, xzr
	msr	HDFGWTR_EL2, xzr
	skip_unless id_aa64pfr0_el1, 44, 5f
	msr	HAFGRTR_EL2, xzr

	/* EL1 sees the machine as it is: its counter, its identity, its memory and its GIC. */
5:	msr	cntvoff_el2, xzr
	mrs	x0, midr_el1
	msr	vpidr_el2, x0
	mrs	x0, mpidr_el1
	msr	vmpidr_el2, x0
	msr	vttbr_el2, xzr
	msr	hstr_el2, xzr
	set	icc_sre_el2, 15
	isb
	msr	ich_hcr_el2, xzr

	set	spsr_el2, EL1_MASKED
	adr	x0, .Lat_el1
	msr	elr_el2, x0
	eret

.Lat_el1:
	msr	vbar_el1, x19
	msr	cpacr_el1, xzr
	msr	mdscr_el1, xzr
	set	icc_sre_el1, 7
	ldp	x0, x1, [x19, #TRAMPOLINE_MAIR]
	msr	mair_el1, x0
	msr	tcr_el1, x1
	ldp	x0, x1, [x19, #TRAMPOLINE_TTBR0]
	msr	ttbr0_el1, x0
	msr	ttbr1_el1, x1
	isb
	tlbi	vmalle1
	dsb	nsh
	set	sctlr_el1, SCTLR_FIXED | SCTLR_RUNNING
	isb
	ic	iallu
	dsb	nsh
	isb

	/* The driver sets up the redistributor meanwhile. */
	mov	w0, #1
	str	w0, [x19, #TRAMPOLINE_IS_AWAKE]
	add	x1, x19, #TRAMPOLINE_ERRAND
1:	yield
	ldar	w0, [x1]
	cmp	w0, #ERRAND_WAIT
	b.eq	1b
	cmp	w0, #ERRAND_BOOT
	b.ne	.Lturn_off

	ldp	x0, x1, [x19, #TRAMPOLINE_BOOT_RECORD]
	mov	x2, x20
	ldr	x3, [x19, #TRAMPOLINE_ENTRY]
	br	x3

	.org	.Lpage + TRAMPOLINE_SIZE
SYM_DATA_END(nagi_trampoline_code)
