// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/partition/lock.h"

#include <linux/module.h>

#include "linux-driver/partition/blocks.h"
#include "linux-driver/partition/instance.h"

static DEFINE_MUTEX(nagi_admin_lock);

int nagi_admin_enter(void)
{
	return mutex_lock_killable(&nagi_admin_lock);
}

void nagi_admin_insist(void)
{
	mutex_lock(&nagi_admin_lock);
}

/* The module pins itself while it holds anything, so rmmod is refused and nothing is lost. */
void nagi_admin_leave(void)
{
	const bool in_use =
		nagi_any_cpu_reserved() || nagi_any_memory_reserved() || nagi_any_instance();
	static bool pinned;

	if (in_use && !pinned)
		__module_get(THIS_MODULE);
	else if (pinned && !in_use)
		module_put(THIS_MODULE);
	pinned = in_use;
	mutex_unlock(&nagi_admin_lock);
}
