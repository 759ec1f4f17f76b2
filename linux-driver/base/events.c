// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/base/events.h"

#include <linux/string.h>
#include <linux/tracepoint.h>

struct search {
	const char *name;
	struct tracepoint *found;
};

static void compare(struct tracepoint *event, void *data)
{
	struct search *search = data;

	if (!search->found && !strcmp(event->name, search->name))
		search->found = event;
}

static struct tracepoint *find_event(const char *name)
{
	struct search search = { name };

	for_each_kernel_tracepoint(compare, &search);
	return search.found;
}

bool nagi_has_event(const char *name)
{
	return find_event(name);
}

int nagi_listen_to_event(const char *name, void *listener)
{
	struct tracepoint *event = find_event(name);

	return event ? tracepoint_probe_register(event, listener, NULL) : 0;
}

void nagi_ignore_event(const char *name, void *listener)
{
	struct tracepoint *event = find_event(name);

	if (event)
		tracepoint_probe_unregister(event, listener, NULL);
	tracepoint_synchronize_unregister();
}
