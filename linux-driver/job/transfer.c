// SPDX-License-Identifier: GPL-2.0
/* Whatever is unusual or refused is left to the real call, which then gives Linux's own error. */
#include "linux-driver/job/transfer.h"

#include <linux/fsnotify.h>
#include <linux/magic.h>
#include <linux/unistd.h>

#include "linux-driver/base/compat.h"
#include "linux-driver/job/files.h"
#include "linux-driver/machine/processor.h"

struct transfer {
	bool writes;
	bool has_offset;
};

/* The proxy corrects some files of /proc, and others tell of the very call that reads them. */
static __always_inline bool suits(const struct file *file, struct transfer call)
{
	const fmode_t needed =
		call.writes ? FMODE_WRITE | FMODE_CAN_WRITE | (call.has_offset ? FMODE_PWRITE : 0)
			    : FMODE_READ | FMODE_CAN_READ | (call.has_offset ? FMODE_PREAD : 0);

	return (file->f_mode & needed) == needed && !S_ISDIR(file_inode(file)->i_mode) &&
	       file_inode(file)->i_sb->s_magic != PROC_SUPER_MAGIC;
}

static noinline ssize_t move_by_iterator(struct file *file, void __user *buffer, size_t size,
					 loff_t *position, bool writes)
{
	struct iov_iter bytes;

	iov_iter_ubuf(&bytes, writes ? ITER_SOURCE : ITER_DEST, buffer, size);
	return writes ? nagi_write_file(file, &bytes, buffer, position)
		      : nagi_call_file(file, &bytes, position);
}

static __always_inline ssize_t move_bytes(struct file *file, void __user *buffer, size_t size,
					  loff_t *position, bool writes)
{
	ssize_t moved = rw_verify_area(writes ? WRITE : READ, file, position, size);

	if (moved)
		return moved;
	if (writes) {
		file_start_write(file);
		moved = file->f_op->write ? file->f_op->write(file, buffer, size, position)
					  : move_by_iterator(file, buffer, size, position, true);
		if (moved > 0)
			fsnotify_modify(file);
		file_end_write(file);
	} else {
		moved = file->f_op->read ? file->f_op->read(file, buffer, size, position)
					 : move_by_iterator(file, buffer, size, position, false);
		if (moved > 0)
			fsnotify_access(file);
	}
	nagi_count_transfer(writes, moved);
	return moved;
}

/* Whoever shares the position waits for the whole call. */
static __always_inline ssize_t make_call(struct file *file, const u64 *args, struct transfer call)
{
	const bool is_stream = file->f_mode & FMODE_STREAM;
	const bool moves_position = !call.has_offset && !is_stream;
	const bool takes_turns = moves_position && (file->f_mode & FMODE_ATOMIC_POS);
	loff_t position;
	ssize_t moved;

	if (takes_turns)
		mutex_lock(&file->f_pos_lock);
	position = call.has_offset ? args[3] : file->f_pos;
	moved = move_bytes(file, u64_to_user_ptr(args[1]), args[2],
			   call.has_offset || !is_stream ? &position : NULL, call.writes);
	if (moves_position && moved >= 0)
		file->f_pos = position;
	if (takes_turns)
		mutex_unlock(&file->f_pos_lock);
	return moved;
}

static long as_answer(ssize_t moved)
{
	if (likely(moved > -ERESTARTSYS))
		return moved;
	switch (moved) {
	case -ERESTARTSYS:
		return NAGI_INTERRUPTED;
	case -ERESTARTNOINTR:
		return NAGI_NOT_STARTED;
	case -ERESTARTNOHAND:
	case -ERESTART_RESTARTBLOCK:
		return -EINTR;
	default:
		return moved;
	}
}

/* On a reading from the start, the proxy may have a snapshot to refresh. */
static __always_inline bool try_call(const struct nagi_shadow *shadow, struct transfer call,
				     long *result)
{
	const bool may_be_split = shadow->space->job->flags & NAGI_JOB_PARALLEL_IO;
	const u64 *args = shadow->request.args;
	struct fd held;
	bool is_suited;

	if (args[2] >= (may_be_split ? NAGI_SMALLEST_SPLIT : MAX_RW_COUNT) ||
	    !access_ok(u64_to_user_ptr(args[1]), args[2]) ||
	    (call.has_offset && (loff_t)args[3] < (call.writes ? 0 : 1)) ||
	    shadow->signals.is_held || signal_pending(current) || nagi_calls_are_watched())
		return false;
	held = fdget(args[0]);
	is_suited = fd_file(held) && suits(fd_file(held), call);
	if (is_suited)
		*result = as_answer(make_call(fd_file(held), args, call));
	fdput(held);
	return is_suited;
}

bool nagi_transfer(const struct nagi_shadow *shadow, long *result)
{
	const u32 number = shadow->request.number;

	if (number == __NR_write || number == __NR_pwrite64)
		return try_call(shadow, (struct transfer){ true, number == __NR_pwrite64 }, result);
	if (number == __NR_read || number == __NR_pread64)
		return try_call(shadow, (struct transfer){ false, number == __NR_pread64 }, result);
	return false;
}
