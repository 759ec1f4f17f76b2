/* SPDX-License-Identifier: GPL-2.0 */
/* Puts what a thread uses on the LWK on its shadow's books, so that Linux's clocks, timers and
 * wait4 are true. */
#ifndef NAGI_JOB_CPUTIME_H
#define NAGI_JOB_CPUTIME_H

#include "linux-driver/job/shadow.h"

/* The caller has entered. The shadow is the caller's own, or its task is asleep. */
void nagi_charge(struct nagi_shadow *shadow);

/*
 * From its answer until it sleeps or has the next request, the calling shadow runs beside its
 * thread. That time must count once, or a thread's CPU clock would outrun the wall.
 */
void nagi_overlap_begin(struct nagi_shadow *shadow);
void nagi_overlap_end(struct nagi_shadow *shadow);

/* The calling shadow will wait for its thread, until it next charges itself. */
void nagi_wait_begin(struct nagi_shadow *shadow);

/* Tells Linux the peak of memory, or the LWK that clear_refs has reset it. The caller has entered.
 */
void nagi_exchange_peak(struct nagi_space *space);

void nagi_note_io(struct nagi_shadow *shadow);
void nagi_forget_io(const struct nagi_shadow *shadow);

bool nagi_has_cpu_timer(const struct task_struct *task);

/* Wakes the shadows that must fire one. Hold shadows_lock, and have entered. */
void nagi_wake_for_cpu_timers(struct nagi_space *space);

/* Whether the calling shadow, woken for that, must return to user space, where Linux will fire it.
 */
bool nagi_cpu_timer_fires(struct nagi_shadow *shadow);

#endif
