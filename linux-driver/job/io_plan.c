// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/job/io_plan.h"

#include <linux/mm.h>
#include <linux/sizes.h>

#include "linux-driver/base/failure.h"

/* A shorter stretch is not worth a call of its own, and goes with its neighbour. */
#define SHORTEST_PART SZ_256K

#define PAGES_AT_A_TIME 32

struct survey {
	struct nagi_io_plan *plan;
	const nodemask_t *usable;
	struct nagi_io_part stretch; /* The last bytes seen, which all lie on one node. */
};

static void note(struct survey *survey, int node, u32 size)
{
	struct nagi_io_plan *plan = survey->plan;
	struct nagi_io_part *stretch = &survey->stretch;
	struct nagi_io_part *last = plan->count ? &plan->parts[plan->count - 1] : NULL;

	if (node != stretch->node)
		*stretch = (struct nagi_io_part){ stretch->end, stretch->end, node };
	stretch->end += size;
	if (stretch->end - stretch->start < SHORTEST_PART || !node_isset(node, *survey->usable) ||
	    (last && last->node == node))
		return;
	if (last)
		last->end = stretch->start;
	plan->parts[plan->count++] = (struct nagi_io_part){ last ? last->end : 0, 0, node };
	node_set(node, plan->nodes);
}

/* This faults the pages in as the copy would, so it knows LWK memory and Linux's alike. */
static bool survey_buffer(struct survey *survey, unsigned long address, unsigned long end,
			  unsigned int access)
{
	struct page *pages[PAGES_AT_A_TIME];

	while (address < end) {
		const int wanted =
			min_t(unsigned long, PAGES_AT_A_TIME, PFN_UP(end) - PFN_DOWN(address));
		const int found = get_user_pages_fast(address & PAGE_MASK, wanted, access, pages);

		if (found <= 0)
			return false;
		for (int page = 0; page < found; page++) {
			const unsigned long next = min(PAGE_ALIGN(address + 1), end);

			note(survey, page_to_nid(pages[page]), next - address);
			put_page(pages[page]);
			address = next;
		}
		cond_resched();
	}
	return true;
}

int nagi_io_plan(struct nagi_io_plan *plan, const struct iovec *buffers, size_t size,
		 bool fills_buffers, const nodemask_t *usable)
{
	struct survey survey = { plan, usable, { .node = NUMA_NO_NODE } };

	*plan = (struct nagi_io_plan){};
	plan->parts = nagi_zalloc_charged(size / SHORTEST_PART * sizeof(*plan->parts));
	if (!plan->parts)
		return -ENOMEM;
	if (nodes_weight(*usable) < 2)
		return 0;
	for (; survey.stretch.end < size; buffers++) {
		const unsigned long start = (unsigned long)buffers->iov_base;
		const size_t length = min_t(size_t, buffers->iov_len, size - survey.stretch.end);

		if (!survey_buffer(&survey, start, start + length, fills_buffers ? FOLL_WRITE : 0))
			break;
	}
	if (plan->count)
		plan->parts[plan->count - 1].end = survey.stretch.end;
	return 0;
}
