// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/job/cgroup.h"

#include <linux/cgroup.h>

#ifndef CONFIG_MEMCG
#error "Nagi needs a kernel with memory cgroups"
#endif

struct mem_cgroup *nagi_first_limited(struct mem_cgroup *cgroup)
{
	while (cgroup && READ_ONCE(cgroup->memory.max) == PAGE_COUNTER_MAX)
		cgroup = parent_mem_cgroup(cgroup);
	return cgroup;
}

struct mem_cgroup *nagi_next_limited(struct mem_cgroup *cgroup)
{
	return nagi_first_limited(parent_mem_cgroup(cgroup));
}

bool nagi_cgroup_contains(struct mem_cgroup *outer, struct mem_cgroup *inner)
{
	return inner && mem_cgroup_is_descendant(inner, outer);
}

s64 nagi_cgroup_limit(struct mem_cgroup *cgroup)
{
	return PFN_PHYS(READ_ONCE(cgroup->memory.max));
}

/* With multi-generational lists, Linux keeps their sizes elsewhere. */
static long anonymous_pages(struct mem_cgroup_per_node *lists, int zone)
{
	long pages = READ_ONCE(lists->lru_zone_size[zone][LRU_INACTIVE_ANON]) +
		     READ_ONCE(lists->lru_zone_size[zone][LRU_ACTIVE_ANON]);

#ifdef CONFIG_LRU_GEN
	for (int generation = 0; generation < MAX_NR_GENS; generation++)
		pages += READ_ONCE(lists->lruvec.lrugen.nr_pages[generation][LRU_GEN_ANON][zone]);
#endif
	return pages;
}

static void add_usage(struct mem_cgroup_per_node *lists, struct nagi_cgroup_usage *usage)
{
	for (int zone = 0; zone < MAX_NR_ZONES; zone++) {
		usage->anonymous += anonymous_pages(lists, zone) * PAGE_SIZE;
		usage->locked += READ_ONCE(lists->lru_zone_size[zone][LRU_UNEVICTABLE]) * PAGE_SIZE;
	}
}

/* Its plain counter would include caches, which Linux keeps for as long as it sees no shortage. */
struct nagi_cgroup_usage nagi_cgroup_usage(struct mem_cgroup *cgroup)
{
	struct nagi_cgroup_usage usage = {};
	struct cgroup_subsys_state *member;
	int node;

	rcu_read_lock();
	css_for_each_descendant_pre(member, &cgroup->css) {
		for_each_node_state(node, N_MEMORY)
			add_usage(mem_cgroup_from_css(member)->nodeinfo[node], &usage);
	}
	rcu_read_unlock();
	return usage;
}

void nagi_name_limit(struct mem_cgroup *cgroup, char *name, size_t size)
{
	const char *file =
		cgroup_subsys_on_dfl(memory_cgrp_subsys) ? "/memory.max" : "/memory.limit_in_bytes";

	name[0] = 0;
	cgroup_path(cgroup->css.cgroup, name, size - strlen(file));
	strlcat(name, file, size);
}
