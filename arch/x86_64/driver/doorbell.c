// SPDX-License-Identifier: GPL-2.0
/* An LWK core rings Linux with a plain IPI. A domain of our own gets us the vector for it. */
#include "arch/x86_64/driver/doorbell.h"

#include <linux/irq.h>
#include <linux/irqdomain.h>

#include <asm/hw_irq.h>
#include <asm/irqdomain.h>

#include "linux-driver/machine/machine.h"

static struct fwnode_handle *domain_name;
static struct irq_domain *domain;

static void cannot_mask(struct irq_data *data)
{
}

static struct irq_chip chip = {
	.name = "NAGI",
	.irq_mask = cannot_mask,
	.irq_unmask = cannot_mask,
	.irq_ack = irq_chip_ack_parent,
	.irq_set_affinity = irq_chip_set_affinity_parent,
	.irq_retrigger = irq_chip_retrigger_hierarchy,
};

static int allocate(struct irq_domain *from, unsigned int irq, unsigned int count, void *info)
{
	int err = irq_domain_alloc_irqs_parent(from, irq, count, info);

	if (err < 0)
		return err;
	irq_domain_set_info(from, irq, irq, &chip, NULL, handle_edge_irq, NULL, "edge");
	return 0;
}

static const struct irq_domain_ops operations = {
	.alloc = allocate,
	.free = irq_domain_free_irqs_common,
};

int nagi_request_doorbell(unsigned int cpu, const struct nagi_bell *bell, irq_handler_t handler,
			  const char *name, void *data, u64 *route)
{
	struct irq_alloc_info info = { .mask = cpumask_of(cpu) };
	int irq = nagi_allocation_fails()
			  ? -ENOMEM
			  : irq_domain_alloc_irqs(domain, 1, cpu_to_node(cpu), &info);
	int err;

	if (irq < 0)
		return irq;
	err = irq_set_affinity(irq, cpumask_of(cpu));
	if (!err)
		err = nagi_allocation_fails()
			      ? -ENOMEM
			      : request_irq(irq, handler, IRQF_NOBALANCING, name, data);
	if (err) {
		irq_dispose_mapping(irq);
		return err;
	}
	/* The configuration's own APIC id may be a logical one. */
	*route = nagi_hardware_id(cpu) << 32 | irqd_cfg(irq_get_irq_data(irq))->vector;
	return irq;
}

void nagi_free_doorbell(int irq, void *data)
{
	free_irq(irq, data);
	irq_dispose_mapping(irq);
}

int nagi_doorbells_init(void)
{
	domain_name = irq_domain_alloc_named_fwnode("NAGI");
	if (!domain_name)
		return -ENOMEM;
	if (!nagi_allocation_fails())
		domain = irq_domain_create_hierarchy(x86_vector_domain, 0, 0, domain_name,
						     &operations, NULL);
	if (!domain) {
		irq_domain_free_fwnode(domain_name);
		return -ENOMEM;
	}
	return 0;
}

void nagi_doorbells_exit(void)
{
	irq_domain_remove(domain);
	irq_domain_free_fwnode(domain_name);
}
