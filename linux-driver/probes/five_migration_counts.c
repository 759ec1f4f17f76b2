// SPDX-License-Identifier: GPL-2.0
#include <linux/migrate.h>
#include <trace/events/migrate.h>

void listener(void *unused, unsigned long a, unsigned long b, unsigned long c, unsigned long d,
	      unsigned long e, enum migrate_mode mode, int reason);

void probe(void)
{
	check_trace_callback_type_mm_migrate_pages(listener);
}
