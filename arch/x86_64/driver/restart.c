// SPDX-License-Identifier: GPL-2.0
/* A core in reset would shut the machine down at a machine check, so it stays there only briefly.
 */
#include "arch/x86_64/driver/restart.h"

#include <linux/delay.h>
#include <linux/io.h>
#include <linux/mm.h>
#include <linux/sizes.h>
#include <linux/time64.h>

#include "arch/x86_64/driver/apic.h"

#define ROOM 128
#define LOOK_US 10
#define SECOND_STARTUP_US 200

/* A virtual CPU may have to wait for its host. */
#define PATIENCE_US (10 * USEC_PER_SEC)
#define PATIENCE_IN_CRASH_US USEC_PER_SEC

struct __packed table_pointer {
	u16 limit;
	u32 base;
};

struct __packed trampoline_arguments {
	u32 destination;
	u16 code_segment;
	struct table_pointer segments, gates;
};

extern const char nagi_trampoline[], nagi_trampoline_arguments[];

static phys_addr_t low_page;

/* Nothing can be allocated below 1 MiB, so we borrow from the 64 KiB that Linux never uses. */
bool nagi_find_low_page(void)
{
	for (low_page = PAGE_SIZE; low_page < SZ_64K; low_page += PAGE_SIZE) {
		if (region_intersects(low_page, PAGE_SIZE, IORESOURCE_SYSTEM_RAM,
				      IORES_DESC_NONE) == REGION_INTERSECTS)
			return true;
	}
	return false;
}

static void install_trampoline(void *low, struct nagi_parking_page *page)
{
	const size_t code_size =
		(unsigned long)nagi_trampoline_arguments - (unsigned long)nagi_trampoline;
	const struct trampoline_arguments arguments = {
		.destination = virt_to_phys(page),
		.code_segment = PARKING_CODE32,
		.segments = { sizeof(page->segments) - 1, virt_to_phys(page->segments) },
		.gates = { sizeof(page->gates) - 1, virt_to_phys(page->gates) },
	};

	memcpy(low, nagi_trampoline, code_size);
	memcpy(low + code_size, &arguments, sizeof(arguments));
}

static bool arrives(struct nagi_parking_page *page, long within_us, bool may_sleep)
{
	for (; !smp_load_acquire(&page->arrived); within_us -= may_sleep ? 100 : LOOK_US) {
		if (within_us <= 0)
			return false;
		if (may_sleep)
			usleep_range(100, 200);
		else
			udelay(LOOK_US);
	}
	return true;
}

int nagi_restart_core(u32 apic_id, struct nagi_parking_page *page, bool may_sleep)
{
	void *low = phys_to_virt(low_page);
	char saved[ROOM];
	bool arrived;

	memcpy(saved, low, ROOM);
	install_trampoline(low, page);
	WRITE_ONCE(page->arrived, 0);
	nagi_send_reset(apic_id);
	nagi_send_startup(apic_id, low_page);
	arrived = arrives(page, SECOND_STARTUP_US, false);
	if (!arrived) {
		nagi_send_startup(apic_id, low_page);
		arrived = arrives(page, may_sleep ? PATIENCE_US : PATIENCE_IN_CRASH_US, may_sleep);
	}
	if (!arrived)
		nagi_send_reset(apic_id);
	memcpy(low, saved, ROOM);
	return arrived ? 0 : -ETIMEDOUT;
}
