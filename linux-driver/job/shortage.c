// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/job/shortage.h"

#include <linux/sizes.h>

#include "linux-driver/job/kill.h"

/* What the LWK takes for a thread, at least. */
/* Its record, and its stack with the vector registers. */
#define THREAD_SIZE_ON_LWK (PAGE_SIZE + PAGE_ALIGN(SZ_16K))

#define NEARLY_NOTHING SZ_4M

/* A search that finds less is not worth repeating. */
#define WORTHWHILE_GAIN SZ_1M

struct shortage {
	struct nagi_lwk *lwk;
	struct nagi_space *asker;
	bool on_its_nodes;
	u64 nodes; /* Those that are in question, */
	s64 total; /* and their memory. */
};

struct size {
	s64 mapped;  /* With what the LWK spends on it, or sparse mappings would cost nothing. */
	s64 charged; /* The same, but the job's shared pages count once. */
};

static struct size size_of_space(struct nagi_space *space)
{
	const struct nagi_space_record *record = space->remote.record;
	struct size size = {};

	mutex_lock(&space->shadows_lock);
	if (space->shadow_count && READ_ONCE(space->mm) && record) {
		size.mapped = nagi_mapped(record) + space->shadow_count * THREAD_SIZE_ON_LWK;
		size.charged = nagi_charged(record) + space->shadow_count * THREAD_SIZE_ON_LWK;
	}
	mutex_unlock(&space->shadows_lock);
	return size;
}

static s64 size_on_nodes(const struct nagi_job *job, u64 nodes)
{
	const struct nagi_job_memory *memory =
		&job->lwk->link.channels[job->first_core].record->job_memory;
	s64 size = 0;

	for (; nodes; nodes &= nodes - 1) {
		size += READ_ONCE(memory->resident[__ffs64(nodes)][NAGI_PAGE_SMALL]) +
			READ_ONCE(memory->resident[__ffs64(nodes)][NAGI_PAGE_LARGE]);
	}
	return size;
}

static void measure(struct shortage *shortage)
{
	struct nagi_lwk *lwk = shortage->lwk;
	struct nagi_space *space;
	struct nagi_job *job;

	for (unsigned int node = 0; node < NAGI_MAX_NODES; node++) {
		const struct nagi_node_memory *memory = &lwk->link.boot->memory[node];

		if (shortage->on_its_nodes && PFN_PHYS(memory->free_pages) > NEARLY_NOTHING)
			continue;
		shortage->nodes |= BIT_ULL(node);
		shortage->total += PFN_PHYS(memory->total_pages);
	}
	list_for_each_entry(job, &lwk->jobs, link)
		job->size = shortage->on_its_nodes ? size_on_nodes(job, shortage->nodes) : 0;
	list_for_each_entry(space, &lwk->spaces, link)
		space->job->size += shortage->on_its_nodes ? 0 : size_of_space(space).charged;
}

/* A sixteenth is nobody's, since the cores' caches and the like must come from somewhere. */
static s64 excess_of(const struct shortage *shortage, kuid_t uid)
{
	const struct nagi_lwk *lwk = shortage->lwk;
	const s64 per_core = shortage->total / 16 * 15 / lwk->link.core_count;
	s64 excess = nagi_pinned_by(lwk, uid).own;
	struct nagi_job *job;

	list_for_each_entry(job, &lwk->jobs, link) {
		if (uid_eq(job->uid, uid))
			excess += job->size -
				  per_core * bitmap_weight((unsigned long *)job->cores.words,
							   NAGI_MAX_CPUS);
	}
	return excess;
}

static struct nagi_space *largest_in(const struct nagi_job *job, s64 total)
{
	struct nagi_space *space, *largest = NULL;
	s64 most = S64_MIN;

	list_for_each_entry(space, &job->lwk->spaces, link) {
		const s64 size = space->job == job && !READ_ONCE(space->is_victim)
					 ? size_of_space(space).mapped
					 : 0;

		if (size && nagi_badness(space, size, total) > most) {
			most = nagi_badness(space, size, total);
			largest = space;
		}
	}
	return largest;
}

/* The largest process of the largest job of the user with the greatest excess, or NULL. */
static struct nagi_space *choose_victim(const struct shortage *shortage, s64 *greatest)
{
	struct nagi_space *victim = NULL;
	struct nagi_job *job;

	*greatest = S64_MIN;
	list_for_each_entry(job, &shortage->lwk->jobs, link) {
		const s64 excess = excess_of(shortage, job->uid);
		struct nagi_space *largest;

		if (excess < *greatest || (excess == *greatest && job->size <= victim->job->size))
			continue;
		largest = largest_in(job, shortage->total);
		if (largest) {
			*greatest = excess;
			victim = largest;
		}
	}
	return victim;
}

/* What other users hold and no kill can free: pages left pinned, and processes that will not die.
 */
static s64 stuck_with_others(const struct shortage *shortage)
{
	const kuid_t uid = shortage->asker->job->uid;
	s64 stuck = nagi_pinned_by(shortage->lwk, uid).others;
	struct nagi_space *space;

	list_for_each_entry(space, &shortage->lwk->spaces, link) {
		if (READ_ONCE(space->is_victim) && !uid_eq(space->job->uid, uid))
			stuck += size_of_space(space).mapped;
	}
	return stuck;
}

static void describe(const struct shortage *shortage, struct nagi_space *victim, char *reason)
{
	const s64 pinned = nagi_pinned_by(shortage->lwk, victim->job->uid).own;
	const struct nagi_far *far = &victim->job->far;
	int length = scnprintf(
		reason, NAGI_REASON_SIZE,
		"the LWK is out of memory%s: this process had %lld MiB and its job %lld MiB, of %lld MiB",
		!shortage->on_its_nodes	    ? ""
		: victim == shortage->asker ? " on the nodes that the process is bound to"
					    : " on the nodes that another job is bound to",
		size_of_space(victim).mapped >> 20, victim->job->size >> 20, shortage->total >> 20);

	if (far->blocks_allowed)
		length += scnprintf(reason + length, NAGI_REASON_SIZE - length,
				    ", and %llu of %llu MiB of far memory",
				    READ_ONCE(far->blocks_taken) * NAGI_CHUNK_ALIGN >> 20,
				    far->blocks_allowed * NAGI_CHUNK_ALIGN >> 20);
	if (pinned >= SZ_1M)
		scnprintf(reason + length, NAGI_REASON_SIZE - length,
			  ". Its user has left %lld MiB more pinned", pinned >> 20);
}

enum remedy {
	NONE,
	WAIT,
	TELL_OF_WAIT,
	RETRY,
	KILL
};

/* On the asker's core, so that a job which has nothing to give is not disturbed. */
static bool shed(const struct shortage *shortage)
{
	const int core = nagi_quietest_core(&shortage->asker->remote);
	struct nagi_space *space;
	u64 gain = 0;

	list_for_each_entry(space, &shortage->lwk->spaces, link)
		nagi_window_let_go(&space->window, core, 0, NAGI_GATE_OFFSET);
	list_for_each_entry(space, &shortage->lwk->spaces, link) {
		u64 freed = 0;
		struct nagi_order order = { NAGI_SHED, 0, { true }, &freed, sizeof(freed) };

		if (!nagi_remote_call(&space->remote, core, &order))
			gain += freed;
	}
	return gain >= WORTHWHILE_GAIN;
}

static enum remedy decide(struct shortage *shortage, struct nagi_space **victim, char *reason)
{
	struct nagi_space *asker = shortage->asker, *space;
	s64 excess, stuck;

	list_for_each_entry(space, &shortage->lwk->spaces, link) {
		if (nagi_is_dying(space))
			return WAIT;
	}
	measure(shortage);
	*victim = choose_victim(shortage, &excess);
	stuck = stuck_with_others(shortage);
	if (!shortage->total) /* Memory has come free since. */
		return WAIT;
	if (excess <= 0 && stuck) {
		snprintf(
			reason, NAGI_REASON_SIZE,
			"the LWK is out of memory while other users keep %lld MiB pinned. This job is within its share, and goes on when they let go",
			DIV_ROUND_UP(stuck, SZ_1M));
		return xchg(&asker->job->knows_that_it_waits, true) ? WAIT : TELL_OF_WAIT;
	}
	if (shed(shortage))
		return RETRY;
	if (shortage->on_its_nodes && (excess <= 0 || uid_eq((*victim)->job->uid, asker->job->uid)))
		*victim = asker;
	if (!*victim)
		return NONE;
	describe(shortage, *victim, reason);
	nagi_mark_victim(*victim);
	return KILL;
}

bool nagi_relieve_shortage(struct nagi_space *space, bool on_its_nodes)
{
	struct nagi_lwk *lwk = space->lwk;
	struct shortage shortage = { lwk, space, on_its_nodes };
	char reason[NAGI_REASON_SIZE];
	enum remedy remedy = NONE;
	struct nagi_space *victim;
	int token;

	if (nagi_quarantine_drain(&lwk->quarantine, nagi_quietest_core(&space->remote)))
		return true;
	mutex_lock(&lwk->lock);
	if (nagi_enter(&lwk->link, &token))
		remedy = decide(&shortage, &victim, reason);
	nagi_leave(&lwk->link, token);
	if (remedy == KILL)
		nagi_kill_space(victim, reason);
	mutex_unlock(&lwk->lock);
	if (remedy == TELL_OF_WAIT)
		nagi_tell_user("waiting", reason);
	if (remedy != RETRY)
		schedule_timeout_killable(HZ / 50);
	return remedy != NONE && !fatal_signal_pending(current);
}
