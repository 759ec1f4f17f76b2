// SPDX-License-Identifier: GPL-2.0
/* Interrupts for cores that Linux believes to be gone, and so will not address by number. */
#include "arch/x86_64/driver/apic.h"

#include <linux/delay.h>

#include <asm/apic.h>
#include <asm/smp.h>

#include "arch/x86_64/driver/parking.h"
#include "linux-driver/base/compat.h"
#include "linux-driver/machine/machine.h"

static void wait_until_sent(void)
{
	if (!x2apic_mode)
		apic->wait_icr_idle();
}

static void send(u32 apic_id, u32 command)
{
	unsigned long flags;

	/* A write to the x2APIC is not ordered after earlier stores, which the core must see. */
	mb();
	rmb();
	local_irq_save(flags);
	wait_until_sent();
	apic->icr_write(command, apic_id);
	local_irq_restore(flags);
}

u64 nagi_hardware_id(unsigned int cpu)
{
	return cpu_physical_id(cpu);
}

/* The low bits of an APIC id number the threads of a core. The first Zen lacks the usual leaf. */
bool nagi_share_a_core(u64 hardware_id, u64 other_id)
{
	static int thread_bits = -1;
	u32 bits, threads = 0, unused;

	if (thread_bits < 0) {
		if (boot_cpu_data.cpuid_level >= 0xb)
			cpuid_count(0xb, 0, &bits, &threads, &unused, &unused);
		if (threads)
			thread_bits = bits & 0x1f;
		else if (boot_cpu_has(X86_FEATURE_TOPOEXT))
			thread_bits = fls(cpuid_ebx(0x8000001e) >> 8 & 0xff);
		else
			thread_bits = 0;
	}
	return hardware_id >> thread_bits == other_id >> thread_bits;
}

void nagi_interrupt_core(const struct nagi_core_record *core)
{
	send(core->hardware_id, APIC_DM_FIXED | NAGI_VECTOR_CHANNEL);
}

void nagi_alarm_core(struct nagi_parking *parking)
{
	send(parking->apic_id, APIC_DM_NMI);
}

/* Only the processors that are neither Intel's nor AMD's need the old protocol's pause. */
void nagi_send_reset(u32 apic_id)
{
	const u8 vendor = boot_cpu_data.x86_vendor;

	send(apic_id, APIC_DM_INIT | APIC_INT_LEVELTRIG | APIC_INT_ASSERT);
	if (vendor == X86_VENDOR_INTEL || vendor == X86_VENDOR_AMD || vendor == X86_VENDOR_HYGON)
		udelay(10);
	else
		mdelay(10);
	send(apic_id, APIC_DM_INIT | APIC_INT_LEVELTRIG);
}

void nagi_send_startup(u32 apic_id, phys_addr_t page)
{
	send(apic_id, APIC_DM_STARTUP | page >> PAGE_SHIFT);
}
