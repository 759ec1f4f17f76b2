/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The code of a parking page: see parking_page.h. Linux never runs it. It runs in 32-bit mode without
 * paging, and EBX always holds the page's address.
 */
#include <asm/msr-index.h>
#include <asm/processor-flags.h>

#include "arch/x86_64/driver/parking_page.h"

#define AT(label) (label - nagi_parking_code)

/* In struct nagi_setting. */
#define MASK 8
#define VALUE 16
#define FOUND 24

/* In struct nagi_hardware_error and its log. */
#define ADDRESS 8
#define DETAILS 16
#define CORE_STATUS 24
#define BANK 32
#define NEXT_SLOT (PARKING_ERRORS + 32 * 64)

/* A register that does not exist reads as zero. */
.macro read_msr_to offset, base
	xor %eax, %eax
	xor %edx, %edx
	rdmsr
	mov %eax, \offset(\base)
	mov %edx, \offset + 4(\base)
.endm

.macro clear_msr
	xor %eax, %eax
	xor %edx, %edx
	wrmsr
.endm

.section .rodata
.globl nagi_parking_code, nagi_parking_on_nmi, nagi_parking_on_refusal, nagi_parking_on_machine_check

.code32
nagi_parking_code:
	mov $PARKING_DATA, %eax
	mov %eax, %ds
	mov %eax, %es
	mov %eax, %ss
	lea PARKING_STACK(%ebx), %esp
	/* Intel sends a machine check to every core, and shuts down if one has it disabled. */
	mov $X86_CR4_PAE | X86_CR4_MCE, %eax
	mov %eax, %cr4

	lea PARKING_SETTINGS + 8(%ebx), %esi
	mov PARKING_SETTINGS(%ebx), %edi
next_setting:
	sub $1, %edi
	jc settled
	mov (%esi), %ecx
	read_msr_to FOUND, %esi
	xor VALUE(%esi), %eax
	xor VALUE + 4(%esi), %edx
	and MASK(%esi), %eax
	and MASK + 4(%esi), %edx
	mov %eax, %ebp
	or %edx, %ebp
	jz 1f
	xor FOUND(%esi), %eax
	xor FOUND + 4(%esi), %edx
	wrmsr
1:	add $32, %esi
	jmp next_setting

settled:
	/* This overwrites the buffers through which the last user's data could leak. */
	push $PARKING_DATA
	verw (%esp)
	mov PARKING_ERRAND(%ebx), %edi
	mov PARKING_SLEEP_HINT(%ebx), %esi
	movl $1, PARKING_ARRIVED(%ebx)
	cmp $PARKING_SLEEP, %edi
	je sleep
	ja boot
halt:
	hlt
	jmp halt

sleep:
	mov %ebx, %eax
	xor %ecx, %ecx
	xor %edx, %edx
	monitor
	mov %esi, %eax
	mwait
	jmp sleep

boot:
	mov PARKING_PAGE_TABLE(%ebx), %eax
	mov %eax, %cr3
	mov $MSR_EFER, %ecx
	rdmsr
	or $EFER_LME | EFER_NX, %eax
	wrmsr
	push $PARKING_CODE64
	lea AT(long_mode)(%ebx), %eax
	push %eax
	mov $X86_CR0_PE | X86_CR0_ET | X86_CR0_NE | X86_CR0_WP | X86_CR0_PG, %eax
	mov %eax, %cr0
	lret

/* Only RDMSR and WRMSR can raise a protection fault here, and both are two bytes long. */
nagi_parking_on_refusal:
	add $4, %esp
	addl $2, (%esp)
nagi_parking_on_nmi:
	iret

/* A second machine check would shut the processor down until the core's status is cleared. */
nagi_parking_on_machine_check:
	pusha
	mov PARKING_BANKS(%ebx), %edi
next_bank:
	sub $1, %edi
	jc banks_done
	mov PARKING_BANK_STRIDE(%ebx), %ecx
	imul %edi, %ecx
	add PARKING_FIRST_BANK(%ebx), %ecx
	xor %edx, %edx
	rdmsr
	test %edx, %edx
	jns next_bank
	test PARKING_ACTION_BIT(%ebx), %edx
	jnz next_bank

	mov NEXT_SLOT(%ebx), %esi
	and $31, %esi
	shl $6, %esi
	lea PARKING_ERRORS(%ebx, %esi), %esi
	cmpl $0, 4(%esi)
	jne next_bank
	incl NEXT_SLOT(%ebx)
	mov %eax, (%esi)
	mov %edx, %ebp
	mov %edi, BANK(%esi)
	push %ecx
	inc %ecx
	read_msr_to ADDRESS, %esi
	inc %ecx
	read_msr_to DETAILS, %esi
	mov $MSR_IA32_MCG_STATUS, %ecx
	read_msr_to CORE_STATUS, %esi
	pop %ecx
	mov %ebp, 4(%esi)
	/* A corrupt context stays in its bank, for Linux's cores and the next boot to find. */
	test $1 << (57 - 32), %ebp
	jnz next_bank
	clear_msr
	jmp next_bank
banks_done:
	mov $MSR_IA32_MCG_STATUS, %ecx
	clear_msr
	popa
	iret

.code64
long_mode:
	mov %ebx, %ebx
	mov PARKING_BOOT_RECORD(%rbx), %rdi
	mov PARKING_CORE_INDEX(%rbx), %rsi
	jmp *PARKING_ENTRY(%rbx)

.org nagi_parking_code + PARKING_ERRAND
