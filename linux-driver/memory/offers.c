// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/memory/offers.h"

#include <linux/cred.h>

#include "linux-driver/base/failure.h"
#include "linux-driver/base/ptrace.h"
#include "linux-driver/memory/attachment.h"

#define NUMBERS XA_LIMIT(1, U16_MAX)

static s64 make_id(const struct nagi_lender *lender, u32 number)
{
	return (s64)lender->serial << 32 | number;
}

/* The caller's lender, if the id is one of its kind. */
static struct nagi_lender *holder_of(s64 id)
{
	struct nagi_lender *lender = nagi_lender_with_serial(upper_32_bits(id));
	const bool is_own = lender && lender == nagi_own_lender();

	if (!lender)
		return ERR_PTR(-ENOENT);
	nagi_lender_put(lender);
	return is_own ? lender : ERR_PTR(-EACCES);
}

static void free_offer(struct kref *references)
{
	struct nagi_offer *offer = container_of(references, struct nagi_offer, references);

	put_pid(offer->process);
	nagi_lender_put(offer->lender);
	kvfree(offer);
}

void nagi_offer_put(struct nagi_offer *offer)
{
	kref_put(&offer->references, free_offer);
}

s64 nagi_make_offer(unsigned long start, unsigned long size, umode_t mode)
{
	struct nagi_lender *lender = nagi_become_lender();
	struct nagi_offer *offer;
	u32 number;
	int err;

	if (IS_ERR(lender))
		return PTR_ERR(lender);
	offer = nagi_zalloc_charged(sizeof(*offer));
	if (!offer)
		return -ENOMEM;
	*offer = (struct nagi_offer){ .references = KREF_INIT(1),
				      .lender = lender,
				      .start = start,
				      .size = size,
				      .process = get_pid(task_tgid(current)),
				      .user = current_euid(),
				      .group = current_egid(),
				      .mode = mode };
	kref_get(&lender->references);
	err = nagi_allocation_fails() ? -ENOMEM
				      : xa_alloc_cyclic(&lender->offers, &number, offer, NUMBERS,
							&lender->next_offer, GFP_KERNEL);
	if (err >= 0)
		return make_id(lender, number);
	nagi_offer_put(offer);
	return err;
}

static void withdraw(struct nagi_offer *offer)
{
	struct nagi_mirror *mirror = &offer->lender->mirror;

	mutex_lock(&mirror->lock);
	WRITE_ONCE(offer->is_withdrawn, true);
	nagi_mirror_count_revocation(mirror);
	nagi_empty_attachments(offer->lender, offer, 0, TASK_SIZE_MAX);
	mutex_unlock(&mirror->lock);
	nagi_offer_put(offer);
}

int nagi_withdraw_offer(s64 id)
{
	struct nagi_lender *lender = holder_of(id);
	struct nagi_offer *offer;

	if (IS_ERR(lender))
		return PTR_ERR(lender);
	offer = xa_erase(&lender->offers, lower_32_bits(id));
	if (!offer)
		return -ENOENT;
	withdraw(offer);
	return 0;
}

/* Gives a reference, or NULL. */
static struct nagi_offer *find_offer(s64 id)
{
	struct nagi_lender *lender = nagi_lender_with_serial(upper_32_bits(id));
	struct nagi_offer *offer;

	if (!lender)
		return NULL;
	xa_lock(&lender->offers);
	offer = xa_load(&lender->offers, lower_32_bits(id));
	if (offer)
		kref_get(&offer->references);
	xa_unlock(&lender->offers);
	nagi_lender_put(lender);
	return offer;
}

/* The mode is read as for System V's shared memory. */
static int judge(const struct nagi_offer *offer, bool for_writing)
{
	const umode_t needed = for_writing ? 06 : 04;
	const unsigned int shift = uid_eq(current_euid(), offer->user) ? 6
				   : in_egroup_p(offer->group)	       ? 3
								       : 0;

	if (READ_ONCE(offer->is_withdrawn))
		return -ENOENT;
	if ((needed & ~(offer->mode >> shift)) && !capable(CAP_IPC_OWNER))
		return -EACCES;
	return nagi_may_reach(offer->process, offer->lender->mm);
}

static s64 add_permit(struct nagi_offer *offer, bool for_writing)
{
	struct nagi_lender *holder = nagi_become_lender();
	struct nagi_permit *permit;
	u32 number;
	int err;

	if (IS_ERR(holder))
		return PTR_ERR(holder);
	permit = nagi_zalloc_charged(sizeof(*permit));
	if (!permit)
		return -ENOMEM;
	*permit = (struct nagi_permit){ offer, for_writing };
	err = nagi_allocation_fails() ? -ENOMEM
				      : xa_alloc_cyclic(&holder->permits, &number, permit, NUMBERS,
							&holder->next_permit, GFP_KERNEL);
	if (err >= 0)
		return make_id(holder, number);
	kvfree(permit);
	return err;
}

s64 nagi_get_permit(s64 offer_id, bool for_writing)
{
	struct nagi_offer *offer = find_offer(offer_id);
	s64 id;

	if (!offer)
		return -ENOENT;
	id = judge(offer, for_writing) ?: add_permit(offer, for_writing);
	if (id < 0)
		nagi_offer_put(offer);
	return id;
}

static void free_permit(struct nagi_permit *permit)
{
	nagi_offer_put(permit->offer);
	kvfree(permit);
}

int nagi_give_up_permit(s64 id)
{
	struct nagi_lender *holder = holder_of(id);
	struct nagi_permit *permit;

	if (IS_ERR(holder))
		return PTR_ERR(holder);
	permit = xa_erase(&holder->permits, lower_32_bits(id));
	if (!permit)
		return -ENOENT;
	free_permit(permit);
	return 0;
}

int nagi_use_permit(s64 id, struct nagi_permit *copy)
{
	struct nagi_lender *holder = holder_of(id);
	const struct nagi_permit *permit;
	int err;

	if (IS_ERR(holder))
		return PTR_ERR(holder);
	xa_lock(&holder->permits);
	permit = xa_load(&holder->permits, lower_32_bits(id));
	if (permit) {
		*copy = *permit;
		kref_get(&copy->offer->references);
	}
	xa_unlock(&holder->permits);
	if (!permit)
		return -ENOENT;
	err = judge(copy->offer, copy->allows_writing);
	if (err)
		nagi_offer_put(copy->offer);
	return err;
}

void nagi_end_offers_and_permits(struct nagi_lender *lender)
{
	struct nagi_permit *permit;
	struct nagi_offer *offer;
	unsigned long number;

	xa_for_each(&lender->offers, number, offer) {
		xa_erase(&lender->offers, number);
		withdraw(offer);
		cond_resched();
	}
	xa_for_each(&lender->permits, number, permit)
		free_permit(permit);
	xa_destroy(&lender->permits);
}
