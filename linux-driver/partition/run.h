/* SPDX-License-Identifier: GPL-2.0 */
/* One boot of an instance, from the laying out of its records to the stop of its cores. */
#ifndef NAGI_PARTITION_RUN_H
#define NAGI_PARTITION_RUN_H

#include <linux/io.h>
#include <linux/kref.h>
#include <linux/workqueue.h>

#include "linux-driver/partition/instance.h"

/* Linux's own copy of what it knows about a core, since a sick LWK may overwrite the record. */
struct nagi_run_core {
	struct nagi_core_record *record;
	u32 cpu;
	u32 node;
	u32 linux_cpu; /* Takes its interrupts. */
	u64 hardware_id;
	struct nagi_parking *parking;
	bool launched;
	bool started;

	/* For the watchdog. */
	u64 activity;
	unsigned int still_rounds;
};

/* How long `stopped` may put off killing the jobs, however many there are. */
#define NAGI_TELL_JOBS_MS 500

/* What a run tells whoever uses its LWK. */
struct nagi_run_ops {
	/*
	 * The cores have stopped. On return nothing touches the partition's memory and no process
	 * maps it, though I/O may still pin pages. It may come twice.
	 */
	void (*stopped)(struct nagi_run *run, const char *reason);

	/* A page of the partition has gone bad. */
	void (*retire_page)(struct nagi_run *run, unsigned long pfn);

	/* Pages that Linux has lent to the LWK may have, from @first to @last. */
	void (*retire_lent_pages)(struct nagi_run *run, unsigned long first, unsigned long last);

	/* The last reference to the run has gone. */
	void (*release)(struct nagi_run *run);
};

/* After nagi_run_stop(), only `context` and `status` may be used. */
struct nagi_run {
	struct kref references;
	struct nagi_instance *instance;
	const struct nagi_device *device;
	struct nagi_card *card; /* NULL unless the cores are a card's. */
	const struct nagi_run_ops *ops;
	void *context; /* For `ops`. */
	enum nagi_status status;
	bool is_unresponsive; /* Set by whoever waits in vain for a core. It counts as a hang. */

	struct nagi_boot *boot;
	struct nagi_log *log;
	struct nagi_chunk *chunks;
	unsigned int chunk_count;

	struct timer_list watchdog;
	struct work_struct reporting, failing;
	const struct nagi_run_core *hung_core;
	const char *loss;
	unsigned int patience_s;

	unsigned int core_count;
	struct nagi_run_core cores[];
};

#define for_each_core(core, run)                                                                   \
	for (struct nagi_run_core *core = (run)->cores; core < (run)->cores + (run)->core_count;   \
	     core++)

/* Between Linux's pointers into the partition and the LWK's physical addresses. */
static inline void *nagi_run_at(const struct nagi_run *run, u64 address)
{
	return phys_to_virt(run->device->base + address);
}

static inline u64 nagi_run_address_of(const struct nagi_run *run, void *pointer)
{
	return virt_to_phys(pointer) - run->device->base;
}

/* A card that has vanished reads as all ones, or behind some bridges as zeros. Ask after reading.
 */
static inline bool nagi_run_is_readable(const struct nagi_run *run)
{
	smp_rmb();
	return !run->card || READ_ONCE(run->boot->core_count) == run->core_count;
}

/* Why the cores are out of Linux's reach, or NULL. So many @beats may pass in silence. */
const char *nagi_run_find_loss(const struct nagi_run *run, unsigned int beats);

/* Kills the jobs of such cores, which can report nothing. */
void nagi_run_abandon(struct nagi_run *run, const char *loss);

/*
 * Has the cores report where they are, stops them and kills the jobs. It waits so long at most for
 * a report that is under way, and then for those of all the cores.
 */
#define NAGI_FIRST_REPORT_MS 160
#define NAGI_ALL_REPORT_MS 800
void nagi_run_fail(struct nagi_run *run, enum nagi_status status, const char *what);

void nagi_run_put(struct nagi_run *run);

#endif
