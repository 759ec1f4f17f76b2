// SPDX-License-Identifier: GPL-2.0
#include <linux/memremap.h>

void probe(struct page *page, struct dev_pagemap *map)
{
	zone_device_page_init(page, map, 0);
}
