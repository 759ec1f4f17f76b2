// SPDX-License-Identifier: GPL-2.0
/*
 * A reserved core that runs no LWK is off. Nothing can reset a core from outside, so one that runs
 * gets the alarm, and turns itself off.
 */
#include <linux/delay.h>
#include <linux/io.h>
#include <linux/panic_notifier.h>

#include <asm/cacheflush.h>

#include "arch/arm64/driver/firmware.h"
#include "arch/arm64/driver/gic.h"
#include "arch/arm64/driver/parking.h"
#include "arch/arm64/driver/psci.h"
#include "arch/arm64/driver/traits.h"
#include "linux-driver/machine/machine.h"

/* A hypervisor may leave a core waiting for long. When one is stuck, the others have had that time.
 */
#define PATIENCE_US (3 * USEC_PER_SEC)
#define SHORT_PATIENCE_US (20 * USEC_PER_MSEC)
#define STEP_US 50

/* For the list and the cores' states. Nothing allocates under it. */
static DEFINE_MUTEX(parking_lock);
static LIST_HEAD(taken);
static bool linux_is_ending;
static u64 impatient_until;

static bool is_awake(const struct nagi_parking *parking)
{
	return smp_load_acquire(&parking->page->is_awake);
}

static bool is_off(const struct nagi_parking *parking)
{
	return nagi_is_powered_off(parking->hardware_id);
}

/* It counts steps, not time, so that a pause of the whole machine does not use up the patience. */
static bool wait_until(bool (*is_so)(const struct nagi_parking *),
		       const struct nagi_parking *parking, unsigned int patience_us, bool may_sleep)
{
	for (unsigned int waited = 0, step = STEP_US; !is_so(parking); waited += step) {
		if (waited >= patience_us)
			return false;
		step = clamp_t(unsigned int, waited / 4, STEP_US, USEC_PER_MSEC);
		if (may_sleep)
			usleep_range(step, step + STEP_US);
		else
			udelay(step);
	}
	return true;
}

static int prepare(struct nagi_parking *parking)
{
	void __iomem *redistributor;

	parking->page = nagi_allocation_fails() ? NULL : (void *)get_zeroed_page(GFP_KERNEL);
	if (!parking->page)
		return -ENOMEM;
	redistributor = nagi_map_redistributor(parking->cpu);
	if (IS_ERR(redistributor))
		return PTR_ERR(redistributor);
	parking->redistributor = redistributor;
	return nagi_read_traits(parking->cpu, &parking->traits)
		       ?: nagi_read_speed(parking->cpu, &parking->speed);
}

struct nagi_parking *nagi_prepare_parking(unsigned int cpu)
{
	struct nagi_parking *parking = nagi_zalloc(sizeof(*parking));
	int err;

	if (!parking)
		return ERR_PTR(-ENOMEM);
	INIT_LIST_HEAD(&parking->link);
	parking->cpu = cpu;
	parking->hardware_id = nagi_hardware_id(cpu);
	err = prepare(parking);
	if (!err)
		return parking;
	nagi_free_parking(parking, true);
	return ERR_PTR(err);
}

void nagi_free_parking(struct nagi_parking *parking, bool core_has_left)
{
	if (parking->redistributor)
		iounmap(parking->redistributor);
	if (core_has_left)
		free_page((unsigned long)parking->page);
	kvfree(parking);
}

/* Linux has turned it off, but waits only briefly for that. */
int nagi_enter_parking(struct nagi_parking *parking)
{
	if (!wait_until(is_off, parking, PATIENCE_US, true))
		return -EBUSY;
	mutex_lock(&parking_lock);
	list_add_tail(&parking->link, &taken);
	mutex_unlock(&parking_lock);
	return nagi_ask_for_speed(parking->cpu, &parking->speed);
}

void nagi_leave_parking(struct nagi_parking *parking)
{
	mutex_lock(&parking_lock);
	list_del_init(&parking->link);
	mutex_unlock(&parking_lock);
}

int nagi_check_parked(const struct nagi_parking *parking, struct nagi_refusal *why)
{
	if (is_off(parking))
		return 0;
	return nagi_refuse(
		why, -EBUSY,
		"CPU %u has not stopped since an earlier boot: leave it out, or restart the node",
		parking->cpu);
}

/* A second one would stay pending, and ask the firmware to wake the core. */
static void alarm(struct nagi_parking *parking)
{
	if (parking->awaits_alarm && !is_off(parking)) {
		nagi_close_redistributor(parking->redistributor);
		nagi_send_sgi(parking->hardware_id, NAGI_VECTOR_ALARM);
	}
	parking->awaits_alarm = false;
}

void nagi_alarm_core(struct nagi_parking *parking)
{
	mutex_lock(&parking_lock);
	alarm(parking);
	mutex_unlock(&parking_lock);
}

static bool park(struct nagi_parking *parking, bool may_sleep)
{
	const bool is_patient = may_sleep && time_after_eq64(get_jiffies_64(), impatient_until);
	struct nagi_trampoline *page = parking->page;

	alarm(parking);
	parking->is_stuck = !wait_until(is_off, parking,
					is_patient ? PATIENCE_US : SHORT_PATIENCE_US, may_sleep);
	if (parking->is_stuck) {
		pr_err("CPU %u does not stop\n", parking->cpu);
		impatient_until = get_jiffies_64() + HZ;
	} else if (READ_ONCE(page->syndrome)) {
		pr_err("CPU %u had an exception as it started: syndrome %#llx at %#llx\n",
		       parking->cpu, page->syndrome, page->instruction);
		page->syndrome = 0;
	}
	return !parking->is_stuck;
}

bool nagi_park(struct nagi_parking *parking)
{
	bool has_stopped;

	mutex_lock(&parking_lock);
	has_stopped = park(parking, true);
	mutex_unlock(&parking_lock);
	return has_stopped;
}

/* With its MMU off, the core reads memory and not the caches. */
static void fill_page(struct nagi_trampoline *page, const struct nagi_trampoline *orders)
{
	const unsigned long start = (unsigned long)page, end = start + TRAMPOLINE_SIZE;
	const unsigned int smallest_line = 16;

	memcpy(page, nagi_trampoline_code, TRAMPOLINE_SIZE);
	*page = *orders;
	page->has_sve = system_supports_sve();
	page->by_hvc = nagi_psci_is_by_hvc();
	for (unsigned long at = start; at < end; at += smallest_line)
		asm volatile("dc civac, %0" : : "r"(at) : "memory");
	dsb(sy);
	caches_clean_inval_pou(start, end);
}

static int unpark(struct nagi_parking *parking, const struct nagi_trampoline *orders)
{
	const u32 counter = parking->traits.counter_interrupt;
	const u32 ppis = BIT(nagi_firmware()->timer_interrupt()) | (counter ? BIT(counter) : 0);
	struct nagi_trampoline *page = parking->page;
	int err;

	fill_page(page, orders);
	err = nagi_power_on(parking->hardware_id, virt_to_phys(page) + TRAMPOLINE_START);
	if (err)
		return err;
	err = wait_until(is_awake, parking, PATIENCE_US, true)
		      ? nagi_open_redistributor(parking->redistributor, ppis)
		      : -ETIMEDOUT;
	parking->awaits_alarm = !err;
	/* Pairs with the load in trampoline.S. */
	smp_store_release(&page->errand, err ? ERRAND_TURN_OFF : ERRAND_BOOT);
	if (err)
		park(parking, true);
	return err;
}

int nagi_unpark(struct nagi_parking *parking, const struct nagi_trampoline *orders)
{
	int err;

	mutex_lock(&parking_lock);
	parking->is_stuck = false;
	err = linux_is_ending ? -ESHUTDOWN : unpark(parking, orders);
	mutex_unlock(&parking_lock);
	return err;
}

static void park_all(bool may_sleep)
{
	struct nagi_parking *parking;

	linux_is_ending = true;
	list_for_each_entry(parking, &taken, link)
		alarm(parking);
	list_for_each_entry(parking, &taken, link)
		park(parking, may_sleep);
}

void nagi_park_all_for_good(void)
{
	mutex_lock(&parking_lock);
	park_all(true);
	mutex_unlock(&parking_lock);
}

void nagi_park_all_after_crash(void)
{
	if (!linux_is_ending)
		park_all(false);
}

static int park_after_panic(struct notifier_block *block, unsigned long event, void *unused)
{
	nagi_park_all_after_crash();
	return NOTIFY_DONE;
}

static struct notifier_block panic_notifier = { .notifier_call = park_after_panic };

void nagi_parking_init(void)
{
	atomic_notifier_chain_register(&panic_notifier_list, &panic_notifier);
}

void nagi_parking_exit(void)
{
	atomic_notifier_chain_unregister(&panic_notifier_list, &panic_notifier);
}
