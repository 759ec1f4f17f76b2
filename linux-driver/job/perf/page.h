/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A thread maps the first page of its own event to read the counter without a call. Linux rewrites
 * that page whenever the shadow wakes or sleeps, so the thread gets one of ours in its place.
 */
#ifndef NAGI_JOB_PERF_PAGE_H
#define NAGI_JOB_PERF_PAGE_H

#include "linux-driver/job/shadow.h"

/* Serves NAGI_MAP if it is for such a page. The caller has not entered. */
bool nagi_map_event_page(struct nagi_shadow *shadow, long *result);

/* Before an answer. The caller has entered. */
void nagi_write_event_page(const struct nagi_dial *dial);

#endif
