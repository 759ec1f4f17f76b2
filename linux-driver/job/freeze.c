// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/job/freeze.h"

#include "linux-driver/link/mailbox.h"

/* A thread whose answer is already on its way finds the call with it, and asks again. */
static void call_threads(struct nagi_space *space)
{
	struct nagi_shadow *shadow;

	mutex_lock(&space->shadows_lock);
	list_for_each_entry(shadow, &space->shadows, link) {
		nagi_call_for_attention(&shadow->endpoint, NAGI_SHADOW_WANTED);
		if (!nagi_has_request(&shadow->endpoint))
			nagi_ring_thread(&shadow->endpoint);
	}
	mutex_unlock(&space->shadows_lock);
}

/* The shadows that are listed later find the flag before they give their first answer. */
void nagi_freeze(struct nagi_lwk *lwk)
{
	struct nagi_space *space;
	int token;

	lwk->has_come_to_rest = false;
	mutex_lock(&lwk->lock);
	WRITE_ONCE(lwk->is_frozen, true);
	if (nagi_enter(&lwk->link, &token)) {
		list_for_each_entry(space, &lwk->spaces, link)
			call_threads(space);
	}
	nagi_leave(&lwk->link, token);
	mutex_unlock(&lwk->lock);
}

void nagi_thaw(struct nagi_lwk *lwk)
{
	WRITE_ONCE(lwk->is_frozen, false);
	wake_up_all(&lwk->thawed);
}

/* A core that has been idle since the freeze can only wake to serve an order, or to ask Linux. */
bool nagi_has_come_to_rest(struct nagi_lwk *lwk)
{
	int token;

	if (nagi_enter(&lwk->link, &token) && !lwk->has_come_to_rest) {
		lwk->has_come_to_rest = true;
		for_each_channel(channel, &lwk->link)
			lwk->has_come_to_rest &= READ_ONCE(channel->record->idle) != 0;
	}
	nagi_leave(&lwk->link, token);
	return lwk->has_come_to_rest;
}

void nagi_await_thaw(struct nagi_lwk *lwk)
{
	wait_event_state(lwk->thawed, !READ_ONCE(lwk->is_frozen),
			 (TASK_KILLABLE | TASK_NOLOAD | TASK_FREEZABLE));
}
