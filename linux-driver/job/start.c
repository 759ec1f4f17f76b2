// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/job/start.h"

#include <linux/file.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>

#include "linux-driver/job/budget.h"
#include "linux-driver/job/handover.h"
#include "linux-driver/job/list.h"
#include "linux-driver/job/usage.h"

/* The job before may be just about to end. */
#define GRACE HZ

static bool is_in_share(const struct nagi_lwk *lwk, const struct nagi_job_request *request,
			unsigned int share, unsigned int core)
{
	if (!request->shares)
		return core >= request->first_core;
	return lwk->cores[core].place / (lwk->link.core_count / request->shares) == share;
}

static struct nagi_job *holder_in(const struct nagi_lwk *lwk,
				  const struct nagi_job_request *request, unsigned int share)
{
	for (unsigned int core = 0; core < lwk->link.core_count; core++) {
		if (lwk->cores[core].job && is_in_share(lwk, request, share, core))
			return lwk->cores[core].job;
	}
	return NULL;
}

static void take_free_cores(struct nagi_job *job, struct nagi_job_request *request,
			    unsigned int share)
{
	for (unsigned int core = job->lwk->link.core_count; core-- > 0;) {
		const unsigned int cpu = job->lwk->link.channels[core].cpu;

		if (job->lwk->cores[core].job || !is_in_share(job->lwk, request, share, core))
			continue;
		job->lwk->cores[core].job = job;
		job->first_core = core;
		job->cores.words[cpu / 64] |= BIT_ULL(cpu % 64);
		request->core_nodes |= BIT_ULL(job->lwk->cores[core].node);
	}
}

static int take_cores(struct nagi_job *job, struct nagi_job_request *request)
{
	struct nagi_lwk *lwk = job->lwk;
	int err;

	if (request->first_core >= lwk->link.core_count || request->shares > lwk->link.core_count)
		return -ERANGE;
	err = nagi_hand_over(lwk, job->uid);
	if (err == -EUSERS)
		request->holder = nagi_job_pid(list_first_entry(&lwk->jobs, struct nagi_job, link));
	if (err)
		return err;
	request->core_nodes = 0;
	if (!request->shares)
		take_free_cores(job, request, 0);
	for (unsigned int tried = 0; tried < request->shares && !request->core_nodes; tried++) {
		const unsigned int share = ((u64)max(request->share, 0) + tried) % request->shares;

		if (!holder_in(lwk, request, share))
			take_free_cores(job, request, share);
	}
	if (request->core_nodes)
		return 0;
	request->holder = nagi_job_pid(holder_in(lwk, request, 0));
	return -EBUSY;
}

static int try_to_start(struct nagi_job *job, struct nagi_job_request *request)
{
	struct nagi_lwk *lwk = job->lwk;
	int token;
	int err;

	mutex_lock(&lwk->lock);
	err = nagi_enter(&lwk->link, &token) && !lwk->closed ? take_cores(job, request) : -ENXIO;
	if (!err) {
		request->cores = job->cores;
		request->memory_nodes = 0;
		for (unsigned int node = 0; node < NAGI_MAX_NODES; node++)
			request->memory_nodes |=
				lwk->link.boot->memory[node].total_pages ? BIT_ULL(node) : 0;
		nagi_job_start_meters(job);
		job->space_count = 1; /* Until it has its first. */
		list_add_tail(&job->link, &lwk->jobs);
	}
	nagi_leave(&lwk->link, token);
	mutex_unlock(&lwk->lock);
	return err;
}

int nagi_job_start(struct nagi_job *job, struct nagi_job_request *request)
{
	DEFINE_WAIT_FUNC(waiter, woken_wake_function);
	long left = GRACE;
	int err;

	add_wait_queue(&job->lwk->job_ended, &waiter);
	while (((err = try_to_start(job, request)) == -EBUSY || err == -EUSERS) && left &&
	       !fatal_signal_pending(current))
		left = wait_woken(&waiter, TASK_KILLABLE, left);
	remove_wait_queue(&job->lwk->job_ended, &waiter);
	return err;
}

struct nagi_job *nagi_job_create(struct nagi_lwk *lwk, const struct nagi_job_request *request)
{
	struct nagi_job *job = nagi_zalloc_charged(sizeof(*job));

	if (!job)
		return NULL;
	job->account = nagi_account_open(lwk);
	if (!job->account) {
		kvfree(job);
		return NULL;
	}
	nagi_budgets_start_review();
	kref_init(&job->references);
	kref_get(&lwk->references);
	job->lwk = lwk;
	job->flags = request->settings.flags;
	job->proxy = fget(request->proxy_fd);
	job->first_process = get_task_struct(current->group_leader);
	job->uid = current_uid();
	init_waitqueue_head(&job->changed);
	nagi_far_init(&job->far, request->far_bytes, &job->account->far);
	return job;
}
