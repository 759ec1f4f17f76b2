// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/job/perf/page.h"

#include <linux/mman.h>

#include "linux-driver/job/perf/events.h"
#include "linux-driver/machine/counters.h"
#include "linux-driver/memory/sizes.h"

struct search {
	const void *event; /* Only compared. */
	struct nagi_dial *found;
};

/* One that samples needs Linux's page to be polled. */
static void compare(struct perf_event *event, struct nagi_dial *dial, void *data)
{
	struct search *search = data;

	if (event == search->event && !is_sampling_event(event))
		search->found = dial;
}

/* Linux's own mapping comes first, for its checks. Only a page that the user may write is pinned.
 */
static long map_page(struct nagi_shadow *shadow, struct file *file, struct nagi_dial *dial)
{
	struct mutex *lock = &shadow->space->window.sizes_lock;
	const u64 *args = shadow->request.args;
	struct page *page;
	long address = nagi_map_past_limit(lock, file, args[0], PAGE_SIZE, args[2], args[3], 0);

	if (!IS_ERR_VALUE(address))
		address =
			nagi_map_past_limit(lock, NULL, address, PAGE_SIZE, PROT_READ | PROT_WRITE,
					    MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED, 0);
	if (IS_ERR_VALUE(address))
		return address;
	if (pin_user_pages_fast(address, 1, FOLL_WRITE | FOLL_LONGTERM, &page) != 1) {
		vm_munmap(address, PAGE_SIZE);
		return -ENOMEM;
	}
	if (dial->page)
		unpin_user_page(dial->page);
	dial->page = page;
	return address;
}

bool nagi_map_event_page(struct nagi_shadow *shadow, long *result)
{
	const u64 *args = shadow->request.args;
	struct search search = {};
	struct file *file;

	if (args[1] != PAGE_SIZE || args[3] & MAP_ANONYMOUS || args[5])
		return false;
	file = fget(args[4]);
	if (!file)
		return false;
	search.event = file->private_data;
	nagi_visit_events(&shadow->meter, compare, &search);
	if (search.found)
		*result = map_page(shadow, file, search.found);
	fput(file);
	return search.found;
}

void nagi_write_event_page(const struct nagi_dial *dial)
{
	struct perf_event_mmap_page *page = page_address(dial->page);
	const bool has_counter = dial->counter && dial->is_readable;

	page->lock++;
	smp_wmb();
	page->index = has_counter ? dial->counter->index + 1 : 0;
	page->offset = dial->last.count - (has_counter ? dial->counter_value : 0);
	page->time_enabled = dial->last.enabled_ns;
	page->time_running = dial->last.running_ns;
	page->cap_bit0_is_deprecated = 1;
	page->cap_user_rdpmc = dial->offers_reading;
	page->pmc_width = dial->offers_reading ? nagi_counter_width(dial->counter) : 0;
	page->size = offsetof(struct perf_event_mmap_page, __reserved);
	page->data_offset = PAGE_SIZE;
	smp_wmb();
	page->lock++;
}
