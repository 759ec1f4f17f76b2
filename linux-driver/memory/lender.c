// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/memory/lender.h"

#include <linux/hashtable.h>
#include <linux/sched/mm.h>

#include "linux-driver/base/failure.h"
#include "linux-driver/memory/attachment.h"

static DEFINE_XARRAY_ALLOC1(by_serial);
static DEFINE_HASHTABLE(by_mm, 10); /* Under that array's lock. */
static u32 next_serial;

static struct nagi_lender *lender_of(struct nagi_mirror *mirror)
{
	return container_of(mirror, struct nagi_lender, mirror);
}

static void revoke(struct nagi_mirror *mirror, unsigned long start, unsigned long end)
{
	nagi_empty_attachments(lender_of(mirror), NULL, start, end);
}

static void end_with_process(struct nagi_mirror *mirror)
{
	struct nagi_lender *lender = lender_of(mirror);

	xa_lock(&by_serial);
	__xa_erase(&by_serial, lender->serial);
	hash_del(&lender->link);
	xa_unlock(&by_serial);
	nagi_end_offers_and_permits(lender);
}

static void forget(struct nagi_mirror *mirror)
{
	nagi_lender_put(lender_of(mirror));
}

static const struct nagi_mirror_ops mirror_operations = {
	.revoke = revoke,
	.is_revoking = nagi_is_emptying_attachment,
	.end = end_with_process,
	.forget = forget,
	.may_be_reaped = true,
};

static struct nagi_lender *find_own(void)
{
	struct nagi_lender *lender;

	hash_for_each_possible(by_mm, lender, link, (unsigned long)current->mm)
	{
		if (lender->mm == current->mm)
			break;
	}
	return lender;
}

struct nagi_lender *nagi_own_lender(void)
{
	struct nagi_lender *lender;

	xa_lock(&by_serial);
	lender = find_own();
	xa_unlock(&by_serial);
	return lender;
}

/* Any user may be a lender, so none withholds pages from reclaim. */
static struct nagi_lender *create(void)
{
	struct nagi_lender *lender = nagi_zalloc_charged(sizeof(*lender));
	int err;

	if (!lender)
		return ERR_PTR(-ENOMEM);
	kref_init(&lender->references);
	lender->mm = current->mm;
	mmgrab(lender->mm);
	xa_init_flags(&lender->offers, XA_FLAGS_ALLOC1 | XA_FLAGS_ACCOUNT);
	xa_init_flags(&lender->permits, XA_FLAGS_ALLOC1 | XA_FLAGS_ACCOUNT);
	nagi_mirror_init(&lender->mirror, &mirror_operations);
	nagi_loans_limit_keeping(&lender->mirror.loans, 0);

	err = nagi_allocation_fails() ? -ENOMEM
				      : xa_alloc_cyclic(&by_serial, &lender->serial, lender,
							xa_limit_31b, &next_serial, GFP_KERNEL);
	if (err < 0)
		goto out_put;
	err = nagi_mirror_attach(&lender->mirror);
	if (err)
		goto out_erase;
	return lender;

out_erase:
	xa_erase(&by_serial, lender->serial);
out_put:
	nagi_lender_put(lender);
	return ERR_PTR(err == -EINTR ? -ERESTARTNOINTR : err);
}

/* If two threads create one at once, the second stays empty until the address space ends. */
struct nagi_lender *nagi_become_lender(void)
{
	struct nagi_lender *lender = nagi_own_lender();

	if (lender)
		return lender;
	lender = create();
	if (IS_ERR(lender))
		return lender;
	xa_lock(&by_serial);
	if (!find_own())
		hash_add(by_mm, &lender->link, (unsigned long)lender->mm);
	xa_unlock(&by_serial);
	return nagi_own_lender();
}

struct nagi_lender *nagi_lender_with_serial(u32 serial)
{
	struct nagi_lender *lender;

	xa_lock(&by_serial);
	lender = xa_load(&by_serial, serial);
	if (lender)
		kref_get(&lender->references);
	xa_unlock(&by_serial);
	return lender;
}

static void free_lender(struct kref *references)
{
	struct nagi_lender *lender = container_of(references, struct nagi_lender, references);

	mmdrop(lender->mm);
	kvfree(lender);
}

void nagi_lender_put(struct nagi_lender *lender)
{
	kref_put(&lender->references, free_lender);
}
