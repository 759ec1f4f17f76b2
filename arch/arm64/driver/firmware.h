/* SPDX-License-Identifier: GPL-2.0 */
/* What the device tree or ACPI says of the machine. Linux has read it all, but exports little. */
#ifndef NAGI_ARM64_FIRMWARE_H
#define NAGI_ARM64_FIRMWARE_H

#include <linux/arm-smccc.h>

#define NAGI_NO_HARDWARE_ID U64_MAX

/* Redistributors, one after the other. */
struct nagi_gic_region {
	phys_addr_t start;
	u64 size;
	u64 stride; /* Zero if they adjoin. */
};

struct nagi_firmware {
	/* Of PSCI 0.2 or later. */
	enum arm_smccc_conduit (*conduit)(void);
	u64 (*hardware_id)(unsigned int cpu);
	/* Those in which the redistributor of @cpu may lie. False after the last. */
	bool (*gic_region)(unsigned int cpu, unsigned int index, struct nagi_gic_region *region);
	/* These give zero, or any number that is no PPI's, if there is none. */
	u32 (*timer_interrupt)(void);
	u32 (*counter_interrupt)(unsigned int cpu);
};

extern const struct nagi_firmware nagi_acpi, nagi_device_tree;

const struct nagi_firmware *nagi_firmware(void);

#endif
