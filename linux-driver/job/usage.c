// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/job/usage.h"

#include "linux-driver/job/tally.h"

/* Both kinds of counters are nothing but 64-bit words. */
static void add_words(void *sum, const void *term, size_t size, int sign)
{
	for (size_t word = 0; word < size / sizeof(u64); word++)
		((u64 *)sum)[word] += sign * READ_ONCE(((const u64 *)term)[word]);
}

static void sum_cores(const struct nagi_job *job, struct nagi_core_counters *counters,
		      struct nagi_call_counters *calls)
{
	memset(counters, 0, sizeof(*counters));
	memset(calls, 0, sizeof(*calls));
	for (unsigned int core = 0; core < job->lwk->link.core_count; core++) {
		const struct nagi_core_record *record = job->lwk->link.channels[core].record;

		if (job->lwk->cores[core].job == job) {
			add_words(counters, &record->counters, sizeof(*counters), 1);
			add_words(calls, &record->calls, sizeof(*calls), 1);
		}
	}
}

void nagi_job_start_meters(struct nagi_job *job)
{
	sum_cores(job, &job->counters_before, &job->calls_before);
	memset(&job->lwk->link.channels[job->first_core].record->job_memory, 0,
	       sizeof(struct nagi_job_memory));
}

void nagi_job_sample(struct nagi_job *job)
{
	struct nagi_job_usage *usage = &job->usage;

	lockdep_assert_held(&job->lwk->lock);
	sum_cores(job, &usage->counters, &usage->calls);
	add_words(&usage->counters, &job->counters_before, sizeof(usage->counters), -1);
	add_words(&usage->calls, &job->calls_before, sizeof(usage->calls), -1);
	usage->memory = job->lwk->link.channels[job->first_core].record->job_memory;
	nagi_gauge_has_been(&job->lwk->resident, usage->memory.peak_total);
}
