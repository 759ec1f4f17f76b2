/* SPDX-License-Identifier: GPL-2.0 */
/* Reads Linux's memory cgroups, of either version. A null one has no limit. */
#ifndef NAGI_JOB_CGROUP_H
#define NAGI_JOB_CGROUP_H

#include <linux/memcontrol.h>

/* The nearest with a limit: @cgroup itself or an ancestor. */
struct mem_cgroup *nagi_first_limited(struct mem_cgroup *cgroup);
struct mem_cgroup *nagi_next_limited(struct mem_cgroup *cgroup);

bool nagi_cgroup_contains(struct mem_cgroup *outer, struct mem_cgroup *inner);
s64 nagi_cgroup_limit(struct mem_cgroup *cgroup);

/* What Linux has charged to it and its descendants, and would not drop to make room. */
struct nagi_cgroup_usage {
	s64 anonymous; /* With shared memory and tmpfs. */
	s64 locked;
};
struct nagi_cgroup_usage nagi_cgroup_usage(struct mem_cgroup *cgroup);

/* The path of the file that sets its limit, within the hierarchy. */
void nagi_name_limit(struct mem_cgroup *cgroup, char *name, size_t size);

#endif
