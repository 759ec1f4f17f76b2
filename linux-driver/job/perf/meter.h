/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Makes the perf events of a shadow tell of its thread. They stay Linux's, with their descriptors,
 * rights, heirs and rings. Whenever the shadow takes stock, it adds to each what the thread has
 * done, and takes off what Linux has counted of the shadow, other than its work in a call. With
 * each answer it tells the thread when to come for a sample. Callers have entered.
 */
#ifndef NAGI_JOB_PERF_METER_H
#define NAGI_JOB_PERF_METER_H

#include "linux-driver/job/perf/events.h"
#include "linux-driver/job/shadow.h"

/* For the shadow's own task, once it may have events. */
void nagi_meter_before_answer(struct nagi_shadow *shadow);
void nagi_meter_after_wait(struct nagi_shadow *shadow, bool has_request);

/* While it waits for a request. Returns whether the thread must come for new orders. */
bool nagi_meter_while_waiting(struct nagi_shadow *shadow);

/* For the review. Returns whether it should come at each of Linux's ticks. */
bool nagi_review_meter(struct nagi_shadow *shadow, struct task_struct *task);

#endif
