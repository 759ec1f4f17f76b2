// SPDX-License-Identifier: GPL-2.0
/*
 * Linux exports neither its check for ptrace nor the hooks of its security modules, but it runs
 * them all as /proc/PID/mem is opened. The mount is the module's own, since a user's may be missing
 * or forged.
 */
#include "linux-driver/base/ptrace.h"

#include <linux/file.h>
#include <linux/mount.h>
#include <linux/proc_fs.h>
#include <linux/sched/signal.h>

static struct vfsmount *proc;

int nagi_ptrace_init(void)
{
	struct file_system_type *type = get_fs_type("proc");

	proc = type ? kern_mount(type) : ERR_PTR(-ENODEV);
	return PTR_ERR_OR_ZERO(proc);
}

void nagi_ptrace_exit(void)
{
	kern_unmount(proc);
}

/* Gives a reference. The first thread may have ended before the others. */
static struct task_struct *find_thread(struct pid *process, const struct mm_struct *mm)
{
	struct task_struct *first, *thread, *found = NULL;

	rcu_read_lock();
	first = pid_task(process, PIDTYPE_TGID);
	if (first && pid_vnr(process) && pid_nr_ns(process, proc_pid_ns(proc->mnt_sb))) {
		for_each_thread(first, thread) {
			if (READ_ONCE(thread->mm) == mm) {
				found = get_task_struct(thread);
				break;
			}
		}
	}
	rcu_read_unlock();
	return found;
}

/* -EAGAIN: the thread has ended or executed a program, so the verdict may be on another. */
static int open_memory(struct task_struct *thread, const struct mm_struct *mm)
{
	struct pid_namespace *names = proc_pid_ns(proc->mnt_sb);
	const pid_t id = task_pid_nr_ns(thread, names);
	struct file *memory;
	char path[16];

	snprintf(path, sizeof(path), "%d/mem", id);
	memory = file_open_root_mnt(proc, path, O_RDWR, 0);
	if (!IS_ERR(memory))
		fput(memory);
	if (READ_ONCE(thread->mm) != mm || task_pid_nr_ns(thread, names) != id)
		return -EAGAIN;
	return PTR_ERR_OR_ZERO(memory);
}

int nagi_may_reach(struct pid *process, struct mm_struct *mm)
{
	int err = mm == current->mm ? 0 : -EAGAIN;

	while (err == -EAGAIN) {
		struct task_struct *thread = find_thread(process, mm);

		if (!thread)
			return -ENOENT;
		err = fatal_signal_pending(current) ? -EINTR : open_memory(thread, mm);
		put_task_struct(thread);
	}
	return err;
}
