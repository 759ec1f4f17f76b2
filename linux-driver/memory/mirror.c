// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/memory/mirror.h"

#include <linux/hmm.h>
#include <linux/io.h>
#include <linux/mman.h>
#include <linux/sizes.h>

#include "linux-driver/base/compat.h"
#include "linux-driver/memory/window.h"

#define CLUSTER_SIZE (NAGI_MIRROR_PAGES * PAGE_SIZE)
#define PAGES_PER_BITMAP 32
#define LINUX_FAULT_AROUND SZ_64K

static int check_mapping(struct vm_area_struct *vma, bool write)
{
	if (!vma || nagi_is_window(vma))
		return -EFAULT;
	return (vma->vm_flags & VM_READ) && (!write || (vma->vm_flags & VM_WRITE)) ? 0 : -EACCES;
}

/*
 * Linux counts a page's locks only once the page has left the CPU's batch of new ones. If it misses
 * one, the end of any other mapping unlocks the page, and compaction then interrupts the job.
 */
static int map_page(unsigned long address, unsigned int flags)
{
	bool unlocked;
	int err;

	/* A userfaultfd serves it as the program's own. */
	flags |= FAULT_FLAG_USER;
	err = fixup_user_fault(current->mm, address, flags, &unlocked);
	/* Protection keys are left to the LWK. The vDSO's data refuses a remote fault. */
	if (err == -EFAULT)
		err = fixup_user_fault(current->mm, address, flags | FAULT_FLAG_REMOTE, &unlocked);
	nagi_drain_page_batches();
	return err;
}

/* A private mapping of a file is nearly always code, and one trip to Linux should bring much of it.
 */
static void fault_in_neighbours(unsigned long address)
{
	const struct vm_area_struct *vma = vma_lookup(current->mm, address);
	unsigned long at, end;

	if (!vma || !vma->vm_file ||
	    (vma->vm_flags & (VM_MAYSHARE | VM_SPECIAL | VM_RAND_READ | VM_UFFD_MISSING)))
		return;
	at = max(ALIGN_DOWN(address, CLUSTER_SIZE), vma->vm_start);
	end = min(ALIGN(address + 1, CLUSTER_SIZE), vma->vm_end);
	for (; at < end && !map_page(at, 0); at = ALIGN(at + 1, LINUX_FAULT_AROUND))
		;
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

static int fault_in(unsigned long address, bool write)
{
	int err;

	if (mmap_read_lock_killable(current->mm))
		return -EINTR;
	err = check_mapping(vma_lookup(current->mm, address), write);
	if (!err && map_page(address, write ? FAULT_FLAG_WRITE : 0))
		err = fatal_signal_pending(current) ? -EINTR : -EIO;
	if (!err && !write)
		fault_in_neighbours(address);
	mmap_read_unlock(current->mm);
	return err == -EIO && has_gone_bad(address) ? -EHWPOISON : err;
}

static int look_at_pages(struct nagi_mirror *mirror, unsigned long sequence,
			 struct nagi_mirror_pages *lent)
{
	unsigned long *found = (unsigned long *)lent->pages;
	struct hmm_range range = {
		.notifier = &mirror->notifier,
		.notifier_seq = sequence,
		.start = lent->start,
		.end = lent->start + PFN_PHYS(lent->count),
		.hmm_pfns = found,
	};
	const int err = hmm_range_fault(&range);

	for (u32 page = 0; page < lent->count && !err; page++) {
		const unsigned long flags = found[page];

		found[page] = 0;
		if (flags & HMM_PFN_VALID)
			found[page] = page_to_phys(hmm_pfn_to_page(flags)) | NAGI_MIRROR_PRESENT |
				      (flags & HMM_PFN_WRITE ? NAGI_MIRROR_WRITABLE : 0);
	}
	return err;
}

static void look_at_device(struct vm_area_struct *vma, struct nagi_mirror_pages *lent)
{
	for (u32 page = 0; page < lent->count; page++) {
		unsigned long pfn;
		bool writable;

		lent->pages[page] = 0;
		if (!nagi_follow_pfn(vma, lent->start + PFN_PHYS(page), &pfn, &writable))
			lent->pages[page] = PFN_PHYS(pfn) | NAGI_MIRROR_PRESENT |
					    (writable ? NAGI_MIRROR_WRITABLE : 0);
	}
}

/* What Linux has mapped around the address, now. */
static int look(struct nagi_mirror *mirror, unsigned long address, bool write,
		unsigned long sequence, struct nagi_mirror_pages *lent, bool *is_device)
{
	struct vm_area_struct *vma;
	int err;

	if (mmap_read_lock_killable(current->mm))
		return -EINTR;
	vma = vma_lookup(current->mm, address);
	err = check_mapping(vma, write);
	if (!err) {
		lent->start = max(ALIGN_DOWN(address, CLUSTER_SIZE), vma->vm_start);
		lent->count =
			PHYS_PFN(min(ALIGN(address + 1, CLUSTER_SIZE), vma->vm_end) - lent->start);
		lent->executable = !!(vma->vm_flags & VM_EXEC);
		lent->cache_mode = nagi_cache_mode(vma);
		*is_device = vma->vm_flags & (VM_IO | VM_PFNMAP);
		if (*is_device)
			look_at_device(vma, lent);
		else
			err = look_at_pages(mirror, sequence, lent);
	}
	mmap_read_unlock(current->mm);
	return err;
}

/* The LWK's writes set no bit that Linux sees, so a page is writable there only if Linux takes it
 * as dirty. */
static void keep_clean_pages_clean(struct nagi_mirror_pages *lent, u32 written)
{
	for (u32 page = 0; page < lent->count; page++) {
		struct folio *folio;

		if (!(lent->pages[page] & NAGI_MIRROR_WRITABLE))
			continue;
		folio = page_folio(pfn_to_page(PHYS_PFN(lent->pages[page])));
		if (folio_test_swapbacked(folio) && !folio_test_dirty(folio))
			folio_mark_dirty(folio);
		if (!folio_test_dirty(folio) && page != written)
			lent->pages[page] &= ~NAGI_MIRROR_WRITABLE;
	}
}

static unsigned long bitmap_index(unsigned long address)
{
	return PHYS_PFN(address) / PAGES_PER_BITMAP;
}

static int make_bitmaps(struct nagi_mirror *mirror, unsigned long address)
{
	const unsigned long first = bitmap_index(ALIGN_DOWN(address, CLUSTER_SIZE));

	for (unsigned long index = first; index < first + NAGI_MIRROR_PAGES / PAGES_PER_BITMAP;
	     index++) {
		if (xa_load(&mirror->bitmaps, index))
			continue;
		if (nagi_allocation_fails() || xa_insert(&mirror->bitmaps, index, xa_mk_value(0),
							 GFP_KERNEL_ACCOUNT) == -ENOMEM)
			return -EIO;
	}
	return 0;
}

/* Fails if an invalidation has taken a bitmap away. */
static int note_as_lent(struct nagi_mirror *mirror, const struct nagi_mirror_pages *lent)
{
	for (u32 page = 0; page < lent->count;) {
		const unsigned long index = bitmap_index(lent->start + PFN_PHYS(page));
		void *entry = xa_load(&mirror->bitmaps, index);
		unsigned long bits = xa_to_value(entry);

		if (!entry)
			return -EBUSY;
		for (; page < lent->count && bitmap_index(lent->start + PFN_PHYS(page)) == index;
		     page++)
			bits |= lent->pages[page]
					? BIT((PHYS_PFN(lent->start) + page) % PAGES_PER_BITMAP)
					: 0;
		xa_store(&mirror->bitmaps, index, xa_mk_value(bits), GFP_NOWAIT);
	}
	return 0;
}

static int try_to_lend(struct nagi_mirror *mirror, unsigned long address, bool write,
		       struct nagi_mirror_pages *lent)
{
	const unsigned long sequence = mmu_interval_read_begin(&mirror->notifier);
	bool is_device;
	int err = look(mirror, address, write, sequence, lent, &is_device);
	const u32 wanted = PHYS_PFN(address - lent->start);

	if (err)
		return err;
	if (!(lent->pages[wanted] & (write ? NAGI_MIRROR_WRITABLE : NAGI_MIRROR_PRESENT)))
		return -EAGAIN;
	mutex_lock(&mirror->lock);
	err = mmu_interval_read_retry(&mirror->notifier, sequence) ? -EBUSY
								   : note_as_lent(mirror, lent);
	if (!err && !is_device)
		keep_clean_pages_clean(lent, write ? wanted : U32_MAX);
	lent->revocations = mirror->revocations;
	mutex_unlock(&mirror->lock);
	return err;
}

int nagi_mirror_resolve(struct nagi_mirror *mirror, unsigned long address, bool write,
			struct nagi_mirror_pages *lent)
{
	unsigned int misses_left = 1000;
	int err;

	do {
		cond_resched();
		err = fault_in(address, write) ?: make_bitmaps(mirror, address) ?: try_to_lend(mirror, address, write, lent);
	} while (err == -EBUSY || (err == -EAGAIN && --misses_left));
	return err == -EAGAIN ? -EIO : err; /* Linux has mapped it in a way that cannot be lent. */
}

static bool note_as_returned(struct nagi_mirror *mirror, unsigned long start, unsigned long end)
{
	bool was_lent = false;
	unsigned long index;
	void *entry;

	xa_for_each_range(&mirror->bitmaps, index, entry, bitmap_index(start),
			  bitmap_index(end - 1)) {
		const unsigned long first = index * PAGES_PER_BITMAP;
		const unsigned long low = max(PHYS_PFN(start), first) - first;
		const unsigned long high = min(PHYS_PFN(end - 1) - first, PAGES_PER_BITMAP - 1UL);
		const unsigned long left = xa_to_value(entry) & ~GENMASK(high, low);

		was_lent |= left != xa_to_value(entry);
		xa_store(&mirror->bitmaps, index, left ? xa_mk_value(left) : NULL, GFP_NOWAIT);
	}
	return was_lent;
}

void nagi_mirror_invalidate(struct nagi_mirror *mirror, unsigned long start, unsigned long end,
			    unsigned long sequence)
{
	struct nagi_order order = { NAGI_REVOKE, 0, { start, min(end, TASK_SIZE_MAX) } };

	mutex_lock(&mirror->lock);
	mmu_interval_set_seq(&mirror->notifier, sequence);
	if (start < end && note_as_returned(mirror, start, end)) {
		nagi_remote_call(mirror->remote, -1, &order);
		mirror->revocations++;
	}
	mutex_unlock(&mirror->lock);
}

/* The proxy's own mappings are private, or the gate. */
static bool is_for_program(const struct vm_area_struct *vma)
{
	return vma->vm_file ? (vma->vm_flags & VM_MAYSHARE) && !nagi_is_window(vma)
			    : vma->vm_ops != NULL;
}

int nagi_mirror_find(unsigned long start, unsigned long end, struct nagi_segment *found)
{
	VMA_ITERATOR(iterator, current->mm, start);
	struct vm_area_struct *vma;

	BUILD_BUG_ON(VM_READ != PROT_READ || VM_WRITE != PROT_WRITE || VM_EXEC != PROT_EXEC);
	if (mmap_read_lock_killable(current->mm))
		return -EINTR;
	for_each_vma_range(iterator, vma, end) {
		if (is_for_program(vma)) {
			*found = (struct nagi_segment){
				vma->vm_start, vma->vm_end, vma->vm_flags & VM_ACCESS_FLAGS,
				NAGI_REGION_MIRROR |
					(vma->vm_flags & VM_MAYSHARE ? NAGI_REGION_SHARED : 0)
			};
			break;
		}
	}
	mmap_read_unlock(current->mm);
	return vma != NULL;
}

void nagi_mirror_init(struct nagi_mirror *mirror, struct nagi_remote *remote)
{
	mirror->remote = remote;
	mutex_init(&mirror->lock);
	xa_init(&mirror->bitmaps);
}

void nagi_mirror_destroy(struct nagi_mirror *mirror)
{
	xa_destroy(&mirror->bitmaps);
}
