// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/uapi/job_watch.h"

#include <linux/anon_inodes.h>
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/sched/signal.h>

#include "linux-driver/job/usage.h"

static long read_usage(struct file *file, unsigned int command, unsigned long argument)
{
	struct nagi_job *job = file->private_data;
	const struct signal_struct *first_process = job->first_process->signal;
	struct nagi_job_usage *usage;
	long result;
	int token;

	if (command != NAGI_READ_USAGE)
		return -ENOTTY;
	usage = nagi_zalloc_charged(sizeof(*usage));
	if (!usage)
		return -ENOMEM;
	mutex_lock(&job->lwk->lock);
	if (nagi_enter(&job->lwk->link, &token) && !job->usage.ended)
		nagi_job_sample(job);
	nagi_leave(&job->lwk->link, token);
	memcpy(usage, &job->usage, sizeof(*usage));
	mutex_unlock(&job->lwk->lock);

	usage->cpu_ns = atomic64_read(&job->cpu_ns);
	usage->wait_status = READ_ONCE(first_process->flags) & SIGNAL_GROUP_EXIT
				     ? READ_ONCE(first_process->group_exit_code)
				     : -1;
	result = copy_to_user((void __user *)argument, usage, sizeof(*usage)) ? -EFAULT : 0;
	kvfree(usage);
	return result;
}

static __poll_t poll_watch(struct file *file, poll_table *table)
{
	struct nagi_job *job = file->private_data;

	poll_wait(file, &job->changed, table);
	return READ_ONCE(job->usage.ended) ? EPOLLIN : 0;
}

static void stop_watching(struct nagi_job *job)
{
	atomic_dec(&job->watchers);
	wake_up_all(&job->changed);
	nagi_job_put(job);
}

static int release_watch(struct inode *inode, struct file *file)
{
	stop_watching(file->private_data);
	return 0;
}

static const struct file_operations watch_operations = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = read_usage,
	.poll = poll_watch,
	.release = release_watch,
};

int nagi_job_watch(struct nagi_job *job)
{
	int descriptor;

	kref_get(&job->references);
	atomic_inc(&job->watchers);
	descriptor = nagi_allocation_fails() ? -ENOMEM
					     : anon_inode_getfd("nagi-watch", &watch_operations,
								job, O_RDONLY | O_CLOEXEC);
	if (descriptor < 0)
		stop_watching(job);
	return descriptor;
}
