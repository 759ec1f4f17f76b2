// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/job/io_helpers.h"

#include <linux/cgroup.h>
#include <linux/delay.h>
#include <linux/ioprio.h>
#include <linux/kthread.h>
#include <linux/sched/signal.h>

#include "linux-driver/base/compat.h"
#include "linux-driver/base/failure.h"

struct assignment {
	void (*task)(void *data, int node);
	void *data;
	struct mm_struct *mm; /* The shadow keeps these two alive by waiting. */
	const struct cred *cred;
	int io_priority;
	bool killed;
	atomic_t busy;
	struct completion done;
};

struct helper {
	struct kthread_worker *worker;
	struct kthread_work work;
	struct assignment *assignment;
	int node;
};

struct nagi_io_helpers {
	nodemask_t started;
	struct helper on_node[];
};

static void help(struct kthread_work *work)
{
	const struct helper *helper = container_of(work, struct helper, work);
	struct assignment *assignment = helper->assignment;
	const struct cred *own;

	set_task_ioprio(current, assignment->io_priority);
	own = override_creds(assignment->cred);

	/* The signal lock orders this against kill_helpers(), so one of the two sends the signal.
	 */
	allow_kernel_signal(SIGKILL);
	if (READ_ONCE(assignment->killed))
		send_sig(SIGKILL, current, 1);
	kthread_use_mm(assignment->mm);
	assignment->task(assignment->data, helper->node);
	kthread_unuse_mm(assignment->mm);
	disallow_signal(SIGKILL);
	revert_creds(own);
	if (atomic_dec_and_test(&assignment->busy))
		complete(&assignment->done);
}

static void kill_helpers(struct nagi_io_helpers *helpers, const nodemask_t *nodes,
			 struct assignment *assignment)
{
	int node;

	WRITE_ONCE(assignment->killed, true);
	for_each_node_mask(node, *nodes)
		send_sig(SIGKILL, helpers->on_node[node].worker->task, 1);
}

void nagi_io_helpers_run(struct nagi_io_helpers *helpers, const nodemask_t *nodes,
			 void (*task)(void *data, int node), void *data)
{
	struct assignment assignment = { task, data, current->mm, current_cred(),
					 get_current_ioprio() };
	int node;

	atomic_set(&assignment.busy, nodes_weight(*nodes));
	init_completion(&assignment.done);
	for_each_node_mask(node, *nodes) {
		helpers->on_node[node].assignment = &assignment;
		kthread_queue_work(helpers->on_node[node].worker, &helpers->on_node[node].work);
	}
	if (wait_for_completion_killable(&assignment.done)) {
		kill_helpers(helpers, nodes, &assignment);
		wait_for_completion(&assignment.done);
	}
}

void nagi_io_helpers_nodes(nodemask_t *nodes)
{
	int node;

	nodes_clear(*nodes);
	for_each_online_node(node) {
		if (cpumask_intersects(cpumask_of_node(node), current->cpus_ptr))
			node_set(node, *nodes);
	}
}

/* A move between cgroups waits for an RCU grace period, and an ordinary one outlasts most copies.
 */
static int join_cgroups(struct task_struct *task)
{
	int err;

	if (rcu_access_pointer(task->cgroups) == rcu_access_pointer(current->cgroups))
		return 0;
	rcu_expedite_gp();
	err = cgroup_attach_task_all(current, task);
	rcu_unexpedite_gp();
	return err;
}

static int put_on_node(struct task_struct *task, int node)
{
	cpumask_var_t cpus;
	int err;

	if (nagi_allocation_fails() || !alloc_cpumask_var(&cpus, GFP_KERNEL))
		return -ENOMEM;
	cpumask_and(cpus, cpumask_of_node(node), current->cpus_ptr);
	err = set_cpus_allowed_ptr(task, cpus);
	free_cpumask_var(cpus);
	return err;
}

int nagi_io_helpers_start(struct nagi_io_helpers *helpers, const nodemask_t *nodes)
{
	int node;

	for_each_node_mask(node, *nodes) {
		struct kthread_worker *worker;
		int err;

		if (nagi_allocation_fails())
			return -ENOMEM;
		worker = kthread_create_worker(0, "nagi-io/%d", node);
		if (IS_ERR(worker))
			return PTR_ERR(worker);
		helpers->on_node[node] = (struct helper){ .worker = worker, .node = node };
		kthread_init_work(&helpers->on_node[node].work, help);
		node_set(node, helpers->started);
		set_user_nice(worker->task, task_nice(current));

		/* A new Linux starts it only now, and then gives it CPUs of its own choice. */
		kthread_flush_worker(worker);

		/* In this order, since a cpuset gives its own CPUs to a newcomer. */
		err = join_cgroups(worker->task) ?: put_on_node(worker->task, node);
		if (err)
			return err;
	}
	return 0;
}

struct nagi_io_helpers *nagi_io_helpers_create(void)
{
	struct nagi_io_helpers *helpers;

	return nagi_zalloc_charged(struct_size(helpers, on_node, nr_node_ids));
}

/*
 * A cgroup with a kernel thread in it does not count as frozen, and Linux does not look again when
 * that thread ends. So no helper may be left by the time that the caller can freeze.
 */
void nagi_io_helpers_destroy(struct nagi_io_helpers *helpers)
{
	int node;

	for_each_node_mask(node, helpers->started) {
		struct task_struct *task = get_task_struct(helpers->on_node[node].worker->task);

		kthread_destroy_worker(helpers->on_node[node].worker);
		while (!READ_ONCE(task->exit_state))
			usleep_range(10, 50);
		put_task_struct(task);
	}
	kvfree(helpers);
}
