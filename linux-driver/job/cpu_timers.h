/* SPDX-License-Identifier: GPL-2.0 */
/* Makes Linux's CPU-time timers fire for threads that run on the LWK. */
#ifndef NAGI_JOB_CPU_TIMERS_H
#define NAGI_JOB_CPU_TIMERS_H

#include "linux-driver/job/shadow.h"

bool nagi_has_cpu_timer(const struct task_struct *task);

/* Fires those that are due, or wakes the shadows that must. Hold shadows_lock, and have entered. */
void nagi_wake_for_cpu_timers(struct nagi_space *space);

/* Whether the calling shadow, woken for that, must return to user space, where Linux will fire it.
 */
bool nagi_cpu_timer_fires(struct nagi_shadow *shadow);

#endif
