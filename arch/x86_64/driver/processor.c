// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/machine/processor.h"

#include <asm/msr.h>
#include <asm/pkru.h>
#include <asm/tsc.h>
#include <linux/compat.h>
#include <linux/io.h>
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

static bool may_show(u64 entry)
{
	return (entry & (NAGI_PTE_PRESENT | NAGI_PTE_SHARED | NAGI_PTE_MIRROR)) == NAGI_PTE_PRESENT;
}

/* The LWK takes an entry out with an exchange, so either it finds the mark or we find the entry
 * gone. */
static u64 mark_seen(u64 *slot)
{
	u64 entry = READ_ONCE(*slot);

	while (may_show(entry) && !(entry & NAGI_PTE_SEEN) &&
	       !try_cmpxchg(slot, &entry, entry | NAGI_PTE_SEEN))
		;
	return entry;
}

/* Returns the entry at which the walk ends, and how many pages an entry spans there. */
static u64 walk(u64 table, unsigned long address, unsigned long *pages)
{
	for (int level = NAGI_PAGE_LEVELS - 1;; level--) {
		const u64 entry = mark_seen((u64 *)phys_to_virt(table) +
					    (PHYS_PFN(address) >> (9 * level)) % 512);

		if (!may_show(entry) || level == 0 || (entry & NAGI_PTE_LARGE)) {
			*pages = 1UL << (9 * level);
			return entry;
		}
		table = entry & NAGI_PTE_ADDRESS;
	}
}

u64 nagi_see_page(u64 page_table, unsigned long address, unsigned long *following)
{
	unsigned long pages;
	const u64 entry = walk(page_table, address, &pages);
	const unsigned long place = PHYS_PFN(address) & (pages - 1);

	*following = pages - 1 - place;
	if (!may_show(entry))
		return entry ? NAGI_NOT_READY_TO_SEE : 0;
	return ((entry & NAGI_PTE_ADDRESS) + PFN_PHYS(place)) | NAGI_MIRROR_PRESENT |
	       (entry & NAGI_PTE_WRITABLE ? NAGI_MIRROR_WRITABLE : 0);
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

/* SYSCALL has put the return address into rcx, and has destroyed r11. */
bool nagi_divert_call(unsigned long entry, unsigned long stack)
{
	struct pt_regs *registers = current_pt_regs();

	if (in_ia32_syscall() || (registers->flags & X86_EFLAGS_TF))
		return false;
	registers->r11 = registers->sp;
	registers->sp = stack;
	registers->ip = entry;
	registers->orig_ax = -1;
	return true;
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

/* A table that is marked is not freed before the window's lock is. */
static u64 read_on_the_way(const struct nagi_table_walk *walk, u64 *slot)
{
	return walk->aperture ? READ_ONCE(*slot) : mark_seen(slot);
}

static u64 *enter_table(struct nagi_table_walk *walk, u64 table)
{
	if (table - walk->lowest >= walk->span || !walk->tables_left)
		return NULL;
	walk->tables_left--;
	return phys_to_virt(walk->aperture + table);
}

static u64 count_untouched(struct nagi_table_walk *walk, u64 table, int level, unsigned int entries)
{
	const u64 in_use = NAGI_PTE_ACCESSED | NAGI_PTE_AGED | NAGI_PTE_SEEN | NAGI_PTE_MIRROR |
			   NAGI_PTE_SHARED;
	u64 *slots = enter_table(walk, table);
	u64 bytes = 0;

	for (u64 *slot = slots; slots && slot < slots + entries; slot++) {
		u64 entry = READ_ONCE(*slot);

		if (level == 0 || (entry & NAGI_PTE_LARGE)) {
			if ((entry & (NAGI_PTE_USER | in_use)) == NAGI_PTE_USER)
				bytes += PAGE_SIZE << (9 * level);
			continue;
		}
		entry = read_on_the_way(walk, slot);
		if (may_show(entry) && !(entry & NAGI_PTE_LARGE))
			bytes += count_untouched(walk, entry & NAGI_PTE_ADDRESS, level - 1, 512);
	}
	cond_resched();
	return bytes;
}

u64 nagi_count_untouched(struct nagi_table_walk walk)
{
	return count_untouched(&walk, walk.root, NAGI_PAGE_LEVELS - 1, 256);
}

static void count_frames(const struct nagi_table_walk *walk, u64 entry, u64 bytes,
			 struct nagi_resident_facts *facts)
{
	const unsigned long pfn = PHYS_PFN(walk->aperture + (entry & NAGI_PTE_ADDRESS));

	if (!entry || (entry & (NAGI_PTE_MIRROR | NAGI_PTE_FAR | NAGI_PTE_LOST | NAGI_PTE_ZERO)) ||
	    !pfn_valid(pfn))
		return;
	facts->total += bytes;
	facts->by_node[walk->aperture ? 0 : pfn_to_nid(pfn) % NAGI_MAX_NODES] += bytes;
}

static void count_resident(struct nagi_table_walk *walk, u64 table, int level, u64 start, u64 end,
			   struct nagi_resident_facts *facts)
{
	const u64 span = PAGE_SIZE << (9 * level);
	u64 *slots = enter_table(walk, table);

	for (u64 next; slots && start < end; start = next) {
		u64 *slot = slots + start / span % 512;
		u64 entry = READ_ONCE(*slot);

		next = min(round_down(start, span) + span, end);
		if (level > 0 && !(entry & NAGI_PTE_LARGE))
			entry = read_on_the_way(walk, slot);
		if (level == 0 || (entry & NAGI_PTE_LARGE))
			count_frames(walk, entry, next - start, facts);
		else if (may_show(entry))
			count_resident(walk, entry & NAGI_PTE_ADDRESS, level - 1, start, next,
				       facts);
	}
	cond_resched();
}

void nagi_count_resident(struct nagi_table_walk walk, u64 start, u64 end,
			 struct nagi_resident_facts *facts)
{
	count_resident(&walk, walk.root, NAGI_PAGE_LEVELS - 1, start, end, facts);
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
