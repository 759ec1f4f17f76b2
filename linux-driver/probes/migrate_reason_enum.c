// SPDX-License-Identifier: GPL-2.0
#include <linux/migrate.h>
#include <trace/events/migrate.h>

void listener(void *unused, enum migrate_mode mode, enum migrate_reason reason);

void probe(void)
{
	check_trace_callback_type_mm_migrate_pages_start(listener);
}
