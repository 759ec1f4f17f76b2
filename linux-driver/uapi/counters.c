// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/uapi/counters.h"

#include "linux-driver/job/lwk.h"

static struct nagi_lwk *lwk_of(const struct nagi_admin_call *call)
{
	return call->instance->run->context;
}

static int require_counters(struct nagi_admin_call *call)
{
	return lwk_of(call)->census.size ? 0 : nagi_refuse(call->why, -EINVAL, "no events are set");
}

int nagi_instance_set_counters(struct nagi_admin_call *call)
{
	return nagi_census_set(lwk_of(call), call->input,
			       call->input_size / sizeof(struct nagi_counter_wish), call->why);
}

int nagi_instance_enable_counters(struct nagi_admin_call *call)
{
	const int err = require_counters(call);

	if (!err)
		nagi_census_enable(&lwk_of(call)->census, call->argument);
	return err;
}

int nagi_instance_read_counters(struct nagi_admin_call *call)
{
	struct nagi_census *census = &lwk_of(call)->census;
	const int err = require_counters(call);
	u64 *counts;

	if (err)
		return err;
	counts = nagi_admin_output(call, census->size * sizeof(*counts));
	if (!counts)
		return -ENOMEM;
	nagi_census_read(census, counts);
	return 0;
}
