// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/card/registry.h"

#include <linux/device.h>

#include "linux-driver/base/compat.h"
#include "linux-driver/card/memory.h"

/* Nothing tells us when the last of a card's pages is let go. */
#define SWEEP_INTERVAL HZ

static const struct nagi_card_listener *listener;

static DEFINE_MUTEX(registry_lock);
static LIST_HEAD(cards);
static struct {
	char bus_address[sizeof_field(struct nagi_device_status,
				      bus_address)]; /* Its last card's. */
	bool is_taken;
} slots[NAGI_MAX_DEVICES];

static void sweep(struct work_struct *work);
static DECLARE_DELAYED_WORK(sweeping, sweep);

/* Another card that has the same memory mapped at the same place, or NULL. */
static struct nagi_card *find_twin(const struct nagi_card *card)
{
	struct nagi_card *other;

	list_for_each_entry(other, &cards, link) {
		if (other != card && other->aperture == card->aperture &&
		    other->start == card->start && other->end == card->end)
			return other;
	}
	return NULL;
}

static bool are_pages_in_use(const struct nagi_card *card)
{
	return nagi_card_is_any_held(card) || nagi_card_copied_bytes(card);
}

/* A user may hold a page for as long as they like, so a card that returns cannot wait for that. */
static int map_memory(struct nagi_card *card)
{
	const struct nagi_card *twin = find_twin(card);

	if (!twin)
		return nagi_card_map_memory(card);
	card->lwk_end = twin->lwk_end;
	card->memory = twin->memory;
	return 0;
}

static void unmap_memory(struct nagi_card *card)
{
	if (!find_twin(card))
		nagi_card_unmap_memory(card);
}

static void forget(struct nagi_card *card)
{
	unmap_memory(card);
	list_del(&card->link);
	put_device(card->device);
	kvfree(card);
}

static void forget_unused(void)
{
	struct nagi_card *card, *next;

	lockdep_assert_held(&registry_lock);
	list_for_each_entry_safe(card, next, &cards, link) {
		if (atomic_read_acquire(&card->references))
			continue;
		if (find_twin(card) || !are_pages_in_use(card))
			forget(card);
		else
			queue_delayed_work(system_dfl_wq, &sweeping, SWEEP_INTERVAL);
	}
}

static void sweep(struct work_struct *work)
{
	mutex_lock(&registry_lock);
	forget_unused();
	mutex_unlock(&registry_lock);
}

/* Its own, or else one that no card has had, or else any that is free. Zero if none is. */
static unsigned int choose_index(const char *bus_address)
{
	unsigned int fresh = 0, vacant = 0;

	for (unsigned int index = NAGI_MAX_DEVICES - 1; index > 0; index--) {
		if (slots[index].is_taken)
			continue;
		if (!strcmp(slots[index].bus_address, bus_address))
			return index;
		if (!slots[index].bus_address[0])
			fresh = index;
		vacant = index;
	}
	return fresh ?: vacant;
}

static int add(struct nagi_card *card)
{
	int err;

	card->index = choose_index(dev_name(card->device));
	if (!card->index) {
		dev_err(card->device, "there can be no more than %d cards\n", NAGI_MAX_DEVICES - 1);
		return -ENOSPC;
	}
	atomic_set(&card->references, 1);
	err = map_memory(card);
	if (err)
		return err;
	err = listener->added(card);
	if (err) {
		unmap_memory(card);
		return err;
	}
	get_device(card->device);
	list_add(&card->link, &cards);
	strscpy(slots[card->index].bus_address, dev_name(card->device), sizeof(slots->bus_address));
	slots[card->index].is_taken = true;
	return 0;
}

int nagi_add_card(struct nagi_card *card)
{
	int err;

	mutex_lock(&registry_lock);
	forget_unused();
	err = add(card);
	mutex_unlock(&registry_lock);
	return err;
}

void nagi_remove_card(struct nagi_card *card)
{
	WRITE_ONCE(card->is_gone, true);
	mutex_lock(&registry_lock);
	listener->removed(card);
	slots[card->index].is_taken = false;
	mutex_unlock(&registry_lock);
}

struct nagi_card *nagi_card_get(struct nagi_card *card)
{
	if (card)
		atomic_inc(&card->references);
	return card;
}

void nagi_card_put(struct nagi_card *card)
{
	if (card && atomic_dec_and_test(&card->references))
		mod_delayed_work(system_dfl_wq, &sweeping, 0);
}

void nagi_open_registry(const struct nagi_card_listener *new_listener)
{
	listener = new_listener;
}

void nagi_close_registry(void)
{
	cancel_delayed_work_sync(&sweeping);
	while (!list_empty(&cards))
		forget(list_first_entry(&cards, struct nagi_card, link));
}
