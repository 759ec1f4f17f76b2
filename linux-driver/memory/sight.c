// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/memory/sight.h"

static void walk(u64 page_table, unsigned long address, unsigned int count, enum nagi_gaze gaze,
		 u64 *list)
{
	unsigned int done = 0;

	while (done < count) {
		unsigned long following;
		const u64 page = nagi_see_page(page_table, address + PFN_PHYS(done), &following);
		const u64 step = page & NAGI_MIRROR_PRESENT ? PAGE_SIZE : 0;

		for (unsigned long part = 0; part <= following && done < count; part++)
			list[done++] = page + part * step;
		if (gaze == NAGI_SEE_FIRST || (gaze == NAGI_SEE_RUN && !step))
			break;
	}
	memset64(list + done, 0, count - done);
}

/* If the card has stopped, all is absent, and the order to back a page tells why. */
static void ask(struct nagi_remote *remote, unsigned long address, unsigned int count,
		enum nagi_gaze gaze, u64 *list)
{
	struct nagi_order order = {
		.command = NAGI_SEE_PAGES,
		.args = { address, count | (gaze == NAGI_SEE_FIRST ? NAGI_SEE_ONE_LEAF : 0) },
		.payload = list,
		.payload_size = count * sizeof(*list),
		.only_comes_back = true
	};

	if (nagi_remote_call(remote, -1, &order))
		memset64(list, 0, count);
	for (u64 *page = list; page < list + count; page++) {
		if (*page & NAGI_MIRROR_PRESENT)
			*page = nagi_from_lwk(remote->link, *page & PAGE_MASK) |
				offset_in_page(*page);
	}
}

void nagi_see_pages(struct nagi_window *window, unsigned long address, unsigned int count,
		    enum nagi_gaze gaze, u64 *list)
{
	if (window->remote->link->card)
		ask(window->remote, address, count, gaze, list);
	else
		walk(window->page_table, address, count, gaze, list);
}
