// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/job/shadow.h"

#include <linux/file.h>
#include <linux/sched/task.h>

#include "linux-driver/job/watcher.h"

struct nagi_shadow *nagi_shadow_create(struct nagi_space *space, struct nagi_mailbox *mailbox)
{
	struct nagi_shadow *shadow = nagi_zalloc_charged(sizeof(*shadow));
	int err;

	if (!shadow)
		return ERR_PTR(-ENOMEM);
	kref_init(&shadow->references);
	spin_lock_init(&shadow->charge_lock);
	INIT_LIST_HEAD(&shadow->events);
	shadow->space = space;
	shadow->mailbox = mailbox;
	shadow->slot = mailbox->slot;

	mutex_lock(&space->shadows_lock);
	err = nagi_allocation_fails()
		      ? -ENOMEM
		      : xa_insert(&space->lwk->shadows, shadow->slot, shadow, GFP_KERNEL);
	if (!err) {
		kref_get(&space->references);
		kref_get(&shadow->references); /* The list's. */
		list_add_tail(&shadow->link, &space->shadows);
		WRITE_ONCE(space->shadow_count, space->shadow_count + 1);
	}
	mutex_unlock(&space->shadows_lock);
	if (!err)
		return shadow;
	kvfree(shadow);
	return ERR_PTR(err);
}

/* The doorbell may still be waking the task. */
static void free_after_readers(struct rcu_head *rcu)
{
	struct nagi_shadow *shadow = container_of(rcu, struct nagi_shadow, rcu);

	if (shadow->task)
		put_task_struct(shadow->task);
	kvfree(shadow);
}

static void free_shadow(struct kref *references)
{
	struct nagi_shadow *shadow = container_of(references, struct nagi_shadow, references);

	nagi_shadow_drop_child(shadow);
	nagi_withdraw_events(shadow);
	put_pid(shadow->born_as);
	nagi_space_put(shadow->space);
	call_rcu(&shadow->rcu, free_after_readers);
}

void nagi_shadow_put(struct nagi_shadow *shadow)
{
	kref_put(&shadow->references, free_shadow);
}

void nagi_shadow_drop_child(struct nagi_shadow *shadow)
{
	if (shadow->child)
		nagi_shadow_put(shadow->child);
	if (shadow->child_file)
		fput(shadow->child_file);
	shadow->child = NULL;
	shadow->child_file = NULL;
}

struct nagi_shadow *nagi_shadow_claim(struct nagi_space *space, u32 slot,
				      const struct task_struct *owner)
{
	struct nagi_shadow *shadow;

	rcu_read_lock();
	shadow = xa_load(&space->lwk->shadows, slot);
	if (!shadow || shadow->space != space || READ_ONCE(shadow->task) != owner ||
	    atomic_cmpxchg(&shadow->state, NAGI_SHADOW_IDLE, NAGI_SHADOW_BUSY) != NAGI_SHADOW_IDLE)
		shadow = NULL;
	rcu_read_unlock();
	if (!shadow)
		return NULL;
	kref_get(&shadow->references);
	if (shadow->task == owner)
		return shadow;
	nagi_shadow_unclaim(shadow); /* Another task attached meanwhile. */
	return NULL;
}

void nagi_shadow_unclaim(struct nagi_shadow *shadow)
{
	atomic_cmpxchg(&shadow->state, NAGI_SHADOW_BUSY, NAGI_SHADOW_IDLE);
	nagi_shadow_put(shadow);
}

/* The LWK can give the slot to another thread only after this. */
static void unlist(struct nagi_shadow *shadow)
{
	struct nagi_space *space = shadow->space;

	lockdep_assert_held(&space->shadows_lock);
	xa_erase(&space->lwk->shadows, shadow->slot);
	list_del(&shadow->link);
	WRITE_ONCE(space->shadow_count, space->shadow_count - 1);
}

void nagi_shadow_dismiss(struct nagi_shadow *shadow, enum nagi_shadow_state state)
{
	struct nagi_space *space = shadow->space;
	bool dismissed;
	int token;

	mutex_lock(&space->shadows_lock);
	dismissed = atomic_cmpxchg(&shadow->state, state, NAGI_SHADOW_GONE) == state;
	if (dismissed)
		unlist(shadow);
	mutex_unlock(&space->shadows_lock);
	if (!dismissed)
		return;
	if (nagi_enter(space->lwk, &token)) {
		const unsigned int core = READ_ONCE(shadow->mailbox->core);

		smp_store_release(&shadow->mailbox->dismissed, 1);
		nagi_ring(space->lwk, core, shadow->slot);
	}
	nagi_leave(space->lwk, token);
	nagi_shadow_put(shadow);
}

static struct nagi_shadow *find_departed(struct nagi_space *space)
{
	struct nagi_shadow *shadow, *found = NULL;

	mutex_lock(&space->shadows_lock);
	list_for_each_entry(shadow, &space->shadows, link) {
		const struct task_struct *task = smp_load_acquire(&shadow->task);

		if (task && READ_ONCE(task->mm) != space->mm &&
		    atomic_read(&shadow->state) == NAGI_SHADOW_IDLE) {
			kref_get(&shadow->references);
			found = shadow;
			break;
		}
	}
	mutex_unlock(&space->shadows_lock);
	return found;
}

void nagi_sweep_shadows(struct nagi_space *space)
{
	struct nagi_shadow *shadow;

	while ((shadow = find_departed(space))) {
		nagi_shadow_dismiss(shadow, NAGI_SHADOW_IDLE);
		nagi_shadow_put(shadow);
	}
}

void nagi_forget_shadows(struct nagi_space *space)
{
	struct nagi_shadow *shadow, *next;

	mutex_lock(&space->shadows_lock);
	list_for_each_entry_safe(shadow, next, &space->shadows, link) {
		atomic_set(&shadow->state, NAGI_SHADOW_GONE);
		unlist(shadow);
		nagi_shadow_put(shadow);
	}
	mutex_unlock(&space->shadows_lock);
}

static void wake(const struct nagi_shadow *shadow)
{
	struct task_struct *task = shadow ? smp_load_acquire(&shadow->task) : NULL;

	if (task && atomic_read(&shadow->state) == NAGI_SHADOW_BUSY)
		wake_up_process(task);
}

void nagi_wake_all_shadows(struct nagi_lwk *lwk)
{
	struct nagi_shadow *shadow;
	unsigned long slot;

	rcu_read_lock();
	xa_for_each(&lwk->shadows, slot, shadow)
		wake(shadow);
	rcu_read_unlock();
}

void nagi_lwk_doorbell(struct nagi_lwk *lwk, unsigned int core)
{
	u32 slot;

	rcu_read_lock();
	while (!READ_ONCE(lwk->dead) &&
	       nagi_ring_pop(&lwk->links[core].record->channel.to_linux, &slot))
		wake(xa_load(&lwk->shadows, slot));
	rcu_read_unlock();
}
