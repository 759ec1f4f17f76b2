// SPDX-License-Identifier: GPL-2.0
#include "arch/arm64/driver/gic.h"

#include <linux/iopoll.h>
#include <linux/irqchip/arm-gic-v3.h>
#include <linux/sizes.h>

#include "arch/arm64/driver/firmware.h"
#include "linux-driver/machine/machine.h"

/* A redistributor has a frame for control, one for SGIs and PPIs, and perhaps two for guests. */
#define SGI_FRAME SZ_64K
#define OWN_FRAMES SZ_128K
#define PATIENCE_US USEC_PER_SEC

#define SGIS (BIT(NAGI_VECTOR_CHANNEL) | BIT(NAGI_VECTOR_CORE) | BIT(NAGI_VECTOR_ALARM))

static u64 owner_of(u64 type)
{
	return (type >> 32 & GENMASK(23, 0)) | type >> 56 << 32;
}

/* A region may have holes after its last redistributor, so only what is known to exist is mapped.
 */
static void __iomem *search(const struct nagi_gic_region *region, u64 hardware_id)
{
	u64 type = 0;

	for (u64 at = 0; at + OWN_FRAMES <= region->size && !(type & GICR_TYPER_LAST);
	     at += region->stride ?: OWN_FRAMES << !!(type & GICR_TYPER_VLPIS)) {
		void __iomem *redistributor = ioremap(region->start + at, OWN_FRAMES);

		if (!redistributor)
			return IOMEM_ERR_PTR(-ENOMEM);
		type = readq_relaxed(redistributor + GICR_TYPER);
		if (owner_of(type) == hardware_id)
			return redistributor;
		iounmap(redistributor);
	}
	return NULL;
}

void __iomem *nagi_map_redistributor(unsigned int cpu)
{
	void __iomem *found = NULL;
	struct nagi_gic_region region;

	for (unsigned int i = 0; !found && nagi_firmware()->gic_region(cpu, i, &region); i++)
		found = search(&region, nagi_hardware_id(cpu));
	return found ?: IOMEM_ERR_PTR(-ENODEV);
}

static int wait_until_clear(void __iomem *address, u32 bit)
{
	u32 value;

	return readl_relaxed_poll_timeout_atomic(address, value, !(value & bit), 1, PATIENCE_US);
}

/* Where the firmware keeps this to itself, the register reads as zero. */
static int wake(void __iomem *redistributor)
{
	void __iomem *waker = redistributor + GICR_WAKER;

	writel_relaxed(readl_relaxed(waker) & ~GICR_WAKER_ProcessorSleep, waker);
	return wait_until_clear(waker, GICR_WAKER_ChildrenAsleep);
}

static int disable(void __iomem *redistributor, u32 interrupts)
{
	writel_relaxed(interrupts, redistributor + SGI_FRAME + GICR_ICENABLER0);
	return wait_until_clear(redistributor + GICR_CTLR, GICR_CTLR_RWP);
}

int nagi_open_redistributor(void __iomem *redistributor, u32 ppis)
{
	void __iomem *frame = redistributor + SGI_FRAME;
	const unsigned long wanted = SGIS | ppis;
	const int err = wake(redistributor) ?: disable(redistributor, ~0U);
	unsigned int id;
	u32 edges;

	if (err)
		return err;
	writel_relaxed(~0U, frame + GICR_IGROUPR0);
	writel_relaxed(~0U, frame + GICR_ICACTIVER0);
	writel_relaxed(~0U, frame + GICR_ICPENDR0);
	edges = readl_relaxed(frame + GICR_ICFGR0 + 4);
	for_each_set_bit(id, &wanted, 32) {
		writeb_relaxed(id == NAGI_VECTOR_ALARM ? NAGI_PRIORITY_ALARM
						       : NAGI_PRIORITY_ORDINARY,
			       frame + GICR_IPRIORITYR0 + id);
		if (nagi_is_ppi(id))
			edges &= ~BIT(id % 16 * 2 + 1);
	}
	writel_relaxed(edges, frame + GICR_ICFGR0 + 4);
	writel_relaxed(wanted, frame + GICR_ISENABLER0);
	/* An interrupt that the secure world has taken stays clear. */
	return (readl(frame + GICR_ISENABLER0) & wanted) == wanted ? 0 : -EACCES;
}

void nagi_close_redistributor(void __iomem *redistributor)
{
	disable(redistributor, (u32)~BIT(NAGI_VECTOR_ALARM));
}

void nagi_send_sgi(u64 hardware_id, u32 vector)
{
	/* Only a DSB orders earlier stores before a write to a system register. */
	dsb(ishst);
	gic_write_sgi1r(nagi_sgi_to(hardware_id, vector));
	isb();
}

void nagi_interrupt_core(const struct nagi_core_record *core)
{
	nagi_send_sgi(core->hardware_id, NAGI_VECTOR_CHANNEL);
}
