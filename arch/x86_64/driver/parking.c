// SPDX-License-Identifier: GPL-2.0
/* A reserved core that runs no LWK waits in its parking page, where it survives machine checks. */
#include <linux/io.h>
#include <linux/panic_notifier.h>
#include <linux/workqueue.h>

#include <asm/smp.h>
#include <asm/trapnr.h>

#include "arch/x86_64/driver/errors.h"
#include "arch/x86_64/driver/parking.h"
#include "arch/x86_64/driver/restart.h"
#include "linux-driver/base/beat.h"
#include "linux-driver/base/compat.h"
#include "linux-driver/machine/machine.h"

/* For the list, the pages and the low page. Nothing allocates under it. */
static DEFINE_MUTEX(parking_lock);
static LIST_HEAD(taken);
static bool linux_is_ending;

static void (*stop_linux_cpus)(void);

static void watch(struct work_struct *work);
static DECLARE_DELAYED_WORK(watch_work, watch);

static bool has_old_microcode(const struct nagi_parking *parking)
{
	return parking->microcode != READ_ONCE(boot_cpu_data.microcode);
}

int nagi_check_parked(const struct nagi_parking *parking, struct nagi_refusal *why)
{
	if (!has_old_microcode(parking))
		return 0;
	return nagi_refuse(
		why, -ESTALE,
		"CPU %u lacks the microcode that Linux has loaded: run mcstop+release.sh first",
		parking->cpu);
}

static void watch(struct work_struct *work)
{
	struct nagi_parking *parking;

	mutex_lock(&parking_lock);
	list_for_each_entry(parking, &taken, link) {
		nagi_report_errors(parking->cpu, &parking->page->errors);
		if (has_old_microcode(parking) && !parking->told_of_microcode) {
			parking->told_of_microcode = true;
			pr_warn("CPU %u lacks the new microcode until mcstop+release.sh has run\n",
				parking->cpu);
		}
	}
	if (!list_empty(&taken))
		nagi_work_at_step(&watch_work, NAGI_STEPS_PER_BEAT);
	mutex_unlock(&parking_lock);
}

/* The deeper an unused core sleeps, the faster the others may run. Only Intel's do so by MWAIT. */
static bool can_sleep_deeply(void)
{
	return boot_cpu_data.x86_vendor == X86_VENDOR_INTEL && boot_cpu_has(X86_FEATURE_MWAIT) &&
	       !boot_cpu_has(X86_FEATURE_HYPERVISOR) && (cpuid_ecx(5) & 1);
}

static void set_gate(struct nagi_parking_page *page, unsigned int vector, const u8 *handler)
{
	const u64 address =
		virt_to_phys(page) + (unsigned long)handler - (unsigned long)nagi_parking_code;

	page->gates[vector] =
		(address & 0xffff) | PARKING_CODE32 << 16 | 0x8eULL << 40 | address >> 16 << 48;
}

static void fill_page(struct nagi_parking_page *page, unsigned int banks)
{
	const u32 traits = nagi_error_traits();

	memcpy(page->code, nagi_parking_code, sizeof(page->code));
	page->segments[PARKING_CODE32 / 8] = 0x00cf9b000000ffffULL;
	page->segments[PARKING_CODE64 / 8] = 0x00af9b000000ffffULL;
	page->segments[PARKING_DATA / 8] = 0x00cf93000000ffffULL;
	set_gate(page, X86_TRAP_NMI, nagi_parking_on_nmi);
	set_gate(page, X86_TRAP_GP, nagi_parking_on_refusal);
	set_gate(page, X86_TRAP_MC, nagi_parking_on_machine_check);
	page->sleep_hint = nagi_deepest_sleep(cpuid_edx(5));
	page->banks = banks;
	page->first_bank = nagi_status_register(0, traits);
	page->bank_stride = nagi_status_register(1, traits) - page->first_bank;
	page->action_bit = traits & NAGI_ERRORS_AMD ? 0 : NAGI_BANK_NEEDS_ACTION >> 32;
}

struct nagi_parking *nagi_prepare_parking(unsigned int cpu)
{
	struct nagi_parking *parking = nagi_zalloc(sizeof(*parking));
	int err = -ENOMEM;

	if (!parking)
		return ERR_PTR(-ENOMEM);
	INIT_LIST_HEAD(&parking->link);
	parking->cpu = cpu;
	parking->apic_id = nagi_hardware_id(cpu);
	parking->microcode = boot_cpu_data.microcode;
	if (!nagi_allocation_fails())
		parking->page = (void *)get_zeroed_page(GFP_KERNEL | __GFP_DMA32);
	if (parking->page)
		err = nagi_read_settings(cpu, &parking->for_jobs);
	if (err) {
		nagi_free_parking(parking, true);
		return ERR_PTR(err);
	}
	fill_page(parking->page, parking->for_jobs.error_banks);
	return parking;
}

void nagi_free_parking(struct nagi_parking *parking, bool core_has_left)
{
	if (core_has_left)
		free_page((unsigned long)parking->page);
	kvfree(parking);
}

static int park(struct nagi_parking *parking, bool may_sleep)
{
	struct nagi_parking_page *page = parking->page;

	/* After kexec a write to the page would wake the core, in what is no longer its code. */
	page->errand = !linux_is_ending && can_sleep_deeply() ? PARKING_SLEEP : PARKING_HALT;
	page->settings = parking->for_linux;
	parking->for_linux.count = 0;
	nagi_add_flushes(&page->settings);
	return nagi_restart_core(parking->apic_id, page, may_sleep);
}

int nagi_enter_parking(struct nagi_parking *parking)
{
	int err = nagi_ask_firmware_for_speed(parking->cpu, &parking->for_jobs);

	if (err)
		return err;
	mutex_lock(&parking_lock);
	list_add_tail(&parking->link, &taken);
	err = park(parking, true);
	nagi_work_at_step(&watch_work, NAGI_STEPS_PER_BEAT);
	mutex_unlock(&parking_lock);
	return err;
}

void nagi_leave_parking(struct nagi_parking *parking)
{
	mutex_lock(&parking_lock);
	list_del_init(&parking->link);
	nagi_report_errors(parking->cpu, &parking->page->errors);
	mutex_unlock(&parking_lock);
}

bool nagi_park(struct nagi_parking *parking)
{
	mutex_lock(&parking_lock);
	if (park(parking, true))
		pr_err("CPU %u does not answer, and stays in reset\n", parking->cpu);
	mutex_unlock(&parking_lock);
	return true;
}

int nagi_unpark(struct nagi_parking *parking)
{
	struct nagi_parking_page *page = parking->page;
	int err = -ESHUTDOWN;

	mutex_lock(&parking_lock);
	if (!linux_is_ending) {
		page->errand = PARKING_BOOT;
		page->settings = parking->for_jobs.registers;
		err = nagi_restart_core(parking->apic_id, page, true);
	}
	if (!err)
		nagi_plan_undoing(&parking->for_linux, &page->settings);
	mutex_unlock(&parking_lock);
	return err;
}

static void park_all(bool may_sleep)
{
	struct nagi_parking *parking;

	linux_is_ending = true;
	list_for_each_entry(parking, &taken, link)
		park(parking, may_sleep);
}

void nagi_park_all_for_good(void)
{
	mutex_lock(&parking_lock);
	park_all(true);
	mutex_unlock(&parking_lock);
}

/* Linux's other CPUs are stopped by now, perhaps with the lock held. */
static int park_after_panic(struct notifier_block *block, unsigned long event, void *unused)
{
	park_all(false);
	return NOTIFY_DONE;
}

/* kdump runs before the panic notifiers, and calls no other code that a module can give it. */
static void stop_all_cpus(void)
{
	if (stop_linux_cpus)
		stop_linux_cpus();
	else
		smp_ops.stop_other_cpus(0);
	park_all(false);
}

static struct notifier_block panic_notifier = { .notifier_call = park_after_panic };

void nagi_parking_init(void)
{
	stop_linux_cpus = smp_ops.crash_stop_other_cpus;
	smp_store_release(&smp_ops.crash_stop_other_cpus, stop_all_cpus);
	atomic_notifier_chain_register(&panic_notifier_list, &panic_notifier);
}

void nagi_parking_exit(void)
{
	atomic_notifier_chain_unregister(&panic_notifier_list, &panic_notifier);
	WRITE_ONCE(smp_ops.crash_stop_other_cpus, stop_linux_cpus);
	cancel_delayed_work_sync(&watch_work);
}
