// SPDX-License-Identifier: GPL-2.0
/*
 * A fault borrows all that the owner has in the 2 MiB around the page.
 *
 * Two processes may attach each other, so nobody waits for the second's lock on the mappings, or
 * for its page, while holding the first's.
 */
#include <linux/hugetlb_inline.h>
#include <linux/magic.h>
#include <linux/sched/mm.h>
#include <linux/shmem_fs.h>

#include "linux-driver/base/compat.h"
#include "linux-driver/base/failure.h"
#include "linux-driver/memory/attachment.h"
#include "linux-driver/memory/lending.h"
#include "linux-driver/memory/proxy_table.h"
#include "linux-driver/memory/window.h"

/* The owner's memory is backed ahead by this part of what has been touched in order. */
#define RUN_PER_PAGE_AHEAD 4

#define WITHOUT_WAITING (FAULT_FLAG_ALLOW_RETRY | FAULT_FLAG_RETRY_NOWAIT)

/* What process_vm_readv() could not reach either. That includes an attachment. */
static bool is_out_of_reach(const struct vm_area_struct *vma)
{
	return (vma->vm_flags & (VM_IO | VM_PFNMAP | VM_SHADOW_STACK)) ||
	       (vma->vm_file && file_inode(vma->vm_file)->i_sb->s_magic == SECRETMEM_MAGIC);
}

static bool find_source(const struct nagi_attachment *attachment, struct nagi_lending *source)
{
	const vm_flags_t needed = source->write ? VM_READ | VM_WRITE : VM_READ;
	const unsigned long block = ALIGN_DOWN(source->address, NAGI_LOAN_BLOCK);
	struct vm_area_struct *vma = vma_lookup(attachment->offer->lender->mm, source->address);

	if (!vma || (vma->vm_flags & needed) != needed || is_out_of_reach(vma))
		return false;
	source->vma = vma;
	source->start = max3(block, vma->vm_start, attachment->start);
	source->end = min3(block + NAGI_LOAN_BLOCK, vma->vm_end, attachment->end);
	return true;
}

static vm_fault_t fault_in_owner(const struct nagi_lending *source, unsigned long address,
				 unsigned int flags)
{
	struct vm_area_struct *vma = source->vma;

	/* Only a fault asks the LWK why the page is not ready. */
	if (nagi_is_window(vma) && !pte_none(nagi_read_entry(vma->vm_mm, address))) {
		const unsigned long offset = PFN_PHYS(linear_page_index(vma, address));

		nagi_window_unmap(nagi_window_of(vma->vm_file), offset, offset + PAGE_SIZE);
	}
	return handle_mm_fault(vma, address,
			       flags | FAULT_FLAG_REMOTE | (source->write ? FAULT_FLAG_WRITE : 0),
			       NULL);
}

/* Without leave to retry, a fault keeps the lock on the mappings, and tells no userfaultfd. */
static void back_ahead(const struct nagi_lending *source)
{
	struct vm_area_struct *vma = source->vma;
	const unsigned long address = source->address;
	const unsigned long floor = address - min(address, RUN_PER_PAGE_AHEAD * NAGI_LOAN_BLOCK);
	const unsigned long run = nagi_loans_run_below(&source->mirror->loans, floor, address);
	const unsigned long end = min(address + run / RUN_PER_PAGE_AHEAD, source->end);

	if (!vma_is_anonymous(vma) && !nagi_is_window(vma) &&
	    !(vma->vm_file && shmem_mapping(vma->vm_file->f_mapping)))
		return;
	for (unsigned long at = address + PAGE_SIZE; at < end; at += PAGE_SIZE) {
		if (nagi_is_ready_to_lend(vma, at, source->write) ||
		    fatal_signal_pending(current) ||
		    (fault_in_owner(source, at, 0) & VM_FAULT_ERROR))
			break;
	}
}

struct filling {
	struct vm_area_struct *vma;
	const struct nagi_mirror *mirror;
	u64 revocations;
	const u64 *next_page;
};

/*
 * Under the lock of the page table, so a revocation that is not counted yet will find the entry.
 * Only a page that may be written is dirty, for mprotect() makes those writable. Some
 * kernels let a userfaultfd leave its markers here.
 */
static int fill_entry(pte_t *slot, unsigned long address, void *data)
{
	struct filling *filling = data;
	const u64 page = *filling->next_page++;
	const vm_flags_t flags = filling->vma->vm_flags;
	const bool is_writable = (page & NAGI_MIRROR_WRITABLE) && (flags & VM_WRITE);
	const pte_t old = ptep_get(slot);
	pte_t entry;

	if (READ_ONCE(filling->mirror->revocations) != filling->revocations)
		return -EBUSY;
	if (!page || (pte_present(old) && !(is_writable && pte_pfn(old) == PHYS_PFN(page))))
		return 0;
	entry = pfn_pte(PHYS_PFN(page), vm_get_page_prot(is_writable ? flags : flags & ~VM_WRITE));
	set_pte_at(filling->vma->vm_mm, address, slot,
		   pte_mkspecial(is_writable ? pte_mkdirty(entry) : entry));
	return 0;
}

/* A driver may mix a device's pages with ordinary ones. */
static bool is_device_page(const struct nagi_lending *source)
{
	const pte_t entry = is_vm_hugetlb_page(source->vma)
				    ? __pte(0)
				    : nagi_read_entry(source->vma->vm_mm, source->address);

	return pte_present(entry) && pte_special(entry) && !is_zero_pfn(pte_pfn(entry));
}

static int map_lent_pages(struct vm_area_struct *vma, const struct nagi_lending *source)
{
	const struct nagi_attachment *attachment = vma->vm_file->private_data;
	struct nagi_mirror_pages lent;
	int err = nagi_loans_prepare(&source->mirror->loans, source->address)
			  ?: nagi_lend(source, &lent);

	if (err)
		return err == -EAGAIN && is_device_page(source) ? -EFAULT : err;
	if (!nagi_join_borrowers(vma))
		return -EFAULT;
	return apply_to_page_range(
		vma->vm_mm, vma->vm_start + (lent.start - attachment->start), PFN_PHYS(lent.count),
		fill_entry,
		&(struct filling){ vma, source->mirror, lent.revocations, source->pages });
}

/* Hold the locks on both processes' mappings. It keeps them, even if it gives VM_FAULT_RETRY. */
static vm_fault_t borrow(struct vm_area_struct *vma, struct nagi_lending *source,
			 unsigned int flags)
{
	int err;

	if (!find_source(vma->vm_file->private_data, source))
		return VM_FAULT_SIGBUS;
	if (!nagi_is_ready_to_lend(source->vma, source->address, source->write)) {
		const vm_fault_t outcome = fault_in_owner(source, source->address, flags);

		if (outcome & (VM_FAULT_ERROR | VM_FAULT_RETRY))
			return outcome & VM_FAULT_ERROR ? VM_FAULT_SIGBUS : VM_FAULT_RETRY;
		back_ahead(source);
	}
	source->pages = nagi_zalloc(NAGI_MIRROR_PAGES * sizeof(*source->pages));
	err = source->pages ? map_lent_pages(vma, source) : -ENOMEM;
	kvfree(source->pages);
	return !err || err == -EAGAIN || err == -EBUSY ? VM_FAULT_NOPAGE : vmf_error(err);
}

/* Hold the lock on the owner's mappings alone. Returns whether it is still held. */
static bool await_page(const struct nagi_attachment *attachment, struct nagi_lending *source,
		       unsigned int flags)
{
	if (!find_source(attachment, source) ||
	    nagi_is_ready_to_lend(source->vma, source->address, source->write))
		return true;
	return !(fault_in_owner(source, source->address, flags) &
		 (VM_FAULT_RETRY | VM_FAULT_COMPLETED));
}

/*
 * Lets go of the attacher's lock. The next try finds any error again, but it might never find the
 * lock of a busy owner free.
 */
static void borrow_patiently(struct vm_fault *fault, struct nagi_lending *source)
{
	const unsigned int patience = fault->flags & (FAULT_FLAG_ALLOW_RETRY | FAULT_FLAG_KILLABLE |
						      FAULT_FLAG_INTERRUPTIBLE);
	struct file *file = get_file(fault->vma->vm_file);
	const struct nagi_attachment *attachment = file->private_data;
	struct mm_struct *own = fault->vma->vm_mm, *owner = attachment->offer->lender->mm;

	mmap_read_unlock(own);
	if (!mmap_read_lock_killable(owner) && await_page(attachment, source, patience)) {
		if (mmap_read_trylock(own)) {
			struct vm_area_struct *vma = vma_lookup(own, fault->address);

			if (vma && vma->vm_file == file)
				borrow(vma, source, WITHOUT_WAITING);
			mmap_read_unlock(own);
		}
		mmap_read_unlock(owner);
	}
	fput(file);
}

vm_fault_t nagi_attachment_fault(struct vm_fault *fault)
{
	const struct nagi_attachment *attachment = fault->vma->vm_file->private_data;
	struct mm_struct *owner = attachment->offer->lender->mm;
	struct nagi_lending source = { &attachment->offer->lender->mirror,
				       attachment->start + (fault->address - fault->vma->vm_start),
				       fault->flags & FAULT_FLAG_WRITE };
	const bool may_retry = fault->flags & FAULT_FLAG_ALLOW_RETRY;
	vm_fault_t outcome = may_retry ? VM_FAULT_RETRY : VM_FAULT_NOPAGE;

	/* A system call may repeat a fault that has mapped nothing without looking for a kill. */
	if (fatal_signal_pending(current) || READ_ONCE(attachment->offer->is_withdrawn) ||
	    !mmget_not_zero(owner))
		return VM_FAULT_SIGBUS;
	if (mmap_read_trylock(owner)) {
		outcome = borrow(fault->vma, &source, may_retry ? WITHOUT_WAITING : 0);
		mmap_read_unlock(owner);
	}
	if (outcome == VM_FAULT_RETRY && !(fault->flags & FAULT_FLAG_RETRY_NOWAIT))
		borrow_patiently(fault, &source);
	mmput_async(owner); /* Its end may take long, and we may hold a lock. */
	return outcome;
}
