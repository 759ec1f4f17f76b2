// SPDX-License-Identifier: GPL-2.0
/* Maps the LWK's real pages, so that direct I/O and pinning work on them. */
#include <linux/pagemap.h>
#include <linux/uaccess.h>

#include "linux-driver/memory/window.h"

#define PAGES_AHEAD 64

/* Seeing a page makes it dearer to unmap, so small pages are taken ahead only while Linux goes in
 * order. */
static unsigned long gather(struct nagi_window *window, unsigned long address, unsigned long room,
			    struct page **pages, enum nagi_sight *first)
{
	const bool in_order = READ_ONCE(window->next_fault) == address;
	unsigned long count = 0, pfn, following;

	*first = nagi_see_page(window->page_table, address, &pfn, &following);
	if (*first != NAGI_PAGE_FOUND)
		return 0;
	for (pages[count++] = pfn_to_page(pfn); count < room; pages[count++] = pfn_to_page(pfn)) {
		if (following) {
			following--;
			pfn++;
		} else if (!in_order || nagi_see_page(window->page_table, address + PFN_PHYS(count),
						      &pfn, &following) != NAGI_PAGE_FOUND) {
			break;
		}
	}
	WRITE_ONCE(window->next_fault, address + PFN_PHYS(count));
	return count;
}

int nagi_window_insert(struct nagi_window *window, struct vm_fault *fault, enum nagi_sight *sight)
{
	const bool is_guarded = READ_ONCE(window->guards_writes);
	const unsigned long room = min_t(unsigned long, is_guarded ? 1 : PAGES_AHEAD,
					 PHYS_PFN(fault->vma->vm_end - fault->address));
	struct page *pages[PAGES_AHEAD];
	int err = -ENXIO;
	int token;

	down_read(&window->lock);
	if (nagi_enter(window->remote->link, &token) && window->page_table) {
		unsigned long count = gather(window, PFN_PHYS(fault->pgoff), room, pages, sight);

		/* A write that was let through before the guard must find its entry gone. */
		if (count && is_guarded)
			folio_wait_locked(page_folio(pages[0]));
		if (count && (fault->flags & FAULT_FLAG_WRITE) &&
		    (is_guarded || (fault->flags & FAULT_FLAG_REMOTE)) &&
		    !nagi_may_write(window->page_table, PFN_PHYS(fault->pgoff))) {
			*sight = NAGI_PAGE_NOT_READY;
			count = 0;
		}
		if (count)
			nagi_cover_add(&window->shown, PFN_PHYS(fault->pgoff), PFN_PHYS(count));
		if (!count)
			err = 0;
		else if (nagi_allocation_fails())
			err = -ENOMEM;
		else
			err = vm_insert_pages(fault->vma, fault->address, pages, &count);
	}
	nagi_leave(window->remote->link, token);
	up_read(&window->lock);
	return err == -EBUSY ? 0 : err; /* One was mapped already. */
}

/* Linux cannot wait here, so a page that is guarded is unmapped, and the write becomes an ordinary
 * fault. */
vm_fault_t nagi_window_first_write(struct vm_fault *fault)
{
	struct nagi_window *window = nagi_window_of(fault->vma->vm_file);
	const unsigned long address = PFN_PHYS(fault->pgoff);
	bool may_write;
	int token;

	down_read(&window->lock);
	lock_page(fault->page);
	may_write = nagi_enter(window->remote->link, &token) && window->page_table &&
		    nagi_may_write(window->page_table, address);
	nagi_leave(window->remote->link, token);
	up_read(&window->lock);
	if (may_write)
		return VM_FAULT_LOCKED;
	unlock_page(fault->page);
	unmap_mapping_range(&window->mapping, address, PAGE_SIZE, true);
	return VM_FAULT_NOPAGE;
}

static void list_pages(u64 page_table, unsigned long address, bool for_writing, u64 *pages,
		       const u64 *end)
{
	while (pages < end) {
		unsigned long pfn, following = 0;
		u64 flags = NAGI_MIRROR_PRESENT;

		if (nagi_see_page(page_table, address, &pfn, &following) == NAGI_PAGE_FOUND) {
			if (for_writing && nagi_may_write(page_table, address))
				flags |= NAGI_MIRROR_WRITABLE;
			for (unsigned long part = 0; part <= following && pages + part < end;
			     part++)
				pages[part] = PFN_PHYS(pfn + part) | flags;
		}
		pages += following + 1;
		address += PFN_PHYS(following + 1);
	}
}

void nagi_window_look(struct vm_area_struct *vma, unsigned long start, unsigned int count,
		      u64 *pages)
{
	struct nagi_window *window = nagi_window_of(vma->vm_file);
	const unsigned long address = PFN_PHYS(linear_page_index(vma, start));
	int token;

	memset64(pages, 0, count);
	down_read(&window->lock);
	if (nagi_enter(window->remote->link, &token) && window->page_table &&
	    window->ops->covers(vma, address + PFN_PHYS(count - 1))) {
		nagi_cover_add(&window->shown, address, PFN_PHYS(count));
		list_pages(window->page_table, address, vma->vm_flags & VM_WRITE, pages,
			   pages + count);
	}
	nagi_leave(window->remote->link, token);
	up_read(&window->lock);
}

bool nagi_window_read(struct nagi_window *window, unsigned long address, void *buffer, int size)
{
	unsigned long pfn, following;
	bool found;
	int token;

	down_read(&window->lock);
	found = nagi_enter(window->remote->link, &token) && window->page_table &&
		nagi_see_page(window->page_table, address, &pfn, &following) == NAGI_PAGE_FOUND &&
		!copy_mc_to_kernel(buffer, pfn_to_kaddr(pfn) + offset_in_page(address), size);
	nagi_leave(window->remote->link, token);
	up_read(&window->lock);
	return found;
}

s64 nagi_window_untouched(struct nagi_window *window)
{
	s64 bytes = 0;
	int token;

	down_read(&window->lock);
	if (nagi_enter(window->remote->link, &token) && window->page_table)
		bytes = nagi_count_untouched(window->page_table);
	nagi_leave(window->remote->link, token);
	up_read(&window->lock);
	return bytes;
}
