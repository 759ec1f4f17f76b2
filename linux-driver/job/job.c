// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/job/job.h"

#include <linux/file.h>
#include <linux/sched/task.h>

#include "linux-driver/job/usage.h"

/* So that a job's record is there by the time that its parent sees it end. */
#define TIME_TO_RECORD (2 * HZ)

static void free_job(struct kref *references)
{
	struct nagi_job *job = container_of(references, struct nagi_job, references);

	if (job->proxy)
		fput(job->proxy);
	put_task_struct(job->first_process);
	nagi_account_close(job->account);
	nagi_lwk_put(job->lwk);
	kvfree(job->waits);
	kvfree(job);
}

void nagi_job_put(struct nagi_job *job)
{
	kref_put(&job->references, free_job);
}

void nagi_job_space_ended(struct nagi_job *job)
{
	struct nagi_lwk *lwk = job->lwk;
	bool was_last;
	int token;

	mutex_lock(&lwk->lock);
	was_last = --job->space_count == 0;
	if (was_last) {
		nagi_far_recall(&job->far, &lwk->link, job->first_core);
		if (nagi_enter(&lwk->link, &token))
			nagi_job_sample(job);
		nagi_leave(&lwk->link, token);
		WRITE_ONCE(job->usage.ended, true);
		list_del(&job->link);
		for (unsigned int core = 0; core < lwk->link.core_count; core++) {
			if (lwk->cores[core].job == job)
				lwk->cores[core].job = NULL;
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
