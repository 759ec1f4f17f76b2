// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/uapi/reports.h"

#include <linux/capability.h>
#include <linux/device.h>

#include "linux-driver/card/memory.h"
#include "linux-driver/job/freeze.h"
#include "linux-driver/job/list.h"
#include "linux-driver/job/tally.h"
#include "linux-driver/partition/bad_memory.h"
#include "linux-driver/partition/blocks.h"
#include "linux-driver/partition/reserve.h"

int nagi_report_instances(struct nagi_admin_call *call)
{
	u32 *indices = nagi_admin_output(call, NAGI_MAX_INSTANCES * sizeof(*indices));
	unsigned int count = 0;

	if (!indices)
		return -ENOMEM;
	for (unsigned int index = 0; index < NAGI_MAX_INSTANCES; index++) {
		if (nagi_find_instance(index))
			indices[count++] = index;
	}
	call->output_size = count * sizeof(*indices);
	return 0;
}

static int check_owner(struct nagi_admin_call *call)
{
	call->instance = nagi_find_instance(call->argument);
	if (call->instance)
		call->device = call->instance->device;
	if (call->instance || call->argument == NAGI_POOL)
		return 0;
	return nagi_refuse(call->why, -ENOENT, "there is no instance %lld", call->argument);
}

int nagi_report_device(struct nagi_admin_call *call)
{
	struct nagi_device_status *status;
	const struct nagi_card *card;

	if (check_owner(call))
		return -ENOENT;
	status = nagi_admin_output(call, sizeof(*status));
	if (!status)
		return -ENOMEM;
	status->index = call->device->index;
	card = call->device->card;
	status->linux_node = card ? dev_to_node(card->device) : NUMA_NO_NODE;
	if (!card)
		return 0;
	status->cpu_count = card->cpu_count;
	status->bytes = card->lwk_end - card->start;
	status->bytes_for_copies = card->end - card->lwk_end;
	status->copied_bytes = nagi_card_copied_bytes(card);
	status->cycles_khz = card->cycles_khz;
	strscpy(status->bus_address, dev_name(card->device), sizeof(status->bus_address));
	strscpy(status->processor, card->processor, sizeof(status->processor));
	return 0;
}

static unsigned int describe_pool_cpus(const struct nagi_device *device,
				       struct nagi_cpu_status *cpus)
{
	unsigned int count = 0;

	for (unsigned int cpu = 0; cpu < NAGI_MAX_CPUS; cpu++) {
		const struct nagi_cpu *record = nagi_reserved_cpu(device, cpu);

		if (record && record->owner == NAGI_POOL)
			cpus[count++] =
				(struct nagi_cpu_status){ .route.cpu = cpu, .node = record->node };
	}
	return count;
}

static unsigned int describe_cores(const struct nagi_instance *instance,
				   struct nagi_cpu_status *cpus)
{
	const bool has_records = instance->run && nagi_run_is_readable(instance->run);

	for (unsigned int core = 0; core < instance->cpu_count; core++) {
		cpus[core].route = instance->cpus[core];
		cpus[core].node =
			nagi_reserved_cpu(instance->device, instance->cpus[core].cpu)->node;
		if (has_records) {
			cpus[core].idle = READ_ONCE(instance->run->cores[core].record->idle);
			cpus[core].frequency_khz =
				READ_ONCE(instance->run->cores[core].record->frequency_khz);
			cpus[core].counters = instance->run->cores[core].record->counters;
		}
	}
	return instance->cpu_count;
}

int nagi_report_cpus(struct nagi_admin_call *call)
{
	struct nagi_cpu_status *cpus;
	unsigned int count;

	if (check_owner(call))
		return -ENOENT;
	cpus = nagi_admin_output(call, bitmap_weight(call->device->reserved, NAGI_MAX_CPUS) *
					       sizeof(*cpus));
	if (!cpus)
		return -ENOMEM;
	count = call->instance ? describe_cores(call->instance, cpus)
			       : describe_pool_cpus(call->device, cpus);
	call->output_size = count * sizeof(*cpus);
	return 0;
}

int nagi_report_chunks(struct nagi_admin_call *call)
{
	struct nagi_chunk_status *chunks;
	struct nagi_chunk chunk = {};

	if (check_owner(call))
		return -ENOENT;
	chunks = nagi_admin_output(
		call,
		nagi_count_chunks(call->device, call->argument, NAGI_ALL_BLOCKS) * sizeof(*chunks));
	if (!chunks)
		return -ENOMEM;
	while (nagi_next_chunk(call->device, call->argument, NAGI_ALL_BLOCKS, &chunk))
		*chunks++ = (struct nagi_chunk_status){ chunk.size, chunk.node };
	return 0;
}

int nagi_report_jobs(struct nagi_admin_call *call)
{
	struct nagi_run *run = call->instance->run;
	struct nagi_job_status *jobs;

	if (!run || READ_ONCE(run->status) != NAGI_STATUS_RUNNING)
		return 0;
	/* Each job has a core of its own. */
	jobs = nagi_admin_output(call, run->core_count * sizeof(*jobs));
	if (!jobs)
		return -ENOMEM;
	call->output_size = nagi_list_jobs(run->context, jobs) * sizeof(*jobs);
	return 0;
}

static enum nagi_status status_of(struct nagi_run *run)
{
	const enum nagi_status status = READ_ONCE(run->status);
	struct nagi_lwk *lwk = run->context;

	if (status != NAGI_STATUS_RUNNING || !lwk->is_frozen)
		return status;
	return nagi_has_come_to_rest(lwk) ? NAGI_STATUS_FROZEN : NAGI_STATUS_FREEZING;
}

int nagi_report_status(struct nagi_admin_call *call)
{
	struct nagi_instance_status *status = nagi_admin_output(call, sizeof(*status));
	struct nagi_run *run = call->instance->run;

	if (!status)
		return -ENOMEM;
	if (!run)
		return 0;
	status->status = status_of(run);
	if (!nagi_run_is_readable(run))
		return 0;
	for (unsigned int node = 0; node < NAGI_MAX_NODES; node++) {
		status->total.bytes[node] =
			READ_ONCE(run->boot->memory[node].total_pages) * PAGE_SIZE;
		status->free.bytes[node] =
			READ_ONCE(run->boot->memory[node].free_pages) * PAGE_SIZE;
	}
	for_each_core(core, run)
		status->free.bytes[core->node] += PFN_PHYS(READ_ONCE(core->record->cached_pages) +
							   READ_ONCE(core->record->stocked_pages));
	return 0;
}

int nagi_report_usage(struct nagi_admin_call *call)
{
	struct nagi_instance_usage *usage = nagi_admin_output(call, sizeof(*usage));

	return usage ? nagi_tally(call->instance->run->context, usage) : -ENOMEM;
}

int nagi_report_progress(struct nagi_admin_call *call)
{
	struct nagi_progress *progress = nagi_admin_output(call, sizeof(*progress));

	if (!progress)
		return -ENOMEM;
	if (call->device == nagi_host)
		*progress = nagi_reservation_progress();
	return 0;
}

int nagi_report_log(struct nagi_admin_call *call)
{
	const struct nagi_log *log = nagi_instance_log(call->instance);
	char *text = nagi_admin_output(call, NAGI_LOG_SIZE);
	const u64 written = smp_load_acquire(&log->written);
	const u64 start =
		max(call->instance->log_cleared_to, written - min_t(u64, written, NAGI_LOG_SIZE));
	u64 private_from;
	size_t size = 0;

	if (!text)
		return -ENOMEM;
	for (u64 at = start, part; at < written; at += part, size += part) {
		part = min_t(u64, written - at, NAGI_LOG_SIZE - at % NAGI_LOG_SIZE);
		memcpy(text + size, log->text + at % NAGI_LOG_SIZE, part);
	}

	/* A panic may have begun meanwhile, and its report may have overwritten what we read. */
	smp_rmb();
	private_from = READ_ONCE(log->private_from);
	if (private_from != U64_MAX && !capable(CAP_SYS_ADMIN)) {
		if (private_from < start || READ_ONCE(log->written) - start > NAGI_LOG_SIZE)
			size = 0;
		size = min_t(u64, size, private_from - start);
	}
	call->output_size = size;
	return nagi_check_readable(call);
}

int nagi_report_layout(struct nagi_admin_call *call)
{
	const struct nagi_run *run = call->instance->run;
	const size_t chunks_size = run->chunk_count * sizeof(*run->chunks);
	u64 *layout = nagi_admin_output(call, sizeof(*layout) + chunks_size);

	if (!layout)
		return -ENOMEM;
	layout[0] = nagi_run_address_of(run, run->boot);
	memcpy(layout + 1, run->chunks, chunks_size);
	return 0;
}

int nagi_report_block(struct nagi_admin_call *call)
{
	const struct nagi_run *run = call->instance->run;
	const struct nagi_chunk *chunk = run->chunks;
	u64 block = call->argument;

	for (; chunk < run->chunks + run->chunk_count && block >= chunk->size / NAGI_CHUNK_ALIGN;
	     chunk++)
		block -= chunk->size / NAGI_CHUNK_ALIGN;
	if (chunk == run->chunks + run->chunk_count)
		return -EINVAL;
	if (!nagi_admin_output(call, NAGI_CHUNK_ALIGN))
		return -ENOMEM;
	nagi_copy_reserved(call->output, nagi_run_at(run, chunk->start + block * NAGI_CHUNK_ALIGN),
			   NAGI_CHUNK_ALIGN);
	return nagi_check_readable(call);
}
