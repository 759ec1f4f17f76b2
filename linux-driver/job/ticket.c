// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/job/ticket.h"

#include <linux/file.h>
#include <linux/sizes.h>

#include "linux-driver/job/affinity.h"
#include "linux-driver/job/budget.h"
#include "linux-driver/job/exec.h"
#include "linux-driver/job/lifecycle.h"
#include "linux-driver/job/shortage.h"

/* Left free above the window: for the exchanges, the gates and what Linux places itself. */
#define PROXY_ROOM (64UL * SZ_1G)

int nagi_issue_ticket(struct nagi_job *job, const struct file_operations *operations,
		      const struct nagi_thread_settings *settings, struct nagi_shadow *executor)
{
	const int descriptor = nagi_allocation_fails() ? -ENOMEM : get_unused_fd_flags(O_CLOEXEC);
	struct nagi_space *ticket;
	struct file *file;
	int err;

	if (descriptor < 0)
		return descriptor;
	file = nagi_space_create(job, operations);
	err = PTR_ERR_OR_ZERO(file);
	if (err)
		goto out_descriptor;
	ticket = file->private_data;
	if (executor)
		err = nagi_leave_to_ticket(executor, ticket);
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
	const unsigned long base = current->mm->mmap_base;

	if (base < 2 * PROXY_ROOM)
		return -ENOMEM;
	space->first_exchange = request->first_exchange;
	space->window.end = request->window_end = ALIGN_DOWN(base - PROXY_ROOM, SZ_1G);
	request->gate = nagi_map_gate(file, &space->window);
	return IS_ERR_VALUE(request->gate) ? request->gate : 0;
}

static int create_remote(struct nagi_space *space, struct nagi_bind_request *request)
{
	union {
		struct nagi_birth birth;
		struct nagi_newborn newborn;
	} payload = { .birth = { space->inherited, space->job->cores, space->window.end,
				 space->job->first_core } };
	const struct nagi_order order = { .command = NAGI_CREATE_SPACE,
					  .payload = &payload,
					  .payload_size = sizeof(payload) };
	struct nagi_shadow *shadow;
	int token;
	int err;

	/* An exec cannot fail any more, so it must not lose to another user's greed. */
	do
		err = nagi_call(&space->lwk->link, READ_ONCE(space->remote.recent_core), &order);
	while (err == -ENOMEM && nagi_relieve_shortage(space, false));
	if (err)
		return err;
	err = -ENXIO;
	if (nagi_enter(&space->lwk->link, &token)) {
		nagi_space_pair(space, payload.newborn);
		request->node = space->lwk->cores[space->remote.recent_core].node;
		shadow = nagi_shadow_create(space, payload.newborn);
		err = PTR_ERR_OR_ZERO(shadow);
		if (!err) {
			request->slot = shadow->endpoint.slot;
			nagi_shadow_put(shadow);
		}
	}
	nagi_leave(&space->lwk->link, token);
	return err;
}

int nagi_bind_ticket(struct file *file, struct nagi_bind_request *request)
{
	struct nagi_space *space = file->private_data;
	int err = nagi_space_tie(space);

	if (err)
		return err;
	err = become(request->program_fd);
	if (err)
		return err;
	request->flags = space->job->flags;
	request->device = space->lwk->link.device;
	err = lay_out(file, request) ?: create_remote(space, request);
	if (!err)
		nagi_budget_join(space);
	return err;
}
