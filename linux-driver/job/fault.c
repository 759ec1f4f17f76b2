// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/job/fault.h"

#include <linux/mm.h>
#include <linux/sched/signal.h>

#include "linux-driver/job/budget.h"
#include "linux-driver/job/dump.h"
#include "linux-driver/job/lookup.h"
#include "linux-driver/job/paging.h"
#include "linux-driver/job/resident.h"
#include "linux-driver/job/shortage.h"
#include "linux-driver/job/watcher.h"

static bool covers(const struct vm_area_struct *vma, unsigned long address)
{
	const struct nagi_space *space = vma->vm_file->private_data;

	return vma->vm_mm == READ_ONCE(space->mm) && address < space->window.end;
}

/* Another process of the LWK that waits for the page has a core to spare. Paging is a job's own. */
static int core_for_backing(struct nagi_space *space)
{
	struct nagi_shadow *asker;
	int core = -1;

	if (current->mm == space->mm || (space->job->flags & NAGI_JOB_FAR_MEMORY))
		return core;
	asker = nagi_get_shadow_of(current);
	if (!asker)
		return core;
	if (asker->space->lwk == space->lwk)
		core = nagi_quietest_core(&asker->space->remote);
	nagi_shadow_put(asker);
	return core;
}

static int back_page(struct nagi_space *space, unsigned long address, bool write,
		     struct nagi_user_fault *if_watched)
{
	const bool in_order = READ_ONCE(space->window.next_fault) == address;
	struct nagi_order order = { NAGI_BACK_PAGE,
				    0,
				    { address, (write ? NAGI_BACK_FOR_WRITE : 0) |
						       (in_order ? NAGI_BACK_IN_ORDER : 0) },
				    if_watched,
				    if_watched ? sizeof(*if_watched) : 0 };
	const int core = core_for_backing(space);
	unsigned int refusals = 0;
	int err;

	while ((err = nagi_remote_call(&space->remote, core, &order)) == -ENOSPC || err == -EBUSY) {
		if (order.args[1] & NAGI_BACK_FROM_RESERVE)
			break;
		if (!nagi_help_paging(space, -err) && ++refusals == NAGI_PAGING_REFUSALS)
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

static vm_fault_t serve_fault(struct vm_fault *fault)
{
	struct nagi_space *space = fault->vma->vm_file->private_data;
	const unsigned long address = PFN_PHYS(fault->pgoff);
	struct nagi_user_fault user_fault = {};
	enum nagi_sight sight;
	int err;

	if (!covers(fault->vma, address))
		return VM_FAULT_SIGBUS;
	while (!(err = nagi_window_insert(&space->window, fault, &sight)) &&
	       sight != NAGI_PAGE_FOUND) {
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
	nagi_hide_window(space);
	return err ? vmf_error(err) : VM_FAULT_NOPAGE;
}

/* Linux does not say whether the caller may force its way in, and some kernels let only a tracer.
 */
static bool may_force(void)
{
	return !(IS_ENABLED(CONFIG_PROC_MEM_FORCE_PTRACE) ||
		 IS_ENABLED(CONFIG_PROC_MEM_NO_FORCE)) ||
	       !list_empty(&current->ptraced);
}

static int serve_access(struct vm_area_struct *vma, unsigned long address, void *buffer, int size,
			int write)
{
	struct nagi_space *space = vma->vm_file->private_data;
	const int part = min_t(int, size, PAGE_SIZE - offset_in_page(address));
	struct nagi_order order = {
		write ? NAGI_POKE : NAGI_PEEK, 0, { address, part }, buffer, part
	};

	if (!covers(vma, address))
		return -EFAULT;
	if (!write && nagi_window_read(&space->window, address, buffer, part))
		return part;
	if (!nagi_budget_allows_fault(space))
		nagi_budget_ask(space, 0);
	if (!nagi_budget_allows_fault(space))
		return -ENOMEM;
	if (!write && !back_page(space, address, false, NULL) &&
	    nagi_window_read(&space->window, address, buffer, part))
		return part;
	if (!may_force())
		return -EFAULT;
	/* The order's bytes go both ways, and the buffer may hold anything of Linux's. */
	if (!write)
		memset(buffer, 0, part);
	return nagi_remote_call(&space->remote, -1, &order) ?: part;
}

const struct nagi_window_ops nagi_space_window_ops = {
	.fault = serve_fault,
	.access = serve_access,
	.name_for_dump = nagi_name_for_dump,
	.covers = covers,
};
