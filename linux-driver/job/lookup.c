// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/job/lookup.h"

#include <linux/hashtable.h>

static DEFINE_HASHTABLE(shadows, 12);
static DEFINE_SPINLOCK(shadows_lock);

void nagi_index_shadow(struct nagi_shadow *shadow)
{
	shadow->exec_id = current->self_exec_id;
	spin_lock(&shadows_lock);
	hash_add_rcu(shadows, &shadow->index_link, (unsigned long)current);
	spin_unlock(&shadows_lock);
}

void nagi_unindex_shadow(struct nagi_shadow *shadow)
{
	spin_lock(&shadows_lock);
	hash_del_rcu(&shadow->index_link);
	spin_unlock(&shadows_lock);
}

/* A task that has executed another program may keep its shadow for a while. */
struct nagi_shadow *nagi_shadow_of(const struct task_struct *task)
{
	struct nagi_shadow *shadow;

	hash_for_each_possible_rcu(shadows, shadow, index_link, (unsigned long)task) {
		if (shadow->endpoint.task == task &&
		    shadow->exec_id == READ_ONCE(task->self_exec_id))
			return READ_ONCE(shadow->endpoint.link->dead) ? NULL : shadow;
	}
	return NULL;
}

struct nagi_shadow *nagi_get_shadow_of(const struct task_struct *task)
{
	struct nagi_shadow *shadow;

	rcu_read_lock();
	shadow = task ? nagi_shadow_of(task) : NULL;
	if (shadow && !kref_get_unless_zero(&shadow->references))
		shadow = NULL;
	rcu_read_unlock();
	return shadow;
}
