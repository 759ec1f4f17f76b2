// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/job/handover.h"

#include <linux/cred.h>

#include "linux-driver/link/seed.h"
#include "linux-driver/partition/host_memory.h"
#include "linux-driver/partition/trust.h"

void nagi_handover_start(struct nagi_lwk *lwk)
{
	lwk->keeps_users_apart = nagi_keeps_users_apart(lwk->link.run->instance);
	lwk->user = lwk->keeps_users_apart ? NAGI_NO_USER : NAGI_SEVERAL_USERS;
	/* A card may come with anyone's data. */
	lwk->old_user = lwk->link.card ? NAGI_SEVERAL_USERS : nagi_user_of_memory(lwk->instance);
}

void nagi_handover_stop(struct nagi_lwk *lwk)
{
	if (lwk->link.card)
		return;
	nagi_set_user_of_memory(lwk->instance,
				nagi_quarantine_hides_any(&lwk->quarantine)
					? NAGI_SEVERAL_USERS
					: nagi_both_users(READ_ONCE(lwk->user), lwk->old_user));
}

int nagi_hand_over(struct nagi_lwk *lwk, kuid_t uid)
{
	const nagi_user_t user = nagi_user(uid);
	const bool has_others_data = nagi_both_users(lwk->old_user, user) != user;
	const struct nagi_order order = { NAGI_CHANGE_HANDS, 0, { has_others_data } };
	int err;

	lockdep_assert_held(&lwk->lock);
	if (!lwk->keeps_users_apart || READ_ONCE(lwk->user) == user)
		return 0;
	if (!list_empty(&lwk->jobs))
		return -EUSERS;
	err = nagi_quarantine_hide(&lwk->quarantine) ?: nagi_call_all(&lwk->link, &order);
	if (err)
		return err;
	nagi_reseed(&lwk->link);
	if (has_others_data)
		lwk->old_user = NAGI_NO_USER;
	WRITE_ONCE(lwk->user, user);
	return 0;
}

void nagi_note_credentials(struct nagi_job *job)
{
	const struct cred *own = current_cred();

	if (!uid_eq(own->uid, job->uid) || !uid_eq(own->euid, job->uid) ||
	    !uid_eq(own->suid, job->uid) || !uid_eq(own->fsuid, job->uid))
		WRITE_ONCE(job->lwk->user, NAGI_SEVERAL_USERS);
}
