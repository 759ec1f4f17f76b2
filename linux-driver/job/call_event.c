// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/job/call_event.h"

#include "linux-driver/base/events.h"
#include "linux-driver/job/cputime.h"
#include "linux-driver/job/lookup.h"
#include "linux-driver/job/utility.h"

static const char event[] = "sys_enter";

/* Guards is_listening, and each rise in the count. No other lock of the driver's is taken under it.
 */
static DEFINE_MUTEX(listening_lock);
static bool is_listening;
static atomic_t holders;

static void hear_call(void *unused, struct pt_regs *registers, long number)
{
	struct nagi_shadow *shadow;

	rcu_read_lock();
	shadow = nagi_shadow_of(current);
	if (shadow && nagi_is_away(shadow) && nagi_divert_call(&shadow->utility.diversion))
		nagi_note_io(shadow);
	rcu_read_unlock();
}

static void stop_listening(struct work_struct *work)
{
	mutex_lock(&listening_lock);
	if (is_listening && !atomic_read(&holders)) {
		nagi_ignore_event(event, hear_call);
		is_listening = false;
	}
	mutex_unlock(&listening_lock);
}
static DECLARE_WORK(stopping, stop_listening);

int nagi_hold_call_event(void)
{
	int err = 0;

	if (!nagi_has_event(event))
		return -EOPNOTSUPP;
	mutex_lock(&listening_lock);
	if (!is_listening)
		err = nagi_listen_to_event(event, hear_call);
	if (!err) {
		is_listening = true;
		atomic_inc(&holders);
	}
	mutex_unlock(&listening_lock);
	return err;
}

void nagi_release_call_event(void)
{
	if (atomic_dec_and_test(&holders))
		schedule_work(&stopping);
}

void nagi_call_event_exit(void)
{
	flush_work(&stopping);
}
