// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/job/kill.h"

#include <linux/delay.h>
#include <linux/fdtable.h>
#include <linux/file.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/oom.h>

#define TIME_TO_DIE (5 * HZ)

struct message {
	struct kref references;
	struct list_head link;
	struct task_struct *writer;
	struct completion started, written;
	struct file *to;
	char text[NAGI_REASON_SIZE + 32];
};

static void free_message(struct kref *references)
{
	kvfree(container_of(references, struct message, references));
}

/* In a thread of its own, since the file is the user's and may block. */
static int write_message(void *data)
{
	struct message *message = data;
	const struct cred *own = override_creds(message->to->f_cred);

	allow_signal(SIGKILL);
	complete(&message->started);
	kernel_write(message->to, message->text, strlen(message->text),
		     message->to->f_mode & FMODE_STREAM ? NULL : &message->to->f_pos);
	revert_creds(own);
	fput(message->to);
	complete(&message->written);
	kref_put(&message->references, free_message);
	module_put_and_kthread_exit(0);
}

static struct file *standard_error_of(struct task_struct *task)
{
	struct file *file = NULL;

	task_lock(task);
	if (task->files) {
		spin_lock(&task->files->file_lock);
		file = files_lookup_fd_locked(task->files, 2);
		if (file && (file->f_mode & FMODE_WRITE) && file->f_op->write_iter &&
		    !file->f_op->write)
			get_file(file);
		else
			file = NULL;
		spin_unlock(&task->files->file_lock);
	}
	task_unlock(task);
	return file;
}

/* Begins to write, and adds the message to @messages. */
static bool tell_task(struct task_struct *task, const char *fate, const char *reason,
		      struct list_head *messages)
{
	struct message *message = nagi_zalloc(sizeof(*message));

	if (!message)
		return false;
	message->to = standard_error_of(task);
	if (!message->to)
		goto out_free;
	message->writer = nagi_allocation_fails()
				  ? ERR_PTR(-ENOMEM)
				  : kthread_create(write_message, message, "nagi-message");
	if (IS_ERR(message->writer))
		goto out_put;
	snprintf(message->text, sizeof(message->text), "mcexec: %s, because %s\n", fate, reason);
	kref_init(&message->references);
	kref_get(&message->references);
	init_completion(&message->started);
	init_completion(&message->written);
	list_add(&message->link, messages);
	__module_get(THIS_MODULE);
	wake_up_process(get_task_struct(message->writer));
	return true;

out_put:
	fput(message->to);
out_free:
	kvfree(message);
	return false;
}

/* They share one deadline, so that no job's full pipe keeps the others alive. */
static void await_messages(struct list_head *messages)
{
	unsigned long left = msecs_to_jiffies(NAGI_TELL_JOBS_MS);
	struct message *message, *next;

	list_for_each_entry_safe(message, next, messages, link) {
		wait_for_completion(&message->started);
		if (left)
			left = wait_for_completion_timeout(&message->written, left);
		if (!left)
			send_sig(SIGKILL, message->writer, 1);
		put_task_struct(message->writer);
		kref_put(&message->references, free_message);
	}
}

static bool tell_space(struct nagi_space *space, const char *fate, const char *reason,
		       struct list_head *messages)
{
	struct nagi_shadow *shadow;
	bool told = false;

	mutex_lock(&space->shadows_lock);
	list_for_each_entry(shadow, &space->shadows, link) {
		struct task_struct *task = nagi_task_in_space(shadow);

		told = told || (task && tell_task(task, fate, reason, messages));
	}
	mutex_unlock(&space->shadows_lock);
	return told;
}

static void kill_space(struct nagi_space *space)
{
	struct nagi_shadow *shadow;

	mutex_lock(&space->shadows_lock);
	list_for_each_entry(shadow, &space->shadows, link) {
		struct task_struct *task = nagi_task_in_space(shadow);

		if (task)
			send_sig(SIGKILL, task, 1);
	}
	mutex_unlock(&space->shadows_lock);
}

static void tell_job(struct nagi_job *job, const char *reason, struct list_head *messages)
{
	struct nagi_space *space;

	lockdep_assert_held(&job->lwk->lock);
	list_for_each_entry_reverse(space, &job->lwk->spaces, link) {
		if (space->job == job && tell_space(space, "killed", reason, messages))
			break;
	}
}

void nagi_kill_job(struct nagi_job *job, const char *reason)
{
	struct nagi_space *space;
	LIST_HEAD(messages);

	tell_job(job, reason, &messages);
	await_messages(&messages);
	list_for_each_entry(space, &job->lwk->spaces, link) {
		if (space->job == job)
			kill_space(space);
	}
}

void nagi_kill_jobs(struct nagi_lwk *lwk, const char *reason)
{
	struct nagi_space *space;
	struct nagi_job *job;
	LIST_HEAD(messages);

	list_for_each_entry(job, &lwk->jobs, link)
		tell_job(job, reason, &messages);
	await_messages(&messages);
	list_for_each_entry(space, &lwk->spaces, link) {
		nagi_mark_victim(space); /* For a task that is in the midst of a fork or an exec. */
		kill_space(space);
	}
}

void nagi_kill_space(struct nagi_space *space, const char *reason)
{
	LIST_HEAD(messages);

	tell_space(space, "killed", reason, &messages);
	await_messages(&messages);
	kill_space(space);
}

void nagi_tell_user(const char *fate, const char *reason)
{
	LIST_HEAD(messages);

	tell_task(current, fate, reason, &messages);
	await_messages(&messages);
}

void nagi_mark_victim(struct nagi_space *space)
{
	WRITE_ONCE(space->marked_at, jiffies);
	smp_store_release(&space->is_victim, true);
	smp_mb(); /* Pairs with the one after a task attaches. */
}

bool nagi_is_dying(const struct nagi_space *space)
{
	return smp_load_acquire(&space->is_victim) &&
	       time_before(jiffies, READ_ONCE(space->marked_at) + TIME_TO_DIE);
}

/* One that is exempt still goes if there is no other, since the LWK would otherwise stand still. */
s64 nagi_badness(const struct nagi_space *space, s64 size, s64 total)
{
	const int adjustment = READ_ONCE(space->oom_adjustment);

	return size + total / OOM_SCORE_ADJ_MAX *
			      (adjustment == OOM_SCORE_ADJ_MIN ? 3 * adjustment : adjustment);
}
