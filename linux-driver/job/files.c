// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/job/files.h"

#include <linux/bvec.h>
#include <linux/shmem_fs.h>

#define LEAST_TO_HOLD SZ_128K
#define MOST_TO_HOLD SZ_256M

/* Linux would touch so much of the buffer at once. */
#define MOST_TO_FAULT_IN SZ_2M

/* For a larger buffer it returns NULL unless the window shows all of the pages already. */
static struct bio_vec *hold_pages(unsigned long start, size_t size, unsigned int count)
{
	struct bio_vec *parts = kvmalloc_array(count, sizeof(*parts) + sizeof(struct page *),
					       GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	struct page **pages;
	int held;

	if (!parts)
		return NULL;
	pages = (struct page **)(parts + count);
	held = get_user_pages_fast(start & PAGE_MASK, count,
				   size > MOST_TO_FAULT_IN ? FOLL_NOFAULT : 0, pages);
	if (held != count) {
		while (held-- > 0)
			put_page(pages[held]);
		kvfree(parts);
		return NULL;
	}
	for (unsigned int index = 0, offset = offset_in_page(start); index < count; index++) {
		parts[index] =
			(struct bio_vec){ pages[index], min(size, PAGE_SIZE - offset), offset };
		size -= parts[index].bv_len;
		offset = 0;
	}
	return parts;
}

/*
 * For each page that it writes to tmpfs, Linux 6.12 probes up to 2 MiB of what is left of the
 * buffer. It need not probe pages that are held.
 */
ssize_t nagi_write_file(struct file *file, struct iov_iter *bytes, const void __user *buffer,
			loff_t *position)
{
	const size_t size = iov_iter_count(bytes);
	const unsigned int count = PFN_UP(offset_in_page(buffer) + size);
	struct bio_vec *parts = NULL;
	ssize_t written;

	if (buffer && size >= LEAST_TO_HOLD && size <= MOST_TO_HOLD &&
	    shmem_mapping(file->f_mapping))
		parts = hold_pages((unsigned long)buffer, size, count);
	if (!parts)
		return nagi_call_file(file, bytes, position);
	iov_iter_bvec(bytes, ITER_SOURCE, parts, count, size);
	written = nagi_call_file(file, bytes, position);
	for (unsigned int index = 0; index < count; index++)
		put_page(parts[index].bv_page);
	kvfree(parts);
	return written;
}
