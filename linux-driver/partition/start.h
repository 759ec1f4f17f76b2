/* SPDX-License-Identifier: GPL-2.0 */
/* Starts and stops the cores of an instance. Hold nagi_admin_lock. */
#ifndef NAGI_PARTITION_START_H
#define NAGI_PARTITION_START_H

#include "linux-driver/partition/run.h"

/* Lays out the records, and starts no core yet. End the run with nagi_run_stop() and
 * nagi_run_put(). */
struct nagi_run *nagi_run_prepare(struct nagi_instance *instance, unsigned int patience_s,
				  struct nagi_refusal *why);

/* Set `ops` first. If the LWK itself fails to boot, this gives 0 with the cores stopped and @why
 * filled in. */
int nagi_run_start(struct nagi_run *run, struct nagi_refusal *why);
void nagi_run_stop(struct nagi_run *run);

/* For a device. Has @launch bring each core in turn to the image's entry, and waits for it. */
typedef int nagi_launcher(struct nagi_run *run, unsigned int index, void *context);
int nagi_run_launch_cores(struct nagi_run *run, nagi_launcher *launch, void *context,
			  struct nagi_refusal *why);

#endif
