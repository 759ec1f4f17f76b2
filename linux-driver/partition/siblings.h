/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The threads of a core share its buffers and predictors. Linux can defend neither itself nor the
 * LWK against a thread that it takes for offline, so the other threads of an LWK's core stay
 * unused.
 */
#ifndef NAGI_PARTITION_SIBLINGS_H
#define NAGI_PARTITION_SIBLINGS_H

#include "linux-driver/partition/instance.h"

/* Around each boot, under nagi_admin_lock. */
int nagi_claim_whole_cores(const struct nagi_instance *instance, struct nagi_refusal *why);
void nagi_free_whole_cores(const struct nagi_instance *instance);

/* Whether Linux may run on @cpu. Hold nagi_admin_lock, or the hotplug lock for writing. */
int nagi_check_for_linux(unsigned int cpu, struct nagi_refusal *why);

#endif
