// SPDX-License-Identifier: GPL-2.0
/* Hands out cores to jobs, and takes them back. */
#include <linux/file.h>
#include <linux/sched/task.h>
#include <linux/uaccess.h>

#include "linux-driver/job/budget.h"
#include "linux-driver/job/handover.h"
#include "linux-driver/job/shadow.h"
#include "nagi_build_id.h"

/* The job before may be just about to end. */
#define GRACE HZ

/* So that a job's record is there by the time that its parent sees it end. */
#define TIME_TO_RECORD (2 * HZ)

static void free_job(struct kref *references)
{
	struct nagi_job *job = container_of(references, struct nagi_job, references);

	if (job->proxy)
		fput(job->proxy);
	put_task_struct(job->founder);
	nagi_account_close(job->account);
	nagi_lwk_put(job->lwk);
	kvfree(job);
}

void nagi_job_put(struct nagi_job *job)
{
	kref_put(&job->references, free_job);
}

static bool is_in_share(const struct nagi_lwk *lwk, const struct nagi_job_request *request,
			unsigned int share, unsigned int core)
{
	if (!request->shares)
		return core >= request->first_core;
	return lwk->links[core].place / (lwk->core_count / request->shares) == share;
}

static struct nagi_job *holder_in(const struct nagi_lwk *lwk,
				  const struct nagi_job_request *request, unsigned int share)
{
	for (unsigned int core = 0; core < lwk->core_count; core++) {
		if (lwk->links[core].job && is_in_share(lwk, request, share, core))
			return lwk->links[core].job;
	}
	return NULL;
}

static void take_free_cores(struct nagi_job *job, struct nagi_job_request *request,
			    unsigned int share)
{
	for (unsigned int core = job->lwk->core_count; core-- > 0;) {
		struct nagi_link *link = &job->lwk->links[core];

		if (link->job || !is_in_share(job->lwk, request, share, core))
			continue;
		link->job = job;
		job->first_core = core;
		job->cores.words[link->record->cpu / 64] |= BIT_ULL(link->record->cpu % 64);
		request->core_nodes |= BIT_ULL(link->record->node);
	}
}

/* The founder's, or once that has ended, the oldest process's that is left. */
static pid_t pid_of(const struct nagi_job *job)
{
	pid_t pid = task_tgid_vnr(job->founder);
	struct nagi_shadow *shadow;
	struct nagi_space *space;

	list_for_each_entry_reverse(space, &job->lwk->spaces, link) {
		if (pid || space->job != job)
			continue;
		mutex_lock(&space->shadows_lock);
		shadow = list_first_entry_or_null(&space->shadows, struct nagi_shadow, link);
		if (shadow && smp_load_acquire(&shadow->task))
			pid = task_tgid_vnr(shadow->task);
		mutex_unlock(&space->shadows_lock);
	}
	return pid;
}

static int take_cores(struct nagi_job *job, struct nagi_job_request *request)
{
	struct nagi_lwk *lwk = job->lwk;
	int err;

	if (request->first_core >= lwk->core_count || request->shares > lwk->core_count)
		return -ERANGE;
	err = nagi_hand_over(lwk, job->uid);
	if (err == -EUSERS)
		request->holder = pid_of(list_first_entry(&lwk->jobs, struct nagi_job, link));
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
	request->holder = pid_of(holder_in(lwk, request, 0));
	return -EBUSY;
}

static int try_to_start(struct nagi_job *job, struct nagi_job_request *request)
{
	struct nagi_lwk *lwk = job->lwk;
	int token;
	int err;

	mutex_lock(&lwk->lock);
	err = nagi_enter(lwk, &token) && !lwk->closed ? take_cores(job, request) : -ENXIO;
	if (!err) {
		request->cores = job->cores;
		request->memory_nodes = 0;
		for (unsigned int node = 0; node < NAGI_MAX_NODES; node++)
			request->memory_nodes |=
				lwk->boot->memory[node].total_pages ? BIT_ULL(node) : 0;
		nagi_job_start_meters(job);
		job->space_count = 1; /* Until it has its first. */
		list_add_tail(&job->link, &lwk->jobs);
	}
	nagi_leave(lwk, token);
	mutex_unlock(&lwk->lock);
	return err;
}

static int start(struct nagi_job *job, struct nagi_job_request *request)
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

void nagi_job_space_ended(struct nagi_job *job)
{
	struct nagi_lwk *lwk = job->lwk;
	bool was_last;
	int token;

	mutex_lock(&lwk->lock);
	was_last = --job->space_count == 0;
	if (was_last) {
		nagi_far_recall(job);
		if (nagi_enter(lwk, &token))
			nagi_job_sample(job);
		nagi_leave(lwk, token);
		WRITE_ONCE(job->usage.ended, true);
		list_del(&job->link);
		for (unsigned int core = 0; core < lwk->core_count; core++) {
			if (lwk->links[core].job == job)
				lwk->links[core].job = NULL;
		}
	}
	mutex_unlock(&lwk->lock);
	if (!was_last)
		return;
	wake_up_all(&lwk->job_ended);
	wake_up_all(&job->changed);
	if ((current->flags & PF_EXITING) && current->mm == NULL)
		wait_event_timeout(job->changed, !atomic_read(&job->watchers), TIME_TO_RECORD);
}

static struct nagi_job *create(struct nagi_lwk *lwk, const struct nagi_job_request *request)
{
	struct nagi_job *job = nagi_zalloc_charged(sizeof(*job));

	if (!job)
		return NULL;
	job->account = nagi_account_open(lwk);
	if (!job->account) {
		kvfree(job);
		return NULL;
	}
	kref_init(&job->references);
	kref_get(&lwk->references);
	job->lwk = lwk;
	job->flags = request->settings.flags;
	job->proxy = fget(request->proxy_fd);
	job->founder = get_task_struct(current->group_leader);
	job->uid = current_uid();
	init_waitqueue_head(&job->changed);
	nagi_far_init(&job->far, request->far_bytes);
	return job;
}

static long open_job(struct nagi_lwk *lwk, struct nagi_job_request __user *argument)
{
	struct nagi_job_request request;
	struct nagi_job *job;
	long result;
	bool started;

	if (copy_from_user(&request, argument, sizeof(request)))
		return -EFAULT;
	if (request.build_id != NAGI_BUILD_ID)
		return -EPROTO;
	job = create(lwk, &request);
	if (!job)
		return -ENOMEM;
	request.core_count = lwk->core_count;

	/* Any other kind of file could hold the ticket, and so keep the job for ever. */
	if (!job->proxy || !S_ISREG(file_inode(job->proxy)->i_mode) || !nagi_is_program(job->proxy))
		result = -EBADF;
	else
		result = start(job, &request);
	started = !result;
	if (request.settings.policy.mode || hweight64(request.core_nodes) > 1)
		job->flags |= NAGI_JOB_PLACES_PAGES;
	if (copy_to_user(argument, &request, sizeof(request)))
		result = -EFAULT;
	if (!result)
		result = nagi_issue_ticket(job, &request.settings, NULL);
	if (started)
		nagi_job_space_ended(job);
	nagi_job_put(job);
	return result;
}

long nagi_lwk_ioctl(struct nagi_lwk *lwk, struct file *file, unsigned int command,
		    unsigned long argument)
{
	if (command == NAGI_OPEN_JOB)
		return open_job(lwk, (void __user *)argument);
	return _IOC_NR(command) == _IOC_NR(NAGI_OPEN_JOB) ? -EPROTO : -ENOTTY;
}

static void summarise(struct nagi_job *job, struct nagi_job_summary *summary)
{
	struct nagi_space *space;

	*summary = (struct nagi_job_summary){
		.pid = pid_of(job),
		.uid = from_kuid_munged(current_user_ns(), job->uid),
		.resident = max_t(
			s64, READ_ONCE(job->lwk->links[job->first_core].record->job_memory.total),
			0),
		.cores = job->cores,
	};
	get_task_comm(summary->command, job->founder);
	list_for_each_entry(space, &job->lwk->spaces, link) {
		if (space->job == job && READ_ONCE(space->mm)) {
			summary->processes++;
			summary->threads += READ_ONCE(space->shadow_count);
		}
	}
}

unsigned int nagi_lwk_list_jobs(struct nagi_lwk *lwk, struct nagi_job_summary *jobs,
				unsigned int capacity)
{
	unsigned int count = 0;
	struct nagi_job *job;
	int token;

	mutex_lock(&lwk->lock);
	if (nagi_enter(lwk, &token)) {
		list_for_each_entry(job, &lwk->jobs, link) {
			if (count < capacity)
				summarise(job, &jobs[count]);
			count++;
		}
	}
	nagi_leave(lwk, token);
	mutex_unlock(&lwk->lock);
	return count;
}
