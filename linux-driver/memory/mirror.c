// SPDX-License-Identifier: GPL-2.0
/*
 * Each revocation interrupts a core, so Linux's housekeeping must cause none.
 *
 * To move, reclaim or clean a page, Linux invalidates its address in every mapping that could have
 * it, also where a private copy stands instead. So such an invalidation is a doubt: the pages are
 * held while it lasts, and revoked at its end if their entries have changed. That is soon enough,
 * for only then does Linux copy, write or free anything.
 */
#include "linux-driver/memory/mirror.h"

#include <linux/mman.h>
#include <linux/wait_bit.h>

#include "linux-driver/base/compat.h"
#include "linux-driver/memory/housekeeping.h"
#include "linux-driver/memory/proxy_table.h"
#include "linux-driver/memory/window.h"

struct doubt {
	struct nagi_hold hold; /* Its link serves the mirror's list first. */
	const struct mmu_notifier_range *range;
	struct nagi_mover *mover;
	unsigned int count;
	pte_t before[]; /* Each that is not empty comes with a reference. */
};

static atomic_t attached_count;

static void revoke(struct nagi_mirror *mirror, unsigned long start, unsigned long end)
{
	if (start < end && nagi_loans_remove(&mirror->loans, start, end)) {
		nagi_mirror_count_revocation(mirror);
		mirror->ops->revoke(mirror, start, min(end, TASK_SIZE_MAX));
	}
}

void nagi_mirror_revoke(struct nagi_mirror *mirror, unsigned long start, unsigned long end)
{
	mutex_lock(&mirror->lock);
	revoke(mirror, start, end);
	mutex_unlock(&mirror->lock);
}

static bool is_revoking(const struct nagi_mirror *mirror)
{
	return mirror->ops->is_revoking && mirror->ops->is_revoking();
}

static void free_doubt(struct nagi_hold *hold)
{
	struct doubt *doubt = container_of(hold, struct doubt, hold);

	for (unsigned int page = 0; page < doubt->count; page++) {
		if (!pte_none(doubt->before[page]))
			put_page(pte_page(doubt->before[page]));
	}
	kfree(doubt);
}

static bool hold_page(pte_t entry)
{
	struct page *page;

	if (!pte_present(entry) || pte_special(entry) || !pfn_valid(pte_pfn(entry)))
		return false;
	page = pte_page(entry);
	return (!is_zone_device_page(page) || is_device_coherent_page(page)) &&
	       folio_try_get(page_folio(page));
}

/* A fault's copy on write, for one, is no such case: its new page can be written at once. */
static bool is_housekeeping(const struct mmu_notifier_range *range, const struct nagi_mover *mover)
{
	if (range->event == MMU_NOTIFY_PROTECTION_PAGE)
		return range->mm != current->mm;
	return range->event == MMU_NOTIFY_CLEAR && (mover || current->reclaim_state);
}

static bool start_doubt(struct nagi_mirror *mirror, const struct mmu_notifier_range *range)
{
	const unsigned long count = PHYS_PFN(range->end - range->start);
	struct nagi_mover *mover = nagi_current_mover();
	struct doubt *doubt;

	if (count > NAGI_MIRROR_PAGES || !is_housekeeping(range, mover))
		return false;
	doubt = kzalloc(struct_size(doubt, before, count), GFP_NOWAIT | __GFP_NOWARN);
	if (!doubt)
		return false;
	*doubt = (struct doubt){ { .release = free_doubt }, range, mover, count };
	for (unsigned int page = 0; page < count; page++) {
		const unsigned long address = range->start + PFN_PHYS(page);
		pte_t entry;

		if (!nagi_loans_have(&mirror->loans, address))
			continue;
		entry = nagi_read_entry(range->mm, address);
		if (mover && nagi_entry_is_moving(entry))
			continue; /* That move is refused already, and this is another page's. */
		if (!hold_page(entry)) {
			free_doubt(&doubt->hold);
			return false;
		}
		doubt->before[page] = entry;
	}
	list_add(&doubt->hold.link, &mirror->doubts);
	return true;
}

/* Linux gives up the move of a page that has a reference too many, and puts its entry back. */
static void settle_doubt(struct nagi_mirror *mirror, struct doubt *doubt)
{
	unsigned long start = ULONG_MAX, end = 0;
	bool refuses = false;

	for (unsigned int page = 0; page < doubt->count; page++) {
		const unsigned long address = doubt->range->start + PFN_PHYS(page);
		const pte_t before = doubt->before[page];
		pte_t now;

		if (pte_none(before) || !nagi_loans_have(&mirror->loans, address))
			continue;
		now = nagi_read_entry(doubt->range->mm, address);
		if (doubt->mover && nagi_entry_is_moving(now)) {
			refuses = true;
		} else if (!nagi_entry_allows(now, pte_write(before)) ||
			   pte_pfn(now) != pte_pfn(before)) {
			start = min(start, address);
			end = address + PAGE_SIZE;
		}
	}
	revoke(mirror, start, end);
	list_del(&doubt->hold.link);
	if (refuses)
		nagi_refuse_move(doubt->mover, &doubt->hold);
	else
		free_doubt(&doubt->hold);
}

static void on_invalidation_end(struct mmu_notifier *listener,
				const struct mmu_notifier_range *range)
{
	struct nagi_mirror *mirror = container_of(listener, struct nagi_mirror, listener);
	struct doubt *doubt;

	/* If the caller has a doubt, it has added that itself. */
	if (list_empty(&mirror->doubts) || !mmu_notifier_range_blockable(range) ||
	    is_revoking(mirror))
		return;
	mutex_lock(&mirror->lock);
	list_for_each_entry(doubt, &mirror->doubts, hold.link) {
		if (doubt->range == range) {
			settle_doubt(mirror, doubt);
			break;
		}
	}
	mutex_unlock(&mirror->lock);
}

/* With the listener gone by now, Linux's exit need not wait for it. Nor will any doubt end. */
static void release(struct nagi_mirror *mirror)
{
	struct nagi_hold *hold, *next;

	mirror->ops->end(mirror);
	mutex_lock(&mirror->lock);
	nagi_loans_clear(&mirror->loans);
	list_for_each_entry_safe(hold, next, &mirror->doubts, link)
		free_doubt(hold);
	INIT_LIST_HEAD(&mirror->doubts);
	mutex_unlock(&mirror->lock);
	mmu_notifier_put(&mirror->listener);
	module_put(THIS_MODULE);
}

static bool let_reap(struct nagi_mirror *mirror, const struct mmu_notifier_range *range,
		     unsigned long sequence)
{
	bool is_lent;

	if (!mirror->ops->may_be_reaped || !mutex_trylock(&mirror->lock))
		return false;
	mmu_interval_set_seq(&mirror->notifier, sequence);
	is_lent = nagi_loans_may_have(&mirror->loans, range->start, range->end);
	mutex_unlock(&mirror->lock);
	return !is_lent;
}

static bool on_invalidation(struct mmu_interval_notifier *notifier,
			    const struct mmu_notifier_range *range, unsigned long sequence)
{
	struct nagi_mirror *mirror = container_of(notifier, struct nagi_mirror, notifier);

	if (!mmu_notifier_range_blockable(range))
		return let_reap(mirror, range, sequence);
	if (range->event == MMU_NOTIFY_RELEASE) {
		release(mirror);
		return true;
	}
	if (is_revoking(mirror))
		return true;
	mutex_lock(&mirror->lock);
	mmu_interval_set_seq(notifier, sequence);
	if (!RB_EMPTY_ROOT(&mirror->loans.blocks) && !start_doubt(mirror, range))
		revoke(mirror, range->start, range->end);
	mutex_unlock(&mirror->lock);
	return true;
}

/* Reclaim spares a page that was used since it last asked. */
static nagi_young_t was_used(struct mmu_notifier *listener, struct mm_struct *mm,
			     unsigned long start, unsigned long end)
{
	struct nagi_mirror *mirror = container_of(listener, struct nagi_mirror, listener);

	for (; start < end && current->reclaim_state; start += PAGE_SIZE) {
		if (nagi_loans_keep(&mirror->loans, start))
			return nagi_may_withhold_page();
	}
	return false;
}

/* Removing the notifier waits for its callback, so the module outlives that. */
static void forget(struct work_struct *work)
{
	struct nagi_mirror *mirror = container_of(work, struct nagi_mirror, forgetting);

	mmu_interval_notifier_remove(&mirror->notifier);
	mirror->ops->forget(mirror);
	if (atomic_dec_and_test(&attached_count))
		wake_up_var(&attached_count);
}

static struct workqueue_struct *forgetters;

static void on_listener_freed(struct mmu_notifier *listener)
{
	queue_work(forgetters, &container_of(listener, struct nagi_mirror, listener)->forgetting);
}

static const struct mmu_interval_notifier_ops notifier_operations = {
	.invalidate = on_invalidation,
};
static const struct mmu_notifier_ops listener_operations = {
	.clear_flush_young = was_used,
	.clear_young = was_used,
	.invalidate_range_end = on_invalidation_end,
	.free_notifier = on_listener_freed,
};

void nagi_mirror_init(struct nagi_mirror *mirror, const struct nagi_mirror_ops *ops)
{
	mirror->ops = ops;
	mirror->listener.ops = &listener_operations;
	INIT_WORK(&mirror->forgetting, forget);
	mutex_init(&mirror->lock);
	mutex_init(&mirror->moving_lock);
	nagi_loans_init(&mirror->loans);
	INIT_LIST_HEAD(&mirror->doubts);
}

int nagi_mirror_attach(struct nagi_mirror *mirror)
{
	int err = nagi_allocation_fails()
			  ? -ENOMEM
			  : mmu_interval_notifier_insert(&mirror->notifier, current->mm, 0,
							 TASK_SIZE_MAX, &notifier_operations);

	if (err)
		return err;
	err = nagi_allocation_fails() ? -ENOMEM
				      : mmu_notifier_register(&mirror->listener, current->mm);
	if (err) {
		mmu_interval_notifier_remove(&mirror->notifier);
		return err;
	}
	__module_get(THIS_MODULE);
	atomic_inc(&attached_count);
	return 0;
}

int nagi_mirrors_init(void)
{
	forgetters = alloc_workqueue("nagi-mirrors", WQ_UNBOUND, 0);
	return forgetters ? 0 : -ENOMEM;
}

void nagi_mirrors_exit(void)
{
	wait_var_event(&attached_count, !atomic_read(&attached_count));
	mmu_notifier_synchronize();
	destroy_workqueue(forgetters);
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
