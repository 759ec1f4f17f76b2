// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/job/boot.h"

#include "linux-driver/job/budget.h"
#include "linux-driver/job/exec.h"
#include "linux-driver/job/handover.h"
#include "linux-driver/job/kill.h"
#include "linux-driver/job/looks.h"
#include "linux-driver/job/usage.h"
#include "linux-driver/link/doorbell.h"
#include "linux-driver/partition/start.h"

static void abort_jobs(struct nagi_run *run, const char *reason)
{
	struct nagi_lwk *lwk = run->context;
	struct nagi_space *space;
	struct nagi_job *job;

	if (READ_ONCE(lwk->is_retiring))
		reason = "memory that held the LWK's own data has gone bad: see Linux's log";
	if (!nagi_link_kill(&lwk->link))
		return;

	mutex_lock(&lwk->lock);
	nagi_handover_stop(lwk);
	mutex_lock(&nagi_budgets_lock);
	nagi_quarantine_stop(&lwk->quarantine);
	mutex_unlock(&nagi_budgets_lock);
	list_for_each_entry(job, &lwk->jobs, link)
		nagi_job_sample(job);
	nagi_kill_jobs(lwk, reason);
	list_for_each_entry(space, &lwk->spaces, link)
		nagi_window_close(&space->window);
	mutex_unlock(&lwk->lock);
	wake_up_all(&lwk->job_ended);
}

/* If it has the LWK's own data, the LWK fails. */
static void retire_page(struct nagi_run *run, unsigned long pfn)
{
	struct nagi_lwk *lwk = run->context;
	const struct nagi_order order = { NAGI_RETIRE_PAGE, 0, { PFN_PHYS(pfn) } };
	struct nagi_space *space;

	mutex_lock(&lwk->lock);
	WRITE_ONCE(lwk->is_retiring, true);
	nagi_call_all(&lwk->link, &order);
	WRITE_ONCE(lwk->is_retiring, false);
	/* Linux cannot find the window that shows it. The other pages come back as they fault. */
	list_for_each_entry(space, &lwk->spaces, link)
		nagi_window_empty(&space->window);
	mutex_unlock(&lwk->lock);
}

static void retire_far_pages(struct nagi_run *run, unsigned long first, unsigned long last)
{
	struct nagi_lwk *lwk = run->context;
	struct nagi_job *job;

	mutex_lock(&lwk->lock);
	list_for_each_entry(job, &lwk->jobs, link) {
		if (!nagi_far_retire(&job->far, &lwk->link, first, last))
			nagi_kill_job(
				job,
				"a page table of its far memory has gone bad: see Linux's log");
	}
	mutex_unlock(&lwk->lock);
}

static void release(struct nagi_run *run)
{
	nagi_lwk_put(run->context);
}

static const struct nagi_run_ops run_ops = {
	.stopped = abort_jobs,
	.retire_page = retire_page,
	.retire_lent_pages = retire_far_pages,
	.release = release,
};

struct nagi_run *nagi_lwk_boot(struct nagi_instance *instance, unsigned int patience_s,
			       struct nagi_refusal *why)
{
	struct nagi_run *run = nagi_run_prepare(instance, patience_s, why);
	struct nagi_lwk *lwk;
	int err = -ENOMEM;

	if (IS_ERR(run))
		return run;
	lwk = nagi_lwk_create(run);
	if (lwk) {
		nagi_handover_start(lwk);
		run->context = lwk;
		run->ops = &run_ops;
		err = nagi_connect_doorbells(&lwk->link, instance->name, why)
			      ?: nagi_card_clock_start(&lwk->link, why)
			      ?: nagi_lookout_start(&lwk->lookout)
			      ?: nagi_run_start(run, why);
	}
	if (!err)
		return run;
	nagi_lwk_shut_down(run);
	nagi_run_put(run);
	return ERR_PTR(err);
}

void nagi_lwk_shut_down(struct nagi_run *run)
{
	struct nagi_lwk *lwk = run->context;

	nagi_run_stop(run);
	if (!lwk)
		return;
	nagi_lookout_stop(&lwk->lookout);
	nagi_disconnect_doorbells(&lwk->link);
}

int nagi_jobs_init(void)
{
	const int err = nagi_lwks_init();

	if (!err)
		nagi_exec_init();
	return err;
}

void nagi_jobs_exit(void)
{
	nagi_exec_exit();
	nagi_budgets_exit();
	nagi_lwks_exit();
}
