// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/partition/routes.h"

#include <linux/cpumask.h>
#include <linux/topology.h>

#include "linux-driver/partition/cpus.h"

/* Whether the instance has more of the node's CPUs than Linux has left. */
static bool has_most_of(const struct nagi_instance *instance, unsigned int node)
{
	unsigned int cpu;
	int lead = 0;

	for (unsigned int core = 0; core < instance->cpu_count; core++)
		lead += nagi_reserved_cpu(instance->cpus[core].cpu)->node == node;
	for_each_online_cpu(cpu)
		lead -= cpu_to_node(cpu) == node;
	return lead > 0;
}

/*
 * The nearest CPU. Among those the first that has room, or else the one that serves fewest.
 * A CPU with a doorbell cannot be reserved, so those that the next instance is likely to want are
 * passed over: the ones after the core, unless few are left.
 */
static unsigned int best_for(const struct nagi_instance *instance, unsigned int core_cpu,
			     const u16 *served)
{
	const unsigned int node = nagi_reserved_cpu(core_cpu)->node;
	const unsigned int end = has_most_of(instance, node) ? NAGI_MAX_CPUS : core_cpu;
	unsigned int cpu, best = 0, least = UINT_MAX;

	for_each_online_cpu(cpu) {
		unsigned int cost;

		if (cpu >= end)
			break;
		cost = node_distance(node, cpu_to_node(cpu)) * NAGI_MAX_CPUS +
		       (served[cpu] < NAGI_CORES_PER_LINUX_CPU ? 0 : served[cpu]);
		if (cost < least) {
			least = cost;
			best = cpu;
		}
	}
	return best;
}

void nagi_choose_routes(struct nagi_instance *instance)
{
	static u16 served[NAGI_MAX_CPUS];
	struct nagi_route *const end = instance->cpus + instance->cpu_count;

	memset(served, 0, sizeof(served));
	for (const struct nagi_route *route = instance->cpus; route < end; route++) {
		if (test_bit(route->cpu, instance->named_routes) &&
		    route->linux_cpu < NAGI_MAX_CPUS)
			served[route->linux_cpu]++;
	}
	for (struct nagi_route *route = instance->cpus; route < end; route++) {
		if (test_bit(route->cpu, instance->named_routes))
			continue;
		route->linux_cpu = best_for(instance, route->cpu, served);
		served[route->linux_cpu]++;
	}
}
