// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/job/lwk.h"

#include <linux/slab.h>

#include "linux-driver/card/registry.h"

struct workqueue_struct *nagi_workqueue;

/* A shadow holds its space, a space its job and a job its LWK, so a leak of any shows here. */
static atomic_t lwk_count;

int nagi_lwks_init(void)
{
	nagi_workqueue = alloc_workqueue("nagi-jobs", WQ_UNBOUND, 0);
	if (!nagi_workqueue)
		return -ENOMEM;
	return 0;
}

void nagi_lwks_exit(void)
{
	destroy_workqueue(nagi_workqueue);
	rcu_barrier();
	WARN_ON(atomic_read(&lwk_count));
}

/* A hardware id is made of the numbers of the package, the core and the thread, in that order. */
static void put_in_places(struct nagi_lwk *lwk, struct nagi_run *run)
{
	for_each_core(own, run) {
		struct nagi_core_use *use = &lwk->cores[own - run->cores];

		use->node = own->node;
		for_each_core(other, run) {
			if (other->node != own->node ? other->node < own->node
						     : other->hardware_id < own->hardware_id)
				use->place++;
		}
	}
}

struct nagi_lwk *nagi_lwk_create(struct nagi_run *run)
{
	struct nagi_lwk *lwk = nagi_zalloc(struct_size(lwk, link.channels, run->core_count));

	if (!lwk || nagi_link_init(&lwk->link, run)) {
		kvfree(lwk);
		return NULL;
	}
	atomic_inc(&lwk_count);
	nagi_card_get(run->card);
	kref_init(&lwk->references);
	lwk->instance = run->instance->index;
	init_waitqueue_head(&lwk->job_ended);
	init_waitqueue_head(&lwk->thawed);
	mutex_init(&lwk->lock);
	INIT_LIST_HEAD(&lwk->jobs);
	INIT_LIST_HEAD(&lwk->spaces);
	nagi_census_init(&lwk->census);
	put_in_places(lwk, run);
	nagi_quarantine_start(&lwk->quarantine, &lwk->link, nagi_workqueue);
	return lwk;
}

static void free_lwk(struct kref *references)
{
	struct nagi_lwk *lwk = container_of(references, struct nagi_lwk, references);

	nagi_link_destroy(&lwk->link);
	nagi_card_put(lwk->link.card);
	kvfree_rcu(lwk, rcu);
	atomic_dec(&lwk_count);
}

void nagi_lwk_put(struct nagi_lwk *lwk)
{
	kref_put(&lwk->references, free_lwk);
}

int nagi_lwk_close(struct nagi_lwk *lwk)
{
	int err = 0;

	mutex_lock(&lwk->lock);
	if (list_empty(&lwk->jobs) || READ_ONCE(lwk->link.dead))
		lwk->closed = true;
	else
		err = -EBUSY;
	mutex_unlock(&lwk->lock);
	return err;
}
