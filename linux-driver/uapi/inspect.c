// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/uapi/inspect.h"

#include <linux/file.h>
#include <linux/magic.h>
#include <linux/sched/mm.h>
#include <linux/uaccess.h>

#include "linux-driver/base/compat.h"
#include "linux-driver/job/lookup.h"
#include "linux-driver/job/review.h"
#include "linux-driver/job/utility.h"

bool nagi_may_inspect(struct task_struct *task, struct mm_struct *mm)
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

	if (space && !nagi_may_inspect(task, mm)) {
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
static struct nagi_space *named_space(struct nagi_gate_call *call)
{
	if (call->head.args[0])
		return space_of_task(call->space->lwk, call->head.args[0]);
	kref_get(&call->space->references);
	return call->space;
}

int nagi_gate_forget_use(struct nagi_gate_call *call)
{
	struct nagi_order order = { NAGI_FORGET_USE, 0, { call->head.args[1] } };
	const int core = READ_ONCE(call->space->remote.recent_core);
	struct nagi_space *space = named_space(call);
	int err;

	if (IS_ERR(space))
		return PTR_ERR(space);
	nagi_window_let_go(&space->window, core, 0, NAGI_GATE_OFFSET);
	err = nagi_remote_call(&space->remote, core, &order);
	nagi_space_put(space);
	return err;
}

u64 nagi_stand_ins_of(const struct task_struct *task)
{
	const struct sighand_struct *handlers = task ? rcu_dereference(task->sighand) : NULL;
	u64 signals = 0;

	for (int index = 0; handlers && index < _NSIG; index++)
		signals |= READ_ONCE(handlers->action[index].sa.sa_flags) & NAGI_STAND_IN
				   ? BIT_ULL(index)
				   : 0;
	return signals;
}

static u64 find_stand_ins(pid_t id)
{
	u64 signals;

	rcu_read_lock();
	signals = nagi_stand_ins_of(id ? pid_task(find_vpid(id), PIDTYPE_PID) : current);
	rcu_read_unlock();
	return signals;
}

static void correct_thread(pid_t tid, struct nagi_thread_facts *facts)
{
	const struct nagi_shadow *shadow;
	const struct task_struct *task;

	rcu_read_lock();
	task = pid_task(find_vpid(tid), PIDTYPE_PID);
	shadow = task ? nagi_shadow_of(task) : NULL;
	if (shadow)
		nagi_describe_utility(shadow, facts);
	rcu_read_unlock();
}

/* The caller's own core waits for the answer, unless the caller runs on Linux. */
static unsigned int core_to_ask(struct nagi_gate_call *call)
{
	struct nagi_remote *own = &call->space->remote;

	return nagi_is_away(call->shadow) ? nagi_quietest_core(own) : READ_ONCE(own->recent_core);
}

int nagi_gate_inquire(struct nagi_gate_call *call)
{
	union nagi_payload *answer = &call->shadow->payload;
	struct nagi_order order = {
		NAGI_INQUIRE, 0, { call->head.args[1], call->head.args[2] }, answer, sizeof(*answer)
	};
	struct nagi_space *space;
	int err;

	/* Other requests keep something in the payload. */
	if (call->shadow->request.operation != NAGI_FORWARD && !nagi_is_away(call->shadow))
		return -EINVAL;
	space = named_space(call);
	if (IS_ERR(space))
		return PTR_ERR(space);
	if (order.args[0] == NAGI_INQUIRE_PROCESS)
		nagi_settle(space);
	err = nagi_remote_call(&space->remote, core_to_ask(call), &order);
	nagi_space_put(space);
	if (order.args[0] == NAGI_INQUIRE_PROCESS)
		answer->process.stand_ins = find_stand_ins(call->head.args[0]);
	if (order.args[0] == NAGI_INQUIRE_THREAD)
		correct_thread(order.args[1], &answer->thread);
	return err ?: copy_to_user(&call->exchange->payload, answer, sizeof(*answer)) ? -EFAULT : 0;
}

/* Linux keeps the address space in the private data of an open /proc/PID/mem. */
int nagi_gate_name_peer(struct nagi_gate_call *call)
{
	struct file *proof = fget(call->head.value);
	const fmode_t both_ways = FMODE_READ | FMODE_WRITE;
	struct nagi_space *peer = NULL;

	if (!proof)
		return -EBADF;
	if (file_inode(proof)->i_sb->s_magic == PROC_SUPER_MAGIC &&
	    (proof->f_mode & both_ways) == both_ways &&
	    !strcmp(proof->f_path.dentry->d_name.name, "mem"))
		peer = nagi_space_of(call->space->lwk, proof->private_data);
	fput(proof);
	if (!peer)
		return -ESRCH;
	call->shadow->peer_serial = peer->remote.serial;
	nagi_space_put(peer);
	return 0;
}
