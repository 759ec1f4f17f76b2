// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/job/io.h"

#include <linux/file.h>
#include <linux/fsnotify.h>
#include <linux/seccomp.h>
#include <linux/shmem_fs.h>

#include "linux-driver/job/files.h"
#include "linux-driver/job/io_helpers.h"
#include "linux-driver/job/io_plan.h"

/* So that Linux probes little of a buffer that cannot be held: see nagi_write_file(). */
#define TMPFS_STEP SZ_128K

struct transfer {
	struct file *file;
	bool writes;
	loff_t position;
	const struct iovec *buffers;
	struct iov_iter whole;

	struct nagi_io_plan plan;
	unsigned int first_part, end_part; /* Those that the helpers are to do now. */
	atomic_t reach;			   /* Falls to where the first short part stopped. */
};

/*
 * As write() does, this holds off a freeze of the file system. Whether vfs_iter_write() does so
 * itself differs between kernels, and no header tells.
 */
static ssize_t write_part(struct file *file, struct iov_iter *part, const void __user *buffer,
			  loff_t *position)
{
	ssize_t written = rw_verify_area(WRITE, file, position, iov_iter_count(part));

	if (written < 0 || !file->f_op->write_iter)
		return written ?: -EINVAL;
	file_start_write(file);
	written = nagi_write_file(file, part, buffer, position);
	if (written > 0)
		fsnotify_modify(file);
	file_end_write(file);
	return written;
}

static bool writes_to_tmpfs(const struct transfer *transfer)
{
	return transfer->writes && shmem_mapping(transfer->file->f_mapping);
}

/* Returns NULL unless the bytes lie in one of the buffers. */
static const void __user *address_of(const struct transfer *transfer, u32 start, u32 end)
{
	const struct iovec *buffer = transfer->buffers;
	size_t offset = start;

	for (; offset >= buffer->iov_len; buffer++)
		offset -= buffer->iov_len;
	return end - start <= buffer->iov_len - offset ? buffer->iov_base + offset : NULL;
}

/* These two return how far they got. */
static u32 move_in_one_call(const struct transfer *transfer, u32 start, u32 end)
{
	struct iov_iter part = transfer->whole;
	loff_t position = transfer->position + start;
	ssize_t moved;

	if (start == end || fatal_signal_pending(current))
		return start;
	iov_iter_truncate(&part, end);
	iov_iter_advance(&part, start);
	moved = transfer->writes ? write_part(transfer->file, &part,
					      address_of(transfer, start, end), &position)
				 : vfs_iter_read(transfer->file, &part, &position, 0);
	return start + max_t(ssize_t, moved, 0);
}

static u32 move_bytes(const struct transfer *transfer, u32 start, u32 end)
{
	const u32 step = writes_to_tmpfs(transfer) ? TMPFS_STEP : end - start;
	u32 goal;

	do {
		goal = start + min(step, end - start);
		start = move_in_one_call(transfer, start, goal);
	} while (start == goal && start < end);
	return start;
}

static void move_parts_of(void *data, int node)
{
	struct transfer *transfer = data;

	for (unsigned int index = transfer->first_part; index < transfer->end_part; index++) {
		const struct nagi_io_part *part = &transfer->plan.parts[index];
		int reach = atomic_read(&transfer->reach), stop;

		if (part->node != node || part->start >= reach)
			continue;
		stop = move_bytes(transfer, part->start, part->end);
		while (stop < part->end && stop < reach &&
		       !atomic_try_cmpxchg(&transfer->reach, &reach, stop))
			;
	}
}

static void move_at_once(struct transfer *transfer, struct nagi_io_helpers *helpers)
{
	transfer->end_part = transfer->plan.count;
	nagi_io_helpers_run(helpers, &transfer->plan.nodes, move_parts_of, transfer);
}

static void move_in_order(struct transfer *transfer, struct nagi_io_helpers *helpers)
{
	for (unsigned int index = 0; index < transfer->plan.count; index++) {
		const struct nagi_io_part *part = &transfer->plan.parts[index];
		const nodemask_t node = nodemask_of_node(part->node);

		if (part->start >= atomic_read(&transfer->reach))
			break;
		transfer->first_part = index;
		transfer->end_part = index + 1;
		nagi_io_helpers_run(helpers, &node, move_parts_of, transfer);
	}
}

static bool buffers_overlap(const struct transfer *transfer)
{
	const struct iovec *end = transfer->buffers + transfer->whole.nr_segs;

	for (const struct iovec *one = transfer->buffers; one < end; one++) {
		for (const struct iovec *other = one + 1; other < end; other++) {
			if (one->iov_base < other->iov_base + other->iov_len &&
			    other->iov_base < one->iov_base + one->iov_len)
				return true;
		}
	}
	return false;
}

/*
 * A write that needs new blocks can run out of them, and one that grows the file can be watched or
 * killed. Either must leave nothing beyond the point that it has reached. On tmpfs, writers
 * would only spin on the file's lock.
 */
static bool order_matters(const struct transfer *transfer, const struct kstat *status)
{
	if (!transfer->writes)
		return buffers_overlap(transfer);
	return writes_to_tmpfs(transfer) ||
	       transfer->position + iov_iter_count(&transfer->whole) > status->size ||
	       status->blocks < DIV_ROUND_UP(status->size, 512);
}

/* Returns zero if the call should not be split. */
static size_t size_to_plan(const struct transfer *transfer, const struct kstat *status)
{
	const size_t size = iov_iter_count(&transfer->whole);
	const u64 limit = min_t(u64, transfer->writes ? rlimit(RLIMIT_FSIZE) : U64_MAX, LLONG_MAX);

	if (transfer->position < 0 || (u64)transfer->position + size > limit)
		return 0;
	return transfer->writes ? size
				: clamp_t(loff_t, status->size - transfer->position, 0, size);
}

/* Returns how far the helpers got. */
static u32 move_planned(struct transfer *transfer, bool in_order)
{
	const struct nagi_io_plan *plan = &transfer->plan;
	const bool is_elsewhere =
		plan->count > 1 || (plan->count == 1 && plan->parts[0].node != numa_node_id());
	struct nagi_io_helpers *helpers = nagi_io_helpers_create();

	if (!helpers)
		return 0;
	if (is_elsewhere && !nagi_io_helpers_start(helpers, &plan->nodes)) {
		atomic_set(&transfer->reach, plan->parts[plan->count - 1].end);
		if (in_order)
			move_in_order(transfer, helpers);
		else
			move_at_once(transfer, helpers);
	}
	nagi_io_helpers_destroy(helpers);
	return atomic_read(&transfer->reach);
}

static u32 split(struct transfer *transfer)
{
	struct kstat status;
	nodemask_t usable;
	size_t size;
	u32 done;

	if (vfs_getattr(&transfer->file->f_path, &status, STATX_SIZE | STATX_BLOCKS,
			AT_STATX_DONT_SYNC))
		return 0;
	nagi_io_helpers_nodes(&usable);
	size = size_to_plan(transfer, &status);
	if (size < NAGI_SMALLEST_SPLIT ||
	    nagi_io_plan(&transfer->plan, transfer->buffers, size, !transfer->writes, &usable))
		return 0;
	done = move_planned(transfer, order_matters(transfer, &status));
	kvfree(transfer->plan.parts);

	/* Whatever stopped the plan or a helper, this goes exactly as far as one call would. */
	return done ? move_bytes(transfer, done, iov_iter_count(&transfer->whole)) : 0;
}

/* Threads and processes that share the position wait for the whole call, as Linux has them do. */
static u32 split_at_position(struct transfer *transfer)
{
	struct file *file = transfer->file;
	u32 done;

	if (mutex_lock_killable(&file->f_pos_lock))
		return 0;
	transfer->position = file->f_pos;
	done = split(transfer);
	if (done)
		file->f_pos = transfer->position + done;
	mutex_unlock(&file->f_pos_lock);
	return done;
}

/* The files of /proc, /sys and their like act on whoever calls, and have nothing to allocate or
 * sync. */
static bool stores_data(const struct file *file)
{
	const struct file_operations *operations = file->f_op;

	return S_ISREG(file_inode(file)->i_mode) && !operations->read && !operations->write &&
	       (operations->fallocate || (operations->fsync && operations->fsync != noop_fsync));
}

/* No CPU copies for direct I/O, and only a single call appends in one piece. */
static bool may_split(const struct file *file, bool writes)
{
	const fmode_t needed = writes ? FMODE_WRITE | FMODE_PWRITE : FMODE_READ | FMODE_PREAD;

	return stores_data(file) && (file->f_mode & needed) == needed &&
	       !(file->f_flags & (writes ? O_DIRECT | O_APPEND : O_DIRECT));
}

static u32 split_buffers(struct transfer *transfer, const struct nagi_exchange_head *head)
{
	struct iovec few[UIO_FASTIOV], *many = few;
	u32 done = 0;

	if (head->args[2] > UIO_MAXIOV)
		return 0;
	if (import_iovec(transfer->writes ? ITER_SOURCE : ITER_DEST, u64_to_user_ptr(head->args[1]),
			 head->args[2], ARRAY_SIZE(few), &many,
			 &transfer->whole) >= (ssize_t)NAGI_SMALLEST_SPLIT) {
		transfer->buffers = many ?: few;
		done = head->value == NAGI_AT_POSITION ? split_at_position(transfer)
						       : split(transfer);
	}
	kfree(many);
	return done;
}

int nagi_io_in_parts(const struct nagi_job *job, const struct nagi_exchange_head *head)
{
	struct transfer transfer = { .writes = head->operation == NAGI_GATE_WRITE,
				     .position = head->value };
	u32 done = 0;

	if (!(job->flags & NAGI_JOB_PARALLEL_IO))
		return -EINVAL;
	if (seccomp_mode(&current->seccomp)) /* The filter must get to judge the call itself. */
		return 0;
	transfer.file = fget(head->args[0]);
	if (!transfer.file)
		return 0;
	if (may_split(transfer.file, transfer.writes))
		done = split_buffers(&transfer, head);
	fput(transfer.file);
	if (done)
		nagi_count_transfer(transfer.writes, done);
	return done;
}
