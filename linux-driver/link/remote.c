// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/link/remote.h"

#include <linux/io.h>

void nagi_remote_init(struct nagi_remote *remote, struct nagi_link *link,
		      const struct nagi_cpu_mask *cores, unsigned int first_core)
{
	remote->link = link;
	remote->cores = cores;
	remote->recent_core = first_core;
	mutex_init(&remote->call_lock);
	spin_lock_init(&remote->usage_lock);
}

void nagi_remote_pair(struct nagi_remote *remote, struct nagi_newborn first_thread)
{
	const struct nagi_link *link = remote->link;
	const struct nagi_mailbox *mailbox = nagi_at(link, first_thread.mailbox);

	remote->record = nagi_at(link, mailbox->shared);
	remote->usage = link->card ? &remote->near_usage : &remote->record->usage;
	remote->serial = remote->record->serial;
	WRITE_ONCE(remote->recent_core, min(mailbox->core, link->core_count - 1));
	WRITE_ONCE(remote->handle, mailbox->space);
}

void nagi_remote_publish_usage(struct nagi_remote *remote)
{
	const size_t first = offsetof(struct nagi_process_usage, peak) / sizeof(u64);
	u64 *far = (u64 *)&remote->record->usage;

	if (!remote->link->card)
		return;
	spin_lock(&remote->usage_lock);
	for (size_t word = first; word < sizeof(remote->near_usage) / sizeof(u64); word++)
		WRITE_ONCE(far[word], READ_ONCE(((const u64 *)remote->usage)[word]));
	spin_unlock(&remote->usage_lock);
}

unsigned int nagi_idle_core_or(const struct nagi_remote *remote, unsigned int usual)
{
	const struct nagi_channel_end *channels = remote->link->channels;

	if (READ_ONCE(channels[usual].record->idle))
		return usual;
	for (unsigned int core = 0; core < remote->link->core_count; core++) {
		if (test_bit(channels[core].cpu, (const unsigned long *)remote->cores->words) &&
		    READ_ONCE(channels[core].record->idle))
			return core;
	}
	return usual;
}

unsigned int nagi_quietest_core(struct nagi_remote *remote)
{
	struct nagi_link *link = remote->link;
	unsigned int chosen = READ_ONCE(remote->recent_core);
	int token;

	if (nagi_enter(link, &token) && !READ_ONCE(link->channels[chosen].record->in_kernel))
		chosen = nagi_idle_core_or(remote, chosen);
	nagi_leave(link, token);
	return chosen;
}

long nagi_remote_call_locked(struct nagi_remote *remote, int core, struct nagi_order *order)
{
	lockdep_assert_held(&remote->call_lock);
	order->space = remote->handle;
	if (!remote->handle)
		return -ESRCH;
	return nagi_call(remote->link, core < 0 ? nagi_quietest_core(remote) : core, order);
}

long nagi_remote_call(struct nagi_remote *remote, int core, struct nagi_order *order)
{
	long result;

	mutex_lock(&remote->call_lock);
	result = nagi_remote_call_locked(remote, core, order);
	mutex_unlock(&remote->call_lock);
	return result;
}
