// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/partition/card_pool.h"

#include "linux-driver/card/memory.h"
#include "linux-driver/partition/blocks.h"
#include "linux-driver/partition/card_cores.h"
#include "linux-driver/partition/lock.h"

static int check_cpu(const struct nagi_device *device, u32 cpu, struct nagi_refusal *why)
{
	if (cpu < device->card->cpu_count)
		return 0;
	return nagi_refuse(why, -EINVAL, "there is no CPU %u: the card has CPUs 0-%u", cpu,
			   device->card->cpu_count - 1);
}

static int reserve_cpus(struct nagi_device *device, const u32 *cpus, unsigned int count,
			u32 linux_options, struct nagi_refusal *why)
{
	for (unsigned int i = 0; i < count; i++) {
		device->cpus[cpus[i]] = (struct nagi_cpu){ NAGI_POOL, 0, linux_options };
		set_bit(cpus[i], device->reserved);
	}
	return 0;
}

static int release_cpus(struct nagi_device *device, const u32 *cpus, unsigned int count,
			struct nagi_refusal *why)
{
	for (unsigned int i = 0; i < count; i++)
		clear_bit(cpus[i], device->reserved);
	return 0;
}

static const struct nagi_cpu_ops cpu_ops = {
	.check = check_cpu,
	.reserve = reserve_cpus,
	.release = release_cpus,
};

static int check_node(int node, struct nagi_refusal *why)
{
	if (node == 0)
		return 0;
	return nagi_refuse(why, -EINVAL, "there is no memory on node %d: a card has only node 0",
			   node);
}

static int take_blocks(struct nagi_device *device, u64 bytes, struct nagi_refusal *why)
{
	const unsigned long end = device->card->lwk_end / NAGI_CHUNK_ALIGN;
	const unsigned long wanted = bytes == NAGI_ALL_MEMORY ? 1 : bytes / NAGI_CHUNK_ALIGN;
	unsigned long taken = 0;

	for (unsigned long block = device->card->start / NAGI_CHUNK_ALIGN;
	     block < end && taken < bytes / NAGI_CHUNK_ALIGN; block++) {
		if (xa_load(&device->blocks, block))
			continue;
		if (nagi_add_arriving_block(device, block))
			return -ENOMEM;
		taken++;
	}
	if (taken >= wanted)
		return 0;
	return nagi_refuse(why, -ENOMEM, "the card has %lu MiB of memory left, not %lu MiB",
			   NAGI_MIB(taken), NAGI_MIB(wanted));
}

/* Nothing else needs a card's memory, so "all" is all of it, whatever the @percent. */
static int reserve_memory(struct nagi_device *device, const struct nagi_amounts *amounts,
			  unsigned int percent, struct nagi_refusal *why)
{
	int err = nagi_admin_enter();

	if (err)
		return err;
	for (int node = 0; !err && node < NAGI_MAX_NODES; node++) {
		if (amounts->bytes[node])
			err = nagi_check_amount(device, node, amounts->bytes[node], why)
				      ?: take_blocks(device, amounts->bytes[node], why);
	}
	if (err)
		nagi_free_arriving_blocks(device);
	else
		nagi_pool_arriving_blocks(device);
	nagi_admin_leave();
	return err;
}

static int node_of(unsigned long block)
{
	return 0;
}

static bool is_held(const struct nagi_device *device, unsigned long block)
{
	return nagi_card_block_is_held(device->card, block * NAGI_CHUNK_ALIGN);
}

static const struct nagi_memory_ops memory_ops = {
	.check_node = check_node,
	.reserve = reserve_memory,
	.node_of = node_of,
	.is_held = is_held,
};

int nagi_attach_card(struct nagi_card *card)
{
	struct nagi_device *device = &nagi_devices[card->index];

	device->cpus = nagi_zalloc(card->cpu_count * sizeof(*device->cpus));
	if (!device->cpus)
		return -ENOMEM;
	device->cpu_ops = &cpu_ops;
	device->memory_ops = &memory_ops;
	device->core_ops = &nagi_card_core_ops;
	device->index = card->index;
	device->card = card;
	device->base = card->aperture;
	xa_init(&device->blocks);
	return 0;
}

void nagi_detach_card(struct nagi_card *card)
{
	struct nagi_device *device = &nagi_devices[card->index];

	xa_destroy(&device->blocks);
	bitmap_zero(device->reserved, NAGI_MAX_CPUS);
	kvfree(device->cpus);
	device->card = NULL;
}
