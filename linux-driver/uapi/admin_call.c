// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/uapi/admin_call.h"

#include "linux-driver/partition/run.h"

void *nagi_admin_output(struct nagi_admin_call *call, size_t size)
{
	call->output_size = size;
	call->output = nagi_zalloc(size);
	return call->output;
}

int nagi_check_readable(struct nagi_admin_call *call)
{
	const struct nagi_run *run = call->instance->run;

	if (!run || nagi_run_is_readable(run))
		return 0;
	return nagi_refuse(call->why, -EIO,
			   "the memory of instance %u cannot be read: its card has vanished",
			   call->instance->index);
}
