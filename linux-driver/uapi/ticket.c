// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/uapi/ticket.h"

#include <linux/module.h>
#include <linux/uaccess.h>

#include "linux-driver/job/exec.h"
#include "linux-driver/job/lifecycle.h"
#include "linux-driver/job/ticket.h"
#include "linux-driver/uapi/gate.h"
#include "linux-driver/uapi/job_waits.h"
#include "linux-driver/uapi/job_watch.h"
#include "nagi_build_id.h"

static long bind(struct file *file, struct nagi_bind_request __user *argument)
{
	struct nagi_space *space = file->private_data;
	struct nagi_bind_request request;
	int err;

	if (copy_from_user(&request, argument, sizeof(request)))
		return -EFAULT;
	if (request.build_id != NAGI_BUILD_ID)
		return -EPROTO;
	if (mutex_lock_killable(&space->life_lock))
		return -EINTR;
	err = nagi_bind_ticket(file, &request);
	mutex_unlock(&space->life_lock);
	return err ?: copy_to_user(argument, &request, sizeof(request)) ? -EFAULT : 0;
}

static long ticket_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	struct nagi_space *space = file->private_data;

	switch (command) {
	case NAGI_BIND:
		return bind(file, (void __user *)argument);
	case NAGI_WATCH_JOB:
		return nagi_job_watch(space->job);
	case NAGI_WATCH_WAITS:
		return nagi_watch_waits(space);
	case NAGI_TRY_EXEC:
		return nagi_begin_trial(space);
	case NAGI_SWEEP:
		mutex_lock(&space->life_lock);
		nagi_sweep_shadows(space);
		mutex_unlock(&space->life_lock);
		return 0;
	default:
		return -ENOTTY;
	}
}

static int release(struct inode *inode, struct file *file)
{
	nagi_space_end_if_unbound(file->private_data);
	nagi_space_put(file->private_data);
	return 0;
}

const struct file_operations nagi_ticket_operations = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = ticket_ioctl,
	.mmap = nagi_window_mmap,
	.fsync = nagi_gate_enter,
	.release = release,
};
