// SPDX-License-Identifier: GPL-2.0
/*
 * The asker shows a file of the task's in /proc, so Linux, its security modules and `hidepid` have
 * judged the asker already.
 */
#include "linux-driver/uapi/questions.h"

#include <linux/file.h>
#include <linux/magic.h>
#include <linux/mempolicy.h>
#include <linux/proc_fs.h>

#include "linux-driver/job/looks.h"
#include "linux-driver/job/lookup.h"
#include "linux-driver/job/utility.h"
#include "linux-driver/link/layout.h"
#include "linux-driver/link/thread.h"
#include "linux-driver/uapi/inspect.h"

struct subject {
	struct nagi_shadow *shadow;
	bool shows_addresses;
};

static void describe_process(const struct subject *subject, struct nagi_process_facts *facts)
{
	const struct nagi_space *space = subject->shadow->space;

	nagi_read_sizes(&space->remote, facts);
	facts->window_end = subject->shows_addresses ? space->window.end : 0;
	facts->job_cores = space->job->cores;
	rcu_read_lock();
	facts->stand_ins = nagi_stand_ins_of(subject->shadow->endpoint.task);
	rcu_read_unlock();
}

static int list_regions(const struct nagi_space *space, u64 address, struct nagi_regions *list)
{
	struct nagi_layout_region region;

	for (; list->count < NAGI_REGION_BATCH; address = region.end) {
		const int err = nagi_read_region(&space->remote, address, &region);

		if (err)
			return err == -ENOENT ? 0 : err;
		list->regions[list->count++] = (struct nagi_segment){ region.start, region.end,
								      region.rights, region.flags };
	}
	return 0;
}

static int read_placement(const struct nagi_shadow *shadow, u64 address,
			  struct nagi_layout_region *region, struct nagi_resident_facts *facts)
{
	const int err = nagi_read_region(&shadow->space->remote, address, region);

	if (err || region->start > address)
		return err ?: -ENOENT;
	facts->policy = region->policy.mode == MPOL_DEFAULT ? nagi_thread_policy(&shadow->endpoint)
							    : region->policy;
	facts->policy.flags &= MPOL_MODE_FLAGS;
	return 0;
}

/* Hold shadows_lock, and have entered. @region gets the one whose pages are yet to be counted. */
static int answer_locked(const struct subject *subject, struct nagi_task_question *question,
			 struct nagi_layout_region *region)
{
	const struct nagi_shadow *shadow = subject->shadow;
	union nagi_payload *answer = &question->answer;

	switch (question->inquiry) {
	case NAGI_INQUIRE_PROCESS:
		describe_process(subject, &answer->process);
		return 0;
	case NAGI_INQUIRE_THREAD:
		answer->thread = nagi_thread_facts(&shadow->endpoint);
		nagi_describe_utility(shadow, &answer->thread);
		return 0;
	case NAGI_INQUIRE_MACHINE:
		for (unsigned int node = 0; node < NAGI_MAX_NODES; node++)
			answer->machine.total_pages[node] =
				shadow->endpoint.link->boot->memory[node].total_pages;
		return 0;
	case NAGI_INQUIRE_REGIONS:
		return subject->shows_addresses
			       ? list_regions(shadow->space, question->argument, &answer->regions)
			       : -EACCES;
	case NAGI_INQUIRE_RESIDENT:
		return subject->shows_addresses ? read_placement(shadow, question->argument, region,
								 &answer->resident)
						: -EACCES;
	default:
		return -EINVAL;
	}
}

static int answer(const struct subject *subject, struct nagi_task_question *question)
{
	struct nagi_space *space = subject->shadow->space;
	struct nagi_layout_region region = {};
	int err = -ESRCH;
	int token;

	mutex_lock(&space->shadows_lock);
	if (nagi_enter(&space->lwk->link, &token) &&
	    atomic_read(&subject->shadow->endpoint.state) != NAGI_ENDPOINT_GONE)
		err = answer_locked(subject, question, &region);
	nagi_leave(&space->lwk->link, token);
	mutex_unlock(&space->shadows_lock);
	if (err || !region.end || (region.flags & NAGI_REGION_MIRROR))
		return err;
	return nagi_window_count(&space->window, region.start, region.end,
				 &question->answer.resident);
}

/* Gives a reference. A question about a thread may name any of the same process. */
static struct nagi_shadow *find_shadow(const struct dentry *file,
				       const struct nagi_task_question *question)
{
	struct nagi_shadow *shadow;
	struct task_struct *task;

	rcu_read_lock();
	task = nagi_task_of_file(file);
	if (task && question->inquiry == NAGI_INQUIRE_THREAD) {
		struct task_struct *named = pid_task(
			find_pid_ns(question->argument, proc_pid_ns(file->d_sb)), PIDTYPE_PID);

		task = named && same_thread_group(named, task) ? named : NULL;
	}
	shadow = nagi_get_shadow_of(task);
	rcu_read_unlock();
	return shadow;
}

static int answer_with_proof(const struct dentry *file, struct nagi_task_question *question)
{
	const bool is_maps = !strcmp(file->d_name.name, "maps");
	struct subject subject;
	int err;

	if (!is_maps && strcmp(file->d_name.name, "stat") && strcmp(file->d_name.name, "status"))
		return -EBADF;
	subject.shadow = find_shadow(file, question);
	if (!subject.shadow)
		return -ESRCH;
	/* The file may have been opened before the task changed its user, or for an earlier task.
	 */
	subject.shows_addresses = is_maps && nagi_may_inspect(subject.shadow->endpoint.task,
							      subject.shadow->space->mm);
	err = answer(&subject, question);
	nagi_shadow_put(subject.shadow);
	return err;
}

int nagi_answer_about_task(struct nagi_admin_call *call)
{
	struct nagi_task_question *question = nagi_admin_output(call, sizeof(*question));
	struct file *proof;
	int err;

	if (!question)
		return -ENOMEM;
	memcpy(question, call->input, offsetof(struct nagi_task_question, answer));
	proof = fget(question->proof);
	if (!proof)
		return -EBADF;
	err = file_inode(proof)->i_sb->s_magic == PROC_SUPER_MAGIC
		      ? answer_with_proof(proof->f_path.dentry, question)
		      : -EBADF;
	fput(proof);
	return err;
}
