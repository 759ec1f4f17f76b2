// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/uapi/cards.h"

#include "linux-driver/card/registry.h"
#include "linux-driver/partition/card_cores.h"
#include "linux-driver/partition/card_pool.h"
#include "linux-driver/partition/lock.h"
#include "linux-driver/partition/watchdog.h"
#include "linux-driver/uapi/devices.h"
#include "linux-driver/uapi/instances.h"

static int add(struct nagi_card *card)
{
	int err;

	nagi_admin_insist();
	err = nagi_attach_card(card);
	if (!err) {
		err = nagi_add_pool_file(card->index);
		if (err)
			nagi_detach_card(card);
	}
	nagi_admin_leave();
	return err;
}

/* The instance stays, with its log. */
static void remove(struct nagi_card *card)
{
	struct nagi_instance *instance;

	nagi_admin_insist();
	nagi_remove_pool_file(card->index);
	instance = nagi_instance_on(&nagi_devices[card->index]);
	if (instance && instance->run)
		nagi_watchdog_fail_now(instance->run);
	if (instance)
		nagi_shut_down(instance);
	nagi_detach_card(card);
	nagi_admin_leave();
}

static const struct nagi_card_listener listener = { .added = add, .removed = remove };

int nagi_cards_init(void)
{
	nagi_card_cores_init();
	nagi_open_registry(&listener);
	return 0;
}

void nagi_cards_exit(void)
{
	nagi_close_registry();
}
