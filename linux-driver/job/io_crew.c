// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/job/io_crew.h"

#include <linux/cgroup.h>
#include <linux/delay.h>
#include <linux/ioprio.h>
#include <linux/kthread.h>
#include <linux/sched/signal.h>

#include "linux-driver/compat.h"
#include "linux-driver/failure.h"

struct errand {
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
	struct errand *errand;
	int node;
};

struct nagi_crew {
	nodemask_t hired;
	struct helper helpers[];
};

static void help(struct kthread_work *work)
{
	const struct helper *helper = container_of(work, struct helper, work);
	struct errand *errand = helper->errand;
	const struct cred *own;

	set_task_ioprio(current, errand->io_priority);
	own = override_creds(errand->cred);

	/* The signal lock orders this against kill_helpers(), so one of the two sends the signal.
	 */
	allow_kernel_signal(SIGKILL);
	if (READ_ONCE(errand->killed))
		send_sig(SIGKILL, current, 1);
	kthread_use_mm(errand->mm);
	errand->task(errand->data, helper->node);
	kthread_unuse_mm(errand->mm);
	disallow_signal(SIGKILL);
	revert_creds(own);
	if (atomic_dec_and_test(&errand->busy))
		complete(&errand->done);
}

static void kill_helpers(struct nagi_crew *crew, const nodemask_t *nodes, struct errand *errand)
{
	int node;

	WRITE_ONCE(errand->killed, true);
	for_each_node_mask(node, *nodes)
		send_sig(SIGKILL, crew->helpers[node].worker->task, 1);
}

void nagi_crew_run(struct nagi_crew *crew, const nodemask_t *nodes,
		   void (*task)(void *data, int node), void *data)
{
	struct errand errand = { task, data, current->mm, current_cred(), get_current_ioprio() };
	int node;

	atomic_set(&errand.busy, nodes_weight(*nodes));
	init_completion(&errand.done);
	for_each_node_mask(node, *nodes) {
		crew->helpers[node].errand = &errand;
		kthread_queue_work(crew->helpers[node].worker, &crew->helpers[node].work);
	}
	if (wait_for_completion_killable(&errand.done)) {
		kill_helpers(crew, nodes, &errand);
		wait_for_completion(&errand.done);
	}
}

void nagi_crew_nodes(nodemask_t *nodes)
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

int nagi_crew_hire(struct nagi_crew *crew, const nodemask_t *nodes)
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
		crew->helpers[node] = (struct helper){ .worker = worker, .node = node };
		kthread_init_work(&crew->helpers[node].work, help);
		node_set(node, crew->hired);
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

struct nagi_crew *nagi_crew_create(void)
{
	struct nagi_crew *crew;

	return nagi_zalloc_charged(struct_size(crew, helpers, nr_node_ids));
}

/*
 * A cgroup with a kernel thread in it does not count as frozen, and Linux does not look again when
 * that thread ends. So no helper may be left by the time that the caller can freeze.
 */
void nagi_crew_destroy(struct nagi_crew *crew)
{
	int node;

	for_each_node_mask(node, crew->hired) {
		struct task_struct *task = get_task_struct(crew->helpers[node].worker->task);

		kthread_destroy_worker(crew->helpers[node].worker);
		while (!READ_ONCE(task->exit_state))
			usleep_range(10, 50);
		put_task_struct(task);
	}
	kvfree(crew);
}
