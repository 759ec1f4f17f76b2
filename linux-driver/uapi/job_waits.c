// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/uapi/job_waits.h"

#include <linux/anon_inodes.h>
#include <linux/module.h>
#include <linux/uaccess.h>

#include "linux-driver/job/waits.h"

static ssize_t read_sample(struct file *file, char __user *buffer, size_t room, loff_t *position)
{
	struct nagi_job *job = file->private_data;
	struct nagi_queued_sample *queued;
	ssize_t size;

	if (room < NAGI_LARGEST_WAIT_SAMPLE)
		return -EINVAL;
	do {
		if (wait_event_interruptible(job->changed, READ_ONCE(job->usage.ended) ||
								   !list_empty(&job->waits->queue)))
			return -ERESTARTSYS;
		queued = nagi_take_sample(job);
	} while (!queued && !READ_ONCE(job->usage.ended));
	if (!queued)
		return 0;
	size = queued->sample.stack_size + queued->sample.maps_size;
	if (copy_to_user(buffer, &queued->sample, sizeof(queued->sample)) ||
	    copy_to_user(buffer + sizeof(queued->sample), queued->rest, size))
		size = -EFAULT;
	else
		size += sizeof(queued->sample);
	kvfree(queued);
	return size;
}

static void stop(struct nagi_job *job)
{
	nagi_stop_sampling(job);
	nagi_job_put(job);
}

static int release_waits(struct inode *inode, struct file *file)
{
	stop(file->private_data);
	return 0;
}

static const struct file_operations waits_operations = {
	.owner = THIS_MODULE,
	.read = read_sample,
	.release = release_waits,
};

int nagi_watch_waits(struct nagi_space *ticket)
{
	int result = nagi_start_sampling(ticket);

	if (result)
		return result;
	kref_get(&ticket->job->references);
	result = nagi_allocation_fails() ? -ENOMEM
					 : anon_inode_getfd("nagi-waits", &waits_operations,
							    ticket->job, O_RDONLY | O_CLOEXEC);
	if (result < 0)
		stop(ticket->job);
	return result;
}
