// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/uapi/jobs.h"

#include <linux/uaccess.h>

#include "linux-driver/job/exec.h"
#include "linux-driver/job/start.h"
#include "linux-driver/job/ticket.h"
#include "linux-driver/uapi/ticket.h"
#include "nagi_build_id.h"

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
	if (READ_ONCE(lwk->is_frozen))
		return -EAGAIN;
	request.settings.flags &= ~(u64)NAGI_JOB_ON_CARD;
	if (lwk->link.card)
		request.settings.flags |= NAGI_JOB_ON_CARD;
	job = nagi_job_create(lwk, &request);
	if (!job)
		return -ENOMEM;
	request.core_count = lwk->link.core_count;
	request.device = lwk->link.device;

	/* Any other kind of file could hold the ticket, and so keep the job for ever. */
	if (!job->proxy || !S_ISREG(file_inode(job->proxy)->i_mode) || !nagi_is_program(job->proxy))
		result = -EBADF;
	else
		result = nagi_job_start(job, &request);
	started = !result;
	if (request.settings.policy.mode || hweight64(request.core_nodes) > 1)
		job->flags |= NAGI_JOB_PLACES_PAGES;
	if (copy_to_user(argument, &request, sizeof(request)))
		result = -EFAULT;
	if (!result)
		result = nagi_issue_ticket(job, &nagi_ticket_operations, &request.settings, NULL);
	if (started)
		nagi_job_space_ended(job);
	nagi_job_put(job);
	return result;
}

long nagi_job_ioctl(struct nagi_lwk *lwk, unsigned int command, unsigned long argument)
{
	if (command == NAGI_OPEN_JOB)
		return open_job(lwk, (void __user *)argument);
	return _IOC_NR(command) == _IOC_NR(NAGI_OPEN_JOB) ? -EPROTO : -ENOTTY;
}
