// SPDX-License-Identifier: GPL-2.0
/*
 * The owner's invalidations come with the locks of its files held, so they must not take the lock
 * of the attachment's file: whoever registers a notifier takes them all, in any order. Instead the
 * owner knows the mapping itself, from its first page until a notifier says that it is about to go.
 */
#include "linux-driver/memory/attachment.h"

#include <linux/anon_inodes.h>
#include <linux/mman.h>

#include "linux-driver/base/compat.h"
#include "linux-driver/base/failure.h"

/* To one owner. Linux's reclaim may have to wait while they are all emptied. */
#define MOST_ATTACHMENTS 262144

struct emptier {
	struct list_head link;
	const struct task_struct *task;
};

static LIST_HEAD(emptiers);
static DEFINE_SPINLOCK(emptiers_lock);

/*
 * To empty an attachment invalidates addresses of a process that may be a lender too, even the
 * same. It never lends what it has attached, so its mirror can stay out of this. That ends chains,
 * and spares us from holding two mirrors' locks.
 */
bool nagi_is_emptying_attachment(void)
{
	const struct emptier *emptier;
	bool found = false;

	if (list_empty(&emptiers))
		return false;
	spin_lock(&emptiers_lock);
	list_for_each_entry(emptier, &emptiers, link)
		found |= emptier->task == current;
	spin_unlock(&emptiers_lock);
	return found;
}

static void empty(const struct nagi_attachment *attachment, unsigned long start, unsigned long end)
{
	struct emptier self = { .task = current };

	start = max(start, attachment->start);
	end = min(end, attachment->end);
	spin_lock(&emptiers_lock);
	list_add(&self.link, &emptiers);
	spin_unlock(&emptiers_lock);
	zap_special_vma_range(attachment->vma,
			      attachment->vma->vm_start + (start - attachment->start), end - start);
	spin_lock(&emptiers_lock);
	list_del(&self.link);
	spin_unlock(&emptiers_lock);
}

void nagi_empty_attachments(struct nagi_lender *owner, const struct nagi_offer *offer,
			    unsigned long start, unsigned long end)
{
	lockdep_assert_held(&owner->mirror.lock);
	for (struct interval_tree_node *link =
		     interval_tree_iter_first(&owner->borrowers, start, end - 1);
	     link; link = interval_tree_iter_next(link, start, end - 1)) {
		const struct nagi_attachment *attachment =
			container_of(link, struct nagi_attachment, link);

		if (!offer || attachment->offer == offer)
			empty(attachment, start, end);
	}
}

bool nagi_join_borrowers(struct vm_area_struct *vma)
{
	struct nagi_attachment *attachment = vma->vm_file->private_data;
	struct nagi_lender *owner = attachment->offer->lender;
	bool is_offered;

	/* A new notifier hears nothing until the invalidations that it came upon have ended. */
	mmu_interval_read_begin(&attachment->notifier);
	mutex_lock(&owner->mirror.lock);
	is_offered = !attachment->offer->is_withdrawn;
	if (is_offered && !attachment->vma) {
		attachment->vma = vma;
		attachment->link.start = attachment->start;
		attachment->link.last = attachment->end - 1;
		interval_tree_insert(&attachment->link, &owner->borrowers);
	}
	mutex_unlock(&owner->mirror.lock);
	return is_offered;
}

/* No fault is under way: the mapping is out of reach, or mremap has the lock on it. */
static bool leave_borrowers(struct mmu_interval_notifier *notifier,
			    const struct mmu_notifier_range *range, unsigned long sequence)
{
	struct nagi_attachment *attachment =
		container_of(notifier, struct nagi_attachment, notifier);
	struct nagi_lender *owner = attachment->offer->lender;
	struct nagi_mirror *mirror = &owner->mirror;

	if (range->event != MMU_NOTIFY_UNMAP && range->event != MMU_NOTIFY_RELEASE)
		return true;
	if (!mmu_notifier_range_blockable(range))
		return false;
	mutex_lock(&mirror->lock);
	if (attachment->vma) {
		empty(attachment, attachment->start, attachment->end);
		interval_tree_remove(&attachment->link, &owner->borrowers);
		attachment->vma = NULL;
	}
	/* Compaction passes by whatever counts as lent. */
	if (RB_EMPTY_ROOT(&owner->borrowers.rb_root) &&
	    nagi_loans_remove(&mirror->loans, 0, TASK_SIZE_MAX))
		nagi_mirror_count_revocation(mirror);
	mutex_unlock(&mirror->lock);
	return true;
}

static const struct mmu_interval_notifier_ops notifier_operations = {
	.invalidate = leave_borrowers,
};

/* Without the second flag, Linux would go on from a retry to make the page writable. */
static vm_fault_t on_first_write(struct vm_fault *fault)
{
	const vm_fault_t outcome = nagi_attachment_fault(fault);

	return outcome == VM_FAULT_RETRY ? VM_FAULT_RETRY | VM_FAULT_NOPAGE : outcome;
}

static int refuse_split(struct vm_area_struct *vma, unsigned long address)
{
	return -EINVAL;
}

static int refuse_move(struct vm_area_struct *vma)
{
	return -EINVAL;
}

static const struct vm_operations_struct mapping_operations = {
	.fault = nagi_attachment_fault,
	.pfn_mkwrite = on_first_write,
	.may_split = refuse_split,
	.mremap = refuse_move,
};

bool nagi_is_attachment(const struct vm_area_struct *vma)
{
	return vma->vm_ops == &mapping_operations;
}

/* Only remap_file_pages() could ask a second time. */
static int map_once(struct file *file, struct vm_area_struct *vma)
{
	struct nagi_attachment *attachment = file->private_data;

	if (attachment->notifier.mm)
		return -EINVAL;
	vma->vm_ops = &mapping_operations;
	nagi_add_vma_flags(vma, VM_IO | VM_PFNMAP | VM_DONTCOPY | VM_DONTEXPAND | VM_DONTDUMP);
	nagi_clear_vma_flags(vma, VM_EXEC | VM_MAYEXEC);

	/* This cannot fail, since the mirror of a lender has notifiers there already. */
	return mmu_interval_notifier_insert_locked(&attachment->notifier, vma->vm_mm, vma->vm_start,
						   vma->vm_end - vma->vm_start,
						   &notifier_operations);
}

static int free_attachment(struct inode *inode, struct file *file)
{
	struct nagi_attachment *attachment = file->private_data;

	if (attachment->notifier.mm)
		mmu_interval_notifier_remove(&attachment->notifier);
	atomic_dec(&attachment->offer->lender->attachments);
	nagi_offer_put(attachment->offer);
	kvfree(attachment);
	return 0;
}

static const struct file_operations file_operations = {
	.owner = THIS_MODULE,
	.mmap = map_once,
	.release = free_attachment,
};

unsigned long nagi_attach(s64 permit_id, const struct nagi_permit *permit, unsigned long offset,
			  unsigned long size, unsigned long address)
{
	struct nagi_attachment *attachment = nagi_zalloc_charged(sizeof(*attachment));
	const unsigned long start = permit->offer->start + offset;
	atomic_t *count = &permit->offer->lender->attachments;
	struct file *file = ERR_PTR(-ENOMEM);

	if (atomic_inc_return(count) > MOST_ATTACHMENTS) {
		file = ERR_PTR(-EBUSY);
	} else if (attachment && !nagi_allocation_fails()) {
		*attachment =
			(struct nagi_attachment){ permit->offer, permit_id, start, start + size };
		file = anon_inode_getfile("xpmem", &file_operations, attachment,
					  permit->allows_writing ? O_RDWR : O_RDONLY);
	}
	if (IS_ERR(file)) {
		atomic_dec(count);
		kvfree(attachment);
		nagi_offer_put(permit->offer);
		return PTR_ERR(file);
	}
	address =
		vm_mmap(file, address, size, PROT_READ | (permit->allows_writing ? PROT_WRITE : 0),
			MAP_SHARED | (address ? MAP_FIXED : 0), 0);
	fput(file);
	return address;
}

/* Narrows the range to the first attachment that reaches into it. With no permit, any will do. */
static bool find(s64 permit_id, unsigned long *start, unsigned long *end)
{
	VMA_ITERATOR(iterator, current->mm, *start);
	struct vm_area_struct *vma;

	mmap_read_lock(current->mm);
	for_each_vma_range(iterator, vma, *end) {
		const struct nagi_attachment *attachment =
			nagi_is_attachment(vma) ? vma->vm_file->private_data : NULL;

		if (attachment && (!permit_id || attachment->permit_id == permit_id)) {
			*start = vma->vm_start;
			*end = vma->vm_end;
			break;
		}
	}
	mmap_read_unlock(current->mm);
	return vma;
}

bool nagi_has_attached(unsigned long start, unsigned long end)
{
	return find(0, &start, &end);
}

int nagi_detach(unsigned long address)
{
	unsigned long end = address + 1;
	bool is_mapped;

	if (address < TASK_SIZE_MAX && find(0, &address, &end))
		return vm_munmap(address, end - address);
	mmap_read_lock(current->mm);
	is_mapped = vma_lookup(current->mm, address);
	mmap_read_unlock(current->mm);
	return is_mapped ? -EINVAL : 0;
}

void nagi_detach_all(s64 permit_id)
{
	for (unsigned long start = 0, end = TASK_SIZE_MAX; find(permit_id, &start, &end);
	     start = end, end = TASK_SIZE_MAX)
		vm_munmap(start, end - start);
}
