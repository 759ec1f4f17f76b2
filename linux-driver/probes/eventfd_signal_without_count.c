// SPDX-License-Identifier: GPL-2.0
#include <linux/eventfd.h>

void probe(struct eventfd_ctx *event)
{
	eventfd_signal(event);
}
