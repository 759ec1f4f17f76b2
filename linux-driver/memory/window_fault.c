// SPDX-License-Identifier: GPL-2.0
/* Maps the LWK's real pages, so that direct I/O and pinning work on them. */
#include <linux/pagemap.h>
#include <linux/uaccess.h>

#include "linux-driver/memory/sight.h"

#define PAGES_AHEAD 64

/* Seeing a page makes it dearer to unmap, so small pages are taken ahead only while Linux goes in
 * order. */
static unsigned long gather(struct nagi_window *window, unsigned long address, unsigned long room,
			    struct page **pages, u64 *first)
{
	const bool in_order = READ_ONCE(window->next_fault) == address;
	u64 *list = (u64 *)pages;
	unsigned long count;

	nagi_see_pages(window, address, room, in_order ? NAGI_SEE_RUN : NAGI_SEE_FIRST, list);
	*first = list[0];
	for (count = 0; count < room && (list[count] & NAGI_MIRROR_PRESENT); count++)
		pages[count] = pfn_to_page(PHYS_PFN(list[count]));
	if (count)
		WRITE_ONCE(window->next_fault, address + PFN_PHYS(count));
	return count;
}

static u64 see_one(struct nagi_window *window, unsigned long address)
{
	u64 page;

	nagi_see_pages(window, address & PAGE_MASK, 1, NAGI_SEE_FIRST, &page);
	return page;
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
		u64 first;
		unsigned long count = gather(window, PFN_PHYS(fault->pgoff), room, pages, &first);

		*sight = count ? NAGI_PAGE_FOUND : first ? NAGI_PAGE_NOT_READY : NAGI_PAGE_ABSENT;

		/* A write that was let through before the guard must find its entry gone. */
		if (count && is_guarded) {
			folio_wait_locked(page_folio(pages[0]));
			first = see_one(window, PFN_PHYS(fault->pgoff));
		}
		if (count && (fault->flags & FAULT_FLAG_WRITE) &&
		    (is_guarded || (fault->flags & FAULT_FLAG_REMOTE)) &&
		    !(first & NAGI_MIRROR_WRITABLE)) {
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
		    (see_one(window, address) & NAGI_MIRROR_WRITABLE);
	nagi_leave(window->remote->link, token);
	up_read(&window->lock);
	if (may_write)
		return VM_FAULT_LOCKED;
	unlock_page(fault->page);
	unmap_mapping_range(&window->mapping, address, PAGE_SIZE, true);
	return VM_FAULT_NOPAGE;
}

void nagi_window_look(struct vm_area_struct *vma, unsigned long start, unsigned int count,
		      u64 *pages)
{
	struct nagi_window *window = nagi_window_of(vma->vm_file);
	const unsigned long address = PFN_PHYS(linear_page_index(vma, start));
	const u64 denied =
		NAGI_NOT_READY_TO_SEE | (vma->vm_flags & VM_WRITE ? 0 : NAGI_MIRROR_WRITABLE);
	int token;

	memset64(pages, 0, count);
	down_read(&window->lock);
	if (nagi_enter(window->remote->link, &token) && window->page_table &&
	    window->ops->covers(vma, address + PFN_PHYS(count - 1))) {
		nagi_cover_add(&window->shown, address, PFN_PHYS(count));
		nagi_see_pages(window, address, count, NAGI_SEE_ALL, pages);
		for (unsigned int page = 0; page < count; page++)
			pages[page] &= ~denied;
	}
	nagi_leave(window->remote->link, token);
	up_read(&window->lock);
}

bool nagi_window_read(struct nagi_window *window, unsigned long address, void *buffer, int size)
{
	u64 page = 0;
	bool found;
	int token;

	down_read(&window->lock);
	if (nagi_enter(window->remote->link, &token) && window->page_table)
		page = see_one(window, address);
	found = (page & NAGI_MIRROR_PRESENT) &&
		!copy_mc_to_kernel(buffer, pfn_to_kaddr(PHYS_PFN(page)) + offset_in_page(address),
				   size);
	nagi_leave(window->remote->link, token);
	up_read(&window->lock);
	return found;
}

/* The process may grow meanwhile. */
static struct nagi_table_walk start_walk(const struct nagi_window *window)
{
	const struct nagi_link *link = window->remote->link;

	return (struct nagi_table_walk){
		window->page_table, link->aperture, link->lowest, link->span,
		link->card ? 2 * PHYS_PFN(READ_ONCE(window->remote->record->page_tables)) : U64_MAX
	};
}

int nagi_window_count(struct nagi_window *window, u64 start, u64 end,
		      struct nagi_resident_facts *facts)
{
	int err = -ESRCH;
	int token;

	down_read(&window->lock);
	if (nagi_enter(window->remote->link, &token) && window->page_table) {
		nagi_count_resident(start_walk(window), start, min_t(u64, end, window->end), facts);
		err = 0;
	}
	nagi_leave(window->remote->link, token);
	up_read(&window->lock);
	return err;
}

s64 nagi_window_untouched(struct nagi_window *window)
{
	s64 bytes = 0;
	int token;

	down_read(&window->lock);
	if (nagi_enter(window->remote->link, &token) && window->page_table)
		bytes = nagi_count_untouched(start_walk(window));
	nagi_leave(window->remote->link, token);
	up_read(&window->lock);
	return bytes;
}
