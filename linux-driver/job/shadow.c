// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/job/shadow.h"

#include <linux/file.h>
#include <linux/sched/task.h>

#include "linux-driver/job/lookup.h"
#include "linux-driver/job/perf/events.h"
#include "linux-driver/job/rusage.h"
#include "linux-driver/job/signals.h"
#include "linux-driver/job/tracing.h"
#include "linux-driver/job/tally.h"
#include "linux-driver/job/watcher.h"
#include "linux-driver/job/utility.h"

struct nagi_shadow *nagi_shadow_create(struct nagi_space *space, struct nagi_newborn thread)
{
	struct nagi_shadow *shadow = nagi_zalloc_charged(sizeof(*shadow));
	int err;

	if (!shadow)
		return ERR_PTR(-ENOMEM);
	kref_init(&shadow->references);
	spin_lock_init(&shadow->books.lock);
	raw_spin_lock_init(&shadow->tracing.lock);
	INIT_LIST_HEAD(&shadow->events);
	INIT_LIST_HEAD(&shadow->census_member.link);
	shadow->space = space;

	mutex_lock(&space->shadows_lock);
	err = nagi_allocation_fails()
		      ? -ENOMEM
		      : nagi_endpoint_open(&shadow->endpoint, &space->lwk->link, thread);
	if (!err) {
		nagi_signals_init(shadow);
		kref_get(&space->references);
		kref_get(&shadow->references); /* The list's. */
		list_add_tail(&shadow->link, &space->shadows);
		WRITE_ONCE(space->shadow_count, space->shadow_count + 1);
		nagi_gauge_add(&space->lwk->threads, 1);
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

	if (shadow->endpoint.task)
		put_task_struct(shadow->endpoint.task);
	kvfree(shadow);
}

static void free_shadow(struct kref *references)
{
	struct nagi_shadow *shadow = container_of(references, struct nagi_shadow, references);

	nagi_shadow_drop_child(shadow);
	nagi_withdraw_events(shadow);
	nagi_leave_census(shadow);
	nagi_end_utility(shadow);
	nagi_free_dials(&shadow->meter);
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
	struct nagi_endpoint *endpoint;
	struct nagi_shadow *shadow;

	rcu_read_lock();
	endpoint = nagi_endpoint_at(space->remote.link, slot);
	shadow = endpoint ? container_of(endpoint, struct nagi_shadow, endpoint) : NULL;
	if (!shadow || shadow->space != space || READ_ONCE(shadow->endpoint.task) != owner ||
	    atomic_cmpxchg(&shadow->endpoint.state, NAGI_ENDPOINT_IDLE, NAGI_ENDPOINT_BUSY) !=
		    NAGI_ENDPOINT_IDLE)
		shadow = NULL;
	rcu_read_unlock();
	if (!shadow)
		return NULL;
	kref_get(&shadow->references);
	if (shadow->endpoint.task == owner)
		return shadow;
	nagi_shadow_unclaim(shadow); /* Another task attached meanwhile. */
	return NULL;
}

void nagi_shadow_unclaim(struct nagi_shadow *shadow)
{
	atomic_cmpxchg(&shadow->endpoint.state, NAGI_ENDPOINT_BUSY, NAGI_ENDPOINT_IDLE);
	nagi_shadow_put(shadow);
}

/* The LWK can give the slot to another thread only after this. */
static void unlist(struct nagi_shadow *shadow)
{
	struct nagi_space *space = shadow->space;

	lockdep_assert_held(&space->shadows_lock);
	nagi_stop_listening(shadow);
	nagi_unindex_shadow(shadow);
	nagi_end_stops(shadow);
	nagi_endpoint_close(&shadow->endpoint);
	list_del(&shadow->link);
	WRITE_ONCE(space->shadow_count, space->shadow_count - 1);
	nagi_gauge_add(&space->lwk->threads, -1);
}

void nagi_shadow_dismiss(struct nagi_shadow *shadow, enum nagi_endpoint_state state)
{
	struct nagi_space *space = shadow->space;
	struct nagi_link *link = &space->lwk->link;
	bool dismissed;
	int token;

	mutex_lock(&space->shadows_lock);
	dismissed = atomic_cmpxchg(&shadow->endpoint.state, state, NAGI_ENDPOINT_GONE) == state;
	if (dismissed) {
		unlist(shadow);
		if (nagi_enter(link, &token))
			nagi_ring(link, nagi_dismiss_keeping_usage(shadow), shadow->endpoint.slot);
		nagi_leave(link, token);
	}
	mutex_unlock(&space->shadows_lock);
	if (dismissed)
		nagi_shadow_put(shadow);
}

static struct nagi_shadow *find_departed(struct nagi_space *space)
{
	struct nagi_shadow *shadow, *found = NULL;

	mutex_lock(&space->shadows_lock);
	list_for_each_entry(shadow, &space->shadows, link) {
		if (smp_load_acquire(&shadow->endpoint.task) && !nagi_task_in_space(shadow) &&
		    atomic_read(&shadow->endpoint.state) == NAGI_ENDPOINT_IDLE) {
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
		nagi_shadow_dismiss(shadow, NAGI_ENDPOINT_IDLE);
		nagi_shadow_put(shadow);
	}
}

void nagi_forget_shadows(struct nagi_space *space)
{
	struct nagi_shadow *shadow, *next;

	mutex_lock(&space->shadows_lock);
	list_for_each_entry_safe(shadow, next, &space->shadows, link) {
		atomic_set(&shadow->endpoint.state, NAGI_ENDPOINT_GONE);
		unlist(shadow);
		nagi_shadow_put(shadow);
	}
	mutex_unlock(&space->shadows_lock);
}
