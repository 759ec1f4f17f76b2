// SPDX-License-Identifier: GPL-2.0
/* Linux writes the core file, with its own rules and limits. Each shadow gets its thread's
 * registers first. */
#include "linux-driver/job/dump.h"

#include <linux/delay.h>

#include "linux-driver/job/shadow.h"
#include "linux-driver/job/utility.h"
#include "linux-driver/link/mailbox.h"
#include "linux-driver/link/thread.h"

#define TIME_TO_STOP HZ

static bool waits_for_dump(const struct task_struct *task)
{
	const struct core_state *dump = current->signal->core_state;

	for (const struct core_thread *waiter = dump ? dump->dumper.next : NULL; waiter;
	     waiter = waiter->next) {
		if (waiter->task == task)
			return true;
	}
	return false;
}

struct vector_gift {
	struct work_struct work;
	struct nagi_shadow *shadow;
	bool is_given;
};

static void give_vectors_now(struct work_struct *work)
{
	struct vector_gift *gift = container_of(work, struct vector_gift, work);
	const struct nagi_endpoint *thread = &gift->shadow->endpoint;

	gift->is_given = nagi_show_vectors(thread->task, nagi_thread_view(thread));
}

/* Linux lets no task set its own, so a worker does it. */
static bool give_vectors(struct nagi_shadow *shadow)
{
	struct vector_gift gift = { .shadow = shadow };

	INIT_WORK_ONSTACK(&gift.work, give_vectors_now);
	queue_work(nagi_workqueue, &gift.work);
	flush_work(&gift.work);
	destroy_work_on_stack(&gift.work);
	return gift.is_given;
}

static void give_registers(struct nagi_space *space)
{
	const unsigned long deadline = jiffies + TIME_TO_STOP;
	struct nagi_shadow *shadow;

	nagi_save_own_vectors();
	list_for_each_entry(shadow, &space->shadows, link) {
		struct task_struct *task = shadow->endpoint.task;

		/* Only these will never run their program again, and have a stack that cannot go
		 * away. */
		if (!task || !same_thread_group(task, current) ||
		    (task != current && !waits_for_dump(task)))
			continue;
		if (nagi_is_away(shadow))
			continue;
		while (!(nagi_has_request(&shadow->endpoint) && give_vectors(shadow)) &&
		       time_before(jiffies, deadline))
			msleep(1);
		preempt_disable();
		nagi_show_registers(task, nagi_thread_view(&shadow->endpoint), NAGI_BETWEEN_CALLS,
				    -ERESTARTSYS);
		preempt_enable();
	}
}

const char *nagi_name_for_dump(struct vm_area_struct *vma)
{
	struct nagi_space *space = vma->vm_file->private_data;
	int token;

	if ((current->flags & PF_DUMPCORE) && current->mm == READ_ONCE(space->mm) &&
	    !space->has_given_registers) {
		space->has_given_registers = true;
		mutex_lock(&space->shadows_lock);
		if (nagi_enter(&space->lwk->link, &token))
			give_registers(space);
		nagi_leave(&space->lwk->link, token);
		mutex_unlock(&space->shadows_lock);
	}
	return "nagi-window";
}
