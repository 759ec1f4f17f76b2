// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/memory/sizes.h"

#include <linux/mman.h>
#include <linux/sched/signal.h>
#include <linux/unistd.h>

/* A count that has been set back can wrap, and is then past any limit. */
static bool fits(unsigned long least, unsigned long growth)
{
	const unsigned long total = READ_ONCE(current->mm->total_vm),
			    limit = PHYS_PFN(rlimit(RLIMIT_AS));

	return total >= least && total <= limit && growth <= limit - total &&
	       READ_ONCE(current->mm->data_vm) <= PHYS_PFN(rlimit(RLIMIT_DATA)) / 2;
}

/* Leaves a count of @pages once the holes in the range are filled. */
static void set_back(unsigned long pages, unsigned long start, unsigned long size)
{
	VMA_ITERATOR(iterator, current->mm, start);
	struct vm_area_struct *vma;

	if (mmap_write_lock_killable(current->mm))
		return;
	pages -= PHYS_PFN(size);
	while (start && (vma = vma_find(&iterator, start + size)))
		pages += PHYS_PFN(min(vma->vm_end, start + size) - max(vma->vm_start, start));
	current->mm->total_vm = pages;
	current->mm->data_vm = 0;
	mmap_write_unlock(current->mm);
}

/* Half of the limit is kept free for what the proxy or Linux may map, such as a thread's stack. */
static unsigned long growth_by(const struct nagi_request *request)
{
	const u64 asked = request->operation == NAGI_MAP ? request->args[1] : 0;

	return PHYS_PFN(max_t(u64, asked, rlimit(RLIMIT_AS) / 2));
}

/* mremap takes the target off the count before it looks at that. */
void nagi_make_room_for(struct mutex *lock, const struct nagi_request *request)
{
	const bool remaps = request->operation == NAGI_PERFORM && request->number == __NR_mremap;
	const unsigned long old = remaps ? PHYS_PFN(request->args[1]) : 0;

	if (fits(old, remaps ? PHYS_PFN(request->args[2]) - old : growth_by(request)) ||
	    mutex_lock_killable(lock))
		return;
	set_back(old, 0, 0);
	mutex_unlock(lock);
}

unsigned long nagi_map_past_limit(struct mutex *lock, struct file *file, unsigned long address,
				  unsigned long size, unsigned long rights, unsigned long flags,
				  unsigned long offset)
{
	if (fits(0, PHYS_PFN(size)))
		return vm_mmap(file, address, size, rights, flags, offset);
	if (mutex_lock_killable(lock))
		return -EINTR;
	set_back(0, address, size);
	address = vm_mmap(file, address, size, rights, flags, offset);
	mutex_unlock(lock);
	return address;
}
