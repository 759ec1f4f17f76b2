// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/uapi/admin_call.h"

void *nagi_admin_output(struct nagi_admin_call *call, size_t size)
{
	call->output_size = size;
	call->output = nagi_zalloc(size);
	return call->output;
}
