// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/machine/processor.h"

#include <asm/msr.h>
#include <asm/pkru.h>
#include <asm/tsc.h>
#include <linux/compat.h>
#include <linux/ptrace.h>
#include <linux/sched/task_stack.h>
#include <linux/unistd.h>

#include "arch/x86_64/page_bits.h"
#include "arch/x86_64/registers.h"
#include "linux-driver/base/compat.h"
#include "ihk/abi/channel.h"

u64 nagi_cycles(void)
{
	return rdtsc_ordered();
}

u32 nagi_cycles_khz(void)
{
	return tsc_khz;
}

bool nagi_counts_cycles(const struct clocksource *source)
{
	return source->vdso_clock_mode == VDSO_CLOCKMODE_TSC;
}

u32 nagi_restrictions(void)
{
	const unsigned long flags = read_thread_flags();

	if (!(flags & (_TIF_NOTSC | _TIF_SSBD | _TIF_SPEC_IB)))
		return 0;
	return (flags & _TIF_NOTSC ? NAGI_NO_CYCLE_COUNTER : 0) |
	       (flags & _TIF_SSBD ? NAGI_NO_STORE_BYPASS : 0) |
	       (flags & _TIF_SPEC_IB ? NAGI_NO_SHARED_PREDICTION : 0);
}

bool nagi_calls_are_watched(void)
{
	return READ_ONCE(current_thread_info()->syscall_work);
}

void nagi_set_key_rights(u32 rights)
{
	write_pkru(rights & ~(PKRU_AD_BIT | PKRU_WD_BIT));
}

vm_flags_t nagi_flags_for_key(unsigned int key)
{
	return key * VM_PKEY_BIT0;
}

unsigned int nagi_key_of(const struct vm_area_struct *vma)
{
	return vma->vm_flags / VM_PKEY_BIT0 % 16;
}

void nagi_note_place(struct nagi_wait_sample *sample, const void *registers)
{
	const struct nagi_registers *from = registers;
	const u64 in_dwarf_order[] = { from->rax, from->rdx, from->rcx, from->rbx, from->rsi,
				       from->rdi, from->rbp, from->rsp, from->r8,  from->r9,
				       from->r10, from->r11, from->r12, from->r13, from->r14,
				       from->r15, from->rip };

	memcpy(sample->registers, in_dwarf_order, sizeof(in_dwarf_order));
	sample->register_count = ARRAY_SIZE(in_dwarf_order);
	sample->instruction = from->rip;
	sample->stack_pointer = from->rsp;
	sample->call = from->error == NAGI_CALL_FORWARDED ? from->vector : NAGI_NO_CALL;

	/* For the child's sake, glibc's tables for unwinding end before this SYSCALL. */
	if (sample->call == __NR_clone || sample->call == __NR_clone3)
		sample->instruction -= 3;
}

u64 nagi_far_entry(u64 address)
{
	return address | NAGI_PTE_PRESENT | NAGI_PTE_WRITABLE | NAGI_PTE_ACCESSED | NAGI_PTE_DIRTY |
	       NAGI_PTE_NO_EXECUTE;
}

u64 nagi_cache_mode(const struct vm_area_struct *vma)
{
	return pgprot_val(vma->vm_page_prot) & _PAGE_CACHE_MASK;
}
