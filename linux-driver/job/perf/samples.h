/* SPDX-License-Identifier: GPL-2.0 */
/* Has Linux write samples of an LWK thread, which stands still meanwhile. */
#ifndef NAGI_JOB_PERF_SAMPLES_H
#define NAGI_JOB_PERF_SAMPLES_H

#include "linux-driver/job/shadow.h"

/* Serves NAGI_SAMPLE. The caller has not entered, for this may fault on the program's stack. */
void nagi_take_samples(struct nagi_shadow *shadow);

#endif
