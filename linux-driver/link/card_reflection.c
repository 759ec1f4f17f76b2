// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/link/card_reflection.h"

void *nagi_new_reflection(const struct nagi_link *link, size_t size, u64 *address)
{
	void *reflection =
		nagi_allocation_fails() ? NULL : kzalloc(roundup_pow_of_two(size), GFP_KERNEL);

	*address = reflection ? nagi_to_lwk(link, virt_to_phys(reflection)) : 0;
	if (*address)
		return reflection;
	kfree(reflection);
	return NULL;
}
