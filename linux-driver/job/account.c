// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/job/account.h"

#include <linux/cred.h>
#include <linux/memcontrol.h>

DEFINE_MUTEX(nagi_budgets_lock);
LIST_HEAD(nagi_accounts);

struct nagi_account *nagi_account_open(struct nagi_lwk *lwk)
{
	struct nagi_account *account = nagi_zalloc_charged(sizeof(*account));

	if (!account)
		return NULL;
	account->lwk = lwk;
	account->uid = current_uid();
	account->cgroup = get_mem_cgroup_from_mm(current->mm);
	mutex_lock(&nagi_budgets_lock);
	list_add(&account->link, &nagi_accounts);
	mutex_unlock(&nagi_budgets_lock);
	return account;
}

void nagi_account_close(struct nagi_account *account)
{
	smp_store_release(&account->is_closed, true);
}

struct nagi_pinned nagi_pinned_by(const struct nagi_lwk *lwk, kuid_t uid)
{
	struct nagi_pinned pinned = {};
	struct nagi_account *account;

	mutex_lock(&nagi_budgets_lock);
	list_for_each_entry(account, &nagi_accounts, link) {
		if (account->lwk == lwk)
			*(uid_eq(account->uid, uid) ? &pinned.own : &pinned.others) +=
				atomic64_read(&account->pinned);
	}
	mutex_unlock(&nagi_budgets_lock);
	return pinned;
}

void nagi_free_settled_accounts(void)
{
	struct nagi_account *account, *next;

	list_for_each_entry_safe(account, next, &nagi_accounts, link) {
		if (smp_load_acquire(&account->is_closed) && !atomic64_read(&account->pinned)) {
			list_del(&account->link);
			mem_cgroup_put(account->cgroup);
			kvfree(account);
		}
	}
}
