// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/card/ivshmem/warden.h"

#include <linux/iopoll.h>
#include <linux/sizes.h>

#include "linux-driver/machine/processor.h"
#include "nagi_build_id.h"

#define SHARED_SIZE (NAGI_STUB_ADDRESS + sizeof(struct nagi_stub) - NAGI_BOARD_ADDRESS)

/* A warden that is merely late for the first two costs a reset. Jobs wait for them to end. */
#define ALARM_PATIENCE_US (250 * USEC_PER_MSEC)
#define STOP_PATIENCE_US (400 * USEC_PER_MSEC)
#define START_PATIENCE_US (3 * USEC_PER_SEC)
#define RESET_PATIENCE_US (10 * USEC_PER_SEC)
#define BOOT_PATIENCE_US (20 * USEC_PER_SEC)
#define WAKE_PATIENCE_US (100 * USEC_PER_MSEC)
#define READING_PATIENCE_NS (500 * NSEC_PER_USEC)
#define READINGS 8

#define await(read, place, value, condition, step_us, patience_us)                                 \
	read_poll_timeout(read, value, condition, step_us, patience_us, false, place)

static int await_reply(const u32 *place, u32 asked, u64 patience_us)
{
	u32 seen;

	return await(smp_load_acquire, place, seen, seen == asked, 200, patience_us);
}

static int give_order(struct nagi_warden *warden, enum nagi_stub_command command, u64 patience_us)
{
	writel(command, &warden->stub->command);
	writel(++warden->order, &warden->stub->order);
	nagi_ivshmem_ring(warden, warden->ring);
	return await_reply(&warden->reply->order, warden->order, patience_us);
}

/* After a fault of the link the device may no longer answer at its addresses. */
static bool reconnect(const struct nagi_warden *warden)
{
	u16 command;

	if (!pci_device_is_present(warden->device))
		return false;
	pci_read_config_word(warden->device, PCI_COMMAND, &command);
	pci_write_config_word(warden->device, PCI_COMMAND,
			      command | PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER);
	return true;
}

/* The stub starts again some time after this returns. */
static int reset(struct nagi_warden *warden)
{
	u64 was_reset;

	warden->knows_reply = false;
	if (!reconnect(warden))
		return -ENODEV;
	dev_warn(&warden->device->dev, "the card does not answer, and is reset\n");
	writeq(0, &warden->board->was_reset);
	nagi_ivshmem_ring(warden, NAGI_RING_RESET);
	return await(readq, &warden->board->was_reset, was_reset, was_reset == 1, 5000,
		     RESET_PATIENCE_US);
}

u64 nagi_warden_reach(const struct nagi_warden *warden, phys_addr_t address)
{
	const u64 start = warden->facts.crossing.linux_start;

	if (address >= SZ_1M && address < warden->linux_low)
		return start + address;
	if (address - SZ_4G < warden->linux_high)
		return start + warden->linux_low + (address - SZ_4G);
	return 0;
}

static bool are_sound(const struct nagi_warden *warden, const struct nagi_stub_facts *facts)
{
	const struct nagi_crossing *crossing = &facts->crossing;

	return facts->core_count > 0 && facts->core_count <= NAGI_STUB_MAX_CORES &&
	       facts->cycles_khz > 0 && facts->start > NAGI_STUB_ADDRESS &&
	       facts->start < facts->end &&
	       facts->end <= pci_resource_len(warden->device, NAGI_IVSHMEM_APERTURE) &&
	       IS_ALIGNED(facts->start | facts->end, NAGI_CHUNK_ALIGN) &&
	       IS_ALIGNED(crossing->linux_start | crossing->linux_size, SZ_1G) &&
	       crossing->linux_start >= facts->end &&
	       crossing->linux_size >= warden->linux_low + warden->linux_high;
}

/* Linux has mapped the memory, and made the interrupts, that it was first told of. */
static bool fit_the_last(const struct nagi_stub_facts *facts, const struct nagi_stub_facts *last)
{
	return !last->magic || (facts->start == last->start && facts->end == last->end &&
				facts->core_count == last->core_count);
}

/* -ETIMEDOUT if a reset may help. */
static int greet(struct nagi_warden *warden, struct nagi_refusal *why)
{
	struct nagi_stub_facts facts;
	u64 magic, reply;

	if (!reconnect(warden))
		return nagi_refuse(why, -ENODEV, "the card is not on the bus");
	await(readq, &warden->stub->facts.magic, magic, magic != 0, 20000, BOOT_PATIENCE_US);
	memcpy_fromio(&facts, &warden->stub->facts, sizeof(facts));
	if (magic != NAGI_STUB_MAGIC)
		return nagi_refuse(why, -ETIMEDOUT, "the card's boot stub does not start");
	if (facts.build_id != NAGI_BUILD_ID)
		return nagi_refuse(why, -ENOEXEC, "the card's boot stub is from another build");
	if (!are_sound(warden, &facts) || !fit_the_last(&facts, &warden->facts))
		return nagi_refuse(why, -ETIMEDOUT, "the card describes itself wrongly");
	warden->facts = facts;
	warden->ring = NAGI_RING_WARDEN(facts.core_count);
	reply = nagi_warden_reach(warden, virt_to_phys(warden->reply));
	if (!reply)
		return nagi_refuse(why, -ERANGE, "the card does not reach all of Linux's memory");
	writeq(reply, &warden->stub->reply);
	warden->knows_reply = true;
	if (give_order(warden, NAGI_STUB_STOP, START_PATIENCE_US))
		return nagi_refuse(why, -ETIMEDOUT, "the card's boot stub does not answer");
	return 0;
}

int nagi_warden_prepare(struct nagi_warden *warden, struct nagi_refusal *why)
{
	struct nagi_refusal first;
	const int err = greet(warden, &first);

	if (err != -ETIMEDOUT)
		return err ? nagi_refuse(why, err, "%s", first.text) : 0;
	if (reset(warden))
		return nagi_refuse(why, -EIO, "%s, and the card cannot be reset", first.text);
	return greet(warden, why);
}

int nagi_warden_start_core(struct nagi_warden *warden, unsigned int cpu, u64 boot,
			   unsigned int index)
{
	writel(cpu, &warden->stub->core);
	writel(index, &warden->stub->index);
	writeq(boot, &warden->stub->boot);
	return give_order(warden, NAGI_STUB_START, START_PATIENCE_US);
}

void nagi_warden_alarm_cores(struct nagi_warden *warden)
{
	give_order(warden, NAGI_STUB_ALARM, ALARM_PATIENCE_US);
}

void nagi_warden_stop_cores(struct nagi_warden *warden)
{
	if (give_order(warden, NAGI_STUB_STOP, STOP_PATIENCE_US) && reset(warden) == -ETIMEDOUT)
		dev_crit(&warden->device->dev, "the card ignores its reset, and may still run\n");
}

bool nagi_warden_beat(struct nagi_warden *warden)
{
	const u32 heard = READ_ONCE(warden->reply->beat);
	const bool lives = heard != warden->beat_heard;

	warden->beat_heard = heard;
	writel(++warden->beat, &warden->stub->beat);
	nagi_ivshmem_ring(warden, warden->ring);
	return lives;
}

static void ask_for_reading(struct nagi_warden *warden, struct nagi_card_reading *reading)
{
	reading->before = nagi_cycles();
	writel(++warden->reading, &warden->stub->reading);
}

static void take_reading(const struct nagi_warden *warden, struct nagi_card_reading *reading)
{
	reading->after = nagi_cycles();
	reading->cycles = READ_ONCE(warden->reply->cycles);
}

static bool read_at_once(struct nagi_warden *warden, struct nagi_card_reading *reading)
{
	const u64 deadline = ktime_get_ns() + READING_PATIENCE_NS;

	ask_for_reading(warden, reading);
	while (smp_load_acquire(&warden->reply->reading) != warden->reading) {
		if (ktime_get_ns() > deadline)
			return false;
		cpu_relax();
	}
	take_reading(warden, reading);
	return true;
}

/* The first reading wakes the warden, which then polls for the others. */
int nagi_warden_read_cycles(struct nagi_warden *warden, struct nagi_card_reading *best)
{
	struct nagi_card_reading next;
	int err;

	writel(true, &warden->stub->reads_on);
	ask_for_reading(warden, best);
	nagi_ivshmem_ring(warden, warden->ring);
	err = await_reply(&warden->reply->reading, warden->reading, WAKE_PATIENCE_US);
	take_reading(warden, best);
	for (int i = 0; !err && i < READINGS && read_at_once(warden, &next); i++) {
		if (next.after - next.before < best->after - best->before)
			*best = next;
	}
	writel(false, &warden->stub->reads_on);
	return err;
}

static void unmap(struct nagi_warden *warden)
{
	if (warden->registers)
		pci_iounmap(warden->device, warden->registers);
	pci_iounmap(warden->device, warden->board);
}

int nagi_warden_open(struct nagi_warden *warden, struct pci_dev *device)
{
	warden->device = device;
	if (pci_resource_len(device, NAGI_IVSHMEM_APERTURE) < NAGI_CHUNK_ALIGN)
		return -ENODEV;
	warden->board =
		pci_iomap_range(device, NAGI_IVSHMEM_APERTURE, NAGI_BOARD_ADDRESS, SHARED_SIZE);
	if (!warden->board)
		return -ENODEV;
	if (readq(&warden->board->magic) != NAGI_BOARD_MAGIC) {
		unmap(warden);
		return -ENODEV;
	}
	warden->stub = (void __iomem *)warden->board + NAGI_STUB_ADDRESS - NAGI_BOARD_ADDRESS;
	warden->registers = pci_iomap(device, NAGI_IVSHMEM_REGISTERS, 0);
	warden->reply =
		nagi_allocation_fails() ? NULL : kzalloc(sizeof(*warden->reply), GFP_KERNEL);
	if (!warden->registers || !warden->reply) {
		kfree(warden->reply);
		unmap(warden);
		return -ENOMEM;
	}
	warden->linux_low = readq(&warden->board->linux_low);
	warden->linux_high = readq(&warden->board->linux_high);

	/* The warden may have served an earlier driver. */
	warden->beat = readl(&warden->stub->beat);
	warden->reading = warden->reply->reading = readl(&warden->stub->reading);
	warden->order = warden->reply->order = readl(&warden->stub->order);
	return 0;
}

/* A warden that has been greeted may still owe a reply. */
void nagi_warden_close(struct nagi_warden *warden)
{
	if (warden->knows_reply) {
		nagi_warden_stop_cores(warden);
		writeq(0, &warden->stub->reply);
	}
	kfree(warden->reply);
	unmap(warden);
}
