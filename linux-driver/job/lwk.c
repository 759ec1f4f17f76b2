// SPDX-License-Identifier: GPL-2.0
/* The job half's life: with the module, and with each boot of an LWK. */
#include <linux/slab.h>

#include "linux-driver/job/budget.h"
#include "linux-driver/job/clock.h"
#include "linux-driver/job/exec.h"
#include "linux-driver/job/handover.h"
#include "linux-driver/job/kill.h"
#include "linux-driver/job/quarantine.h"
#include "linux-driver/job/shadow.h"
#include "linux-driver/job/window.h"

struct workqueue_struct *nagi_workqueue;

/* A shadow holds its space, a space its job and a job its LWK, so a leak of any shows here. */
static atomic_t lwk_count;

int nagi_jobs_init(void)
{
	nagi_workqueue = alloc_workqueue("nagi-jobs", WQ_UNBOUND, 0);
	if (!nagi_workqueue)
		return -ENOMEM;
	nagi_exec_init();
	return 0;
}

void nagi_jobs_exit(void)
{
	nagi_exec_exit();
	nagi_budgets_exit();
	destroy_workqueue(nagi_workqueue);
	rcu_barrier();
	WARN_ON(atomic_read(&lwk_count));
}

/* An APIC id is made of the numbers of the package, the core and the thread, in that order. */
static void put_in_places(struct nagi_lwk *lwk)
{
	for (unsigned int core = 0; core < lwk->core_count; core++) {
		const struct nagi_core_record *own = lwk->links[core].record;

		for (unsigned int index = 0; index < lwk->core_count; index++) {
			const struct nagi_core_record *other = lwk->links[index].record;

			if (other->node != own->node ? other->node < own->node
						     : other->apic_id < own->apic_id)
				lwk->links[core].place++;
		}
	}
}

struct nagi_lwk *nagi_lwk_attach(struct nagi_boot *boot, unsigned int instance)
{
	struct nagi_lwk *lwk = nagi_zalloc(struct_size(lwk, links, boot->core_count));

	if (!lwk || nagi_allocation_fails() || init_srcu_struct(&lwk->users)) {
		kvfree(lwk);
		return ERR_PTR(-ENOMEM);
	}
	atomic_inc(&lwk_count);
	kref_init(&lwk->references);
	lwk->boot = boot;
	lwk->instance = instance;
	lwk->core_count = boot->core_count;
	lwk->cycles_khz = boot->cycles_khz;
	xa_init(&lwk->shadows);
	init_waitqueue_head(&lwk->job_ended);
	mutex_init(&lwk->lock);
	INIT_LIST_HEAD(&lwk->jobs);
	INIT_LIST_HEAD(&lwk->spaces);
	for (unsigned int core = 0; core < lwk->core_count; core++) {
		lwk->links[core].record = phys_to_virt(boot->cores[core]);
		mutex_init(&lwk->links[core].call_lock);
		spin_lock_init(&lwk->links[core].ring_lock);
	}
	put_in_places(lwk);
	nagi_handover_start(lwk);
	nagi_quarantine_start(lwk);
	nagi_clock_start(lwk);
	return lwk;
}

void nagi_lwk_abort(struct nagi_lwk *lwk, const char *reason)
{
	struct nagi_space *space;
	struct nagi_job *job;

	if (READ_ONCE(lwk->is_retiring))
		reason = "memory that held the LWK's own data has gone bad: see Linux's log";
	if (xchg(&lwk->dead, true))
		return;
	nagi_clock_stop(lwk);
	nagi_wake_all_shadows(lwk);
	synchronize_srcu(&lwk->users);
	synchronize_rcu(); /* For the doorbell. */

	mutex_lock(&lwk->lock);
	nagi_handover_stop(lwk);
	nagi_quarantine_stop(lwk);
	list_for_each_entry(job, &lwk->jobs, link)
		nagi_job_sample(job);
	nagi_kill_jobs(lwk, reason);
	list_for_each_entry(space, &lwk->spaces, link)
		nagi_window_close(space);
	mutex_unlock(&lwk->lock);
	wake_up_all(&lwk->job_ended);
}

void nagi_lwk_retire_page(struct nagi_lwk *lwk, unsigned long pfn)
{
	const struct nagi_order order = { NAGI_RETIRE_PAGE, 0, { PFN_PHYS(pfn) } };
	struct nagi_space *space;

	mutex_lock(&lwk->lock);
	WRITE_ONCE(lwk->is_retiring, true);
	nagi_call_all(lwk, &order);
	WRITE_ONCE(lwk->is_retiring, false);
	/* Linux cannot find the window that shows it. The other pages come back as they fault. */
	list_for_each_entry(space, &lwk->spaces, link)
		nagi_window_empty(space);
	mutex_unlock(&lwk->lock);
}

static void free_lwk(struct kref *references)
{
	struct nagi_lwk *lwk = container_of(references, struct nagi_lwk, references);

	xa_destroy(&lwk->shadows);
	cleanup_srcu_struct(&lwk->users);
	kvfree(lwk);
	atomic_dec(&lwk_count);
}

void nagi_lwk_put(struct nagi_lwk *lwk)
{
	kref_put(&lwk->references, free_lwk);
}

int nagi_lwk_close(struct nagi_lwk *lwk)
{
	int err = 0;

	mutex_lock(&lwk->lock);
	if (list_empty(&lwk->jobs) || READ_ONCE(lwk->dead))
		lwk->closed = true;
	else
		err = -EBUSY;
	mutex_unlock(&lwk->lock);
	return err;
}
