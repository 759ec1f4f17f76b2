// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/job/window.h"

#include <linux/mman.h>

#include "linux-driver/compat.h"
#include "linux-driver/job/processor.h"
#include "linux-driver/job/quarantine.h"
#include "linux-driver/job/sizes.h"

static const struct vm_operations_struct window_operations = { .fault = nagi_window_fault,
							       .access = nagi_window_access };
static const struct vm_operations_struct guarded_operations = { .fault = nagi_window_fault,
								.page_mkwrite =
									nagi_window_first_write,
								.access = nagi_window_access };
static const struct vm_operations_struct dump_operations = { .fault = nagi_window_fault,
							     .name = nagi_name_for_dump };

int nagi_window_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct nagi_space *space = file->private_data;

	if (READ_ONCE(space->mapper) != current)
		return -ENODEV;
	vma->vm_ops = space->mapping_for_dump ? &dump_operations
		      : space->guards_writes  ? &guarded_operations
					      : &window_operations;
	nagi_add_vma_flags(vma, nagi_flags_for_key(space->mapping_key));
	nagi_add_vma_flags(vma, VM_DONTEXPAND | (space->mapping_for_dump ? 0 : VM_DONTDUMP));

	/* A child gets a window on its own memory, which it finds through an inherited gate. */
	if (vma->vm_pgoff < PHYS_PFN(NAGI_GATE_OFFSET))
		nagi_add_vma_flags(vma, VM_MIXEDMAP | VM_DONTCOPY);
	return 0;
}

static unsigned long map(struct file *file, struct nagi_space *own, unsigned long offset,
			 unsigned long size, unsigned long rights, bool for_dump)
{
	struct nagi_space *space = file->private_data;
	const bool is_gate = offset == NAGI_GATE_OFFSET;
	unsigned long address;

	if (nagi_allocation_fails())
		return -ENOMEM;
	if (mutex_lock_killable(&space->mapper_lock))
		return -EINTR;
	space->mapping_for_dump = for_dump;
	space->mapping_key = rights >> NAGI_KEY_SHIFT & 15;
	WRITE_ONCE(space->mapper, current);
	address = nagi_map_past_limit(own, file, is_gate ? 0 : offset, size,
				      rights & (PROT_READ | PROT_WRITE),
				      MAP_SHARED | (is_gate ? 0 : MAP_FIXED), offset);
	WRITE_ONCE(space->mapper, NULL);
	mutex_unlock(&space->mapper_lock);
	return address;
}

unsigned long nagi_map_gate(struct file *file, struct nagi_space *own)
{
	return map(file, own, NAGI_GATE_OFFSET, NAGI_GATE_SIZE, PROT_NONE, false);
}

static int map_window(struct file *file, unsigned long start, unsigned long end,
		      unsigned long rights, bool for_dump)
{
	const struct nagi_space *space = file->private_data;
	unsigned long address;

	if (start < NAGI_WINDOW_START || start >= end || end > space->window_end)
		return -EINVAL;
	address = map(file, file->private_data, start, end - start, rights, for_dump);
	return IS_ERR_VALUE(address) ? address : 0;
}

static bool is_like(const struct vm_area_struct *vma, const struct file *file, unsigned long rights)
{
	return vma && vma->vm_file == file && vma->vm_ops != &dump_operations &&
	       nagi_key_of(vma) == rights >> NAGI_KEY_SHIFT &&
	       vma->vm_pgoff == PHYS_PFN(vma->vm_start) &&
	       !(vma->vm_flags & VM_WRITE) == !(rights & PROT_WRITE);
}

/* Linux never joins mappings of this kind, so one mapping is put over the range and its like
 * neighbours. */
int nagi_window_show(struct file *file, unsigned long start, unsigned long end,
		     unsigned long rights)
{
	struct vm_area_struct *below, *above;

	if (mmap_read_lock_killable(current->mm))
		return -EINTR;
	below = vma_lookup(current->mm, start - 1);
	above = vma_lookup(current->mm, end);
	if (is_like(below, file, rights))
		start = below->vm_start;
	if (is_like(above, file, rights))
		end = above->vm_end;
	mmap_read_unlock(current->mm);
	return map_window(file, start, end, rights, false);
}

int nagi_window_show_in_dump(struct file *file, unsigned long start, unsigned long end,
			     unsigned long rights, u32 flags)
{
	const int kind =
		flags & NAGI_REGION_HUGETLB ? MMF_DUMP_HUGETLB_PRIVATE : MMF_DUMP_ANON_PRIVATE;

	/* Linux takes the window for a file, and would apply the wrong bit of coredump_filter. */
	if (!test_bit(kind, (unsigned long *)&current->mm->flags))
		return 0;
	return map_window(file, start, end, rights | PROT_READ, true);
}

/* Moves @start to the first hole, and returns where that ends. */
static unsigned long find_hole(unsigned long *start, unsigned long end)
{
	VMA_ITERATOR(iterator, current->mm, *start);
	struct vm_area_struct *vma;

	mmap_read_lock(current->mm);
	for_each_vma_range(iterator, vma, end) {
		if (vma->vm_start > *start) {
			end = vma->vm_start;
			break;
		}
		*start = vma->vm_end;
	}
	mmap_read_unlock(current->mm);
	return end;
}

int nagi_window_mend(struct file *file, unsigned long start, unsigned long end)
{
	const struct nagi_space *space = file->private_data;
	int mended = 0;

	end = min(end, space->window_end);
	while (start < end) {
		const unsigned long hole_end = find_hole(&start, end);
		const int err = start < hole_end ? nagi_window_show(file, start, hole_end,
								    PROT_READ | PROT_WRITE)
						 : 0;

		if (err)
			return err;
		mended |= start < hole_end;
		start = hole_end;
	}
	return mended;
}

static noinline int show_read_only(struct file *file)
{
	struct nagi_regions list = {};
	struct nagi_order order = { .command = NAGI_LIST_READ_ONLY,
				    .payload = &list,
				    .payload_size = sizeof(list) };
	int err;

	do {
		err = nagi_space_call(file->private_data, -1, &order);
		for (unsigned int at = 0; !err && at < list.count; at++) {
			const struct nagi_segment *region = &list.regions[at];

			err = nagi_window_show(file, region->start, region->end, region->rights);
			order.args[0] = region->end;
		}
	} while (!err && list.count == NAGI_REGION_BATCH);
	return err;
}

/* Other processes can reach into the child already, so its read-only pages come first: they must
 * never lie under a writable window. */
int nagi_window_open_in_child(struct file *file)
{
	const struct nagi_space *space = file->private_data;
	const int err = space->born_with_read_only ? show_read_only(file) : 0;

	return err ?: min(nagi_window_mend(file, NAGI_WINDOW_START, space->window_end), 0);
}

static void unmap_pages(struct nagi_space *space, unsigned long start, unsigned long end)
{
	/* A fault that read an entry before the LWK took it out has mapped the page by the time
	 * that we pass. */
	down_write(&space->window_lock);
	up_write(&space->window_lock);
	if (start < end)
		unmap_mapping_range(&space->mapping, start, end - start, true);
}

void nagi_window_withdraw(struct nagi_space *space, unsigned long start, unsigned long end,
			  struct nagi_frames *frames)
{
	unmap_pages(space, start, end);
	nagi_quarantine_sort(space->job, frames);
}

noinline bool nagi_window_let_go(struct nagi_space *space, int core, u64 start, u64 end)
{
	struct nagi_seen_frames seen = { start, start };
	struct nagi_order order = { NAGI_UNSEE, 0, { end }, &seen, sizeof(seen) };
	struct nagi_frames *batch = &seen.batch;
	bool any = false;

	down_write(&space->window_lock);
	unmap_mapping_range(&space->mapping, start, end - start, true);
	while (space->page_table && !nagi_space_call(space, core, &order) && batch->count) {
		for (u64 index = batch->count; index-- > 0;) {
			if (nagi_frame_is_held(batch->frames[index]))
				batch->frames[index] = batch->frames[--batch->count];
		}
		any |= batch->count != 0;
	}
	up_write(&space->window_lock);
	return any;
}

/* Linux then maps each page read-only at first, and allows no lasting pin of the window for
 * writing. */
static int guard_writes(struct nagi_space *space)
{
	VMA_ITERATOR(iterator, space->mm, 0);
	struct vm_area_struct *vma;

	if (mmap_write_lock_killable(space->mm))
		return -EINTR;
	for_each_vma(iterator, vma) {
		if (vma->vm_ops == &window_operations) {
			vma->vm_ops = &guarded_operations;
			vma->vm_page_prot = vm_get_page_prot(vma->vm_flags & ~VM_SHARED);
		}
	}
	smp_store_release(&space->guards_writes, true);
	mmap_write_unlock(space->mm);
	return 0;
}

int nagi_window_guard(struct nagi_space *space, unsigned long start, unsigned long end)
{
	const int err = smp_load_acquire(&space->guards_writes) ? 0 : guard_writes(space);

	unmap_pages(space, start, end);
	return err;
}

void nagi_window_empty(struct nagi_space *space)
{
	unmap_pages(space, 0, NAGI_GATE_OFFSET);
}

void nagi_window_close(struct nagi_space *space)
{
	down_write(&space->window_lock);
	space->page_table = 0;
	up_write(&space->window_lock);
	unmap_mapping_range(&space->mapping, 0, NAGI_GATE_OFFSET, true);
}
