// SPDX-License-Identifier: GPL-2.0
#include <linux/acpi.h>
#include <linux/sizes.h>

#include "arch/arm64/driver/firmware.h"

#ifdef CONFIG_ACPI

static enum arm_smccc_conduit conduit(void)
{
	const u16 flags = acpi_gbl_FADT.arm_boot_flags;

	if (!(flags & ACPI_FADT_PSCI_COMPLIANT))
		return SMCCC_CONDUIT_NONE;
	return flags & ACPI_FADT_PSCI_USE_HVC ? SMCCC_CONDUIT_HVC : SMCCC_CONDUIT_SMC;
}

static u64 hardware_id(unsigned int cpu)
{
	return acpi_cpu_get_madt_gicc(cpu)->arm_mpidr;
}

static bool find_region(const struct acpi_table_header *madt, unsigned int index,
			struct nagi_gic_region *region)
{
	const struct acpi_madt_generic_redistributor *entry;

	for (u32 at = sizeof(struct acpi_table_madt); at + sizeof(*entry) <= madt->length;
	     at += entry->header.length) {
		entry = (const void *)madt + at;
		if (!entry->header.length)
			break;
		if (entry->header.type == ACPI_MADT_TYPE_GENERIC_REDISTRIBUTOR && !index--) {
			*region = (struct nagi_gic_region){ entry->base_address, entry->length };
			return true;
		}
	}
	return false;
}

/* Either the table lists regions, or each CPU's entry has an address. */
static bool gic_region(unsigned int cpu, unsigned int index, struct nagi_gic_region *region)
{
	struct acpi_table_header *madt;
	bool found;

	if (ACPI_FAILURE(acpi_get_table(ACPI_SIG_MADT, 0, &madt)))
		return false;
	found = find_region(madt, index, region);
	acpi_put_table(madt);
	if (found || index)
		return found;
	*region =
		(struct nagi_gic_region){ acpi_cpu_get_madt_gicc(cpu)->gicr_base_address, SZ_128K };
	return region->start;
}

static u32 timer_interrupt(void)
{
	struct acpi_table_header *gtdt;
	u32 interrupt;

	if (ACPI_FAILURE(acpi_get_table(ACPI_SIG_GTDT, 0, &gtdt)))
		return 0;
	interrupt = container_of(gtdt, struct acpi_table_gtdt, header)->virtual_timer_interrupt;
	acpi_put_table(gtdt);
	return interrupt;
}

static u32 counter_interrupt(unsigned int cpu)
{
	return acpi_cpu_get_madt_gicc(cpu)->performance_interrupt;
}

const struct nagi_firmware nagi_acpi = {
	.conduit = conduit,
	.hardware_id = hardware_id,
	.gic_region = gic_region,
	.timer_interrupt = timer_interrupt,
	.counter_interrupt = counter_interrupt,
};

#endif
