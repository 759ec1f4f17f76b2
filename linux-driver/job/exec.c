// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/job/exec.h"

#include <linux/binfmts.h>
#include <linux/fdtable.h>
#include <linux/file.h>
#include <linux/module.h>
#include <linux/mount.h>
#include <linux/nospec.h>

#include "linux-driver/base/compat.h"
#include "linux-driver/job/tracing.h"

/* Tickets, by the address of the task that is on trial. Each holds its task. */
static DEFINE_XARRAY(trials);

static unsigned long key_of(const struct task_struct *task)
{
	return (unsigned long)task / L1_CACHE_BYTES;
}

/*
 * Linux comes here once the security modules have agreed, and before anything has changed. A script
 * goes on to its own handler, so that they see its interpreter too. To put the proxy in the
 * program's place would save an exec, but would give any code that a user calls a proxy the
 * program's rights.
 */
static int stop_trial(struct linux_binprm *exec)
{
	if (xa_empty(&trials) || !strncmp(exec->buf, "#!", 2) ||
	    !xa_erase(&trials, key_of(current)))
		return -ENOEXEC;
	return exec->secureexec ? -EREMOTE : -ECANCELED;
}

static struct linux_binfmt trial_format = { .module = THIS_MODULE, .load_binary = stop_trial };

void nagi_exec_init(void)
{
	insert_binfmt(&trial_format);
}

void nagi_exec_exit(void)
{
	unregister_binfmt(&trial_format);
	xa_destroy(&trials);
}

int nagi_begin_trial(struct nagi_space *ticket)
{
	int err = -EBUSY;

	if (mutex_lock_killable(&ticket->life_lock))
		return -EINTR;
	if (!ticket->ended && !ticket->on_trial) {
		ticket->on_trial = get_task_struct(current);
		nagi_hide_exec(&ticket->exec);
		err = xa_err(xa_store(&trials, key_of(current), ticket, GFP_KERNEL_ACCOUNT));
	}
	mutex_unlock(&ticket->life_lock);
	return err;
}

void nagi_end_trial(struct nagi_space *ticket)
{
	lockdep_assert_held(&ticket->life_lock);
	if (!ticket->on_trial)
		return;
	if (ticket->on_trial == current)
		nagi_unhide_exec(&ticket->exec);
	xa_cmpxchg(&trials, key_of(ticket->on_trial), ticket, NULL, 0);
	put_task_struct(ticket->on_trial);
}

bool nagi_is_program(struct file *file)
{
	return S_ISREG(file_inode(file)->i_mode) && !(file->f_path.mnt->mnt_flags & MNT_NOEXEC) &&
	       !file_permission(file, MAY_EXEC);
}

/* As an open of /proc/self/fd/N, which would cost a walk, and needs /proc. */
int nagi_reopen_program(unsigned int descriptor)
{
	struct file *path = fget_raw(descriptor), *file;
	int result;

	if (!path)
		return -EBADF;
	result = nagi_is_program(path) ? file_permission(path, MAY_READ | MAY_OPEN) : -EACCES;
	if (!result)
		result = nagi_allocation_fails() ? -ENOMEM : get_unused_fd_flags(O_CLOEXEC);
	if (result < 0)
		goto out;
	file = dentry_open(&path->f_path, O_RDONLY | O_LARGEFILE | O_NONBLOCK, current_cred());
	if (IS_ERR(file)) {
		put_unused_fd(result);
		result = PTR_ERR(file);
	} else {
		fd_install(result, file);
	}
out:
	fput(path);
	return result;
}

static int is_same_file(const void *sought, struct file *file, unsigned int descriptor)
{
	return file == sought;
}

/* As close() begins. From here on a racing fcntl() undoes its own lock. */
static struct file *take_from_table(struct files_struct *files, unsigned int descriptor)
{
	struct file *file = NULL;
	struct fdtable *table;

	spin_lock(&files->file_lock);
	table = files_fdtable(files);
	if (descriptor < table->max_fds)
		file = rcu_replace_pointer(
			table->fd[array_index_nospec(descriptor, table->max_fds)], NULL, true);
	spin_unlock(&files->file_lock);
	if (file)
		put_unused_fd(descriptor);
	return file;
}

/* A lock must not outlive the last descriptor of the very file through which it was taken. */
int nagi_close_keeping_locks(unsigned int descriptor)
{
	struct file *file = take_from_table(current->files, descriptor);
	bool may_keep;

	if (!file)
		return -EBADF;
	may_keep =
		S_ISREG(file_inode(file)->i_mode) &&
		(!nagi_has_posix_lock(file) || iterate_fd(current->files, 0, is_same_file, file));
	return filp_close(file, may_keep ? NULL : current->files);
}
