// SPDX-License-Identifier: GPL-2.0
/* A trip to Linux costs as much as mapping dozens of pages, so each brings what is likely to be
 * needed. */
#include <linux/hugetlb_inline.h>
#include <linux/io.h>
#include <linux/shmem_fs.h>
#include <linux/userfaultfd_k.h>

#include "linux-driver/base/compat.h"
#include "linux-driver/memory/attachment.h"
#include "linux-driver/memory/card_pages.h"
#include "linux-driver/memory/proxy_table.h"
#include "linux-driver/memory/window.h"

/* Shared memory is allocated ahead by this part of what has been touched in order. */
#define RUN_PER_PAGE_AHEAD 16

/* Enough for a small program, with its libraries. */
#define EARLY_LENDINGS 48

static int find_mapping(struct nagi_lending *fault)
{
	const vm_flags_t needed = fault->write ? VM_READ | VM_WRITE : VM_READ;

	fault->vma = vma_lookup(current->mm, fault->address);
	if (!fault->vma || nagi_is_window(fault->vma))
		return -EFAULT;
	return (fault->vma->vm_flags & needed) == needed ? 0 : -EACCES;
}

static int map_page(struct nagi_lending *fault)
{
	/* A userfaultfd serves it as the program's own. */
	const unsigned int flags = FAULT_FLAG_USER | (fault->write ? FAULT_FLAG_WRITE : 0);
	bool unlocked = false;
	int err = fixup_user_fault(current->mm, fault->address, flags, &unlocked);

	/* Protection keys are left to the LWK. The vDSO's data refuses a remote fault. */
	if (err == -EFAULT)
		err = fixup_user_fault(current->mm, fault->address, flags | FAULT_FLAG_REMOTE,
				       &unlocked);
	if (err)
		return fatal_signal_pending(current) ? -EINTR : -EIO;
	return unlocked ? find_mapping(fault) : 0;
}

/* Only this way of faulting tells bad memory from other bus errors. */
static bool has_gone_bad(unsigned long address)
{
	struct page *page;
	const long found = get_user_pages_unlocked(address, 1, &page, FOLL_HWPOISON);

	if (found == 1)
		put_page(page);
	return found == -EHWPOISON;
}

static bool is_shared_memory(const struct vm_area_struct *vma)
{
	return (vma->vm_flags & VM_SHARED) && shmem_mapping(vma->vm_file->f_mapping);
}

/* Any other write makes a copy or dirties a file, which must wait until the program asks. */
static bool may_map_neighbours(const struct nagi_lending *fault)
{
	struct vm_area_struct *vma = fault->vma;

	return vma->vm_file && vma->vm_ops && !(vma->vm_flags & (VM_SPECIAL | VM_RAND_READ)) &&
	       !userfaultfd_armed(vma) && (!fault->write || is_shared_memory(vma));
}

static unsigned int count_empty(const pte_t *entries, unsigned int most)
{
	unsigned int count = 0;

	while (count < most && pte_none(READ_ONCE(entries[count])))
		count++;
	return count;
}

/* What Linux does around a fault of its own, over a wider range. */
static void map_cached_pages(const struct nagi_lending *fault)
{
	const pgoff_t offset = linear_page_index(fault->vma, fault->start);
	const unsigned int count = PHYS_PFN(fault->end - fault->start);
	const pte_t *entries;
	pmd_t *block;

	rcu_read_lock();
	block = nagi_find_block(current->mm, fault->start);
	entries = nagi_find_entry(block, fault->start);
	for (unsigned int page = 0; entries && page < count; page++) {
		const unsigned int missing = count_empty(entries + page, count - page);

		if (missing) {
			struct vm_fault around = { .vma = fault->vma,
						   .pgoff = offset + page,
						   .address = fault->start + PFN_PHYS(page),
						   .pmd = block };

			filemap_map_pages(&around, around.pgoff, around.pgoff + missing - 1);
			page += missing;
		}
	}
	rcu_read_unlock();
}

/* It stops at the first page that is there. */
static void allocate_ahead(const struct nagi_lending *fault, unsigned int most)
{
	const unsigned int flags = FAULT_FLAG_REMOTE | (fault->write ? FAULT_FLAG_WRITE : 0);
	unsigned long at = fault->address;
	const pte_t *entry;
	unsigned int left;

	most = min_t(unsigned int, most, PHYS_PFN(fault->end - at) - 1);
	rcu_read_lock();
	entry = nagi_find_entry(nagi_find_block(current->mm, at), at);
	left = entry ? count_empty(entry + 1, most) : 0;
	rcu_read_unlock();

	/* Without leave to retry, a fault keeps the lock on the mappings. */
	while (left-- && !fatal_signal_pending(current) &&
	       !(handle_mm_fault(fault->vma, at += PAGE_SIZE, flags, NULL) & VM_FAULT_ERROR))
		;
}

/* Most processes run little of their code before they end or execute another program. */
static unsigned long cluster_size(const struct nagi_lending *fault, bool will_be_copied)
{
	if (will_be_copied)
		return SZ_64K;
	if (nagi_is_attachment(fault->vma))
		return NAGI_LOAN_BLOCK;
	return READ_ONCE(fault->mirror->lendings) < EARLY_LENDINGS ? SZ_64K : SZ_256K;
}

/* The further a program has gone in order, the further it is likely to go. */
static void choose_range(struct nagi_lending *fault, bool has_faulted, u64 how)
{
	const unsigned long address = fault->address,
			    longest = RUN_PER_PAGE_AHEAD * NAGI_LOAN_BLOCK;
	const unsigned long cluster = cluster_size(fault, how & NAGI_RESOLVE_NEAR);
	const struct vm_area_struct *vma = fault->vma;
	const unsigned long run = nagi_loans_run_below(
		&fault->mirror->loans, address - min(address - vma->vm_start, longest), address);

	fault->start = max(ALIGN_DOWN(address, cluster), vma->vm_start);
	fault->end = min(ALIGN(address + 1, cluster), vma->vm_end);
	if (!may_map_neighbours(fault)) {
		if (run && has_faulted && fault->write && !is_vm_hugetlb_page(fault->vma) &&
		    !nagi_is_attachment(vma)) {
			fault->start = address;
			fault->end = address + PAGE_SIZE;
		}
		return;
	}
	fault->end = min3(max(fault->end, address + run), ALIGN(address + 1, NAGI_LOAN_BLOCK),
			  vma->vm_end);
	if (vma->vm_ops->map_pages == filemap_map_pages || is_shared_memory(vma))
		map_cached_pages(fault);
	if ((how & NAGI_RESOLVE_AHEAD) && is_shared_memory(vma))
		allocate_ahead(fault, PHYS_PFN(run) / RUN_PER_PAGE_AHEAD);
}

static int map_and_lend(struct nagi_lending *fault, struct nagi_link *link, u64 how, u64 list,
			struct nagi_mirror_pages *lent)
{
	int err = find_mapping(fault);
	const bool must_fault =
		!err && !nagi_is_ready_to_lend(fault->vma, fault->address, fault->write);
	bool is_near;
	int token;

	if (must_fault)
		err = map_page(fault);
	if (err)
		return err;
	choose_range(fault, must_fault, how);
	is_near = (how & NAGI_RESOLVE_NEAR) && nagi_move_to_card(link->card, fault);
	if (nagi_loans_prepare(&fault->mirror->loans, fault->address))
		return -EIO;
	err = nagi_enter(link, &token) ? nagi_lend(fault, lent) : -ENXIO;
	if (!err && link->card)
		err = nagi_send_list(link, fault, is_near, list);
	nagi_leave(link, token);
	if (!err && READ_ONCE(fault->mirror->lendings) < EARLY_LENDINGS)
		WRITE_ONCE(fault->mirror->lendings, fault->mirror->lendings + 1);

	/* An attachment's fault maps nothing while the owner is busy, however long that is. */
	if (err == -EAGAIN && nagi_is_attachment(fault->vma))
		return fatal_signal_pending(current) ? -EINTR : -EBUSY;
	return err;
}

static int resolve(struct nagi_lending *fault, struct nagi_link *link, u64 how, u64 list,
		   struct nagi_mirror_pages *lent)
{
	unsigned int misses_left = 1000;
	int err;

	do {
		cond_resched();
		if (mmap_read_lock_killable(current->mm))
			return -EINTR;
		err = map_and_lend(fault, link, how, list, lent);
		mmap_read_unlock(current->mm);
	} while (err == -EBUSY || (err == -EAGAIN && --misses_left));
	if (err == -EIO && has_gone_bad(fault->address))
		return -EHWPOISON;
	return err == -EAGAIN ? -EIO : err; /* Linux has mapped it in a way that cannot be lent. */
}

int nagi_mirror_resolve(struct nagi_mirror *mirror, struct nagi_link *link, unsigned long address,
			u64 how, u64 list, struct nagi_mirror_pages *lent)
{
	struct nagi_lending fault = { mirror, address & PAGE_MASK, how & NAGI_RESOLVE_FOR_WRITE,
				      .pages = link->card ? nagi_new_card_list()
							  : nagi_at(link, list) };
	const int err = fault.pages ? resolve(&fault, link, how, list, lent) : -EIO;

	if (link->card)
		kvfree(fault.pages);
	return err;
}
