/* SPDX-License-Identifier: GPL-2.0 */
/* One boot of an instance, from the laying out of its records to the stop of its cores. */
#ifndef NAGI_RUN_H
#define NAGI_RUN_H

#include <linux/kref.h>
#include <linux/workqueue.h>

#include "linux-driver/instance.h"
#include "linux-driver/lwk.h"

/* Linux's own copy of what it knows about a core, since a sick LWK may overwrite the record. */
struct nagi_run_core {
	struct nagi_core_record *record;
	u32 cpu;
	u32 hardware_id;
	struct nagi_parking *parking;
	bool launched;
	bool started;

	/* The cores that ring the same CPU form a list. The first holds the IRQ. */
	struct nagi_run *run;
	struct nagi_run_core *next_on_doorbell;
	u32 linux_cpu;
	int irq;

	/* For the watchdog. */
	u64 activity;
	unsigned int still_rounds;
};

/* After nagi_run_stop(), only `lwk` and `status` may be used. */
struct nagi_run {
	struct kref references;
	struct nagi_instance *instance;
	struct nagi_lwk *lwk;
	enum nagi_status status;

	struct nagi_boot *boot;
	struct nagi_log *log;
	struct nagi_chunk *chunks;
	unsigned int chunk_count;

	struct delayed_work watchdog;
	unsigned int patience_s;

	unsigned int core_count;
	struct nagi_run_core cores[];
};

#define for_each_core(core, run)                                                                   \
	for (struct nagi_run_core *core = (run)->cores; core < (run)->cores + (run)->core_count;   \
	     core++)

/* An LWK that fails to boot is returned all the same, stopped and with @why filled in. */
struct nagi_run *nagi_run_start(struct nagi_instance *instance, unsigned int patience_s,
				struct nagi_refusal *why);
void nagi_run_stop(struct nagi_run *run);
void nagi_run_put(struct nagi_run *run);

/*
 * Has the cores report where they are, stops them and kills the jobs. It waits so long at most for
 * a report that is under way, and then for those of all the cores.
 */
#define NAGI_FIRST_REPORT_MS 160
#define NAGI_ALL_REPORT_MS 800
void nagi_run_fail(struct nagi_run *run, enum nagi_status status, const char *what);

/* From the watchdog, or once that has stopped. */
void nagi_run_report_errors(struct nagi_run *run);

/* In records.c: puts the image and the records of ihk/abi/boot.h into the instance's memory. */
int nagi_lay_out_records(struct nagi_run *run, struct nagi_refusal *why);

/* In watchdog.c. */
void nagi_watchdog_init(struct nagi_run *run);
void nagi_watchdog_start(struct nagi_run *run);
void nagi_watchdog_stop(struct nagi_run *run);

#endif
