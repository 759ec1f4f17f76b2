// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/job/tally.h"

#include "linux-driver/base/maximum.h"
#include "linux-driver/job/review.h"
#include "linux-driver/job/usage.h"

void nagi_gauge_has_been(struct nagi_gauge *gauge, s64 value)
{
	nagi_raise_to(&gauge->peak, max(value, 0LL));
}

void nagi_gauge_add(struct nagi_gauge *gauge, s64 change)
{
	if (change)
		nagi_gauge_has_been(gauge, atomic64_add_return(change, &gauge->now));
}

static void set_share(struct nagi_space *space, s64 resident, s64 kernel)
{
	nagi_gauge_add(&space->lwk->resident, resident - space->tallied_resident);
	nagi_gauge_add(&space->lwk->kernel_memory, kernel - space->tallied_kernel);
	space->tallied_resident = resident;
	space->tallied_kernel = kernel;
}

void nagi_tally_space(struct nagi_space *space)
{
	const struct nagi_space_record *record = space->remote.record;

	set_share(space, READ_ONCE(record->resident),
		  READ_ONCE(record->page_tables) + READ_ONCE(record->regions) +
			  READ_ONCE(record->records));
}

void nagi_untally_space(struct nagi_space *space)
{
	set_share(space, 0, 0);
}

static void add_job(struct nagi_job *job, struct nagi_instance_usage *usage)
{
	nagi_job_sample(job);
	for (unsigned int node = 0; node < NAGI_MAX_NODES; node++) {
		const s64 *bytes = job->usage.memory.resident[node];

		usage->resident[NAGI_PAGE_LARGE] += bytes[NAGI_PAGE_LARGE];
		usage->by_node.bytes[node] +=
			max(bytes[NAGI_PAGE_LARGE] + bytes[NAGI_PAGE_SMALL], 0LL);
	}
}

static void tally_locked(struct nagi_lwk *lwk, struct nagi_instance_usage *usage)
{
	struct nagi_space *space;
	struct nagi_job *job;

	list_for_each_entry(space, &lwk->spaces, link) {
		nagi_settle(space);
		usage->mirrored += PFN_PHYS(READ_ONCE(space->mirror.loans.resident));
	}
	list_for_each_entry(job, &lwk->jobs, link)
		add_job(job, usage);

	/* A job's own count of small pages goes in steps. */
	usage->resident[NAGI_PAGE_SMALL] =
		max_t(s64, atomic64_read(&lwk->resident.now) - usage->resident[NAGI_PAGE_LARGE], 0);
	usage->peak_resident = READ_ONCE(lwk->resident.peak);
	usage->kernel = atomic64_read(&lwk->kernel_memory.now);
	usage->peak_kernel = READ_ONCE(lwk->kernel_memory.peak);
	usage->threads = atomic64_read(&lwk->threads.now);
	usage->most_threads = READ_ONCE(lwk->threads.peak);
	for (unsigned int core = 0; core < lwk->link.core_count; core++)
		usage->cpu_ns[lwk->link.channels[core].cpu] =
			atomic64_read(&lwk->cores[core].cpu_ns);
}

int nagi_tally(struct nagi_lwk *lwk, struct nagi_instance_usage *usage)
{
	bool is_alive;
	int token;

	mutex_lock(&lwk->lock);
	is_alive = nagi_enter(&lwk->link, &token);
	if (is_alive)
		tally_locked(lwk, usage);
	nagi_leave(&lwk->link, token);
	mutex_unlock(&lwk->lock);
	return is_alive ? 0 : -ENXIO;
}
