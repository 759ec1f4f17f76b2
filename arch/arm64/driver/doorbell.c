// SPDX-License-Identifier: GPL-2.0
/*
 * An LWK core rings with the SGI by which Linux asks a CPU to reschedule. Linux finds nothing to do
 * for it, but passes a tracepoint. There we look at this CPU's bells, and raise an IRQ of our own
 * for each that is not empty. docs/processor.md says why no other interrupt will do.
 */
#include "arch/arm64/driver/doorbell.h"

#include <linux/irq.h>
#include <linux/mm.h>

#include "arch/arm64/driver/parking.h"
#include "linux-driver/base/events.h"
#include "linux-driver/machine/machine.h"

#define LINUX_RESCHEDULE_SGI 0

struct doorbell {
	struct hlist_node link;
	const struct nagi_bell *bell;
	unsigned int cpu;
	int irq;
};

/* Each is used only on its own CPU, with interrupts off. */
static DEFINE_PER_CPU(struct hlist_head, doorbells);

/* Linux's own IPIs come by here even after the LWK has died of a bad page. */
static bool has_rung(const struct nagi_bell *bell)
{
	u32 cells = 0;

	if (PageHWPoison(virt_to_page(bell)))
		return false;
	for (unsigned int i = 0; i < NAGI_BELL_CELLS; i++)
		cells |= READ_ONCE(bell->cells[i]);
	return cells;
}

static void hear_of_ipi(void *unused, const char *reason)
{
	struct doorbell *doorbell;

	if (in_nmi())
		return;
	hlist_for_each_entry(doorbell, this_cpu_ptr(&doorbells), link) {
		if (has_rung(doorbell->bell))
			generic_handle_irq(doorbell->irq);
	}
}

static void put_up(void *doorbell)
{
	hlist_add_head(&((struct doorbell *)doorbell)->link, this_cpu_ptr(&doorbells));
}

static void take_down(void *doorbell)
{
	hlist_del_init(&((struct doorbell *)doorbell)->link);
}

static int stay_on_cpu(struct irq_data *data, const struct cpumask *wanted, bool force)
{
	const struct doorbell *doorbell = irq_data_get_irq_chip_data(data);

	if (!cpumask_test_cpu(doorbell->cpu, wanted))
		return -EINVAL;
	irq_data_update_effective_affinity(data, cpumask_of(doorbell->cpu));
	return IRQ_SET_MASK_OK;
}

/*
 * kdump runs before the panic notifiers, and calls no other code that a module can give it. It
 * masks every IRQ, which nothing else does to a doorbell that is in use.
 */
static void notice_kdump(struct irq_data *data)
{
	const struct doorbell *doorbell = irq_data_get_irq_chip_data(data);

	if (oops_in_progress && !hlist_unhashed(&doorbell->link))
		nagi_park_all_after_crash();
}

static struct irq_chip chip = {
	.name = "NAGI",
	.irq_mask = notice_kdump,
	.irq_set_affinity = stay_on_cpu,
};

static int connect(struct doorbell *doorbell, irq_handler_t handler, const char *name, void *data)
{
	const int irq = irq_alloc_desc_from(1, cpu_to_node(doorbell->cpu));
	int err;

	if (irq < 0)
		return irq;
	irq_set_chip_data(irq, doorbell);
	irq_set_chip_and_handler(irq, &chip, handle_simple_irq);
	err = irq_set_affinity(irq, cpumask_of(doorbell->cpu));
	if (!err)
		err = nagi_allocation_fails()
			      ? -ENOMEM
			      : request_irq(irq, handler, IRQF_NOBALANCING, name, data);
	if (err)
		irq_free_desc(irq);
	doorbell->irq = irq;
	return err;
}

int nagi_request_doorbell(unsigned int cpu, const struct nagi_bell *bell, irq_handler_t handler,
			  const char *name, void *data, u64 *route)
{
	struct doorbell *doorbell = nagi_zalloc(sizeof(*doorbell));
	int err;

	if (!doorbell)
		return -ENOMEM;
	doorbell->bell = bell;
	doorbell->cpu = cpu;
	err = connect(doorbell, handler, name, data);
	if (err) {
		kvfree(doorbell);
		return err;
	}
	smp_call_function_single(cpu, put_up, doorbell, true);
	*route = nagi_sgi_to(nagi_hardware_id(cpu), LINUX_RESCHEDULE_SGI);
	return doorbell->irq;
}

void nagi_free_doorbell(int irq, void *data)
{
	struct doorbell *doorbell = irq_get_chip_data(irq);

	smp_call_function_single(doorbell->cpu, take_down, doorbell, true);
	free_irq(irq, data);
	irq_free_desc(irq);
	kvfree(doorbell);
}

int nagi_doorbells_init(void)
{
	return nagi_listen_to_event(NAGI_IPI_EVENT, hear_of_ipi);
}

void nagi_doorbells_exit(void)
{
	nagi_ignore_event(NAGI_IPI_EVENT, hear_of_ipi);
}
