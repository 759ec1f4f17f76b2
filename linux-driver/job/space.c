// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/job/space.h"

static void free_space(struct kref *references)
{
	struct nagi_space *space = container_of(references, struct nagi_space, references);

	xa_destroy(&space->watchers);
	if (space->executor)
		put_task_struct(space->executor);
	nagi_job_put(space->job);
	kvfree(space);
}

void nagi_space_put(struct nagi_space *space)
{
	kref_put(&space->references, free_space);
}

static struct nagi_space *find(struct nagi_lwk *lwk, const void *mm, u64 serial)
{
	struct nagi_space *space, *found = NULL;

	mutex_lock(&lwk->lock);
	list_for_each_entry(space, &lwk->spaces, link) {
		if (mm ? READ_ONCE(space->mm) == mm : serial && space->remote.serial == serial) {
			kref_get(&space->references);
			found = space;
			break;
		}
	}
	mutex_unlock(&lwk->lock);
	return found;
}

struct nagi_space *nagi_space_of(struct nagi_lwk *lwk, const void *mm)
{
	return find(lwk, mm, 0);
}

struct nagi_space *nagi_space_with_serial(struct nagi_lwk *lwk, u64 serial)
{
	return find(lwk, NULL, serial);
}
