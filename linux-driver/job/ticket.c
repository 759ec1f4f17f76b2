// SPDX-License-Identifier: GPL-2.0
/* Turns a freshly executed proxy into an LWK process. */
#include <linux/file.h>
#include <linux/mman.h>
#include <linux/mount.h>
#include <linux/sizes.h>
#include <linux/uaccess.h>

#include "linux-driver/job/affinity.h"
#include "linux-driver/job/budget.h"
#include "linux-driver/job/exec.h"
#include "linux-driver/job/shortage.h"
#include "linux-driver/job/sizes.h"
#include "linux-driver/job/window.h"
#include "nagi_build_id.h"

/* Left free above the window, for the mappings whose address Linux chooses. */
#define PROXY_ROOM (64UL * SZ_1G)

int nagi_issue_ticket(struct nagi_job *job, const struct nagi_thread_settings *settings,
		      struct nagi_shadow *executor)
{
	const int descriptor = nagi_allocation_fails() ? -ENOMEM : get_unused_fd_flags(O_CLOEXEC);
	struct nagi_space *ticket;
	struct file *file;
	int err;

	if (descriptor < 0)
		return descriptor;
	file = nagi_space_create(job);
	err = PTR_ERR_OR_ZERO(file);
	if (err)
		goto out_descriptor;
	ticket = file->private_data;
	if (executor)
		err = nagi_bequeath(executor, ticket);
	else
		ticket->inherited.settings = *settings;
	if (err)
		goto out_file;
	fd_install(descriptor, file);
	return descriptor;

out_file:
	fput(file);
out_descriptor:
	put_unused_fd(descriptor);
	return err;
}

bool nagi_is_program(struct file *file)
{
	return S_ISREG(file_inode(file)->i_mode) && !(file->f_path.mnt->mnt_flags & MNT_NOEXEC) &&
	       !file_permission(file, MAY_EXEC);
}

/* So that /proc/PID/exe names the program, and no one can write to it while it runs. */
static int become(int descriptor)
{
	struct file *program = fget(descriptor), *proxy;
	int err;

	if (!program)
		return -EBADF;
	err = nagi_is_program(program) ? deny_write_access(program) : -EACCES;
	if (err) {
		fput(program);
		return err;
	}
	mmap_write_lock(current->mm);
	proxy = rcu_replace_pointer(current->mm->exe_file, program, true);
	mmap_write_unlock(current->mm);
	if (proxy) {
		allow_write_access(proxy);
		fput(proxy);
	}
	return 0;
}

static int lay_out(struct file *file, struct nagi_bind_request *request)
{
	struct nagi_space *space = file->private_data;
	unsigned long lowest;

	request->arena =
		nagi_allocation_fails()
			? -ENOMEM
			: nagi_map_past_limit(space, NULL, 0, NAGI_GATE_SIZE, PROT_NONE,
					      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, 0);
	if (IS_ERR_VALUE(request->arena))
		return request->arena;
	request->gate = nagi_map_gate(file, space);
	if (IS_ERR_VALUE(request->gate))
		return request->gate;
	lowest = min(request->arena, request->gate);
	if (lowest < 2 * PROXY_ROOM)
		return -ENOMEM;
	request->window_end = ALIGN_DOWN(lowest - PROXY_ROOM, SZ_1G);
	space->window_end = request->window_end;
	space->arena = request->arena;
	return nagi_window_show(file, NAGI_WINDOW_START, space->window_end, PROT_READ | PROT_WRITE);
}

static int create_twin(struct nagi_space *space, struct nagi_bind_request *request)
{
	union {
		struct nagi_birth birth;
		struct nagi_newborn newborn;
	} payload = { .birth = { space->inherited, space->job->cores, space->window_end,
				 space->job->first_core } };
	const struct nagi_order order = { .command = NAGI_CREATE_SPACE,
					  .payload = &payload,
					  .payload_size = sizeof(payload) };
	struct nagi_shadow *shadow;
	int token;
	int err;

	/* An exec cannot fail any more, so it must not lose to another user's greed. */
	do
		err = nagi_call(space->lwk, READ_ONCE(space->recent_core), &order);
	while (err == -ENOMEM && nagi_relieve_shortage(space, false));
	if (err)
		return err;
	err = -ENXIO;
	if (nagi_enter(space->lwk, &token)) {
		struct nagi_mailbox *mailbox = phys_to_virt(payload.newborn.mailbox);

		nagi_space_pair(space, mailbox);
		request->slot = mailbox->slot;
		request->node = space->lwk->links[mailbox->core].record->node;
		shadow = nagi_shadow_create(space, mailbox);
		err = PTR_ERR_OR_ZERO(shadow);
		if (!err)
			nagi_shadow_put(shadow);
	}
	nagi_leave(space->lwk, token);
	return err;
}

/* After a failure the space is of no use, and ends with the process. */
static int bind_locked(struct file *file, struct nagi_bind_request *request)
{
	struct nagi_space *space = file->private_data;
	int err = nagi_space_tie(space);

	if (err)
		return err;
	err = become(request->program_fd);
	if (err)
		return err;
	request->flags = space->job->flags;
	err = lay_out(file, request) ?: create_twin(space, request);
	if (!err)
		nagi_budget_join(space);
	return err;
}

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
	err = bind_locked(file, &request);
	mutex_unlock(&space->life_lock);
	return err ?: copy_to_user(argument, &request, sizeof(request)) ? -EFAULT : 0;
}

long nagi_ticket_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	struct nagi_space *space = file->private_data;

	switch (command) {
	case NAGI_BIND:
		return bind(file, (void __user *)argument);
	case NAGI_WATCH_JOB:
		return nagi_job_watch(space->job);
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
