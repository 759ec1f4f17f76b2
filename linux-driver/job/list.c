// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/job/list.h"

#include "linux-driver/job/shadow.h"

pid_t nagi_job_pid(const struct nagi_job *job)
{
	pid_t pid = task_tgid_vnr(job->first_process);
	struct nagi_shadow *shadow;
	struct nagi_space *space;

	list_for_each_entry_reverse(space, &job->lwk->spaces, link) {
		if (pid || space->job != job)
			continue;
		mutex_lock(&space->shadows_lock);
		shadow = list_first_entry_or_null(&space->shadows, struct nagi_shadow, link);
		if (shadow && smp_load_acquire(&shadow->endpoint.task))
			pid = task_tgid_vnr(shadow->endpoint.task);
		mutex_unlock(&space->shadows_lock);
	}
	return pid;
}

/* The job's own sum lags behind these. */
static u64 resident_in(struct nagi_space *space)
{
	u64 resident = 0;

	mutex_lock(&space->shadows_lock);
	if (space->shadow_count && space->remote.record)
		resident = READ_ONCE(space->remote.record->resident);
	mutex_unlock(&space->shadows_lock);
	return resident;
}

static void summarise(struct nagi_job *job, struct nagi_job_status *summary)
{
	struct nagi_space *space;

	*summary = (struct nagi_job_status){
		.pid = nagi_job_pid(job),
		.uid = from_kuid_munged(current_user_ns(), job->uid),
		.cores = job->cores,
	};
	get_task_comm(summary->command, job->first_process);
	list_for_each_entry(space, &job->lwk->spaces, link) {
		if (space->job == job && READ_ONCE(space->mm)) {
			summary->processes++;
			summary->threads += READ_ONCE(space->shadow_count);
			summary->resident += resident_in(space);
		}
	}
}

unsigned int nagi_list_jobs(struct nagi_lwk *lwk, struct nagi_job_status *jobs)
{
	unsigned int count = 0;
	struct nagi_job *job;
	int token;

	mutex_lock(&lwk->lock);
	if (nagi_enter(&lwk->link, &token)) {
		list_for_each_entry(job, &lwk->jobs, link)
			summarise(job, &jobs[count++]);
	}
	nagi_leave(&lwk->link, token);
	mutex_unlock(&lwk->lock);
	return count;
}
