/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Makes a shadow's `stat` and `status` in /proc true for whoever opens them, as fsnotify tells.
 *
 * Linux shows a task as running only in a state from which no signal could wake it. So the shadow
 * of a thread that runs is woken instead, and stays runnable until the reader has closed the file.
 */
#ifndef NAGI_JOB_LOOKS_H
#define NAGI_JOB_LOOKS_H

#include "linux-driver/job/shadow.h"

/* Watches the caller's /proc, if it has one. The second may follow a failure of the first. */
int nagi_lookout_start(struct nagi_lookout *lookout);
void nagi_lookout_stop(struct nagi_lookout *lookout);

/* The task in whose folder of /proc the file lies, or NULL. Hold the RCU lock. */
struct task_struct *nagi_task_of_file(const struct dentry *file);

void nagi_stay_runnable(struct nagi_shadow *shadow);

/* In the place of schedule(), while the shadow waits for a request. */
static inline void nagi_sleep_unless_looked_at(struct nagi_shadow *shadow)
{
	if (unlikely(atomic_read(&shadow->lookers)))
		nagi_stay_runnable(shadow);
	else
		schedule();
}

#endif
