// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/partition/card_cores.h"

#include "linux-driver/base/beat.h"
#include "linux-driver/base/compat.h"
#include "linux-driver/partition/start.h"

/* A card wants its beats during a boot and a report too, when the watchdog does not run. */
struct helm {
	struct mutex lock;	/* For starting and stopping, which a reboot may do at any time. */
	struct nagi_card *card; /* While any core is launched. */
	bool is_off_for_good;
	struct timer_list heartbeat;
	unsigned int silent_beats;
};

static struct helm helms[NAGI_MAX_DEVICES];

static struct helm *helm_of(const struct nagi_run *run)
{
	return &helms[run->card->index];
}

static void await_beat(struct helm *helm)
{
	mod_timer(&helm->heartbeat, jiffies + nagi_until_step(NAGI_STEPS_PER_BEAT));
}

static void beat(struct timer_list *timer)
{
	struct helm *helm = container_of(timer, struct helm, heartbeat);

	WRITE_ONCE(helm->silent_beats,
		   helm->card->ops->beat(helm->card) ? 0 : helm->silent_beats + 1);
	await_beat(helm);
}

static int claim(struct nagi_run *run, struct nagi_refusal *why)
{
	const int err = run->card->ops->prepare(run->card, why);

	if (err)
		return err;
	for_each_core(core, run)
		core->hardware_id = run->card->ops->hardware_id(run->card, core->cpu);
	return 0;
}

static void describe(struct nagi_run *run)
{
	run->boot->linux_nodes = num_node_state(N_MEMORY);
	run->card->ops->describe(run->card, run->boot);
}

static int launch_core(struct nagi_run *run, unsigned int index, void *context)
{
	struct nagi_card *card = run->card;
	struct helm *helm = context;
	int err = -ESHUTDOWN;

	mutex_lock(&helm->lock);
	if (!READ_ONCE(helm->is_off_for_good)) {
		if (!helm->card) {
			helm->card = card;
			helm->silent_beats = 0;
			await_beat(helm);
		}
		err = card->ops->start_core(card, run->cores[index].cpu,
					    nagi_run_address_of(run, run->boot), index);
	}
	mutex_unlock(&helm->lock);
	return err;
}

static int start(struct nagi_run *run, struct nagi_refusal *why)
{
	return nagi_run_launch_cores(run, launch_core, helm_of(run), why);
}

static void alarm(struct nagi_run *run)
{
	struct helm *helm = helm_of(run);

	mutex_lock(&helm->lock);
	if (helm->card)
		helm->card->ops->alarm_cores(helm->card);
	mutex_unlock(&helm->lock);
}

static void stop_card(struct helm *helm)
{
	mutex_lock(&helm->lock);
	if (helm->card) {
		timer_delete_sync(&helm->heartbeat);
		helm->card->ops->stop_cores(helm->card);
		helm->card = NULL;
	}
	mutex_unlock(&helm->lock);
}

static void stop(struct nagi_run *run)
{
	stop_card(helm_of(run));
}

static const char *find_loss(const struct nagi_run *run, unsigned int beats)
{
	if (READ_ONCE(run->card->is_gone))
		return "the card was removed";
	if (!nagi_run_is_readable(run))
		return "the card vanished, and its memory cannot be read";
	if (READ_ONCE(helm_of(run)->silent_beats) >= beats)
		return "the card stopped answering";
	return NULL;
}

const struct nagi_core_ops nagi_card_core_ops = {
	.claim = claim,
	.describe = describe,
	.start = start,
	.alarm = alarm,
	.stop = stop,
	.find_loss = find_loss,
};

void nagi_card_cores_init(void)
{
	for (struct helm *helm = helms; helm < helms + NAGI_MAX_DEVICES; helm++) {
		mutex_init(&helm->lock);
		timer_setup(&helm->heartbeat, beat, 0);
	}
}

void nagi_stop_cards_for_good(void)
{
	for (struct helm *helm = helms; helm < helms + NAGI_MAX_DEVICES; helm++) {
		/* Whoever takes the lock after us sees it. */
		WRITE_ONCE(helm->is_off_for_good, true);
		stop_card(helm);
	}
}
