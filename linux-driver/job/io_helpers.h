/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The helpers of one call, one for each node. They are threads of the kernel, which a program does
 * not count as its own. Each works with the shadow's memory, credentials, cgroups and priorities,
 * on those of the shadow's CPUs that belong to its node.
 */
#ifndef NAGI_JOB_IO_HELPERS_H
#define NAGI_JOB_IO_HELPERS_H

#include <linux/nodemask.h>

struct nagi_io_helpers;

struct nagi_io_helpers *nagi_io_helpers_create(void);

/* Returns when the helpers have left the caller's cgroups. */
void nagi_io_helpers_destroy(struct nagi_io_helpers *helpers);

/* The nodes on which the caller may have helpers. */
void nagi_io_helpers_nodes(nodemask_t *nodes);

int nagi_io_helpers_start(struct nagi_io_helpers *helpers, const nodemask_t *nodes);

/* Runs @task on all of @nodes at once, and waits. If the caller is killed, so are the tasks. */
void nagi_io_helpers_run(struct nagi_io_helpers *helpers, const nodemask_t *nodes,
			 void (*task)(void *data, int node), void *data);

#endif
