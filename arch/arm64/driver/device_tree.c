// SPDX-License-Identifier: GPL-2.0
#include <linux/of.h>
#include <linux/of_address.h>
#include <linux/of_irq.h>

#include "arch/arm64/driver/firmware.h"

static enum arm_smccc_conduit conduit(void)
{
	struct device_node *psci = of_find_compatible_node(NULL, NULL, "arm,psci-1.0")
					   ?: of_find_compatible_node(NULL, NULL, "arm,psci-0.2");
	enum arm_smccc_conduit found = SMCCC_CONDUIT_NONE;

	if (of_property_match_string(psci, "method", "hvc") == 0)
		found = SMCCC_CONDUIT_HVC;
	if (of_property_match_string(psci, "method", "smc") == 0)
		found = SMCCC_CONDUIT_SMC;
	of_node_put(psci);
	return found;
}

static u64 hardware_id(unsigned int cpu)
{
	struct device_node *node = of_get_cpu_node(cpu, NULL);
	const __be32 *cells = of_get_property(node, "reg", NULL);
	const u64 id = cells ? of_read_number(cells, of_n_addr_cells(node)) : NAGI_NO_HARDWARE_ID;

	of_node_put(node);
	return id;
}

/* The distributor comes first among the addresses. */
static bool gic_region(unsigned int cpu, unsigned int index, struct nagi_gic_region *region)
{
	struct device_node *gic = of_find_compatible_node(NULL, NULL, "arm,gic-v3");
	struct resource range;
	u32 count = 1;
	bool found;

	of_property_read_u32(gic, "#redistributor-regions", &count);
	found = gic && index < count && !of_address_to_resource(gic, 1 + index, &range);
	if (found) {
		*region = (struct nagi_gic_region){ range.start, resource_size(&range) };
		of_property_read_u64(gic, "redistributor-stride", &region->stride);
	}
	of_node_put(gic);
	return found;
}

/* The first cell is an interrupt's kind, and the second counts from the first of that kind. */
static u32 ppi_of(struct device_node *node, int index)
{
	const u32 ppi_kind = 1, first_ppi = 16;
	struct of_phandle_args interrupt;

	if (of_irq_parse_one(node, index, &interrupt))
		return 0;
	of_node_put(interrupt.np);
	if (interrupt.args_count < 2 || interrupt.args[0] != ppi_kind)
		return 0;
	return first_ppi + interrupt.args[1];
}

static u32 timer_interrupt(void)
{
	struct device_node *timer = of_find_compatible_node(NULL, NULL, "arm,armv8-timer");
	const int named = of_property_match_string(timer, "interrupt-names", "virt");
	const int third = 2;
	const u32 interrupt = timer ? ppi_of(timer, named < 0 ? third : named) : 0;

	of_node_put(timer);
	return interrupt;
}

/* Each kind of core has a name of its own for it, such as "arm,neoverse-n1-pmu". */
static bool is_counter_unit(const struct device_node *node)
{
	const char *name;

	return !of_property_read_string(node, "compatible", &name) && strstr(name, "-pmu");
}

/* Where the cores are of several kinds, their units share one PPI. */
static u32 counter_interrupt(unsigned int cpu)
{
	struct device_node *node;

	for_each_node_with_property(node, "compatible")
	{
		const u32 interrupt = is_counter_unit(node) ? ppi_of(node, 0) : 0;

		if (interrupt) {
			of_node_put(node);
			return interrupt;
		}
	}
	return 0;
}

const struct nagi_firmware nagi_device_tree = {
	.conduit = conduit,
	.hardware_id = hardware_id,
	.gic_region = gic_region,
	.timer_interrupt = timer_interrupt,
	.counter_interrupt = counter_interrupt,
};
