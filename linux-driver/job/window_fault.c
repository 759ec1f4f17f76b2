// SPDX-License-Identifier: GPL-2.0
/* Maps the LWK's real pages, so that direct I/O and pinning work on them. */
#include <linux/pagemap.h>
#include <linux/uaccess.h>

#include "linux-driver/job/budget.h"
#include "linux-driver/job/processor.h"
#include "linux-driver/job/shortage.h"
#include "linux-driver/job/watcher.h"
#include "linux-driver/job/window.h"

#define PAGES_AHEAD 64

/* Seeing a page makes it dearer to unmap, so small pages are taken ahead only while Linux goes in
 * order. */
static unsigned long gather(struct nagi_space *space, unsigned long address, unsigned long room,
			    struct page **pages, enum nagi_sight *first)
{
	const bool in_order = READ_ONCE(space->next_fault) == address;
	unsigned long count = 0, pfn, following;

	*first = nagi_see_page(space->page_table, address, &pfn, &following);
	if (*first != NAGI_PAGE_FOUND)
		return 0;
	for (pages[count++] = pfn_to_page(pfn); count < room; pages[count++] = pfn_to_page(pfn)) {
		if (following) {
			following--;
			pfn++;
		} else if (!in_order || nagi_see_page(space->page_table, address + PFN_PHYS(count),
						      &pfn, &following) != NAGI_PAGE_FOUND) {
			break;
		}
	}
	WRITE_ONCE(space->next_fault, address + PFN_PHYS(count));
	return count;
}

static int insert(struct nagi_space *space, struct vm_fault *fault, enum nagi_sight *sight)
{
	const bool is_guarded = READ_ONCE(space->guards_writes);
	const unsigned long room = min_t(unsigned long, is_guarded ? 1 : PAGES_AHEAD,
					 PHYS_PFN(fault->vma->vm_end - fault->address));
	struct page *pages[PAGES_AHEAD];
	int err = -ENXIO;
	int token;

	down_read(&space->window_lock);
	if (nagi_enter(space->lwk, &token) && space->page_table) {
		unsigned long count = gather(space, PFN_PHYS(fault->pgoff), room, pages, sight);

		if (count && is_guarded) {
			/* A write that was let through before the guard must find its entry gone.
			 */
			folio_wait_locked(page_folio(pages[0]));
			if ((fault->flags & FAULT_FLAG_WRITE) &&
			    !nagi_may_write(space->page_table, PFN_PHYS(fault->pgoff))) {
				*sight = NAGI_PAGE_NOT_READY;
				count = 0;
			}
		}
		if (!count)
			err = 0;
		else if (nagi_allocation_fails())
			err = -ENOMEM;
		else
			err = vm_insert_pages(fault->vma, fault->address, pages, &count);
	}
	nagi_leave(space->lwk, token);
	up_read(&space->window_lock);
	return err == -EBUSY ? 0 : err; /* One was mapped already. */
}

static int back_page(struct nagi_space *space, unsigned long address, bool write,
		     struct nagi_user_fault *if_watched)
{
	const bool in_order = READ_ONCE(space->next_fault) == address;
	struct nagi_order order = { NAGI_BACK_PAGE,
				    0,
				    { address, (write ? NAGI_BACK_FOR_WRITE : 0) |
						       (in_order ? NAGI_BACK_IN_ORDER : 0) },
				    if_watched,
				    if_watched ? sizeof(*if_watched) : 0 };
	unsigned int refusals = 0;
	int err;

	while ((err = nagi_space_call(space, -1, &order)) == -ENOSPC || err == -EBUSY) {
		if (order.args[1] & NAGI_BACK_FROM_RESERVE)
			break;
		if (!nagi_far_help(space, -err) && ++refusals == NAGI_PAGING_REFUSALS)
			order.args[1] |= NAGI_BACK_FROM_RESERVE;
	}
	return err;
}

static bool is_ending(void)
{
	return fatal_signal_pending(current) || (current->flags & (PF_EXITING | PF_DUMPCORE));
}

/* The watcher may need the lock on the mappings. Whoever faults holds the address space all the
 * same. */
static vm_fault_t await_watcher(struct nagi_space *space, struct vm_fault *fault,
				const struct nagi_user_fault *what)
{
	if (!(fault->flags & FAULT_FLAG_ALLOW_RETRY) ||
	    (current->flags & (PF_EXITING | PF_DUMPCORE)) ||
	    !nagi_serves_calls(space, what->watcher))
		return VM_FAULT_SIGBUS;
	if (!(fault->flags & FAULT_FLAG_RETRY_NOWAIT)) {
		mmap_read_unlock(space->mm);
		nagi_await_page(space, what);
	}
	return VM_FAULT_RETRY;
}

/* Linux cannot wait here, so a page that is guarded is unmapped, and the write becomes an ordinary
 * fault. */
vm_fault_t nagi_window_first_write(struct vm_fault *fault)
{
	struct nagi_space *space = fault->vma->vm_file->private_data;
	const unsigned long address = PFN_PHYS(fault->pgoff);
	bool may_write;
	int token;

	down_read(&space->window_lock);
	lock_page(fault->page);
	may_write = nagi_enter(space->lwk, &token) && space->page_table &&
		    nagi_may_write(space->page_table, address);
	nagi_leave(space->lwk, token);
	up_read(&space->window_lock);
	if (may_write)
		return VM_FAULT_LOCKED;
	unlock_page(fault->page);
	unmap_mapping_range(&space->mapping, address, PAGE_SIZE, true);
	return VM_FAULT_NOPAGE;
}

vm_fault_t nagi_window_fault(struct vm_fault *fault)
{
	struct nagi_space *space = fault->vma->vm_file->private_data;
	const unsigned long address = PFN_PHYS(fault->pgoff);
	struct nagi_user_fault user_fault = {};
	enum nagi_sight sight;
	int err;

	if (fault->vma->vm_mm != READ_ONCE(space->mm) || address >= space->window_end)
		return VM_FAULT_SIGBUS;
	while (!(err = insert(space, fault, &sight)) && sight != NAGI_PAGE_FOUND) {
		/* A core file has a hole where the program touched nothing. */
		if (sight == NAGI_PAGE_ABSENT && (current->flags & PF_DUMPCORE))
			return VM_FAULT_SIGBUS;
		if (!nagi_budget_allows_fault(space) && !is_ending()) {
			nagi_budget_ask(space, 0);
			return VM_FAULT_NOPAGE;
		}
		if (fatal_signal_pending(current) && !nagi_budget_allows_fault(space))
			return VM_FAULT_SIGBUS;
		err = back_page(space, address, fault->flags & FAULT_FLAG_WRITE, &user_fault);
		if (err == -NAGI_NEEDS_WATCHER)
			return await_watcher(space, fault, &user_fault);
		if (err == -ENOMEM && !is_ending())
			nagi_relieve_shortage(space, false);
		else if (err)
			return VM_FAULT_SIGBUS;
		if (err)
			return VM_FAULT_NOPAGE; /* Try again, but let the process end meanwhile. */
	}
	return err ? vmf_error(err) : VM_FAULT_NOPAGE;
}

/* It disturbs no core, for anyone may read a command line. */
static bool read_in_place(struct nagi_space *space, unsigned long address, void *buffer, int size)
{
	unsigned long pfn, following;
	bool found;
	int token;

	down_read(&space->window_lock);
	found = nagi_enter(space->lwk, &token) && space->page_table &&
		nagi_see_page(space->page_table, address, &pfn, &following) == NAGI_PAGE_FOUND &&
		!copy_mc_to_kernel(buffer, pfn_to_kaddr(pfn) + offset_in_page(address), size);
	nagi_leave(space->lwk, token);
	up_read(&space->window_lock);
	return found;
}

/* Linux does not say whether the caller may force its way in, and some kernels let only a tracer.
 */
static bool may_force(void)
{
	return !(IS_ENABLED(CONFIG_PROC_MEM_FORCE_PTRACE) ||
		 IS_ENABLED(CONFIG_PROC_MEM_NO_FORCE)) ||
	       !list_empty(&current->ptraced);
}

int nagi_window_access(struct vm_area_struct *vma, unsigned long address, void *buffer, int size,
		       int write)
{
	struct nagi_space *space = vma->vm_file->private_data;
	const int part = min_t(int, size, PAGE_SIZE - offset_in_page(address));
	struct nagi_order order = {
		write ? NAGI_POKE : NAGI_PEEK, 0, { address, part }, buffer, part
	};

	if (vma->vm_mm != READ_ONCE(space->mm) || address >= space->window_end)
		return -EFAULT;
	if (!write && read_in_place(space, address, buffer, part))
		return part;
	if (!nagi_budget_allows_fault(space))
		nagi_budget_ask(space, 0);
	if (!nagi_budget_allows_fault(space))
		return -ENOMEM;
	if (!write && !back_page(space, address, false, NULL) &&
	    read_in_place(space, address, buffer, part))
		return part;
	if (!may_force())
		return -EFAULT;
	/* The order's bytes go both ways, and the buffer may hold anything of Linux's. */
	if (!write)
		memset(buffer, 0, part);
	return nagi_space_call(space, -1, &order) ?: part;
}
