// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/partition/routes.h"

#include <linux/cpumask.h>
#include <linux/device.h>
#include <linux/topology.h>

/* Whether the instance has more of the node's CPUs than Linux has left. */
static bool has_most_of(const struct nagi_instance *instance, unsigned int node)
{
	unsigned int cpu;
	int lead = 0;

	for (unsigned int core = 0; core < instance->cpu_count; core++)
		lead += nagi_reserved_cpu(nagi_host, instance->cpus[core].cpu)->node == node;
	for_each_online_cpu(cpu)
		lead -= cpu_to_node(cpu) == node;
	return lead > 0;
}

/* Of the nearest CPUs below @end, the first that has room, or else the one that serves fewest. */
static unsigned int best_for(unsigned int node, unsigned int end, const u16 *served)
{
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

/*
 * A CPU with a doorbell cannot be reserved, so those that the next instance is likely to want are
 * passed over: the ones after the core, unless few are left.
 */
static unsigned int best_for_host(const struct nagi_instance *instance, unsigned int core_cpu,
				  const u16 *served)
{
	const unsigned int node = nagi_reserved_cpu(nagi_host, core_cpu)->node;

	return best_for(node, has_most_of(instance, node) ? NAGI_MAX_CPUS : core_cpu, served);
}

static unsigned int best_for_card(const struct nagi_card *card, const u16 *served)
{
	const int node = dev_to_node(card->device);

	return best_for(node == NUMA_NO_NODE ? cpu_to_node(0) : node, NAGI_MAX_CPUS, served);
}

void nagi_choose_routes(struct nagi_instance *instance)
{
	static u16 served[NAGI_MAX_CPUS];
	const struct nagi_card *card = instance->device->card;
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
		route->linux_cpu = card ? best_for_card(card, served)
					: best_for_host(instance, route->cpu, served);
		served[route->linux_cpu]++;
	}
}
