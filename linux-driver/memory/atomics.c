// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/memory/atomics.h"

#include <linux/hugetlb_inline.h>

#include "linux-driver/machine/atomics.h"
#include "linux-driver/memory/card_pages.h"
#include "linux-driver/memory/proxy_table.h"
#include "linux-driver/memory/window.h"

/* A lock that is split between two cache lines is fatal in Linux's kernel. */
static bool is_valid(const struct nagi_atomic *atomic)
{
	const unsigned int most = atomic->step == NAGI_ATOMIC_COMPARE_EXCHANGE ? 16 : 8;

	return atomic->step <= NAGI_ATOMIC_COMPARE_EXCHANGE && is_power_of_2(atomic->size) &&
	       atomic->size <= most && IS_ALIGNED(atomic->address, atomic->size);
}

/* A page that is mapped for writing is this process's alone, so only its mirror can move it. */
static int try_on_host(const struct nagi_card *card, struct vm_area_struct *vma,
		       const struct nagi_atomic *atomic, struct nagi_atomic_word *old)
{
	if (!is_vm_hugetlb_page(vma)) {
		const pte_t entry = nagi_read_entry(vma->vm_mm, atomic->address);

		if (nagi_maps_card(card, entry))
			return -EAGAIN;
		if (!nagi_entry_allows(entry, true))
			return -EFAULT;
	}
	return nagi_try_atomic(atomic, old);
}

/* If the mapping has changed, the page has been revoked, and the next fault finds out why. */
static int operate(struct nagi_mirror *mirror, const struct nagi_card *card,
		   const struct nagi_atomic *atomic, struct nagi_atomic_word *old)
{
	struct vm_area_struct *vma = vma_lookup(current->mm, atomic->address);
	bool unlocked = false;
	int err;

	if (!vma || nagi_is_window(vma) || !(vma->vm_flags & VM_WRITE))
		return -EAGAIN;
	if (vma->vm_flags & VM_SHARED) {
		err = try_on_host(card, vma, atomic, old);
	} else {
		mutex_lock(&mirror->moving_lock);
		err = try_on_host(card, vma, atomic, old);
		mutex_unlock(&mirror->moving_lock);
	}
	if (err != -EFAULT)
		return err;

	/* Linux may write-protect a page that stays lent. */
	err = fixup_user_fault(current->mm, atomic->address, FAULT_FLAG_USER | FAULT_FLAG_WRITE,
			       &unlocked);
	return err && !unlocked && !fatal_signal_pending(current) ? -EIO : -EAGAIN;
}

int nagi_operate_for_card(struct nagi_mirror *mirror, const struct nagi_card *card, const u64 *args,
			  struct nagi_atomic_word *old)
{
	const struct nagi_atomic atomic = {
		args[0], args[1] >> 8, args[1] & 0xff, { args[2], args[3] }, { args[4], args[5] }
	};
	int err;

	if (!card || !is_valid(&atomic))
		return -EINVAL;
	if (mmap_read_lock_killable(current->mm))
		return -EINTR;
	err = operate(mirror, card, &atomic, old);
	mmap_read_unlock(current->mm);
	return err;
}
