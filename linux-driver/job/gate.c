// SPDX-License-Identifier: GPL-2.0
/* What a shadow can ask of the driver. All of it comes from a user, and is copied before it is
 * checked. */
#include <linux/file.h>
#include <linux/magic.h>
#include <linux/sched/mm.h>
#include <linux/sizes.h>
#include <linux/uaccess.h>

#include "linux-driver/compat.h"
#include "linux-driver/job/affinity.h"
#include "linux-driver/job/budget.h"
#include "linux-driver/job/cputime.h"
#include "linux-driver/job/exec.h"
#include "linux-driver/job/io.h"
#include "linux-driver/job/review.h"
#include "linux-driver/job/sizes.h"
#include "linux-driver/job/watcher.h"
#include "linux-driver/job/window.h"

#define MOST_COPIED SZ_1M

/* The job is told why and killed before this runs out. */
#define TIME_TO_BE_KILLED (5 * HZ)

struct visit {
	struct file *window;
	struct nagi_space *space;
	struct nagi_shadow *shadow;
	struct nagi_exchange __user *exchange;
	struct nagi_exchange_head head;
};

/* The slot may go to a new thread at once, while this task still runs on the stack that belongs to
 * it. */
static void leave(struct visit *visit)
{
	current->clear_child_tid = (int __user *)&visit->exchange->head.is_leaving;
	put_user(1, current->clear_child_tid);
	nagi_shadow_dismiss(visit->shadow, NAGI_SHADOW_BUSY);
}

static int exchange_request(struct visit *visit)
{
	struct nagi_shadow *shadow = visit->shadow;
	const int err = nagi_shadow_serve(shadow, visit->window, visit->head.result,
					  visit->head.signal_caught);
	const size_t size = nagi_request_size(shadow->request.operation);

	if (err)
		return err;
	if (shadow->request.operation == NAGI_EXIT)
		leave(visit);
	nagi_make_room_for(visit->space, &shadow->request);
	if (copy_to_user(&visit->exchange->request, &shadow->request, sizeof(shadow->request)) ||
	    (size && copy_to_user(&visit->exchange->payload, &shadow->payload, size)))
		return -EFAULT;
	return 0;
}

static int serve(struct visit *visit)
{
	struct nagi_shadow *shadow = visit->shadow;
	const size_t size = nagi_answer_size(shadow->request.operation);

	if (!shadow->request.operation)
		return -EINVAL;
	if (size && copy_from_user(&shadow->payload, &visit->exchange->payload, size))
		return -EFAULT;
	return exchange_request(visit);
}

static int attach(struct visit *visit)
{
	struct nagi_shadow *shadow = visit->shadow;
	int token;

	smp_store_release(&shadow->task, get_task_struct(current));
	smp_mb(); /* Either whoever dooms the space finds the task, or we find it doomed. */
	if (READ_ONCE(visit->space->is_doomed))
		send_sig(SIGKILL, current, 1);
	if (nagi_enter(visit->space->lwk, &token)) {
		shadow->mailbox->pid = task_tgid_vnr(current);
		shadow->mailbox->tid = task_pid_vnr(current);
	}
	nagi_leave(visit->space->lwk, token);
	nagi_inherit(shadow);
	nagi_ignore_affinity_so_far(shadow);
	nagi_review_start(visit->space);
	visit->head.result = 0;
	return exchange_request(visit);
}

static int prepare_fork(struct visit *visit)
{
	unsigned long gate;

	if (!visit->shadow->child_file)
		return -EINVAL;
	gate = nagi_map_gate(visit->shadow->child_file, visit->space);
	return IS_ERR_VALUE(gate) ? gate : put_user(gate, &visit->exchange->head.value);
}

static int adopt(struct visit *visit)
{
	struct nagi_space *space = visit->space;
	int err;

	if (mutex_lock_killable(&space->life_lock))
		return -EINTR;
	err = nagi_space_tie(space);
	if (!err) {
		nagi_budget_join(space);
		err = nagi_window_open_in_child(visit->window);
	}
	mutex_unlock(&space->life_lock);
	complete_all(&space->adopted);
	return err;
}

static int check_not_being_written(int descriptor)
{
	struct file *program = fget(descriptor);
	int err;

	if (!program)
		return -EBADF;
	err = atomic_read(&file_inode(program)->i_writecount) > 0 ? -ETXTBSY : 0;
	fput(program);
	return err;
}

static int prepare_exec(struct visit *visit)
{
	struct nagi_job *job = visit->space->job;
	int ticket, proxy;
	int err;

	if (visit->shadow->request.operation != NAGI_EXECUTE)
		return -EINVAL;
	err = check_not_being_written(visit->head.args[0]);
	if (err)
		return err;
	proxy = nagi_allocation_fails() ? -ENOMEM : get_unused_fd_flags(O_CLOEXEC);
	if (proxy < 0)
		return proxy;
	ticket = nagi_issue_ticket(job, NULL, visit->shadow);
	if (ticket < 0) {
		put_unused_fd(proxy);
		return ticket;
	}
	fd_install(proxy, get_file(job->proxy));
	return put_user(ticket, &visit->exchange->head.value)
		       ?: put_user(proxy, &visit->exchange->head.result);
}

/* The same people as may read /proc/PID/maps. */
static bool may_inspect(struct task_struct *task, struct mm_struct *mm)
{
	const struct cred *own = current_cred(), *other = get_task_cred(task);
	const bool is_same_user =
		uid_eq(own->fsuid, other->uid) && uid_eq(own->fsuid, other->euid) &&
		uid_eq(own->fsuid, other->suid) && gid_eq(own->fsgid, other->gid) &&
		gid_eq(own->fsgid, other->egid) && gid_eq(own->fsgid, other->sgid) &&
		own->user_ns == other->user_ns &&
		cap_issubset(other->cap_permitted, own->cap_effective);
	bool allowed = mm == current->mm, dumpable;

	put_cred(other);
	task_lock(task);
	if (!allowed && task->mm == mm) {
		struct user_namespace *home = nagi_exec_namespace(task, &dumpable);

		allowed = (is_same_user && dumpable) || ns_capable_noaudit(home, CAP_SYS_PTRACE);
	}
	task_unlock(task);
	return allowed;
}

static struct nagi_space *space_of_task(struct nagi_lwk *lwk, pid_t id)
{
	struct pid *pid = find_get_pid(id);
	struct task_struct *task = get_pid_task(pid, PIDTYPE_PID);
	struct mm_struct *mm = task ? get_task_mm(task) : NULL;
	struct nagi_space *space = nagi_space_of(lwk, mm);

	if (space && !may_inspect(task, mm)) {
		nagi_space_put(space);
		space = ERR_PTR(-EACCES);
	}
	if (mm)
		mmput(mm);
	if (task)
		put_task_struct(task);
	put_pid(pid);
	return space ?: ERR_PTR(-ESRCH);
}

/* Gives a reference. */
static struct nagi_space *named_space(struct visit *visit)
{
	if (visit->head.args[0])
		return space_of_task(visit->space->lwk, visit->head.args[0]);
	kref_get(&visit->space->references);
	return visit->space;
}

static int forget_use(struct visit *visit)
{
	struct nagi_order order = { NAGI_FORGET_USE, 0, { visit->head.args[1] } };
	const int core = READ_ONCE(visit->space->recent_core);
	struct nagi_space *space = named_space(visit);
	int err;

	if (IS_ERR(space))
		return PTR_ERR(space);
	nagi_window_let_go(space, core, 0, NAGI_GATE_OFFSET);
	err = nagi_space_call(space, core, &order);
	nagi_space_put(space);
	return err;
}

static u64 find_stand_ins(pid_t id)
{
	const struct sighand_struct *handlers;
	const struct task_struct *task;
	u64 signals = 0;

	rcu_read_lock();
	task = id ? pid_task(find_vpid(id), PIDTYPE_PID) : current;
	handlers = task ? rcu_dereference(task->sighand) : NULL;
	for (int index = 0; handlers && index < _NSIG; index++)
		signals |= READ_ONCE(handlers->action[index].sa.sa_flags) & NAGI_STAND_IN
				   ? BIT_ULL(index)
				   : 0;
	rcu_read_unlock();
	return signals;
}

static int inquire(struct visit *visit)
{
	union nagi_payload *answer = &visit->shadow->payload;
	struct nagi_order order = { NAGI_INQUIRE,
				    0,
				    { visit->head.args[1], visit->head.args[2] },
				    answer,
				    sizeof(*answer) };
	struct nagi_space *space;
	int err;

	/* Other requests keep something in the payload. */
	if (visit->shadow->request.operation != NAGI_FORWARD)
		return -EINVAL;
	space = named_space(visit);
	if (IS_ERR(space))
		return PTR_ERR(space);
	if (order.args[0] == NAGI_INQUIRE_PROCESS)
		nagi_settle(space);
	err = nagi_space_call(space, READ_ONCE(visit->space->recent_core), &order);
	nagi_space_put(space);
	if (order.args[0] == NAGI_INQUIRE_PROCESS)
		answer->process.stand_ins = find_stand_ins(visit->head.args[0]);
	return err
		       ?: copy_to_user(&visit->exchange->payload, answer, sizeof(*answer)) ? -EFAULT
											   : 0;
}

/* Linux keeps the address space in the private data of an open /proc/PID/mem. */
static int name_peer(struct visit *visit)
{
	struct file *proof = fget(visit->head.value);
	const fmode_t both_ways = FMODE_READ | FMODE_WRITE;
	struct nagi_space *peer = NULL;

	if (!proof)
		return -EBADF;
	if (file_inode(proof)->i_sb->s_magic == PROC_SUPER_MAGIC &&
	    (proof->f_mode & both_ways) == both_ways &&
	    !strcmp(proof->f_path.dentry->d_name.name, "mem"))
		peer = nagi_space_of(visit->space->lwk, proof->private_data);
	fput(proof);
	if (!peer)
		return -ESRCH;
	visit->shadow->peer_serial = peer->serial;
	nagi_space_put(peer);
	return 0;
}

static int copy(const struct nagi_exchange_head *head, bool is_string)
{
	char __user *to = u64_to_user_ptr(head->args[0]);
	const char __user *from = u64_to_user_ptr(head->args[1]);
	const size_t size = head->args[2];
	char part[256];

	if (size > MOST_COPIED)
		return -EINVAL;
	for (size_t done = 0; done < size; done += sizeof(part)) {
		const size_t wanted = min(size - done, sizeof(part));
		const long length = is_string ? strncpy_from_user(part, from + done, wanted)
				    : copy_from_user(part, from + done, wanted) ? -EFAULT
										: wanted;

		if (length < 0 || copy_to_user(to + done, part, min_t(size_t, length + 1, wanted)))
			return -EFAULT;
		if (length < wanted)
			return done + length;
	}
	return is_string ? size : 0;
}

static int act(struct visit *visit)
{
	const u64 *args = visit->head.args;

	switch (visit->head.operation) {
	case NAGI_GATE_SERVE:
		return serve(visit);
	case NAGI_GATE_ATTACH:
		return attach(visit);
	case NAGI_GATE_PREPARE_FORK:
		return prepare_fork(visit);
	case NAGI_GATE_PREPARE_EXEC:
		return prepare_exec(visit);
	case NAGI_GATE_INQUIRE:
		return inquire(visit);
	case NAGI_GATE_FORGET_USE:
		return forget_use(visit);
	case NAGI_GATE_SETTLE:
		nagi_settle(visit->space);
		return 0;
	case NAGI_GATE_FORGET_IO:
		nagi_forget_io(visit->shadow);
		return 0;
	case NAGI_GATE_CLOSE:
		return nagi_close_keeping_locks(visit->head.value);
	case NAGI_GATE_WATCH:
		return nagi_watch_through(visit->space, args[0], args[1]);
	case NAGI_GATE_NAME_PEER:
		return name_peer(visit);
	case NAGI_GATE_PREPARE_DUMP:
		return nagi_window_show_in_dump(visit->window, args[0], args[1], args[2],
						visit->head.value);
	case NAGI_GATE_COPY:
	case NAGI_GATE_COPY_STRING:
		return copy(&visit->head, visit->head.operation == NAGI_GATE_COPY_STRING);
	case NAGI_GATE_READ:
	case NAGI_GATE_WRITE:
		return nagi_io_in_parts(visit->space->job, &visit->head);
	default:
		return -EINVAL;
	}
}

int nagi_gate_enter(struct file *file, loff_t start, loff_t end, int data_only)
{
	struct visit visit = { .window = file, .space = file->private_data };
	int result;

	if (start < NAGI_GATE_OFFSET || start - NAGI_GATE_OFFSET >= NAGI_GATE_SIZE ||
	    !visit.space->arena || (current->flags & (PF_IO_WORKER | PF_KTHREAD)))
		return -EINVAL;
	visit.exchange = u64_to_user_ptr(visit.space->arena + (start - NAGI_GATE_OFFSET));
	if (copy_from_user(&visit.head, &visit.exchange->head, sizeof(visit.head)))
		return -EFAULT;
	if (visit.head.operation == NAGI_GATE_ADOPT)
		return adopt(&visit);

	/* The address space cannot end, and so neither can the space, while one of its tasks is in
	 * here. */
	if (READ_ONCE(visit.space->mm) != current->mm)
		return -EINVAL;
	visit.shadow = nagi_shadow_claim(visit.space, visit.head.slot,
					 visit.head.operation == NAGI_GATE_ATTACH ? NULL : current);
	if (!visit.shadow)
		return -EINVAL;
	result = act(&visit);
	nagi_shadow_unclaim(visit.shadow);
	if (result == -ENXIO && READ_ONCE(visit.space->lwk->dead))
		schedule_timeout_killable(TIME_TO_BE_KILLED);
	return result;
}
