/* SPDX-License-Identifier: GPL-2.0 */
/* Boots an LWK for jobs, and ends them when it stops. */
#ifndef NAGI_JOB_BOOT_H
#define NAGI_JOB_BOOT_H

#include "linux-driver/job/lwk.h"

int nagi_jobs_init(void);
void nagi_jobs_exit(void);

/*
 * Hold nagi_admin_lock. The run's context is its struct nagi_lwk. An LWK that fails to boot is
 * returned all the same, stopped and with @why filled in.
 */
struct nagi_run *nagi_lwk_boot(struct nagi_instance *instance, unsigned int patience_s,
			       struct nagi_refusal *why);
void nagi_lwk_shut_down(struct nagi_run *run);

#endif
