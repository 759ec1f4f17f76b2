// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/card/ivshmem/ivshmem.h"

#include "linux-driver/card/ivshmem/warden.h"
#include "linux-driver/card/registry.h"
#include "linux-driver/machine/machine.h"

struct ivshmem_card {
	struct nagi_card card; /* First, since the registry frees it. */
	struct nagi_warden warden;
};

static struct nagi_warden *warden_of(const struct nagi_card *card)
{
	return &container_of(card, struct ivshmem_card, card)->warden;
}

static int prepare(struct nagi_card *card, struct nagi_refusal *why)
{
	const int err = nagi_warden_prepare(warden_of(card), why);

	if (!err)
		card->cycles_khz = warden_of(card)->facts.cycles_khz;
	return err;
}

static void describe(struct nagi_card *card, struct nagi_boot *boot)
{
	const struct nagi_stub_facts *facts = &warden_of(card)->facts;

	nagi_describe_machine(boot);
	if (NAGI_RUNS_CARDS)
		nagi_fit_to_card(&boot->machine, &facts->machine);
	boot->cycles_khz = facts->cycles_khz;
	boot->crossing = facts->crossing;
}

static u64 hardware_id(struct nagi_card *card, unsigned int cpu)
{
	return warden_of(card)->facts.first_hardware_id + cpu;
}

static int start_core(struct nagi_card *card, unsigned int cpu, u64 boot, unsigned int index)
{
	return nagi_warden_start_core(warden_of(card), cpu, boot, index);
}

static void alarm_cores(struct nagi_card *card)
{
	nagi_warden_alarm_cores(warden_of(card));
}

static void stop_cores(struct nagi_card *card)
{
	nagi_warden_stop_cores(warden_of(card));
}

static bool beat(struct nagi_card *card)
{
	return nagi_warden_beat(warden_of(card));
}

static int read_cycles(struct nagi_card *card, struct nagi_card_reading *reading)
{
	return nagi_warden_read_cycles(warden_of(card), reading);
}

static void interrupt_core(struct nagi_card *card, unsigned int cpu)
{
	nagi_ivshmem_ring(warden_of(card), NAGI_RING_CORE(cpu));
}

static int request_doorbell(struct nagi_card *card, unsigned int cpu, unsigned int linux_cpu,
			    irq_handler_t handler, const char *name, void *data, u64 *route)
{
	const int irq = pci_irq_vector(warden_of(card)->device, cpu);
	int err;

	if (irq < 0)
		return irq;
	*route = NAGI_RING_LINUX(cpu);
	err = irq_set_affinity(irq, cpumask_of(linux_cpu))
		      ?: request_irq(irq, handler, IRQF_NOBALANCING, name, data);
	return err ?: irq;
}

static void free_doorbell(struct nagi_card *card, int irq, void *data)
{
	free_irq(irq, data);
}

static u64 reach(const struct nagi_card *card, phys_addr_t address)
{
	return nagi_warden_reach(warden_of(card), address);
}

static const struct nagi_card_ops operations = {
	.prepare = prepare,
	.describe = describe,
	.hardware_id = hardware_id,
	.start_core = start_core,
	.alarm_cores = alarm_cores,
	.stop_cores = stop_cores,
	.beat = beat,
	.read_cycles = read_cycles,
	.interrupt_core = interrupt_core,
	.request_doorbell = request_doorbell,
	.free_doorbell = free_doorbell,
	.reach = reach,
};

static int get_to_know(struct nagi_card *card, struct pci_dev *device)
{
	const struct nagi_stub_facts *facts = &warden_of(card)->facts;
	struct nagi_refusal why;
	const int err = prepare(card, &why);

	if (err) {
		dev_err(&device->dev, "%s\n", why.text);
		return err;
	}
	card->ops = &operations;
	card->device = &device->dev;
	card->cpu_count = facts->core_count;
	card->aperture = pci_resource_start(device, NAGI_IVSHMEM_APERTURE);
	card->start = facts->start;
	card->end = facts->end;
	static_assert(sizeof(card->processor) > sizeof(facts->processor));
	memcpy(card->processor, facts->processor, sizeof(facts->processor));
	return 0;
}

static int probe(struct pci_dev *device, const struct pci_device_id *id)
{
	struct ivshmem_card *own;
	int err;

	if (!NAGI_RUNS_CARDS || !device->msix_cap)
		return -ENODEV;
	own = nagi_zalloc(sizeof(*own));
	if (!own)
		return -ENOMEM;
	err = pci_enable_device_mem(device);
	if (err)
		goto out_free;
	err = nagi_warden_open(&own->warden, device);
	if (err)
		goto out_disable;
	err = get_to_know(&own->card, device) ?: pci_request_regions(device, KBUILD_MODNAME);
	if (err)
		goto out_close;
	err = pci_alloc_irq_vectors(device, own->card.cpu_count, own->card.cpu_count, PCI_IRQ_MSIX);
	if (err < 0)
		goto out_release;
	pci_set_drvdata(device, &own->card);
	err = nagi_add_card(&own->card);
	if (!err)
		return 0;

	pci_free_irq_vectors(device);
out_release:
	pci_release_regions(device);
out_close:
	nagi_warden_close(&own->warden);
out_disable:
	pci_disable_device(device);
out_free:
	kvfree(own);
	return err;
}

static void remove(struct pci_dev *device)
{
	struct nagi_card *card = pci_get_drvdata(device);

	nagi_remove_card(card);
	pci_free_irq_vectors(device);
	pci_release_regions(device);
	nagi_warden_close(warden_of(card));
	pci_disable_device(device);
	nagi_card_put(card);
}

/* It is not published, since most such devices are no cards and must not load the module. */
static const struct pci_device_id ids[] = {
	{ PCI_DEVICE(NAGI_IVSHMEM_VENDOR, NAGI_IVSHMEM_DEVICE) },
	{},
};

static struct pci_driver driver = {
	.name = KBUILD_MODNAME,
	.id_table = ids,
	.probe = probe,
	.remove = remove,
};

int nagi_ivshmem_init(void)
{
	return pci_register_driver(&driver);
}

void nagi_ivshmem_exit(void)
{
	pci_unregister_driver(&driver);
}
