/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of read() and write() that Linux does not export. */
#ifndef NAGI_JOB_FILES_H
#define NAGI_JOB_FILES_H

#include <linux/fs.h>
#include <linux/sched/xacct.h>
#include <linux/uio.h>

/* @position is NULL for a stream. */
static inline ssize_t nagi_call_file(struct file *file, struct iov_iter *bytes, loff_t *position)
{
	const bool writes = iov_iter_rw(bytes) == WRITE;
	struct kiocb request;
	ssize_t moved;

	init_sync_kiocb(&request, file);
	request.ki_pos = position ? *position : 0;
	moved = (writes ? file->f_op->write_iter : file->f_op->read_iter)(&request, bytes);
	if (position && moved >= (writes ? 1 : 0))
		*position = request.ki_pos;
	return moved;
}

/* The same for a write. @buffer is where all its bytes lie, or NULL if they are scattered. */
ssize_t nagi_write_file(struct file *file, struct iov_iter *bytes, const void __user *buffer,
			loff_t *position);

/* For /proc/PID/io. */
static __always_inline void nagi_count_transfer(bool writes, ssize_t moved)
{
	if (writes) {
		add_wchar(current, max_t(ssize_t, moved, 0));
		inc_syscw(current);
	} else {
		add_rchar(current, max_t(ssize_t, moved, 0));
		inc_syscr(current);
	}
}

#endif
