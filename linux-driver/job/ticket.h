/* SPDX-License-Identifier: GPL-2.0 */
/* Turns a freshly executed proxy into an LWK process. */
#ifndef NAGI_JOB_TICKET_H
#define NAGI_JOB_TICKET_H

#include "linux-driver/job/shadow.h"

/* Returns a descriptor. It inherits from @executor if there is one, and takes @settings otherwise.
 */
int nagi_issue_ticket(struct nagi_job *job, const struct file_operations *operations,
		      const struct nagi_thread_settings *settings, struct nagi_shadow *executor);

/* Hold life_lock. After a failure the space is of no use, and ends with the process. */
int nagi_bind_ticket(struct file *file, struct nagi_bind_request *request);

#endif
