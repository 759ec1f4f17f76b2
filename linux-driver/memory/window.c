// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/memory/window.h"

#include <linux/mman.h>

#include "ihk/abi/job.h"
#include "linux-driver/base/compat.h"
#include "linux-driver/memory/quarantine.h"
#include "linux-driver/memory/sizes.h"

static vm_fault_t on_fault(struct vm_fault *fault)
{
	return nagi_window_of(fault->vma->vm_file)->ops->fault(fault);
}

static int on_access(struct vm_area_struct *vma, unsigned long address, void *buffer, int size,
		     int write)
{
	return nagi_window_of(vma->vm_file)->ops->access(vma, address, buffer, size, write);
}

static const char *on_name(struct vm_area_struct *vma)
{
	return nagi_window_of(vma->vm_file)->ops->name_for_dump(vma);
}

static const struct vm_operations_struct window_operations = {
	.fault = on_fault,
	.access = on_access,
};
static const struct vm_operations_struct guarded_operations = {
	.fault = on_fault,
	.page_mkwrite = nagi_window_first_write,
	.access = on_access,
};
static const struct vm_operations_struct dump_operations = {
	.fault = on_fault,
	.name = on_name,
};

bool nagi_is_window(const struct vm_area_struct *vma)
{
	return vma->vm_ops && vma->vm_ops->fault == on_fault;
}

void nagi_window_init(struct nagi_window *window, struct file *file, struct nagi_remote *remote,
		      const struct nagi_window_ops *ops)
{
	window->remote = remote;
	window->ops = ops;
	mutex_init(&window->mapper_lock);
	mutex_init(&window->sizes_lock);
	init_rwsem(&window->lock);
	nagi_cover_init(&window->shown);

	/* With the inode's own, which all such files share, one process's unmap would hit every
	 * other. */
	address_space_init_once(&window->mapping);
	window->mapping.host = file_inode(file);
	window->mapping.a_ops = file->f_mapping->a_ops;
	file->f_mapping = &window->mapping;
}

int nagi_window_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct nagi_window *window = nagi_window_of(file);

	if (READ_ONCE(window->mapper) != current)
		return -ENODEV;
	vma->vm_ops = window->mapping_for_dump ? &dump_operations
		      : window->guards_writes  ? &guarded_operations
					       : &window_operations;
	nagi_add_vma_flags(vma, nagi_flags_for_key(window->mapping_key));
	nagi_add_vma_flags(vma, VM_DONTEXPAND | (window->mapping_for_dump ? 0 : VM_DONTDUMP));

	/* A child gets a window on its own memory, which it finds through an inherited gate. */
	if (vma->vm_pgoff < PHYS_PFN(NAGI_GATE_OFFSET))
		nagi_add_vma_flags(vma, VM_MIXEDMAP | VM_DONTCOPY);
	return 0;
}

static unsigned long map(struct file *file, struct nagi_window *own, unsigned long address,
			 unsigned long offset, unsigned long size, unsigned long rights,
			 bool for_dump)
{
	struct nagi_window *window = nagi_window_of(file);
	const bool is_gate = offset == NAGI_GATE_OFFSET;

	if (nagi_allocation_fails())
		return -ENOMEM;
	if (mutex_lock_killable(&window->mapper_lock))
		return -EINTR;
	window->mapping_for_dump = for_dump;
	window->mapping_key = rights >> NAGI_KEY_SHIFT & 15;
	WRITE_ONCE(window->mapper, current);
	address = nagi_map_past_limit(&own->sizes_lock, file, address, size,
				      rights & (PROT_READ | PROT_WRITE),
				      MAP_SHARED | (is_gate ? 0 : MAP_FIXED), offset);
	WRITE_ONCE(window->mapper, NULL);
	mutex_unlock(&window->mapper_lock);
	return address;
}

/*
 * It goes above the exchanges, where it shares no page table that Linux would have to search. The
 * parent maps its child's beside its own, so there are two places.
 */
unsigned long nagi_map_gate(struct file *file, struct nagi_window *own)
{
	const struct nagi_window *window = nagi_window_of(file);
	const unsigned long hint = window->end + (1 + window->has_upper_gate) * NAGI_GATE_SIZE;

	return map(file, own, hint, NAGI_GATE_OFFSET, NAGI_GATE_SIZE, PROT_NONE, false);
}

static int map_window(struct file *file, unsigned long start, unsigned long end,
		      unsigned long rights, bool for_dump)
{
	const struct nagi_window *window = nagi_window_of(file);
	unsigned long address;

	if (start < NAGI_WINDOW_START || start >= end || end > window->end)
		return -EINVAL;
	address = map(file, nagi_window_of(file), start, start, end - start, rights, for_dump);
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
	const struct nagi_window *window = nagi_window_of(file);
	int mended = 0;

	end = min(end, window->end);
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
		err = nagi_remote_call(nagi_window_of(file)->remote, -1, &order);
		for (unsigned int at = 0; !err && at < list.count; at++) {
			const struct nagi_segment *region = &list.regions[at];

			err = nagi_window_show(file, region->start, region->end, region->rights);
			order.args[0] = region->end;
		}
	} while (!err && list.count == NAGI_REGION_BATCH);
	return err;
}

void nagi_window_inherit(struct nagi_window *window, const struct nagi_window *parent,
			 const struct nagi_window_plan *plan)
{
	window->end = parent->end;
	window->has_upper_gate = !parent->has_upper_gate;
	window->plan = *plan;
}

/* Other processes can reach into the child already, so its read-only pages come first: they must
 * never lie under a writable window. */
int nagi_window_open_in_child(struct file *file)
{
	const struct nagi_window_plan *plan = &nagi_window_of(file)->plan;
	int err = plan->has_read_only ? show_read_only(file) : 0;

	for (unsigned int at = 0; err >= 0 && at < plan->count; at++)
		err = nagi_window_mend(file, plan->parts[at].start, plan->parts[at].end);
	return min(err, 0);
}

void nagi_window_unmap(struct nagi_window *window, unsigned long start, unsigned long end)
{
	/* A fault that read an entry before the LWK took it out has mapped the page by the time
	 * that we pass. */
	down_write(&window->lock);
	up_write(&window->lock);
	if (start < end)
		unmap_mapping_range(&window->mapping, start, end - start, true);
}

noinline bool nagi_window_let_go(struct nagi_window *window, int core, u64 start, u64 end)
{
	struct nagi_seen_frames seen = { start, start };
	struct nagi_order order = { NAGI_UNSEE, 0, { end }, &seen, sizeof(seen) };
	struct nagi_frames *batch = &seen.batch;
	bool any = false;

	down_write(&window->lock);
	unmap_mapping_range(&window->mapping, start, end - start, true);
	while (window->page_table && !nagi_remote_call(window->remote, core, &order) &&
	       batch->count) {
		for (u64 index = batch->count; index-- > 0;) {
			if (nagi_frame_is_held(window->remote->link, batch->frames[index]))
				batch->frames[index] = batch->frames[--batch->count];
		}
		any |= batch->count != 0;
	}
	up_write(&window->lock);
	return any;
}

/* Linux then maps each page read-only at first, and allows no lasting pin of the window for
 * writing. */
static int guard_writes(struct nagi_window *window, struct mm_struct *mm)
{
	VMA_ITERATOR(iterator, mm, 0);
	struct vm_area_struct *vma;

	if (mmap_write_lock_killable(mm))
		return -EINTR;
	for_each_vma(iterator, vma) {
		if (vma->vm_ops == &window_operations) {
			vma->vm_ops = &guarded_operations;
			vma->vm_page_prot = vm_get_page_prot(vma->vm_flags & ~VM_SHARED);
		}
	}
	smp_store_release(&window->guards_writes, true);
	mmap_write_unlock(mm);
	return 0;
}

int nagi_window_guard(struct nagi_window *window, struct mm_struct *mm, unsigned long start,
		      unsigned long end)
{
	const int err = smp_load_acquire(&window->guards_writes) ? 0 : guard_writes(window, mm);

	nagi_window_unmap(window, start, end);
	return err;
}

void nagi_window_empty(struct nagi_window *window)
{
	nagi_window_unmap(window, 0, NAGI_GATE_OFFSET);
}

void nagi_window_close(struct nagi_window *window)
{
	down_write(&window->lock);
	window->page_table = 0;
	up_write(&window->lock);

	/* Linux would search the whole of each page table that the window reaches into. */
	for (unsigned int at = 0; at < window->shown.count; at++) {
		const struct range *range = &window->shown.ranges[at];

		unmap_mapping_range(&window->mapping, range->start, range_len(range), true);
	}
}
