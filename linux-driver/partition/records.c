// SPDX-License-Identifier: GPL-2.0
/* Lays out what the LWK finds in its memory when it starts. */
#include "linux-driver/partition/records.h"

#include <linux/mm.h>

#include "linux-driver/machine/machine.h"
#include "linux-driver/partition/blocks.h"

static int list_chunks(struct nagi_run *run)
{
	struct nagi_device *device = run->instance->device;
	const int owner = run->instance->index;
	const unsigned int most = nagi_count_chunks(device, owner, NAGI_BOOTABLE_BLOCKS);
	struct nagi_chunk chunk = {};

	run->chunks = nagi_zalloc(most * sizeof(chunk));
	if (!run->chunks)
		return -ENOMEM;
	while (run->chunk_count < most &&
	       nagi_next_chunk(device, owner, NAGI_BOOTABLE_BLOCKS, &chunk))
		run->chunks[run->chunk_count++] = chunk;
	return 0;
}

/* Returns zeroed pages, from @node if it has room. The first call gets the start of a chunk. */
static void *carve(struct nagi_run *run, size_t size, unsigned int node)
{
	struct nagi_chunk *best = NULL;

	size = PAGE_ALIGN(size);
	for (struct nagi_chunk *chunk = run->chunks; chunk < run->chunks + run->chunk_count;
	     chunk++) {
		if (chunk->size - chunk->used >= size &&
		    (!best || (best->node != node && chunk->node == node)))
			best = chunk;
	}
	if (!best || nagi_allocation_fails())
		return NULL;
	best->used += size;
	return memset(nagi_run_at(run, best->start + best->used - size), 0, size);
}

static bool lay_out_core(struct nagi_run *run, unsigned int index)
{
	struct nagi_run_core *core = &run->cores[index];

	core->record = carve(run, sizeof(*core->record), core->node);
	if (!core->record)
		return false;
	core->record->cpu = core->cpu;
	core->record->node = core->node;
	core->record->hardware_id = core->hardware_id;
	nagi_describe_core(core->record, core->parking,
			   nagi_reserved_cpu(run->device, core->cpu)->linux_options);
	run->boot->cores[index] = nagi_run_address_of(run, core->record);
	return true;
}

static bool lay_out(struct nagi_run *run)
{
	const unsigned int node = run->cores[0].node;
	const size_t chunks_size = run->chunk_count * sizeof(*run->chunks);
	const struct nagi_instance *instance = run->instance;
	void *image = carve(run, instance->image->memory_size, node);
	void *chunks = carve(run, chunks_size, node);
	struct nagi_boot *boot = carve(run, sizeof(*boot), node);

	run->boot = boot;
	run->log = carve(run, sizeof(*run->log), node);
	if (!image || !chunks || !boot || !run->log)
		return false;
	for (unsigned int index = 0; index < run->core_count; index++) {
		if (!lay_out_core(run, index))
			return false;
	}

	boot->image =
		nagi_run_address_of(run, memcpy(image, instance->image, instance->image_size));
	boot->chunks = nagi_run_address_of(run, memcpy(chunks, run->chunks, chunks_size));
	boot->log = nagi_run_address_of(run, run->log);
	boot->chunk_count = run->chunk_count;
	boot->core_count = run->core_count;
	boot->linux_nodes = num_node_state(N_MEMORY);
	strscpy(boot->kargs, instance->kargs, sizeof(boot->kargs));
	run->device->core_ops->describe(run);
	return true;
}

int nagi_lay_out_records(struct nagi_run *run, struct nagi_refusal *why)
{
	int err = list_chunks(run);

	if (!err && !lay_out(run))
		err = nagi_refuse(why, -ENOMEM, "the partition has too little memory to boot");
	return err;
}
